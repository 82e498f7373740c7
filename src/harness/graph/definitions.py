"""The definitions of an index: naming them, walking between them, and finding those that a user means."""

import os
import re
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from functools import cache

import msgspec

from harness import typed_paths
from harness.ecosystems.registry import is_named_as_test
from harness.errors import HarnessError
from harness.globs import shell_word
from harness.graph.facts import Definition
from harness.graph.index import Index
from harness.graph.languages import language_of, split_place

_PROPERTY_MARKS = frozenset(("property", "cached_property", "classproperty", "setter", "deleter"))

_FILES_FOR_A_GUESS = 30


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


def definitions_meant(graph: Definitions, typed: str) -> list[Value]:
    """`name`, `Class.name`, `module.name`, `path:name` or `path:line`. The product's code comes first."""
    where, name = split_place(typed.removesuffix("()"))
    if not name:  # a name alone, or after a part of a path
        where, _, name = where.replace("::", ".").rpartition(":")
    exact = next((path for path in _readings(graph.index, where) if path in graph.index.languages), "")
    if name.isdecimal():
        paths = [exact] if exact else [p for p in graph.index.languages if p.endswith(f"/{where}")]
        found = [each for path in paths for each in graph.at_lines(path, {int(name[:9])})]
    else:
        *around, last = re.split(r"\.|(?<=\w)#", name)
        found = [
            each
            for each in (graph.in_file(exact) if exact else graph.named(last))
            if graph.definition(each).name == last
            and (exact or f"/{where}" in f"/{each.path}")
            and _is_within(around, _address(graph, each))
        ]
    if not found:
        raise _not_found(graph, typed, exact, name)
    return _ranked(graph, found)


def _ranked(graph: Definitions, found: Iterable[Value]) -> list[Value]:
    return sorted(found, key=lambda each: (is_named_as_test(each.path), graph.label(each).count("."), each))


def files_meant(graph: Definitions, typed: str) -> list[str]:
    """The code at a path or pattern. A bare word is a name first."""
    if typed.isidentifier() and graph.named(typed):
        return []
    found = (graph.index.under([pattern or "**"]) for pattern in _readings(graph.index, typed))
    return next(filter(None, found), [])


def definitions_and_files(graph: Definitions, typed: Sequence[str]) -> tuple[list[Value], list[str]]:
    """All that several names and paths cover. A file that is not code covers nothing."""
    found: list[Value] = []
    paths: list[str] = []
    for subject in typed:
        if (code := files_meant(graph, subject)) or os.path.isfile(subject):
            graph.index.parse(code)
            found += [each for path in code for each in graph.in_file(path)]
            paths += code
        else:
            found += (named := definitions_meant(graph, subject))
            paths += [each.path for each in named]
    return found, paths


def _readings(index: Index, typed: str) -> list[str]:
    """A path as the repository spells it, taken from the current folder and then from the root."""
    here = typed_paths.resolved(index.repo, typed)
    return [typed] if here is None else [here, typed]


def _address(graph: Definitions, value: Value) -> list[str]:
    return [*value.path.rpartition(".")[0].split("/"), *graph.label(value).split(".")[:-1]]


def _is_within(steps: list[str], address: list[str]) -> bool:
    remaining = iter(address)
    return all(step in remaining for step in steps)


def _not_found(graph: Definitions, typed: str, file: str, name: str) -> HarnessError:
    reason, outlined = f"Nothing is defined as `{typed}`.", file or "."
    if typed and files_meant(graph, typed):
        reason, outlined = f"`{typed}` is a path, and this question needs a name in it.", typed
    elif not file and (os.path.exists(typed) or ("/" in name and language_of(name))):
        reason = f"There is no code that the graph reads at `{typed}`."
    elif close := _close_names(graph, name):
        reason += f" Did you mean {', '.join(f'`{label}`' for label in close)}?"
        return HarnessError(reason, f"harness graph def {shell_word(close[0])}", guard="graph")
    return HarnessError(reason, f"harness graph outline {shell_word(outlined)}", guard="graph")


def _close_names(graph: Definitions, name: str) -> list[str]:
    graph.index.complete()
    words = get_close_matches(name.rpartition(".")[2].lower(), graph.index.store.vocabulary(), 3, 0.75)
    labels = []
    for word in words:
        paths = sorted(graph.index.files_that("defines", word), key=is_named_as_test)[:_FILES_FOR_A_GUESS]
        named = (
            each
            for path in paths
            for each in graph.in_file(path)
            if graph.definition(each).name.lower() == word
        )
        labels += [graph.label(each) for each in _ranked(graph, named)]
    return list(dict.fromkeys(labels))[:4]
