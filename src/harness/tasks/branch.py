"""Commits on a task's branch: checkpoints, and taking in the target."""

from harness import trees, worktree
from harness.bookkeeping import TASKS
from harness.errors import HarnessError
from harness.gates.finding import Refusal
from harness.git import OUR_IDENTITY, Repo
from harness.globs import shell_word
from harness.tasks import assessment, lookup, snapshots
from harness.tasks.base import base_of_work
from harness.tasks.git_state import require_no_operation
from harness.tasks.task import Task

_PLAIN_MERGE = ("--quiet", "--ff", "--no-verify", "--no-autostash", "--no-gpg-sign", "--no-verify-signatures")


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
