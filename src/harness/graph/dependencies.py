"""Which files import which, and the cycles among them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import product
from typing import NamedTuple

from harness.ecosystems.registry import is_named_as_test
from harness.graph.definitions import Value
from harness.graph.languages import is_suite
from harness.graph.resolve import Resolver


class Import(NamedTuple):
    path: str
    line: int
    target: str
    at_load: bool


Links = dict[tuple[str, str], list[Import]]
_ImportsByFile = dict[str, dict[str, Import]]


def imports(resolver: Resolver, paths: Iterable[str]) -> Iterator[Import]:
    known: dict[tuple[str, ...], list[str]] = {}  # the files of one folder share the answer for an import
    for path in paths:
        file, family = resolver.index.facts(path), resolver.index.languages[path].family
        for written in file.imports:
            if family == "rust":  # there a module's name depends on the file that uses it
                key: tuple[str, ...] = (path, written.chain)
            else:
                module, _, steps = written.chain.partition(".")
                key = (path[: path.rfind("/") + 1], family, file.modules[int(module[1:])], steps)
            if (targets := known.get(key)) is None:
                targets = known[key] = _imported_files(resolver, path, written.chain)
            for target in targets:
                if target != path:
                    yield Import(path, written.line, target, written.at_load)


def _imported_files(resolver: Resolver, path: str, chain: str) -> list[str]:
    found = []
    for module in _modules(resolver, path, chain):
        if module.form != "folder":
            found.append(module.path)
        elif resolver.index.languages[path].family in ("go", "c#", "java"):  # these import a whole folder
            found += [file for file in resolver.modules.folders.get(module.path, []) if not is_suite(file)]
    return found


def between(resolver: Resolver, groups: Mapping[str, Sequence[str]], paths: Iterable[str]) -> Links:
    """The imports in `paths` that lead from one group of path patterns to another. Tests do not count."""
    owners: dict[str, set[str]] = defaultdict(set)
    for name, patterns in groups.items():
        for path in resolver.index.under(patterns):
            owners[path].add(name)
    sources = [path for path in paths if path in owners and not is_named_as_test(path)]
    resolver.index.parse(sources)
    links: Links = {}
    for each in imports(resolver, sorted(sources)):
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
    return loops(each for each in imports(resolver, paths) if each.at_load)


def loops(links: Iterable[Import]) -> list[list[Import]]:
    """The import cycles, the shortest first. No import is in two of them."""
    graph = defaultdict[str, dict[str, Import]](dict)
    every = list(links)
    imported = {each.target for each in every}
    for each in every:
        if each.path in imported:  # any other file is in no loop
            graph[each.path][each.target] = each
    found = []
    for tangle in (tangles := _tangles(graph, imported)):  # grows as they come apart
        wasted = 0
        for start in sorted(tangle):
            while start in (reached := _search(graph, start, tangle)):
                loop = [reached[start]]
                while loop[-1].path != start:
                    loop.append(reached[loop[-1].path])
                found.append([graph[each.path].pop(each.target) for each in reversed(loop)])
            tangle.remove(start)
            if (wasted := wasted + len(reached)) > len(tangle):  # dividing it again now costs less
                tangles += _tangles(graph, tangle)
                break
    return sorted(found, key=lambda loop: (len(loop), loop))


def _tangles(graph: _ImportsByFile, within: set[str]) -> list[set[str]]:
    """The groups of files in which each leads to every other, by Kosaraju's algorithm."""
    importers, finished, seen = defaultdict[str, list[str]](list), [], set()
    waiting = [(path, False) for path in within]
    while waiting:
        path, is_finished = waiting.pop()
        if is_finished:
            finished.append(path)
        elif path not in seen:
            seen.add(path)
            waiting.append((path, True))
            for target in within.intersection(graph[path]):
                importers[target].append(path)
                waiting.append((target, False))
    groups = []
    for last in filter(seen.__contains__, reversed(finished)):
        seen.remove(last)
        for path in (group := [last]):
            group += seen.intersection(importers[path])
            seen.difference_update(importers[path])
        groups.append(group)
    return [set(group) for group in groups if len(group) > 1]


def _search(graph: _ImportsByFile, start: str, within: set[str]) -> dict[str, Import]:
    """The last import on the shortest way from `start` to each file, until one leads back to it."""
    reached: dict[str, Import] = {}
    for path in (waiting := [start]):
        for target, each in graph[path].items():
            if target in within and target not in reached:
                reached[target] = each
                if start in graph[target]:
                    return reached | {start: graph[target][start]}
                waiting.append(target)
    return reached
