"""The one shape that every reader gives, whatever tool wrote the files."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from harness.context.notes import Kind
from harness.errors import UsageError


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


class Round(msgspec.Struct):
    dimension: str
    question: str
    answer: str
    scores: dict[str, float]


class Interview(msgspec.Struct):
    lane: str
    idea: str
    existing_code: bool
    rounds: list[Round]


class Member(msgspec.Struct):
    """An agent or a skill of a blueprint."""

    name: str
    purpose: str
    duties: list[str] = []


class Blueprint(msgspec.Struct):
    name: str
    goal: str
    agents: list[Member]
    skills: list[Member]
    sections: dict[str, list[str]]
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
