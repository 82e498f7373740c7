"""The files of the work tree as it is now, or of any git tree, with their facts."""

import gc
import hashlib
import json
import os
import stat
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, suppress
from functools import cache, cached_property
from typing import TypeVar

from harness.git import listing, trees
from harness.git.repo import Repo
from harness.git.trees import Change, Entry
from harness.graph import store
from harness.graph.extract import extract
from harness.graph.facts import Facts, blank
from harness.graph.languages import SUFFIXES, languages_of
from harness.graph.paths import covered

Answer = TypeVar("Answer")

_BATCH_FILES = 400
# Starting a process takes about as long as parsing 50 files of a common size.
_FILES_FOR_A_PROCESS = 300
_MAX_PROCESSES = 8
_HELPER = "from harness.graph.index import parse_share; parse_share()"

Blobs = dict[str, str]
"""Blob ids by path."""
_ON_DISK = ""
"""In place of a blob, for a file that may differ from what git has."""

_MAX_FILE_BYTES = 1024 * 1024
# Code, and the files that say how it is imported.
_WANTED = (*SUFFIXES, ".json", "go.mod", "Cargo.toml")


def ask(repo: Repo, question: Callable[["Index"], Answer], tree: str = "") -> Answer:
    """Put a question to the index of `tree`, or of the work tree."""

    def answer(parses: store.Store) -> Answer:
        listed = _tree_blobs(repo, tree) if tree else _work_tree_blobs(repo)
        return question(Index(repo, parses, listed, is_work_tree=not tree))

    return store.use(repo, answer)


class Index:
    def __init__(self, repo: Repo, parses: store.Store, listed: Blobs, *, is_work_tree: bool = False) -> None:
        self.repo = repo
        self.store = parses
        self.languages = languages_of(listed)
        self._listed = listed
        self._is_work_tree = is_work_tree
        edited = [path for path, blob in listed.items() if blob == _ON_DISK and path in self.languages]
        self.blobs = listed | {path: blob_id(_on_disk(repo, path)) for path in edited}
        self._loaded: dict[str, Facts | None] = {}
        self.files_that = cache(self._files_that)
        self.facts = cache(self._facts)

    def before(self, change: Change) -> "Index":
        """The index of a change's base. This one must be of the change's tree."""
        return Index(self.repo, self.store, _blobs_before(self._listed, change))

    def _key(self, path: str) -> str:
        return f"{self.blobs[path]} {self.languages[path].grammar}"

    def under(self, patterns: Sequence[str]) -> list[str]:
        """The code that patterns cover, in order."""
        return covered(self._sorted, patterns)

    @cached_property
    def _sorted(self) -> list[str]:
        return sorted(self.languages)

    def read(self, path: str) -> bytes:
        if self._is_work_tree:
            return _on_disk(self.repo, path)
        return _contents(self.repo, {path: self._listed[path]}).get(path, b"")

    def _facts(self, path: str) -> Facts:
        if path not in self.languages:
            return blank()
        if found := self._loaded.get(path) or self.store.load(self._key(path)):
            return found
        self.parse([path])
        return self.store.load(self._key(path)) or blank()

    def _files_that(self, verb: str, name: str) -> list[str]:
        """The files that may define, use or extend a name: `verb` is `defines`, `uses` or `extends`."""
        paths, twins = self._paths_by_blob
        keys = set(self.store.search(verb, name))
        present = {key.partition(" ")[0] for key in keys} & paths.keys()
        holding = (path for blob in present for path in (paths[blob], *twins.get(blob, ())))
        return sorted(path for path in holding if path in self.languages and self._key(path) in keys)

    @cached_property
    def _paths_by_blob(self) -> tuple[dict[str, str], dict[str, list[str]]]:
        """One path of each blob, and any others. A list for every blob takes three times as long."""
        self.complete()
        paths, twins = dict(zip(self.blobs.values(), self.blobs, strict=True)), defaultdict(list)
        for path in self.blobs.keys() - paths.values() if len(paths) < len(self.blobs) else ():
            twins[self.blobs[path]].append(path)
        return paths, twins

    def unparsed(self) -> list[str]:
        stored, keys = self.store.keys(), list(map(self._key, self.languages))
        self.store.prune(stored, keys)
        return [path for path, key in zip(self.languages, keys, strict=True) if key not in stored]

    def complete(self) -> int:
        """Parse all that is not parsed, and count the files. The store remembers a finished listing."""
        if not self.store.is_complete(self._listing()):
            self.parse(self.unparsed())
            self.store.mark_complete(self._listing())
        return len(self.languages)

    def load_all(self) -> None:
        """Load all facts in one pass, ahead of a question about every file."""
        self.complete()
        keys = list(map(self._key, self.languages))
        self._loaded = dict(zip(self.languages, map(self.store.load_many(set(keys)).get, keys), strict=True))

    def _listing(self) -> bytes:
        return os.fsencode("\0".join([*self.blobs, *self.blobs.values()]))

    def parse(self, paths: Iterable[str]) -> None:
        """Many files are shared out among helper processes, which write to the same store."""
        # A set's order differs between processes, so two commands that build at once share the work.
        waiting = self._missing(list({path for path in paths if path in self.languages}))
        processes = max(min(len(waiting) // _FILES_FOR_A_PROCESS, _cores(), _MAX_PROCESSES), 1)
        own, *shares = (waiting[first::processes] for first in range(processes))
        with ExitStack() as helpers:
            for share in shares:
                with suppress(OSError):
                    helpers.enter_context(_start_helper(self.repo, {p: self._listed[p] for p in share}))
            self.parse_here(own)
        for share in shares:  # nothing is left of it, unless its helper failed
            self.parse_here(share)

    def parse_here(self, paths: list[str]) -> None:
        for start in range(0, len(paths), _BATCH_FILES):
            batch = {path: self._listed[path] for path in self._missing(paths[start : start + _BATCH_FILES])}
            self.store.save(self._parse(*each) for each in _contents(self.repo, batch).items())

    def _missing(self, paths: list[str]) -> list[str]:
        keys = list(map(self._key, paths))
        stored = self.store.among(keys)
        return [path for path, key in zip(paths, keys, strict=True) if key not in stored]

    def _parse(self, path: str, content: bytes) -> tuple[str, Facts]:
        if self._listed[path] == _ON_DISK:  # it may have been edited again since it was listed
            self.blobs[path] = blob_id(content)
        return self._key(path), extract(content, self.languages[path])


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _start_helper(repo: Repo, share: Blobs) -> "subprocess.Popen[bytes]":
    """Unlike a worker of `multiprocessing`, it imports nothing from the current folder and ends by itself."""
    with tempfile.TemporaryFile() as order:
        order.write(json.dumps([repo.root, repo.git_dir, share]).encode())
        order.seek(0)
        return subprocess.Popen(
            [sys.executable, "-P", *(["-Xutf8"] if sys.flags.utf8_mode else []), "-c", _HELPER],
            stdin=order,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )


def parse_share() -> None:
    """The whole program of a helper process."""
    gc.disable()
    root, git_dir, share = json.load(sys.stdin)
    repo = Repo(root, git_dir)
    store.use(repo, lambda parses: Index(repo, parses, share).parse_here(list(share)))


def _work_tree_blobs(repo: Repo) -> Blobs:
    blobs = listing.blobs(repo, _WANTED)
    for path in [p for p, blob in blobs.items() if not (blob or os.path.isfile(os.path.join(repo.root, p)))]:
        del blobs[path]
    return blobs


def _tree_blobs(repo: Repo, tree: str) -> Blobs:
    return {path: entry.id for path, entry in trees.entries(repo, tree).items() if _is_wanted(path, entry)}


def _blobs_before(blobs: Blobs, change: Change) -> Blobs:
    """The blobs of a change's base, worked out from those of its tree. That spares a second listing."""
    old = dict(blobs)
    for file in change.files:
        old.pop(file.path, None)
        if file.old and _is_wanted(file.path, file.old):
            old[file.path] = file.old.id
    return old


def _is_wanted(path: str, entry: Entry) -> bool:
    return entry.mode[:3] == "100" and path.endswith(_WANTED)


def _contents(repo: Repo, blobs: Blobs) -> dict[str, bytes]:
    """The content of each blob, from disk where the file matches it and else from git, if git has it."""
    found = {path: _on_disk(repo, path) for path in blobs}
    others = {path: blob for path, blob in blobs.items() if blob not in (_ON_DISK, blob_id(found[path]))}
    stored = _from_git(repo, set(others.values())) if others else {}
    for path, blob in others.items():
        del found[path]
        if blob in stored:
            found[path] = stored[blob]
    return found


def _from_git(repo: Repo, blobs: set[str]) -> dict[str, bytes]:
    """The contents by blob id. A blob that is too large counts as empty."""
    sizes = repo.object_sizes(blobs)
    small = repo.read_objects(blob for blob, size in sizes.items() if size <= _MAX_FILE_BYTES)
    return dict.fromkeys(sizes, b"") | dict(filter(None, small))


def _on_disk(repo: Repo, path: str) -> bytes:
    """A file's content, or nothing if it is too large or no regular file."""
    try:
        status = os.lstat(file := os.path.join(repo.root, path))
        if not stat.S_ISREG(status.st_mode) or status.st_size > _MAX_FILE_BYTES:
            return b""
        with open(file, "rb") as opened:
            return opened.read()
    except OSError:
        return b""


def blob_id(content: bytes) -> str:
    return hashlib.sha1(b"blob %d\0%b" % (len(content), content), usedforsecurity=False).hexdigest()
