"""What a loop has spent, and whether that is too much."""

import msgspec
from msgspec.structs import astuple

from harness.config.agents import Limits
from harness.loop.stops import Stop
from harness.wording import counted


class Spend(msgspec.Struct, frozen=True):
    seconds: float = 0
    tokens: int = 0
    cost: float = 0
    sessions: int = 0
    priced: int = 0
    """How many of the sessions reported a cost."""

    def __add__(self, other: "Spend") -> "Spend":
        return Spend(*(mine + theirs for mine, theirs in zip(astuple(self), astuple(other), strict=True)))

    def __sub__(self, other: "Spend") -> "Spend":
        return Spend(*(mine - theirs for mine, theirs in zip(astuple(self), astuple(other), strict=True)))

    def __str__(self) -> str:
        cost = f"${self.cost:.2f}" if self.priced else "cost unknown"
        if 0 < self.priced < self.sessions:
            cost = f"at least {cost}"
        return f"{counted(self.sessions, 'session')}, {self.seconds:.0f} s, {self.tokens:,} tokens, {cost}"

    @property
    def known_cost(self) -> float | None:
        return round(self.cost, 4) if self.priced == self.sessions > 0 else None


def exceeded(spent: Spend, limits: Limits) -> Stop | None:
    if spent.seconds >= limits.run_seconds:
        return Stop("time_budget", f"The {limits.run_seconds:g} s of `limits.run_seconds` are used up.")
    if spent.tokens >= limits.tokens:
        return Stop("token_budget", f"The {limits.tokens:,} tokens of `limits.tokens` are used up.")
    if spent.cost >= limits.cost:
        return Stop("cost_budget", f"The ${limits.cost:g} of `limits.cost` are used up.")
    return None
