"""Where the work in a checkout stands, from its facts and from what the last check stored."""

from msgspec.structs import replace

from harness import checks, config
from harness.bookkeeping import MEMORY
from harness.checks import evidence
from harness.done import records
from harness.done.work import Persons, Work
from harness.git import exports, listing, trees, worktree
from harness.git.repo import Repo
from harness.git.trees import Entry, FileChange
from harness.locate import NO_TASK
from harness.tasks import person, persons_edits, sessions, target, turns
from harness.tasks.base import Fork, fork, shared_with
from harness.tasks.task import Task


def of(repo: Repo, task: Task | None, *, trees_needed: bool = True) -> Work:
    """The work in a checkout. It runs none of the repository's commands, so hooks may call it.

    Without `trees_needed` it is quicker, but the change and the work tree have no tree to read from.
    """
    goal = task.target if task else target.without_task(repo)
    turn = None if task or not goal.tip else turns.under_way(repo)
    forked = fork(task) if task else Fork(turns.base(repo, turn) if turn else _base_between_turns(repo, goal))
    base = forked.commit
    seen = worktree.scan(repo)
    tree = work_tree = worktree.snapshot(repo, seen) if trees_needed else ""
    differences = trees.diff(repo, base, tree) if tree else worktree.changes_since(repo, base, seen)
    left_out = {file.path: file.old for file in _other_worktrees(repo, differences)}
    differences = _with_versions(differences, left_out)
    persons = persons_edits.sort_out(task, base, differences) if task else Persons()
    differences = _with_versions(differences, persons.left_out)
    tree = tree and trees.edit(repo, tree, left_out | persons.left_out)
    if turn:
        theirs, unknown = persons_edits.in_turn(repo, base, differences)
        persons = Persons(in_base=list(theirs), unknown=unknown)
        if theirs:  # the agent builds on them
            base = exports.commit(repo, trees.edit(repo, base, theirs), base)
            differences = _with_versions(differences, theirs, side="old")
    work = Work(
        repo=repo,
        config=goal.config,
        change=trees.without_bookkeeping(base, tree, differences),
        work_tree=work_tree,
        persons=persons,
        turn_base=forked.commit if turn else "",
        has_turn_commits=bool(turn) and forked.commit != sessions.head(repo),
        by_agent=bool(person.agent_mark()),
        shared_records=records.sealed(repo, NO_TASK),
        memories=[file for file in differences if file.new and file.path.startswith(f"{MEMORY}/")],
    )
    if task:
        work = replace(
            work,
            task=task.id,
            records=task.sealed,
            contract=task.contract,
            contract_text=task.approval.spec if task.approval else "",
            approved=task.approved_here,
            reads_differently=task.reads_differently,
            revision=task.revision,
            halt=task.halt,
            wrong_base=forked.finding,
            overlooked=frozenset([*seen.overlooked, *(task.start.overlooked if task.start else ())]),
            notes=task.notes,
            finished_diff=task.receipt.diff if task.receipt else "",
        )
    return _with_stored_outcome(work)


def _base_between_turns(repo: Repo, goal: target.Target) -> str:
    """What the last turn committed and left failing is still a change, and no old failure of the base."""
    shared = shared_with(repo, goal)
    start = turns.unsettled(repo, shared)
    return turns.base(repo, start) if start and shared == repo.head else shared


def as_next_base(repo: Repo) -> Work:
    """The checkout's files as the base that a task would find once they are committed, with no change."""
    tree = worktree.snapshot(repo)
    head = repo.commit_id("HEAD")
    base = head if head and repo.tree_id(head) == tree else exports.commit(repo, tree, head or "")
    work = Work(
        repo=repo,
        config=config.in_work_tree(repo),
        change=trees.Change(base, tree, ()),
        shared_records=records.sealed(repo, NO_TASK),
    )
    return _with_stored_outcome(work)


def with_new_records(work: Work) -> Work:
    """The same code, after a verdict or waiver was recorded."""
    own = records.sealed(work.repo, work.task) if work.task else []
    return checks.concluded(replace(work, records=own, shared_records=records.sealed(work.repo, NO_TASK)))


def _with_stored_outcome(work: Work) -> Work:
    return checks.concluded(replace(work, outcome=evidence.stored(work)))


def _other_worktrees(repo: Repo, differences: list[FileChange]) -> set[FileChange]:
    nested = (file for file in differences if file.new and file.new.mode == trees.SUBMODULE)
    return {file for file in nested if listing.is_worktree(repo, file.path)}


def _with_versions(
    differences: list[FileChange], versions: dict[str, Entry | None], side: str = "new"
) -> list[FileChange]:
    found = (
        replace(file, **{side: versions[file.path]}) if file.path in versions else file
        for file in differences
    )
    return [file for file in found if file.old != file.new]
