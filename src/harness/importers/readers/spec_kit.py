"""spec-kit: a feature's spec.md, with the plan.md and tasks.md beside it."""

import re
from pathlib import Path

from harness.importers import outline, work
from harness.importers.outline import Node
from harness.importers.work import Criterion, Draft, Origin, Reading, Story, with_final_story

_USER_STORY = re.compile(r"(?i)(?:user story|\bUS) ?(\d+\w?)\b")
_STORY_HEADING = r"user story \d|US ?\d|\D+\d.*\WP\d[)）]"  # in any language it ends in a priority
_TASK_ID = re.compile(r"\bT\d+[a-z]?\b")
_DEPENDS = re.compile(r"(?i)depends on([^)]*)")


def feature(origin: Origin, path: Path) -> Reading:
    spec, plan, tasks = (outline.read(path.with_name(f"{name}.md")) for name in ("spec", "plan", "tasks"))
    title = spec.title("feature specification", path.parent.name)
    asked = [line for each in spec.walk("section") for line in outline.labelled(each, "input")]
    draft = Draft(title, plan.take("summary").prose() or " ".join(asked) or title)
    outline.add_usual(draft, spec, plan)
    stories = _with_user_stories(_phases(tasks), spec.take_each(_STORY_HEADING))
    overall = spec.take(
        r"acceptance (scenarios|criteria)|(non[- ]?)?functional requirements|success criteria"
    ).criteria()
    spec.take("execution (flow|status)|quick guidelines|review & acceptance checklist")  # the template's
    overall += outline.take_stray_criteria(spec)
    draft.stories = with_final_story("Requirements and success criteria", overall, stories)
    draft.notes = spec.untaken_lines()
    yield from outline.with_other_pages(work.not_empty(draft, path), path.parent, tasks, "spec")


def _phases(tasks: Node) -> list[Story]:
    groups = outline.grouped(tasks)
    stories = [outline.story_of(title, steps) for title, steps in groups]
    phase_of = {
        found[0]: place
        for place, (_, steps) in enumerate(groups)
        for step in steps
        if (found := _TASK_ID.search(step.text[:12]))
    }
    foundation: list[int] = []
    for place, story in enumerate(stories):
        # User stories wait only for the phases before them that are not user stories themselves.
        waits = set(foundation) if _user_story_of(story) else set(range(place))
        named = _TASK_ID.findall(" ".join(_DEPENDS.findall(" ".join(story.notes))))
        story.after = sorted(waits | {phase_of[task] for task in named if phase_of.get(task, place) < place})
        if not _user_story_of(story):
            foundation.append(place)
    return stories


def _user_story_of(phase: Story) -> str:
    """The number of the user story that a phase names, or that its first task is tagged with."""
    found = _USER_STORY.search(phase.title) or re.search(r"\[US(\d+\w?)\]", phase.notes[0])
    return found[1].lower() if found else ""


def _with_user_stories(phases: list[Story], user_stories: list[Node]) -> list[Story]:
    stories = list(phases)
    for section in user_stories:
        number = re.findall(r"\d+[a-z]?", section.text.lower())[0]
        story = next((each for each in phases if _user_story_of(each) == number), None)
        if story is None or story.criteria:
            stories.append(story := Story(""))
        story.title = section.text
        entries = section.entries()
        story.criteria = [Criterion(each.one_line) for each in entries if each.kind != "paragraph"]
        told = [each.one_line for each in entries if each.kind == "paragraph"]
        story.notes = [line for line in told if not line.rstrip("*").endswith(":")] + story.notes
    return stories


def constitution(origin: Origin, path: Path) -> Reading:
    yield work.STANDING_GUIDANCE
