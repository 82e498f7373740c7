"""How much ceremony a change gets: set by its spec, raised by its diff."""

from collections.abc import Mapping

import msgspec

from harness import globs
from harness.config import Config
from harness.gates.areas import Areas, is_product_code

ORDER = ("basic", "standard", "complex")
MAX_BASIC_SOURCE_FILES = 3
_SYSTEM_TESTS = ("integration", "e2e")


class Level(msgspec.Struct, frozen=True):
    name: str
    reasons: tuple[str, ...] = ()
    """Why it is above the spec's level."""
    areas: dict[str, list[str]] = {}
    needs_review: bool = False


def planned_level(declared: str, size: Mapping[str, int]) -> str:
    score = sum(size.values())
    return max(declared, "complex" if score >= 10 else "standard" if score >= 4 else "basic", key=ORDER.index)


def level_of(planned: str, paths: list[str], config: Config, content_risks: Mapping[str, list[str]]) -> Level:
    rules = Areas(config.risk.rules, config.risk.ordinary)
    areas: dict[str, list[str]] = {}
    for path in paths:
        if area := rules.of(path):
            areas.setdefault(area, []).append(path)
    for area, risky in content_risks.items():
        if counted := [path for path in risky if not globs.covers(config.risk.ordinary, path)]:
            areas[area] = list(dict.fromkeys(areas.get(area, []) + counted))
    reasons = [f"{area} ({risky[0]})" for area, risky in areas.items()]
    name = "complex" if areas else planned
    source = [path for path in paths if globs.covers(config.source or ["**"], path) and is_product_code(path)]
    if name == "basic" and len(source) > MAX_BASIC_SOURCE_FILES:
        name, reasons = "standard", [f"{len(source)} source files"]
    if name == "basic" and len(paths) > config.limits.review_after_files:
        return Level(name, (f"{len(paths)} files",), needs_review=True)
    return Level(name, tuple(reasons), areas, needs_review=name != "basic")


def gates_at(level: str, config: Config, paths: list[str]) -> dict[str, str]:
    """A basic change skips the slow gates, unless it edits their tests: it could loosen those unseen."""
    from harness.gates.path_kinds import belongs_to  # `status` loads this module, and needs no such patterns

    if level != "basic":
        return config.gates
    slow = [gate for gate in _SYSTEM_TESTS if gate in config.gates]
    edited = {
        gate for gate in slow if any(belongs_to(config, gate, config.gates[gate], path) for path in paths)
    }
    skipped = set(slow) - edited if edited else {*slow, "build"}
    return {gate: command for gate, command in config.gates.items() if gate not in skipped}
