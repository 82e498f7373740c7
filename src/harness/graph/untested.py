"""Code with several callers that no test reaches.

A member's call reaches every definition of its name, so most code is reached without resolving anything.
A use is resolved only while it can still reach something new.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator

from harness.ecosystems.registry import is_named_as_test
from harness.graph import facts
from harness.graph.calls import Graph
from harness.graph.definitions import Value
from harness.graph.impact import holds_test
from harness.graph.resolve import UNKNOWN

_CENTRAL_CALLERS = 2


def untested(graph: Graph) -> list[tuple[Value, int]]:
    """The untested definitions with the number of their callers, the most called first."""
    graph.index.load_all()
    paths = sorted(graph.index.languages)
    tests = set(filter(is_named_as_test, paths))
    search = _Search(graph, [path for path in paths if path not in tests])
    for path in sorted(tests):
        search.follow_test_file(path)
    callers = defaultdict[Value, set[Value]](set)
    for source, calls in search.calls.items():  # what a test reaches has been taken out
        for scope, chain in calls:
            if UNKNOWN not in (values := graph.meaning(source.path, scope, chain)):
                for target in graph.reached(values) - {source}:
                    callers[target].add(source)
    left = sorted(each for each in callers if each not in search.tested and each.path not in tests)
    counts = Counter({each: len(callers[each]) for each in left})
    return [(each, count) for each, count in counts.most_common() if count >= _CENTRAL_CALLERS]


class _Search:
    def __init__(self, graph: Graph, product: list[str]) -> None:
        self.graph = graph
        self.tested: set[Value] = set()
        self.calls = defaultdict[Value, list[tuple[int, str]]](list)
        """The scope and chain of each call that a definition makes."""
        self._references = defaultdict[Value, list[tuple[int, str]]](list)
        self._implied = defaultdict[Value, list[Value]](list)
        self._unreached = defaultdict[str, set[Value]](set)
        self._renamed = {"default"}
        """Names that an import or export gives to something of another name."""
        self._waiting: list[Value] = []
        for path in product:
            self._read_definitions(path)
            self._read_uses(path)
        self._spread()

    def follow_test_file(self, path: str) -> None:
        file = self.graph.index.facts(path)
        wanted = self._wanted(facts.steps_in(file.aliases))
        rows = [row for name in wanted for row in facts.rows_with(file.aliases, name)]
        aliases = {name for _, name, _ in file.slots(pair for _, pairs in rows for pair in pairs)}
        for table in (file.calls, file.references):
            steps = facts.steps_in(table)
            for name in sorted(self._wanted(steps) | (aliases & steps)):
                for chain, sites in facts.rows_with(table, name):
                    for _, scope in sites:
                        self._follow(path, scope, chain, renamed=name in aliases)
        self._spread()

    def _wanted(self, names: set[str]) -> set[str]:
        return (self._unreached.keys() & names) | (self._renamed & names)

    def _read_definitions(self, path: str) -> None:
        graph, definitions = self.graph, self.graph.index.facts(path).definitions
        file = Value("def", path)
        for at, definition in enumerate(definitions):
            own = Value("def", path, at)
            around = graph.enclosing(path, definition.parent) if definition.parent > 0 else file
            self._implied[own].append(around)  # reaching a definition means that its class and file have run
            if _runs_unseen(definition, definitions[around.at]):
                self._implied[around].append(own)
            for name in self._names(own) if definition.name else ():
                self._unreached[name].add(own)
            if holds_test(graph, own):
                self._waiting.append(own)
            self._renamed.update(_renames(definitions, at))

    def _names(self, value: Value) -> list[str]:
        """A constructor is also called by its class's name."""
        name = self.graph.definition(value).name
        if name and name == self.graph.index.languages[value.path].constructor:
            return [name, self.graph.definition(self.graph.parent(value)).name]
        return [name] if name else []

    def _read_uses(self, path: str) -> None:
        file = self.graph.index.facts(path)
        for table, uses in ((file.calls, self.calls), (file.references, self._references)):
            for chain, sites in facts.rows(table):
                for line, scope in sites:
                    uses[self.graph.enclosing(path, scope, line)].append((scope, chain))

    def _follow(self, path: str, scope: int, chain: str, *, renamed: bool = False) -> None:
        if "." in chain:
            for step in chain.split("."):
                self._reach_namesakes(step)
        name = chain.rpartition(".")[2]
        if renamed or name in self._unreached or name in self._renamed:
            values = self.graph.meaning(path, scope, chain)
            self._waiting += self.graph.reached(values)
            if UNKNOWN in values:
                self._reach_namesakes(name)

    def _reach_namesakes(self, name: str) -> None:
        self._waiting += self._unreached.pop(name, ())

    def _spread(self) -> None:
        while self._waiting:
            if (value := self._waiting.pop()) in self.tested:
                continue
            self.tested.add(value)
            for name in self._unreached.keys() & self._names(value):
                self._unreached[name].discard(value)
                if not self._unreached[name]:
                    del self._unreached[name]
            self._waiting += self._implied.pop(value, ())
            for scope, chain in (*self.calls.pop(value, ()), *self._references.pop(value, ())):
                self._follow(value.path, scope, chain)


def _renames(definitions: list[facts.Definition], scope: int) -> Iterator[str]:
    """The names that a scope imports, or a file exports, under another name than their own."""
    for name, held in definitions[scope].names.items():
        ends = [facts.last_name(chain) for _, chain in held if chain[0] == "@" or not scope]
        others = [end for end in ends if end != name]
        # What is defined under the name itself is found as a namesake.
        if others and all(facts.own_name(definitions, end) != name for end in others):
            yield name


def _runs_unseen(definition: facts.Definition, around: facts.Definition) -> bool:
    """The language, a decorator, a base class or the function around it may call it."""
    special = definition.name.startswith("__") or definition.kind == "variable" or bool(definition.marks)
    return special or around.kind == "function" or facts.BASES in around.names
