"""From what a user types to definitions."""

import re

from harness.errors import HarnessError
from harness.graph.definitions import Definitions, Value
from harness.graph.languages import serves_tests


def find(graph: Definitions, query: str) -> list[Value]:
    """`name`, `Class.name`, `module.name`, `path:name` or `path:line`. The product's code comes first."""
    where, _, name = query.replace("::", ".").removesuffix("()").rpartition(":")
    if name.isdecimal() and where in graph.index.languages:
        found = graph.at_lines(where, {int(name)})
    else:
        steps = re.split(r"\.|(?<=\w)#", name)
        found = [
            each
            for each in graph.named(steps[-1])
            if f"/{where}" in f"/{each.path}" and _is_within(steps[:-1], _address(graph, each))
        ]
    if not found:
        raise HarnessError(
            f"Nothing is defined as `{query}`.{_close(graph, name)}",
            "harness graph outline .",
            guard="graph",
        )
    return sorted(found, key=lambda each: (serves_tests(each.path), graph.label(each).count("."), each))


def _address(graph: Definitions, value: Value) -> list[str]:
    return [*value.path.rpartition(".")[0].split("/"), *graph.label(value).split(".")[:-1]]


def _is_within(steps: list[str], address: list[str]) -> bool:
    remaining = iter(address)
    return all(step in remaining for step in steps)


def _close(graph: Definitions, name: str) -> str:
    from difflib import get_close_matches

    last = name.rpartition(".")[2].lower()
    words = get_close_matches(last, graph.index.store.vocabulary(), 3, 0.75)
    labels = {
        graph.label(each)
        for word in words
        for path in graph.index.files_that("defines", word)[:3]
        for each in graph.in_file(path)
        if graph.definition(each).name.lower() == word
    }
    return f" Did you mean {', '.join(f'`{label}`' for label in sorted(labels)[:4])}?" if labels else ""
