"""How much ceremony a change gets: set by its spec, raised by its diff."""

from collections.abc import Collection, Mapping

import msgspec

from harness import globs
from harness.config import Config
from harness.done.roles import Roles
from harness.git.trees import digest

MAX_BASIC_SOURCE_FILES = 3


class Level(msgspec.Struct, frozen=True):
    name: str
    reasons: tuple[str, ...] = ()
    """Why it is above the spec's level."""
    areas: dict[str, list[str]] = {}
    needs_review: bool = False

    @property
    def facts(self) -> str:
        """What a waiver that lowers it is given for."""
        return digest(self.name, self.areas)

    @property
    def because(self) -> str:
        """Its reasons, to end a sentence with."""
        cause = "it has" if self.name == "basic" else "raised by"
        return f" ({cause} {', '.join(self.reasons)})" if self.reasons else ""


def level_of(
    planned: str,
    paths: list[str],
    config: Config,
    content_risks: Mapping[str, list[str]],
    only_renamed: Collection[str] = (),
) -> Level:
    roles = Roles(config)
    areas: dict[str, list[str]] = {}
    for path in paths:
        if area := roles.areas.of(path):
            areas.setdefault(area, []).append(path)
    for area, risky in content_risks.items():
        if counted := [path for path in risky if not globs.covers(config.risk.ordinary, path)]:
            areas[area] = list(dict.fromkeys(areas.get(area, []) + counted))
    reasons = [f"{area} ({risky[0]})" for area, risky in areas.items()]
    name = "complex" if areas else planned
    source = [path for path in paths if path not in only_renamed and roles.is_product_code(path)]
    if name == "basic" and len(source) > MAX_BASIC_SOURCE_FILES:
        name, reasons = "standard", [f"{len(source)} source files"]
    if name == "basic" and len(paths) > config.limits.review_after_files:
        return Level(name, (f"{len(paths)} files",), needs_review=True)
    return Level(name, tuple(reasons), areas, needs_review=name != "basic")
