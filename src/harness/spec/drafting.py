"""Writing a spec's Markdown: a new one, or changes to one that keep what people typed."""

import re
import textwrap
from collections.abc import Collection, Iterable, Mapping

import msgspec

from harness.errors import UsageError
from harness.spec import FORMAT_VERSION, HEADINGS, Criterion, Spec, Story, criteria, markdown, paths, scope
from harness.spec.markdown import Block, code_span
from harness.spec.parsing import dimension_of
from harness.spec.sections import Reading, Section, outline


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


def rewording(text: str, spec: Spec) -> tuple[list[str], list[str]]:
    """The lines of `text` that the plain form of `spec` lacks, and those that it has in their place."""

    def entries(source: str) -> list[str]:
        return [
            f"{section.title}: {said}" if section.name != "title" else said
            for section in _sections(source)
            for line in section.lines
            if (said := markdown.without_bullet(line.text))
        ]

    written, plain = entries(text), entries(render(spec))
    return [each for each in written if each not in plain], [each for each in plain if each not in written]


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
        patterns = [paths.clean_pattern(entry) for entry in additions.scope]
    except ValueError as error:
        raise UsageError(f"In --scope, {error}", guard="spec") from None
    bodies = {name: _literal(body) for name, body in additions.prose.items()} | {
        "scope": _code_list(patterns),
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
    """Remove the entries that say `entry`: a scope pattern, a command, a sentence or a question."""
    sections = _sections(text)
    edits = _scope_without([each for each in sections if each.name == "scope"], entry)
    for section in sections:
        for block in section.blocks:
            if entry in (block.whole, block.whole.strip("`")) and block.line not in edits:
                edits |= _replaced([block], None)
        for found in (
            criteria.read(section.blocks, Reading())[0] if section.name in ("criteria", "stories") else ()
        ):
            rest = [Criterion(*pair) for pair in found.pairs if entry not in pair]
            if len(rest) < len(found.pairs):
                edits |= _replaced(found.blocks, "\n".join(map(_criterion, rest)) or None)
    if not edits:
        reason = f"No entry of the spec reads `{entry}`. Give its words or its command, and not its id."
        raise UsageError(reason, "harness show", guard="spec")
    return _edited(text, edits)


def _sections(text: str) -> list[Section]:
    return outline(markdown.read(text))


def _replaced(blocks: list[Block], text: str | None) -> dict[int, str | None]:
    first, last = blocks[0], blocks[-1]
    if text and first.kind == "row":
        problem = f"Line {first.line} of the spec holds more than that entry."
        raise UsageError(problem, "Edit the spec's table by hand.", guard="spec")
    indented = text and textwrap.indent(text, " " * first.indent)
    return {**dict.fromkeys(range(first.line, last.last + 1)), first.line: indented}


def _scope_without(sections: list[Section], entry: str) -> dict[int, str | None]:
    try:
        unwanted = paths.clean_pattern(entry)
    except ValueError:
        return {}
    rules = scope.rules(sections, Reading())
    edits: dict[int, str | None] = {}
    for block in (rule.block for rule in rules if rule.pattern == unwanted):
        within = (rule.pattern for rule in rules if block.line <= rule.block.line <= block.last)
        edits |= _replaced([block], _code_list(each for each in within if each != unwanted) or None)
    return edits


def _without_scores(text: str, dimensions: Collection[str]) -> str:
    if not dimensions:
        return text
    lines = (line for section in _sections(text) if section.name == "size" for line in section.lines)
    scored = (
        line for line in lines if dimension_of(re.split(r"[:|]", line.text.strip("| "))[0]) in dimensions
    )
    return _edited(text, {line.number: None for line in scored})


def _edited(text: str, edits: Mapping[int, str | None]) -> str:
    """Replace lines by number, or remove them for None."""
    lines = (edits.get(number, line) for number, line in enumerate(text.split("\n"), 1))
    return "\n".join(line for line in lines if line is not None)


def _code_list(entries: Iterable[str]) -> str:
    return "\n".join(f"- {code_span(entry)}" for entry in entries)


def _one_line(text: str) -> str:
    return " ".join(text.split()).replace("<!--", "&lt;!--")


def _literal(text: str) -> str:
    """Someone's text, made unable to open a section, a fence or a comment, or to hold a check."""
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("<!--", "&lt;!--").strip()
    text = re.sub(r"(?m)^([ \t]*)(#|===|---|\*\*(?=.*\*\*:?[ \t]*$)|__)", r"\1\\\2", text)
    text = re.sub(r"(?m)^((?:[ \t>*+•–—-]|\d+[.)])*)(```|~~~)", r"\1\\\2", text)
    return re.sub(r"(?i)\b(check[*_]*[ \t]*):", r"\1\\:", text)


def _criterion(criterion: Criterion) -> str:
    check = criterion.check.strip()
    # A sentence that itself holds the label must not come back as a command.
    sentence = "" if criterion.text.strip() == check else _one_line(criterion.text)
    sentence = re.sub(r"(?i)(check[*_]*\s*):", r"\1&#58;", sentence)
    sentence = re.sub(r"^((?:[\s>*+•–—-]|\d+[.)])*)(```|~~~)", r"\1\\\2", sentence)
    if "\n" in check:
        fence = "~" * max([3, *(len(run) + 1 for run in re.findall("~+", check))])
        return f"- {sentence} Check:\n".replace("  ", " ") + textwrap.indent(
            f"{fence}\n{check}\n{fence}", "  "
        )
    if not check and sentence[:1].isalpha() and _read_back(f"- {sentence}") == [(sentence, "")]:
        return f"- {sentence}"
    # A stray backtick in the sentence would pair with the command's.
    gap = "\n  - " if "`" in sentence else (" " if sentence else "")
    return f"- {sentence}{gap}Check: {code_span(check or 'person')}"


def _read_back(item: str) -> list[tuple[str, str]]:
    reading = Reading()
    found = criteria.read(markdown.read(item).blocks, reading)[0]
    return [] if reading.mistakes else [pair for each in found for pair in each.pairs]


def _story(story: Story) -> str:
    depends = f"Depends on: {', '.join(story.depends_on)}" if story.depends_on else ""
    text = "\n".join(map(markdown.without_bullet, story.text.splitlines()))  # a bullet would be a criterion
    parts = [f"### {story.id}: {_one_line(story.title)}", depends, _literal(text)]
    return "\n\n".join(filter(None, [*parts, "\n".join(map(_criterion, story.criteria))]))


def _set_header(text: str, label: str, value: str) -> str:
    lines = text.split("\n")
    top = [section for section in _sections(text) if section.name == "title"]
    for line in (line for section in top for line in section.lines):
        if ":" in line.text and markdown.name_of(line.text.partition(":")[0]) == label.lower():
            lines[line.number - 1] = f"{label}: {value}"
            return "\n".join(lines)
    below = top[-1].lines[0].number - 1 if top[-1].lines else top[-1].number
    lines.insert(below, f"\n{label}: {value}")
    return "\n".join(lines)


def _append(text: str, name: str, body: str) -> str:
    sections = [section for section in _sections(text) if section.name == name]
    # Beneath a label or a sub-heading, a new entry would take on its meaning.
    if not sections or (name in ("scope", "criteria") and not _is_plain_list(sections[-1])):
        return f"{text.rstrip()}\n\n## {HEADINGS.get(name) or _one_line(name).capitalize()}\n\n{body}\n"
    written = [line.number for line in sections[-1].lines if line.text.strip()]
    lines = text.split("\n")
    continues_list = bool(written) and body.startswith("- ")
    if continues_list and any(line.text == body for line in sections[-1].lines):
        return text
    end = max([sections[-1].number, *written])
    if re.search(r"<!--(?!.*-->)", markdown.masked(lines[end - 1])):  # the comment goes on below
        end = next((n for n, line in enumerate(lines[end:], end + 1) if "-->" in line), end)
    lines.insert(end, body if continues_list else f"\n{body}")
    return "\n".join(lines)


def _is_plain_list(section: Section) -> bool:
    items = (
        each.kind == "item" and not each.indent and not markdown.is_label(each.words)
        for each in section.blocks
    )
    return section.parent is None and all(items)
