"""What one file says, read without looking at any other. That is what lets it be cached by blob.

An expression is kept as a *chain* of steps joined by dots: `self.cart.total.()`. Besides names, a step is
`()` for a call, `[]` for an item and `<>` for what a loop yields. The first step may also be `#3`, the
file's third definition; `@3`, its third imported module; `!`, a literal; or `?`, anything else.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, cached_property, lru_cache
from typing import NewType

import msgspec

Table = NewType("Table", str)
"""Chains, each with pairs of numbers, kept as one string.

A question wants a few rows from each of thousands of files. Searching a string for them takes a fraction
of the time and memory that decoding every row would. A row is `.cart.total. 12,3,40,5,` and a NUL, which
no source that we parse holds.
"""
Pairs = list[tuple[int, int]]
_Row = tuple[str, Iterator[tuple[int, int]]]

# A generated file may be searched for each of its thousands of names, so a long table gets an index.
_LONG = 30_000

UNREAD, LITERAL = "?", "!"
# Names that no program can bind, under which a definition keeps more of its facts.
RETURNS, BASES, STARS, ALIASED = "->", "^", "*", "="
_NO_NAMES, _NO_VALUES = frozenset((BASES, STARS, ALIASED)), frozenset((UNREAD, LITERAL))
TYPE_MARK = ":"
CONTAINERS = frozenset(("class", "interface", "type", "impl", "object"))


def pack_table(rows: Mapping[str, Pairs]) -> Table:
    pieces = []
    for chain, pairs in rows.items():
        pieces.append(f".{chain}. ")
        for first, second in pairs:
            pieces.append(f"{first},{second},")
        pieces.append("\0")
    return Table("".join(pieces))


def rows(table: Table) -> Iterator[_Row]:
    return map(_unpack_row, table.split("\0")[:-1])


def rows_with(table: Table, step: str) -> Iterator[_Row]:
    """The rows whose chain has this step."""
    if len(table) > _LONG:
        yield from map(_unpack_row, _rows_by_step(table).get(step, ()))
        return
    wanted, end = f".{step}.", 0
    while (at := table.find(wanted, end)) >= 0:
        end = table.index("\0", at)
        yield _unpack_row(table[table.rfind("\0", 0, at) + 1 : end])


@cache
def _rows_by_step(table: Table) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for row in table.split("\0"):
        for step in set(row.split(".")[1:-1]):
            found.setdefault(step, []).append(row)
    return found


def steps_in(table: Table) -> set[str]:
    return {piece for piece in table.split(".") if piece[:1] != " "}


def _unpack_row(row: str) -> _Row:
    chain, _, pairs = row.rpartition(" ")
    numbers = map(int, pairs[:-1].split(","))
    return chain[1:-1], zip(numbers, numbers)  # noqa: B905 (`strict` would double its cost)


class Definition(msgspec.Struct, array_like=True, gc=False):
    """A named thing or an anonymous scope. The first of a file is the file itself."""

    name: str
    kind: str
    line: int
    end: int
    parent: int
    owner: str = ""
    """The type of a method that is written outside it."""
    marks: list[str] = []
    """Decorators, attributes and the like."""
    names: dict[str, list[tuple[int, str]]] = {}
    """What each name may hold: the scope to read it in, and a chain or `:` and a type.
    A name after a dot is one that methods set on their object."""

    @property
    def owner_name(self) -> str:
        return self.owner.strip("*&").partition("<")[0].partition("[")[0]


class Import(msgspec.Struct, array_like=True, gc=False):
    chain: str
    line: int
    at_load: bool
    """It runs as the file loads, and not in a function or only for types."""


class Facts(msgspec.Struct, array_like=True, dict=True):
    modules: list[str]
    imports: list[Import]
    calls: Table
    """The line and scope of each call, by the chain that is called."""
    references: Table
    """The same for what is only mentioned."""
    aliases: Table
    """By `alias_key`: the definition that binds another name to it, and that name's place in its `names`."""
    packed_definitions: bytes

    @cached_property
    def definitions(self) -> list[Definition]:
        """Decoded on first use: most files that a question opens are only searched."""
        return _decode_definitions(self.packed_definitions)

    def slots(self, pairs: Iterable[tuple[int, int]]) -> Iterator[tuple[int, str, list[tuple[int, str]]]]:
        """For pairs of `aliases`: the definition, the name that it binds, and what that holds."""
        for at, place in sorted(set(pairs)):
            if at not in self._slots:
                self._slots[at] = list(self.definitions[at].names.items())
            yield at, *self._slots[at][place]

    @cached_property
    def _slots(self) -> dict[int, list[tuple[str, list[tuple[int, str]]]]]:
        return {}


_decode_definitions = msgspec.msgpack.Decoder(list[Definition]).decode


def pack(
    definitions: list[Definition],
    modules: list[str],
    imports: list[Import],
    calls: dict[str, Pairs],
    references: dict[str, Pairs],
) -> Facts:
    found = Facts(
        modules,
        imports,
        pack_table(calls),
        pack_table(references),
        pack_table(_aliases(definitions)),
        msgspec.msgpack.encode(definitions),
    )
    found.definitions = definitions
    return found


def blank() -> Facts:
    return pack([Definition("", "module", 1, 1, -1)], [], [], {}, {})


def _aliases(definitions: list[Definition]) -> dict[str, Pairs]:
    found: dict[str, Pairs] = {}
    for at, definition in enumerate(definitions):
        for place, (name, held) in enumerate(definition.names.items()):
            for _, chain in () if name in _NO_NAMES else held:
                if chain in _NO_VALUES:
                    continue
                key = alias_key(chain)
                if name != own_name(definitions, key):
                    found.setdefault(key, []).append((at, place))
    return found


def own_name(definitions: list[Definition], step: str) -> str:
    """A step itself, or for `#3` the name of that definition."""
    return definitions[int(step[1:])].name if step[:1] == "#" and step[1:].isdecimal() else step


@lru_cache(8192)
def alias_key(value: str) -> str:
    """The steps by which a binding is found: the name that its chain ends in, or each word of its type."""
    return ".".join(re.findall(r"[\w$]+", value)) if value[:1] == TYPE_MARK else last_name(value)


def last_name(chain: str) -> str:
    """The name that a search finds a chain by. A whole module stands for its default export."""
    name = chain.rstrip(".()[]<>").rpartition(".")[2]
    return "default" if name[:1] == "@" else name
