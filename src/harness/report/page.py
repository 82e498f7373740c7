"""The report as one HTML file. Every value is redacted and escaped on its way in, and nothing is fetched."""

import base64
import hashlib
import re
from functools import cache
from pathlib import Path

import jinja2
from markupsafe import Markup, escape

from harness import assets, events
from harness.config import Config
from harness.git.repo import Repo
from harness.redaction import redact
from harness.report import chart, numbers, task_views, timeline, totals
from harness.report.logs import Reader, Selection
from harness.report.task_views import TaskView
from harness.tasks.task import Task

COLUMNS = ("Planned", "Running", "Ended")
_MAX_TEXT = 20_000
# These could hide or reorder what a reader sees.
_UNSEEN = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_RUNS = re.compile(r"(?m)^([-+@]).*\n(?:\1.*\n)*")
_TAGS = {"+": "ins", "-": "del", "@": "i"}


def render(repo: Repo, config: Config, tasks: list[Task], *, only_these: bool) -> bytes:
    found = task_views.gather(repo, config, tasks)
    ids = {task.id for task in tasks}
    reader, sums, timelines = Reader(repo, Selection()), totals.Totals(), timeline.Timelines(ids)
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
        chart=chart.of_spend(sums),
        timelines=timelines,
        max_steps=timeline.MAX_STEPS,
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
        "short": numbers.short,
        "percent": numbers.percent,
        "duration": numbers.duration,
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
