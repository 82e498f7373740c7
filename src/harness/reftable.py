"""HEAD in a repository that keeps its refs in reftables, read as git's `technical/reftable` describes.

Hooks ask on every edit, and have no time to start git for it.
"""

import os

PLACEHOLDER = "refs/heads/.invalid"  # what the file HEAD names in such a repository
_SYMBOLIC = 3


def head_ref(git_dir: str) -> str:
    """The ref that HEAD names. Empty when detached, and the placeholder when the tables cannot be read."""
    folder = os.path.join(git_dir, "reftable")
    for _ in range(3):  # git may merge the tables and delete them while we read
        try:
            for name in reversed(_read(os.path.join(folder, "tables.list")).split()):
                if (found := _head_in(_read(os.path.join(folder, os.fsdecode(name)), 1 << 16))) is not None:
                    return found
        except (OSError, IndexError):
            continue
    return PLACEHOLDER


def _read(path: str, limit: int = -1) -> bytes:
    with open(path, "rb") as file:
        return file.read(limit)


def _head_in(table: bytes) -> str | None:
    """HEAD's ref, or None when this table lacks it. Names are sorted, so it comes before all of `refs/`."""
    block = 24 if table[4] == 1 else 28
    if table[block : block + 1] != b"r":
        return None
    id_size = 32 if table[24:block] == b"s256" else 20
    size = int.from_bytes(table[block + 1 : block + 4])
    end = size - 2 - 3 * int.from_bytes(table[size - 2 : size])  # a list of restart points ends the block
    name, at = b"", block + 4
    while at < end and name < b"HEAD":
        shared, at = _number(table, at)
        tagged, at = _number(table, at)
        length, kind = divmod(tagged, 8)
        name = name[:shared] + table[at : at + length]
        _, at = _number(table, at + length)
        length, at = _number(table, at) if kind == _SYMBOLIC else (kind * id_size, at)
        if name == b"HEAD":
            return os.fsdecode(table[at : at + length]) if kind == _SYMBOLIC else ""
        at += length
    return None


def _number(table: bytes, at: int) -> tuple[int, int]:
    """Git's variable-length integer, and the place after it."""
    value = table[at] & 0x7F
    while table[at] & 0x80:
        at += 1
        value = (value + 1) << 7 | table[at] & 0x7F
    return value, at + 1
