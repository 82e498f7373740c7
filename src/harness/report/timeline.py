"""Each task's timeline in the report, from the event log."""

from collections import defaultdict, deque
from collections.abc import Iterable

import msgspec

from harness.report.logs import Event
from harness.report.numbers import duration, money, short
from harness.report.totals import model_of

MAX_STEPS = 60
_PLAIN = {
    "human_approval_given": ("Approved", "good"),
    "human_review_given": ("Reviewed by a person", "good"),
    "human_waiver_given": ("Waived", "warn"),
    "human_edits_settled": ("Said whose the edits are", "warn"),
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
    def __init__(self, tasks: set[str]) -> None:
        self._tasks = tasks
        self._events = defaultdict[str, deque[Event]](lambda: deque(maxlen=MAX_STEPS))
        self._failures = defaultdict[str, deque[Event]](lambda: deque(maxlen=MAX_STEPS))

    def add(self, events: Iterable[Event]) -> None:
        for event in events:
            if event.task in self._tasks:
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
        return _session_step(event, status)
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


def _session_step(event: Event, status: str) -> Step:
    role = "QA" if event.agent == "qa" else (event.agent or "agent").capitalize()
    if event.attempt and event.agent == "implementer":
        role += f", attempt {event.attempt}"
    trouble = "" if status == "finished" else status
    tokens = f"{short(event.token_estimate)} tokens" if event.token_estimate else ""
    took = duration(event.seconds) if event.seconds else ""
    detail = " · ".join(filter(None, (trouble, event.story, model_of(event), tokens, took)))
    return Step(event.timestamp, role, "warn" if trouble else "busy", detail, money(event.cost_estimate))
