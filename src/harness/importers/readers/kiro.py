"""Kiro: a feature's requirements.md, design.md and tasks.md."""

import re
from pathlib import Path

from harness.importers import outline, work
from harness.importers.outline import Node
from harness.importers.work import Criterion, Draft, LeftOut, Origin, Reading, Story, with_final_story

_NUMBER = re.compile(r"[*_]*(\d+)(\.\d+)*")
_CITED = re.compile(r"(?i)requirements?\W*:([^_;]*)")


def feature(origin: Origin, folder: Path) -> Reading:
    if not any(folder.glob("*.md")):
        yield LeftOut("This feature", "Nothing is written in it yet.")
        return
    requirements, design, tasks = (
        outline.read(folder / f"{name}.md") for name in ("requirements", "design", "tasks")
    )
    draft = Draft(folder.name.replace("-", " ").capitalize(), requirements.take("introduction").prose())
    outline.add_usual(draft, requirements, design)
    steps = work.in_order(_tasks(tasks))
    citing = _steps_by_requirement(steps)
    last_step = list(range(len(steps)))[-1:]
    wanted = [_requirement(section, citing, last_step) for section in _requirement_sections(requirements)]
    bugfix = outline.read(folder / "bugfix.md")
    others = requirements.take("acceptance criteria|(non[- ]?)?functional requirements").criteria()
    others += outline.take_stray_criteria(requirements) + outline.take_stray_criteria(bugfix)
    draft.stories = with_final_story("Other requirements", others, [*steps, *wanted])
    draft.notes = requirements.untaken_lines() + bugfix.untaken_lines()
    yield from outline.with_other_pages(draft, folder, tasks, "requirements", "bugfix")


def _tasks(tasks: Node) -> list[Story]:
    """Indentation is unreliable, so 2.1 belongs to 2 by its number."""
    groups: list[list[Node]] = []
    current = ""
    for box in outline.boxes(tasks):
        number = _NUMBER.match(box.text)
        # A box with no number belongs to the numbered task before it, if there is one.
        is_subtask = (number[2] and number[1] == current) if number else current
        if not is_subtask:
            groups.append([])
        current = number[1] if number else current
        groups[-1].append(box)
    return [outline.story_of(" ".join(group[0].text.split()), group) for group in groups]


def _requirement_sections(node: Node) -> list[Node]:
    """The sections headed `Requirement N`, or in another language any short word and a number."""
    return node.take_each(r"requirement\s*\d") or node.take_each(r"\D{1,12}\s\d+\b")


def _steps_by_requirement(steps: list[Story]) -> dict[str, list[int]]:
    """`_Requirements: 1.2, 3.1_` cites the requirements 1 and 3."""
    places: dict[str, list[int]] = {}
    for place, step in enumerate(steps):
        cited = " ".join(_CITED.findall(" ; ".join(step.notes)))
        for number in set(re.findall(r"(?<![\d.])\d+\b", cited)):
            places.setdefault(number, []).append(place)
    return places


def _requirement(section: Node, citing: dict[str, list[int]], last_step: list[int]) -> Story:
    number = re.findall(r"\d+", section.text)[0]
    entries = section.entries()
    items = [each.one_line for each in entries if each.kind != "paragraph"]
    criteria = [Criterion(f"{number}.{place} {text}") for place, text in enumerate(items, 1)]
    notes = [each.one_line for each in entries if each.kind == "paragraph"]
    return Story(section.text, criteria, notes, citing.get(number, last_step))


def steering(origin: Origin, folder: Path) -> Reading:
    yield work.STANDING_GUIDANCE
