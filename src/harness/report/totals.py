"""Events added up: spend, attempts and pass rates, gate failures and refusals."""

from collections import Counter, defaultdict
from collections.abc import Iterable

import msgspec

from harness.report.logs import Event

_OUTAGES = ("rate_limited", "unavailable", "unauthorized")
UNNAMED = "(none)"


class Tally(msgspec.Struct, gc=False):
    sessions: int = 0
    attempts: int = 0
    """Sessions of an implementer that the checks then judged."""
    passed: int = 0
    tokens: int | None = None
    cost: float | None = None
    """The sum of the known costs; None when no session named one."""
    unpriced: int = 0
    """Sessions whose cost is unknown."""

    def add(self, other: "Tally") -> None:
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
        return money(self.cost) + "+" * bool(self.unpriced)

    @property
    def weight(self) -> tuple[float, int, int]:
        return self.cost or 0, self.tokens or 0, self.sessions


def money(cost: float | None) -> str:
    return "unknown" if cost is None else "<$0.01" if 0 < cost < 0.005 else f"${cost:,.2f}"


def short(count: int | None) -> str:
    if count is None:
        return "unknown"
    if count >= 999_500:
        return f"{count / 1e6:,.1f}M"
    return f"{count / 1e3:.0f}k" if count >= 10_000 else f"{count:,}"


def percent(share: float | None) -> str:
    """Only all is 100%."""
    return "-" if share is None else f"{min(share, 0.99) if share < 1 else 1:.0%}"


def model_of(event: Event) -> str:
    return event.model or event.adapter or UNNAMED


class Totals:
    def __init__(self) -> None:
        self.tasks = defaultdict[str, Tally](Tally)
        self.gate_runs, self.gate_failures = Counter[str](), Counter[str]()
        self.refusals, self.stops = Counter[str](), Counter[str]()
        self.reasons: dict[str, str] = {}
        """The latest reason of each refusal."""
        self._cells = defaultdict[tuple[str, str, str], Tally](Tally)

    def add(self, events: Iterable[Event]) -> None:
        for event in events:
            name = event.event
            if name == "agent_run_finished":  # `loop_stopped` repeats these sums
                self._session(event)
            elif name == "loop_iteration":
                self._count(event, "implementer", Tally(0, 1, int(event.status == "passed")))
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

    def _session(self, event: Event) -> None:
        tokens, cost = event.token_estimate, event.cost_estimate
        if event.status in _OUTAGES and not tokens and not cost:
            return
        self._count(event, event.agent or UNNAMED, Tally(1, 0, 0, tokens, cost, int(cost is None)))

    def _count(self, event: Event, role: str, tally: Tally) -> None:
        self._cells[event.timestamp[:10], model_of(event), role].add(tally)
        self.tasks[event.task or UNNAMED].add(tally)

    def by(self, *parts: str) -> dict[tuple[str, ...], Tally]:
        """Sums by any of `day`, `model` and `role`."""
        places = [("day", "model", "role").index(part) for part in parts]
        sums = defaultdict[tuple[str, ...], Tally](Tally)
        for key, tally in self._cells.items():
            sums[tuple(key[place] for place in places)].add(tally)
        return sums

    @property
    def whole(self) -> Tally:
        return self.by()[()]

    def ranked(self, part: str) -> list[tuple[str, Tally]]:
        """The sums by `model`, `role` or `task`, the dearest first."""
        rows = self.tasks if part == "task" else {key[0]: tally for key, tally in self.by(part).items()}
        return sorted(rows.items(), key=lambda row: row[1].weight, reverse=True)
