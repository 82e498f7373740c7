"""Who calls a definition, and what it calls."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

from harness.graph import facts
from harness.graph.facts import CONTAINERS, last_name
from harness.graph.index import Index
from harness.graph.languages import is_test, serves_tests
from harness.graph.resolve import UNKNOWN, Resolver, Value, Values

RESOLVED = 1.0
_ONE_OF_SEVERAL = 0.7
_OVERRIDE = 0.6
_BY_NAME = 0.5
_MAX_NAMESAKES = 4


class Edge(NamedTuple):
    path: str
    line: int
    scope: int
    target: Value
    certainty: float
    """`RESOLVED`, or less for a call that is only possible."""
    call: bool
    """False where the name is only mentioned: passed as a value, extended, or used as a type."""


class _Handle(NamedTuple):
    """A name by which the target is reached, and where that name is bound."""

    name: str
    path: str
    holder: Value | None
    local: bool = False


class Graph(Resolver):
    def __init__(self, index: Index) -> None:
        super().__init__(index)
        self.descendants = cache(self._descendants)
        self.reached = cache(self._reached)
        self._relatives = cache(self._find_relatives)
        self._bindings = cache(self._find_bindings)

    def label(self, value: Value) -> str:
        """`Class.method`; empty for the file itself."""
        definition = self.definition(value)
        if definition.parent < 0:
            return ""
        around = definition.owner_name or self.label(value._replace(at=definition.parent))
        return ".".join(filter(None, (around, definition.name)))

    def enclosing(self, path: str, scope: int, line: int) -> Value:
        """The named definition that a line is part of, or else the file."""
        definitions = self.index.facts(path).definitions
        while scope and not definitions[scope].name:
            scope = definitions[scope].parent
        if not scope:
            variables = (
                at for at, d in enumerate(definitions) if d.kind == "variable" and d.line <= line <= d.end
            )
            scope = next(variables, 0)
        return Value("def", path, scope)

    def callers(self, target: Value, *, references: bool = True) -> list[Edge]:
        best: dict[tuple[str, int], Edge] = {}
        family, followed = self.index.languages[target.path].family, defaultdict[object, set[_Handle]](set)
        for handle in (handles := self._first_handles(target)):  # grows as aliases are found
            # Hundreds of classes may bind one name. A few find every call that is traced through it.
            alike = followed[handle.name, handle.local and handle.path]
            if handle in alike or len(alike) >= _MAX_NAMESAKES:
                continue
            alike.add(handle)
            users = [] if handle.local else self.index.files_that("uses", handle.name)
            paths = sorted({handle.path, *users})  # its own file may export it without naming it again
            for path in (path for path in paths if self.index.languages[path].family == family):
                handles += self._aliases(path, handle, target)
                for edge in self._uses(path, handle, target, references):
                    seen = best.get((path, edge.line))
                    if not seen or (edge.call, edge.certainty) > (seen.call, seen.certainty):
                        best[path, edge.line] = edge
        return list(best.values())

    def callees(self, source: Value) -> list[Edge]:
        """Calls of the project's own code from a definition and all that is nested in it."""
        own, file = self.definition(source), self.index.facts(source.path)
        edges = []
        for chain, sites in file.calls.items():
            for line, scope in sites:
                if own.line <= line <= own.end:
                    found = self.targets(source.path, scope, chain)
                    guesses = sum(certainty <= _BY_NAME for certainty in found.values())
                    edges += [
                        Edge(source.path, line, scope, target, certainty, True)
                        for target, certainty in found.items()
                        if certainty > _BY_NAME or guesses <= _MAX_NAMESAKES
                    ]
        return edges

    def targets(self, path: str, scope: int, chain: str) -> dict[Value, float]:
        """Each definition that a call may reach, with the certainty."""
        name, family = last_name(chain), self.index.languages[path].family
        values = self.meaning(path, scope, chain)
        reached = [each for each in self.reached(values) if each.at]
        meant = [each for each in reached if self.kind(each) != "variable"] or reached  # not its aliases too
        found = {each: self._certainty(values, each) for each in meant}
        for each in self.named(name) if UNKNOWN in values or "." in chain else ():
            if each not in found and self.index.languages[each.path].family == family:
                found[each] = self._possibility(path, scope, chain, self._handle(each))
        return {each: certainty for each, certainty in found.items() if certainty}

    def _handle(self, value: Value) -> _Handle:
        definition = self.definition(value)
        around = self.kind(value._replace(at=max(definition.parent, 0)))
        return _Handle(definition.name, value.path, self.holder(value), around == "function")

    def _first_handles(self, target: Value) -> list[_Handle]:
        own = self._handle(target)
        handles = [own]
        language, made = self.index.languages[target.path], own.holder
        if self.kind(target) == "class":
            handles += [_Handle(word, target.path, None, True) for word in ("cls", "Self")]
        elif made and own.name in (language.constructor, "__new__", "__call__", self.definition(made).name):
            for each in self.descendants(made):
                handles += [
                    self._handle(each),
                    *(_Handle(w, each.path, None, True) for w in ("cls", "super")),
                ]
        return handles

    def _aliases(self, path: str, handle: _Handle, target: Value) -> Iterator[_Handle]:
        """Other names that this file gives to the target."""
        table = self._bindings(path)
        typed = [each for each in table[facts.TYPE_MARK] if handle.name in each[-1]]
        unnamed = table[f"#{target.at}"] if path == target.path else []  # a default export, or a closure
        for at, name, scope, chain in sorted([*table.get(handle.name, ()), *typed, *unnamed]):
            if name != handle.name and target in self.reached(self.evaluate(path, scope, chain)):
                kind = self.kind(here := Value("def", path, at))
                if name == facts.RETURNS:
                    yield self._handle(here)
                else:
                    yield _Handle(
                        name.lstrip("."), path, here if kind in CONTAINERS else None, kind == "function"
                    )

    def _find_bindings(self, path: str) -> dict[str, list[tuple[int, str, int, str]]]:
        """Each binding of a file, by the name that its value ends in. Types are kept together."""
        table = defaultdict(list)
        for at, definition in enumerate(self.index.facts(path).definitions):
            for name, held in definition.names.items():
                for scope, chain in () if name in (facts.BASES, facts.STARS, facts.ALIASED) else held:
                    key = facts.TYPE_MARK if chain[0] == facts.TYPE_MARK else last_name(chain)
                    table[chain if chain[0] == "#" else key].append((at, name, scope, chain))
        return table

    def _uses(self, path: str, handle: _Handle, target: Value, references: bool) -> Iterator[Edge]:
        file, name = self.index.facts(path), handle.name
        runs_when_read = self.is_property(target)
        for table in (file.calls, file.references):
            for chain in [chain for chain in table if name in chain]:
                steps = chain.split(".")
                for at in [at for at, step in enumerate(steps) if step == name]:
                    rest = steps[at + 1 :]
                    # `new` in Ruby, and calling what a call returns, leave a step after the name.
                    whole = table is file.calls and not set(rest) - {"()", "[]", "call", "apply"}
                    used = chain if whole and not runs_when_read else ".".join(steps[: at + 1])
                    call = whole or runs_when_read
                    if call or (references and rest[:1] != ["()"]):
                        for line, scope in table[chain]:
                            if certainty := self._judge(path, scope, used, handle, target, call):
                                yield Edge(path, line, scope, target, certainty, call)

    def _judge(self, path: str, scope: int, chain: str, handle: _Handle, target: Value, call: bool) -> float:
        values = self.meaning(path, scope, chain)
        if target in (self.reached(values) if call else values):
            return self._certainty(values, target)
        guessable = call or (handle.holder and "." in chain and UNKNOWN not in values)
        if "." not in chain and self.is_property(target):
            guessable = self.index.languages[path].implicit_self
        return (
            self._possibility(path, scope, chain, handle) if guessable and chain.endswith(handle.name) else 0
        )

    def _reached(self, values: Values) -> Values:
        """The definitions that calling any of these values runs."""
        classes = {each._replace(form="def") for each in values if each.form in ("def", "subclass")}
        made = (self.constructor(each) for each in values if each.form not in ("sequence", "map"))
        return frozenset(classes).union(each for group in made for each in group if each.form == "def")

    def _certainty(self, values: Values, target: Value) -> float:
        if self.kind(target) == "variable":
            return RESOLVED
        # Overloads are one thing, and so are a type and a value that share a name.
        things = {
            (each.path, self.definition(each).parent, self.definition(each).name or each.at)
            if each.form == "def"
            else each
            for each in values
            if self.kind(each) != "variable"
        }
        return RESOLVED if len(things) == 1 else _ONE_OF_SEVERAL

    def _possibility(self, path: str, scope: int, chain: str, handle: _Handle) -> float:
        """How likely a call is to reach a definition of its name that it was not traced to."""
        head, language = chain.rpartition(".")[0], self.index.languages[path]
        untraced = UNKNOWN in self.meaning(path, scope, chain)
        if not head:
            if handle.name in ("cls", "super", "Self"):
                return self._by_dispatch(self.evaluate(path, scope, chain), handle)
            if untraced and (not handle.holder or language.implicit_self or language.family == "js"):
                return self._by_name(path, chain, handle) * (1 if language.global_names else 0.5)
            head = language.selves[0] if language.implicit_self and handle.holder else ""
        if not head:
            return 0
        receivers = self.evaluate(path, scope, head)
        dispatch = self._by_dispatch(receivers, handle) if handle.holder else 0
        if handle.local and not handle.holder:
            return 0
        own_object = head in language.selves and UNKNOWN not in receivers and not language.global_names
        return dispatch or (self._by_name(path, chain, handle) if untraced and not own_object else 0)

    def _by_dispatch(self, receivers: Iterable[Value], handle: _Handle) -> float:
        for receiver in receivers:
            if receiver.form not in ("instance", "subclass", "super"):
                continue
            if not handle.holder:
                return _OVERRIDE * (receiver.form == "subclass")
            own, definition = receiver._replace(form="def"), self.definition(receiver)
            related = own in self._relatives(handle.holder) and handle.holder not in self.lineage(own)
            if related and (receiver.form != "super" or own not in self.lineage(handle.holder)):
                return _OVERRIDE
            bases = [last_name(chain) for _, chain in definition.names.get(facts.BASES, ())]
            if definition.kind != "class" or "Protocol" in bases:  # anything of the right shape will do
                return _BY_NAME / max(len(self.named(handle.name)) - 1, 1)
        return 0

    def _by_name(self, path: str, chain: str, handle: _Handle) -> float:
        if path != handle.path and is_test(handle.path) and serves_tests(path):
            return 0  # what one test file defines is not for another
        receiver = last_name(chain.rpartition(".")[0]).strip("_@").replace("_", "").lower()
        owner = self.definition(handle.holder).name.lower() if handle.holder else ""
        alike = path == handle.path or (len(receiver) > 2 and receiver in owner)
        return _BY_NAME / math.pow(max(len(self.named(handle.name)), 1), 0.25 if alike else 1)

    def _descendants(self, root: Value) -> list[Value]:
        found, searched = {root: None}, set[str]()
        for base in (waiting := [root]):
            for path in set(self.index.files_that("extends", self.definition(base).name)) - searched:
                searched.add(path)
                for at, definition in enumerate(self.index.facts(path).definitions):
                    child = Value("def", path, at)
                    if facts.BASES in definition.names and child not in found and root in self.lineage(child):
                        found[child] = None
                        waiting.append(child)
        return sorted(found)

    def _find_relatives(self, holder: Value) -> set[Value]:
        """The classes whose `self` may be an object that also has `holder` among its classes."""
        return {each for descendant in self.descendants(holder) for each in self.lineage(descendant)}
