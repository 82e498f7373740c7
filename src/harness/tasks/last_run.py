"""How a task's latest loop ended in this clone. It holds output, so it is never committed."""

from pathlib import Path

import msgspec

from harness import events, files
from harness.done import records
from harness.done.outcome import Result
from harness.tasks.task import Task


class LastRun(msgspec.Struct, frozen=True, kw_only=True):
    version: int = records.FORMAT_VERSION
    at: str = msgspec.field(default_factory=events.now)
    stop: str
    reason: str
    fix: str
    again: str
    """The command that runs it again with the same options."""
    is_unattended: bool
    code: str
    """The state of the code that it left."""
    feedback: str = ""
    """Why its last attempt was not accepted."""
    results: list[Result] = []


def _file(task: Task) -> Path:
    return records.seals_folder(task.repo, task.id) / "last-run"


def keep(task: Task, run: LastRun) -> None:
    files.write(_file(task), records.encode(run))


def forget(task: Task) -> None:
    files.remove(_file(task))


def of(task: Task) -> LastRun | None:
    try:
        return msgspec.json.decode(_file(task).read_bytes(), type=LastRun)
    except (OSError, ValueError, msgspec.DecodeError):
        return None
