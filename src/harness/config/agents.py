"""Which agents the harness drives, and how far it lets them go."""

from typing import Annotated

import msgspec

from harness.config.parsing import Table

# The upper bounds keep `inf` out: every limit is finite.
Count = Annotated[int, msgspec.Meta(ge=0)]
Positive = Annotated[int, msgspec.Meta(ge=1)]
Seconds = Annotated[float, msgspec.Meta(gt=0, le=10**7)]


class Limits(Table, frozen=True):
    gate_seconds: Seconds = 1800
    """Time for one gate, criterion or set-up command."""
    repair_attempts: Count = 3
    """Repairs of one story after its first attempt."""
    attempt_seconds: Seconds = 1800
    """Time for one session of an agent."""
    stalled_iterations: Positive = 2
    """Attempts in a row without progress that stop the loop."""
    review_after_files: Count = 8
    """A review is due once more files than this have changed without one, at any level."""
    review_rounds: Positive = 3
    """Rejections of one story, or of the whole, that stop the loop."""
    follow_ups: Count = 3
    """Stories that the critic may add to a task."""
    min_confidence: Annotated[float, msgspec.Meta(ge=0, le=1)] = 0.5
    """The loop stops when an agent says that it is less sure than this."""
    run_seconds: Seconds = 28800
    """Time for one task's loop. This and the next two count until a person resumes the task."""
    tokens: Positive = 10_000_000
    """Tokens for one task's loop. Where an agent reports none, they are estimated from its text."""
    cost: Annotated[float, msgspec.Meta(gt=0, le=10**7)] = 50
    """US dollars for one task's loop, as far as its agents report a cost."""
    wait_seconds: Annotated[float, msgspec.Meta(ge=0, le=10**7)] = 900
    """The longest that the loop waits for one rate limit or outage to end."""
    retries: Count = 100
    """The most tries within `wait_seconds`. With no time named by the host, the waits are 1, 2, 4... s."""


class Route(Table, frozen=True):
    agent: str
    """A host, or the name of an `[agents.NAME]` table."""
    model: str = ""
    """Passed to the agent; empty for its default."""

    def __str__(self) -> str:
        return f"{self.agent} ({self.model})" if self.model else self.agent


class Agent(Table, frozen=True):
    command: Annotated[tuple[str, ...], msgspec.Meta(min_length=1)]
    """A program and its arguments. It gets the prompt on standard input; exit code 75 is a rate limit."""
