"""The findings that a person has accepted. They are kept in the home folder, where no repository reaches."""

from pathlib import Path

import msgspec

from harness import events, files, quickjson
from harness.security.alerts import Alert
from harness.trees import digest

FORMAT_VERSION = 1


def _file(project: str, alert: Alert) -> Path:
    # Not XDG_STATE_HOME: a repository's settings can set variables for hooks and shells.
    key = digest(project if alert.scope == "project" else "", alert.id)
    return Path.home() / ".local" / "state" / "harness" / "accepted" / f"{key}.json"


def holds(project: str, alert: Alert) -> bool:
    """`project` is the main checkout, so that its worktrees share what was accepted."""
    return _file(project, alert).is_file()


def record(project: str, alert: Alert, reason: str) -> None:
    entry = {
        "version": FORMAT_VERSION,
        "at": events.now(),
        "reason": reason,
        "project": project,
        "alert": alert,
    }
    files.write(_file(project, alert), quickjson.dumps(msgspec.to_builtins(entry)))


def withdraw(project: str, alert: Alert) -> None:
    files.remove(_file(project, alert))
