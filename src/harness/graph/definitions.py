"""The definitions of an index: finding them, naming them and walking between them, with no name resolved."""

from functools import cache

import msgspec

from harness.graph.facts import Definition
from harness.graph.index import Index

_PROPERTY_MARKS = frozenset(("property", "cached_property", "classproperty", "setter", "deleter"))


class Value(msgspec.Struct, frozen=True, order=True, gc=False):
    """What an expression stands for, by way of the definition at place `at` of a file.

    `def`: the definition itself. `subclass`: it or a subclass. `super`: its bases.
    `exact`: an object of that class. `instance`: one of it or a subclass.
    `sequence` and `map`: a collection of the type `text`. `folder`: a package with no file of its own.
    """

    form: str
    path: str = ""
    at: int = 0
    text: str = ""

    def seen_as(self, form: str) -> "Value":
        return Value(form, self.path, self.at)


class Definitions:
    def __init__(self, index: Index) -> None:
        self.index = index
        self.definition = cache(self._definition)
        self.kind = cache(self._kind)
        self.named = cache(self._named)
        self._places = cache(self._find_places)
        self._variables = cache(self._find_variables)

    def _definition(self, value: Value) -> Definition:
        return self.index.facts(value.path).definitions[value.at]

    def _kind(self, value: Value) -> str:
        return self.definition(value).kind if value.form == "def" else ""

    def _named(self, name: str) -> list[Value]:
        """Every definition of that name."""
        paths = self.index.files_that("defines", name)
        return [Value("def", path, at) for path in paths for at in self._places(path).get(name, ())]

    def _find_places(self, path: str) -> dict[str, list[int]]:
        places: dict[str, list[int]] = {}
        for at, definition in enumerate(self.index.facts(path).definitions):
            places.setdefault(definition.name, []).append(at)
        return places

    def is_property(self, value: Value) -> bool:
        return value.form == "def" and not _PROPERTY_MARKS.isdisjoint(self.definition(value).marks)

    def parent(self, value: Value) -> Value:
        """The definition or scope around it. A file is its own."""
        return Value("def", value.path, max(self.definition(value).parent, 0))

    def label(self, value: Value) -> str:
        """`Class.method`; empty for the file itself."""
        definition = self.definition(value)
        if definition.parent < 0:
            return ""
        around = definition.owner_name or self.label(self.parent(value))
        return ".".join(filter(None, (around, definition.name)))

    def in_file(self, path: str) -> list[Value]:
        """The named definitions, by line."""
        definitions = self.index.facts(path).definitions
        lines = sorted((each.line, at) for at, each in enumerate(definitions) if each.name)
        return [Value("def", path, at) for _, at in lines]

    def at_lines(self, path: str, lines: set[int]) -> list[Value]:
        return sorted(set(self.around_lines(path, lines).values()))

    def around_lines(self, path: str, lines: set[int]) -> dict[int, Value]:
        """The innermost named definition around each line that has one."""
        around: dict[int, Value] = {}
        for each in self.in_file(path):
            definition = self.definition(each)
            around |= dict.fromkeys(lines.intersection(range(definition.line, definition.end + 1)), each)
        return around

    def enclosing(self, path: str, scope: int, line: int = 0) -> Value:
        """The named definition that a scope, or a line outside any, is part of. Failing that, the file."""
        definitions = self.index.facts(path).definitions
        while scope and not definitions[scope].name:
            scope = definitions[scope].parent
        return Value("def", path, scope or self._variables(path).get(line, 0))

    def _find_variables(self, path: str) -> dict[int, int]:
        """The top-level variable whose value each line is part of."""
        definitions = enumerate(self.index.facts(path).definitions)
        variables = [(at, each) for at, each in definitions if each.kind == "variable"]
        return {line: at for at, each in reversed(variables) for line in range(each.line, each.end + 1)}
