"""A Markdown file as a tree of sections, paragraphs, list items, table rows and fenced blocks.

A reader takes the sections that it knows. What nobody took becomes notes, so that nothing goes missing.
"""

import re
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path
from typing import Literal

import msgspec

from harness import files
from harness.importers.work import Broken, Criterion, Draft, LeftOut, Reading, Story
from harness.spec import markdown
from harness.spec.markdown import Block

_FRONT_MATTER = re.compile(r"\A---\n(?:[\w-]+:.*\n(?: .*\n)*)+---\n")
_BOX = re.compile(r"\[([ xX~-]?)\](\\?\*(?!\*))?(?:\s+|$)")
# Punctuation, a placeholder, or a label with nothing after it.
_SAYS_NOTHING = re.compile(r"(?i)[\W_]*+(none( recorded)?|n/a|tbd)?[\W_]*+|[^:]{1,40}:")

_MARKS = {"x": " (claimed done)", "X": " (claimed done)", "-": " (claimed begun)", "~": " (claimed begun)"}

_NON_GOALS = r"([\w ]+[(（])?(non[- ]?(goal|scope)|out[- ]of[- ]scope|not in scope)"
_UNCLEAR = re.compile(r"\[NEEDS CLARIFICATION:?\s*([^\]]+)\]", re.IGNORECASE)
_CRITERION = re.compile(r"^\W*(?:(?:N?FR|SC)-\d|Given\b|WHEN\b)|\bSHALL\b")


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
    text = files.read_text(path).replace("\xa0", " ") + "\n" if path.is_file() else ""
    source = markdown.read(_FRONT_MATTER.sub(lambda found: "\n" * found[0].count("\n"), text), labels=False)
    for mistake in source.mistakes:
        raise Broken(path, mistake.line, mistake.problem)
    document = Node.group([])
    open_sections = [document]
    for block in source.blocks:
        if block.kind == "heading":
            section = Node("section", block.text.replace("**", ""), block.line, level=block.level)
            while open_sections[-1].level >= section.level:
                open_sections.pop()
            open_sections[-1].children.append(section)
            open_sections.append(section)
        else:
            open_sections[-1].children += _nodes(block)
    return document


def _nodes(block: Block) -> list[Node]:
    inner = [node for child in block.children for node in _nodes(child)]
    if block.kind == "quote" or block.kind == "heading":
        return inner
    if block.kind == "item" and (box := _BOX.match(block.text)):
        return [Node("item", block.text[box.end() :], block.line, inner, box[1], bool(box[2]))]
    return [Node(block.kind, block.text, block.line, inner)]


def boxes(node: Node) -> list[Node]:
    """Every item with a box, however deep, each with only those details that have no box of their own."""
    return [
        Node("item", each.text, each.line, _unboxed(each), each.box, each.optional)
        for each in node.walk("item")
        if each.box is not None and each.text.strip(" .…")
    ]


def take_with_boxes(page: Node, pattern: str) -> Node:
    """Like `Node.take`, but a section with no box is left for the notes."""
    found = page.take_each(pattern)
    for section in found:
        section.taken = bool(boxes(section))
    return Node.group([child for section in found for child in section.children])


def _unboxed(item: Node) -> list[Node]:
    return [
        Node(each.kind, each.text, each.line, _unboxed(each)) for each in item.children if each.box is None
    ]


def _step(box: Node) -> str:
    return box.one_line + (" (optional)" if box.optional else "") + _MARKS.get(box.box or "", "")


def story_of(title: str, steps: list[Node]) -> Story:
    claimed = bool(steps) and all(each.ticked for each in steps)
    return Story(title, notes=[_step(each) for each in steps], claimed=claimed)


def grouped(node: Node) -> list[tuple[str, list[Node]]]:
    """The boxes of a file under their second-level headings."""
    groups = [("Tasks", boxes(Node.group(node.body)))]
    for section in node.children:
        if section.kind == "section":
            groups += grouped(section) if section.level == 1 else [(section.text, boxes(section))]
    return [(name, steps) for name, steps in groups if steps]


def add_usual(draft: Draft, *documents: Node) -> None:
    for document in documents:
        draft.non_goals += document.take(_NON_GOALS).lines()
        draft.constraints += document.take(r"(\w+ )?constraints").lines()
        draft.questions += document.take("open questions").lines()
        for entry in (*document.walk("paragraph"), *document.walk("item")):
            if entry.box is None:  # the template's own checklist quotes the marker
                draft.questions += [" ".join(text.split()) for text in _UNCLEAR.findall(entry.text)]
        for section in (document, *document.walk("section")):
            draft.non_goals += labelled(section, _NON_GOALS)
            draft.constraints += labelled(section, "constraints")


def labelled(section: Node, pattern: str) -> list[str]:
    """What follows a label such as `**Non-Goals:**`: the rest of its line, or else the list below it."""
    found: list[Node] = []
    label = re.compile(rf"(?im)^[ *_]*(?:{pattern})\w*(?: \([^)\n]*\))?[*_]*([:：]|$)[*_]*[ \t]*(?P<rest>.*)")
    for place, node in enumerate(section.children):
        if node.kind != "section" and (match := label.search(node.text)):
            found += [Node("item", match["rest"], node.line), *node.children]
            if node.kind == "paragraph" and not match["rest"]:
                found += takewhile(lambda each: each.kind == "item", section.children[place + 1 :])
    return Node.group(found).lines()


def take_stray_criteria(node: Node) -> list[Criterion]:
    """Take what reads as a criterion from the sections that no reader took, whatever their headings."""
    criteria, kept = [], []
    for child in node.children:
        if child.kind == "item" and (child.box is not None or _CRITERION.search(child.one_line)):
            criteria.append(Criterion(child.one_line, claimed=child.ticked))
        else:
            kept.append(child)
            if child.kind == "section" and not child.taken:
                criteria += take_stray_criteria(child)
    node.children = kept
    return criteria


def with_other_pages(draft: Draft, folder: Path, tasks: Node, *copied: str) -> Reading:
    """The draft, pointing to the pages beside its source that it does not hold."""
    if boxes(tasks) or not tasks.entries():  # steps are known by their boxes
        copied += ("tasks",)
    others = ", ".join(sorted(each.name for each in folder.glob("*.md") if each.stem not in copied))
    if others:
        draft.notes.insert(0, f"Also read, in the source's folder: {others}")
        yield LeftOut(f"The full text of {others}", "The task points there.")
    yield draft
