"""A finished task's move to the archive, with its receipt."""

import msgspec

from harness import events
from harness.bookkeeping import ARCHIVE, TASKS
from harness.done import records, vouchers
from harness.done.records import Verdict
from harness.done.work import Work
from harness.git import trees
from harness.git.trees import Change, Entry
from harness.tasks import receipts
from harness.tasks.merging import task_files_undone
from harness.tasks.receipts import Receipt
from harness.tasks.task import SPEC, Task


def archive_edits(work: Work, task: Task, merged: Change) -> dict[str, Entry | None]:
    """The edits that leave the target's task files as they are, but for this task's move to the archive."""
    repo = work.repo
    edits = task_files_undone(repo, merged)
    edits |= dict.fromkeys(trees.entries(repo, merged.base, f"{TASKS}/{task.id}"))
    assert task.approval
    contents = {
        SPEC: task.approval.spec.encode(),
        receipts.FILE: records.encode(_receipt(work, task, merged)),
    }
    return edits | {f"{ARCHIVE}/{task.id}/{name}": trees.store(repo, data) for name, data in contents.items()}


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
        unproved=(*work.outcome.unproved, *vouchers.caveats(work)),
        vouchers=vouchers.of(work),
        records=(*verdicts, *work.waivers_used, *task.notes),
    )
    # Finishing the same work again must give the same commit, or `ship` would push anew each time.
    same = task.receipt and task.receipt == msgspec.structs.replace(receipt, at=task.receipt.at)
    return task.receipt if task.receipt and same else receipt
