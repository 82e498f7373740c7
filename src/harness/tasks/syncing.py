"""`sync`: checkpoint commits on a task's branch, and taking in the target."""

import os

from harness.bookkeeping import TASKS
from harness.checks import conflict_markers
from harness.done.work import Work
from harness.errors import HarnessError
from harness.git import checkouts, listing, refs, trees, worktree
from harness.git.repo import Repo
from harness.git.trees import SUBMODULE, Entry
from harness.globs import shell_word
from harness.tasks import committing, lookup, snapshots, standing
from harness.tasks.git_state import require_no_operation, task_being_synced
from harness.tasks.task import Task

_MARKERS = """\
<<<<<<< Git cannot merge this file. Replace it, or take the task's version with:
git restore --source={ours} -- {path}
======= Or take the target's:
git restore --source={theirs} -- {path}
>>>>>>> Where a side deleted the file, its command deletes it.
"""


def advance(repo: Repo, tree: str, message: str) -> str:
    """Commit `tree` on the checked-out branch, if it differs, with no hook run. Gives the branch's tip."""
    head = repo.head
    differences = trees.diff(repo, head, tree)
    if not differences:
        return head
    commit = repo.commit(tree, [head], message)
    worktree.stage(repo, {file.path: file.new for file in differences})
    refs.move(repo, "HEAD", commit, expected=head, reason=f"harness: {message}")
    return commit


def checkpoint(task: Task, message: str, work: Work | None = None) -> str:
    """Commit all of the task's work, and neither the user's own edits nor other tasks' drafts."""
    repo = task.repo
    repo.require_writable("harness sync")
    require_no_operation(repo)
    if (here := lookup.current(repo)) is None or here.id != task.id:
        reason = f"{repo.root} has left the task's branch for {repo.branch or 'a detached commit'}."
        raise HarnessError(
            reason, f"git -C {shell_word(repo.root)} switch --merge {task.branch}", guard="git"
        )
    work = work or standing.of(repo, task)
    tree = work.change.tree
    drafts = trees.diff(repo, "HEAD", tree, TASKS)
    others = {file.path: file.old for file in drafts if not file.path.startswith(f"{TASKS}/{task.id}/")}
    edits = trees.diff(repo, "HEAD", tree) if work.overlooked else []
    hidden = {file.path: file.old for file in edits if file.path in work.overlooked}
    return advance(repo, trees.edit(repo, tree, others | hidden), message)


def commit_records(task: Task, message: str) -> None:
    """Commit the task's halts and resumes alone, so that a clone of the branch shows where it stands."""
    repo = task.repo
    if repo.branch == task.branch and not os.path.exists(os.path.join(repo.git_dir, "MERGE_HEAD")):
        named = {name: data for name, data in task.files.items() if name.startswith(("halt-", "resume-"))}
        added = {f"{TASKS}/{task.id}/{name}": trees.store(repo, data) for name, data in named.items()}
        advance(repo, trees.edit(repo, "HEAD^{tree}", added), message)


def sync(task: Task, *, rebase: bool = False) -> list[str]:
    """Take the target into the task's branch. Gives the files that are left with conflict markers."""
    repo, target = task.repo, task.target
    if task_being_synced(repo) == task.id and (unresolved := _complete_merge(repo)):
        return unresolved
    work = standing.of(repo, task)
    if work.wrong_base and (target.in_place_of or not rebase):
        raise work.refusal([work.wrong_base])
    checkpoint(task, f"Work on: {task.contract.title}", work)
    fork = work.change.base
    if arriving := {file.path: file.new for file in trees.compare(repo, fork, target.tip).files}:
        # Git itself would overwrite an ignored file, and may stop at one that it was told to overlook.
        hidden = (path for path in worktree.scan(repo).overlooked if path in arriving)
        if risky := sorted({*worktree.at_risk(repo, arriving), *hidden}):
            raise worktree.overwriting(repo, risky)
    if rebase or not repo.is_ancestor(fork, target.tip):
        return _rebase(task, work)
    ours = repo.head
    if clashing := checkouts.merge(repo, target.tip, f"Merge {target.name} into {task.branch}"):
        marked = mark_conflicts(repo, worktree.snapshot(repo), clashing, ours, target.tip)
        worktree.put(repo, marked)
        worktree.stage(repo, marked)
    return clashing


def _complete_merge(repo: Repo) -> list[str]:
    """Commit the merge that an earlier `sync` left open, or else give the files that still have markers."""
    ours, theirs = ({file.path for file in trees.diff_index(repo, side)} for side in ("HEAD", "MERGE_HEAD"))
    paths, now = sorted({*listing.unmerged(repo), *(ours & theirs)}), worktree.snapshot(repo)

    def markers_in(revision: str, path: str) -> int:
        return conflict_markers.count((repo.read(revision, path) or b"").decode(errors="replace"))

    unresolved = [
        path
        for path in paths
        if markers_in(now, path) > max(markers_in("HEAD", path), markers_in("MERGE_HEAD", path))
    ]
    if not unresolved:
        resolved = trees.entries(repo, now, *paths) if paths else {}
        worktree.stage(repo, {path: resolved.get(path) for path in paths})
        checkouts.commit_merge(repo)
    return unresolved


def _rebase(task: Task, work: Work) -> list[str]:
    """Put all of the work on the target as one commit. `git rebase` would lose what merges hold."""
    repo, tip = task.repo, task.target.tip
    snapshots.take(repo, f"Before rebasing {task.id}")
    tree, clashing = trees.merge_from(repo, work.change.base, "HEAD", tip)
    # Conflicts are committed with their markers, so that there is one step and no moment without the work.
    tree = trees.edit(repo, tree, mark_conflicts(repo, tree, clashing, repo.head, tip))
    if said := committing.squash_message(task, work):
        commit = repo.commit(tree, [tip], said.text, publish=True, author=said.author)
    else:
        commit = repo.commit(tree, [tip], f"Work on: {task.contract.title}")
    staged = worktree.only_staged(repo, work.work_tree)
    checkouts.reset(repo, commit)
    worktree.stage(repo, staged)
    return clashing


def mark_conflicts(
    repo: Repo, tree: str, paths: list[str], ours: str, theirs: str
) -> dict[str, Entry | None]:
    """The edits to a merged tree that leave markers in each of its conflicts, so that none can land."""
    merged = trees.entries(repo, tree, *paths) if paths else {}
    edits: dict[str, Entry | None] = {}
    for path in filter(merged.__contains__, paths):
        if merged[path].mode == SUBMODULE:  # it has no place for markers
            edits[path] = trees.entries(repo, theirs, path).get(path)
        elif b"\n>>>>>>> " not in (repo.read(tree, path) or b""):
            text = _MARKERS.format(ours=ours[:12], theirs=theirs[:12], path=shell_word(path))
            edits[path] = trees.store(repo, text.encode(errors="surrogateescape"))
    return edits
