"""Reading a spec from the Markdown that people edit."""

import math
import re
from functools import lru_cache

from harness.errors import did_you_mean
from harness.spec import DIMENSIONS, FORMAT_VERSION, HEADINGS, KINDS, LEVELS, Spec, markdown
from harness.spec.markdown import CODE_SPAN, Line, Mistake, Section, has_content
from harness.spec.stories import read_stories

MAX_LINE = 20_000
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


@lru_cache(maxsize=4)  # a loop reads its task afresh at every step
def parse(text: str, name: str = "spec.md") -> Spec:
    try:
        return _parse(text)
    except Mistake as mistake:
        raise Mistake(mistake.line, mistake.problem, name) from None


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
        raise Mistake(1, "the spec has no title. Begin it with a line such as `# Round half to even`.")
    header, introduction = _header([line for section in top for line in section.lines])

    def take(name: str) -> list[Line]:
        return [line for section in groups.pop(name, []) for line in section.lines]

    title = " ".join(top[-1].title.split())
    stories = read_stories(title, groups.pop("stories", []), take("criteria"))
    scope = tuple(dict.fromkeys(entry for line in take("scope") for entry in scope_entries(line)))
    changing = tuple(_first_value(line.text) for line in take("changing tests") if has_content(line))
    size = dict(_score(line) for line in take("size") if has_content(line))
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
            raise Mistake(number, f"the line is over the limit of {MAX_LINE:,} characters.")
        if line.startswith("<!-- harness spec ") and line.split()[3:4] != [str(FORMAT_VERSION)]:
            raise Mistake(number, f"this harness reads spec format {FORMAT_VERSION}. Upgrade it.")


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
            raise Mistake(line.number, f"`{value}` is not a {key}. {did_you_mean(value, list(choices))}")
    return header, rest


def _prose(name: str, sections: list[Section]) -> str:
    if name not in HEADINGS:
        from difflib import get_close_matches

        # A misspelt heading would quietly turn a scope or a check into prose.
        for close in get_close_matches(name, ["scope", "criteria", "stories", "changing tests"], 1, 0.78):
            problem = f"unknown section `{sections[0].title}`. Did you mean `{HEADINGS[close]}`?"
            raise Mistake(sections[0].number, problem)
    nested = [
        f"{each.title}:\n" * (each.depth > sections[0].depth) + markdown.prose(each.lines)
        for each in sections
    ]
    return "\n".join(filter(None, nested))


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
            raise Mistake(line.number, f"`{text}` is not a path. Write one entry a line, as in - `src/**`.")
    try:
        return [clean_pattern(value) for value in values]
    except ValueError as error:
        raise Mistake(line.number, str(error)) from None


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
        raise Mistake(line.number, f"`{label}` is not a dimension. {did_you_mean(name, list(DIMENSIONS))}")
    score = re.match(r"[\s*_]*([012])(?![\d.,]?\d)", value)
    if not score:
        raise Mistake(line.number, f"score `{name}` 0, 1 or 2, as in `- {name}: 1`.")
    return name, int(score[1])


def _questions(lines: list[Line]) -> tuple[str, ...]:
    listed, outside = markdown.items([line for line in lines if has_content(line)])
    return (*(item.text for item in listed), *(line.text.strip() for line in outside))
