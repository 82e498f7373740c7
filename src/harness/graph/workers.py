"""Other processes that each parse a share of a large build into the store.

Not `multiprocessing`: where it cannot fork, its children import from the current folder, which is the user's.
"""

import gc
import marshal
import math
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from harness.git import Repo

# A process costs the time of some 50 files to start, and about 50 MB.
_FILES_EACH = 400
_MAX_PROCESSES = 3


@contextmanager
def sharing(repo: Repo, blobs: dict[str, str]) -> Iterator[list[str]]:
    """Hands out files, and gives those that are left for this process. It ends when the others have."""
    count = max(min(len(blobs) // _FILES_EACH, os.cpu_count() or 1, _MAX_PROCESSES), 1)
    # By suffix, since each process pays for each grammar that it loads.
    paths, size = sorted(blobs, key=lambda path: path.rpartition(".")[2]), math.ceil(len(blobs) / count)
    with ExitStack() as running:
        for start in range(size, len(paths), size):
            share = {path: blobs[path] for path in paths[start : start + size]}
            with suppress(OSError):  # the caller parses whatever a worker did not
                running.enter_context(_start(repo, share))
        yield paths[:size]


def _start(repo: Repo, blobs: dict[str, str]) -> subprocess.Popen[bytes]:
    command = [sys.executable, "-P", "-X", "utf8", "-m", __name__]
    worker = subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    assert worker.stdin
    with worker.stdin as job:
        job.write(marshal.dumps((repo.root, blobs)))
    return worker


def _work() -> None:
    from harness.graph import store
    from harness.graph.index import Index

    gc.disable()  # parsing makes no cycles
    root, blobs = marshal.loads(sys.stdin.buffer.read())
    repo = Repo.at(root)
    store.use(repo, lambda parses: Index(repo, parses, blobs).parse_here(list(blobs)))
    gc.freeze()  # nor is there any to collect at exit


if __name__ == "__main__":
    _work()
