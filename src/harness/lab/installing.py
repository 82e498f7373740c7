"""Runs `setup`, in an export or a new worktree."""

import json
import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from harness import files, printed
from harness.config import Config
from harness.ecosystems.ecosystem import Site
from harness.ecosystems.registry import ECOSYSTEMS
from harness.errors import HarnessError
from harness.git import listing
from harness.git.repo import Repo
from harness.lab import environment, homes, included, logs
from harness.locate import CONFIG

_MADE = "harness-made.json"


class SetupError(HarnessError):
    failure_class = "environment"

    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(reason, "harness check", guard="setup")
        self.detail = detail


class ServiceError(SetupError):
    """A service is down, which says nothing of the code."""

    def __init__(self, service: str, reason: str, detail: str = "") -> None:
        super().__init__(reason, detail)
        self.service = service


def shield(site: Site, config: Config) -> None:
    for ecosystem in ECOSYSTEMS:
        ecosystem.before_setup(site, config)


def set_up(repo: Repo, site: Site, config: Config, command: str) -> None:
    log, env = logs.path(repo, "setup"), environment.of(repo, site)
    ended = logs.run(command, site.folder, log, config.limits.gate_seconds, env)
    if not ended.ok:
        remedy = "Install the missing program" if ended.code == logs.NOT_FOUND else "Repair what it reports"
        raise SetupError(
            f"The set-up command `{command}` {printed.ending(ended)}. "
            f"{remedy}, or change `setup` in {CONFIG} on the target.",
            printed.Printed(log).failing_part(),
        )


def prepare_worktree(main: Repo, folder: Path, config: Config, run_setup: bool = True) -> None:
    """Copy the included files from `main` and run `setup`, noting which ignored files that makes."""
    repo = Repo.at(folder)
    made = made_by_setup(repo)
    users = {path for path, now in _ignored_versions(repo) if made.get(path) != now}
    try:
        _prepare(main, folder, config, run_setup)
    finally:
        made = {path: now for path, now in _ignored_versions(repo) if path not in users}
        files.write(Path(repo.git_dir, _MADE), json.dumps({"version": 1, "files": made}))


def made_by_setup(repo: Repo) -> dict[str, list[int]]:
    """The `versions` of the files that `prepare_worktree` made. While unchanged, they are nobody's work."""
    record = Path(repo.git_dir, _MADE)
    made: dict[str, list[int]] = json.loads(record.read_bytes())["files"] if record.exists() else {}
    return made


def version(status: os.stat_result) -> list[int]:
    return [status.st_mtime_ns, status.st_size]


def versions(root: Path, entry: str) -> Iterator[tuple[str, list[int]]]:
    """The version of each file and link at or under a path."""
    pending = [entry.rstrip("/")]
    while pending:
        path = pending.pop()
        with suppress(OSError):  # a program that still runs may remove its files
            status = os.lstat(place := os.path.join(root, path))
            if stat.S_ISDIR(status.st_mode):
                pending += (f"{path}/{name}" for name in os.listdir(place))
            else:
                yield path, version(status)


def _ignored_versions(repo: Repo) -> Iterator[tuple[str, list[int]]]:
    return (each for entry in listing.ignored(repo) for each in versions(repo.path, entry))


def _prepare(main: Repo, folder: Path, config: Config, run_setup: bool) -> None:
    listed = included.listed(main, included.text_in(main))
    included.copy({path: main.path / path for path in listed if not os.path.lexists(folder / path)}, folder)
    if run_setup and config.setup:
        included.mask(root / path for root in (main.path, folder) for path in listed)
        with homes.locked_home(folder) as home:
            site = environment.site_at(main, folder, home)
            shield(site, config)
            set_up(main, site, config, config.setup)
