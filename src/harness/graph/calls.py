"""Who calls a definition, and what it calls."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache, lru_cache

import msgspec

from harness.graph import facts, guesses, tables
from harness.graph.definitions import Value
from harness.graph.facts import CONTAINERS, last_name
from harness.graph.guesses import BY_NAME, Binding
from harness.graph.index import Index
from harness.graph.resolve import UNKNOWN, Resolver, Values

RESOLVED = 1.0
_ONE_OF_SEVERAL = 0.7
_MAX_NAMESAKES = 4
# `new` in Ruby, and calling what a call returns, leave such steps after the name that is called.
_STILL_THE_CALL = frozenset(("()", "[]", "call", "apply"))


class Edge(msgspec.Struct, frozen=True, order=True, gc=False):
    path: str
    line: int
    scope: int
    target: Value
    certainty: float
    """`RESOLVED`, or less for a call that is only possible."""
    call: bool
    """False where the name is only mentioned: passed as a value, extended, or used as a type."""


class Graph(Resolver):
    def __init__(self, index: Index) -> None:
        super().__init__(index)
        self.reached = cache(self._reached)
        self._certainty = cache(self._find_certainty)

    def callers(self, target: Value, *, references: bool = True) -> list[Edge]:
        """One edge for each line, the surest."""
        best: dict[tuple[str, int], Edge] = {}
        for (path, _), bindings in self._bindings(target).items():
            for edge in self._uses(path, bindings, target, references):
                seen = best.get((path, edge.line))
                if not seen or (edge.call, edge.certainty) > (seen.call, seen.certainty):
                    best[path, edge.line] = edge
        return list(best.values())

    def callees(self, source: Value) -> list[Edge]:
        """Calls of the project's own code from a definition and all that is nested in it."""
        own, edges = self.definition(source), []
        for chain, sites in tables.rows(self.index.facts(source.path).calls):
            for line, scope in sites:
                if own.line <= line <= own.end:
                    found = self._targets(source.path, scope, chain)
                    guessed = sum(certainty <= BY_NAME for certainty in found.values())
                    edges += [
                        Edge(source.path, line, scope, target, certainty, True)
                        for target, certainty in found.items()
                        if certainty > BY_NAME or guessed <= _MAX_NAMESAKES
                    ]
        return edges

    def _targets(self, path: str, scope: int, chain: str) -> dict[Value, float]:
        """Each definition that a call may reach, with the certainty."""
        name, family = last_name(chain), self.index.languages[path].family
        values = self.meaning(path, scope, chain)
        reached = [each for each in self.reached(values) if each.at]
        meant = [each for each in reached if self.kind(each) != "variable"] or reached  # not its aliases too
        found = {each: self._certainty(values, each) for each in meant}
        for each in self.named(name) if UNKNOWN in values or "." in chain else ():
            if each not in found and self.index.languages[each.path].family == family:
                found[each] = guesses.likelihood(
                    self, path, scope, chain, self._binding(each), UNKNOWN in values
                )
        return {each: certainty for each, certainty in found.items() if certainty}

    def _binding(self, value: Value, *, only_called: bool = False) -> Binding:
        local = self.kind(self.parent(value)) == "function"
        return Binding(self.definition(value).name, value.path, self.holder(value), local, only_called)

    def _bindings(self, target: Value) -> dict[tuple[str, str], list[Binding]]:
        """All that lead to the target, by each file that may use them and by name."""
        found = defaultdict[tuple[str, str], list[Binding]](list)
        followed = defaultdict[object, set[Binding]](set)
        languages = self.index.languages
        for binding in (waiting := self._first_bindings(target)):  # grows as aliases are found
            # Hundreds of classes may bind one name. A few find every call that is traced through it.
            alike = followed[binding.name, binding.local and binding.path]
            if binding in alike or len(alike) >= _MAX_NAMESAKES:
                continue
            alike.add(binding)
            users = [] if binding.local else self.index.files_that("uses", binding.name)
            for path in sorted({binding.path, *users}):  # its own file may export it without naming it again
                if languages[path].family == languages[target.path].family:
                    if (path, binding.name) not in found:
                        waiting += self._aliases(path, binding.name, target)
                    found[path, binding.name].append(binding)
        return found

    def _first_bindings(self, target: Value) -> list[Binding]:
        own = self._binding(target)
        if self.kind(target) == "class":
            return [own, *(Binding(word, target.path, local=True) for word in ("cls", "Self"))]
        bindings, constructor = [own], self.index.languages[target.path].constructor
        if own.holder and own.name in (constructor, "__new__", "__call__", self.definition(own.holder).name):
            for each in self.subclasses(own.holder):
                bindings.append(self._binding(each, only_called=own.name != "__call__"))
                bindings += [Binding(word, each.path, None, True, True) for word in ("cls", "super")]
        return bindings

    def _aliases(self, path: str, name: str, target: Value) -> Iterator[Binding]:
        """Other names that this file gives to the target."""
        file = self.index.facts(path)
        # A default export or a closure is bound by its number.
        words = [name, f"#{target.at}"] if path == target.path else [name]
        rows = [row for word in words for row in tables.rows_with(file.aliases, word)]
        keys = {key for key, _ in rows}
        for at, alias, held in file.slots(pair for _, pairs in rows for pair in pairs) if rows else ():
            here = Value("def", path, at)
            values = (
                self.evaluate(path, scope, chain) for scope, chain in held if facts.alias_key(chain) in keys
            )
            if alias == name or not any(target in self.reached(each) for each in values):
                continue
            if alias == facts.RETURNS:
                yield self._binding(here)
            else:
                holder = here if self.kind(here) in CONTAINERS else None
                yield Binding(alias.lstrip("."), path, holder, local=self.kind(here) == "function")

    def _uses(self, path: str, bindings: list[Binding], target: Value, references: bool) -> Iterator[Edge]:
        """`bindings` share one name."""
        file, name = self.index.facts(path), bindings[0].name
        runs_when_read = self.is_property(target)
        references = references and not all(each.only_called for each in bindings)
        searched = [(file.calls, True)] + [(file.references, False)] * (references or runs_when_read)
        for table, called in searched:
            for chain, sites in tables.rows_with(table, name):
                uses = _readings(chain, name, called, runs_when_read, references)
                for line, scope in sites if uses else ():
                    for used, call in uses:
                        if certainty := self._judge(path, scope, used, bindings, target, call):
                            yield Edge(path, line, scope, target, certainty, call)

    def _judge(
        self, path: str, scope: int, chain: str, bindings: list[Binding], target: Value, call: bool
    ) -> float:
        """How certain it is that a call or a mention is of the target. Zero when it cannot be."""
        values = self.meaning(path, scope, chain)
        if target in (self.reached(values) if call else values):
            return self._certainty(values, target)
        if not chain.endswith(bindings[0].name):
            return 0
        if "." not in chain and self.is_property(target):
            if not self.index.languages[path].implicit_self:
                return 0
        elif not call:  # a mention is guessed at only as an override of a member that it was traced to
            bindings = [each for each in bindings if each.holder and "." in chain and UNKNOWN not in values]
        untraced = UNKNOWN in values
        return max([guesses.likelihood(self, path, scope, chain, each, untraced) for each in bindings] or [0])

    def _reached(self, values: Values) -> Values:
        """The definitions that calling any of these values runs."""
        classes = {each.seen_as("def") for each in values if each.form in ("def", "subclass")}
        made = (self.constructor(each) for each in values if each.form not in ("sequence", "map"))
        return frozenset(classes).union(each for group in made for each in group if each.form == "def")

    def _find_certainty(self, values: Values, target: Value) -> float:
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


@lru_cache(4096)
def _readings(
    chain: str, name: str, called: bool, runs_when_read: bool, references: bool
) -> list[tuple[str, bool]]:
    """Each part of a chain that uses the name, and whether that is a call."""
    steps, found = chain.split("."), []
    for at in (at for at, step in enumerate(steps) if step == name):
        used, rest = ".".join(steps[: at + 1]), steps[at + 1 :]
        if runs_when_read:
            found.append((used, True))
        elif called and _STILL_THE_CALL.issuperset(rest):
            found.append((chain, True))
        elif references and rest[:1] != ["()"]:  # that call has a row of its own
            found.append((used, False))
    return found
