"""Writing a spec's Markdown: a new one, or changes to one that keep what people typed."""

import re
import textwrap
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress

import msgspec

from harness.errors import UsageError
from harness.spec import FORMAT_VERSION, HEADINGS, Criterion, Spec, Story, markdown
from harness.spec.markdown import Line, code_span, literal
from harness.spec.parsing import clean_pattern, dimension_of, outline, scope_entries
from harness.spec.stories import read_criterion


class Additions(msgspec.Struct, kw_only=True):
    """What `plan` and `amend` can put into a spec."""

    kind: str | None = None
    level: str | None = None
    scope: tuple[str, ...] = ()
    criteria: tuple[Criterion, ...] = ()
    changing_tests: tuple[str, ...] = ()
    size: dict[str, int] = {}
    questions: tuple[str, ...] = ()
    prose: dict[str, str] = {}
    stories: tuple[Story, ...] = ()


def render(spec: Spec) -> str:
    """The Markdown of a spec. A lone story with the spec's own title is written as plain criteria."""
    overall = [story for story in spec.stories if story.title == spec.title and not story.text][-1:]
    additions = Additions(
        kind=spec.kind if spec.kind != "feature" else None,
        level=spec.level if spec.level != "basic" else None,
        scope=spec.scope,
        criteria=overall[0].criteria if overall else (),
        changing_tests=spec.changing_tests,
        size=spec.size,
        questions=spec.questions,
        prose=spec.prose,
        stories=tuple(story for story in spec.stories if story not in overall),
    )
    return extend(blank(spec.title), additions)


def blank(title: str) -> str:
    if not title.strip():
        raise UsageError("The title is empty.", 'harness plan "What the change does"')
    return f"# {_one_line(title)}\n\n<!-- harness spec {FORMAT_VERSION} -->\n"


def bullets(entries: Iterable[str]) -> str:
    return "\n".join(f"- {_one_line(entry)}" for entry in entries)


def extend(text: str, additions: Additions) -> str:
    for label, value in (("Level", additions.level), ("Kind", additions.kind)):
        if value:
            text = _set_header(text, label, value)
    try:
        scope = [clean_pattern(entry) for entry in additions.scope]
    except ValueError as error:
        raise UsageError(f"In --scope, {error}", guard="spec") from None
    bodies = {name: literal(body) for name, body in additions.prose.items()} | {
        "scope": _code_list(scope),
        "criteria": "\n".join(map(_criterion, additions.criteria)),
        "stories": "\n\n".join(map(_story, additions.stories)),
        "changing tests": _code_list(" ".join(test.split()) for test in additions.changing_tests),
        "size": bullets(f"{name}: {score}" for name, score in additions.size.items()),
        "open questions": bullets(additions.questions),
    }
    text = _without_scores(text, additions.size)
    for name in dict.fromkeys([*HEADINGS, *bodies]):
        if bodies.get(name):
            text = _append(text, name, bodies[name])
    return text


def drop(text: str, entry: str) -> str:
    """Remove the list items that say `entry`: a scope pattern, a command, a sentence or a question."""
    edits: dict[int, str | None] = {}
    for name, section in outline(text):
        if name == "scope":
            for line in section.lines:
                if (rest := _scope_without(line, entry)) is not None:
                    edits[line.number] = _code_list(rest) or None
            continue
        for item in markdown.items(section.lines)[0]:
            said = [item.text, item.text.strip("`")]
            if name in ("criteria", "stories"):
                with suppress(UsageError):  # a broken item is still dropped by its whole text
                    said += [part for pair in read_criterion(item) for part in pair]
            if entry in said:
                edits |= dict.fromkeys(range(item.lines[0].number, item.lines[-1].number + 1))
    if not edits:
        raise UsageError(f"No entry of the spec reads `{entry}`.", "harness show", guard="spec")
    return _edited(text, edits)


def _scope_without(line: Line, entry: str) -> list[str] | None:
    """The line's other patterns; None when `entry` is not among them."""
    if markdown.without_bullet(line.text).strip("`") == entry:
        return []
    try:
        patterns, unwanted = scope_entries(line), clean_pattern(entry)
    except (UsageError, ValueError):
        return None
    return [pattern for pattern in patterns if pattern != unwanted] if unwanted in patterns else None


def _without_scores(text: str, dimensions: Collection[str]) -> str:
    lines = (line for name, section in outline(text) if name == "size" for line in section.lines)
    scored = (line for line in lines if dimension_of(line.text.partition(":")[0]) in dimensions)
    return _edited(text, {line.number: None for line in scored}) if dimensions else text


def _edited(text: str, edits: Mapping[int, str | None]) -> str:
    """Replace lines by number, or remove them for None."""
    lines = (edits.get(number, line) for number, line in enumerate(text.split("\n"), 1))
    return "\n".join(line for line in lines if line is not None)


def _code_list(entries: Iterable[str]) -> str:
    return "\n".join(f"- {code_span(entry)}" for entry in entries)


def _one_line(text: str) -> str:
    return " ".join(text.split()).replace("<!--", "&lt;!--")


def _criterion(criterion: Criterion) -> str:
    check = criterion.check.strip()
    # A sentence that itself holds the label must not come back as a command.
    sentence = "" if criterion.text.strip() == check else _one_line(criterion.text)
    sentence = re.sub(r"(?i)(check[*_]*\s*):", r"\1&#58;", sentence)
    if "\n" in check:
        fence = "~" * max([3, *(len(run) + 1 for run in re.findall("~+", check))])
        return f"- {sentence} Check:\n".replace("  ", " ") + textwrap.indent(
            f"{fence}\n{check}\n{fence}", "  "
        )
    if not check and sentence[:1].isalpha():  # any other start could be read as a command, a tick or a rule
        return f"- {sentence}"
    # A stray backtick in the sentence would pair with the command's.
    gap = "\n  - " if "`" in sentence else " " * bool(sentence)
    return f"- {sentence}{gap}Check: {code_span(check or 'person')}"


def _story(story: Story) -> str:
    depends = f"Depends on: {', '.join(story.depends_on)}" if story.depends_on else ""
    text = "\n".join(map(markdown.without_bullet, story.text.splitlines()))  # a bullet would be a criterion
    parts = [f"### {story.id}: {_one_line(story.title)}", depends, literal(text)]
    return "\n\n".join(filter(None, [*parts, "\n".join(map(_criterion, story.criteria))]))


def _set_header(text: str, label: str, value: str) -> str:
    lines = text.split("\n")
    top = [section for name, section in outline(text) if name == "title"]
    for line in (line for section in top for line in section.lines):
        if ":" in line.text and markdown.name_of(line.text.partition(":")[0]) == label.lower():
            lines[line.number - 1] = f"{label}: {value}"
            return "\n".join(lines)
    lines.insert(top[-1].number, f"\n{label}: {value}")
    return "\n".join(lines)


def _append(text: str, name: str, body: str) -> str:
    sections = [section for each, section in outline(text) if each == name]
    if not sections:
        return f"{text.rstrip()}\n\n## {HEADINGS.get(name) or _one_line(name).capitalize()}\n\n{body}\n"
    written = [line.number for line in sections[-1].lines if line.text.strip()]
    lines = text.split("\n")
    continues_list = bool(written) and body.startswith("- ")
    if continues_list and any(line.text == body for section in sections for line in section.lines):
        return text
    lines.insert(max([sections[-1].number, *written]), body if continues_list else f"\n{body}")
    return "\n".join(lines)
