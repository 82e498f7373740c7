"""Searching memories, decision records and archived tasks: by words, or for what bears on some work."""

import os
import re
import sqlite3
import unicodedata
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import TypeVar

import msgspec

from harness import bookkeeping, files, globs, typed_paths
from harness.context import memory_file
from harness.context.memory_file import Entry
from harness.errors import UsageError
from harness.git.repo import Repo
from harness.graph import citations, database
from harness.graph.paths import covered, folders_above
from harness.redaction import redact

Result = TypeVar("Result")

UNREADABLE = "unreadable"
_VERSION = 1
_SCHEMA = """
    CREATE TABLE IF NOT EXISTS entries(id INTEGER PRIMARY KEY, path TEXT UNIQUE, stamp INTEGER, entry BLOB);
    CREATE TABLE IF NOT EXISTS cites(path TEXT, entry INTEGER, PRIMARY KEY(path, entry)) WITHOUT ROWID;
    CREATE INDEX IF NOT EXISTS cites_by_entry ON cites(entry);
    CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5(title, body, tokenize='porter unicode61');
"""

# Scripts that put no spaces between words, or join particles to them: kana, Han, Hangul and Thai.
_UNSPACED = "\u0e00-\u0e7f\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af"
_COMMON = re.compile(
    "an?|and|are|as|at|be|by|can|do|does|for|from|has|have|how|i|in|is|it|of|on|or|should|that|the|this"
    "|to|was|we|what|when|where|which|why|will|with"
)
_MAX_TERMS = 48

AUTHORITY = (
    "Where sources differ, trust in this order: the user, AGENTS.md, project docs, specs, memory, graph."
)
_CANDIDATES = 40


def is_empty(repo: Repo) -> bool:
    return next(_stamps(repo), None) is None


def consult(repo: Repo, question: Callable[["Catalogue"], Result]) -> Result:
    path = repo.cache / "memory.sqlite"
    return database.use(path, _SCHEMA, _VERSION, lambda connection: question(Catalogue(repo, connection)))


class Catalogue:
    def __init__(self, repo: Repo, connection: sqlite3.Connection) -> None:
        self.repo = repo
        self.database = connection
        present = dict(_stamps(repo))
        stored = dict(connection.execute("SELECT path, stamp FROM entries"))
        if present != stored:
            with connection:
                for path in stored.keys() | present.keys():
                    if stored.get(path) != present.get(path):
                        self.update(path, present.get(path))

    def update(self, path: str, stamp: int | None) -> None:
        run = self.database.execute
        for table, column in (("words", "rowid"), ("cites", "entry"), ("entries", "id")):
            run(f"DELETE FROM {table} WHERE {column} = (SELECT id FROM entries WHERE path = ?)", [path])
        if stamp is not None:
            entry = read_entry(self.repo, path)
            packed = zlib.compress(msgspec.msgpack.encode(entry), 1)
            row = run("INSERT INTO entries VALUES (NULL, ?, ?, ?)", (path, stamp, packed)).lastrowid
            if entry.kind != UNREADABLE:
                texts = (
                    " ".join(tokens(text)) for text in (entry.title, " ".join([entry.body, *entry.cites]))
                )
                run("INSERT INTO words(rowid, title, body) VALUES (?, ?, ?)", (row, *texts))
            for file in {cite.partition(":")[0] for cite in entry.cites}:
                run("INSERT INTO cites VALUES (?, ?)", (file, row))

    def entries(self) -> list[Entry]:
        return [
            _unpack(packed) for (packed,) in self.database.execute("SELECT CAST(entry AS BLOB) FROM entries")
        ]

    def entry(self, row: int) -> Entry:
        found = self.database.execute(
            "SELECT CAST(entry AS BLOB) FROM entries WHERE id = ?", [row]
        ).fetchone()
        return _unpack(found and found[0])

    def ranked(self, phrases: list[str], limit: int = -1, joiner: str = " OR ") -> list[int]:
        query = "SELECT rowid FROM words WHERE words MATCH ? ORDER BY bm25(words, 3, 1) LIMIT ?"
        return [row for (row,) in self.database.execute(query, (joiner.join(phrases) or '""', limit))]

    def matching(self, phrase: str) -> set[int]:
        return {
            row for (row,) in self.database.execute("SELECT rowid FROM words WHERE words MATCH ?", [phrase])
        }

    def citations(self) -> list[tuple[str, int]]:
        return self.database.execute("SELECT path, entry FROM cites").fetchall()


def _unpack(packed: bytes | None) -> Entry:
    return msgspec.msgpack.decode(zlib.decompress(packed or b""), type=Entry)


def _stamps(repo: Repo) -> Iterator[tuple[str, int]]:
    for folder in (bookkeeping.MEMORY, *citations.DECISION_FOLDERS, bookkeeping.ARCHIVE):
        try:
            listing = os.scandir(os.path.join(repo.root, folder))
        except OSError:
            continue
        tail = "/spec.md" if folder == bookkeeping.ARCHIVE else ""
        suffixes = ".md" if folder == bookkeeping.MEMORY else globs.DOCUMENTS
        with listing:
            for each in listing:
                name = each.name
                wanted = (tail or name.endswith(suffixes)) and name.isprintable()
                if stamp := wanted and files.stamp(each.path + tail):
                    yield f"{folder}/{name}{tail}", hash(stamp)


def read_entry(repo: Repo, path: str) -> Entry:
    name = path.removesuffix("/spec.md").rpartition("/")[2].removesuffix(".md")
    if not typed_paths.inside(repo, path):  # its text would reach a prompt
        return Entry(name, path, UNREADABLE, f"{path} links out of the repository.")
    try:
        if path.startswith(bookkeeping.MEMORY):
            return memory_file.parse(files.read_text(repo.path / path, memory_file.MAX_BYTES), path)
        text = re.sub(
            r"(?s)\A(---|\+\+\+)\n.*?\n\1\n|<!--.*?(?:-->|\Z)", "", files.read_text(repo.path / path)
        )
    except (UsageError, OSError) as error:
        return Entry(name, path, UNREADABLE, str(error))
    kind = "task" if path.startswith(bookkeeping.ARCHIVE) else "record"
    cites = {file: "" for file, _ in citations.references(text) if "/" in file} if kind == "record" else {}
    return Entry(name, path, kind, *memory_file.split_title(text), cites=cites)


def tokens(text: str) -> list[str]:
    """Words, with the parts of identifiers, and overlapping pairs of characters in unspaced scripts."""
    found = []
    for word in re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", text)):
        if word.isascii():
            parts = [] if word[1:].islower() else re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", word)
            found += [word, *parts] if len(parts) > 1 else [word]
            continue
        for at, run in enumerate(re.split(f"([{_UNSPACED}]+)", word)):
            found += (
                [run[start : start + 2] for start in range(len(run))] if at % 2 else ([run] if run else [])
            )
    return [word.lower() for word in found]


def telling(text: str) -> list[str]:
    words = tokens(text)
    # A run's last character stands alone so that the index can find it; a query needs only the pairs.
    words = [word for before, word in zip(["", *words], words, strict=False) if not _ends(before, word)]
    return [word for word in words if not _COMMON.fullmatch(word)] or words


def terms(query: str) -> list[str]:
    """A query's distinct words as FTS5 phrases. They hold only letters and digits, so none is syntax."""
    words = list(dict.fromkeys(telling(query)))[:_MAX_TERMS]
    return [f'"{word}"' + ("*" if len(word) == 1 and not word.isascii() else "") for word in words]


def _ends(pair: str, word: str) -> bool:
    return len(pair) == 2 and word == pair[1] and not word.isascii()


def relevant(repo: Repo, text: str, paths: Iterable[str], budget: int = 1500) -> str:
    """What bears on a text and on paths or patterns, as lines for a prompt in at most `budget` bytes."""
    heading = f"Remembered. {AUTHORITY}"
    lines = fitting((entry.line() for entry in bearing_on(repo, text, paths)), budget - len(heading) - 1)
    return "\n".join([heading, *lines]) if lines else ""


def bearing_on(repo: Repo, text: str, paths: Iterable[str]) -> Iterator[Entry]:
    if is_empty(repo):
        return iter(())
    patterns = list(paths)
    return memory_file.mark_stale(
        repo, consult(repo, lambda catalogue: _bearing_on(catalogue, text, patterns))
    )


def _bearing_on(catalogue: Catalogue, text: str, patterns: list[str]) -> list[Entry]:
    """An entry must cite one of the paths, or share two words with the text: one is too often chance."""
    cites = catalogue.citations() if patterns else []
    cited = sorted({path for path, _ in cites})
    above = {folder for pattern in patterns for folder in folders_above(pattern)}
    near = {*covered(cited, patterns), *above}
    citing = {row for path, row in cites if path in near}
    phrases = terms(text)
    shared = Counter(row for phrase in phrases for row in catalogue.matching(phrase))
    worded = [
        row for row in catalogue.ranked(phrases) if row in citing or shared[row] >= min(2, len(phrases))
    ]
    # The best few by words alone come before those that only cite a path, of which there may be many.
    rows = dict.fromkeys([*(row for row in worded if row in citing), *worded[:3], *sorted(citing), *worded])
    entries = [catalogue.entry(row) for row in islice(rows, _CANDIDATES)]
    return sorted(entries, key=lambda entry: entry.kind == "task")


def fitting(lines: Iterable[str], budget: int) -> list[str]:
    """The first lines that fit, each with its line end, and with any secret written by hand masked."""
    kept = []
    for line in map(redact, lines):
        if (budget := budget - len(line.encode(errors="replace")) - 1) < 0:
            break
        kept.append(line)
    return kept
