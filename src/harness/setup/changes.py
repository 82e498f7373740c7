"""From pieces to changed files: planned first, then written by rename, each with a backup."""

import os
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec

from harness import files
from harness.setup.pieces import Piece, UnusableError, holds_hook

FORMAT_VERSION = 1
_LEDGER = "backups/originals.json"


class Site(msgspec.Struct, frozen=True):
    """Where the harness is installed: a repository, or with `user` the home folder."""

    root: Path
    state: Path
    user: bool = False

    def name(self, path: Path) -> str:
        if not path.is_relative_to(self.root):
            return str(path)
        return "~/" * self.user + path.relative_to(self.root).as_posix()


class FileChange(msgspec.Struct, frozen=True):
    path: Path
    before: str | None
    after: str | None
    outcome: Literal["done", "kept", "skipped"] = "done"
    reason: str = ""
    first: bool = False  # nothing of ours was in it before

    @property
    def action(self) -> str:
        if self.outcome != "done":
            return self.outcome
        if self.before == self.after:
            return "unchanged"
        return "created" if self.before is None else "removed" if self.after is None else "updated"


class _Ledger(msgspec.Struct):
    """What only this machine can know: how files and folders were before the harness first touched them."""

    version: int = FORMAT_VERSION
    originals: dict[bytes, bytes] = {}
    empty_folders: set[bytes] = set()
    taken_out: set[bytes] = set()  # tells a hook that was uninstalled from one that was lost


def installing(site: Site, pieces: Mapping[Path, Piece], *, force: bool = False) -> list[FileChange]:
    return [_planned(site, path, piece, force, None) for path, piece in pieces.items()]


def removing(site: Site, pieces: Mapping[Path, Piece], *, force: bool = False) -> list[FileChange]:
    ledger = _ledger(site)
    planned = (_planned(site, path, piece, force, ledger) for path, piece in pieces.items())
    return [change for change in planned if change.action != "unchanged"]


def taken_out(site: Site) -> set[Path]:
    return {Path(os.fsdecode(path)) for path in _ledger(site).taken_out}


def read(path: Path) -> str | None:
    """The exact text, line ends, BOM and stray bytes included; None when there is no such file."""
    try:
        with path.open("rb") as file:
            data = file.read(files.MAX_TEXT_BYTES + 1)
    except FileNotFoundError:
        return None
    except OSError as error:
        raise UnusableError(f"cannot be read ({error.strerror})") from None
    if len(data) > files.MAX_TEXT_BYTES:
        raise UnusableError(f"over the limit of {files.MAX_TEXT_BYTES // 1024:,} KB")
    if b"\0" in data:
        raise UnusableError("not UTF-8 text")
    return decoded(data)


def peek(path: Path) -> str:
    """For asking what a file holds, where one that is missing or unusable holds nothing."""
    try:
        return read(path) or ""
    except UnusableError:
        return ""


def decoded(data: bytes) -> str:
    return data.decode("utf-8", "surrogateescape")


def encoded(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def apply(site: Site, changes: Iterable[FileChange]) -> Path | None:
    """Make the changes, and give the folder that holds each file as it was, if any was there."""
    due = [change for change in changes if change.before != change.after]
    if not due:
        return None
    ledger = _ledger(site)
    backups = site.state / "backups" / f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}"
    backups.parent.mkdir(mode=0o700, parents=True, exist_ok=True)  # settings can hold keys
    for change in due:
        _remember(ledger, change)
        if change.before is not None:
            inside = site.root if change.path.is_relative_to(site.root) else change.path.anchor
            files.write(backups / change.path.relative_to(inside), change.before)
    files.write(site.state / _LEDGER, msgspec.json.encode(ledger))
    for change in due:
        if change.after is None:
            files.remove(os.path.realpath(change.path))
            remove_empty_folders(site, change.path.parent)
        else:
            files.write(change.path, change.after)
    return backups if backups.exists() else None


def remove_empty_folders(site: Site, folder: Path) -> None:
    theirs = _ledger(site).empty_folders
    with suppress(OSError):  # the first one that is not empty ends it
        while folder != site.root and os.fsencode(folder) not in theirs:
            folder.rmdir()
            folder = folder.parent


def _planned(site: Site, path: Path, piece: Piece, force: bool, undo: _Ledger | None) -> FileChange:
    try:
        _require_safe_link(site, path)
        before = read(path)
        text = before or ""
        bare = piece.removed(text)
        if piece.edited(text) and not force and (bare != text or not undo):
            return FileChange(path, before, before, "kept", f"{site.name(path)}: it holds your edits")
        if not undo:
            return FileChange(path, before, piece.added(text) or None, first=bare == text)
        if bare == text:
            return FileChange(path, before, before)
        return FileChange(path, before, _restored(piece, text, undo.originals.get(os.fsencode(path))))
    except UnusableError as error:
        if undo and not _may_hold_ours(path):
            return FileChange(path, None, None)
        where = f"{site.name(path)}:{error.line}" if error.line else site.name(path)
        return FileChange(path, None, None, "skipped", f"{where}: {error}")


def _may_hold_ours(path: Path) -> bool:
    try:
        return path.is_file() and b"harness" in path.read_bytes()
    except OSError:
        return True


def _restored(piece: Piece, text: str, saved: bytes | None) -> str | None:
    if saved is None:
        return piece.removed(text) or None
    original = decoded(saved)
    bare = piece.removed(text, original)
    # Removal cannot tell `[]` from `[ ]`, so a file that the user has not changed since goes back as it was.
    return original if bare == piece.removed(piece.added(original), original) else bare


def _require_safe_link(site: Site, path: Path) -> None:
    """A link to the user's dotfiles is followed. A cloned one must not aim our text at just any file."""
    real = Path(os.path.realpath(path))
    inside = real.is_relative_to(site.root) and ".git" not in real.relative_to(site.root).parts
    same_kind = real.suffix == path.suffix and (real.is_file() or not path.is_symlink())
    if not (site.user or inside or (same_kind and ".git" not in real.parts)):
        raise UnusableError(f"a link leads out of the repository, to {real}")


def _remember(ledger: _Ledger, change: FileChange) -> None:
    if holds_hook(change.after or ""):
        ledger.taken_out.discard(os.fsencode(change.path))
    elif holds_hook(change.before or ""):
        ledger.taken_out.add(os.fsencode(change.path))
    if change.first and change.before is not None:
        ledger.originals[os.fsencode(change.path)] = encoded(change.before)
    elif change.first:
        ledger.originals.pop(os.fsencode(change.path), None)
        folder = next(parent for parent in change.path.parents if parent.is_dir())
        if not any(folder.iterdir()):
            ledger.empty_folders.add(os.fsencode(folder))


def _ledger(site: Site) -> _Ledger:
    try:
        return msgspec.json.decode((site.state / _LEDGER).read_bytes(), type=_Ledger)
    except (OSError, msgspec.DecodeError):
        return _Ledger()
