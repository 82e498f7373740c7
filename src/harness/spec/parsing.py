"""Reading a spec from the Markdown that people edit: as its writer meant it, or not at all."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from functools import lru_cache

from harness.errors import did_you_mean
from harness.spec import (
    DIMENSIONS,
    FORMAT_VERSION,
    HEADINGS,
    KINDS,
    LEVELS,
    Spec,
    commands,
    markdown,
    paths,
    stances,
)
from harness.spec.criteria import read_stories
from harness.spec.markdown import CODE_SPAN, Block, Line, Mistake
from harness.spec.scope import read_scope
from harness.spec.sections import Reading, Section, outline, says_nothing

MAX_LINE = 20_000

_LABEL = r"(?:(?-i:A)|answer(?:ed)?|resolved|resolution|decided|decision)[*_]*\s*[:\]–—]"
_GAP = r"[\s*_~–—(\[-]*"
_ANSWER = re.compile(rf"(?i){_GAP}{_LABEL}")
_ANSWERED = re.compile(
    rf"(?i)[^?]*\?{_GAP}(?:{_LABEL}|→|=?>|(?=(?:yes|no)[*_]*(?:[.,;:!)]| [–—-]|$)))(?P<answer>.*\w.*)"
)
_SETTLED = re.compile(rf"(?i)~~|{_GAP}(?:resolved|answered|decided|closed)[*_]*(?:$|\s*[:)\]–—])")
_UNDECIDED = re.compile(
    r"(?i)\?|\b(tbd|tbc|todo|pending|unknown|unsure|unclear|maybe|probably|perhaps|ask|waiting|open|yet"
    r"|needed|not sure|to be \w+|needs? (a )?(decision|input|confirm\w*))\b"
)


def parse(text: str, name: str = "spec.md") -> Spec:
    spec, mistake = read(text)
    if mistake:
        raise Mistake(mistake.line, mistake.problem, name)
    return spec


@lru_cache(maxsize=4)  # a loop reads its task afresh at every step
def read(text: str) -> tuple[Spec, Mistake | None]:
    """All that can be read, and the first mistake. With a mistake, the spec is fit only to be shown."""
    if mistake := next(_beyond_the_format(text), None):
        return Spec(title=text.lstrip("# \n").partition("\n")[0][:100]), mistake
    document = markdown.read(text)
    reading = Reading()
    spec = _spec(outline(document), reading)
    return spec, min(document.mistakes or reading.mistakes, key=lambda each: each.line, default=None)


def _beyond_the_format(text: str) -> Iterator[Mistake]:
    for number, line in enumerate(text.split("\n"), 1):
        if len(line) > MAX_LINE:
            yield Mistake(number, f"the line is over the limit of {MAX_LINE:,} characters.")
        if line.startswith("<!-- harness spec ") and line.split()[3:4] != [str(FORMAT_VERSION)]:
            yield Mistake(number, f"this harness reads spec format {FORMAT_VERSION}. Upgrade it.")


def _spec(sections: list[Section], reading: Reading) -> Spec:
    groups: dict[str, list[Section]] = {}
    for section in sections:
        groups.setdefault(section.name, []).append(section)
    top = groups.pop("title")
    title = " ".join(top[-1].title.split())
    if not title:
        reading.refuse(1, "the spec has no title. Begin it with a line such as `# Round half to even`.")
    header, introduction = _header([line for section in top for line in section.lines], reading)

    def take(name: str) -> list[Block]:
        return [block for section in groups.pop(name, []) for block in section.blocks]

    told = groups.pop("stories", [])
    stories, files = read_stories(title, told, groups.pop("criteria", []), reading)
    changing = tuple(_changing_tests(take("changing tests"), reading))
    size = dict(_scores(take("size"), reading))
    questions = tuple(_read_questions(groups.pop("open questions", []), reading))
    listed = [*groups.pop("scope", []), *files]
    others = [*top, *(section for group in groups.values() for section in group)]
    scope = read_scope(listed, [each for each in others if each.name != "rollback"], reading)
    _refuse_stray_checks([each for each in sections if each.name not in ("criteria", "stories")], reading)
    prose = {name: _prose(name, group, reading) for name, group in groups.items()}
    prose["goal"] = "\n".join(filter(None, [markdown.prose(introduction), prose.get("goal")]))
    for name, kept in reading.prose.items():
        prose[name] = "\n".join(filter(None, [prose.get(name), *kept]))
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


def _header(lines: list[Line], reading: Reading) -> tuple[dict[str, str], list[Line]]:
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
            reading.refuse(line.number, f"`{value}` is not a {key}. {did_you_mean(value, list(choices))}")
    return header, rest


def _refuse_stray_checks(sections: list[Section], reading: Reading) -> None:
    for section in sections:
        blocks = list(markdown.walk(section.blocks))
        for block, below in zip(blocks, [*blocks[1:], None], strict=False):
            announces = (
                markdown.name_of(block.words) in ("check", "verify") and below and commands.holds_one(below)
            )
            if announces or commands.is_labelled(block):
                problem = "this check would not be run. Move it under `## Criteria`, or remove `Check:`."
                lines = enumerate(block.text.lower().split("\n"), block.line)
                reading.refuse(next((n for n, line in lines if "check" in line), block.line), problem)


def _prose(name: str, sections: list[Section], reading: Reading) -> str:
    if name not in HEADINGS:
        # A misspelt heading would quietly turn a scope or a check into prose.
        for close in get_close_matches(name, ["scope", "criteria", "stories", "changing tests"], 1, 0.78):
            problem = f"unknown section `{sections[0].title}`. Did you mean `{HEADINGS[close]}`?"
            reading.refuse(sections[0].number, problem)
    nested = [
        (f"{each.title}:\n" if each.depth > sections[0].depth else "") + markdown.prose(each.lines)
        for each in sections
    ]
    return "\n".join(filter(None, nested))


def _entries(blocks: list[Block]) -> Iterator[tuple[int, str]]:
    """The lines that say something, for the sections that have one entry a line."""
    for block in markdown.walk(blocks):
        lines = [" ".join(block.words.split())] if block.kind == "item" else block.words.split("\n")
        for number, line in enumerate(lines, block.line + (block.kind == "fence")):
            if not says_nothing(line):
                yield number, markdown.without_bullet(line)


def _changing_tests(blocks: list[Block], reading: Reading) -> Iterator[str]:
    for number, line in _entries(blocks):
        text = paths.without_emphasis(line)
        if listed := re.match(r"`[^`]+`(?:(?:\s|,|and|&)+`[^`]+`)*", text):
            tests, note = [span[2].strip() for span in CODE_SPAN.finditer(listed[0])], text[listed.end() :]
        elif span := CODE_SPAN.match(text):
            tests, note = [span[2].strip()], text[span.end() :]
        else:
            head = re.split(r"\s+(?:#|//|[-–—]{1,2}\s|\(|\|)|(?<=\S):\s", text)[0]
            parts = head.split(", ") if all(map(paths.named_in, head.split(", "))) else [head]
            tests, note = [each.strip("\"'“”‘’") for each in parts], text[len(head) :]
        if markdown.is_label(line) and not listed and stances.of(line) in ("allows", "neutral"):
            continue
        is_sentence = not CODE_SPAN.match(text) and ("`" in tests[0] or markdown.is_label(line))
        names_more = any("test" in path.lower() for path in paths.named_in(note))
        if is_sentence or names_more or stances.of(note) == "forbids":
            reading.refuse(number, "list only tests that may change, as in - `tests/test_a.py::test_b`.")
        yield from tests


def dimension_of(label: str) -> str:
    return markdown.name_of(markdown.without_bullet(label)).replace("behavior", "behaviour")


def _scores(blocks: list[Block], reading: Reading) -> Iterator[tuple[str, int]]:
    for number, line in _entries(blocks):
        label, _, value = line.replace("|", ":").partition(":")
        name, score = dimension_of(label), re.match(r"[\s*_]*([012])(?![\d.,]?\d)", value)
        if name not in DIMENSIONS:
            reading.refuse(number, f"`{label}` is not a dimension. {did_you_mean(name, list(DIMENSIONS))}")
        elif not score:
            reading.refuse(number, f"score `{name}` 0, 1 or 2, as in `- {name}: 1`.")
        else:
            yield name, int(score[1])


def _read_questions(sections: list[Section], reading: Reading) -> Iterator[str]:
    for section in sections:
        asked = [section.title] if section.parent and section.title.endswith("?") else []
        for block in section.blocks:
            text = _question_text(block)
            if asked and _ANSWER.match(text) and asked[-1].rstrip("*_").endswith("?"):
                asked[-1] += f" {text}"
            elif block.ticked or _SETTLED.match(section.title):
                reading.keep("decisions", f"- {text}")
            elif not says_nothing(text):
                asked.append(text)
        for text in asked:
            answered = _ANSWERED.fullmatch(text)
            if _SETTLED.match(text) or (answered and not _UNDECIDED.search(answered["answer"])):
                reading.keep("decisions", f"- {text}")
            else:
                yield text


def _question_text(block: Block) -> str:
    """A table's row reads as its question, then its answer."""
    questions = [cell for name, cell in block.cells if "question" in markdown.name_of(name)]
    answers = [cell for name, cell in block.cells if _ANSWER.fullmatch(f"{name}:")]
    return f"{questions[0]} Answer: {answers[0]}" if questions and answers else block.whole
