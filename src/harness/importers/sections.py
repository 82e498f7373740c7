"""The parts that most tools' Markdown specs have: constraints, non-goals, open questions and criteria."""

import re
from itertools import takewhile
from pathlib import Path

from harness.importers import checklists
from harness.importers.outline import Node
from harness.importers.work import Criterion, Draft, LeftOut, Reading

_NON_GOALS = r"([\w ]+[(（])?(non[- ]?(goal|scope)|out[- ]of[- ]scope|not in scope)"
_UNCLEAR = re.compile(r"\[NEEDS CLARIFICATION:?\s*([^\]]+)\]", re.IGNORECASE)
_CRITERION = re.compile(r"^\W*(?:(?:N?FR|SC)-\d|Given\b|WHEN\b)|\bSHALL\b")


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
    if checklists.boxes(tasks) or not tasks.entries():  # steps are known by their boxes
        copied += ("tasks",)
    others = ", ".join(sorted(each.name for each in folder.glob("*.md") if each.stem not in copied))
    if others:
        draft.notes.insert(0, f"Also read, in the source's folder: {others}")
        yield LeftOut(f"The full text of {others}", "The task points there.")
    yield draft
