"""The parts of a repository and the imports between them, worked out on each request and never stored."""

import re
from collections import Counter
from collections.abc import Mapping

import msgspec

from harness.config.capabilities import Capability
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
            len(index.under(patterns)),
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
    every = Counter(path[: path.rfind("/") + 1] for path in index.languages if not serves_tests(path))
    code = {folder: count for folder, count in every.items() if not re.search(_BESIDE_THE_PRODUCT, folder)}
    taken = {
        p[: p.rfind("/") + 1]
        for each in existing.values()
        for p in index.under(each.paths)
        if not serves_tests(p)
    }
    groups: dict[str, tuple[str, ...]] = {}
    for folder, _ in _divided("", code).most_common(_MAX_PARTS):
        if not any(each.startswith(folder) for each in taken & code.keys()):
            names = (folder[:-1].rpartition("/")[2], folder[:-1])
            free = (re.sub(r"\W+", "-", name).strip("-") for name in names)
            groups[next((n for n in free if n not in groups and n not in existing), folder)] = (
                f"{folder}**",
            )
    return dict(sorted(groups.items()))


def _divided(root: str, code: dict[str, int]) -> Counter[str]:
    """Both `code` and the result count files by folder."""
    folders: dict[str, dict[str, int]] = {}
    for path, count in code.items():
        if (end := path.find("/", len(root))) > 0:
            folders.setdefault(path[: end + 1], {})[path] = count
    found, total = Counter[str](), sum(code.values())
    for folder, inside in folders.items():
        # A folder that holds most of the code is a wrapper, such as `src`, unless it does not divide.
        size = sum(inside.values())
        within = _divided(folder, inside) if size > 0.6 * total else None
        found.update(within or ({folder: size} if size >= _MIN_FILES else {}))
    return found


def mermaid(drawn: list[Part]) -> str:
    ids = {part.name: f"c{number}" for number, part in enumerate(drawn)}
    lines = ["flowchart LR"]
    for part in drawn:
        label = re.sub(r"[^\w ./-]", lambda found: f"#{ord(found[0])};", part.name)
        lines.append(f'    {ids[part.name]}["{label}"]')
    lines += [f"    {ids[p.name]} -->|{count}| {ids[used]}" for p in drawn for used, count in p.uses.items()]
    return "\n".join(lines)
