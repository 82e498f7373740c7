"""The parts of a repository and the imports between them, worked out on each request and never stored."""

import itertools
import re
from collections import Counter
from collections.abc import Mapping

import msgspec

from harness.config import Capability
from harness.ecosystems.registry import is_named_as_test
from harness.graph import dependencies
from harness.graph.index import Index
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
    uses: dict[str, dict[str, int]] = {name: {} for name in groups}
    for (user, used), imports in sorted(links.items()):
        uses[user][used] = len({(each.path, each.line) for each in imports})
    return [Part(name, patterns, len(index.under(patterns)), uses[name]) for name, patterns in groups.items()]


def proposed(index: Index, existing: Mapping[str, Capability]) -> dict[str, tuple[str, ...]]:
    """The folders into which the product's code first divides, less those that have a capability."""
    every = Counter(_folder(path) for path in index.languages if not is_named_as_test(path))
    code = {folder: count for folder, count in every.items() if not re.search(_BESIDE_THE_PRODUCT, folder)}
    covered = (path for each in existing.values() for path in index.under(each.paths))
    taken = {_folder(path) for path in covered if not is_named_as_test(path)} & code.keys()
    groups: dict[str, tuple[str, ...]] = {}
    for folder, _ in _divided("", code).most_common(_MAX_PARTS):
        if not any(each.startswith(folder) for each in taken):
            groups[_free_name(folder, {*groups, *existing})] = (f"{folder}**",)
    return dict(sorted(groups.items()))


def _folder(path: str) -> str:
    return path[: path.rfind("/") + 1]


def _free_name(folder: str, used: set[str]) -> str:
    """The folder's own name, or else its whole path, in a form that `capability add` takes."""
    own, whole = (
        re.sub(r"\W+", "-", text).strip("-")[:60] or "part" for text in (folder.split("/")[-2], folder)
    )
    numbered = (f"{whole}-{number}" for number in itertools.count(2))
    return next(name for name in itertools.chain((own, whole), numbered) if name not in used)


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
