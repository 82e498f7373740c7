"""Markdown as a tree of blocks with their line numbers, read by markdown-it.

The text within a block stays as it was typed: as emphasis, `src/**/*.py` and `__init__.py` would be mangled.
"""

import re
import textwrap
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import TYPE_CHECKING, Literal

import msgspec

from harness.errors import UsageError

if TYPE_CHECKING:  # it loads for a tenth of the time of `status`, which seldom reads a spec anew
    from markdown_it import MarkdownIt
    from markdown_it.rules_block import StateBlock
    from markdown_it.tree import SyntaxTreeNode

CODE_SPAN = re.compile(r"(?<![`\\])(`+)(?!`)(.+?)(?<!`)\1(?!`)")
BOLD_LINE = re.compile(r"(?:\*\*|__)([^*_]+)(?:\*\*|__):?")
_MARKER = r"(?:[-*+–—]|\d+[.)])(?:[^\S\n]+|$)|[•◦▪‣·●][^\S\n]*"
_BULLET = re.compile(rf"\s*(?:{_MARKER})(?:\[[ xX~-]?\](?:\s+|$))?")
_BOX = re.compile(r"\[([ xX~-]?)\](?:\s+|$)")
_COMMENT_OR_CODE = re.compile(rf"{CODE_SPAN.pattern}|<!--(?s:.*?)(?:-->|\Z)")
_LABELLED = re.compile(r"[*_]*[A-Za-z][\w '’-]{0,30}[*_]*:[*_]*\s")
_DEEPEST = 40  # markdown-it silently drops what is nested more deeply


class Mistake(UsageError):
    def __init__(self, line: int, problem: str, name: str = "spec.md") -> None:
        super().__init__(f"{name}:{line}: {problem}", f"Edit {name}.", guard="spec")
        self.line, self.problem = line, problem


class Line(msgspec.Struct):
    number: int
    text: str
    code: bool = False  # inside a fence, or the fence itself


class Block(msgspec.Struct):
    kind: Literal["heading", "paragraph", "item", "row", "fence", "quote"]
    text: str
    line: int
    last: int
    children: list["Block"] = []
    indent: int = 0
    level: int = 0  # of a heading
    markup: str = ""  # a heading's `#` or underline; a fence's language
    cells: list[tuple[str, str]] = []  # of a row, each after its column's heading

    @property
    def words(self) -> str:
        """The text without an item's check box."""
        box = _BOX.match(self.text) if self.kind == "item" else None
        return self.text[box.end() :] if box else self.text

    @property
    def ticked(self) -> bool:
        return self.kind == "item" and self.text[:3] in ("[x]", "[X]")

    @property
    def whole(self) -> str:
        """Its words with all that is nested under it, on one line."""
        return " ".join(" ".join(each.words for each in walk([self])).split())


class Document(msgspec.Struct):
    lines: list[Line]
    """Every line, with HTML comments taken out."""
    blocks: list[Block]
    mistakes: list[Mistake]


def _begins_anew(state: "StateBlock", line: int, _end: int, silent: bool) -> bool:
    """People leave out the blank line around a label, which Markdown would join to the text above."""
    if not silent:
        return False
    before, text, after = (
        state.src[state.bMarks[each] : state.eMarks[each]].rstrip() for each in (line - 1, line, line + 1)
    )
    if state.sCount[line]:
        return bool(BOLD_LINE.fullmatch(before))
    is_underlined = len(after) > 2 and not (after.strip("-") and after.strip("="))
    follows_label = is_label(before) and not before[:1].isspace() and not _BULLET.match(before)
    begins_table = text.startswith("|") and not before.startswith("|")
    return is_underlined or follows_label or begins_table or is_label(text) or bool(_LABELLED.match(text))


@cache
def _parser(*, with_labels: bool) -> "MarkdownIt":
    from markdown_it import MarkdownIt

    # Without indented code, a list that is indented too far is still a list.
    options = {"html": False, "maxNesting": _DEEPEST}
    parser = MarkdownIt("commonmark", options).enable("table").disable(["code", "reference", "inline"])
    if with_labels:
        parser.block.ruler.before("paragraph", "label", _begins_anew, {"alt": ["paragraph"]})
    return parser


def read(text: str, *, labels: bool = True) -> Document:
    """Parse Markdown. With `labels`, a line such as `Out of scope:` is a paragraph of its own."""
    document = Document([], [], [])
    visible = _without_comments(text, document.mistakes)
    tokens = _parser(with_labels=labels).parse(_regular(visible))
    fenced = {row for token in tokens if token.type == "fence" for row in range(*token.map or (0, 0))}
    for row, line in enumerate(visible.split("\n")):
        document.lines.append(Line(row + 1, line if row in fenced else line.rstrip(), row in fenced))
        if line.startswith("<<<<<<< ") and row not in fenced:
            document.mistakes.append(Mistake(row + 1, "a merge conflict is not resolved."))
    if deep := next((token.map for token in tokens if token.level >= _DEEPEST - 1 and token.map), None):
        document.mistakes.append(Mistake(deep[0] + 1, "it is nested too deeply."))
    from markdown_it.tree import SyntaxTreeNode

    document.blocks = [block for node in SyntaxTreeNode(tokens).children for block in _blocks(node, document)]
    return document


def _without_comments(text: str, mistakes: list[Mistake]) -> str:
    """Take out comments, keeping each line where it was. One may begin anywhere but in code."""
    shown, at, row = [], 0, 0
    fenced = _fenced_rows(text) if "<!--" in text else set()
    while found := _COMMENT_OR_CODE.search(text, at):
        row += text.count("\n", at, found.start())
        if found[1] or row in fenced:
            end = found.end() if found[1] else found.start() + 1
            shown.append(text[at:end])
            at = end
            continue
        if not found[0].endswith("-->"):
            mistakes.append(Mistake(row + 1, "this comment is never closed."))
        shown.append(text[at : found.start()] + "\n" * found[0].count("\n"))
        at, row = found.end(), row + found[0].count("\n")
        if "```" in found[0] or "~~~" in found[0]:
            fenced = _fenced_rows("".join(shown) + text[at:])
    return "".join(shown) + text[at:]


def _fenced_rows(text: str) -> set[int]:
    tokens = _parser(with_labels=False).parse(_regular(text)) if "```" in text or "~~~" in text else []
    return {row for token in tokens if token.type == "fence" for row in range(*token.map or (0, 0))}


def _regular(text: str) -> str:
    """The same lines, with what people take for Markdown spelled as markdown-it knows it."""

    def with_escaped_pipes(row: re.Match[str]) -> str:
        return CODE_SPAN.sub(lambda span: re.sub(r"(?<!\\)\|", r"\\|", span[0]), row[0])

    text = re.sub(r"(?m)^[^\S\n]+", lambda indent: re.sub(r"[^\t]", " ", indent[0]), text)
    text = re.sub(r"(?m)^[ \t]*(?:[-*_][ \t]+){2,}[-*_][ \t]*$", "***", text)
    text = re.sub(rf"(?m)^([ \t]*)(?:{_MARKER})", r"\1- ", text)
    text = re.sub(r"(?m)^ {0,3}(#{1,6})(?:[^\S\n]+|(?<=##)(?=[A-Za-z]))", r"\1 ", text)
    return re.sub(r"(?m)^[ \t]*\|.*", with_escaped_pipes, text)


def _blocks(node: "SyntaxTreeNode", document: Document) -> list[Block]:
    start, end = node.map or (0, 0)
    lines = document.lines[start:end]
    while len(lines) > 1 and not lines[-1].text.strip():
        lines.pop()
    first = lines[0].text.expandtabs(4) if lines else ""
    block = Block("paragraph", "", start + 1, start + len(lines), indent=len(first) - len(first.lstrip()))
    if node.type in ("paragraph", "heading"):
        block.text = node.children[0].content
        if node.type == "heading" and not node.level:
            block.kind, block.level, block.markup = "heading", int(node.tag[1]), node.markup[0]
        return [block]
    if node.type == "fence":
        inner = node.content.count("\n")
        if end - start < inner + 2 and node.content.strip():  # a closed one spans two lines more
            document.mistakes.append(Mistake(start + 1, "this fenced block is never closed."))
        block.kind, block.markup = "fence", node.info.strip().lower()
        block.text = textwrap.dedent("\n".join(line.text for line in lines[1 : inner + 1]))
        return [block]
    if node.type == "table":
        return list(_rows(node, document))
    block.children = [each for child in node.children for each in _blocks(child, document)]
    if node.type == "blockquote":
        block.kind = "quote"
    elif node.type == "list_item":
        block.kind = "item"
        _lift_text(block, first)
    else:
        return block.children
    return [block]


def _lift_text(item: Block, typed: str) -> None:
    """Give an item the text that it begins with. `- > 90%` and `- 1. Intro` quote and nest nothing."""
    if not item.children or item.children[0].kind in ("fence", "row"):
        return
    inner = item.children[0]
    if inner.kind == "paragraph":
        item.text, item.children = inner.text, item.children[1:]
    elif inner.line == item.line and typed.lstrip()[0] != ">":
        opening = inner.children.pop(0) if inner.kind == "quote" and inner.children else inner
        item.text = "\n".join([without_bullet(typed), *opening.text.split("\n")[1:]])
        item.children[:1] = inner.children


def _rows(table: "SyntaxTreeNode", document: Document) -> Iterator[Block]:
    head, *rows = (row for part in table.children for row in part.children)
    names = [cell.children[0].content for cell in head.children]
    for row in rows:
        number, cells = (row.map or (0, 0))[0] + 1, [cell.children[0].content for cell in row.children]
        typed = CODE_SPAN.sub("x", document.lines[number - 1].text).strip("| \t>")
        if len(re.findall(r"(?<!\\)\|", typed)) >= len(names):  # markdown-it drops the cells left over
            document.mistakes.append(Mistake(number, "this row has more cells than its table has columns."))
        yield Block("row", " | ".join(cells), number, number, cells=list(zip(names, cells, strict=True)))


def walk(blocks: Iterable[Block]) -> Iterator[Block]:
    for block in blocks:
        yield block
        yield from walk(block.children)


def statements(block: Block, begins_anew: Callable[[str, str], bool]) -> Iterator[tuple[int, str]]:
    """A block's lines with their numbers. A line joins the one above unless `begins_anew(above, line)`."""
    start, *others = (line.strip() for line in block.words.split("\n"))
    number = block.line
    for offset, line in enumerate(others, 1):
        if begins_anew(start, line):
            yield number, start
            number, start = block.line + offset, line
        else:
            start += f" {line}"
    yield number, start


def is_label(text: str) -> bool:
    """Whether a line only announces what follows it."""
    return text.rstrip("*_ ").endswith(":") or bool(BOLD_LINE.fullmatch(text))


def masked(text: str) -> str:
    """The text with nothing but backticks in each code span, so that a search finds only words."""
    return CODE_SPAN.sub(lambda span: "`" * len(span[0]), text)


def name_of(title: str) -> str:
    """A heading or label, free of case, numbering and punctuation."""
    return " ".join(re.findall(r"[^\W\d_]+", title.lower()))


def without_bullet(text: str) -> str:
    bullet = _BULLET.match(text)
    return (text[bullet.end() :] if bullet else text).strip()


def prose(lines: Iterable[Line]) -> str:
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
