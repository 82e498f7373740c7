"""The files of the work tree as it is now, or of any git tree, with their facts."""

import os
import stat
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, cached_property
from itertools import chain
from typing import TypeVar

from harness.git import Repo
from harness.graph import listing, store
from harness.graph.facts import Facts, blank
from harness.graph.languages import SUFFIXES, languages_of
from harness.graph.paths import covered

Answer = TypeVar("Answer")

MAX_FILE_BYTES = 1024 * 1024
_BATCH_FILES = 200
_ON_DISK = ""
_READ = (*SUFFIXES, ".json", "go.mod", "Cargo.toml")


def ask(repo: Repo, question: Callable[["Index"], Answer], tree: str = "") -> Answer:
    """Put a question to the index of `tree`, or of the work tree."""
    return store.use(repo, lambda parses: question(Index(repo, parses, tree)))


class Index:
    def __init__(
        self, repo: Repo, parses: store.Store, tree: str = "", listed: dict[str, str] | None = None
    ) -> None:
        self.repo = repo
        self.store = parses
        self.tree = tree
        self.blobs = listed or (_tree_blobs(repo, tree) if tree else _work_tree_blobs(repo))
        """Code, and the files that say how it is imported."""
        self.languages = languages_of(self.blobs)
        self._edited = {path for path, blob in self.blobs.items() if not blob}
        self.blobs |= {path: _blob_id(self.read(path)) for path in self._edited if path in self.languages}
        self.files_that = cache(self._files_that)
        self.facts = cache(self._facts)

    def _key(self, path: str) -> str:
        return f"{self.blobs[path]} {self.languages[path].grammar}"

    def under(self, patterns: Sequence[str]) -> list[str]:
        """The code that patterns cover, in order."""
        return covered(self._sorted, patterns)

    @cached_property
    def _sorted(self) -> list[str]:
        return sorted(self.languages)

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

    def _facts(self, path: str) -> Facts:
        if path not in self.languages:
            return blank()
        if found := self.store.load(self._key(path)):
            return found
        self.parse([path])
        return self.store.load(self._key(path)) or blank()

    def _files_that(self, verb: str, name: str) -> list[str]:
        """The files that may define, use or extend a name: `verb` is `defines`, `uses` or `extends`."""
        paths, twins = self._paths_by_blob
        keys = set(self.store.search(verb, name))
        blobs = {key.partition(" ")[0] for key in keys} & paths.keys()
        holding = (path for blob in blobs for path in (paths[blob], *twins.get(blob, ())))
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

    def _listing(self) -> bytes:
        return os.fsencode("\0".join([*self.blobs, *self.blobs.values()]))

    def parse(self, paths: Iterable[str]) -> None:
        # A set's order differs between processes, so two that build at once share the work.
        waiting = list({path for path in paths if path in self.languages})
        if len(waiting) > _BATCH_FILES and (waiting := list(chain(*self._unparsed_batches(waiting)))):
            from harness.graph import workers

            blobs = {path: _ON_DISK if path in self._edited else self.blobs[path] for path in waiting}
            with workers.sharing(self.repo, blobs) as own:
                self.parse_here(own)
        self.parse_here(waiting)

    def parse_here(self, paths: list[str]) -> None:
        for batch in self._unparsed_batches(paths):
            self.store.save(map(self._parse, batch, self._contents(batch)))

    def _unparsed_batches(self, paths: list[str]) -> Iterator[list[str]]:
        """Each is looked up as its turn comes, since another process may have parsed it by then."""
        for start in range(0, len(paths), _BATCH_FILES):
            keys = {path: self._key(path) for path in paths[start : start + _BATCH_FILES]}
            stored = self.store.among(list(keys.values()))
            if batch := [path for path, key in keys.items() if key not in stored]:
                yield batch

    def _parse(self, path: str, content: bytes) -> tuple[str, Facts]:
        from harness.graph.extract import extract

        if path in self._edited:  # it may have been edited again since it was listed
            self.blobs[path] = _blob_id(content)
        return self._key(path), extract(content, self.languages[path])

    def _contents(self, paths: list[str]) -> Iterator[bytes]:
        """From disk, or from git where the file there is not the blob that its facts will be kept under."""
        read = {path: self._on_disk(path) for path in paths}
        moved = {p for p in paths if p not in self._edited and self.blobs[p] != _blob_id(read[p])}
        other = {self.blobs[path] for path in moved}
        sizes = self.repo.git("cat-file", "--batch-check", stdin="\n".join(other).encode()) if other else ""
        rows = (row.split() for row in sizes.splitlines())
        small = [row[0] for row in rows if row[-1].isdigit() and int(row[-1]) <= MAX_FILE_BYTES]
        found = dict(filter(None, self.repo.read_objects(small)))
        return (found.get(self.blobs[p], b"") if p in moved else read[p] for p in paths)


def _blob_id(content: bytes) -> str:
    import hashlib

    return hashlib.sha1(b"blob %d\0%b" % (len(content), content), usedforsecurity=False).hexdigest()


def _tree_blobs(repo: Repo, tree: str) -> dict[str, str]:
    from harness import trees

    entries = trees.entries(repo, tree).items()
    return {path: entry.id for path, entry in entries if entry.mode[:3] == "100" and path.endswith(_READ)}


def _work_tree_blobs(repo: Repo) -> dict[str, str]:
    rows, untracked = listing.take(repo)
    # A row is `H 100644 BLOB 0<tab>path`. Another tag than H is a modified or unmerged file, or one that git
    # was told not to look at.
    tab = rows[0].index("\t") if rows else 0
    blobs = {
        row[tab + 1 :]: row[9 : tab - 2] if row[0] == "H" else _ON_DISK
        for row in rows
        if row.endswith(_READ) and row[2:5] == "100"
    }
    blobs |= {path: _ON_DISK for path in untracked if path.endswith(_READ)}
    for path in [p for p, blob in blobs.items() if not (blob or os.path.isfile(os.path.join(repo.root, p)))]:
        del blobs[path]
    return blobs
