"""Commits on a task's branch: checkpoints, and taking in the target."""

import os
import time
from pathlib import Path

from harness import files, trees, worktree
from harness.errors import HarnessError
from harness.gates.finding import Refusal
from harness.git import OUR_IDENTITY, Repo
from harness.globs import shell_word
from harness.tasks import assessment, lookup, snapshots
from harness.tasks.base import base_of_work
from harness.tasks.task import Task
from harness.trees import TASKS

_PLAIN_MERGE = ("--quiet", "--ff", "--no-verify", "--no-autostash", "--no-gpg-sign", "--no-verify-signatures")
_STEP_SECONDS = 20
_GRACE_SECONDS = 2
_OPERATIONS = {
    "rebase-merge": ("rebase", "git rebase --continue"),
    "rebase-apply": ("rebase", "git rebase --continue"),
    "MERGE_HEAD": ("merge", "git commit --all --no-edit"),
    "CHERRY_PICK_HEAD": ("cherry-pick", "git cherry-pick --continue"),
    "REVERT_HEAD": ("revert", "git revert --continue"),
    "BISECT_LOG": ("bisect", "git bisect reset"),
}


def require_no_operation(repo: Repo) -> None:
    for marker, (name, fix) in _OPERATIONS.items():
        if os.path.exists(os.path.join(repo.git_dir, marker)):
            raise HarnessError(
                f"A {name} is in progress in {repo.root}. Complete it first.", fix, guard="git"
            )


def require_not_rebasing(repo: Repo, name: str) -> None:
    """A rebase detaches its checkout, and would drop whatever lands on its branch meanwhile."""
    for pattern in ("rebase-*/head-name", "worktrees/*/rebase-*/head-name"):
        for file in Path(repo.common_dir).glob(pattern):
            if file.read_bytes().strip() == os.fsencode(f"refs/heads/{name}"):
                reason = f"A rebase of {name} is in progress. Complete it first, in its checkout."
                raise HarnessError(reason, "git rebase --continue", guard="git")


def drop_dead_locks(repo: Repo, journal: Path, branches: list[str]) -> None:
    """Remove the lock files of a git that died with the command that wrote `journal`."""
    common, begun = Path(repo.common_dir), journal.stat().st_mtime_ns
    locks = [
        each / name for each in (common, *common.glob("worktrees/*")) for name in ("index.lock", "HEAD.lock")
    ]
    locks += [common / f"refs/heads/{name}.lock" for name in branches]
    locks += [common / "packed-refs.lock", common / "packed-refs.new"]
    # Only those made while it ran: the user's `git commit` holds one for as long as its editor is open.
    ours = [
        lock for lock in locks if (made := files.stamp(lock)) and 0 <= made[0] - begun < _STEP_SECONDS * 10**9
    ]
    deadline = time.monotonic() + _GRACE_SECONDS  # a living git lets go of its own
    while any(lock.exists() for lock in ours) and time.monotonic() < deadline:
        time.sleep(0.02)
    for lock in ours:
        files.remove(lock)


def advance(repo: Repo, tree: str, message: str) -> str:
    """Commit `tree` on the checked-out branch, if it differs, with no hook run. Gives the branch's tip."""
    head = repo.git("rev-parse", "HEAD")
    differences = trees.diff(repo, head, tree)
    if not differences:
        return head
    commit = repo.commit(tree, [head], message)
    worktree.stage(repo, {file.path: file.new for file in differences})
    repo.git("update-ref", "-m", f"harness: {message}", "HEAD", commit, head)
    return commit


def checkpoint(task: Task, message: str) -> str:
    """Commit all of the task's work, and neither the user's own edits nor other tasks' drafts."""
    repo = task.repo
    repo.require_writable("harness sync")
    require_no_operation(repo)
    if (here := lookup.current(repo)) is None or here.id != task.id:
        reason = f"{repo.root} has left the task's branch for {repo.branch or 'a detached commit'}."
        raise HarnessError(
            reason, f"git -C {shell_word(repo.root)} switch --merge {task.branch}", guard="git"
        )
    tree = assessment.assess(repo, task).change.tree
    drafts = trees.diff(repo, "HEAD", tree, TASKS)
    others = {file.path: file.old for file in drafts if not file.path.startswith(f"{TASKS}/{task.id}/")}
    return advance(repo, trees.edit(repo, tree, others), message)


def sync(task: Task, *, rebase: bool = False) -> list[str]:
    """Take the target into the task's branch. Gives the files that are left with conflict markers."""
    repo, target = task.repo, task.target
    foreign = next((each for each in assessment.assess(repo, task).findings if each.id == "base"), None)
    if foreign and foreign.actor == "person" and not (rebase and "--rebase" in foreign.fix):
        raise Refusal([foreign], id=task.id)
    checkpoint(task, f"Work on: {task.contract.title}")
    base = base_of_work(repo, target)
    arriving = trees.compare(repo, base, target.tip).files
    if risky := arriving and worktree.at_risk(repo, {file.path: file.new for file in arriving}):
        raise worktree.overwriting(repo, risky)  # git itself would overwrite an ignored file
    if rebase or foreign:
        return _rebase(task, foreign.facts if foreign else base)
    message = f"Merge {target.name} into {task.branch}"
    merge = repo.call("merge", *_PLAIN_MERGE, "-m", message, target.tip, env=OUR_IDENTITY)
    conflicts = repo.fields("diff-files", "--name-only", "--diff-filter=U", "-z")
    if merge.returncode and not conflicts:
        cause = merge.stderr.decode(errors="replace").strip()
        raise HarnessError(cause, "git stash --include-untracked", guard="git")
    return list(dict.fromkeys(conflicts))


def _rebase(task: Task, fork: str) -> list[str]:
    """All that changed since `fork`, as one commit on the target. `git rebase` loses what merges hold."""
    repo, tip = task.repo, task.target.tip
    snapshots.take(repo, f"Before rebasing {task.id}")
    ours, theirs = (repo.commit(f"{commit}^{{tree}}", [fork], "Rebase") for commit in ("HEAD", tip))
    tree, conflicts = trees.merge(repo, ours, theirs)
    repo.git("reset", "--quiet", "--keep", repo.commit(tree, [tip], f"Work on: {task.contract.title}"))
    return conflicts
