"""Reading a spec's stories and criteria."""

import re
import textwrap

from harness.spec import Criterion, Story, markdown
from harness.spec.markdown import CODE_SPAN, Item, Line, Mistake, Section, has_content

_CHECK = re.compile(r"(?i)^[*_]*check[*_]*\s*:[*_]*\s*|(?:^|\s)[*_(]*check[*_]*\s*:[*_]*\s*(?=`|$)")


def read_stories(title: str, sections: list[Section], overall: list[Line]) -> tuple[Story, ...]:
    depth = min((section.depth for section in sections[1:]), default=0)
    headed: list[Section] = []
    for section in sections[1:]:
        if section.depth == depth or not headed:
            headed.append(Section(depth, section.title, section.number, list(section.lines)))
        else:
            headed[-1].lines += section.lines
    if sections and (stray := markdown.items(sections[0].lines)[0]):
        raise Mistake(
            stray[0].lines[0].number, "each story needs a heading, such as `### S1: Parse the file`."
        )
    stories = [_story(position, section) for position, section in enumerate(headed, 1)]
    ids = [story.id for story in stories]
    for position, (story, section) in enumerate(zip(stories, headed, strict=True)):
        if ids.index(story.id) != position:
            raise Mistake(section.number, f"two stories are named {story.id}. Number them differently.")
        for unknown in sorted(set(story.depends_on) - set(ids)):
            problem = f"{story.id} depends on `{unknown}`, which is no story. Choose from: {', '.join(ids)}."
            raise Mistake(section.number, problem)
    criteria, outside = _criteria(overall, "C")
    for line in outside:
        if not line.text.endswith(":") and has_content(line):
            raise Mistake(line.number, "a criterion is a list item, as in - It rounds. Check: `pytest -q`")
    if criteria or not stories:  # criteria of the whole task come last
        stories.append(Story("all" if stories else "S1", title, criteria, tuple(ids)))
    return tuple(stories)


def _story(position: int, section: Section) -> Story:
    named = re.match(r"(?i)(?:s|story\s*)?(\d+)\s*[:.)–—-]\s*(.*)|s(\d+)\s+(.*)", section.title)
    story_id = f"S{int(named[1] or named[3]) if named else position}"
    depends: list[str] = []
    lines = []
    for line in section.lines:
        label, colon, value = line.text.partition(":")
        if colon and not line.code and markdown.name_of(label) in ("depends on", "depends", "after"):
            words = [
                word for word in re.findall(r"[^\W_]+", value.upper()) if word not in ("NONE", "AND", "STORY")
            ]
            depends += [f"S{word}" if word.isdigit() else word for word in words]
        else:
            lines.append(line)
    criteria, outside = _criteria(lines, f"{story_id}.")
    title = (named[2] or named[4] or story_id) if named else section.title
    return Story(story_id, title, criteria, tuple(depends), markdown.prose(outside))


def _criteria(lines: list[Line], prefix: str) -> tuple[tuple[Criterion, ...], list[Line]]:
    listed, outside = markdown.items(lines)
    pairs = [pair for item in listed for pair in read_criterion(item)]
    return tuple(Criterion(text, check, f"{prefix}{n}") for n, (text, check) in enumerate(pairs, 1)), outside


def read_criterion(item: Item) -> list[tuple[str, str]]:
    """The sentence with each of its commands. Only marked text is ever taken for a command."""
    words: list[str] = []
    checks: list[str] = []
    block = [line.text for line in item.lines if line.code]
    for line in (line for line in item.lines if not line.code):
        text = line.text.strip()
        masked = CODE_SPAN.sub(lambda span: "`" * len(span[0]), text)
        if label := _CHECK.search(masked):
            words.append(text[: label.start()])
            command = text[label.end() :]
            span = CODE_SPAN.match(command)
            if command.startswith("`") and not span:
                raise Mistake(line.number, "the command has no closing backtick.")
            if not command and len(block) < 3:
                raise Mistake(line.number, "`check:` needs a command, as in check: `pytest -q`.")
            command = span[2].strip() if span else command or textwrap.dedent("\n".join(block[1:-1]))
            checks.append("" if command.lower() in ("person", "manual") else command)
        elif (span := CODE_SPAN.fullmatch(text)) and len(item.lines) == 1 and span[1] not in span[2]:
            checks.append(span[2].strip())
        else:
            words.append(text)
    sentence = " ".join(" ".join(words).split())
    return [(sentence or check, check) for check in checks or [""]]
