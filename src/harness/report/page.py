"""The report as one HTML file. Every value is redacted and escaped on its way in, and nothing is fetched."""

import base64
import hashlib
import re
from collections import defaultdict, deque
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, timedelta
from functools import cache
from pathlib import Path

import jinja2
import msgspec
from markupsafe import Markup, escape

from harness import assets, events
from harness.config import Config
from harness.git.repo import Repo
from harness.redaction import redact
from harness.report import task_views, totals
from harness.report.logs import Event, Reader, Selection
from harness.report.task_views import TaskView
from harness.report.totals import Totals, Usage, duration, model_of, money, short
from harness.tasks.task import Task

_MAX_SERIES, _MIN_DAYS, _MAX_DAYS = 5, 14, 45
_BAR_SHARE = 0.72  # of a day's width; the rest is the gap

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

COLUMNS = ("Planned", "Running", "Ended")
_MAX_TEXT = 20_000
# These could hide or reorder what a reader sees.
_UNSEEN = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_RUNS = re.compile(r"(?m)^([-+@]).*\n(?:\1.*\n)*")
_TAGS = {"+": "ins", "-": "del", "@": "i"}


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


def _spend_chart(totals: Totals) -> Chart | None:
    cells: dict[tuple[date, str], Usage] = {}
    for (day, model), usage in totals.by_day_and_model().items():
        with suppress(ValueError):  # a damaged timestamp
            cells[date.fromisoformat(day), model] = usage
    priced = bool(totals.whole.cost)
    sizes = {key: size for key, usage in cells.items() if (size := usage.cost if priced else usage.tokens)}
    if not sizes:
        return None
    days = _days_shown(min(sizes)[0], max(sizes)[0])
    models = [name for name, _ in totals.ranked("model") if any((day, name) in sizes for day in days)]
    top = max(sum(sizes.get((day, model), 0) for model in models) for day in days)
    bars = []
    for place, each in enumerate(days):
        x, y = (place + (1 - _BAR_SHARE) / 2) / len(days) * 100, 100.0
        for series, model in enumerate(models):
            if size := sizes.get((each, model)):
                height = size / top * 100
                y -= height
                amount = cells[each, model].spend if priced else f"{short(int(size))} tokens"
                bars.append(Bar(min(series, _MAX_SERIES), x, y, height, f"{each} · {model} · {amount}"))
    return Chart(
        priced=priced,
        series=[*models[:_MAX_SERIES], "others"] if len(models) > _MAX_SERIES else models,
        bars=bars,
        width=_BAR_SHARE * 100 / len(days),
        top=money(top) if priced else short(int(top)),
        days=[f"{day:%b} {day.day}" for day in (days[0], days[len(days) // 2], days[-1])],
    )


def _days_shown(first: date, last: date) -> list[date]:
    count = min(max((last - first).days + 1, _MIN_DAYS), _MAX_DAYS)
    return [last - timedelta(back) for back in reversed(range(count))]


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


def render(repo: Repo, config: Config, tasks: list[Task], *, only_these: bool) -> bytes:
    found = task_views.gather(repo, config, tasks)
    ids = {task.id for task in tasks}
    reader, sums, timelines = Reader(repo, Selection()), totals.Totals(), Timelines(ids)
    for batch in reader.batches():
        sums.add([event for event in batch if event.task in ids] if only_these else batch)
        timelines.add(batch)
    style, script = assets.text("report/page.css"), assets.text("report/page.js")
    page = _template().render(
        name=Path(repo.main_root).name,
        target=config.target,
        now=events.now(),
        tasks=found,
        waiting=[each for each in found if each.waits],
        board={
            name: [each for each in found if not each.waits and _column(each) == name] for name in COLUMNS
        },
        sums=sums,
        spent=dict(sums.tasks),
        chart=_spend_chart(sums),
        timelines=timelines,
        max_steps=MAX_STEPS,
        damaged=reader.damaged,
        style=Markup(style),
        script=Markup(script),
        policy=Markup(
            f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}; "
            "base-uri 'none'; form-action 'none'"
        ),
    )
    return page.encode()


def _template() -> jinja2.Template:
    environment = jinja2.Environment(autoescape=True, finalize=_shown, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {
        "short": totals.short,
        "percent": totals.percent,
        "duration": totals.duration,
        "when": lambda at: f"{at[:10]} {at[11:16]}",
        "hunks": _hunks,
        "prose": _prose,
    }
    return environment.from_string(assets.text("report/page.html"))


def _column(task: TaskView) -> str:
    return {"draft": "Planned", "approved": "Planned", "running": "Running"}.get(task.state, "Ended")


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def _shown(value: object) -> object:
    return _text(value) if type(value) is str else value


@cache
def _text(text: str) -> Markup:
    text = redact(text)
    return escape(_visible(text if len(text) <= _MAX_TEXT else f"{text[:_MAX_TEXT]}…"))


def _prose(text: str) -> Markup:
    return Markup(re.sub(r"`([^`\n]+)`", r"<code>\1</code>", str(_text(text))))


def _visible(text: str) -> str:
    return _UNSEEN.sub(lambda found: ascii(found[0])[1:-1], text)


def _hunks(text: str) -> Markup:
    """One element for each run of like lines. The text was redacted when it was read."""
    escaped = f"{escape(_visible(text))}\n"
    return Markup(_RUNS.sub(lambda run: f"<{_TAGS[run[1]]}>{run[0]}</{_TAGS[run[1]]}>", escaped))
