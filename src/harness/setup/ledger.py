"""What only this machine can know: how files and folders were before the harness first touched them."""

import os
from pathlib import Path

import msgspec

from harness import files
from harness.setup.exact_text import decoded, encoded

FORMAT_VERSION = 1
_FILE = "backups/originals.json"


class Ledger(msgspec.Struct):
    """Paths and texts are kept as bytes, since either may be other than UTF-8."""

    version: int = FORMAT_VERSION
    originals: dict[bytes, bytes] = {}
    empty_folders: set[bytes] = set()  # those that the user had, which must stay
    taken_out: set[bytes] = set()  # hook files: tells one that was uninstalled from one that was lost

    @classmethod
    def load(cls, state: Path) -> "Ledger":
        try:
            return msgspec.json.decode((state / _FILE).read_bytes(), type=cls)
        except (OSError, msgspec.DecodeError):
            return cls()

    def save(self, state: Path) -> None:
        files.write(state / _FILE, msgspec.json.encode(self))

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
