"""Following calls over several steps: what a change may break, and which tests run it."""

import heapq
from collections import defaultdict
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from functools import cache, cached_property
from typing import NamedTuple

import msgspec

from harness import config
from harness.git import trees, worktree
from harness.git.repo import Repo
from harness.git.trees import Change
from harness.graph.calls import RESOLVED, Edge, Graph, Sweep
from harness.graph.definitions import Value
from harness.graph.languages import is_suite
from harness.graph.paths import starting_with
from harness.graph.related import named_for

# A caller's weight is that of what it calls, times the call's certainty and these.
_EACH_STEP = 0.8
_MENTION = 0.6
_LEAST_WEIGHT = 0.05
MAX_FOLLOWED = 250
_STEPS_TO_TESTS = 6
# A test file is listed when its score is at least this share of the best.
_WORTH_RUNNING = 0.15
# Stands in a walk for all that a change removes.
_GONE = Value("gone")


class Origin(NamedTuple):
    """The definitions and files that change, from which a walk starts."""

    definitions: list[Value]
    paths: list[str]
    orphans: Sequence[Edge] = ()
    """The uses that are left of definitions which it removes or renames."""


class Reached(NamedTuple):
    source: Value
    edge: Edge
    steps: int
    weight: float
    resolved: bool
    """Whether every call on the way is resolved."""


class Walk:
    """Callers, their callers and so on, the likeliest first."""

    def __init__(self, graph: Graph, origin: Origin, max_steps: int) -> None:
        self.graph = graph
        self._sweep = Sweep(graph)
        self._parameters = cache(self._find_parameters)
        self.found: dict[Value, Reached] = {}
        starts = set(origin.definitions) | ({_GONE} if origin.orphans else set())
        waiting = [(-1.0, 0, True, start) for start in sorted(starts)]
        followed: set[Value] = set()
        while waiting and len(followed) < MAX_FOLLOWED + len(starts):
            weight, steps, resolved, target = heapq.heappop(waiting)
            if target in followed:
                continue
            followed.add(target)
            for edge in origin.orphans if target == _GONE else self._edges(target):
                source = graph.enclosing(edge.path, edge.scope, edge.line)
                passed = -weight * edge.certainty * (1 if edge.call else _MENTION)
                known = self.found.get(source)
                if source not in starts and passed >= _LEAST_WEIGHT and (not known or passed > known.weight):
                    sure = resolved and edge.certainty == RESOLVED
                    self.found[source] = Reached(source, edge, steps + 1, passed, sure)
                    if source.at and steps + 1 < max_steps and not holds_test(graph, source):
                        heapq.heappush(waiting, (-passed * _EACH_STEP, steps + 1, sure, source))
        self.complete = all(target in followed for *_, target in waiting)

    def _edges(self, target: Value) -> Iterator[Edge]:
        graph, definition = self.graph, self.graph.definition(target)
        yield from self._sweep.callers(target)
        # The language calls special methods itself, and a nested function runs for the one around it.
        around = graph.parent(target)
        if around.at and (graph.kind(around) == "function" or definition.name.startswith("__")):
            yield Edge(target.path, definition.line, around.at, target, _MENTION, False)
        if "fixture" in definition.marks:
            yield from self._fixture_users(target)

    def _fixture_users(self, fixture: Value) -> Iterator[Edge]:
        """pytest hands a fixture to the functions of its file, or below its conftest.py, that name it."""
        users = self._parameters(fixture.path.removesuffix("conftest.py"))
        for each in users.pop(self.graph.definition(fixture).name, ()):  # a namesake would add nothing
            yield Edge(each.path, self.graph.definition(each).line, each.at, fixture, _EACH_STEP, True)

    def _find_parameters(self, start: str) -> dict[str, list[Value]]:
        """The Python functions whose path starts so, by each name that they bind."""
        index, found = self.graph.index, defaultdict[str, list[Value]](list)
        for path in starting_with(index.under(["**"]), start):
            for at, each in enumerate(index.facts(path).definitions if path.endswith(".py") else ()):
                for name in each.names if each.kind == "function" else ():
                    found[name].append(Value("def", path, at))
        return found


def holds_test(graph: Graph, value: Value) -> bool:
    definition = graph.definition(value)
    if value.path.endswith(".rs"):  # Rust keeps tests beside the code, in a module of this name
        return "test" in definition.marks or graph.label(value).partition(".")[0] == "tests"
    return definition.name.lower().startswith("test") and is_suite(value.path)


class AffectedTest(NamedTuple):
    path: str
    score: float
    reached: list[Reached]


def affected(graph: Graph, origin: Origin) -> list[AffectedTest]:
    """Test files by how directly and how often they reach what changes."""
    paths = origin.paths
    by_file: dict[str, list[Reached]] = defaultdict(list)
    for each in Walk(graph, origin, _STEPS_TO_TESTS).found.values():
        if is_suite(each.source.path) or holds_test(graph, each.source):
            by_file[each.source.path].append(each)
    scores = {}
    for path, reached in by_file.items():
        reached.sort(key=lambda each: (-each.weight, each.edge.line))
        # One direct call outweighs many distant ones.
        scores[path] = sum(each.weight**2 / rank for rank, each in enumerate(reached, 1))
    top = max(scores.values(), default=1)
    # A file that is named for the code counts for more, and one that itself changes comes first.
    for path in named_for(graph.index, paths):
        scores[path] = scores.get(path, 0) + top * (1 if path in scores else _WORTH_RUNNING * 2)
    scores |= {path: 3 * top for path in paths if is_suite(path) and path in graph.index.languages}
    best = max(scores.values(), default=1)
    kept = [path for path in scores if scores[path] >= _WORTH_RUNNING * top]
    ranked = sorted(kept, key=lambda path: (-scores[path], path))
    return [AffectedTest(path, round(scores[path] / best, 2), by_file[path]) for path in ranked]


def current_change(repo: Repo) -> Change:
    """The work tree against where it left the target branch. Before `init`, against HEAD."""
    target = config.in_work_tree(repo).target if repo.opted_in else "HEAD"
    base = repo.merge_base("HEAD", target) or repo.commit_id("HEAD") or trees.empty_tree(repo)
    return trees.compare(repo, base, worktree.snapshot(repo))


class Edits:
    def __init__(self, graph: Graph, change: Change) -> None:
        """`graph` must be of the change's tree."""
        self.graph = graph
        self.change = change
        self.before = Graph(graph.index.before(change))
        self.old = self._labelled(self.before)
        """The definitions that the changed files had, by path and label."""

    def altered(self) -> Iterator[Value]:
        """The definitions whose lines differ, or stand where some were removed."""
        for path, blocks in self._blocks.items():
            edits = (block[3:] for block in blocks if block[0] != "equal")
            lines = {line for start, end in edits for line in range(min(start + 1, end), end + 1)}
            yield from self.graph.at_lines(path, lines)

    def removed(self) -> list[Value]:
        """The definitions of `before` that are gone or renamed."""
        new = self._labelled(self.graph)
        return [each for key, each in self.old.items() if key not in new]

    def orphans(self) -> Iterator[Edge]:
        """The untouched lines that used what is removed, where they stand now."""
        sweep, by_file = Sweep(self.before), defaultdict[str, list[Edge]](list)
        for edge in (edge for each in self.removed() for edge in sweep.callers(each)):
            by_file[edge.path].append(edge)
        for path, edges in by_file.items():
            if path in self._blocks:
                yield from self._moved(path, edges)
            elif path in self.graph.index.languages:
                yield from edges

    def _moved(self, path: str, edges: list[Edge]) -> Iterator[Edge]:
        kept = (block[1:4] for block in self._blocks[path] if block[0] == "equal")
        lines = {line: line - start + now for start, end, now in kept for line in range(start + 1, end + 1)}
        around = self.graph.around_lines(path, set(lines.values()))
        for edge in edges:
            if line := lines.get(edge.line):
                yield msgspec.structs.replace(edge, line=line, scope=around[line].at if line in around else 0)

    def _labelled(self, graph: Graph) -> dict[tuple[str, str], Value]:
        paths = [path for path in self.change.paths if path in graph.index.languages]
        graph.index.parse(paths)
        return {(path, graph.label(each)): each for path in paths for each in graph.in_file(path)}

    @cached_property
    def _blocks(self) -> dict[str, Sequence[tuple[str, int, int, int, int]]]:
        index = self.graph.index
        code = [file for file in self.change.files if file.new and file.path in index.languages]
        olds = index.repo.read_objects(file.old.id if file.old else "missing" for file in code)
        return {
            file.path: SequenceMatcher(
                None, old[1].splitlines() if old else [], index.read(file.path).splitlines()
            ).get_opcodes()
            for file, old in zip(code, olds, strict=True)
        }
