"""One worker a task, with no coordinator: a claim is a ref on the remote, moved only by compare-and-swap."""

import os
import socket
import threading
import time
from contextlib import suppress

import msgspec

from harness.errors import HarnessError
from harness.git import refs, trees
from harness.git.remotes import Remote

_REFS = "refs/harness/claims/"


class Lease(msgspec.Struct, frozen=True, kw_only=True):
    version: int = 1
    worker: str
    until: float
    """Seconds since the epoch. Clocks that differ can cost work, but cannot land a task twice."""
    settled: str = ""
    """The approval that it was worked through under. No worker takes it again until there is another."""

    @property
    def is_held(self) -> bool:
        return not self.settled and self.until > time.time()


def leases(remote: Remote) -> dict[str, tuple[str, Lease]]:
    """Each claimed task's commit and lease, as the remote has them now."""
    remote.fetch(f"+{_REFS}*:{_REFS}*", prune=True)
    found = {}
    for task, tip in refs.tips(remote.repo, _REFS).items():
        try:
            found[task] = tip.commit, msgspec.json.decode(tip.subject, type=Lease)
        except msgspec.DecodeError:
            found[task] = tip.commit, Lease(worker="unknown", until=0)
    return found


class Claim:
    """Held from a successful `take` until `settle` or `release`, and renewed meanwhile."""

    def __init__(self, remote: Remote, task: str, seconds: float) -> None:
        self._remote, self._ref, self._seconds = remote, _REFS + task, seconds
        self._worker = f"{socket.gethostname()}-{os.getpid()}-{os.urandom(3).hex()}"
        self._commit = ""
        self._lock = threading.Lock()
        self._ended = threading.Event()

    def take(self, expired: str) -> bool:
        """`expired` is the commit of a lease that has run out; empty when there is none."""
        self._commit = expired
        if not self._swap(self._lease(), {}):
            self._ended.set()
            return False
        threading.Thread(target=self._renew, daemon=True).start()
        return True

    @property
    def has_ended(self) -> bool:
        return self._ended.is_set()

    def is_ours(self) -> bool:
        with self._lock:
            return not self._ended.is_set() and self._remote.tip(self._ref) == self._commit

    def settle(self, moves: dict[str, tuple[str, str]], approval: str) -> bool:
        """Push the result together with the claim's end. A worker that has lost its claim pushes nothing."""
        return self._swap(self._lease(approval) if approval else "", moves, last=True)

    def release(self) -> None:
        with suppress(HarnessError):  # it runs out by itself
            self._swap("", {}, last=True)
        self._ended.set()

    def _renew(self) -> None:
        while not self._ended.wait(self._seconds / 3):
            with suppress(HarnessError):  # a short outage costs nothing
                self._swap(self._lease(), {})

    def _lease(self, settled: str = "") -> str:
        lease = Lease(worker=self._worker, until=time.time() + self._seconds, settled=settled)
        repo = self._remote.repo
        return repo.commit(trees.empty_tree(repo), [], msgspec.json.encode(lease).decode())

    def _swap(self, commit: str, moves: dict[str, tuple[str, str]], *, last: bool = False) -> bool:
        with self._lock:
            if self._ended.is_set():
                return False
            if not self._remote.swap({self._ref: (self._commit, commit), **moves}, own_refs=not moves):
                return False
            self._commit = commit
            if last:
                self._ended.set()
            return True
