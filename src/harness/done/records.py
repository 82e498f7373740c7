"""What was decided about a task, one small file each.

A record in the task's folder travels with the branch, and anyone could have written it: it is a claim.
Its seal is a copy in the git folder, made only when a person acted or the harness itself observed it.
"""

import os
from pathlib import Path
from typing import ClassVar, Literal, TypeVar

import msgspec

from harness import events, files
from harness.bookkeeping import TASKS
from harness.errors import UsageError
from harness.git.repo import Repo
from harness.git.trees import Entry, FileChange, digest
from harness.lab import included
from harness.redaction import redact

Shape = TypeVar("Shape")
FORMAT_VERSION = 1
# The owner of records that hold for the whole repository.
_PROSE = frozenset(("reason", "question", "summary", "findings", "text"))


class _Record(msgspec.Struct, frozen=True, kw_only=True, tag_field="record", tag=str.lower):
    version: int = FORMAT_VERSION
    at: str = msgspec.field(default_factory=events.now)
    by: str = ""

    def __post_init__(self) -> None:
        mask_prose(self)


def mask_prose(record: msgspec.Struct) -> None:
    """Records are committed, so their free text is masked as it is written, and again as it is read."""
    for name in _PROSE.intersection(record.__struct_fields__):
        text = getattr(record, name)
        masked = redact(text) if isinstance(text, str) else tuple(map(redact, text))
        msgspec.structs.force_setattr(record, name, masked)


class Approval(_Record, frozen=True, kw_only=True):
    target: str
    contract: str
    """The hash of the spec."""
    spec: str
    shared: bool = False
    """It reached this clone on the remote's target branch, so that is what the work is tested against."""


class Start(_Record, frozen=True, kw_only=True):
    root: str
    left_alone: dict[str, Entry | None] = {}
    """The user's uncommitted edits outside the scope. While unchanged, they are no part of the task."""
    overlooked: tuple[str, ...] = ()
    """The files that git was told to overlook. Their edits are left alone inside the scope too."""


class Base(_Record, frozen=True, kw_only=True):
    """Where a task begins and where it lands. The commit that adds it is the first of the task's own."""

    commit: str
    onto: tuple[str, ...] = ()
    """The branch that it lands on, then each that takes that one's place. After them comes the target."""
    taken: str = ""
    """The newest of the commits that were made before the task, and are its work all the same."""


class Ownership(_Record, frozen=True, kw_only=True):
    """A person's word on edits that were, or may have been, theirs."""

    edits: tuple[FileChange, ...]
    choice: Literal["keep", "land", "agent"]


class Waiver(_Record, frozen=True, kw_only=True):
    finding: str
    facts: str
    reason: str
    level: str = ""
    failures: tuple[str, ...] | msgspec.UnsetType = msgspec.UNSET
    """Of a gate that is red at the base: its command, and the tests and steps that may go on failing."""


class Verdict(_Record, frozen=True, kw_only=True):
    kind: Literal["review", "security", "acceptance", "person"]
    subject: str
    """The diff, goal and criteria that it was given for."""
    approved: bool
    summary: str
    findings: tuple[str, ...] = ()


class Halt(_Record, frozen=True, kw_only=True):
    state: Literal["blocked", "reopen_required"]
    reason: str
    question: str = ""
    fix: str = ""


class Resume(_Record, frozen=True, kw_only=True):
    halts: tuple[str, ...] = ()
    """The times of the halts that it lifts, since another machine's clock may be ahead of ours."""


class Note(_Record, frozen=True, kw_only=True):
    kind: Literal["note", "decision", "blocker", "next", "resolved"]
    text: str
    code: str = ""
    """The state of the code when it was written, which tells when a next step is out of date."""
    finding: str | msgspec.UnsetType = msgspec.UNSET
    """With `gaps`, what it gives a reason for."""
    gaps: tuple[str, ...] | msgspec.UnsetType = msgspec.UNSET


class HeldTest(msgspec.Struct, frozen=True):
    KEEP: ClassVar[str] = "keep"

    requirement: str
    path: str
    text: str

    @property
    def pins(self) -> bool:
        """Whether the test is of behaviour that must stay, and so passes on the base."""
        return self.requirement == self.KEEP

    @property
    def key(self) -> str:
        return digest(self.text)[:12]


class Holdout(_Record, frozen=True, kw_only=True):
    """What a tester wrote. It is only ever a seal, so it stays out of the implementer's tree."""

    contract: str
    """Its `requirements`."""
    tests: tuple[HeldTest, ...]


Record = Approval | Start | Base | Ownership | Waiver | Verdict | Halt | Resume | Note | Holdout


def encode(value: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value), indent=2) + b"\n"


def decode(data: bytes, name: str) -> Record | None:
    """The record in a file, or None for a file that holds none."""
    try:
        fields = msgspec.json.decode(data.removeprefix(b"\xef\xbb\xbf"), type=dict)
        if isinstance(fields.get("version"), int) and fields["version"] > FORMAT_VERSION:
            raise UsageError(f"{name} was written by a newer harness.", "Upgrade the harness.")
        record: Record = msgspec.convert(fields, Record)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return None
    return record


def file_name(record: Record) -> str:
    return f"{type(record).__name__.lower()}-{digest(record)[:10]}.json"


def seals_folder(repo: Repo, task: str) -> Path:
    return repo.local_state / "seals" / task


def write(repo: Repo, task: str, record: Record) -> None:
    _store(repo, repo.path / TASKS / task, record)


def seal(repo: Repo, task: str, record: Record) -> None:
    _store(repo, seals_folder(repo, task), record)


def _store(repo: Repo, folder: Path, record: Record) -> None:
    if _PROSE.intersection(record.__struct_fields__):  # it may quote an env file that nothing has read yet
        included.mask_values(repo)
        mask_prose(record)
    files.write(folder / file_name(record), encode(record))


def add(repo: Repo, task: str, record: Record) -> None:
    """Seal a record, and put it in the task's folder for other clones to see."""
    seal(repo, task, record)
    if (repo.path / TASKS / task).is_dir():
        write(repo, task, record)


def read_folder(folder: Path) -> list[Record]:
    try:
        names = [name for name in os.listdir(folder) if name.endswith(".json")]
    except (FileNotFoundError, NotADirectoryError):
        return []
    return in_order([decode((folder / name).read_bytes(), str(folder / name)) for name in names])


def sealed(repo: Repo, task: str) -> list[Record]:
    return read_folder(seals_folder(repo, task))


def load(file: Path, shape: type[Shape]) -> Shape | None:
    """The value in a JSON file that can be done without. None when it is missing or damaged."""
    try:
        return msgspec.json.decode(file.read_bytes(), type=shape)
    except (OSError, ValueError, msgspec.DecodeError):
        return None


def in_order(found: list[Record | None]) -> list[Record]:
    return sorted(filter(None, found), key=lambda record: record.at)
