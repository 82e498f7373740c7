"""Chains, each with pairs of numbers, kept as one string.

A question wants a few rows from each of thousands of files. Searching a string for them takes a fraction
of the time and memory that decoding every row would. A row is `.cart.total. 12,3,40,5,` and a NUL, which
no source that we parse holds.
"""

from collections.abc import Iterator, Mapping
from functools import cache
from typing import NewType

Table = NewType("Table", str)
Pairs = list[tuple[int, int]]
Row = tuple[str, Iterator[tuple[int, int]]]

# A generated file may be searched for each of its thousands of names, so a long table gets an index.
_LONG = 30_000


def pack(rows: Mapping[str, Pairs]) -> Table:
    pieces = []
    for chain, pairs in rows.items():
        pieces.append(f".{chain}. ")
        for first, second in pairs:
            pieces.append(f"{first},{second},")
        pieces.append("\0")
    return Table("".join(pieces))


def rows(table: Table) -> Iterator[Row]:
    return map(_unpack, table.split("\0")[:-1])


def rows_with(table: Table, step: str) -> Iterator[Row]:
    """The rows whose chain has this step."""
    if len(table) > _LONG:
        yield from map(_unpack, _rows_by_step(table).get(step, ()))
        return
    wanted, end = f".{step}.", 0
    while (at := table.find(wanted, end)) >= 0:
        end = table.index("\0", at)
        yield _unpack(table[table.rfind("\0", 0, at) + 1 : end])


@cache
def _rows_by_step(table: Table) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for row in table.split("\0"):
        for step in set(row.split(".")[1:-1]):
            found.setdefault(step, []).append(row)
    return found


def steps(table: Table) -> set[str]:
    return {piece for piece in table.split(".") if piece[:1] != " "}


def _unpack(row: str) -> Row:
    chain, _, pairs = row.rpartition(" ")
    numbers = map(int, pairs[:-1].split(","))
    return chain[1:-1], zip(numbers, numbers)  # noqa: B905 (`strict` would double its cost)
