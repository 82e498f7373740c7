"""Every way in which a loop ends."""

from typing import Literal

import msgspec

from harness.errors import REFUSED, WAITING

INTERRUPTED = 130
State = Literal["", "blocked", "reopen_required"]
_BLOCKED: tuple[State, int] = ("blocked", REFUSED)
_REOPEN: tuple[State, int] = ("reopen_required", WAITING)
_PAUSE: tuple[State, int] = ("", WAITING)

# The state that each stop leaves the task in until a person resumes it, and the exit code.
STOPS: dict[str, tuple[State, int]] = {
    "done": ("", 0),
    "step": ("", 0),
    "repair_limit": _BLOCKED,
    "no_progress": _BLOCKED,
    "repeated_change": _BLOCKED,
    "oscillation": _BLOCKED,
    "agent_failed": _BLOCKED,
    "agent_timeout": _BLOCKED,
    "unrelated_failures": _BLOCKED,
    "scope_growth": _BLOCKED,
    "critical_eval": _BLOCKED,
    "review_limit": _BLOCKED,
    "follow_up_limit": _BLOCKED,
    "no_verdict": _BLOCKED,
    "time_budget": _BLOCKED,
    "token_budget": _BLOCKED,
    "cost_budget": _BLOCKED,
    "stuck": ("blocked", WAITING),
    "low_confidence": ("blocked", WAITING),
    "risky_change": ("blocked", WAITING),
    "unclear_requirement": _REOPEN,
    "design_gap": _REOPEN,
    "approval_required": _PAUSE,
    "needs_person": _PAUSE,
    "halted": _PAUSE,
    "rate_limited": _PAUSE,
    "unavailable": _PAUSE,
    "unauthorized": _PAUSE,
    "no_plan": ("", REFUSED),
    "refused": ("", REFUSED),
    "interrupted": ("", INTERRUPTED),
}


class Stop(msgspec.Struct, frozen=True):
    name: str
    reason: str
    question: str = ""
    fix: str = ""
    """Empty when running again is the way on."""
    detail: str = ""

    @property
    def halts_as(self) -> State:
        return STOPS[self.name][0]

    @property
    def exit_code(self) -> int:
        return STOPS[self.name][1]


class Stopped(Exception):
    def __init__(self, stop: Stop) -> None:
        self.stop = stop
