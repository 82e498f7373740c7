"""Who calls a definition and what it calls, each with how certain that is."""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache, lru_cache
from typing import NamedTuple

import msgspec

from harness.ecosystems.registry import is_named_as_test
from harness.graph import facts
from harness.graph.definitions import Value
from harness.graph.facts import CONTAINERS, last_name
from harness.graph.index import Index
from harness.graph.languages import is_suite
from harness.graph.resolve import UNKNOWN, Resolver, Values

_OVERRIDE = 0.6
BY_NAME = 0.5
_OPEN_FORMS = ("instance", "subclass", "super")

RESOLVED = 1.0
_ONE_OF_SEVERAL = 0.7
_MAX_NAMESAKES = 4
# Among more definitions of one name than this, only an override is a likely callee.
_CROWD = 200
# `new` in Ruby, and calling what a call returns, leave such steps after the name that is called.
_STILL_THE_CALL = frozenset(("()", "[]", "call", "apply"))

_Sort = tuple[bool, bool, bool]


class Binding(NamedTuple):
    """A name that leads to a definition, and where that name is bound."""

    name: str
    path: str
    holder: Value | None = None
    """The class or object that it is a member of."""
    local: bool = False
    """Only its own file can see it."""
    only_called: bool = False
    """A class's name leads to its constructor when it is called, and not when it is mentioned."""


def _likelihood(
    resolver: Resolver, path: str, scope: int, chain: str, binding: Binding, untraced: bool
) -> float:
    """How likely a call is to reach a definition of its name that it could not be traced to.

    `untraced` says that the chain may stand for something that could not be followed.
    """
    head, language = chain.rpartition(".")[0], resolver.index.languages[path]
    if not head:
        if binding.name in ("cls", "super", "Self"):
            return _by_dispatch(resolver, resolver.evaluate(path, scope, chain), binding)
        if untraced and (not binding.holder or language.implicit_self or language.family == "js"):
            return _by_name(resolver, path, chain, binding) * (1 if language.global_names else 0.5)
        if not (language.implicit_self and binding.holder):
            return 0
        head = language.selves[0]
    if binding.local and not binding.holder:
        return 0
    receivers = resolver.evaluate(path, scope, head)
    if binding.holder and (dispatch := _by_dispatch(resolver, receivers, binding)):
        return dispatch
    own_object = head in language.selves and UNKNOWN not in receivers and not language.global_names
    return _by_name(resolver, path, chain, binding) if untraced and not own_object else 0


def _open_receivers(resolver: Resolver, path: str, scope: int, chain: str) -> list[Value]:
    """What a member is called on, where that may be of a class that overrides it."""
    head, language = chain.rpartition(".")[0], resolver.index.languages[path]
    head = head or (language.selves[0] if language.implicit_self else "")
    return [each for each in resolver.evaluate(path, scope, head) if each.form in _OPEN_FORMS]


def _receiver_word(chain: str) -> str:
    """`shopcart` for `self._shop_cart.total`, to compare with the names of classes."""
    return last_name(chain.rpartition(".")[0]).strip("_@").replace("_", "").lower()


def _by_dispatch(resolver: Resolver, receivers: Values, binding: Binding) -> float:
    """How likely the receiver is to be of a subclass that overrides the member."""
    best = 0.0
    for receiver in receivers:
        if receiver.form not in _OPEN_FORMS:
            continue
        if binding.holder is None:
            best = max(best, _OVERRIDE * (receiver.form == "subclass"))
        elif _may_override(resolver, receiver, binding.holder):
            return _OVERRIDE
        elif _is_structural(resolver.definition(receiver)):
            best = BY_NAME / max(len(resolver.named(binding.name)) - 1, 1)
    return best


def _may_override(resolver: Resolver, receiver: Value, holder: Value) -> bool:
    own = receiver.seen_as("def")
    if holder in resolver.lineage(own):
        return False
    if own in resolver.lineage(holder):
        return receiver.form != "super"
    return resolver.have_common_subclass(own, holder)


def _is_structural(definition: facts.Definition) -> bool:
    """Whether the type is an interface or a protocol, which anything of the right shape satisfies."""
    bases = (last_name(chain) for _, chain in definition.names.get(facts.BASES, ()))
    return definition.kind != "class" or "Protocol" in bases


def _by_name(resolver: Resolver, path: str, chain: str, binding: Binding) -> float:
    if path != binding.path and is_suite(binding.path) and is_named_as_test(path):
        return 0  # what one test file defines is not for another
    receiver = _receiver_word(chain)
    owner = resolver.definition(binding.holder).name.lower() if binding.holder else ""
    alike = path == binding.path or (len(receiver) > 2 and receiver in owner)
    namesakes = max(len(resolver.named(binding.name)), 1)
    return BY_NAME / (math.pow(namesakes, 0.25) if alike else namesakes)


class Edge(msgspec.Struct, frozen=True, order=True, gc=False):
    path: str
    line: int
    scope: int
    target: Value
    certainty: float
    """`RESOLVED`, or less for a call that is only possible."""
    call: bool
    """False where the name is only mentioned: passed as a value, extended, or used as a type."""


class Search(NamedTuple):
    """Which uses of a name are wanted."""

    name: str
    family: str
    path: str
    """The one file to look in. Empty for all."""
    runs_when_read: bool
    references: bool


Use = tuple[str, int, int, str, bool]
"""The path, line, scope and chain, and whether it is a call."""
Candidates = Callable[[Search, Value, list[Binding]], Iterable[Use]]


class Graph(Resolver):
    def __init__(self, index: Index) -> None:
        super().__init__(index)
        self.reached = cache(self._reached)
        self._certainty = cache(self._find_certainty)
        self._aliases = cache(self._find_aliases)
        self._calls = cache(self._find_calls)
        self._by_holder = cache(self._group_by_holder)

    def callers(
        self, target: Value, *, references: bool = True, candidates: Candidates | None = None
    ) -> list[Edge]:
        """The surest edge of each line that uses the target. `candidates` narrows which uses are judged."""
        best: dict[tuple[str, int], Edge] = {}
        family, runs_when_read = self.index.languages[target.path].family, self.is_property(target)
        for (name, within), bindings in self._bindings(target).items():
            mentions = references and not all(each.only_called for each in bindings)
            search = Search(name, family, within, runs_when_read, mentions)
            uses = candidates(search, target, bindings) if candidates else self.uses(search)
            for path, line, scope, chain, call in uses:
                if certainty := self._judge(path, scope, chain, bindings, target, call):
                    seen = best.get((path, line))
                    if not seen or (call, certainty) > (seen.call, seen.certainty):
                        best[path, line] = Edge(path, line, scope, target, certainty, call)
        return list(best.values())

    def uses(self, search: Search) -> Iterator[Use]:
        name, family, within, runs_when_read, references = search
        for path in self._files(name, family, within):
            file = self.index.facts(path)
            searched = [(file.calls, True)]
            if references or runs_when_read:
                searched.append((file.references, False))
            for table, called in searched:
                for chain, sites in facts.rows_with(table, name):
                    readings = _readings(chain, name, called, runs_when_read, references)
                    for line, scope in sites if readings else ():
                        for used, call in readings:
                            yield path, line, scope, used, call

    def _files(self, name: str, family: str, within: str) -> list[str]:
        paths = [within] if within else self.index.files_that("uses", name)
        return [path for path in paths if self.index.languages[path].family == family]

    def callees(self, source: Value) -> list[Edge]:
        """Calls of the project's own code from a definition and all that is nested in it."""
        own, calls, edges = self.definition(source), self._calls(source.path), []
        first, last = (bisect_left(calls, (line,)) for line in (own.line, own.end + 1))
        asked: set[tuple[str, Value]] = set()
        for line, scope, chain in calls[first:last]:
            found = self._targets(source.path, scope, chain, asked)
            guessed = sum(certainty <= BY_NAME for certainty in found.values())
            edges += [
                Edge(source.path, line, scope, target, certainty, True)
                for target, certainty in found.items()
                if certainty > BY_NAME or guessed <= _MAX_NAMESAKES
            ]
        return edges

    def _find_calls(self, path: str) -> list[tuple[int, int, str]]:
        rows = facts.rows(self.index.facts(path).calls)
        return sorted((line, scope, chain) for chain, sites in rows for line, scope in sites)

    def _targets(
        self, path: str, scope: int, chain: str, asked: set[tuple[str, Value]]
    ) -> dict[Value, float]:
        """Each definition that a call may reach, with the certainty."""
        name, family = last_name(chain), self.index.languages[path].family
        values = self.meaning(path, scope, chain)
        reached = [each for each in self.reached(values) if each.at]
        meant = [each for each in reached if self.kind(each) != "variable"] or reached  # not its aliases too
        found = {each: self._certainty(values, each) for each in meant}
        namesakes = self.named(name) if UNKNOWN in values or "." in chain else []
        if len(namesakes) > _CROWD:  # the overrides for a receiver are given at its first call
            receivers = {(name, each) for each in _open_receivers(self, path, scope, chain)} - asked
            asked |= receivers
            namesakes = [each for _, receiver in receivers for each in self._of_relatives(receiver, name)]
        for each in namesakes:
            if each not in found and self.index.languages[each.path].family == family:
                found[each] = _likelihood(self, path, scope, chain, self._binding(each), UNKNOWN in values)
        return {each: certainty for each, certainty in found.items() if certainty}

    def _of_relatives(self, receiver: Value, name: str) -> list[Value]:
        members, relatives = self._by_holder(name), self.relatives(receiver.seen_as("def"))
        return [each for holder in members.keys() & relatives for each in members[holder]]

    def _group_by_holder(self, name: str) -> dict[Value | None, list[Value]]:
        members = defaultdict[Value | None, list[Value]](list)
        for each in self.named(name):
            members[self.holder(each)].append(each)
        return members

    def _binding(self, value: Value, *, only_called: bool = False) -> Binding:
        local = self.kind(self.parent(value)) == "function"
        return Binding(self.definition(value).name, value.path, self.holder(value), local, only_called)

    def _bindings(self, target: Value) -> dict[tuple[str, str], list[Binding]]:
        """The bindings that lead to the target, by their name and, for a local one, by its file."""
        found = defaultdict[tuple[str, str], list[Binding]](list)
        family = self.index.languages[target.path].family
        # A default export or a closure is bound by its number.
        numbered = self._aliases(f"#{target.at}", family, target.path).get(target, [])
        for binding in (waiting := self._first_bindings(target) + numbered):  # grows as aliases are found
            is_shared = not binding.local and self.index.files_that("uses", binding.name)
            within = "" if is_shared else binding.path
            alike = found[binding.name, within]
            if not alike:
                waiting += self._aliases(binding.name, family, within).get(target, [])
            # Hundreds of classes may bind one name. A few find every call that is traced through it.
            if binding not in alike and len(alike) < _MAX_NAMESAKES:
                alike.append(binding)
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

    def _find_aliases(self, name: str, family: str, within: str) -> dict[Value, list[Binding]]:
        """The other names that are given to whatever bears this one, by the definition that they lead to."""
        found = defaultdict[Value, list[Binding]](list)
        for path in self._files(name, family, within):
            file = self.index.facts(path)
            rows = dict(facts.rows_with(file.aliases, name))
            for at, alias, held in file.slots(pair for pairs in rows.values() for pair in pairs):
                for scope, chain in held if alias != name else ():
                    if facts.alias_key(chain) in rows:
                        for target in self.reached(self.evaluate(path, scope, chain)):
                            found[target].append(self._alias(Value("def", path, at), alias))
        return found

    def _alias(self, scope: Value, name: str) -> Binding:
        if name == facts.RETURNS:
            return self._binding(scope)
        holder = scope if self.kind(scope) in CONTAINERS else None
        return Binding(name.lstrip("."), scope.path, holder, local=self.kind(scope) == "function")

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
        return max([_likelihood(self, path, scope, chain, each, untraced) for each in bindings] or [0])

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


def _sort(binding: Binding) -> _Sort:
    """Bindings of one sort are equally likely for a use, if the same thing or nothing ties it to them."""
    return bool(binding.holder), binding.local, is_suite(binding.path)


class Sweep:
    """Finds the callers of many definitions without judging every use of a name for each of its namesakes.

    It leaves out a use that it has given, at least as surely, for an earlier definition.
    """

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self._asked: set[tuple[Search, _Sort]] = set()
        self._filed: dict[Search, _FiledUses] = {}

    def callers(self, target: Value) -> list[Edge]:
        return self.graph.callers(target, candidates=self._candidates)

    def _candidates(self, search: Search, target: Value, bindings: list[Binding]) -> Iterable[Use]:
        sorts = {(search, _sort(each)) for each in bindings}
        if not sorts <= self._asked:
            self._asked |= sorts
            return self.graph.uses(search)
        if search not in self._filed:
            self._filed[search] = _FiledUses(self.graph, search)
        return self._filed[search].tied_to(target, bindings)


class _FiledUses:
    """The uses of one name, by all that may tie one to a particular definition."""

    def __init__(self, graph: Graph, search: Search) -> None:
        self.graph = graph
        self._uses = list(graph.uses(search))
        self._traced = defaultdict[Value, list[int]](list)
        self._by_receiver = defaultdict[Value, dict[Value, list[int]]](dict)
        """By class, and then by the form in which it receives the call."""
        self._by_file = defaultdict[str, list[int]](list)
        self._by_word = defaultdict[str, list[int]](list)
        self._given: set[tuple[int, _Sort]] = set()
        for at, (path, _, scope, chain, call) in enumerate(self._uses):
            values = graph.meaning(path, scope, chain)
            for each in graph.reached(values) if call else values:
                self._traced[each].append(at)
            for each in _open_receivers(graph, path, scope, chain):
                self._by_receiver[each.seen_as("def")].setdefault(each, []).append(at)
            if call and UNKNOWN in values:
                self._by_file[path].append(at)
                self._by_word[_receiver_word(chain)].append(at)

    def tied_to(self, target: Value, bindings: list[Binding]) -> list[Use]:
        found = set(self._traced.get(target, ()))
        for binding in bindings:
            for group in self._guessed(binding):
                if (key := (id(group), _sort(binding))) not in self._given:
                    self._given.add(key)
                    found.update(group)
        return [self._uses[at] for at in sorted(found)]

    def _guessed(self, binding: Binding) -> Iterator[list[int]]:
        if binding.path in self._by_file:
            yield self._by_file[binding.path]
        if not (holder := binding.holder):
            return
        owner = self.graph.definition(holder).name.lower() if self._by_word else ""
        parts = {owner[start:end] for end in range(len(owner) + 1) for start in range(end - 2)}
        yield from (self._by_word[word] for word in self._by_word.keys() & parts)
        for relative in self._by_receiver.keys() & self.graph.relatives(holder) if self._by_receiver else ():
            for receiver, group in self._by_receiver[relative].items():
                if _may_override(self.graph, receiver, holder):
                    yield group
