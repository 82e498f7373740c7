"""The parts of a repository and the imports between them, worked out on each request and never stored."""

import re
from collections.abc import Mapping

import msgspec

from harness.config.capabilities import Capability
from harness.globs import covers
from harness.graph import dependencies
from harness.graph.index import Index
from harness.graph.languages import serves_tests
from harness.graph.resolve import Resolver

_MAX_PARTS = 20
_MIN_FILES = 2
_BESIDE_THE_PRODUCT = r"(?:^|/)(?:\.[^/]*|docs?|examples?|scripts|benchmarks?|vendor|third_party|js_tests)/"


class Part(msgspec.Struct):
    name: str
    paths: tuple[str, ...]
    files: int
    uses: dict[str, int]
    """The number of imports that lead to each other part."""


def parts(index: Index, groups: Mapping[str, tuple[str, ...]]) -> list[Part]:
    links = dependencies.between(Resolver(index), groups, index.languages)
    return [
        Part(
            name,
            patterns,
            sum(covers(patterns, path) for path in index.languages),
            {
                used: len({(each.path, each.line) for each in imports})
                for (user, used), imports in sorted(links.items())
                if user == name
            },
        )
        for name, patterns in groups.items()
    ]


def proposed(index: Index, existing: Mapping[str, Capability]) -> dict[str, tuple[str, ...]]:
    """The folders into which the product's code first divides, less those that have a capability."""
    code = [
        path
        for path in index.languages
        if not serves_tests(path) and not re.search(_BESIDE_THE_PRODUCT, path)
    ]
    groups: dict[str, tuple[str, ...]] = {}
    for folder, inside in sorted(_divided("", code).items(), key=lambda entry: -len(entry[1]))[:_MAX_PARTS]:
        if not any(covers(each.paths, path) for each in existing.values() for path in inside):
            names = (folder[:-1].rpartition("/")[2], folder[:-1])
            free = (re.sub(r"\W+", "-", name).strip("-") for name in names)
            groups[next((n for n in free if n not in groups and n not in existing), folder)] = (
                f"{folder}**",
            )
    return dict(sorted(groups.items()))


def _divided(root: str, code: list[str]) -> dict[str, list[str]]:
    folders: dict[str, list[str]] = {}
    for path in code:
        if (end := path.find("/", len(root))) > 0:
            folders.setdefault(path[: end + 1], []).append(path)
    found: dict[str, list[str]] = {}
    for folder, inside in folders.items():
        # A folder that holds most of the code is a wrapper, such as `src`, unless it does not divide.
        within = _divided(folder, inside) if len(inside) > 0.6 * len(code) else {}
        found |= within or ({folder: inside} if len(inside) >= _MIN_FILES else {})
    return found


def mermaid(drawn: list[Part]) -> str:
    ids = {part.name: f"c{number}" for number, part in enumerate(drawn)}
    lines = ["flowchart LR"]
    for part in drawn:
        label = re.sub(r"[^\w ./-]", lambda found: f"#{ord(found[0])};", part.name)
        lines.append(f'    {ids[part.name]}["{label}"]')
    lines += [f"    {ids[p.name]} -->|{count}| {ids[used]}" for p in drawn for used, count in p.uses.items()]
    return "\n".join(lines)
