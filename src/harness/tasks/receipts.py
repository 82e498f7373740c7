"""Whether a task has ended, and what stays of it: its contract and a short receipt."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import msgspec

from harness import files
from harness.bookkeeping import ARCHIVE
from harness.done import records
from harness.done.records import FORMAT_VERSION, Note, Verdict, Waiver, mask_prose
from harness.errors import UsageError
from harness.git import history, trees
from harness.git.repo import Repo
from harness.locate import BRANCH_PREFIX

FILE = "receipt.json"
TRAILER = "Harness-Task"  # names the task in the commit that lands it


Ending = Literal["completed", "abandoned"]
ENDINGS: tuple[Ending, ...] = ("completed", "abandoned")


class Receipt(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    version: int
    outcome: Literal["completed", "abandoned"]
    at: str
    reason: str = ""
    level: str = ""
    contract: str = ""
    text: str = ""
    """A digest of the spec's text, which does not depend on how a version reads it."""
    approved_by: str = ""
    base: str = ""
    diff: str = ""
    checks: dict[str, str] = {}
    """The status of each command, as run on the tree that landed."""
    unproved: tuple[str, ...] = ()
    """Evidence that was missing, such as that no test ran."""
    vouchers: dict[str, list[str]] = {}
    """What vouched for the goal and for each criterion, and who wrote that. An empty list is unverified."""
    records: tuple[Verdict | Waiver | Note, ...] = ()

    def __post_init__(self) -> None:
        mask_prose(self)


def decode(data: bytes, name: str) -> Receipt:
    try:
        receipt = msgspec.json.decode(data, type=Receipt)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        if b"\n<<<<<<< " in b"\n" + data:
            fix = f"git checkout --ours -- :/{name} && git add :/{name}"
            raise UsageError(f"{name} has a merge conflict. Either side will do.", fix) from None
        raise UsageError(f"{name} is not a receipt: {error}.", f"git log -- {name}") from None
    if receipt.version > FORMAT_VERSION:
        raise UsageError(f"{name} was written by a newer harness.", "Upgrade the harness.")
    return receipt


def finishing_commits(repo: Repo, tips: Sequence[str], task_id: str = "") -> set[str]:
    """The commits of `tips` that finished this task, or with no id any task."""
    pattern = f"^{TRAILER}: {task_id}[[:space:]]*$" if task_id else f"^{TRAILER}: "
    return set(history.messages_matching(repo, pattern, tips))


def task_of(repo: Repo, commit: str) -> str:
    """The task that `commit` finished; empty for any other commit."""
    return history.trailer(repo, TRAILER, commit)


def folder(repo: Repo, outcome: Ending, task_id: str = "") -> Path:
    return repo.local_state / outcome / task_id


def made_here(repo: Repo, task_id: str) -> Receipt | None:
    """This clone's own copy, of a task whose receipt the target does not show. No commit can alter it."""
    file = folder(repo, "completed", task_id) / FILE
    return decode(file.read_bytes(), str(file)) if file.exists() else None


def awaiting_merge(repo: Repo, task_id: str) -> Path:
    """Holds the spec and the receipt of a pull request, where git ignores the archive."""
    return records.seals_folder(repo, task_id) / "archive"


def record_sending(repo: Repo, task_id: str, branch: str) -> None:
    """Note the first branch from which a task was sent, once it has landed on a person's branch."""
    if folder(repo, "completed", task_id).is_dir() and not sent_from(repo, task_id):
        files.write(folder(repo, "completed", task_id) / "sent", branch)


def sent_from(repo: Repo, task_id: str) -> str:
    file = folder(repo, "completed", task_id) / "sent"
    return files.read_text(file) if file.exists() else ""


def landed_on(repo: Repo, ids: Sequence[str], refs: Sequence[str]) -> set[str]:
    """The tasks that have landed in this clone, or have reached one of `refs`, however they were merged."""
    wanted = [(task_id, ref) for ref in refs for task_id in ids]
    found = repo.read_objects(f"{ref}:{ARCHIVE}/{task_id}/{FILE}" for task_id, ref in wanted)
    return {
        task_id
        for (task_id, ref), receipt in zip(wanted, found, strict=True)
        if receipt or folder(repo, "completed", task_id).is_dir() or _is_merged(repo, task_id, ref)
    }


def _is_merged(repo: Repo, task_id: str, ref: str) -> bool:
    """Whether a task with no receipt in the tree is merged. A squash keeps its change, maybe its trailer."""
    branch = f"refs/heads/{BRANCH_PREFIX}{task_id}"
    if not awaiting_merge(repo, task_id).is_dir() or not repo.merge_base(ref, branch):
        return False
    if history.messages_matching(repo, f"{TRAILER}: {task_id}[[:space:]]*$", [ref, f"^{branch}"]):
        return True
    if task_of(repo, branch) != task_id:
        return False
    return history.has_patch(repo, ref, branch) or trees.adds_nothing(repo, ref, branch)
