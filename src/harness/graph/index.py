"""The files of the work tree as it is now, or of any git tree, with their facts."""

import os
import stat
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from threading import Thread
from typing import TypeVar

from harness.git import Repo
from harness.graph import database, store
from harness.graph.facts import Facts, blank
from harness.graph.languages import SUFFIXES, languages_of

Answer = TypeVar("Answer")

MAX_FILE_BYTES = 1024 * 1024
_BATCH_FILES = 400
_ON_DISK = ""
_READ = (*SUFFIXES, ".json", "go.mod", "Cargo.toml")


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
        """Code, and the files that say how it is imported. One that differs from git's index has no blob."""
        self.languages = languages_of(self.blobs)
        self._keys = {
            path: f"{self.blobs[path] or _blob_id(self.read(path))} {language.grammar}"
            for path, language in self.languages.items()
        }
        self._facts: dict[str, Facts] = {}

    def read(self, path: str) -> bytes:
        return next(self._contents([path])) if self.tree else self._on_disk(path)

    def _on_disk(self, path: str) -> bytes:
        """Empty for what is not a regular file of a size worth reading."""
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
            self.store.save(map(self._parse, batch, self._contents(batch)))

    def _parse(self, path: str, content: bytes) -> tuple[str, Facts]:
        from harness.graph.extract import extract

        if not self.blobs[path]:  # it may have been edited again since it was listed
            self._keys[path] = f"{_blob_id(content)} {self.languages[path].grammar}"
        return self._keys[path], extract(content, self.languages[path])

    def _contents(self, paths: list[str]) -> Iterator[bytes]:
        """From disk, or from git where the file there is not the blob that its facts will be kept under."""
        read = {path: self._on_disk(path) for path in paths}
        other = {blob for path in paths if (blob := self.blobs[path]) and blob != _blob_id(read[path])}
        sizes = self.repo.git("cat-file", "--batch-check", stdin="\n".join(other).encode()) if other else ""
        rows = (row.split() for row in sizes.splitlines())
        small = [row[0] for row in rows if row[-1].isdigit() and int(row[-1]) <= MAX_FILE_BYTES]
        found = dict(filter(None, self.repo.read_objects(small)))
        return (found.get(self.blobs[p], b"") if self.blobs[p] in other else read[p] for p in paths)


def _blob_id(content: bytes) -> str:
    import hashlib

    return hashlib.sha1(b"blob %d\0%b" % (len(content), content), usedforsecurity=False).hexdigest()


def _tree_blobs(repo: Repo, tree: str) -> dict[str, str]:
    from harness import trees

    entries = trees.entries(repo, tree).items()
    return {path: entry.id for path, entry in entries if entry.mode[:3] == "100" and path.endswith(_READ)}


def _work_tree_blobs(repo: Repo) -> dict[str, str]:
    untracked: list[bytes] = []
    # Walking the folders takes as long as all the rest.
    walk = Thread(target=lambda: untracked.append(repo.call("ls-files", "-zo", "--exclude-standard").stdout))
    walk.start()
    # A row is `H 100644 BLOB 0<tab>path`. Another tag than H is a modified or unmerged file, or one that git
    # was told not to look at.
    rows = repo.fields("ls-files", "-z", "-v", "--stage", "--modified")
    tab = rows[0].index("\t") if rows else 0
    blobs = {
        row[tab + 1 :]: row[9 : tab - 2] if row[0] == "H" else _ON_DISK
        for row in rows
        if row.endswith(_READ) and row[2:5] == "100"
    }
    walk.join()
    blobs |= {path: _ON_DISK for path in os.fsdecode(untracked[0]).split("\0") if path.endswith(_READ)}
    return {p: blob for p, blob in blobs.items() if blob or os.path.isfile(os.path.join(repo.root, p))}
