"""What stays of a task once it has ended: its contract and a short receipt."""

from typing import Literal

import msgspec

from harness.done.records import FORMAT_VERSION, Note, Verdict, Waiver, mask_prose
from harness.errors import UsageError
from harness.git import history
from harness.git.repo import Repo

FILE = "receipt.json"
TRAILER = "Harness-Task"  # names the task in the commit that lands it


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


def task_of(repo: Repo, commit: str) -> str:
    """The task that `commit` finished; empty for any other commit."""
    return history.trailer(repo, TRAILER, commit)
