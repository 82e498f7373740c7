"""Makes a new worktree or export usable: the ignored files that it needs, then `setup`."""

import os
import shutil
from pathlib import Path

from harness import process
from harness.config import Config
from harness.gates import environment, transcripts
from harness.gates.finding import Finding
from harness.git import Repo, nul_joined

INCLUDE = ".worktreeinclude"


def included(repo: Repo) -> list[str]:
    """The ignored files of a checkout that its `.worktreeinclude` lists."""
    if not (repo.path / INCLUDE).is_file():
        return []
    listed = repo.fields("ls-files", "-z", "--others", "--ignored", f"--exclude-from={INCLUDE}")
    wanted = (path for path in listed if not path.startswith(".harness/") and not path.endswith("/"))
    ignored = repo.call(
        "check-ignore", "-z", "--stdin", stdin=nul_joined(wanted), env={"GIT_LITERAL_PATHSPECS": "0"}
    )
    return os.fsdecode(ignored.stdout).split("\0")[:-1]


def copy_files(source: Path, folder: Path, paths: list[str]) -> None:
    """Copy what the folder does not have yet, and never through a link that leads out of it."""
    for path in paths:
        target = folder / path
        if not os.path.lexists(target) and target.parent.resolve().is_relative_to(folder.resolve()):
            target.parent.mkdir(parents=True, exist_ok=True)
            if (source / path).is_file():
                shutil.copy2(source / path, target)
            else:
                shutil.copy2(source / path, target, follow_symlinks=False)


def set_up(repo: Repo, folder: Path, config: Config) -> Finding | None:
    """Run `setup` in `folder`, where it cannot reach the environment of `repo`."""
    log = transcripts.path(repo, "setup")
    ended = process.run(
        config.setup, folder, log, seconds=config.limits.gate_seconds, env=environment.of(repo, folder)
    )
    if ended.ok:
        return None
    return Finding(
        id="setup",
        guard="setup",
        reason=f"The set-up command `{config.setup}` {transcripts.ending(ended)}.",
        fix="harness check",
        failure_class="environment",
        actor="agent",
        detail=transcripts.failing_part(transcripts.read(log, folder)),
    )


def prepare_worktree(main: Repo, folder: Path, config: Config, run_setup: bool = True) -> Finding | None:
    """Copy the included files from `main` and run `setup`. Gives the finding when that fails."""
    copy_files(main.path, folder, included(main))
    return set_up(main, folder, config) if run_setup and config.setup else None
