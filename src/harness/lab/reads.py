"""Whether some files have been read, by their access times."""

import os
import stat
from collections.abc import Iterable
from pathlib import Path

from harness import files


class Reads:
    """Watches from the moment that it is made. A file that was changed or removed counts as read."""

    def __init__(self, paths: Iterable[Path], scratch: Path) -> None:
        """`scratch` is a file on the same disk, which shows whether the system keeps such times."""
        files.write(scratch, "read")
        self._marked = {path: _mark(path) for path in (*paths, scratch)}
        scratch.read_bytes()
        self._is_kept = self._marked.pop(scratch) != _times(scratch)

    def any(self) -> bool:
        return not self._is_kept or any(not was or _times(path) != was for path, was in self._marked.items())


def _mark(path: Path) -> tuple[int, int] | None:
    """Systems that note few reads still note the first after the time of access was set back."""
    try:
        status = os.lstat(path)
        if stat.S_ISREG(status.st_mode):
            os.utime(path, ns=(10**9, status.st_mtime_ns))
    except OSError:
        return None
    return _times(path)


def _times(path: Path) -> tuple[int, int] | None:
    try:
        status = os.lstat(path)
    except OSError:
        return None
    return status.st_atime_ns, status.st_mtime_ns
