"""The files of the work tree as it is now, or of any git tree, with their facts."""

import gc
import hashlib
import os
import stat
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from threading import Thread
from typing import TypeVar

from harness import trees
from harness.git import Repo
from harness.graph import database, store
from harness.graph.facts import Facts, blank
from harness.graph.languages import Language, language_of

Answer = TypeVar("Answer")

MAX_FILE_BYTES = 1024 * 1024
_BATCH_FILES = 200
_ON_DISK = ""


def ask(repo: Repo, question: Callable[["Index"], Answer], tree: str = "") -> Answer:
    """Put a question to the index of `tree`, or of the work tree. A damaged cache is made again."""
    return database.use(
        store.location(repo),
        store.SCHEMA,
        store.version(),
        lambda connection: question(Index(repo, store.Store(connection), tree)),
    )


class Index:
    def __init__(self, repo: Repo, parses: store.Store, tree: str = "") -> None:
        self.repo = repo
        self.store = parses
        self.tree = tree
        self.blobs = _tree_blobs(repo, tree) if tree else _work_tree_blobs(repo)
        """Every file. One that differs from git's index has no blob."""
        self.languages: dict[str, Language] = {
            path: language for path in self.blobs if (language := language_of(path))
        }
        self._keys = {
            path: self._key(path, self.blobs[path] or _blob_id(self.read(path))) for path in self.languages
        }
        self._facts: dict[str, Facts] = {}

    def read(self, path: str) -> bytes:
        """Empty for what is not a regular file of a size worth reading."""
        if self.tree:
            return next(self._contents([path]))
        try:
            status = os.lstat(file := os.path.join(self.repo.root, path))
            if not stat.S_ISREG(status.st_mode) or status.st_size > MAX_FILE_BYTES:
                return b""
            with open(file, "rb") as opened:
                return opened.read()
        except OSError:
            return b""

    def facts(self, path: str) -> Facts:
        if path not in self._facts:
            key = self._keys.get(path)
            if key and not self.store.has(key):
                self.parse([path])
            self._facts[path] = (key and self.store.load(self._keys[path])) or blank()
        return self._facts[path]

    def files_that(self, verb: str, name: str) -> list[str]:
        """The files that may define, use or extend a name: `verb` is `defines`, `uses` or `extends`."""
        paths = self.paths_by_key
        return sorted(path for key in self.store.search(verb, name) for path in paths.get(key, ()))

    def unparsed(self) -> list[str]:
        stored = self.store.keys()
        self.store.prune(stored, set(self._keys.values()))
        return [path for path, key in self._keys.items() if key not in stored]

    @cached_property
    def paths_by_key(self) -> dict[str, list[str]]:
        """A search needs every file parsed, so the first one sees to that."""
        self.parse(self.unparsed())
        paths: dict[str, list[str]] = {}
        for path, key in self._keys.items():
            paths.setdefault(key, []).append(path)
        return paths

    def parse(self, paths: Iterable[str]) -> None:
        # A set's order differs between processes, so two that build at once share the work.
        waiting = list({path for path in paths if path in self._keys})
        for start in range(0, len(waiting), _BATCH_FILES):
            batch = [p for p in waiting[start : start + _BATCH_FILES] if not self.store.has(self._keys[p])]
            gc.disable()  # millions of short-lived nodes, and no cycles among them
            try:
                self.store.save(map(self._parse, batch, self._contents(batch)))
            finally:
                gc.enable()

    def _parse(self, path: str, content: bytes) -> tuple[str, Facts]:
        from harness.graph.extract import extract

        if not self.blobs[path]:  # it may have been edited again since it was listed
            self._keys[path] = self._key(path, _blob_id(content))
        return self._keys[path], extract(content, self.languages[path])

    def _key(self, path: str, blob: str) -> str:
        return f"{blob} {self.languages[path].grammar}"

    def _contents(self, paths: list[str]) -> Iterator[bytes]:
        """From git where it has them: a file on disk may change while it is read."""
        blobs = "".join(f"{self.blobs[path]}\n" for path in paths if self.blobs[path])
        sizes = self.repo.git("cat-file", "--batch-check", stdin=blobs.encode()) if blobs else ""
        rows = (row.split() for row in sizes.splitlines())
        small = [row[0] for row in rows if row[-1].isdigit() and int(row[-1]) <= MAX_FILE_BYTES]
        found = dict(filter(None, self.repo.read_objects(small)))
        return (found.get(self.blobs[path], b"") if self.blobs[path] else self.read(path) for path in paths)


def _blob_id(content: bytes) -> str:
    return hashlib.sha1(b"blob %d\0%b" % (len(content), content), usedforsecurity=False).hexdigest()


def _tree_blobs(repo: Repo, tree: str) -> dict[str, str]:
    return {path: entry.id for path, entry in trees.entries(repo, tree).items() if entry.mode[:3] == "100"}


def _work_tree_blobs(repo: Repo) -> dict[str, str]:
    untracked: list[bytes] = []
    # Walking the folders takes as long as all the rest.
    walk = Thread(target=lambda: untracked.append(repo.call("ls-files", "-zo", "--exclude-standard").stdout))
    walk.start()
    blobs = {}
    for row in repo.fields("ls-files", "-z", "-v", "--stage", "--modified"):
        header, _, path = row.partition("\t")
        # Any other tag is a modified or unmerged file, or one that git was told not to look at.
        if header[2:5] == "100":
            blobs[path] = header[9:-2] if header[0] == "H" else _ON_DISK
    walk.join()
    blobs |= dict.fromkeys(os.fsdecode(untracked[0]).split("\0")[:-1], _ON_DISK)
    return {p: blob for p, blob in blobs.items() if blob or os.path.isfile(os.path.join(repo.root, p))}
