"""The parts of a repository that have a contract and checks of their own."""

from collections.abc import Iterable, Mapping
from typing import Annotated

import msgspec

from harness.config.parsing import Table
from harness.globs import covers


class Capability(Table, frozen=True):
    paths: Annotated[tuple[str, ...], msgspec.Meta(min_length=1)]
    """What belongs to it, such as `["src/billing/**"]`."""
    contract: str = ""
    """The Markdown file that says what it promises, in about 1 KB. An agent's first edit there brings it."""
    checks: tuple[str, ...] = ()
    """Commands that join the gates when a change touches it."""

    def __post_init__(self) -> None:
        for pattern in self.paths:
            if {".", ".."} & set(pattern.removeprefix("!").split("/")):
                raise ValueError(f"`{pattern}` can match no file: give it from the root, with no `.` or `..`")


def touched(capabilities: Mapping[str, Capability], paths: Iterable[str]) -> list[str]:
    changed = list(paths)
    return [name for name, each in capabilities.items() if any(covers(each.paths, path) for path in changed)]


def gates(capabilities: Mapping[str, Capability], paths: Iterable[str]) -> dict[str, str]:
    """The commands that a change of these paths adds to the gates, by name."""
    return {
        f"capability.{name}" + f".{number}" * (number > 1): check
        for name in touched(capabilities, paths)
        for number, check in enumerate(capabilities[name].checks, 1)
    }
