"""A spec as data, read from the Markdown that people edit."""

import math
import re
import textwrap

import msgspec

from harness.errors import UsageError, did_you_mean
from harness.tasks import markdown
from harness.tasks.markdown import CODE_SPAN, Item, Line, Section
from harness.trees import digest

FORMAT_VERSION = 1
MAX_LINE = 20_000
KINDS = ("feature", "bug", "docs", "ai")
LEVELS = ("basic", "standard", "complex")
DIMENSIONS = (
    *("ambiguity", "blast radius", "architecture", "data", "security", "ai behaviour"),
    *("testability", "rollback", "dependencies", "user impact"),
)
HEADINGS = {
    "goal": "Goal",
    "constraints": "Constraints",
    "non goals": "Non-goals",
    "entities": "Entities",
    "plan": "Plan",
    "scope": "Scope",
    "criteria": "Criteria",
    "stories": "Stories",
    "changing tests": "Changing tests",
    "size": "Size",
    "rollback": "Rollback",
    "open questions": "Open questions",
}
_ALIASES = {
    "goals": "goal",
    "nongoals": "non goals",
    "out of scope": "non goals",
    "acceptance criteria": "criteria",
    "checks": "criteria",
    "user stories": "stories",
    "rollback plan": "rollback",
    "questions": "open questions",
}
_NAMES = frozenset(HEADINGS) | frozenset(_ALIASES)
_CHECK = re.compile(r"(?i)^[*_]*check[*_]*\s*:[*_]*\s*|(?:^|\s)[*_(]*check[*_]*\s*:[*_]*\s*(?=`|$)")


class Criterion(msgspec.Struct, frozen=True):
    text: str
    check: str = ""
    """Empty when a person must judge it."""
    id: str = ""


class Story(msgspec.Struct, frozen=True):
    id: str
    title: str
    criteria: tuple[Criterion, ...] = ()
    depends_on: tuple[str, ...] = ()
    text: str = ""


class Spec(msgspec.Struct, frozen=True, kw_only=True):
    title: str
    kind: str = "feature"
    level: str = "basic"
    scope: tuple[str, ...] = ()
    stories: tuple[Story, ...] = ()
    changing_tests: tuple[str, ...] = ()
    size: dict[str, int] = {}
    questions: tuple[str, ...] = ()
    prose: dict[str, str] = {}
    """The other sections by name: goal, constraints, non goals, plan, rollback and any more."""

    @property
    def goal(self) -> str:
        return self.prose.get("goal") or self.title

    @property
    def criteria(self) -> list[Criterion]:
        return [criterion for story in self.stories for criterion in story.criteria]

    @property
    def hash(self) -> str:
        """The same for every way of saving the same spec."""
        return digest(self)


class _Mistake(UsageError):
    def __init__(self, line: int, problem: str, name: str = "spec.md") -> None:
        super().__init__(f"{name}:{line}: {problem}", f"Edit {name}.", guard="spec")
        self.line, self.problem = line, problem


def parse(text: str, name: str = "spec.md") -> Spec:
    try:
        return _parse(text)
    except _Mistake as mistake:
        raise _Mistake(mistake.line, mistake.problem, name) from None


def outline(text: str) -> list[tuple[str, Section]]:
    """Each section under its name. A sub-heading takes the name of the section that it is in."""
    named: list[tuple[str, Section]] = []
    parent, parent_depth = "", 6
    for section in markdown.sections(markdown.lines_of(text), _NAMES):
        name = markdown.name_of(section.title)
        name = _ALIASES.get(name, name)
        if not section.depth or (len(named) == 1 and (section.depth == 1 or name not in HEADINGS)):
            name = "title"
        elif section.depth > parent_depth and (
            parent == "stories" or name not in ("scope", "criteria", "stories")
        ):
            name = parent
        else:
            parent, parent_depth = name or section.title, section.depth
            name = parent
        named.append((name, section))
    return named


def _parse(text: str) -> Spec:
    _check_format(text)
    groups: dict[str, list[Section]] = {}
    for name, section in outline(text):
        groups.setdefault(name, []).append(section)
    top = groups.pop("title")
    if not top[-1].title:
        raise _Mistake(1, "the spec has no title. Begin it with a line such as `# Round half to even`.")
    header, introduction = _header([line for section in top for line in section.lines])

    def take(name: str) -> list[Line]:
        return [line for section in groups.pop(name, []) for line in section.lines]

    title = " ".join(top[-1].title.split())
    stories = _stories(title, groups.pop("stories", []), take("criteria"))
    scope = tuple(dict.fromkeys(entry for line in take("scope") for entry in scope_entries(line)))
    changing = tuple(_first_value(line.text) for line in take("changing tests") if _has_content(line))
    size = dict(_score(line) for line in take("size") if _has_content(line))
    questions = _questions(take("open questions"))
    prose = {name: _prose(name, sections) for name, sections in groups.items()}
    prose["goal"] = "\n".join(filter(None, [markdown.prose(introduction), prose.get("goal")]))
    return Spec(
        title=title,
        kind=header.get("kind", KINDS[0]),
        level=header.get("level", LEVELS[0]),
        scope=scope,
        stories=stories,
        changing_tests=changing,
        size=dict(sorted(size.items())),
        questions=questions,
        prose={name: text for name, text in sorted(prose.items()) if text},
    )


def _check_format(text: str) -> None:
    for number, line in enumerate(text.split("\n"), 1):
        if len(line) > MAX_LINE:
            raise _Mistake(number, f"the line is over the limit of {MAX_LINE:,} characters.")
        if line.startswith("<!-- harness spec ") and line.split()[3:4] != [str(FORMAT_VERSION)]:
            raise _Mistake(number, f"this harness reads spec format {FORMAT_VERSION}. Upgrade it.")


def _header(lines: list[Line]) -> tuple[dict[str, str], list[Line]]:
    header: dict[str, str] = {}
    rest = []
    for line in lines:
        label, colon, value = line.text.partition(":")
        key, value = markdown.name_of(label), value.strip(" \t*_`.").lower()
        choices = {"kind": KINDS, "level": LEVELS}.get(key) if colon else None
        if choices is None:
            rest.append(line)
        elif value in choices:
            header[key] = value
        else:
            raise _Mistake(line.number, f"`{value}` is not a {key}. {did_you_mean(value, list(choices))}")
    return header, rest


def _prose(name: str, sections: list[Section]) -> str:
    if name not in HEADINGS:
        from difflib import get_close_matches

        # A misspelt heading would quietly turn a scope or a check into prose.
        for close in get_close_matches(name, ["scope", "criteria", "stories", "changing tests"], 1, 0.78):
            problem = f"unknown section `{sections[0].title}`. Did you mean `{HEADINGS[close]}`?"
            raise _Mistake(sections[0].number, problem)
    nested = [
        f"{each.title}:\n" * (each.depth > sections[0].depth) + markdown.prose(each.lines)
        for each in sections
    ]
    return "\n".join(filter(None, nested))


def _has_content(line: Line) -> bool:
    text = markdown.without_bullet(line.text).strip("-*_`~ ") or line.text.strip(" -`") * ("**" in line.text)
    return (
        bool(text)
        and text.lower().rstrip(".") not in ("none", "n/a")
        and not line.text.lstrip().startswith("```")
    )


def _first_value(text: str) -> str:
    text = markdown.without_bullet(text)
    span = CODE_SPAN.match(text)
    return span[2].strip() if span else re.split(r"\s+(?:#|//|[-–—]{1,2}\s|\()", text)[0].strip("\"'“”‘’")


def scope_entries(line: Line) -> list[str]:
    text = markdown.without_bullet(line.text)
    if not text.strip("-_") or text.startswith(("```", "~~~", "# ")) or text.endswith(":"):
        return []
    if listed := re.match(r"`[^`]+`(?:\s*(?:,|and)\s*`[^`]+`)+", text):
        values = re.findall("`([^`]+)`", listed[0])
    elif text[0] == "`":
        values = [_first_value(text)]
    else:
        values = _first_value(text).replace("\\*", "*").replace("\\_", "_").split(", ")
        if "`" in text.split(" #")[0] or (" " in text and text.endswith(".") and text == line.text.strip()):
            raise _Mistake(line.number, f"`{text}` is not a path. Write one entry a line, as in - `src/**`.")
    try:
        return [clean_pattern(value) for value in values]
    except ValueError as error:
        raise _Mistake(line.number, str(error)) from None


def clean_pattern(pattern: str) -> str:
    sign = "!" * pattern.startswith("!")
    path = pattern.removeprefix("!").strip().replace("\\", "/").removeprefix("./")
    if not path or ".." in path.split("/") or re.match(r"/|~/|[A-Za-z]:/", path):
        raise ValueError(
            f"the scope entry `{pattern}` must be a path from the repository's root, as in `src/**`."
        )
    if (
        "\n" in path
        or path.count("{") > 6
        or math.prod(each.count(",") + 1 for each in path.split("{")) > 1000
    ):
        raise ValueError(
            f"the scope entry `{pattern}` holds too much. Give each pattern an entry of its own."
        )
    return sign + ("**" if path == "." else path)


def dimension_of(label: str) -> str:
    return markdown.name_of(markdown.without_bullet(label)).replace("behavior", "behaviour")


def _score(line: Line) -> tuple[str, int]:
    label, _, value = markdown.without_bullet(line.text).partition(":")
    name = dimension_of(label)
    if name not in DIMENSIONS:
        raise _Mistake(line.number, f"`{label}` is not a dimension. {did_you_mean(name, list(DIMENSIONS))}")
    score = re.match(r"[\s*_]*([012])(?![\d.,]?\d)", value)
    if not score:
        raise _Mistake(line.number, f"score `{name}` 0, 1 or 2, as in `- {name}: 1`.")
    return name, int(score[1])


def _questions(lines: list[Line]) -> tuple[str, ...]:
    listed, outside = markdown.items([line for line in lines if _has_content(line)])
    return (*(item.text for item in listed), *(line.text.strip() for line in outside))


def _stories(title: str, sections: list[Section], overall: list[Line]) -> tuple[Story, ...]:
    depth = min((section.depth for section in sections[1:]), default=0)
    headed: list[Section] = []
    for section in sections[1:]:
        if section.depth == depth or not headed:
            headed.append(Section(depth, section.title, section.number, list(section.lines)))
        else:
            headed[-1].lines += section.lines
    if sections and (stray := markdown.items(sections[0].lines)[0]):
        raise _Mistake(
            stray[0].lines[0].number, "each story needs a heading, such as `### S1: Parse the file`."
        )
    stories = [_story(position, section) for position, section in enumerate(headed, 1)]
    ids = [story.id for story in stories]
    for position, (story, section) in enumerate(zip(stories, headed, strict=True)):
        if ids.index(story.id) != position:
            raise _Mistake(section.number, f"two stories are named {story.id}. Number them differently.")
        for unknown in sorted(set(story.depends_on) - set(ids)):
            problem = f"{story.id} depends on `{unknown}`, which is no story. Choose from: {', '.join(ids)}."
            raise _Mistake(section.number, problem)
    criteria, outside = _criteria(overall, "C")
    for line in outside:
        if not line.text.endswith(":") and _has_content(line):
            raise _Mistake(line.number, "a criterion is a list item, as in - It rounds. Check: `pytest -q`")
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
                raise _Mistake(line.number, "the command has no closing backtick.")
            if not command and len(block) < 3:
                raise _Mistake(line.number, "`check:` needs a command, as in check: `pytest -q`.")
            command = span[2].strip() if span else command or textwrap.dedent("\n".join(block[1:-1]))
            checks.append("" if command.lower() in ("person", "manual") else command)
        elif (span := CODE_SPAN.fullmatch(text)) and len(item.lines) == 1 and span[1] not in span[2]:
            checks.append(span[2].strip())
        else:
            words.append(text)
    sentence = " ".join(" ".join(words).split())
    return [(sentence or check, check) for check in checks or [""]]
