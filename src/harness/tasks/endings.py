"""Whether a task has ended, and what this clone keeps of those whose receipt the target does not show."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from harness import files
from harness.bookkeeping import ARCHIVE
from harness.done import records
from harness.git import history, trees
from harness.git.repo import Repo
from harness.locate import BRANCH_PREFIX
from harness.tasks import receipts

Outcome = Literal["completed", "abandoned"]
OUTCOMES: tuple[Outcome, ...] = ("completed", "abandoned")


def folder(repo: Repo, outcome: Outcome, task_id: str = "") -> Path:
    return repo.local_state / outcome / task_id


def awaiting_merge(repo: Repo, task_id: str) -> Path:
    """Holds the spec and the receipt of a pull request, where git ignores the archive."""
    return records.seals_folder(repo, task_id) / "archive"


def record_sending(repo: Repo, task_id: str, branch: str) -> None:
    """For a task that has landed on a person's branch: the first pull request that held it."""
    if folder(repo, "completed", task_id).is_dir() and not sent_from(repo, task_id):
        files.write(folder(repo, "completed", task_id) / "sent", branch)


def sent_from(repo: Repo, task_id: str) -> str:
    file = folder(repo, "completed", task_id) / "sent"
    return files.read_text(file) if file.exists() else ""


def landed_on(repo: Repo, ids: Sequence[str], refs: Sequence[str]) -> set[str]:
    """The tasks that have landed in this clone, or have reached one of `refs`, however they were merged."""
    wanted = [(task_id, ref) for ref in refs for task_id in ids]
    found = repo.read_objects(f"{ref}:{ARCHIVE}/{task_id}/{receipts.FILE}" for task_id, ref in wanted)
    return {
        task_id
        for (task_id, ref), receipt in zip(wanted, found, strict=True)
        if receipt or folder(repo, "completed", task_id).is_dir() or _is_merged(repo, task_id, ref)
    }


def _is_merged(repo: Repo, task_id: str, ref: str) -> bool:
    """With no receipt to look for. A squash merge may keep the trailer, and always keeps the change."""
    branch = f"refs/heads/{BRANCH_PREFIX}{task_id}"
    if not awaiting_merge(repo, task_id).is_dir() or not repo.merge_base(ref, branch):
        return False
    if history.messages_matching(repo, f"{receipts.TRAILER}: {task_id}[[:space:]]*$", [ref, f"^{branch}"]):
        return True
    if receipts.task_of(repo, branch) != task_id:
        return False
    return history.has_patch(repo, ref, branch) or trees.adds_nothing(repo, ref, branch)
