"""One edit of one file, made to or taken out of another version of that file."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from harness.git import trees
from harness.git.repo import GitError, Repo
from harness.git.trees import Entry, FileChange

_LAYOUT = rb"""[\s'",;]"""  # what a formatter may change
_TELLING_LINES = 200


class Merged(NamedTuple):
    version: Entry | None
    """Its conflicts are marked."""
    is_clean: bool


def applied(repo: Repo, edit: FileChange, onto: Entry | None) -> Merged:
    if onto in (edit.old, edit.new):
        return Merged(edit.new, is_clean=True)
    try:
        old, ours, theirs = (_tree(repo, each) for each in (edit.old, onto, edit.new))
        tree, conflicts = trees.merge_from(repo, repo.commit(old, [], "Edit"), ours, theirs)
    except GitError:  # git no longer has that version
        return Merged(edit.new, is_clean=False)
    return Merged(trees.entries(repo, tree).get("file"), is_clean=not conflicts)


def without(repo: Repo, file: FileChange, edit: FileChange) -> FileChange | None:
    """The file with one edit taken out, or None where later edits overlap that one."""
    version, is_clean = applied(repo, replace(edit, old=edit.new, new=edit.old), file.new)
    is_stored = version is None or version.mode == trees.SUBMODULE or repo.read_objects([version.id])[0]
    return replace(file, new=version) if is_clean and is_stored else None


def gone(repo: Repo, edits: Sequence[FileChange], now: Entry | None) -> list[FileChange]:
    """Those of successive edits that the last one left standing, and of which `now` holds nothing."""
    if not edits or edits[-1].new == now:
        return []
    entries = {now, *(entry for edit in edits for entry in (edit.old, edit.new))}
    blobs = (each.id for each in entries if each and each.mode != trees.SUBMODULE)
    stored = dict(filter(None, repo.read_objects(blobs)))
    texts = {entry: stored.get(entry.id, b"") if entry else b"" for entry in entries}

    def shows(edit: FileChange, version: Entry | None) -> bool:
        return _shows(texts[edit.old], texts[edit.new], texts[version])

    return [edit for edit in edits if shows(edit, edits[-1].new) and not shows(edit, now)]


def _shows(old: bytes, new: bytes, text: bytes) -> bool:
    """Whether the text has a line that the edit added or, if it added none, lacks one that it removed."""
    before, after = (Counter(re.sub(_LAYOUT, b"", line) for line in each.splitlines()) for each in (old, new))
    added = [line for line in after - before if line]
    telling = sorted(added or filter(None, before - after), key=len)[-_TELLING_LINES:]
    then, now = re.sub(_LAYOUT, b"", old), re.sub(_LAYOUT, b"", text)
    return any((now.count(line) - then.count(line)) * (1 if added else -1) > 0 for line in telling)


def _tree(repo: Repo, entry: Entry | None) -> str:
    return trees.edit(repo, trees.empty_tree(repo), {"file": entry})
