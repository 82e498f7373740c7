"""The team's queue: tasks whose approval is on the remote's target branch.

That branch is protected, so what is on it has passed the forge's review. An approval on any other branch is
never read, which is why a branch cannot approve itself.
"""

import random
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import msgspec

from harness import events, trees
from harness.config import Config
from harness.errors import HarnessError
from harness.git import Repo
from harness.tasks import branch, finishing, landing, lookup, records, retiring, starting
from harness.tasks.task import Task
from harness.team import claims, shipping
from harness.team.claims import Claim
from harness.team.remote import Remote
from harness.trees import TASKS

_MAX_LANDING_TRIES = 50


class Job(msgspec.Struct, frozen=True):
    """A claimed task, started in a worktree of this clone."""

    task: Task
    claim: Claim
    remote: Remote
    approval: str


class Queue:
    def __init__(self, repo: Repo, config: Config, report: Callable[[str], None]) -> None:
        self._repo, self._config, self._report = repo, config, report
        self._remote = Remote(repo, config)
        self._ref = self._remote.tracking(config.target)
        self._tried: set[str] = set()

    def ids(self) -> list[str]:
        """The tasks on the remote's target, after a fetch. Empty when there is no remote."""
        if self._remote.url is None or not self._remote.tip(f"refs/heads/{self._config.target}"):
            return []
        self._remote.fetch_branch(self._config.target)
        paths = trees.entries(self._repo, self._ref, TASKS)
        return list(dict.fromkeys(path.split("/")[2] for path in paths if "/approval-" in path))

    @contextmanager
    def next(self) -> Iterator[Job | None]:
        """Claim a task; None once every one is done, settled or tried here. It waits out others' leases."""
        claimed = self._claim()
        try:
            yield self._begin(*claimed) if claimed else None
        finally:
            if claimed:
                claimed[1].release()

    def _claim(self) -> tuple[Task, Claim] | None:
        seconds = self._config.team.lease_seconds
        while ids := [each for each in self.ids() if each not in self._tried]:
            leases = claims.leases(self._remote)
            busy = False
            for task_id in random.sample(ids, len(ids)):  # workers that start together then seldom collide
                commit, lease = leases.get(task_id, ("", None))
                if lease and not lease.settled and lease.until > time.time():
                    busy = True
                    continue
                task = Task(self._repo, task_id, ref=self._ref)
                if task_id in self._tried or (lease and lease.settled == _approval_id(task)):
                    continue
                claim = Claim(self._remote, task_id, seconds)
                if not claim.take(commit):
                    busy = True
                elif task_id in self.ids():  # else it landed between our look and our claim
                    self._tried.add(task_id)
                    return Task(self._repo, task_id, ref=self._ref), claim
                else:
                    claim.release()
            if not busy:
                break
            time.sleep(min(seconds / 4, 15))
        return None

    def _begin(self, task: Task, claim: Claim) -> Job:
        approvals = [each for each in task.claims if isinstance(each, records.Approval)]
        if not approvals:
            raise HarnessError(f"The approval of {task.id} cannot be read.", f"harness approve {task.id}")
        shared = msgspec.structs.replace(
            approvals[-1], target=self._config.target, shared=True, at=events.now()
        )
        if not any(each.shared and each.spec == shared.spec for each in task.all(records.Approval)):
            records.seal(self._repo, task.id, shared)
        events.log(self._repo, "task_claimed", task=task.id, approval_status=f"on {self._ref}")
        if self._remote.tip(f"refs/heads/{task.branch}"):  # an earlier worker's checkpoints
            self._remote.fetch_branch(task.branch)
        with landing.turn(self._repo, self._report):
            begun = next(
                (each for each in lookup.open_tasks(self._repo) if each.id == task.id and each.running), None
            )
            started = starting.start(self._repo, begun or task.reloaded(), in_worktree=True)
        return Job(started, claim, self._remote, _approval_id(task))


def _approval_id(task: Task) -> str:
    return trees.digest([name for name in sorted(task.files) if name.startswith(("approval-", "resume-"))])


def hand_over(job: Job) -> None:
    """Push the work as it stands, for a person to take up. No other worker spends on it again."""
    task = job.task.reloaded()
    commit = branch.checkpoint(task, f"Work on: {task.contract.title}")
    if not job.claim.settle(shipping.branch_move(job.remote, task, commit), job.approval):
        raise _lost(task)


def deliver(job: Job, report: Callable[[str], None]) -> str:
    """Finish against the remote's target, and push: onto it, or as a pull request. Gives the state."""
    task, remote = job.task, job.remote
    name, as_request = task.target.name, task.target.config.land == "pr"
    for _ in range(_MAX_LANDING_TRIES):
        remote.fetch_branch(name)
        done = finishing.finish(task.repo, task.id, land="pr", report=report)
        if done.state == "completed":
            raise _lost(task)
        task = task.reloaded()
        if as_request:
            if not job.claim.settle(shipping.branch_move(remote, task, done.commit), job.approval):
                raise _lost(task)
            url, notices = shipping.open_request(remote, task)
            report("\n".join(notices) or url)
            return done.state
        tested_on = task.repo.git("rev-parse", f"{done.commit}^")
        if job.claim.settle({f"refs/heads/{name}": (tested_on, done.commit)}, ""):
            events.log(task.repo, "task_finished", task=task.id, commit=done.commit, status="completed")
            retiring.tidy_merged(task)
            return "completed"
        if not job.claim.is_ours():
            raise _lost(task)
    raise HarnessError(f"{name} keeps moving while the checks run.", f"harness ship {task.id}", guard="merge")


def _lost(task: Task) -> HarnessError:
    reason = f"Another worker has taken over {task.id}, so this one pushed nothing."
    return HarnessError(reason, f"harness abandon {task.id} --discard", guard="claim")
