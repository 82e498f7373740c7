"""Events added up (spend, attempts, pass rates, gate failures and refusals), and how amounts are shown."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import TypeVar

import msgspec

from harness.hosts.session import OUTAGES
from harness.report.logs import Event

UNNAMED = "(none)"
Key = TypeVar("Key")


class Usage(msgspec.Struct, gc=False):
    sessions: int = 0
    attempts: int = 0
    """Sessions of an implementer that the checks then judged."""
    passed: int = 0
    tokens: int | None = None
    cost: float | None = None
    """The sum of the known costs; None when no session named one."""
    unpriced: int = 0
    """Sessions whose cost is unknown."""

    def add(self, other: "Usage") -> None:
        self.sessions += other.sessions
        self.attempts += other.attempts
        self.passed += other.passed
        self.unpriced += other.unpriced
        if other.tokens is not None:
            self.tokens = (self.tokens or 0) + other.tokens
        if other.cost is not None:
            self.cost = (self.cost or 0) + other.cost

    @property
    def pass_rate(self) -> float | None:
        return self.passed / self.attempts if self.attempts else None

    @property
    def spend(self) -> str:
        if self.cost is None:
            return "unknown" if self.sessions else "-"
        return f"{money(self.cost)}+" if self.unpriced else money(self.cost)

    @property
    def weight(self) -> tuple[float, int, int]:
        return self.cost or 0, self.tokens or 0, self.sessions


def model_of(event: Event) -> str:
    return event.model or event.adapter or UNNAMED


class Totals:
    def __init__(self) -> None:
        self.tasks = defaultdict[str, Usage](Usage)
        self.gate_runs, self.gate_failures = Counter[str](), Counter[str]()
        self.refusals, self.stops = Counter[str](), Counter[str]()
        self.attempts = Counter[str]()
        """By task, as its loop counted them: also those that ended before any check."""
        self.reasons: dict[str, str] = {}
        """The latest reason of each refusal."""
        self._cells = defaultdict[tuple[str, str, str], Usage](Usage)  # by day, model and role

    def add(self, events: Iterable[Event]) -> None:
        for event in events:
            name = event.event
            if name == "agent_run_finished":  # `loop_stopped` repeats these sums
                self._session(event)
            elif name == "loop_iteration":
                self._count(event, "implementer", Usage(attempts=1, passed=int(event.status == "passed")))
            elif name == "refusal":
                refusal = event.id or event.guard or UNNAMED
                refusal = refusal if refusal.startswith(("gate:", "eval:")) else refusal.partition(":")[0]
                self.refusals[refusal] += 1
                self.reasons[refusal] = event.reason or ""
            elif name.startswith("quality_gate_") and not event.cached:
                gate = "criteria" if event.kind == "criterion" else event.gate or UNNAMED
                self.gate_runs[gate] += 1
                self.gate_failures[gate] += name == "quality_gate_failed"
            elif name == "loop_stopped":
                self.stops[event.stop_reason or UNNAMED] += 1
                task = event.task or UNNAMED
                self.attempts[task] = max(self.attempts[task], event.attempts or 0)

    def _session(self, event: Event) -> None:
        tokens, cost = event.token_estimate, event.cost_estimate
        if event.status in OUTAGES and not tokens and not cost:
            return
        usage = Usage(sessions=1, tokens=tokens, cost=cost, unpriced=int(cost is None))
        self._count(event, event.agent or UNNAMED, usage)

    def _count(self, event: Event, role: str, usage: Usage) -> None:
        self._cells[event.timestamp[:10], model_of(event), role].add(usage)
        self.tasks[event.task or UNNAMED].add(usage)

    def _sums(self, key_of: Callable[[str, str, str], Key]) -> defaultdict[Key, Usage]:
        sums = defaultdict[Key, Usage](Usage)
        for cell, usage in self._cells.items():
            sums[key_of(*cell)].add(usage)
        return sums

    @property
    def whole(self) -> Usage:
        return self._sums(lambda day, model, role: "all")["all"]

    def by_day_and_model(self) -> Mapping[tuple[str, str], Usage]:
        return self._sums(lambda day, model, role: (day, model))

    def by(self, group: str) -> Mapping[str, Usage]:
        """The sums by `model`, `role` or `task`."""
        if group == "task":
            return self.tasks
        return self._sums(lambda day, model, role: model if group == "model" else role)

    def ranked(self, group: str, top: int | None = None) -> list[tuple[str, Usage]]:
        """The group's sums, the most costly first."""
        sums = self.by(group)
        return heapq.nlargest(top or len(sums), sums.items(), key=lambda row: row[1].weight)


def money(cost: float | None) -> str:
    if cost is None:
        return "unknown"
    return "<$0.01" if 0 < cost < 0.005 else f"${cost:,.2f}"


def short(count: int | None) -> str:
    if count is None:
        return "unknown"
    if count >= 999_500:
        return f"{count / 1e6:,.1f}M"
    return f"{count / 1e3:.0f}k" if count >= 10_000 else f"{count:,}"


def percent(share: float | None) -> str:
    """Rounding never makes a share with a failure in it 100%."""
    if share is None:
        return "-"
    return "100%" if share == 1 else f"{min(share, 0.99):.0%}"


def duration(seconds: float) -> str:
    if seconds >= 120:
        return f"{seconds / 60:.0f} min"
    return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"
