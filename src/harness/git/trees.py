"""Git trees as values: compare two, merge them, derive a third."""

import hashlib
import json
import os
import re
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import msgspec

from harness.bookkeeping import (
    ARCHIVE,
    DOCUMENT_ENDINGS,
    NOTES,
    TASKS,
    is_bookkeeping,
)
from harness.git.repo import PATTERNS, GitError, Repo, nul_joined, nul_split

_RAW = ("-z", "--no-renames", "--ignore-submodules=none")
FOLDER, SUBMODULE, SYMLINK = "040000", "160000", "120000"


class Entry(msgspec.Struct, frozen=True, array_like=True):
    mode: str
    id: str


class FileChange(msgspec.Struct, frozen=True):
    """One path in a diff. A rename is a deletion and an addition."""

    path: str
    old: Entry | None
    new: Entry | None

    @property
    def status(self) -> str:
        return "M" if self.old and self.new else "A" if self.new else "D"


class Change(msgspec.Struct, frozen=True):
    """A tree set against the commit that it builds on, bookkeeping aside."""

    base: str
    tree: str
    files: tuple[FileChange, ...]

    @property
    def paths(self) -> list[str]:
        return [file.path for file in self.files]

    @property
    def diff_id(self) -> str:
        """Names the diff itself, so it survives a rebase that touches other files."""
        return digest(self.files)

    @property
    def code_id(self) -> str:
        """Names the state of the code. Evidence is bound to it."""
        return digest(self.base, self.files)


def digest(*values: object) -> str:
    """A stable name for plain values and records. Users' records hold these, so it must never change."""
    # Not msgspec's own JSON, which cannot hold a file name that is not UTF-8.
    text = json.dumps(msgspec.to_builtins(values), separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()[:24]


def diff(repo: Repo, old: str, new: str, *paths: str) -> list[FileChange]:
    return _changes(repo.fields("diff-tree", "-r", *_RAW, old, new, "--", *paths))


def diff_index(repo: Repo, base: str, env: Mapping[str, str] | None = None) -> list[FileChange]:
    return _changes(repo.fields("diff-index", "--cached", *_RAW, base, env=env))


def _changes(fields: list[str]) -> list[FileChange]:
    changes = []
    for header, path in zip(fields[::2], fields[1::2], strict=True):
        old_mode, new_mode, old_id, new_id, _ = header[1:].split()
        changes.append(FileChange(path, _entry(old_mode, old_id), _entry(new_mode, new_id)))
    return changes


def _entry(mode: str, object_id: str) -> Entry | None:
    return None if mode == "000000" else Entry(mode, object_id)


def compare(repo: Repo, base: str, tree: str) -> Change:
    return without_bookkeeping(base, tree, diff(repo, base, tree))


def without_bookkeeping(base: str, tree: str, differences: Iterable[FileChange]) -> Change:
    return Change(base, tree, tuple(file for file in differences if not is_bookkeeping(file.path)))


def entries(repo: Repo, tree: str, *paths: str, recursive: bool = True) -> dict[str, Entry]:
    listing = repo.fields("ls-tree", "-z", *(["-r"] if recursive else []), tree, "--", *paths)
    rows = (row.split("\t", 1) for row in listing)
    return {path: Entry(header[:6], header.rpartition(" ")[2]) for header, path in rows}


def names_in(repo: Repo, revision: str, folder: str) -> list[str]:
    """The names in a folder of a revision; empty when it has no such folder."""
    return nul_split(repo.call("ls-tree", "-z", "--name-only", f"{revision}:{folder}").stdout)


def listed(tree_id: str, content: bytes) -> dict[str, Entry]:
    """The entries of one raw tree object, by name."""
    rows = re.findall(rb"(?s)(\d+) ([^\0]+)\0(.{%d})" % (len(tree_id) // 2), content)
    return {os.fsdecode(name): Entry(mode.decode().zfill(6), raw.hex()) for mode, name, raw in rows}


def store(repo: Repo, content: bytes) -> Entry:
    return Entry("100644", repo.git("hash-object", "-w", "--stdin", stdin=content))


def store_all(repo: Repo, contents: Sequence[bytes]) -> list[str]:
    """The ids of new blobs, written in one call."""
    with tempfile.TemporaryDirectory() as scratch:
        copies = [Path(scratch, str(number)) for number in range(len(contents))]
        for copy, content in zip(copies, contents, strict=True):
            copy.write_bytes(content)
        return repo.git("hash-object", "-w", "--no-filters", "--", *map(str, copies)).split()


def edit(repo: Repo, tree: str, changes: Mapping[str, Entry | None]) -> str:
    """`tree` with each file set, or removed for None. Only the folders on their way are read and written."""
    if not changes:
        return tree
    by_folder: dict[str, dict[str, Entry | None]] = {"": {}}
    for path, entry in changes.items():
        folder, name = _split(path)
        by_folder.setdefault(folder, {})[name] = entry
        while (folder := _split(folder)[0]) not in by_folder:
            by_folder[folder] = {}
    found = repo.read_objects(f"{tree}:{folder}" for folder in by_folder)
    if found[0] is None:
        raise GitError(f"{tree} is not a tree here.", "git fsck", guard="git")
    contents = {folder: listed(*each) if each else {} for folder, each in zip(by_folder, found, strict=True)}
    for depth in range(max(folder.count("/") for folder in contents), -1, -1):
        level = [folder for folder in contents if folder.count("/") == depth]
        for folder in level:
            for name, entry in by_folder[folder].items():
                _place(contents[folder], name, entry, is_folder=False)
        ids = make(repo, [contents[folder] for folder in level])
        for folder, made in zip(level, ids, strict=True) if depth else ():
            parent, name = _split(folder)
            _place(contents[parent], name, Entry(FOLDER, made) if contents[folder] else None, is_folder=True)
    return ids[0]


def make(repo: Repo, folders: Sequence[Mapping[str, Entry]]) -> list[str]:
    """The ids of new trees with these entries, written in one call."""
    rows = (row for folder in folders for row in (*map(_tree_row, folder.items()), ""))
    # `--missing` keeps a partial clone from fetching every file in these folders.
    return repo.git("mktree", "-z", "--batch", "--missing", stdin=nul_joined(rows)).split()


def _split(path: str) -> tuple[str, str]:
    """A folder's path keeps its slash, with which git finds no file of that name."""
    folder, slash, name = path.removesuffix("/").rpartition("/")
    return folder + slash, name


def _place(folder: dict[str, Entry], name: str, entry: Entry | None, *, is_folder: bool) -> None:
    if entry:
        folder[name] = entry
    elif name in folder and (folder[name].mode == FOLDER) == is_folder:
        del folder[name]


def _tree_row(row: tuple[str, Entry]) -> str:
    name, entry = row
    kind = {FOLDER: "tree", SUBMODULE: "commit"}.get(entry.mode, "blob")
    return f"{entry.mode} {kind} {entry.id}\t{name}"


def merge(repo: Repo, ours: str, theirs: str) -> tuple[str, list[str]]:
    """The merged tree of two commits, and the paths that conflict."""
    done = repo.call("merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", ours, theirs)
    tree, *conflicts = os.fsdecode(done.stdout).rstrip("\0").split("\0")
    if not tree:
        cause = done.stderr.decode(errors="replace").partition("\n")[0]
        raise GitError(f"git could not merge; that needs git 2.38: {cause}", "harness sync", guard="git")
    return tree, ["a renamed folder"] if done.returncode and not conflicts else conflicts


def adds_nothing(repo: Repo, ours: str, theirs: str) -> bool:
    """Whether a merge would change no file, as when `ours` has reworded, rebased or squashed `theirs`."""
    return bool(repo.merge_base(ours, theirs)) and merge(repo, ours, theirs) == (repo.tree_id(ours), [])


def merge_from(repo: Repo, fork: str, ours: str, theirs: str) -> tuple[str, list[str]]:
    """`merge` for two trees or commits, as if both had grown from `fork`. Git before 2.40 takes no base."""
    return merge(repo, *(repo.commit(f"{side}^{{tree}}", [fork], "Merge") for side in (ours, theirs)))


def stored_empty_tree(repo: Repo) -> str:
    """Git knows it without a file, but `git fsck` then calls it missing."""
    return repo.git("hash-object", "-w", "-t", "tree", "--stdin", stdin=b"")


def empty_tree(repo: Repo) -> str:
    return repo.git("hash-object", "-t", "tree", "--stdin")


def patch(repo: Repo, change: Change, *options: str) -> str:
    """The change as `git diff` text, free of the user's diff drivers."""
    documents = (f"{folder}/*{ending}" for folder in NOTES for ending in DOCUMENT_ENDINGS)
    excluded = [f":(exclude){pattern}" for pattern in (TASKS, ARCHIVE, *documents)]
    output = repo.git_bytes(
        *("diff-tree", "-r", "-M", "--no-ext-diff", "--no-textconv", *(options or ["-p", "--text"])),
        *(change.base, change.tree, "--", *excluded),
        env=PATTERNS,
    )
    # `--text` overrules attributes, which could hide a file from its reviewer; so the content decides.
    parts = re.split(rb"(?m)^(?=diff --git )", output)
    shown = (
        part.partition(b"\n--- ")[0] + b"\nBinary files differ\n" if b"\0" in part else part for part in parts
    )
    return b"".join(shown).decode(errors="replace")
