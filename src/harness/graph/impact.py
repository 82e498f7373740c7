"""Following calls over several steps: what a change may break, and which tests run it."""

import heapq
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from harness.graph.calls import RESOLVED, Edge, Graph
from harness.graph.definitions import Value
from harness.graph.languages import is_test, languages_of, serves_tests

_FADING = 0.8
_MENTION = 0.6
_FAINTEST = 0.05
MAX_FOLLOWED = 250
# A test file is listed when its score is at least this share of the best.
_WORTH_RUNNING = 0.15
_GONE = Value("gone")


class Origin(NamedTuple):
    """What changes."""

    title: str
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
    """Every call on the way is."""


class Walk:
    """Callers, their callers and so on, the likeliest first."""

    def __init__(self, graph: Graph, origin: Origin, max_steps: int) -> None:
        self.graph = graph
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
                if source not in starts and passed >= _FAINTEST and (not known or passed > known.weight):
                    sure = resolved and edge.certainty == RESOLVED
                    self.found[source] = Reached(source, edge, steps + 1, passed, sure)
                    if source.at and steps + 1 < max_steps and not holds_test(graph, source):
                        heapq.heappush(waiting, (-passed * _FADING, steps + 1, sure, source))
        self.complete = not waiting

    def _edges(self, target: Value) -> Iterator[Edge]:
        graph, definition = self.graph, self.graph.definition(target)
        yield from graph.callers(target)
        # The language calls special methods itself, and a nested function runs for the one around it.
        around = graph.parent(target)
        if around.at and (graph.kind(around) == "function" or definition.name.startswith("__")):
            yield Edge(target.path, definition.line, around.at, target, _MENTION, False)
        if "fixture" in definition.marks:
            folder = target.path.removesuffix("conftest.py")
            for path in (path for path in graph.index.languages if path.startswith(folder)):
                for at, each in enumerate(graph.index.facts(path).definitions):
                    if definition.name in each.names and each.kind == "function":
                        yield Edge(path, each.line, at, target, _FADING, True)


def holds_test(graph: Graph, value: Value) -> bool:
    definition = graph.definition(value)
    if value.path.endswith(".rs"):  # Rust keeps tests beside the code, in a module of this name
        return "test" in definition.marks or graph.label(value).partition(".")[0] == "tests"
    return is_test(value.path) and definition.name.lower().startswith("test")


class AffectedTest(NamedTuple):
    path: str
    score: float
    reached: list[Reached]


def affected(graph: Graph, origin: Origin) -> list[AffectedTest]:
    """Test files by how directly and how often they reach what changes."""
    paths = origin.paths
    by_file: dict[str, list[Reached]] = defaultdict(list)
    for each in Walk(graph, origin, 6).found.values():
        if is_test(each.source.path) or holds_test(graph, each.source):
            by_file[each.source.path].append(each)
    scores = {}
    for path, reached in by_file.items():
        reached.sort(key=lambda each: (-each.weight, each.edge.line))
        scores[path] = sum(each.weight**2 / rank for rank, each in enumerate(reached, 1))
    top = max(scores.values(), default=1)
    for path in namesake_tests(graph, paths):
        scores[path] = scores.get(path, 0) + top * (1 if path in scores else _WORTH_RUNNING * 2)
    scores |= {path: 3 * top for path in paths if is_test(path) and path in graph.index.languages}
    best = max(scores.values(), default=1)
    kept = [path for path in scores if scores[path] >= _WORTH_RUNNING * top]
    ranked = sorted(kept, key=lambda path: (-scores[path], path))
    return [AffectedTest(path, round(scores[path] / best, 2), by_file[path]) for path in ranked]


def namesake_tests(graph: Graph, paths: list[str]) -> list[str]:
    subjects = {
        (each.family, _subject(path)) for path, each in languages_of(paths).items() if not serves_tests(path)
    }
    hint = re.compile("|".join(re.escape(subject) for _, subject in subjects) or "^$")
    alike = ((path, each.family) for path, each in graph.index.languages.items() if hint.search(path))
    found = [path for path, family in alike if is_test(path) and (family, _subject(path)) in subjects]
    words = set(re.findall("[a-z]+", " ".join(paths)))
    return sorted(found, key=lambda path: -len(words.intersection(re.findall("[a-z]+", path))))


def _subject(path: str) -> str:
    """`money`, for `src/money.py` and for `tests/test_money.py`."""
    *folders, name = path.split("/")
    stem = re.sub(r"^test_|[._-]?(?:[Tt]ests?|spec)$", "", name.rpartition(".")[0])
    return folders[-1] if folders and stem in ("", "__init__", "index", "mod") else stem
