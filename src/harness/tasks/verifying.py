"""The gate of `finish`, for CI: the base's config judges the commit that is checked out."""

import msgspec

from harness import bookkeeping, config
from harness.bookkeeping import ARCHIVE, TASKS
from harness.done.records import Approval, Verdict, Waiver
from harness.done.work import Work
from harness.errors import UsageError
from harness.git import history, trees, worktree
from harness.git.repo import Repo
from harness.git.trees import Change
from harness.globs import covers
from harness.lab.lab import Announce, silent
from harness.locate import CONFIG
from harness.spec import LEVELS, Spec, Story
from harness.tasks import checking, lookup, receipts
from harness.tasks.base import merge_result
from harness.tasks.task import Task


class Verification(msgspec.Struct, frozen=True):
    work: Work
    tasks: list[str]
    recorded: list[str]
    """Approvals, verdicts and waivers. CI has no seals, so it can only list them."""


def verify(repo: Repo, base: str, announce: Announce = silent) -> Verification:
    tip = repo.commit_id(base)
    if tip is None:
        raise UsageError(
            f"`{base}` is not a commit here.", "git fetch origin, then harness verify --base origin/main"
        )
    judge = config.at(repo, tip)
    if judge is None:  # the change that adopts the harness has no earlier config to answer to
        if not (repo.path / CONFIG).exists():
            raise UsageError(f"Neither `{base}` nor this checkout has {CONFIG}.", "harness init")
        judge = config.in_work_tree(repo)
    fork = repo.merge_base(tip, "HEAD")
    if fork is None:
        raise UsageError(f"This checkout shares no history with `{base}`.", "git fetch --unshallow")
    tree = worktree.snapshot(repo)
    change = trees.compare(repo, fork, tree)
    mentioned = _tasks_in(repo, fork, tree)
    tasks = mentioned if change.files else []  # a change that only queues tasks has no work to judge
    claims = [claim for task in tasks for claim in task.claims]
    # An approval that is already on the base has passed the forge's review, and the branch cannot change it.
    sources = [at_base if (at_base := Task(repo, task.id, ref=tip)).approval else task for task in tasks]
    work = Work(
        repo=repo,
        config=judge,
        change=change,
        work_tree=tree,
        records=claims,
        task=tasks[0].id if tasks else "",
        contract=_joined([task.contract for task in sources], change.paths),
        notes=[note for task in tasks for note in task.notes],
        memories=[file for file in trees.diff(repo, fork, tree, bookkeeping.MEMORY) if file.new],
        in_ci=True,
        reviewed_apart=len(tasks) > 1 and _finished_one_by_one(repo, change, tasks),
        tampered=tuple(task.id for task in sources if not _matches_its_record(task)),
    )
    work = msgspec.structs.replace(work, tested_as=merge_result(work, tip, base))
    recorded = [line for task in mentioned for line in _recorded(task)]
    return Verification(
        checking.run_checks(work, fresh=True, announce=announce), [task.id for task in tasks], recorded
    )


def _finished_one_by_one(repo: Repo, change: Change, tasks: list[Task]) -> bool:
    """Whether the change is only these tasks' finishes. Each was reviewed alone; none for their sum."""
    finishes = {}
    for task in tasks:  # a squash merge may have replaced the commit's message, but it keeps the receipt
        commit = history.last_to_change(repo, change.base, "HEAD", f"{ARCHIVE}/{task.id}/{receipts.FILE}")
        if not commit or not task.receipt:
            return False
        finishes[commit] = trees.compare(repo, f"{commit}^", commit)
        if finishes[commit].diff_id != task.receipt.diff:
            return False
    newest_first = history.between(repo, change.base, "HEAD", topological=True)
    in_order = (each.id for each in reversed(newest_first) if each.id in finishes)
    written = {file.path: file.new for commit in in_order for file in finishes[commit].files}
    return all(written.get(file.path, ...) == file.new for file in change.files)


def _matches_its_record(task: Task) -> bool:
    record = task.approval or task.receipt
    return record is not None and record.contract == task.contract.hash


def _tasks_in(repo: Repo, fork: str, tree: str) -> list[Task]:
    """The tasks that the change finishes or works on. A draft that came along is not one."""
    touched = [file.path.split("/") for file in trees.diff(repo, fork, tree, TASKS, ARCHIVE) if file.new]
    ids = {names[2] for names in touched if len(names) > 3} | {repo.branch.partition("harness/")[2]}
    named = (Task(repo, task_id) for task_id in sorted(ids - {""}))
    tasks = [
        each for each in named if (each.receipt.outcome == "completed" if each.receipt else each.approval)
    ]
    if any(task.receipt for task in tasks):  # then those that are merely approved were only queued
        tasks = [task for task in tasks if task.receipt or task.branch == repo.branch]
    for task in tasks:
        if not lookup.is_id(task.id):
            raise UsageError(
                f"`{task.id}` cannot be a task's id.", "Rename its folder, with letters and digits."
            )
    return tasks


def _joined(contracts: list[Spec], paths: list[str]) -> Spec | None:
    """Several tasks in one change are held to all of their criteria, within all of their scopes."""
    if len(contracts) < 2:
        return contracts[0] if contracts else None
    replace = msgspec.structs.replace
    stories = [
        Story(
            f"{number}-{story.id}",
            story.title,
            tuple(replace(c, id=f"{number}-{c.id}") for c in story.criteria),
        )
        for number, contract in enumerate(contracts, 1)
        for story in contract.stories
    ]
    scope = [entry for contract in contracts for entry in contract.scope]
    # One task's exclusion must not take a path from another.
    scope += [p for p in paths if not covers(scope, p) and any(covers(each.scope, p) for each in contracts)]
    return Spec(
        title="; ".join(contract.title for contract in contracts),
        level=max((each.planned_level for each in contracts), key=LEVELS.index),
        scope=tuple(scope),
        stories=tuple(stories),
        changing_tests=tuple(test for contract in contracts for test in contract.changing_tests),
        prose={name: text for contract in contracts for name, text in contract.prose.items()},
    )


def _recorded(task: Task) -> list[str]:
    lines = [f"approval by {task.receipt.approved_by}"] if task.receipt else []
    for claim in task.claims:
        if isinstance(claim, Approval):
            lines.append(f"approval by {claim.by}")
        elif isinstance(claim, Verdict):
            lines.append(f"{claim.kind} verdict by {claim.by} ({'approve' if claim.approved else 'reject'})")
        elif isinstance(claim, Waiver):
            lines.append(f"waiver of {claim.finding} by {claim.by} ({claim.reason})")
    return [f"{task.id}: {line}: recorded, not verified" for line in lines]
