"""The one shape that every reader gives, whatever tool wrote the files."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from harness.context.notes import Kind
from harness.errors import UsageError
from harness.interview import blueprints, state


class Criterion(msgspec.Struct):
    text: str
    command: str = ""
    claimed: bool = False  # ticked in the source, which proves nothing


class Story(msgspec.Struct):
    title: str
    criteria: list[Criterion] = []
    notes: list[str] = []
    after: list[int] = []  # places in the draft's list of stories
    claimed: bool = False


class Draft(msgspec.Struct):
    title: str
    goal: str = ""
    constraints: list[str] = []
    non_goals: list[str] = []
    questions: list[str] = []
    notes: list[str] = []
    scope: list[str] = []  # only what the source declares
    stories: list[Story] = []
    level: str = ""
    closed: bool = False


class Lesson(msgspec.Struct):
    kind: Kind
    title: str
    body: str
    created: str = ""


class Setting(msgspec.Struct):
    keys: tuple[str, ...]
    value: Any
    unapproved_checks: list[str] = []


class EvalCase(msgspec.Struct):
    id: str
    kind: str
    fields: dict[str, Any]


class Interview(msgspec.Struct):
    record: state.Interview
    seed: Path | None = None  # the file that its task is imported from


class Blueprint(msgspec.Struct):
    record: blueprints.Blueprint
    active: bool


class Left(msgspec.Struct):
    """Something that has no counterpart here."""

    what: str
    why: str


Work = Draft | Lesson | Setting | EvalCase | Interview | Blueprint | Left
Reading = Iterator[Work]


class Broken(UsageError):
    def __init__(self, path: Path, line: int, problem: str) -> None:
        super().__init__(f"{path}:{line}: {problem}", "Put it right, then run `harness import` again.")


def inside(name: str, path: Path) -> str:
    """A name or a path from a source file, which must not lead out of the repository."""
    if ".." not in re.split(r"[/\\]", name) and not re.match(r"[/\\~]|[A-Za-z]:[/\\]", name):
        return name.removeprefix("./")
    lines = path.read_text(encoding="utf-8", errors="replace").splitlines()
    line = next((number for number, text in enumerate(lines, 1) if name in text), 1)
    raise Broken(path, line, f"`{name}` leads outside the repository.")


def closing(title: str, criteria: list[Criterion], stories: list[Story]) -> list[Story]:
    """The stories, followed by one for the criteria that belong to the whole task."""
    return [*stories, Story(title, criteria, after=list(range(len(stories))))] if criteria else stories


def passing(command: str) -> Criterion:
    """A command that the source ties to no sentence of its own."""
    return Criterion(f"{command} passes", command)
