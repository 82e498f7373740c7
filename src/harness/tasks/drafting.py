"""Writing a spec's Markdown: a new one, or changes to one that keep what people typed."""

import re
import textwrap
from collections.abc import Iterable

import msgspec

from harness.errors import UsageError
from harness.tasks import markdown
from harness.tasks.markdown import code_span, literal
from harness.tasks.spec import (
    FORMAT_VERSION,
    HEADINGS,
    Criterion,
    Spec,
    Story,
    clean_pattern,
    outline,
    read_criterion,
    scope_entries,
)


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
        "scope": "\n".join(f"- {code_span(entry)}" for entry in scope),
        "criteria": "\n".join(map(_criterion, additions.criteria)),
        "stories": "\n\n".join(map(_story, additions.stories)),
        "changing tests": "\n".join(f"- {code_span(' '.join(t.split()))}" for t in additions.changing_tests),
        "size": bullets(f"{name}: {score}" for name, score in additions.size.items()),
        "open questions": bullets(additions.questions),
    }
    for name in dict.fromkeys([*HEADINGS, *bodies]):
        if bodies.get(name):
            text = _append(text, name, bodies[name])
    return text


def drop(text: str, entry: str) -> str:
    """Remove the list items that say `entry`: a scope pattern, a command, a sentence or a question."""
    unwanted: set[int] = set()
    for name, section in outline(text):
        if name == "scope":
            unwanted |= {line.number for line in section.lines if scope_entries(line) == [entry]}
            continue
        for item in markdown.items(section.lines)[0]:
            said = [item.text, item.text.strip("`")]
            if name in ("criteria", "stories"):
                said += [part for pair in read_criterion(item) for part in pair]
            if entry in said:
                unwanted |= set(range(item.lines[0].number, item.lines[-1].number + 1))
    if not unwanted:
        raise UsageError(f"No entry of the spec reads `{entry}`.", "harness show", guard="spec")
    return "\n".join(line for number, line in enumerate(text.split("\n"), 1) if number not in unwanted)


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
    if continues_list and body in lines:
        return text
    lines.insert(max([sections[-1].number, *written]), body if continues_list else f"\n{body}")
    return "\n".join(lines)
