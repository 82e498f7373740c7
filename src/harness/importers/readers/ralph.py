"""Ralph's prd.json."""

from pathlib import Path
from typing import Any

from harness.importers import data, work
from harness.importers.work import Criterion, Draft, Origin, Reading, Story, checked_name


class _Story(data.Camel):
    title: str
    id: str | int = ""
    description: str = ""
    acceptance_criteria: list[Any] = []
    priority: float | str = float("inf")
    passes: bool = False
    notes: Any = ""


class _Prd(data.Camel):
    user_stories: list[_Story]
    project: str = ""
    branch_name: str = ""
    description: str = ""
    constraints: Any = []
    non_goals: Any = []


def prd(origin: Origin, path: Path) -> Reading:
    read = data.from_json(path, _Prd)
    branch = checked_name(read.branch_name, path).removeprefix("ralph/")
    title = branch.replace("-", " ").capitalize() or read.project
    stories = [
        Story(
            f"{each.id} {each.title}".strip(),
            [Criterion(data.words(text)) for text in each.acceptance_criteria],
            [data.words(text) for text in (each.description, each.notes) if text],
            claimed=each.passes,
        )
        for each in sorted(read.user_stories, key=_rank)
    ]
    draft = Draft(title or path.parent.name, read.description or read.project, path_is_reused=True)
    draft.constraints, draft.non_goals = data.lines(read.constraints), data.lines(read.non_goals)
    draft.stories = work.in_order(stories)
    yield work.not_empty(draft, path)


def _rank(story: _Story) -> float:
    """Numbers give the order. Words such as `high` leave the file's order as it is."""
    number = str(story.priority).lstrip("Pp")
    return float(number) if number.replace(".", "", 1).isdecimal() else float("inf")
