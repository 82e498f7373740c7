"""A Markdown file as a tree of sections, paragraphs, list items, table rows and fenced blocks.

A reader takes the sections that it knows. What nobody took becomes notes, so that nothing goes missing.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import msgspec
from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from harness import files
from harness.importers.work import Broken, Criterion

# Without indented code, a list that is indented too far is still a list.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable("table").disable(["code", "reference", "inline"])
_FRONT_MATTER = re.compile(r"\A---\n(?:[\w-]+:.*\n(?: .*\n)*)+---\n")
_COMMENT_OR_CODE = re.compile(r"(?ms)^ *(```+|~~~+).*?^ *\1|`[^`\n]*`|<!--.*?(?:-->|\Z)")
_OTHER_BULLET = re.compile(r"(?m)^([ \t]*)[•◦▪‣·●–—][ \t]+")
_BOX = re.compile(r"\[([ xX~-]?)\](\\?\*(?!\*))?(?:\s+|$)")
# Punctuation, a placeholder, or a label with nothing after it.
_SAYS_NOTHING = re.compile(r"(?i)[\W_]*+(none( recorded)?|n/a|tbd)?[\W_]*+|[^:]{1,40}:")


class Node(msgspec.Struct):
    kind: Literal["section", "paragraph", "item", "row", "fence"]
    text: str
    line: int
    children: list["Node"] = []
    box: str | None = None  # what stands in an item's check box
    optional: bool = False  # a `*` follows the box
    level: int = 0  # of a section's heading
    taken: bool = False

    @staticmethod
    def group(children: list["Node"]) -> "Node":
        """A section with no heading."""
        return Node("section", "", 0, children)

    @property
    def body(self) -> list["Node"]:
        """The children that are not inner sections."""
        return [each for each in self.children if each.kind != "section"]

    def walk(self, kind: str) -> Iterator["Node"]:
        for child in self.children:
            if child.kind == kind:
                yield child
            yield from child.walk(kind)

    def take_each(self, pattern: str) -> list["Node"]:
        """Take the outermost free sections whose heading begins with a pattern, in any letter case."""
        found = []
        for child in self.children:
            if child.kind != "section" or child.taken:
                continue
            child.taken = bool(re.match(rf"(?i)[\W\d_]*(?:{pattern})", child.text))
            found += [child] if child.taken else child.take_each(pattern)
        return found

    def take(self, pattern: str) -> "Node":
        """Take those sections, joined into one."""
        return Node.group([child for each in self.take_each(pattern) for child in each.children])

    def entries(self) -> list["Node"]:
        """The paragraphs, rows and outermost items that say something, those of inner sections too."""
        nested = (each.entries() if each.kind == "section" else [each] for each in self.children)
        return [each for group in nested for each in group if not _SAYS_NOTHING.fullmatch(each.one_line)]

    def lines(self) -> list[str]:
        return [each.one_line for each in self.entries()]

    def criteria(self) -> list[Criterion]:
        return [Criterion(each.one_line, claimed=each.ticked) for each in self.entries()]

    def prose(self) -> str:
        return " ".join(self.lines())

    def untaken_lines(self) -> list[str]:
        """A line for each entry of the sections that no reader took, after its heading."""
        label = f"{self.text.capitalize()}: " if self.level > 1 else ""
        lines = [label + line for line in Node.group(self.body).lines()]
        for section in self.children:
            if section.kind == "section" and not section.taken:
                lines += section.untaken_lines()
        return lines

    @property
    def one_line(self) -> str:
        """An entry with everything beneath it, on one line."""
        beneath = "; ".join(child.one_line for child in self.children)
        text = " ".join(self.text.split())
        return f"{text.removesuffix(':')}: {beneath}" if text and beneath else text or beneath

    @property
    def ticked(self) -> bool:
        return self.box in ("x", "X")

    def title(self, label: str, fallback: str) -> str:
        """The first top heading, without a label such as `Plan:`."""
        heading = next((each.text for each in self.walk("section") if each.level == 1), "")
        return re.sub(rf"(?i)^(?:{label})\s*(?:[:：–—-]\s*|$)", "", heading) or fallback


def read(path: Path) -> Node:
    """The outline of a file; an empty one if there is no such file."""
    document = Node.group([])
    open_sections = [document]
    text = _visible(files.read_text(path), path) if path.is_file() else ""
    for block in SyntaxTreeNode(_PARSER.parse(text)).children:
        if block.type == "heading":
            section = Node("section", block.children[0].content.replace("**", ""), _line(block))
            section.level = int(block.tag[1])
            while open_sections[-1].level >= section.level:
                open_sections.pop()
            open_sections[-1].children.append(section)
            open_sections.append(section)
        elif block.type == "fence" and _is_unclosed(block):
            raise Broken(path, _line(block), "this fenced block is never closed.")
        else:
            open_sections[-1].children += _nodes(block)
    return document


def _visible(text: str, path: Path) -> str:
    """The text without comments and front matter, each line where it was."""

    def blanked(found: re.Match[str]) -> str:
        if found[0].startswith("<!--") and not found[0].endswith("-->"):
            raise Broken(path, text.count("\n", 0, found.start()) + 1, "this comment is never closed.")
        return "\n" * found[0].count("\n") if found[0].startswith(("<!--", "---")) else found[0]

    if conflict := re.search(r"(?m)^<{7} ", text):
        raise Broken(path, text.count("\n", 0, conflict.start()) + 1, "a merge conflict is not resolved.")
    text = _FRONT_MATTER.sub(blanked, text.replace("\xa0", " ") + "\n")
    return _OTHER_BULLET.sub(r"\1- ", _COMMENT_OR_CODE.sub(blanked, text))


def _is_unclosed(fence: SyntaxTreeNode) -> bool:
    """A closed one spans its content and two lines more."""
    start, end = fence.map or (0, 0)
    return end - start < fence.content.count("\n") + 2 and bool(fence.content.strip())


def _line(block: SyntaxTreeNode) -> int:
    return block.map[0] + 1 if block.map else 0


def _nodes(block: SyntaxTreeNode) -> list[Node]:
    if block.type in ("paragraph", "heading"):
        return [Node("paragraph", block.children[0].content, _line(block))]
    if block.type == "fence":
        return [Node("fence", block.content, _line(block))]
    if block.type == "tr":
        return [Node("row", " | ".join(cell.children[0].content for cell in block.children), _line(block))]
    inner = [node for child in block.children if child.type != "thead" for node in _nodes(child)]
    if block.type != "list_item":
        return inner
    text = inner.pop(0).text if inner and inner[0].kind == "paragraph" else ""
    if box := _BOX.match(text):
        return [Node("item", text[box.end() :], _line(block), inner, box[1], bool(box[2]))]
    return [Node("item", text, _line(block), inner)]
