"""Lists of check boxes, as the steps of stories."""

from harness.importers.outline import Node
from harness.importers.work import Story

_MARKS = {"x": " (claimed done)", "X": " (claimed done)", "-": " (claimed begun)", "~": " (claimed begun)"}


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
