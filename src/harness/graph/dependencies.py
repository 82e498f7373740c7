"""Which files import which, and the cycles among them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter
from itertools import product
from typing import NamedTuple

from harness.graph.definitions import Value
from harness.graph.languages import is_test, serves_tests
from harness.graph.resolve import Resolver


class Import(NamedTuple):
    path: str
    line: int
    target: str
    at_load: bool


Links = dict[tuple[str, str], list[Import]]


def imports(resolver: Resolver, path: str) -> Iterator[Import]:
    index, family = resolver.index, resolver.index.languages[path].family
    for written in index.facts(path).imports:
        for module in _modules(resolver, path, written.chain):
            inside = resolver.modules.folders.get(module.path, []) if family in ("go", "c#", "java") else []
            for target in (
                [file for file in inside if not is_test(file)] if module.form == "folder" else [module.path]
            ):
                if target != path:
                    yield Import(path, written.line, target, written.at_load)


def between(resolver: Resolver, groups: Mapping[str, Sequence[str]], paths: Iterable[str]) -> Links:
    """The imports in `paths` that lead from one group of path patterns to another. Tests do not count."""
    owners: dict[str, set[str]] = defaultdict(set)
    for name, patterns in groups.items():
        for path in resolver.index.under(patterns):
            owners[path].add(name)
    sources = [path for path in paths if path in owners and not serves_tests(path)]
    resolver.index.parse(sources)
    links: Links = {}
    for each in (each for path in sorted(sources) for each in imports(resolver, path)):
        here, there = owners[each.path], owners[each.target]
        for pair in product(sorted(here - there), sorted(there - here)):
            links.setdefault(pair, []).append(each)
    return links


def _modules(resolver: Resolver, path: str, chain: str) -> list[Value]:
    """The innermost modules that an import names. What they pass on from others is their own dependency."""
    first, *steps = chain.split(".")
    modules = [e for e in resolver.evaluate(path, 0, first) if e.form == "folder" or (e.path and not e.at)]
    for step in steps:
        children = [
            child
            for each in modules
            for child in (
                resolver.modules.rust_root(step, each.path)
                if step == "super" and path.endswith(".rs")
                else resolver.modules.child(each.path, step)
            )
        ]
        if not children:
            break
        modules = [Value("folder" if child.endswith("/") else "def", child) for child in children]
    return sorted(modules)


def cycles(resolver: Resolver) -> list[list[Import]]:
    """The loops among the imports that run as files load."""
    resolver.index.load_all()
    # A crate's modules may use each other freely.
    paths = [path for path, language in sorted(resolver.index.languages.items()) if language.family != "rust"]
    return loops(each for path in paths for each in imports(resolver, path) if each.at_load)


def loops(links: Iterable[Import]) -> list[list[Import]]:
    """The shortest first. No import is in two of them."""
    graph = defaultdict[str, dict[str, Import]](dict)
    for each in links:
        graph[each.path][each.target] = each
    found = []
    tangled = _between_cycles(graph)
    for start in sorted(tangled):
        while loop := _shortest_loop(graph, start, tangled):
            found.append([graph[each.path].pop(each.target) for each in loop])
        tangled.remove(start)
    return sorted(found, key=lambda loop: (len(loop), loop))


def _between_cycles(graph: dict[str, dict[str, Import]]) -> set[str]:
    """The files that both lead to a cycle and are led to from one. No other can be part of one."""
    imported = {target for targets in graph.values() for target in targets}
    leading = _unsortable({path: graph[path] for path in imported})
    importers = defaultdict[str, list[str]](list)
    for path in leading:
        for target in leading.intersection(graph[path]):
            importers[target].append(path)
    return _unsortable(importers)


def _unsortable(graph: Mapping[str, Iterable[str]]) -> set[str]:
    sorter, left = TopologicalSorter(graph), set(graph)
    with suppress(CycleError):  # it still gives all that no cycle holds back
        sorter.prepare()
    while ready := sorter.get_ready():
        sorter.done(*ready)
        left.difference_update(ready)
    return left


def _shortest_loop(graph: dict[str, dict[str, Import]], start: str, within: set[str]) -> list[Import]:
    seen = {start}
    for route in (routes := [[each] for each in graph[start].values()]):
        if (last := route[-1].target) == start:
            return route
        if last in within and last not in seen:
            seen.add(last)
            routes += [[*route, each] for each in graph[last].values()]
    return []
