"""Where a checkout's exports live: a private folder outside the repository, with a lock."""

import os
import stat
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from harness import files, folders, process
from harness.errors import HarnessError
from harness.git import trees


def _private_folder() -> Path:
    if sys.platform == "win32":  # its temporary folder is the user's own
        return Path(tempfile.gettempdir(), "harness").resolve()
    folder = Path(tempfile.gettempdir()).resolve() / f"harness-{os.getuid()}"
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.getuid() or status.st_mode & 0o077:
        raise HarnessError(
            f"{folder} is not a private folder of yours, so no code is run there.",
            'export TMPDIR="$(mktemp -d)"',
            guard="setup",
        )
    return folder


def lock(name: str) -> FileLock:
    """One that all of the user's repositories share."""
    return FileLock(_private_folder() / f"{name}.lock")


@contextmanager
def locked_home(checkout: files.StrPath) -> Iterator[Path]:
    """The folder for a checkout's exports and what belongs to them. The system frees the lock if we die."""
    home = _private_folder() / trees.digest(os.path.realpath(checkout))[:12]
    home.parent.mkdir(exist_ok=True)
    with FileLock(f"{home}.lock"):
        home.mkdir(exist_ok=True)
        os.utime(home)
        yield home


def remove(checkout: files.StrPath) -> None:
    """Delete the export of a checkout that is going away."""
    with locked_home(checkout) as home:
        folders.delete(home)


def remove_unused(since: float) -> None:
    """The exports of every repository, and raw output that outlived a crash of the machine."""
    for home in _private_folder().glob("*"):
        with suppress(Timeout, FileNotFoundError):
            if home.is_dir() and home.stat().st_mtime < since:
                with FileLock(f"{home}.lock", timeout=0):
                    folders.delete(home)
    for scratch in Path(tempfile.gettempdir()).glob(f"{process.SCRATCH_PREFIX}*"):
        with suppress(OSError):  # it may be another user's
            if scratch.lstat().st_mtime < since:
                folders.delete(scratch)
