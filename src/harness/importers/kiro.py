"""Kiro: a feature's requirements.md, design.md and tasks.md."""

import re
from pathlib import Path

from harness.importers import checklists, outline
from harness.importers.outline import Node
from harness.importers.work import Criterion, Draft, Left, Reading, Story, closing

_NUMBER = re.compile(r"[*_]*(\d+)(\.\d+)*")
_CITED = re.compile(r"(?i)requirements?\W*:([^_;]*)")


def feature(root: Path, folder: Path) -> Reading:
    requirements, design, tasks = (
        outline.read(folder / f"{name}.md") for name in ("requirements", "design", "tasks")
    )
    draft = Draft(folder.name.replace("-", " ").capitalize(), requirements.part("introduction").prose())
    checklists.add_usual_sections(draft, requirements, design)
    steps = checklists.in_order(_tasks(tasks))
    wanted = [_requirement(section, steps) for section in _requirement_sections(requirements)]
    bugfix = outline.read(folder / "bugfix.md")
    others = requirements.part("acceptance criteria|(non[- ]?)?functional requirements").criteria()
    others += checklists.stray_criteria(requirements) + checklists.stray_criteria(bugfix)
    draft.stories = closing("Other requirements", others, [*steps, *wanted])
    draft.notes = requirements.rest() + bugfix.rest()
    if not any(folder.glob("*.md")):
        yield Left("This feature", "Nothing is written in it yet.")
        return
    yield from checklists.with_other_pages(draft, folder, "requirements", "tasks", "bugfix")


def _tasks(tasks: Node) -> list[Story]:
    """Indentation is unreliable, so 2.1 belongs to 2 by its number."""
    groups: list[list[Node]] = []
    current = ""
    for box in checklists.boxes(tasks):
        number = _NUMBER.match(box.text)
        if not groups or (number and (number[1] != current or not number[2])) or not (number or current):
            groups.append([])
        current = number[1] if number else current
        groups[-1].append(box)
    return [checklists.story_of(" ".join(group[0].text.split()), group) for group in groups]


def _requirement_sections(node: Node) -> list[Node]:
    """Known by their heading or, in another language, by a number and a list beneath."""
    return node.sections(r"requirement\s*\d") or node.sections(r"\D{1,12}\s\d+\b")


def _requirement(section: Node, steps: list[Story]) -> Story:
    number = re.findall(r"\d+", section.text)[0]
    entries = section.entries()
    items = [each.whole for each in entries if each.kind != "paragraph"]
    criteria = [Criterion(f"{number}.{place} {text}") for place, text in enumerate(items, 1)]
    citing = [
        place
        for place, step in enumerate(steps)
        if re.search(rf"(?<![\d.]){number}\b", " ".join(_CITED.findall(" ; ".join(step.notes))))
    ]
    notes = [each.whole for each in entries if each.kind == "paragraph"]
    return Story(section.text, criteria, notes, citing or list(range(len(steps)))[-1:])
