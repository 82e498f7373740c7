"""What the Markdown formats share: lists of boxes, and the usual names of a spec's sections."""

import re
from itertools import takewhile
from pathlib import Path

from harness.importers.outline import Node
from harness.importers.work import Broken, Criterion, Draft, Left, Reading, Story

NON_GOALS = r"([\w ]+[(（])?(non[- ]?(goal|scope)|out[- ]of[- ]scope|not in scope)"
_UNCLEAR = re.compile(r"\[NEEDS CLARIFICATION:?\s*([^\]]+)\]", re.IGNORECASE)
_CRITERION = re.compile(r"^\W*(?:(?:N?FR|SC)-\d|Given\b|WHEN\b)|\bSHALL\b")
_MARKS = {"x": " (claimed done)", "X": " (claimed done)", "-": " (claimed begun)", "~": " (claimed begun)"}


def boxes(node: Node) -> list[Node]:
    """Every item with a box, however deep, each with only those details that have no box of their own."""
    return [
        Node("item", each.text, each.line, _unboxed(each), each.box, each.optional)
        for each in node.walk("item")
        if each.box is not None and each.text.strip(" .…")
    ]


def _unboxed(item: Node) -> list[Node]:
    return [
        Node(each.kind, each.text, each.line, _unboxed(each)) for each in item.children if each.box is None
    ]


def step(box: Node) -> str:
    return box.whole + " (optional)" * box.optional + _MARKS.get(box.box or "", "")


def story_of(title: str, steps: list[Node]) -> Story:
    claimed = bool(steps) and all(each.ticked for each in steps)
    return Story(title, notes=[step(each) for each in steps], claimed=claimed)


def grouped(node: Node, title: str = "Tasks") -> list[tuple[str, list[Node]]]:
    """The boxes of a file under their second-level headings."""
    own = Node("section", "", 0, [each for each in node.children if each.kind != "section"])
    groups = [(title, boxes(own))]
    for section in node.children:
        if section.kind == "section":
            groups += grouped(section) if section.level == 1 else [(section.text, boxes(section))]
    return [(name, steps) for name, steps in groups if steps]


def in_order(stories: list[Story]) -> list[Story]:
    """Make each story wait for the one before it."""
    for place, story in enumerate(stories[1:]):
        story.after = [place]
    return stories


def add_usual_sections(draft: Draft, *documents: Node) -> None:
    for document in documents:
        draft.non_goals += document.part(NON_GOALS).lines()
        draft.constraints += document.part(r"(\w+ )?constraints").lines()
        draft.questions += document.part("open questions").lines()
        for entry in (*document.walk("paragraph"), *document.walk("item")):
            for text in [] if entry.box is not None else _UNCLEAR.findall(entry.text):
                draft.questions.append(" ".join(text.split()))
        for section in (document, *document.walk("section")):
            draft.non_goals += labelled(section, NON_GOALS)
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
    return Node("section", "", 0, found).lines()


def stray_criteria(node: Node) -> list[Criterion]:
    """Take what reads as a criterion from the sections that no reader took, whatever their headings."""
    criteria, kept = [], []
    for child in node.children:
        if child.kind == "item" and (child.box is not None or _CRITERION.search(child.whole)):
            criteria.append(Criterion(child.whole, claimed=child.ticked))
        else:
            kept.append(child)
            criteria += stray_criteria(child) if child.kind == "section" and not child.taken else []
    node.children = kept
    return criteria


def required(draft: Draft, path: Path) -> Draft:
    if not draft.stories and not draft.goal:
        raise Broken(path, 1, "it holds no goal, story or criterion.")
    return draft


def with_other_pages(draft: Draft, folder: Path, *copied: str) -> Reading:
    """The draft, pointing to the pages beside its source that are too long to copy."""
    others = ", ".join(sorted(each.name for each in folder.glob("*.md") if each.stem not in copied))
    if others:
        draft.notes.insert(0, f"Also read, in the source's folder: {others}")
        yield Left(f"The full text of {others}", "The task points there.")
    yield draft


def guidance(root: Path, path: Path) -> Reading:
    yield Left("Standing guidance for agents", "Move what still applies to AGENTS.md.")
