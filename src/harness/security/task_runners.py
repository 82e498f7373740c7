"""The commands behind `npm run NAME` and `make NAME`."""

import json
import re

from harness.security.alerts import line_at

FIRST_TARGET = "*"  # what a bare `make` runs


def commands(file_name: str, text: str, entry: str) -> list[tuple[int, str]]:
    """Each with its line. Raises ValueError."""
    return _npm_scripts(text, entry) if file_name == "package.json" else _make_recipe(text, entry)


def _npm_scripts(text: str, name: str) -> list[tuple[int, str]]:
    scripts = re.finditer(rf'"(?:pre|post)?{re.escape(name)}"\s*:\s*("(?:\\.|[^"\\])*")', text)
    return [(line_at(text, found.start()), json.loads(found[1], strict=False)) for found in scripts]


def _make_recipe(text: str, target: str) -> list[tuple[int, str]]:
    name = r"\w[\w-]*" if target == FIRST_TARGET else re.escape(target)
    rule = re.search(rf"(?m)^{name} *:(?!=)(.*)\n((?:\t.*\n?)*)", text)
    if not rule:
        return []
    prerequisites = f"make {rule[1]}" if rule[1].strip() else ""
    recipe = re.sub(r"(?m)^\t[@+-]*", "", rule[2]).replace("$$", "$")
    return [(line_at(text, rule.start()), f"{prerequisites}\n{recipe}")]
