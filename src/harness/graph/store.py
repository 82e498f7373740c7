"""The SQLite file of parsed facts, by blob. Every worktree of a repository reads and adds to the same one."""

import os
import sqlite3
import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from harness import files
from harness.git.repo import Repo
from harness.graph import database
from harness.graph.facts import BASES, Facts, last_name, steps_in
from harness.graph.prompt_hook import INDEX

Result = TypeVar("Result")

_SCHEMA = """
    CREATE TABLE IF NOT EXISTS parses(id INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT UNIQUE, facts BLOB);
    CREATE TABLE IF NOT EXISTS complete(listing TEXT PRIMARY KEY);
    CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5(
        defines, uses, extends, detail=column, columnsize=0, tokenize="ascii tokenchars '_$#'");
"""
_SPARE_PARSES = 2000
_decode = msgspec.msgpack.Decoder(Facts).decode


def use(repo: Repo, work: Callable[["Store"], Result]) -> Result:
    """Do some work on the store. If that proves damaged, it is made again and the work is repeated."""
    return database.use(location(repo), _SCHEMA, _version(), lambda connection: work(Store(connection)))


def location(repo: Repo) -> Path:
    """The store's file, in the main checkout's cache. A sandbox that cannot write there uses a copy."""
    if not repo.opted_in and repo.writable:  # before `init`, nothing may appear in the work tree
        repo.local_state.mkdir(exist_ok=True)
        return repo.local_state / INDEX
    shared = Path(repo.main_root, ".harness", "cache", INDEX)
    with suppress(OSError):
        if os.access(files.ignored_folder(repo.main_root, "cache"), os.W_OK):
            return shared
    own = repo.cache / INDEX
    if shared.exists() and not own.exists():
        files.write(own, shared.read_bytes())
    return own


class Store:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self.connection = connection

    def keys(self) -> set[str]:
        joined = self.connection.execute("SELECT group_concat(key) FROM parses").fetchone()[0]
        return set(joined.split(",") if joined else ())

    def among(self, keys: list[str]) -> set[str]:
        query = "SELECT key FROM parses WHERE key IN (SELECT value FROM json_each(?))"
        return {key for (key,) in self.connection.execute(query, [msgspec.json.encode(keys).decode()])}

    def is_complete(self, listing: bytes) -> bool:
        query = "SELECT 1 FROM complete WHERE listing = ?"
        return bool(self.connection.execute(query, [_checksum(listing)]).fetchone())

    def mark_complete(self, listing: bytes) -> None:
        with self.connection as connection:
            connection.execute("INSERT OR IGNORE INTO complete VALUES (?)", [_checksum(listing)])

    def load(self, key: str) -> Facts | None:
        query = "SELECT CAST(facts AS BLOB) FROM parses WHERE key = ?"
        row = self.connection.execute(query, [key]).fetchone()
        return _unpack(row[0]) if row else None

    def load_many(self, keys: set[str]) -> dict[str, Facts]:
        """One pass over the whole store, which beats asking for most of it a row at a time."""
        rows = self.connection.execute("SELECT key, CAST(facts AS BLOB) FROM parses")
        return {key: _unpack(body) for key, body in rows if key in keys}

    def save(self, parsed: Iterable[tuple[str, Facts]]) -> None:
        rows = [  # level 0: only zlib's checksum is wanted
            (key, zlib.compress(msgspec.msgpack.encode(facts), 0), _words(facts)) for key, facts in parsed
        ]
        with self.connection as connection:
            for key, body, words in rows:
                added = connection.execute(
                    "INSERT OR IGNORE INTO parses(key, facts) VALUES (?, ?)", (key, body)
                )
                if added.rowcount:
                    connection.execute(
                        "INSERT INTO words(rowid, defines, uses, extends) VALUES (?, ?, ?, ?)",
                        (added.lastrowid, *words),
                    )

    def search(self, column: str, name: str) -> list[str]:
        """The parses that may hold `name`. What they define is found whatever its case."""
        word = name.strip("?!@~=")
        if not word.replace("$", "_").replace("#", "_").isidentifier():
            return []
        query = "SELECT key FROM words JOIN parses ON id = words.rowid WHERE words MATCH ?"
        term = word if column == "defines" else _cased(word)
        return [key for (key,) in self.connection.execute(query, [f'{column}: "{term}"'])]

    def vocabulary(self) -> dict[str, int]:
        """Each defined name in lower case, with the number of parses that define it."""
        self.connection.execute(
            "CREATE VIRTUAL TABLE IF NOT EXISTS temp.terms USING fts5vocab(main, words, col)"
        )
        return dict(self.connection.execute("SELECT term, doc FROM terms WHERE col = 'defines'"))

    def prune(self, stored: set[str], live: list[str]) -> None:
        """Drop the oldest unused parses once they outnumber the used ones. Other branches keep the rest."""
        if len(stored) > 2 * len(live) + _SPARE_PARSES:
            with self.connection as connection:
                rows = connection.execute("SELECT id, key FROM parses ORDER BY id").fetchall()
                spare = stored.difference(live)
                unused = [(row,) for row, key in rows if key in spare][: -_SPARE_PARSES // 2]
                connection.execute("DELETE FROM complete")
                connection.executemany("DELETE FROM parses WHERE id = ?", unused)
                connection.executemany("DELETE FROM words WHERE rowid = ?", unused)


def _unpack(body: bytes | None) -> Facts:
    return _decode(zlib.decompress(body or b""))


def _checksum(listing: bytes) -> str:
    return f"{len(listing)} {zlib.crc32(listing)} {zlib.adler32(listing)}"


def _words(facts: Facts) -> tuple[str, str, str]:
    """What the file defines, uses and extends."""
    defined = {each.name for each in facts.definitions}
    used = steps_in(facts.calls) | steps_in(facts.references) | steps_in(facts.aliases)
    bases = {last_name(chain) for each in facts.definitions for _, chain in each.names.get(BASES, ())}
    return " ".join(defined), " ".join(map(_cased, used)), " ".join(map(_cased, bases))


def _cased(word: str) -> str:
    """Mark a capitalised word: the search folds case, and would find `author` for `Author`."""
    word = word.lstrip("@~")
    return f"#{word}" if word[:1].isupper() else word


def _version() -> int:
    """A checksum of the code that makes facts, so that an upgrade never reads another version's."""
    folder = Path(__file__).parent
    makers = [folder / f"{name}.py" for name in ("facts", "extract", "languages", "store")]
    makers += sorted((folder / "queries").iterdir())
    return zlib.crc32(b"".join(map(Path.read_bytes, makers))) >> 1 | 1
