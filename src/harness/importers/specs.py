"""An imported draft as a spec, with an inferred scope where its source declares none."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from harness import globs
from harness.importers import work
from harness.importers.work import Draft
from harness.spec import Criterion, Spec, Story, drafting, paths
from harness.wording import shortened

# The spec goes into every prompt, and the source file is still there.
MAX_NOTES, MAX_NOTE_LENGTH = 40, 4000
_PASSES = r"(?:pass(?:es)?|succeeds?|exits (?:with )?(?:code )?0)"
_SPELLED_OUT = re.compile(rf"(?i)`([\w./-]+ [^`]+)` {_PASSES}\.?")
_NAMES_A_GATE = re.compile(rf"(?i)(?:all )?(typecheck|test|lint|build)s? {_PASSES}\.?")
# Notes begin with the heading that they stood under.
_LABELS = {"entities": r"(Entity|Key entities|Ontology)\b[^:]*: ", "rollback": r"Rollback( plan| point)?: "}
_LIKE_A_DEPENDENCY = re.compile(r"(?i)[\W\d_]*(depends( on)?|after)[\W\d_]*:")
_NO_QUESTION = re.compile(r"(?i)\W*(none|no (open|outstanding|blocking))\b")

_USUAL_FOLDERS = ("src", "test", "tests", "__tests__")
# Routers name files `[id]`, `[...slug]`, `(group)`, `@slot`, `$id` and `+page`. A first name is plain.
_NAME = r"(?:[\w.@$+-]|\[\[?[\w.]+\]\]?|\([\w.-]+\)(?=/))+"
_PATH = re.compile(rf"(?<![\w./:@~\\$*{{}}\]>-])[\w.-]+(?:/{_NAME})*/?(?![\w/\[{{<*-])")
_ABOUT_FILES = re.compile(r"(?i)(Files likely affected|File changes|Impact|[\w ]*context): ")


def spec_of(draft: work.Draft, origin: str, scope: Sequence[str], gates: Mapping[str, str]) -> Spec:
    filed, notes = _sorted_notes(draft.notes)
    guessed = "" if draft.scope else " The source declares no scope, so the one below is inferred."
    prose = {
        "goal": " ".join(draft.goal.split()),
        "constraints": drafting.bullets(dict.fromkeys(draft.constraints)),
        "non goals": drafting.bullets(dict.fromkeys(draft.non_goals)),
        "plan": f"Imported from {origin}.{guessed}\n\n{drafting.bullets(notes)}",
        **{name: drafting.bullets(lines) for name, lines in filed.items()},
    }
    return Spec(
        title=draft.title,
        level=draft.level or "basic",
        scope=tuple(dict.fromkeys(scope)),
        stories=tuple(_story(number, story, gates) for number, story in enumerate(draft.stories, 1)),
        questions=tuple(text for text in dict.fromkeys(draft.questions) if not _NO_QUESTION.match(text)),
        prose=prose,
    )


def _sorted_notes(notes: list[str]) -> tuple[dict[str, list[str]], list[str]]:
    """The notes that have a section of their own in a spec, by its name, and then the other notes."""
    filed: dict[str, list[str]] = {name: [] for name in _LABELS}
    others = []
    for note in dict.fromkeys(shortened(each, MAX_NOTE_LENGTH) for each in notes):
        if name := next((name for name, label in _LABELS.items() if re.match(label, note)), ""):
            filed[name].append(note.partition(": ")[2])
        else:
            others.append(note)
    if len(others) > MAX_NOTES:
        others[MAX_NOTES:] = [f"{len(others) - MAX_NOTES} more notes are in the source."]
    return filed, others


def _story(number: int, story: work.Story, gates: Mapping[str, str]) -> Story:
    title = story.title.strip() or f"Story {number}"
    lines = ["Claimed done in the source. Nothing has checked that."] if story.claimed else []
    # Quoted and labelled, the source's own words cannot read as a criterion or a dependency.
    for note in story.notes:
        if note != title:
            label = "Note: " if _LIKE_A_DEPENDENCY.match(note) else ""
            lines.append(f"> - {label}{' '.join(note.split())}")
    return Story(
        f"S{number}",
        title,
        # With no criterion, a ticked story would count as done on the source's word alone.
        tuple(_criterion(each, gates) for each in story.criteria or [work.Criterion(title)]),
        tuple(f"S{place + 1}" for place in story.after),
        "\n".join(lines),
    )


def _criterion(criterion: work.Criterion, gates: Mapping[str, str]) -> Criterion:
    """A sentence gets a command only when it says nothing but that the command passes."""
    command = criterion.command
    if not command and (spelled := _SPELLED_OUT.fullmatch(criterion.text)):
        command = spelled[1]
    elif not command and (gate := _NAMES_A_GATE.fullmatch(criterion.text)):
        command = gates.get(gate[1].lower(), "")
    return Criterion(f"{criterion.text} (claimed done)" if criterion.claimed else criterion.text, command)


def inferred_scope(draft: Draft, root: Path, source: Sequence[str]) -> list[str]:
    """The repository's code and tests, and the other paths that the stories name."""
    usual = [*source, *(f"{name}/**" for name in _USUAL_FOLDERS if (root / name).is_dir())]
    entries: dict[str, str] = {}  # by the file or folder that each covers
    said = [*((text, True) for text in draft.non_goals), *((text, False) for text in draft.constraints)]
    forbidden = [path for text, listed in said for path in paths.forbidden_in(text, listed=listed)]
    usual = [each for each in usual if not globs.covers(forbidden, each)]
    for path in (each for each in _named_paths(draft, root) if not globs.covers(forbidden, each)):
        entry, names = (f"{path}**" if path.endswith("/") else path), path.rstrip("/").split("/")
        with_parents = ("/".join(names[:depth]) for depth in range(1, len(names) + 1))
        if not any(each in entries for each in with_parents) and not globs.covers(usual, entry):
            entries[path.rstrip("/")] = entry
    return [*usual, *entries.values()]


def _named_paths(draft: Draft, root: Path) -> Iterator[str]:
    """Files, and folders with a `/` at the end."""
    texts = [each for each in draft.notes if _ABOUT_FILES.match(each)]
    for story in draft.stories:
        texts += [story.title, *story.notes, *(each.text for each in story.criteria)]
    for word in dict.fromkeys(_PATH.findall(" ".join(texts))):
        path = word.rstrip(".").removeprefix("./")
        has_extension = re.search(r"[\w\]]\.[a-z]\w{0,5}$", path)
        is_file = paths.is_file(path) or (has_extension and ("/" in path or os.path.exists(root / path)))
        if (is_file or path.endswith("/")) and not {"..", ".", ".git", ".harness"} & set(path.split("/")):
            yield path
