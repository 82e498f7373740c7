"""An imported draft as the text of a spec."""

import re
from collections.abc import Callable, Mapping, Sequence

from harness import globs
from harness.importers import work
from harness.tasks import drafting
from harness.tasks.spec import Criterion, Spec, Story

MAX_NOTES = 40  # the spec goes into every prompt, and the source file is still there
# Routers name files `[id]`, `[...slug]`, `(group)`, `@slot`, `$id` and `+page`. A first name is plain.
_NAME = r"(?:[\w.@$+-]|\[\[?[\w.]+\]\]?|\([\w.-]+\)(?=/))+"
_PATH = re.compile(rf"(?<![\w./:@~\\$*{{}}\]>-])[\w.-]+(?:/{_NAME})*/?(?![\w/\[{{<*-])")
_PASSES = r"(?:pass(?:es)?|succeeds?|exits (?:with )?(?:code )?0)"
_SPELLED_OUT = re.compile(rf"(?i)`([\w./-]+ [^`]+)` {_PASSES}\.?")
_NAMES_A_GATE = re.compile(rf"(?i)(?:all )?(typecheck|test|lint|build)s? {_PASSES}\.?")
# Notes begin with the heading that they stood under.
_LABELS = {"entities": r"(Entity|Key entities|Ontology)\b[^:]*: ", "rollback": r"Rollback( plan| point)?: "}
_ABOUT_FILES = re.compile(r"(?i)(Files likely affected|File changes|Impact|[\w ]*context): ")
_NO_QUESTION = re.compile(r"(?i)\W*(none|no (open|outstanding|blocking))\b")


def spec_of(draft: work.Draft, origin: str, scope: Sequence[str], gates: Mapping[str, str]) -> Spec:
    filed = {name: [each for each in draft.notes if re.match(label, each)] for name, label in _LABELS.items()}
    notes = [
        each for each in dict.fromkeys(draft.notes) if not any(each in lines for lines in filed.values())
    ]
    if len(notes) > MAX_NOTES:
        notes[MAX_NOTES:] = [f"{len(notes) - MAX_NOTES} more notes are in the source."]
    guessed = "" if draft.scope else " The source declares no scope, so the one below is inferred."
    prose = {
        "goal": " ".join(draft.goal.split()),
        "constraints": drafting.bullets(dict.fromkeys(draft.constraints)),
        "non goals": drafting.bullets(dict.fromkeys(draft.non_goals)),
        "plan": f"Imported from {origin}.{guessed}\n\n{drafting.bullets(notes)}",
        **{
            name: drafting.bullets(each.partition(": ")[2] for each in lines) for name, lines in filed.items()
        },
    }
    return Spec(
        title=draft.title,
        level=draft.level or "basic",
        scope=tuple(dict.fromkeys(scope)),
        stories=tuple(_story(number, story, gates) for number, story in enumerate(draft.stories, 1)),
        questions=tuple(text for text in dict.fromkeys(draft.questions) if not _NO_QUESTION.match(text)),
        prose=prose,
    )


def _story(number: int, story: work.Story, gates: Mapping[str, str]) -> Story:
    title = story.title.strip() or f"Story {number}"
    claim = ["Claimed done in the source. Nothing has checked that."] * story.claimed
    # Quoted and labelled, the source's own words cannot read as a criterion or a dependency.
    notes = [
        re.sub(r"(?i)^(?=[\W\d_]*(depends( on)?|after)[\W\d_]*:)", "Note: ", each) for each in story.notes
    ]
    return Story(
        f"S{number}",
        title,
        # With no criterion, a ticked story would count as done on the source's word alone.
        tuple(_criterion(each, gates) for each in story.criteria or [work.Criterion(title)]),
        tuple(f"S{place + 1}" for place in story.after),
        "\n".join([*claim, *(f"> - {' '.join(each.split())}" for each in notes if each != title)]),
    )


def _criterion(criterion: work.Criterion, gates: Mapping[str, str]) -> Criterion:
    """A sentence gets a command only when it says nothing but that the command passes."""
    command = criterion.command
    if not command and (spelled := _SPELLED_OUT.fullmatch(criterion.text)):
        command = spelled[1]
    elif not command and (gate := _NAMES_A_GATE.fullmatch(criterion.text)):
        command = gates.get(gate[1].lower(), "")
    return Criterion(criterion.text + " (claimed done)" * criterion.claimed, command)


def inferred_scope(draft: work.Draft, usual: Sequence[str], exists: Callable[[str], bool]) -> list[str]:
    """The repository's code and tests, and the other paths that the stories name."""
    told = [each for each in draft.notes if _ABOUT_FILES.match(each)]
    for story in draft.stories:
        told += [story.title, *story.notes, *(each.text for each in story.criteria)]
    scope = list(usual)
    for word in _PATH.findall(" ".join(told)):
        path = word.rstrip(".").removeprefix("./")
        is_file = re.search(r"[\w\]]\.[a-z]\w{0,5}$", path) and ("/" in path or exists(path))
        names = path.split("/")
        if (is_file or path.endswith("/")) and not {"..", ".", ".git", ".harness"} & set(names):
            entry = f"{path}**" if path.endswith("/") else path
            scope += [] if globs.covers(scope, entry) else [entry]
    return scope
