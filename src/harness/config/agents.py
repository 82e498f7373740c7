"""Which agents the harness drives, and how far it lets them go."""

from typing import Annotated

import msgspec

from harness.config.parsing import Table

Count = Annotated[int, msgspec.Meta(ge=0)]
Seconds = Annotated[float, msgspec.Meta(gt=0)]


class Limits(Table, frozen=True):
    gate_seconds: Seconds = 1800
    """Time for one gate, criterion or set-up command."""
    repair_attempts: Count = 3
    """Repairs of one story after its first attempt."""
    attempt_seconds: Seconds = 1800
    """Time for one session of an agent."""


class Route(Table, frozen=True):
    agent: str
    """A host, or the name of an `[agents.NAME]` table."""
    model: str = ""
    """Passed to the agent; empty for its default."""


class Agent(Table, frozen=True):
    command: Annotated[tuple[str, ...], msgspec.Meta(min_length=1)]
    """A program and its arguments. It gets the prompt on standard input."""
