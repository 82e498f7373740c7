"""The text of a change's files, before and after, read once for all the checks that look inside them.

Blobs are compared and not `git diff` output, which a `.gitattributes` line can switch off.
"""

import codecs
from functools import lru_cache

import msgspec

from harness.git.repo import Repo
from harness.git.trees import SUBMODULE, Change

MAX_BYTES = 5 * 1024 * 1024


class Edit(msgspec.Struct, frozen=True):
    """A side that is missing or binary is empty."""

    path: str
    old: str
    new: str
    too_large: bool = False


@lru_cache(maxsize=2)
def edits(repo: Repo, change: Change) -> list[Edit]:
    sides = (side for file in change.files for side in (file.old, file.new))
    blobs = list({side.id for side in sides if side and side.mode != SUBMODULE})
    if not blobs:
        return []
    large = {blob for blob, size in repo.object_sizes(blobs).items() if size > MAX_BYTES}
    texts = {found[0]: as_text(found[1]) for found in repo.read_objects(set(blobs) - large) if found}
    return [
        Edit(
            file.path,
            texts.get(file.old.id, "") if file.old else "",
            texts.get(file.new.id, "") if file.new else "",
            too_large=bool(file.new and file.new.id in large),
        )
        for file in change.files
    ]


def as_text(data: bytes) -> str:
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))  # what Windows PowerShell's `>` writes
    if not wide and b"\0" in data[:8000]:  # git's own test for a binary file
        return ""
    return data.decode("utf-16" if wide else "utf-8-sig", "replace").replace("\r\n", "\n")
