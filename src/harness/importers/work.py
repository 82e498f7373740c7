"""The one shape that every reader gives, whatever tool wrote the files."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import msgspec

from harness.context.memory_file import Kind
from harness.errors import TRY_AGAIN, UsageError
from harness.interview import blueprints, state


@dataclass(eq=False)  # hashed by identity, so that a reader can cache an index for one import
class Origin:
    """Where the work comes from."""

    root: Path
    repository: str  # the name of the one that it goes to
    project: str = ""  # --project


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
    path_is_reused: bool = False  # the tool writes each new feature over the last


class Memory(msgspec.Struct):
    kind: Kind
    title: str
    body: str
    created: str = ""


class Setting(msgspec.Struct):
    keys: tuple[str, ...]
    value: Any
    unapproved_checks: list[str] = []

    @property
    def name(self) -> str:
        return ".".join(self.keys)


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


class LeftOut(msgspec.Struct):
    """Something that has no counterpart here."""

    what: str
    why: str


class Outcome(msgspec.Struct, frozen=True):
    """What became of one piece of work."""

    result: Literal["imported", "unchanged", "left", "broken"]
    kind: str
    name: str
    detail: str = ""
    source: str = ""
    tool: str = ""


STANDING_GUIDANCE = LeftOut("Standing guidance for agents", "Move what still applies to AGENTS.md.")

Work = Draft | Memory | Setting | EvalCase | Interview | Blueprint | LeftOut
Reading = Iterator[Work]


class Broken(UsageError):
    def __init__(self, path: Path, line: int, problem: str) -> None:
        super().__init__(f"{path}:{line}: {problem}", TRY_AGAIN)


def checked_name(name: str, path: Path) -> str:
    """A name or a path from a source file, which must not lead out of the repository."""
    if ".." not in re.split(r"[/\\]", name) and not re.match(r"[/\\~]|[A-Za-z]:[/\\]", name):
        return name.removeprefix("./")
    lines = path.read_text(encoding="utf-8", errors="replace").splitlines()
    line = next((number for number, text in enumerate(lines, 1) if name in text), 1)
    raise Broken(path, line, f"`{name}` leads outside the repository.")


def with_final_story(title: str, criteria: list[Criterion], stories: list[Story]) -> list[Story]:
    """The stories, followed by one for the criteria that belong to the whole task."""
    return [*stories, Story(title, criteria, after=list(range(len(stories))))] if criteria else stories


def in_order(stories: list[Story]) -> list[Story]:
    """Make each story wait for the one before it."""
    for place, story in enumerate(stories[1:]):
        story.after = [place]
    return stories


def not_empty(draft: Draft, path: Path) -> Draft:
    if not draft.stories and not draft.goal:
        raise Broken(path, 1, "it holds no goal, story or criterion.")
    return draft


def command_passes(command: str) -> Criterion:
    """A command that the source ties to no sentence of its own."""
    return Criterion(f"{command} passes", command)
