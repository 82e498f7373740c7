"""The event log as the page shows it: each task's timeline, and spend over time."""

from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, timedelta

import msgspec

from harness.report.logs import Event
from harness.report.totals import Tally, Totals, model_of, money, short

MAX_STEPS = 60
MAX_SERIES, _MIN_DAYS, _MAX_DAYS = 5, 14, 45
_PLAIN = {
    "human_approval_given": ("Approved", "good"),
    "human_review_given": ("Reviewed by a person", "good"),
    "human_waiver_given": ("Waived", "warn"),
    "human_resume_given": ("Resumed", "quiet"),
    "task_started": ("Started", "quiet"),
    "task_finished": ("Finished", "good"),
    "task_abandoned": ("Abandoned", "quiet"),
}
_SHOWN = {*_PLAIN, "agent_run_finished", "loop_iteration", "loop_escalated", "loop_stopped"}
_ATTEMPTS = {"passed": ("Checks pass", "good"), "reverted": ("Reverted", "bad")}


class Step(msgspec.Struct):
    at: str
    what: str
    tone: str
    detail: str = ""
    cost: str = ""


class Timelines:
    def __init__(self, tasks: Iterable[str]) -> None:
        self._events: dict[str | None, deque[Event]] = {task: deque(maxlen=MAX_STEPS) for task in tasks}
        self._failures: dict[str | None, deque[Event]] = {
            task: deque(maxlen=MAX_STEPS) for task in self._events
        }

    def add(self, events: Iterable[Event]) -> None:
        for event in events:
            if event.task in self._events:
                if event.event in _SHOWN:
                    self._events[event.task].append(event)
                elif event.event == "quality_gate_failed" and not event.cached:
                    self._failures[event.task].append(event)

    def of(self, task: str) -> list[Step]:
        # A loop's own line for an attempt already names what failed.
        loops = {event.run_id for event in self._events[task] if event.event == "loop_iteration"}
        events = [*self._events[task], *(each for each in self._failures[task] if each.run_id not in loops)]
        return [_step(event) for event in sorted(events, key=lambda event: event.timestamp)[-MAX_STEPS:]]


def _step(event: Event) -> Step:
    at, name, status = event.timestamp, event.event, (event.status or "").replace("_", " ")
    if name == "agent_run_finished":
        role = "QA" if event.agent == "qa" else (event.agent or "agent").capitalize()
        attempt = f", attempt {event.attempt}" if event.attempt and event.agent == "implementer" else ""
        tokens = event.token_estimate and f"{short(event.token_estimate)} tokens"
        ending = "" if status == "finished" else status
        facts = (ending, event.story, model_of(event), tokens, event.seconds and duration(event.seconds))
        detail = " · ".join(fact for fact in facts if isinstance(fact, str) and fact)
        return Step(at, role + attempt, "warn" if ending else "busy", detail, money(event.cost_estimate))
    if name == "loop_iteration":
        return Step(at, *_ATTEMPTS.get(status, ("Checks fail", "bad")), ", ".join(event.failures or ()))
    if name == "loop_escalated":
        return Step(at, "Escalated", "warn", f"to {model_of(event)}")
    if name == "loop_stopped" and event.stop_reason != "done":
        return Step(at, f"Stopped: {(event.stop_reason or '').replace('_', ' ')}", "bad", event.reason or "")
    if name == "loop_stopped":
        return Step(at, "Loop done", "good")
    if name == "quality_gate_failed":
        return Step(at, f"{event.gate}: {status}", "bad" if status == "failed" else "warn")
    return Step(at, *_PLAIN[name], ": ".join(filter(None, (event.by, event.reason))))


def duration(seconds: float) -> str:
    if seconds >= 120:
        return f"{seconds / 60:.0f} min"
    return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"


class Bar(msgspec.Struct):
    """One model's part of one day. Places are percentages of the chart."""

    series: int
    x: float
    y: float
    height: float
    label: str


class Chart(msgspec.Struct):
    priced: bool
    """False when no cost is known, and the bars are tokens."""
    series: list[str]
    bars: list[Bar]
    width: float
    top: str
    days: list[str]


def spend_chart(totals: Totals) -> Chart | None:
    cells: dict[tuple[date, str], Tally] = {}
    for (day, model), tally in totals.by("day", "model").items():
        with suppress(ValueError):
            cells[date.fromisoformat(day), model] = tally
    priced = bool(totals.whole.cost)
    sizes = {key: size for key, tally in cells.items() if (size := tally.cost if priced else tally.tokens)}
    if not sizes:
        return None
    last = max(sizes)[0]
    count = min(max((last - min(sizes)[0]).days + 1, _MIN_DAYS), _MAX_DAYS)
    days = [last - timedelta(back) for back in reversed(range(count))]
    models = [name for name, _ in totals.ranked("model") if any((day, name) in sizes for day in days)]
    top = max(sum(sizes.get((day, model), 0) for model in models) for day in days)
    bars = []
    for place, each in enumerate(days):
        y = 100.0
        for series, model in enumerate(models):
            if size := sizes.get((each, model)):
                y -= (height := size / top * 100)
                amount = cells[each, model].spend if priced else f"{short(int(size))} tokens"
                label = f"{each} · {model} · {amount}"
                bars.append(Bar(min(series, MAX_SERIES), (place + 0.14) / count * 100, y, height, label))
    return Chart(
        priced=priced,
        series=models[:MAX_SERIES] + ["others"] * (len(models) > MAX_SERIES),
        bars=bars,
        width=72 / count,
        top=money(top) if priced else short(int(top)),
        days=[f"{day:%b} {day.day}" for day in (days[0], days[count // 2], days[-1])],
    )
