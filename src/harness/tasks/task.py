"""One task, with its state computed from its files and seals."""

import os
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import msgspec

from harness import cache, config, files, spec
from harness.bookkeeping import ARCHIVE, TASKS
from harness.done import finding, records
from harness.done.records import Approval, Base, Halt, Note, Record, Resume, Start
from harness.errors import HarnessError, UsageError
from harness.git import trees
from harness.git.repo import Repo
from harness.git.trees import digest
from harness.locate import BRANCH_PREFIX
from harness.spec import EarlierSpec, Spec
from harness.tasks import receipts, target
from harness.tasks.receipts import Receipt
from harness.tasks.target import Target

Kind = TypeVar("Kind", bound=Record)
SPEC = "spec.md"


class Task:
    """A view of a task at one moment. Make a new one after writing to it."""

    def __init__(
        self, repo: Repo, id: str, *, running: bool = False, ref: str = "", ended: bool = False
    ) -> None:
        self.repo = repo  # the checkout that holds its files, unless `ref` names a commit that does
        self.id = id
        self.running = running
        self.ref = ref
        self.ended = ended

    def reloaded(self) -> "Task":
        return Task(self.repo, self.id, running=self.running, ref=self.ref, ended=self.ended)

    @property
    def branch(self) -> str:
        return BRANCH_PREFIX + self.id

    def aim(self, command: str) -> str:
        """A command for this checkout's task, made to work from the folder that we stand in."""
        return finding.aimed(command, self.id, self.repo.root)

    @property
    def folder(self) -> Path:
        return self.repo.path / TASKS / self.id

    @property
    def spec_path(self) -> Path:
        return next((each for each in reversed(self._homes) if each.is_dir()), self.folder) / SPEC

    @property
    def _homes(self) -> list[Path]:
        """The folders that may hold its files. A later one wins."""
        repo = self.repo
        ended = [receipts.folder(repo, each, self.id) for each in receipts.ENDINGS] if self.ended else []
        return [*ended, receipts.awaiting_merge(repo, self.id), repo.path / ARCHIVE / self.id, self.folder]

    @cached_property
    def files(self) -> dict[str, bytes]:
        """Its files by name, whether open, archived or abandoned."""
        if self.ref:
            return _committed_files([self])[0]
        return {
            file.name: file.read_bytes()
            for folder in self._homes
            if folder.is_dir()
            for file in folder.iterdir()
            if file.suffix in (".md", ".json")
        }

    @cached_property
    def text(self) -> str:
        """The spec as it stands, which may be a revision that nobody approved."""
        if SPEC in self.files:
            return files.decode(self.files[SPEC], self._spec_name)
        if self.approval:
            return self.approval.spec
        raise HarnessError(f"Task {self.id} has no {SPEC}.", f"harness abandon {self.id}", guard="spec")

    @property
    def _spec_name(self) -> str:
        return f"{TASKS}/{self.id}/{SPEC}"

    @cached_property
    def draft(self) -> Spec:
        if self.approval and self.text == self.approval.spec and self._approved[1]:
            return self._approved[0]
        from harness.spec import parsing

        if self.ended:  # nobody can mend it any more, so it is shown as far as it reads
            return parsing.read(self.text)[0]
        return parsing.parse(self.text, self._spec_name)

    @cached_property
    def contract(self) -> Spec:
        """The spec in force: the approved one, or the draft while there is none."""
        if self.approval:
            return self._approved[0]
        if self.receipt is None:
            return self.draft
        from harness.spec import parsing

        spec = parsing.read(self.text)[0]
        if self.receipt.contract in ("", spec.hash) or not self._is_as_finished(self.receipt, spec):
            return spec
        return EarlierSpec(**msgspec.structs.asdict(spec), recorded_hash=self.receipt.contract)

    def _is_as_finished(self, receipt: Receipt, spec: Spec) -> bool:
        """Whether a hash that differs from the receipt's comes from the reading, and not from an edit."""
        if receipt.text:
            return receipt.text == trees.digest(self.text)
        from harness.spec import drafting, parsing

        # The first receipts have no digest of the text. Every version reads the plain form alike.
        return bool(parsing.read(self.text)[1] or any(drafting.rewording(self.text, spec)))

    @cached_property
    def reads_differently(self) -> bool:
        """Whether this version refuses the approved text, or finds another contract in it."""
        return self.approval is not None and not self.ended and not self._approved[1]

    @cached_property
    def _approved(self) -> tuple[Spec, bool]:
        assert self.approval
        return _read_approved(self.repo, self.approval)

    @cached_property
    def revision(self) -> Spec | None:
        """An edit of the contract that waits for approval."""
        try:
            return self.draft if self.draft != self.contract else None
        except UsageError:  # a broken edit cannot switch the contract off; `approve` names the mistake
            return None

    @cached_property
    def sealed(self) -> list[Record]:
        return records.sealed(self.repo, self.id)

    @cached_property
    def claims(self) -> list[Record]:
        named = (name for name in self.files if name.endswith(".json") and name != receipts.FILE)
        found = [records.decode(self.files[name], f"{TASKS}/{self.id}/{name}") for name in named]
        return records.in_order([*found, *(self.receipt.records if self.receipt else ())])

    def sealed_of(self, kind: type[Kind]) -> list[Kind]:
        """The sealed records of one kind, oldest first."""
        return [record for record in self.sealed if isinstance(record, kind)]

    @cached_property
    def approval(self) -> Approval | None:
        """The newest sealed approval; in a clone that has none, the newest that is claimed."""
        found = self.sealed_of(Approval) or [claim for claim in self.claims if isinstance(claim, Approval)]
        return found[-1] if found else None

    @property
    def approved_here(self) -> bool:
        return bool(self.sealed_of(Approval)) and not self.reads_differently

    @property
    def start(self) -> Start | None:
        return next(reversed(self.sealed_of(Start)), None)

    @cached_property
    def base(self) -> Base | None:
        """The newest that is sealed; in a clone that did not start the task, the newest that is claimed."""
        found = self.sealed_of(Base) or [claim for claim in self.claims if isinstance(claim, Base)]
        return found[-1] if found else None

    @property
    def onto(self) -> tuple[str, ...]:
        return self.base.onto if self.base and self.running else ()

    @cached_property
    def notes(self) -> list[Note]:
        return list(dict.fromkeys(claim for claim in self.claims if isinstance(claim, Note)))

    @cached_property
    def receipt(self) -> Receipt | None:
        data = self.files.get(receipts.FILE)
        return receipts.decode(data, f"{ARCHIVE}/{self.id}/{receipts.FILE}") if data else None

    @cached_property
    def halts(self) -> list[Halt]:
        """Anyone's word stops a task. Only a person's sealed resume or approval lets it go on."""
        # Where nobody has approved it nothing runs anyway, so there the branch's word will do.
        trusted = self.sealed if self.sealed_of(Approval) else self.claims
        since = max((each.at for each in trusted if isinstance(each, Resume | Approval)), default="")
        lifted = {at for each in trusted if isinstance(each, Resume) for at in each.halts}
        halts = (record for record in (*self.claims, *self.sealed) if isinstance(record, Halt))
        return [halt for halt in halts if halt.at > since and halt.at not in lifted]

    @property
    def halt(self) -> Halt | None:
        return max(self.halts, key=lambda halt: halt.at, default=None)

    @cached_property
    def target(self) -> Target:
        """The branch that it builds and lands on."""
        return target.along(self.repo, self.trunk, self.onto)

    @property
    def is_on_trunk(self) -> bool:
        return self.target.name == self.trunk.name

    @cached_property
    def trunk(self) -> Target:
        """The repository's target, whose config judges it."""
        shared = any(approval.shared for approval in self.sealed_of(Approval))
        upstream = shared or receipts.FILE in self.files
        if self._aim.exists():
            upstream = self._aim.read_bytes().startswith(b"refs/remotes/")
        try:
            return target.named(self.repo, self.target_name, upstream=upstream)
        except target.Missing:
            if self.approved_here and (heir := self.new_target):
                reason = f"The target `{self.target_name}` is gone. A new approval aims the task at `{heir}`."
                raise target.Missing(reason, f"harness approve {self.id}", guard="config") from None
            raise

    def against(self, trunk: Target) -> "Task":
        """The task, set against another copy of the repository's target."""
        task = self.reloaded()
        task.trunk = trunk
        return task

    def keep_target(self) -> None:
        """Have later commands use the same copy of the target, or a fix would mend the wrong thing."""
        files.write(self._aim, self.trunk.ref)

    @property
    def _aim(self) -> Path:
        return records.seals_folder(self.repo, self.id) / "target"

    @cached_property
    def new_target(self) -> str:
        """The branch that has taken the place of its target, if one has."""
        return target.successor(self.repo, self.target_name)

    @property
    def target_name(self) -> str:
        sealed = self.sealed_of(Approval)
        return sealed[-1].target if sealed else config.in_work_tree(self.repo).target

    @property
    def state(self) -> str:
        if self.ended and self.receipt:
            return self.receipt.outcome
        if self.halt:
            return self.halt.state
        # Without a seal or a branch behind it, an approval file is only somebody's claim.
        return "running" if self.running else "approved" if self.approved_here else "draft"


def read_ahead(tasks: list[Task]) -> None:
    """Read the files of all that are not checked out in two calls to git, not two each."""
    committed = [task for task in tasks if task.ref]
    for task, contents in zip(committed, _committed_files(committed) if committed else [], strict=True):
        task.files = contents


def _committed_files(tasks: list[Task]) -> list[dict[str, bytes]]:
    repo = tasks[0].repo
    folders = repo.read_objects(f"{task.ref}:{home}/{task.id}" for task in tasks for home in (ARCHIVE, TASKS))
    listed = [_blobs(*folder) if folder else {} for folder in folders]
    named = [archived | current for archived, current in zip(listed[::2], listed[1::2], strict=True)]
    contents = dict(filter(None, repo.read_objects({blob for names in named for blob in names.values()})))
    return [{name: contents[blob] for name, blob in names.items()} for names in named]


def _blobs(tree_id: str, content: bytes) -> dict[str, str]:
    return {name: each.id for name, each in trees.listed(tree_id, content).items() if each.mode[:3] == "100"}


def _read_approved(repo: Repo, approval: Approval) -> tuple[spec.Spec, bool]:
    """The contract in an approval, and whether this version reads it as it was approved.

    The reading is cached, so that the stop hook and `status` parse no Markdown.
    """
    reader = [files.stamp(each) for each in os.scandir(spec.__path__[0]) if each.name.endswith(".py")]
    key = digest(approval.spec, sorted(filter(None, reader)))
    kept = cache.load(repo, "contracts", key, spec.Spec)
    if kept and kept.hash == approval.contract:
        return kept, True
    from harness.spec import parsing

    contract, mistake = parsing.read(approval.spec)
    if is_same := mistake is None and contract.hash == approval.contract:
        with suppress(OSError, UnicodeError):  # a read-only folder
            cache.store(repo, "contracts", key, contract)
    return contract, is_same
