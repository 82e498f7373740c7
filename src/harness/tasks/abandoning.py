"""Ending a task that `finish` does not land: it is abandoned, or was merged elsewhere."""

import shutil
from contextlib import suppress
from pathlib import Path

from harness import bookkeeping, events, files
from harness.bookkeeping import ARCHIVE, TASKS
from harness.done import records
from harness.done.finding import Refusal, for_agent
from harness.done.records import Approval
from harness.errors import HarnessError
from harness.git import checkouts, history, listing, refs, trees, worktree
from harness.git.repo import GitError, Repo
from harness.git.trees import Entry, FileChange
from harness.globs import shell_word
from harness.lab import included
from harness.locate import BRANCH_PREFIX
from harness.tasks import cleanup, detached, git_state, person, persons_edits, receipts, snapshots, standing
from harness.tasks.receipts import Receipt
from harness.tasks.task import SPEC, Task

_LASTING = tuple(f"{folder}/" for folder in bookkeeping.NOTES)
_WORK = "Unmerged work of {}"


def tidy_merged(task: Task, *, discard: bool = False) -> list[str]:
    """Clean up after a task that reached its target some other way, such as a squash merge."""
    tip = task.repo.commit_id(f"refs/heads/{task.branch}")
    if tip is None:
        return [f"Task {task.id} had already landed."]
    finished = receipts.task_of(task.repo, tip) == task.id
    if not discard:
        _require_no_later_work(task, tip)
    notices = _leave(task, unmerged=[] if finished else ["commits made after its finish"], discard=discard)
    if (archive := receipts.awaiting_merge(task.repo, task.id)).is_dir():
        shutil.copytree(archive, receipts.folder(task.repo, "completed", task.id), dirs_exist_ok=True)
    return _end(task.repo.or_main(), task, notices)


def _require_no_later_work(task: Task, tip: str) -> None:
    """The fix moves it to a new branch on the target, and leaves the task's branch as it was merged."""
    repo, goal = task.repo, task.target
    pattern = f"^{receipts.TRAILER}: {task.id}[[:space:]]*$"
    if not (finish := next(iter(history.messages_matching(repo, pattern, [tip])), "")):
        return
    git_state.require_not_rebasing(repo, task.branch)
    folder = repo.worktrees().get(task.branch)
    later = [f"commit {each.short_id} {each.subject}" for each in history.between(repo, finish, tip)]
    if holder := Repo.at(folder) if folder else None:
        later += _uncommitted(holder, worktree.snapshot(holder), _persons_files(holder, task))
    if not later:
        return
    copies = (f"refs/remotes/{goal.config.team.remote}/{goal.name}", f"refs/heads/{goal.name}")
    onto = next((ref for ref in copies if receipts.landed_on(repo, [task.id], [ref])), goal.ref)
    git = f"git -C {shell_word(str(folder))}" if folder else "git"
    new = f"after-{task.id}-{tip[:7]}"
    steps = (
        f"{git} switch --create {new} {task.branch}",
        f"{git} branch --force {task.branch} {finish[:12]}",
        f"{git} rebase --autostash --onto {shell_word(onto.split('/', 2)[-1])} {finish[:12]}",
    )
    reason = (
        f"Task {task.id} is merged, without this later work. Carry it to a new branch, "
        f"or drop it with: harness abandon {task.id} --discard"
    )
    detail = "\n".join(later)
    raise Refusal(
        [for_agent("unmerged", "worktree", "state", reason, " && ".join(steps), detail)], id=task.id
    )


def abandon(task: Task, reason: str, *, discard: bool) -> list[str]:
    """End a task without landing it. Each step can be run again, and it counts once the checkout is gone."""
    repo, command = task.repo, f"harness abandon {task.id}"
    if task.running or task.sealed_of(Approval):
        person.require_person(command)
    repo.require_writable(command)
    included.mask_values(repo)  # a commit's subject may quote one
    receipt = Receipt(
        version=records.FORMAT_VERSION,
        outcome="abandoned",
        at=events.now(),
        reason=reason,
        records=tuple(task.notes),
    )
    spec = task.files.get(SPEC) or (task.approval.spec.encode() if task.approval else b"")
    archive, notices = receipts.folder(repo, "abandoned", task.id), []
    if task.running or repo.commit_id(f"refs/heads/{task.branch}"):
        tip = task.ref or ("HEAD" if task.running else task.branch)
        commits = history.between(repo, task.target.tip, tip, outside=TASKS)
        unmerged = [f"commit {each.short_id} {each.subject}" for each in commits]
        notices = _leave(task, unmerged=unmerged, discard=discard)
    repo = repo.or_main()
    if not task.ended:
        files.write(archive / SPEC, spec)
        files.write(archive / receipts.FILE, records.encode(receipt))
        events.log(repo, "task_abandoned", task=task.id, reason=reason)
    if trees.entries(repo, "HEAD", f"{TASKS}/{task.id}") if repo.commit_id("HEAD") else None:
        shutil.copytree(archive, repo.path / ARCHIVE / task.id, dirs_exist_ok=True)
        notices.append("Commit its move to the archive, for others to see.")
    notices += cleanup.remove_draft(repo, task.id)
    for lane in Path(repo.main_root).parent.glob(f"*-{task.id}.lane-*"):
        if (lane / ".git").exists():  # an interrupted run left it
            snapshots.take(Repo.at(lane), _WORK.format(task.id))
        notices += cleanup.remove_worktree(repo, lane, task.id)[1]
    return _end(repo, task, notices)


def _end(repo: Repo, task: Task, notices: list[str]) -> list[str]:
    """Delete the task's branch and seals. The notices name its saved work, also of an interrupted attempt."""
    refs.delete(repo, f"refs/heads/{task.branch}")
    cleanup.forget(repo, task.id)
    saved = [each for each in reversed(snapshots.saved(repo)) if each.label == _WORK.format(task.id)]
    told = (
        "The work is saved until {0.until}. To put all the files back as they were: harness rollback {0.id}"
    )
    return [*map(told.format, saved), *notices]


def _leave(task: Task, *, unmerged: list[str], discard: bool) -> list[str]:
    """Save the task's branch, and end its checkout. Unmerged work stops this, unless `discard`."""
    repo, ref = task.repo, f"refs/heads/{task.branch}"
    git_state.require_not_rebasing(repo, task.branch)
    folder = repo.worktrees().get(task.branch)
    holder = Repo.at(folder) if folder else None
    tree = worktree.snapshot(holder) if holder else f"{ref}^{{tree}}"
    theirs = _persons_files(holder, task)
    edits = _uncommitted(holder, tree, theirs) if holder else []
    if (edits or unmerged) and not discard:
        reason = "The task holds work that is nowhere else. "
        reason += f"`--discard` keeps it for {snapshots.DAYS} days, as a snapshot."
        fix = f"harness abandon {task.id} --discard"
        detail = "\n".join([*unmerged, *edits])
        raise Refusal([for_agent("unmerged", "worktree", "state", reason, fix, detail)], id=task.id)
    if not repo.commit_id(ref):
        return []
    if holder:
        detached.end(holder)
        cleanup.require_nested_repos_settled(holder, task.id, task.target.tip, ())
    base = repo.merge_base(task.target.tip, ref) or task.target.tip
    drafts = cleanup.other_drafts(repo, task.id, base, tree)
    label = _WORK.format(task.id) if edits or unmerged else f"Before ending {task.id}"
    snapshots.take(holder or repo, label, tree, ref)
    notices = worktree.keep_only_staged(holder, tree) if holder else []
    if holder and not cleanup.is_ours(repo, holder.root, task.id):
        lasting = [file for file in trees.diff(repo, base, tree) if file.path.startswith(_LASTING)]
        goal = repo.commit_id(f"refs/heads/{task.target.name}") or task.target.tip
        staying = persons_edits.moved(repo, theirs, base, goal)
        staying |= {file.path: file.new for file in (*lasting, *drafts)}
        return notices + _return_to_target(holder, task, tree, staying)
    notices += cleanup.keep_drafts(Repo.at(repo.main_root) if holder else repo, drafts, task.id)
    if place := folder or checkouts.vanished_worktrees(repo, BRANCH_PREFIX).get(task.branch):
        notices += cleanup.remove_worktree(repo, Path(place), task.id, theirs)[1]
    return notices


def _uncommitted(holder: Repo, tree: str, theirs: dict[str, Entry | None]) -> list[str]:
    """A line for each edit that would go with the task's checkout."""
    return [
        f"{file.status} {file.path}"
        for file in trees.compare(holder, "HEAD", tree).files
        if theirs.get(file.path, ...) != file.new and not listing.is_worktree(holder, file.path)
    ]


def _persons_files(holder: Repo | None, task: Task) -> dict[str, Entry | None]:
    if holder:
        with suppress(HarnessError):  # a task that is too broken to be read can still be ended
            work = standing.of(holder, Task(holder, task.id, running=True), trees_needed=False)
            persons, base = work.persons, work.change.base
            old = trees.entries(holder, base, *persons.edits) if persons.edits else {}
            shared = [
                FileChange(path, old.get(path), None) for path in persons.edits if path not in persons.unknown
            ]
            return persons_edits.alone(holder, shared, persons.edits) | persons.theirs
    return task.start.left_alone if task.start else {}


def _return_to_target(repo: Repo, task: Task, tree: str, staying: dict[str, Entry | None]) -> list[str]:
    """Leave the task's branch with none of its work. What is `staying` never leaves the files."""
    target = Task(repo, task.id, running=True).target
    name = target.name
    local = repo.commit_id(f"refs/heads/{name}")
    tip = local or target.tip
    step = trees.diff(repo, tree, trees.edit(repo, f"{tip}^{{tree}}", staying))
    notices = worktree.put(repo, {file.path: file.new for file in step})
    worktree.stage(repo, {file.path: file.old for file in trees.diff_index(repo, tip)})
    if name in repo.worktrees():
        refs.detach_head(repo, tip)
    elif local:
        refs.attach_head(repo, f"refs/heads/{name}", f"harness: end {task.id}")
    else:  # git makes the branch, and has it follow the remote's
        refs.detach_head(repo, tip)
        checkouts.switch(repo, name)
    if task.ended and repo.branch:  # bring the merged work back into view; the user's own commits stop this
        with suppress(GitError):
            checkouts.fast_forward(repo, target.tip)
    return notices
