"""The work as it would be on a target that has moved."""

from harness.bookkeeping import ARCHIVE, TASKS
from harness.done.finding import Finding
from harness.done.work import Work
from harness.git import trees, worktree
from harness.git.repo import Repo
from harness.git.trees import Change, Entry


def task_files_undone(repo: Repo, change: Change) -> dict[str, Entry | None]:
    """The edits that put the files of all tasks back as the base has them."""
    return {file.path: file.old for file in trees.diff(repo, change.base, change.tree, TASKS, ARCHIVE)}


def merge_result(work: Work, tip: str, name: str) -> Change:
    """The work as it would be on the target."""
    repo, change = work.repo, work.change
    if change.base == tip:
        return change
    # Task files never take part: the target's are kept, so they cannot conflict.
    tree = trees.edit(repo, change.tree, task_files_undone(repo, change))
    tree, conflicts = trees.merge_from(repo, change.base, tip, tree)
    if conflicts:
        reason = f"The work conflicts with {name} in {', '.join(conflicts[:10])}."
        conflict = Finding(
            id="conflict",
            guard="merge",
            reason=reason,
            fix="harness sync",
            failure_class="conflict",
            actor="agent",
        )
        raise work.refusal([conflict])
    return trees.compare(repo, tip, tree)


def require_room(work: Work, merged: Change) -> None:
    """The target's newer files are about to reach this checkout, where the user's own may be in the way."""
    if merged.base == work.change.base:
        return
    repo = work.repo
    theirs = {file.path for file in trees.diff(repo, work.change.tree, work.work_tree)}
    arriving = trees.compare(repo, work.change.tree, merged.tree).files
    if clashing := [
        f.path for f in arriving if f.path in theirs or (not f.old and (repo.path / f.path).is_file())
    ]:
        raise worktree.overwriting(repo, clashing)
