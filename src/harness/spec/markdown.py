"""The little of Markdown that a spec needs: headings, list items, code. A full parser is too slow to load."""

import re

import msgspec

from harness.errors import UsageError
from harness.spec import markdown

_HEADING = re.compile(r" {0,3}(#{1,6})(?:\s+|(?<=##)(?=[A-Za-z]))(.*)")
_BOLD_HEADING = re.compile(r"(?:\*\*|__)([^*_]+)(?:\*\*|__):?")
_BULLET = re.compile(r"(\s*)(?:(?:[-*+–—]|\d+[.)])(?:\s+|$)|[•◦▪‣·]\s*)(?:\[[ xX~-]?\](?:\s+|$))?")
_FENCE = re.compile(r"\s*(`{3,}(?!.*`)|~{3,})")
CODE_SPAN = re.compile(r"(?<![`\\])(`+)(?!`)(.+?)(?<!`)\1(?!`)")


class Line(msgspec.Struct):
    number: int
    text: str
    code: bool = False  # inside a fence, or the fence itself


class Section(msgspec.Struct):
    depth: int
    title: str
    number: int
    lines: list[Line]


class Item(msgspec.Struct):
    """A list item with all that is nested under it, bullets removed."""

    lines: list[Line]

    @property
    def text(self) -> str:
        return " ".join(" ".join(line.text for line in self.lines).split())


def lines_of(text: str) -> list[Line]:
    """Numbered lines, without HTML comments."""
    lines: list[Line] = []
    fence = ""
    in_comment = False
    for number, raw in enumerate(text.split("\n"), 1):
        marker = None if in_comment else _FENCE.match(raw)
        if fence or marker:
            lines.append(Line(number, raw, code=True))
            if marker and (not fence or marker[1].startswith(fence)):
                fence = "" if fence else marker[1]
        else:
            visible, in_comment = _without_comments(raw, in_comment)
            lines.append(Line(number, visible.rstrip()))
    return lines


def _without_comments(text: str, in_comment: bool) -> tuple[str, bool]:
    if not in_comment and "<!--" not in text:
        return text, False
    masked = CODE_SPAN.sub(lambda span: "`" * len(span[0]), text)
    visible, at = "", 0
    while True:
        if in_comment:
            end = text.find("-->", at)
            if end < 0:
                return visible, True
            at = end + 3
        start = masked.find("<!--", at)
        if start < 0:
            return visible + text[at:], False
        visible, at, in_comment = visible + text[at:start], start + 4, True


def sections(lines: list[Line], names: frozenset[str]) -> list[Section]:
    """Split at headings. One of `names` is a heading also when it is only bold, or underlined."""
    found = [Section(0, "", 0, [])]
    for line in lines:
        body = found[-1].lines
        if line.code:
            body.append(line)
        elif heading := _HEADING.fullmatch(line.text):
            title = re.sub(r"\s#+$", "", heading[2]).strip()
            found.append(Section(len(heading[1]), title, line.number, []))
        elif (bold := _BOLD_HEADING.fullmatch(line.text)) and name_of(bold[1]) in names:
            found.append(Section(2, bold[1], line.number, []))
        elif body and _underlines(line.text, body[-1].text, names):
            title = body.pop().text.strip()
            found.append(Section(1 if line.text[0] == "=" else 2, title, line.number, []))
        else:
            body.append(line)
    return found


def _underlines(text: str, above: str, names: frozenset[str]) -> bool:
    if len(text) < 3 or not above:
        return False
    return not text.strip("=") or (not text.strip("-") and name_of(above) in names)


def name_of(title: str) -> str:
    """A heading or label, free of case, numbering and punctuation."""
    return " ".join(re.findall(r"[^\W\d_]+", title.lower()))


def items(lines: list[Line]) -> tuple[list[Item], list[Line]]:
    """The top-level list items, and the lines outside them."""
    found: list[Item] = []
    outside: list[Line] = []
    indent: int | None = None
    after_blank = False
    for line in lines:
        if not line.code and not line.text.strip("-*_ \t"):
            after_blank = True
            continue
        bullet = None if line.code else _BULLET.match(line.text)
        depth = len(bullet[1].expandtabs(4)) if bullet else 0
        content = Line(line.number, line.text[bullet.end() :]) if bullet else line
        if bullet and (indent is None or depth <= indent + 1):
            found.append(Item([content]))
            indent = depth
        elif indent is not None and (line.code or line.text[0].isspace() or not after_blank):
            found[-1].lines.append(content)
        else:
            outside.append(line)
            indent = None
        after_blank = False
    return found, outside


def without_bullet(text: str) -> str:
    bullet = _BULLET.match(text)
    return (text[bullet.end() :] if bullet else text).strip()


def prose(lines: list[Line]) -> str:
    """Text in one spelling, whatever its bullets, ticks and blank lines."""
    spelled = []
    for line in lines:
        if line.code:
            spelled.append(line.text)
        elif words := " ".join(without_bullet(line.text).split()):
            spelled.append(f"- {words}" if _BULLET.match(line.text) else words)
    return "\n".join(spelled)


def code_span(text: str) -> str:
    ticks = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"`{text}`" if ticks == "`" else f"{ticks} {text} {ticks}"


def literal(text: str) -> str:
    """Someone's text, made unable to open a section, a fence or a comment."""
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("<!--", "&lt;!--")
    return re.sub(r"(?m)^([ \t]*)(#|```|~~~|===|---|\*\*(?=.*\*\*:?[ \t]*$)|__)", r"\1\\\2", text.strip())


class Mistake(UsageError):
    def __init__(self, line: int, problem: str, name: str = "spec.md") -> None:
        super().__init__(f"{name}:{line}: {problem}", f"Edit {name}.", guard="spec")
        self.line, self.problem = line, problem


def has_content(line: Line) -> bool:
    text = markdown.without_bullet(line.text).strip("-*_`~ ") or line.text.strip(" -`") * ("**" in line.text)
    return (
        bool(text)
        and text.lower().rstrip(".") not in ("none", "n/a")
        and not line.text.lstrip().startswith("```")
    )
