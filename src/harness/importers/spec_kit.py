"""spec-kit: a feature's spec.md, with the plan.md and tasks.md beside it."""

import re
from pathlib import Path

from harness.importers import checklists, outline
from harness.importers.outline import Node
from harness.importers.work import Criterion, Draft, Reading, Story, closing

_USER_STORY = re.compile(r"(?i)(?:user story|\bUS) ?(\d+\w?)\b")
_TASK_ID = re.compile(r"\bT\d+[a-z]?\b")
_DEPENDS = re.compile(r"(?i)depends on([^)]*)")


def feature(root: Path, path: Path) -> Reading:
    spec, plan, tasks = (outline.read(path.with_name(f"{name}.md")) for name in ("spec", "plan", "tasks"))
    title = spec.title("feature specification", path.parent.name)
    asked = [line for each in spec.walk("section") for line in checklists.labelled(each, "input")]
    draft = Draft(title, plan.part("summary").prose() or " ".join(asked) or title)
    checklists.add_usual_sections(draft, spec, plan)
    stories = _with_user_stories(_phases(tasks), spec.sections(r"user story \d|US ?\d"))
    overall = spec.part(
        r"acceptance (scenarios|criteria)|(non[- ]?)?functional requirements|success criteria"
    ).criteria()
    overall += _numbered_elsewhere(spec, overall)
    draft.stories = closing("Requirements and success criteria", overall, stories)
    spec.sections(
        "execution (flow|status)|quick guidelines|review & acceptance checklist"
    )  # the template's own
    draft.notes = spec.rest()
    yield from checklists.with_other_pages(checklists.required(draft, path), path.parent, "spec", "tasks")


def _phases(tasks: Node) -> list[Story]:
    groups = checklists.grouped(tasks)
    stories = [checklists.story_of(title, steps) for title, steps in groups]
    home = {
        found[0]: place
        for place, (_, steps) in enumerate(groups)
        for step in steps
        if (found := _TASK_ID.search(step.text[:12]))
    }
    foundation: list[int] = []
    for place, story in enumerate(stories):
        # User stories wait only for the phases before them that are not user stories themselves.
        waits = set(foundation) if _USER_STORY.search(story.title) else set(range(place))
        named = _TASK_ID.findall(" ".join(_DEPENDS.findall(" ".join(story.notes))))
        story.after = sorted(waits | {home[task] for task in named if home.get(task, place) < place})
        foundation += [] if _USER_STORY.search(story.title) else [place]
    return stories


def _with_user_stories(phases: list[Story], sections: list[Node]) -> list[Story]:
    stories = list(phases)
    for section in sections:
        number = _USER_STORY.findall(section.text)[:1]
        story = next((each for each in phases if _USER_STORY.findall(each.title)[:1] == number), None)
        if story is None or story.criteria:
            stories.append(story := Story(""))
        story.title = section.text
        entries = section.entries()
        story.criteria = [Criterion(each.whole) for each in entries if each.kind != "paragraph"]
        told = [each.whole for each in entries if each.kind == "paragraph"]
        story.notes = [line for line in told if not line.rstrip("*").endswith(":")] + story.notes
    return stories


def _numbered_elsewhere(spec: Node, known: list[Criterion]) -> list[Criterion]:
    """Requirements under headings of the author's own wording or language."""
    said = " ".join(each.text for each in known)
    numbered = (each.whole for each in spec.walk("item") if re.match(r"\W*(N?FR|SC)-\d", each.text))
    return [Criterion(text) for text in numbered if text not in said]
