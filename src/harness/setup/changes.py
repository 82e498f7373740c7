"""From additions to changed files: planned first, then written by rename, each with a backup."""

import os
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec

from harness import files
from harness.setup import exact_text
from harness.setup.additions import Addition, holds_hook
from harness.setup.exact_text import UnusableError, decoded, encoded

_LEDGER_VERSION = 1
_LEDGER = "backups/originals.json"


class Ledger(msgspec.Struct):
    """How files and folders were before the harness first touched them, which only this machine knows.

    Paths and texts are kept as bytes, since either may be other than UTF-8.
    """

    version: int = _LEDGER_VERSION
    originals: dict[bytes, bytes] = {}
    empty_folders: set[bytes] = set()  # those that the user had, which must stay
    taken_out: set[bytes] = set()  # hook files: tells one that was uninstalled from one that was lost

    @classmethod
    def load(cls, state: Path) -> "Ledger":
        try:
            return msgspec.json.decode((state / _LEDGER).read_bytes(), type=cls)
        except (OSError, msgspec.DecodeError):
            return cls()

    def save(self, state: Path) -> None:
        files.write(state / _LEDGER, msgspec.json.encode(self))

    def original(self, path: Path) -> str | None:
        saved = self.originals.get(os.fsencode(path))
        return None if saved is None else decoded(saved)

    def keep_original(self, path: Path, text: str | None) -> None:
        """`text` is None when there was no file."""
        if text is not None:
            self.originals[os.fsencode(path)] = encoded(text)
            return
        self.originals.pop(os.fsencode(path), None)
        folder = next(parent for parent in path.parents if parent.is_dir())
        if not any(folder.iterdir()):
            self.empty_folders.add(os.fsencode(folder))

    def was_taken_out(self, hook_file: Path) -> bool:
        return os.fsencode(hook_file) in self.taken_out


class Site(msgspec.Struct, frozen=True):
    """Where the harness is installed: a repository, or with `user` the home folder."""

    root: Path
    state: Path  # holds the backups and the format-on-edit switch
    user: bool = False

    def name(self, path: Path) -> str:
        if not path.is_relative_to(self.root):
            return str(path)
        return ("~/" if self.user else "") + path.relative_to(self.root).as_posix()


class FileChange(msgspec.Struct, frozen=True):
    """`before` and `after` are None where there is no file."""

    path: Path
    before: str | None
    after: str | None
    # `kept`: it holds the user's edits. `skipped`: it needs repair.
    left_alone: Literal["", "kept", "skipped"] = ""
    reason: str = ""
    first: bool = False  # nothing of ours was in it before

    @property
    def differs(self) -> bool:
        return self.before != self.after

    @property
    def action(self) -> str:
        if not self.differs:
            return self.left_alone or "unchanged"
        return "created" if self.before is None else "removed" if self.after is None else "updated"


def installing(site: Site, additions: Mapping[Path, Addition], *, force: bool = False) -> list[FileChange]:
    planned = []
    for path, addition in additions.items():
        try:
            planned.append(_installation(site, path, addition, force))
        except UnusableError as error:
            planned.append(skipped(site, path, error))
    return planned


def removing(site: Site, additions: Mapping[Path, Addition], *, force: bool = False) -> list[FileChange]:
    ledger, planned = Ledger.load(site.state), []
    for path, addition in additions.items():
        try:
            planned.append(_removal(site, path, addition, force, ledger.original(path)))
        except UnusableError as error:
            if _may_hold_ours(path):
                planned.append(skipped(site, path, error))
    return [change for change in planned if change.action != "unchanged"]


def apply(site: Site, changes: Iterable[FileChange]) -> Path | None:
    """Make the changes, and give the folder that holds each file as it was, if any was there."""
    due = [change for change in changes if change.differs]
    if not due:
        return None
    ledger = Ledger.load(site.state)
    backups = site.state / "backups" / f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}"
    backups.parent.mkdir(mode=0o700, parents=True, exist_ok=True)  # settings can hold keys
    for change in due:
        _remember(ledger, change)
        if change.before is not None:
            inside = site.root if change.path.is_relative_to(site.root) else change.path.anchor
            files.write(backups / change.path.relative_to(inside), change.before)
    ledger.save(site.state)
    for change in due:
        if change.after is None:
            files.remove(os.path.realpath(change.path))
            remove_empty_folders(site, change.path.parent, ledger)
        else:
            files.write(change.path, change.after)
    return backups if backups.exists() else None


def remove_empty_folders(site: Site, folder: Path, ledger: Ledger) -> None:
    with suppress(OSError):  # the first one that is not empty ends it
        while folder != site.root and os.fsencode(folder) not in ledger.empty_folders:
            folder.rmdir()
            folder = folder.parent


def _installation(site: Site, path: Path, addition: Addition, force: bool) -> FileChange:
    before = _read(site, path)
    text = before or ""
    first = addition.removed(text) == text
    if addition.edited(text) and not force:
        why = "it is a file of yours, under a name that the harness uses" if first else "it holds your edits"
        return FileChange(path, before, before, "kept", f"{site.name(path)}: {why}", first)
    return FileChange(path, before, addition.added(text) or None, first=first)


def _removal(site: Site, path: Path, addition: Addition, force: bool, original: str | None) -> FileChange:
    before = _read(site, path)
    text = before or ""
    if addition.removed(text) == text:
        return FileChange(path, before, before)
    if addition.edited(text) and not force:
        return FileChange(path, before, before, "kept", f"{site.name(path)}: it holds your edits")
    if original is None:
        return FileChange(path, before, addition.removed(text) or None)
    rest = addition.removed(text, original)
    # Removal cannot tell `[]` from `[ ]`, so a file that the user has not changed since goes back as it was.
    untouched = rest == addition.removed(addition.added(original), original)
    return FileChange(path, before, original if untouched else rest)


def skipped(site: Site, path: Path, error: UnusableError) -> FileChange:
    name = site.name(error.culprit or path)
    where = f"{name}:{error.line}" if error.line else name
    return FileChange(path, None, None, "skipped", f"{where}: {error}")


def _may_hold_ours(path: Path) -> bool:
    try:
        return path.is_file() and b"harness" in path.read_bytes()
    except OSError:
        return True


def _read(site: Site, path: Path) -> str | None:
    """A link to the user's dotfiles is followed. A cloned one must not aim our text at just any file."""
    real = Path(os.path.realpath(path))
    inside = real.is_relative_to(site.root) and ".git" not in real.relative_to(site.root).parts
    same_kind = real.suffix == path.suffix and (real.is_file() or not path.is_symlink())
    if not (site.user or inside or (same_kind and ".git" not in real.parts)):
        raise UnusableError(f"a link leads out of the repository, to {real}")
    return exact_text.read(path)


def _remember(ledger: Ledger, change: FileChange) -> None:
    if holds_hook(change.after or ""):
        ledger.taken_out.discard(os.fsencode(change.path))
    elif holds_hook(change.before or ""):
        ledger.taken_out.add(os.fsencode(change.path))
    if change.first:
        ledger.keep_original(change.path, change.before)
