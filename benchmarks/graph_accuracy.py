"""Precision and recall of `harness graph callers` and `affected`, over every function and class of a project.

Python is judged by jedi and a trace of its own tests, TypeScript by its compiler. This installs the project
and runs its tests, so give it only projects that you trust.

    python benchmarks/graph_accuracy.py pypi:flask==3.1.3 --with python-dotenv
    python benchmarks/graph_accuracy.py npm:immer
"""

import argparse
import json
import re
import shlex
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import mean

import graph_projects as projects

from harness.ecosystems.registry import is_named_as_test
from harness.git.repo import Repo
from harness.graph import dependencies, impact, index
from harness.graph.calls import RESOLVED, Graph
from harness.graph.languages import is_suite

HERE = Path(__file__).resolve().parent
CONSTRUCTORS = ("__init__", "__new__", "constructor")


def oracle(options, work):
    source, answers = work / "project", work / "oracle.json"
    if not answers.exists():
        projects.checkout(options.project, source)
        if (source / "pyproject.toml").exists() or (source / "setup.py").exists():
            python = projects.python_environment(
                work / "env", "jedi", "pytest", "-e", source, *options.extras
            )
            projects.run(
                python, HERE / "graph_oracle.py", answers, *shlex.split(options.pytest), folder=source
            )
        else:
            compiler = projects.npm_package(work, "typescript@5") / "typescript"
            projects.run("node", HERE / "graph_oracle.cjs", answers, compiler, folder=source)
    return source, json.loads(answers.read_text())


def symbols(graph):
    """By path and line. Overloads share a key. Properties are left out: reading one is no written call."""
    return {
        (path, graph.definition(each).line, graph.definition(each).name): each
        for path in graph.index.languages
        for each in graph.in_file(path)
        if graph.kind(each) in ("function", "class", "variable") and not graph.is_property(each)
        if graph.kind(each) != "variable" or not path.endswith(".py")
    }


def callers(graph, sites, verbose):
    known = symbols(graph)
    at_line = defaultdict(list)
    for (path, line, name), each in known.items():
        at_line[path, line].append((path, graph.label(each), name))
    found = {}
    for (path, _, name), each in known.items():
        for edge in graph.callers(each, references=False):
            key = edge.path, edge.line, (path, graph.label(each), name)
            found[key] = max(found.get(key, 0), edge.certainty)
    classes = {name for (_, _, name), each in known.items() if graph.kind(each) == "class"}
    every, named, on_line = set(), set(), defaultdict(list)
    for site in sites:
        on_line[site["path"], site["line"]].append(site)
        for source in ("static", "traced"):
            for place in site[source]:
                there = at_line[tuple(place)]
                for symbol in [each for each in there if each[2] == site["name"]] or there[:1]:
                    every.add(key := (site["path"], site["line"], symbol))
                    makes = symbol[2] in CONSTRUCTORS and site["name"] in classes
                    if source == "static" or symbol[2] == site["name"] or makes:
                        named.add(key)

    def is_contradicted(path, line, symbol):
        calls = [site for site in on_line[path, line] if site["name"] == symbol[2]] or on_line[path, line]
        static = symbol[2] not in CONSTRUCTORS or not path.endswith(".py")  # jedi stops at the class
        return all(site["traced"] or (static and site["static"]) for site in calls)

    resolved = {key for key, certainty in found.items() if certainty == RESOLVED}
    right = resolved & every
    wrong = {key for key in resolved - every if is_contradicted(*key)}
    listings = {"wrong": wrong, "missed": named - found.keys(), "unresolved": named & found.keys() - resolved}
    for heading, keys in listings.items() if verbose else ():
        for path, line, symbol in sorted(keys):
            print(
                heading, f"{path}:{line}", *symbol[:2], graph.index.read(path).split(b"\n")[line - 1].strip()
            )
    return {
        "resolved": len(resolved),
        "resolved, not judged": len(resolved - right - wrong),
        "precision of resolved": len(right) / len(right | wrong),
        "possible": len(found) - len(resolved),
        "true calls": len(named),
        "recall of resolved": len(named & resolved) / len(named),
        "recall with possible": len(named & found.keys()) / len(named),
        "true calls, with those through values": len(every),
        "recall of those": len(every & found.keys()) / len(every),
    }


def affected(graph, ran):
    """For each function that tests ran: the test files picked, beside those that import it at any remove."""
    tests_of = defaultdict(set)
    for test, path, line in ran:
        tests_of[path, line].add(test)
    tests = {test for test, _, _ in ran}
    closures = {test: closure(graph, test) for test in tests}
    rows = []
    for (path, line, _), each in symbols(graph).items():
        if (true := tests_of[path, line]) and not is_named_as_test(path):
            picked = [
                test.path
                for test in impact.affected(graph, impact.Origin([each], [path]))
                if is_suite(test.path)
            ]
            imported = {test for test in tests if path in closures[test]}
            hits = len(true.intersection(picked))
            first = bool(picked) and picked[0] in true
            rows.append((len(true), len(picked), len(imported), first, bool(hits), hits / len(true)))
    labels = ("ran it", "picked", "by import closure", "first pick ran it", "some pick ran it", "recall")
    if not rows:
        raise SystemExit("No test of the project ran its code. Name what its tests need with --with.")
    return {"test files": len(tests)} | {
        f"affected: {label}": float(mean(column))
        for label, column in zip(labels, zip(*rows, strict=True), strict=True)
    }


def closure(graph, start):
    for path in (found := [start] * (start in graph.index.languages)):
        found += {each.target for each in dependencies.imports(graph, [path])} - set(found)
    return set(found)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("project", help="a folder, pypi:NAME==VERSION or npm:NAME@VERSION")
    parser.add_argument(
        "--with", dest="extras", action="append", default=[], help="a package that tests need"
    )
    parser.add_argument("--pytest", default="", help="arguments for pytest")
    parser.add_argument(
        "--keep", type=Path, help="a folder in which the oracle's answers are kept and reused"
    )
    parser.add_argument("--verbose", action="store_true", help="list each wrong and missed call")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        work = (options.keep or Path(scratch)).resolve() / re.sub(r"\W+", "-", options.project)
        source, truth = oracle(options, work)

        def measure(found):
            graph = Graph(found)
            figures = callers(graph, truth["sites"], options.verbose)
            return figures | (affected(graph, truth["ran"]) if truth["ran"] else {})

        for label, figure in index.ask(Repo.at(source), measure).items():
            print(f"{label:40} {figure:.3f}" if isinstance(figure, float) else f"{label:40} {figure}")


if __name__ == "__main__":
    main()
