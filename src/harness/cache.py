"""Results kept in `.harness/cache/`. An entry that is damaged, or written by hand, reads as missing."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from harness import files
from harness.git.repo import Repo
from harness.locate import CONFIG

Value = TypeVar("Value")
_TAG_BYTES = 32
_FORMAT = 10  # raise it when a stored value changes its shape, or the rules that made it change


def store(repo: Repo, kind: str, key: str, value: object, *, shared: bool = False) -> None:
    """What is `shared` also goes to the main checkout, where it outlives a task's worktree."""
    body = msgspec.json.encode(value)
    data = _tag(repo, kind, key, body) + body
    files.write(repo.cache / kind / key, data)
    if shared and repo.main_root != repo.root and Path(repo.main_root, CONFIG).exists():
        with suppress(OSError):  # a sandbox may not reach it
            files.write(Path(files.ignored_folder(repo.main_root, "cache"), kind, key), data)


def load(repo: Repo, kind: str, key: str, shape: type[Value], *, shared: bool = False) -> Value | None:
    for root in dict.fromkeys([repo.root, repo.main_root] if shared else [repo.root]):
        with suppress(OSError, msgspec.DecodeError):
            data = Path(root, ".harness", "cache", kind, key).read_bytes()
            tag, body = data[:_TAG_BYTES], data[_TAG_BYTES:]
            if tag == _tag(repo, kind, key, body):
                return msgspec.json.decode(body, type=shape)
    return None


def _tag(repo: Repo, kind: str, key: str, body: bytes) -> bytes:
    """Evidence of tampering, not a defence against it: `finish` reads no result of the change from here."""
    where = os.fsencode(f"{_FORMAT}\0{repo.common_dir}\0{kind}\0{key}\0")
    return hashlib.blake2s(where + body, digest_size=_TAG_BYTES // 2).hexdigest().encode()
