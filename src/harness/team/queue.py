"""The team's queue: tasks whose approval is on the remote's target branch.

That branch is protected, so what is on it has passed the forge's review. An approval on any other branch is
never read, which is why a branch cannot approve itself. There is no coordinator: a worker's claim on a task
is a ref on the remote, moved only by compare-and-swap.
"""

import os
import random
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import msgspec

from harness import events
from harness.bookkeeping import TASKS
from harness.checks import secrets
from harness.config import Config
from harness.done import records
from harness.errors import HarnessError
from harness.git import refs, trees
from harness.git.refs import PushError, Remote
from harness.git.repo import Repo
from harness.tasks import abandoning, finishing, landing, lookup, standing, starting, syncing
from harness.tasks.task import Task, read_ahead
from harness.team import shipping

_MAX_LANDING_TRIES = 50

_CLAIM_REFS = "refs/harness/claims/"


class Claim:
    """Held from a successful `take` until `settle` or `release`, and renewed meanwhile."""

    def __init__(self, remote: Remote, task: str, seconds: float) -> None:
        self._remote, self._ref, self._seconds = remote, _CLAIM_REFS + task, seconds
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
        return repo.commit(trees.stored_empty_tree(repo), [], msgspec.json.encode(lease).decode())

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


class ClaimedTask(msgspec.Struct, frozen=True):
    """A claimed task, started in a worktree of this clone."""

    task: Task
    claim: Claim
    remote: Remote
    approval: str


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


class Queue:
    def __init__(
        self, repo: Repo, config: Config, report: Callable[[str], None], cancelled: threading.Event
    ) -> None:
        self._repo, self._config, self._report, self._cancelled = repo, config, report, cancelled
        self._remote = Remote(repo, config.team.remote)
        self._ref = self._remote.tracking(config.target)
        self._tried: set[str] = set()
        self._has_waited = False

    def ids(self) -> list[str]:
        """The tasks on the remote's target, after a fetch. Empty when there is no remote."""
        if self._remote.url is None or not self._remote.tip(f"refs/heads/{self._config.target}"):
            return []
        self._remote.fetch_branch(self._config.target)
        paths = trees.entries(self._repo, self._ref, TASKS)
        return list(dict.fromkeys(path.split("/")[2] for path in paths if "/approval-" in path))

    @contextmanager
    def next(self) -> Iterator[ClaimedTask | None]:
        """Claim and start a task. None when it was cancelled, or each task is settled or was tried here."""
        claimed = self._wait_for_claim()
        if claimed is None:
            yield None
            return
        task, claim = claimed
        try:
            yield self._begin(task, claim)
        finally:
            claim.release()

    def _wait_for_claim(self) -> tuple[Task, Claim] | None:
        """A task that another worker holds is waited for, since that worker may die."""
        while not self._cancelled.is_set() and (unsettled := self._unsettled()):
            free = [each for each, (_, lease) in unsettled.items() if not (lease and lease.is_held)]
            if free:
                task_id = random.choice(free)  # so that workers seldom collide
                if claim := self._claim(task_id, unsettled[task_id][0]):
                    return Task(self._repo, task_id, ref=self._ref), claim
                continue
            if not self._has_waited:
                self._has_waited = True
                self._report("Other workers hold the remaining tasks. Waiting, in case one of them stops.")
            self._cancelled.wait(min(self._config.team.lease_seconds / 4, 15))
        return None

    def _unsettled(self) -> dict[str, tuple[str, Lease | None]]:
        """The tasks that may yet need this worker, each with its claim's commit and lease if it has one."""
        ids = [task_id for task_id in self.ids() if task_id not in self._tried]
        leases = read_leases(self._remote) if ids else {}
        found: dict[str, tuple[str, Lease | None]] = {each: leases.get(each, ("", None)) for each in ids}
        settled = {each: lease.settled for each, (_, lease) in found.items() if lease and lease.settled}
        tasks = [Task(self._repo, task_id, ref=self._ref) for task_id in settled]
        read_ahead(tasks)
        for task in tasks:
            if settled[task.id] == _approval_id(task):
                del found[task.id]
        return found

    def _claim(self, task_id: str, old_commit: str) -> Claim | None:
        claim = Claim(self._remote, task_id, self._config.team.lease_seconds)
        if task_id in self._tried or not claim.take(old_commit):
            return None
        if task_id not in self.ids():  # it landed between our look and our claim
            claim.release()
            return None
        self._tried.add(task_id)
        return claim

    def _begin(self, task: Task, claim: Claim) -> ClaimedTask:
        approvals = [each for each in task.claims if isinstance(each, records.Approval)]
        if not approvals:
            raise HarnessError(f"The approval of {task.id} cannot be read.", f"harness approve {task.id}")
        shared = msgspec.structs.replace(
            approvals[-1], target=self._config.target, shared=True, at=events.now()
        )
        if not any(each.shared and each.spec == shared.spec for each in task.sealed_of(records.Approval)):
            records.seal(self._repo, task.id, shared)
        events.log(self._repo, "task_claimed", task=task.id, approval_status=f"on {self._ref}")
        if self._remote.tip(f"refs/heads/{task.branch}"):  # an earlier worker's checkpoints
            self._remote.fetch_branch(task.branch)
        with landing.turn(self._repo, self._report):
            running = {each.id: each for each in lookup.open_tasks(self._repo) if each.running}
            started = starting.start(self._repo, running.get(task.id, task.reloaded()), in_worktree=True)
        return ClaimedTask(started, claim, self._remote, _approval_id(task))


def _approval_id(task: Task) -> str:
    return trees.digest([name for name in sorted(task.files) if name.startswith(("approval-", "resume-"))])


def hand_over(job: ClaimedTask) -> None:
    """Push the work as it stands, for a person to take up. No other worker spends on it again."""
    task = job.task.reloaded()
    commit = syncing.checkpoint(task, f"Work on: {task.contract.title}")
    found = secrets.in_history(standing.of(task.repo, task), task.target.tip, commit)
    moves = {} if found else shipping.branch_move(job.remote, task, commit)
    if not job.claim.settle(moves, job.approval):
        raise _lost(task)
    if found:
        reason = f"{found[0].reason} So {task.branch} was not pushed, and is only in {task.repo.root}."
        raise HarnessError(reason, task.aim(found[0].fix), guard="secrets")


def put_back(job: ClaimedTask) -> None:
    """Undo the start of a task on which nothing was done, and with it this clone's record of the failure."""
    with landing.turn(job.task.repo, lambda _: None):
        abandoning.tidy_merged(job.task.reloaded(), discard=True)


def deliver(job: ClaimedTask, report: Callable[[str], None]) -> tuple[str, str]:
    """Finish against the remote's target, and push: onto it, or as a pull request.

    Gives the task's state, and what became of the work.
    """
    task, remote = job.task, job.remote
    name = task.target.name
    for _ in range(_MAX_LANDING_TRIES):
        remote.fetch_branch(name)
        done = finishing.finish(task.repo, task.id, land="pr", report=report)
        if done.state == "completed":
            raise _lost(task)
        task = task.reloaded()
        if task.target.config.land == "pr":
            return done.state, _as_request(job, done.commit)
        tested_on = task.repo.commit_id(f"{done.commit}^") or ""
        try:
            landed = job.claim.settle({f"refs/heads/{name}": (tested_on, done.commit)}, "")
        except PushError as refusal:  # as from a protected branch
            report(refusal.reason)
            return done.state, f"{name} refused the push. {_as_request(job, done.commit)}"
        if landed:
            events.log(task.repo, "task_finished", task=task.id, commit=done.commit, status="completed")
            abandoning.tidy_merged(task)
            return "completed", "It is pushed."
        if not job.claim.is_ours():
            raise _lost(task)
    raise HarnessError(f"{name} keeps moving while the checks run.", f"harness ship {task.id}", guard="merge")


def _as_request(job: ClaimedTask, commit: str) -> str:
    task = job.task.reloaded()
    if not job.claim.settle(shipping.branch_move(job.remote, task, commit), job.approval):
        raise _lost(task)
    url, notices = shipping.open_request(job.remote, task)
    return " ".join(filter(None, [f"It is pushed as {task.branch}.", url, *notices]))


def _lost(task: Task) -> HarnessError:
    reason = f"Another worker has taken over {task.id}, so this one pushed nothing."
    return HarnessError(reason, f"harness abandon {task.id} --discard", guard="claim")


def read_leases(remote: Remote) -> dict[str, tuple[str, Lease]]:
    """Each claimed task's commit and lease, as the remote has them now."""
    remote.fetch(f"+{_CLAIM_REFS}*:{_CLAIM_REFS}*", prune=True)
    found = {}
    for task, tip in refs.tips(remote.repo, _CLAIM_REFS).items():
        try:
            found[task] = tip.commit, msgspec.json.decode(tip.subject, type=Lease)
        except msgspec.DecodeError:
            found[task] = tip.commit, Lease(worker="unknown", until=0)
    return found
