"""Moving a branch and its checkouts to a finished commit, under a journal, so that a crash loses nothing."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout
from msgspec.structs import replace

from harness import events, files
from harness.git import refs, trees, worktree
from harness.git.repo import GitError, Repo
from harness.git.trees import Entry, FileChange
from harness.locate import BRANCH_PREFIX
from harness.tasks import cleanup, git_state, receipts, snapshots


class Landing(msgspec.Struct, frozen=True, kw_only=True):
    version: int = 1
    task: str
    root: str
    """The task's checkout."""
    onto: str
    """The branch that moves from `before` to `commit`: the target, or for a pull request the task's own."""
    before: str
    commit: str
    head: str
    """The tip of the task's branch."""
    work_tree: str
    left_alone: list[str]
    drafts: list[FileChange]
    carried: list[FileChange] = []
    """The files of `left_alone` that take in what lands."""
    archive: dict[str, str] = {}
    """The task's spec and receipt, where the repository's target will not show them."""
    holder: str = ""
    """Where `onto` was checked out."""

    @property
    def for_pull_request(self) -> bool:
        return self.onto == BRANCH_PREFIX + self.task

    @property
    def state(self) -> str:
        return "running" if self.for_pull_request else "completed"


def journal(repo: Repo) -> Path:
    return repo.local_state / "finish.json"


@contextmanager
def turn(repo: Repo, report: Callable[[str], None]) -> Iterator[None]:
    """Hold the lock by which finishes take turns. The system drops it when its holder dies."""
    lock = FileLock(repo.local_state / "finish.lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        report("Waiting for another finish.")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def carry_out(repo: Repo, plan: Landing) -> list[str] | None:
    """Land the commit and clean up. Gives notices, or None when the branch has moved since the plan."""
    if _tip(repo, plan) not in (plan.before, None):
        return None
    git_state.require_not_rebasing(repo, plan.onto)
    if holder := _holder(repo, plan):
        git_state.require_no_operation(holder)
        if risky := worktree.at_risk(holder, _step(repo, plan.before, plan.commit)):
            raise worktree.overwriting(holder, risky)
        plan = replace(plan, holder=holder.root)
    files.write(journal(repo), msgspec.json.encode(plan))
    if not _has_landed(repo, plan) and not _move_branch(repo, plan):
        return None
    return _clean_up(repo, plan)


def recover(repo: Repo) -> tuple[Landing | None, list[str]]:
    """Undo an interrupted finish, since its task may have changed or ended. Hold the `turn`.

    If it got as far as moving the branch, this cleans up after it and gives its plan.
    """
    if not journal(repo).exists():
        return None, []
    plan = msgspec.json.decode(journal(repo).read_bytes(), type=Landing)
    git_state.drop_dead_locks(repo, journal(repo), [plan.onto, BRANCH_PREFIX + plan.task])
    if _has_landed(repo, plan):
        return plan, [f"Completed the interrupted finish of {plan.task}.", *_clean_up(repo, plan)]
    if holder := _checkout(plan.holder) or _holder(repo, plan):
        snapshots.take(holder, f"Before undoing the finish of {plan.task}")
        _take_back(holder, _step(repo, plan.before, plan.commit))
    files.remove(journal(repo))
    return None, [f"Undid the interrupted finish of {plan.task}."]


def settle(repo: Repo, report: Callable[[str], None]) -> list[str]:
    """Take the turn and `recover`, if a finish was interrupted. Gives notices."""
    if not (journal(repo).exists() and repo.writable):
        return []
    with turn(repo, report):
        return recover(repo)[1]


def _has_landed(repo: Repo, plan: Landing) -> bool:
    return repo.is_ancestor(plan.commit, f"refs/heads/{plan.onto}")


def _checkout(root: str) -> Repo | None:
    return Repo.at(root) if root and (Path(root) / ".git").exists() else None


def _clean_up(repo: Repo, plan: Landing) -> list[str]:
    own, notices = _checkout(plan.root), []
    if own and _has_changed(own, plan):
        saved = snapshots.take(own, f"Edits made after the finish of {plan.task}")
        undo = f"harness rollback {saved.id}"
        notices.append(f"Later edits did not land. Until {saved.until} they come back with: {undo}")
    waiting, done = receipts.awaiting_merge(repo, plan.task), receipts.folder(repo, "completed", plan.task)
    for name, text in plan.archive.items():
        files.write((waiting if plan.for_pull_request else done) / name, text)
    if not plan.for_pull_request:
        notices += _leave_task(repo, plan, own)
    elif own and own.head == plan.commit:
        notices += _move_own_checkout(own, plan, plan.commit)
    files.remove(journal(repo))
    return notices


def _has_changed(own: Repo, plan: Landing) -> bool:
    """Whether it holds anything that is neither the finished work nor what landed."""
    now = worktree.snapshot(own)
    edits = _step(own, plan.work_tree, now).items()
    return bool(edits) and bool(edits & _step(own, plan.commit, now).items())


def _tip(repo: Repo, plan: Landing) -> str | None:
    return repo.commit_id(f"refs/heads/{plan.onto}")


def _holder(repo: Repo, plan: Landing) -> Repo | None:
    """Where the branch that moves is checked out. That can be the task's folder, if the user has switched."""
    folder = repo.worktrees().get(plan.onto)
    return Repo.at(folder) if folder and not (plan.for_pull_request and folder == Path(plan.root)) else None


def _step(repo: Repo, old: str, new: str) -> dict[str, Entry | None]:
    return {file.path: file.new for file in trees.diff(repo, old, new)}


def _move_branch(repo: Repo, plan: Landing) -> bool:
    """Files first and then the ref, as git does: the other order would leave a revert staged."""
    holder, step = _holder(repo, plan), _step(repo, plan.before, plan.commit)
    tip, refusal = _tip(repo, plan), None
    if tip in (plan.before, None):
        if holder:
            worktree.put(holder, step)
            worktree.stage(holder, step)
        try:
            reason = f"harness finish {plan.task}"
            refs.move(repo, f"refs/heads/{plan.onto}", plan.commit, expected=tip or "", reason=reason)
            if not plan.for_pull_request:
                events.log(repo, "task_finished", task=plan.task, commit=plan.commit, status=plan.state)
            return True
        except GitError as error:
            refusal = error if _tip(repo, plan) == tip else None
    if holder:
        _take_back(holder, step)
    files.remove(journal(repo))
    if refusal:
        raise refusal
    return False


def _take_back(holder: Repo, step: dict[str, Entry | None]) -> None:
    """Undo what we put there, and no edit that the user has made since."""
    half_written = (None, trees.store(holder, b""))
    edits = (file for file in trees.diff(holder, "HEAD", worktree.snapshot(holder)) if file.path in step)
    ours = (file for file in edits if file.new in (step[file.path], *half_written))
    worktree.put(holder, {file.path: file.old for file in ours})
    staged = trees.diff_index(holder, "HEAD")
    worktree.stage(holder, {file.path: file.old for file in staged if step.get(file.path, ...) == file.new})


def _move_own_checkout(repo: Repo, plan: Landing, commit: str) -> list[str]:
    """Take the files from the task's work to `commit`, keeping the user's edits and other tasks' drafts."""
    step, left_alone = _step(repo, plan.work_tree, commit), set(plan.left_alone)
    step = {path: entry for path, entry in step.items() if path not in left_alone}
    notices = worktree.put(repo, step | {file.path: file.new for file in plan.carried})
    cleanup.keep_drafts(repo, plan.drafts, plan.task)
    theirs = left_alone.intersection(file.path for file in trees.diff_index(repo, plan.head))
    stale = trees.diff_index(repo, commit)
    worktree.stage(repo, {file.path: file.old for file in stale if file.path not in theirs})
    return notices


def _leave_task(repo: Repo, plan: Landing, own: Repo | None) -> list[str]:
    task_ref = f"refs/heads/{BRANCH_PREFIX}{plan.task}"
    notices: list[str] = []
    if cleanup.is_ours(repo, plan.root, plan.task):
        repo, notices = cleanup.remove_worktree(repo, Path(plan.root), plan.task, plan.left_alone)
        notices += cleanup.keep_drafts(repo, plan.drafts, plan.task)
    elif own and own.branch != plan.onto and own.head == plan.head:  # else the user has gone on from there
        tip = f"refs/heads/{plan.onto}"
        notices = _move_own_checkout(own, plan, tip)
        if _holder(own, plan):
            refs.detach_head(own, tip)
            notices.append(f"{plan.onto} is checked out elsewhere, so this checkout is now detached at it.")
        else:
            refs.attach_head(own, tip, f"harness finish {plan.task}")
    if left := repo.commit_id(task_ref):
        if not repo.is_ancestor(left, plan.head):
            notices.append(
                f"{BRANCH_PREFIX}{plan.task} is kept: it has commits that were not part of this work."
            )
        else:
            with suppress(GitError):
                refs.delete(repo, task_ref, expected=left)
    cleanup.forget(repo, plan.task)
    return notices
