"""A SQLite file that is only a cache: when it is damaged or of another version, it is made again."""

import sqlite3
import zlib
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import TypeVar

import msgspec

from harness import files
from harness.errors import HarnessError

Result = TypeVar("Result")

# zlib's checksum catches the damage to a stored value that SQLite does not see.
_DAMAGE = (sqlite3.DatabaseError, zlib.error, msgspec.DecodeError, UnicodeDecodeError)
_BUSY_SECONDS = 60


def use(path: Path, schema: str, version: int, work: Callable[[sqlite3.Connection], Result]) -> Result:
    for _ in range(3):  # another process that met the same damage may remove our new file
        try:
            with closing(sqlite3.connect(path, timeout=_BUSY_SECONDS)) as connection:
                found = connection.execute("PRAGMA user_version").fetchone()[0]
                connection.execute("PRAGMA synchronous = OFF")
                if not found:
                    connection.executescript(
                        f"BEGIN IMMEDIATE; {schema} PRAGMA user_version = {version}; END"
                    )
                elif found != version:
                    raise sqlite3.DatabaseError(f"it is of version {found}")
                return work(connection)
        except _DAMAGE as error:
            cause = error
            files.remove(f"{path}-journal")
            files.remove(path)
    raise HarnessError(
        f"The cache {path} cannot be written: {cause}.",
        "Free some space or make its folder writable, then run the same command again.",
        guard="cache",
    )
