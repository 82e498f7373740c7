"""One edit of one file, made to or taken out of another version of that file."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import groupby, islice
from typing import NamedTuple

from msgspec.structs import replace

from harness.git import trees
from harness.git.repo import GitError, Repo
from harness.git.trees import Entry, FileChange

_LAYOUT = rb"""[\s'",;]"""  # what a formatter may change
_TELLING_LINES = 10
_MAX_PARAGRAPHS = 100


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
    """Those of successive edits that the last one left standing, and of which `now` lacks a whole part."""
    if not edits or edits[-1].new == now:
        return []
    entries = {now, *(entry for edit in edits for entry in (edit.old, edit.new))}
    blobs = (each.id for each in entries if each and each.mode != trees.SUBMODULE)
    stored = dict(filter(None, repo.read_objects(blobs)))
    texts = {entry: stored.get(entry.id, b"") if entry else b"" for entry in entries}

    def shown(edit: FileChange, version: Entry | None) -> set[int]:
        return _parts_shown(texts[edit.old], texts[edit.new], texts[version])

    return [edit for edit in edits if shown(edit, edits[-1].new) - shown(edit, now)]


def _parts_shown(old: bytes, new: bytes, text: bytes) -> set[int]:
    """Which of an edit's paragraphs the text has a line of or, if it only removed some, lacks one of."""
    before, after = ([re.sub(_LAYOUT, b"", line) for line in each.splitlines()] for each in (old, new))
    added = _paragraphs(after, beyond=before)
    then, now, sign = b"".join(before), re.sub(_LAYOUT, b"", text), 1 if added else -1
    return {
        number
        for number, lines in enumerate(added or _paragraphs(before, beyond=after))
        if any((now.count(line) - then.count(line)) * sign > 0 for line in lines)
    }


def _paragraphs(lines: list[bytes], beyond: list[bytes]) -> list[list[bytes]]:
    """The longest lines of each stretch that the other text lacks."""
    more = Counter(lines) - Counter(beyond)
    stretches = groupby(lines, key=lambda line: bool(line) and line in more)
    found = (sorted(stretch, key=len)[-_TELLING_LINES:] for is_more, stretch in stretches if is_more)
    return list(islice(found, _MAX_PARAGRAPHS))


def _tree(repo: Repo, entry: Entry | None) -> str:
    return trees.edit(repo, trees.empty_tree(repo), {"file": entry})
