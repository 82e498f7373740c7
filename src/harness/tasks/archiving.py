"""A finished task's move to the archive, with its receipt."""

import msgspec

from harness import events
from harness.bookkeeping import ARCHIVE, TASKS
from harness.checks import scope
from harness.done import records, vouchers
from harness.done.records import Ownership, Verdict, Waiver
from harness.done.work import Work
from harness.git import listing, trees
from harness.git.trees import Change
from harness.tasks import receipts
from harness.tasks.merging import task_files_undone
from harness.tasks.receipts import Receipt
from harness.tasks.task import SPEC, Task
from harness.wording import some


def contents(work: Work, task: Task, merged: Change) -> dict[str, str]:
    """The files of the task's archive, by name."""
    assert task.approval
    return {SPEC: task.approval.spec, receipts.FILE: records.encode(_receipt(work, task, merged)).decode()}


def is_ignored(task: Task) -> bool:
    """That is how a team keeps the records out of its history."""
    return bool(listing.ignored_among(task.repo, [f"{ARCHIVE}/{task.id}/{receipts.FILE}"]))


def landing_tree(task: Task, merged: Change, archive: dict[str, str]) -> str:
    """It leaves the target's task files as they are, but for this task's move to the archive."""
    repo = task.repo
    edits = task_files_undone(repo, merged)
    edits |= dict.fromkeys(trees.entries(repo, merged.base, f"{TASKS}/{task.id}"))
    edits |= {
        f"{ARCHIVE}/{task.id}/{name}": trees.store(repo, text.encode()) for name, text in archive.items()
    }
    return trees.edit(repo, merged.tree, edits)


def _beyond_scope(work: Work, task: Task, merged: Change) -> list[Waiver]:
    """CI knows nothing of who edited what, so for it the person's word is a waiver."""
    if not work.persons.beyond_scope:
        return []
    said, paths = task.sealed_of(Ownership)[-1], work.persons.beyond_scope
    facts = scope.facts(merged, [*paths, *scope.strays(work)])
    return [
        Waiver(at=said.at, by=said.by, finding="scope", facts=facts, reason=f"Own edits of {some(paths)}")
    ]


def _receipt(work: Work, task: Task, merged: Change) -> Receipt:
    assert task.approval
    assert work.outcome
    subject = work.subject
    verdicts = [each for each in task.sealed_of(Verdict) if each.subject == subject]
    receipt = Receipt(
        version=records.FORMAT_VERSION,
        outcome="completed",
        at=events.now(),
        level=work.level.name,
        contract=task.contract.hash,
        text=trees.digest(task.approval.spec),
        approved_by=task.approval.by,
        base=merged.base,
        diff=merged.diff_id,
        checks={result.command: result.status for result in work.outcome.results},
        unproved=tuple(vouchers.missing(work)),
        vouchers=vouchers.of(work),
        records=(*verdicts, *work.waivers_used, *_beyond_scope(work, task, merged), *task.notes),
    )
    # Finishing the same work again must give the same commit, or `ship` would push anew each time.
    same = task.receipt and task.receipt == msgspec.structs.replace(receipt, at=task.receipt.at)
    return task.receipt if task.receipt and same else receipt
