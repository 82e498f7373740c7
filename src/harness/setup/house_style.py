"""Writing our files as the project's formatter would, so that `init` does not turn its gate red."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from harness import jsontext
from harness.jsontext import Style
from harness.setup.exact_text import peek

# These may format the JSON files of the whole repository. ESLint does so through presets.
_JSON_FORMATTERS = r"prettier|biome|dprint|oxfmt|deno\.json|format-json|eslint"
_TOML_FORMATTERS = r"oxfmt|taplo|tombi|dprint|vite-plus"
_ESLINT_FOR_TOML = r"plugin-toml|@antfu/eslint-config"  # may want every list spread, however short
_NARROWEST_FORMATTER = 80
_TOML_SETTINGS = ("taplo.toml", ".taplo.toml", ".oxfmtrc.json", ".oxfmtrc.jsonc", "dprint.json")


class TomlLists(NamedTuple):
    indent: str
    width: int
    """A list on a longer line is spread out."""


def for_json(root: Path) -> Style:
    """One line for each event is shortest, but only the spread-out form suits formatters at any width."""
    if not re.search(_JSON_FORMATTERS, _tool_names(root)):
        return Style(one_line=True)
    biome = _biome_settings(root)
    default = Style("\t" if biome else "  ")
    return Style(jsontext.indent_of(biome or peek(root / "package.json"), default))


def for_toml(root: Path) -> TomlLists | None:
    """None where nothing formats TOML."""
    tools = _tool_names(root)
    if re.search(_ESLINT_FOR_TOML, tools):
        return TomlLists(_toml_indent(root), 0)
    return TomlLists(_toml_indent(root), _NARROWEST_FORMATTER) if re.search(_TOML_FORMATTERS, tools) else None


def _toml_indent(root: Path) -> str:
    settings = "".join(peek(root / name) for name in _TOML_SETTINGS)
    if given := re.search(r"""indent_string *= *['"]( +|\\t|\t)['"]""", settings):
        return given[1].replace("\\t", "\t")
    if re.search(r'"useTabs"\s*:\s*true', settings):
        return "\t"
    width = re.search(r'"(?:tab|indent)Width"\s*:\s*(\d)', settings)
    if width:
        return " " * int(width[1])
    return _editorconfig_indent(root) if "oxfmt" in _tool_names(root) else "  "


def _editorconfig_indent(root: Path) -> str:
    sections = re.findall(r"(?ms)^\[(\*|[^\n]*\btoml\b[^\n]*)\](.*?)(?=^\[|\Z)", peek(root / ".editorconfig"))
    settings = dict(re.findall(r"(?m)^ *(\w+) *= *(\w+)", "".join(body for _, body in sections)))
    size = settings.get("indent_size", "")
    return "\t" if settings.get("indent_style") == "tab" else " " * (int(size) if size.isdecimal() else 2)


def for_skills(root: Path, skills: dict[str, str]) -> dict[str, str]:
    """Biome takes a header's `---` for a rule and wants a blank line after it, which YAML allows."""
    if not _biome_wants_a_blank_line(root) or formatters_disagree(root):
        return skills
    return {name: re.sub(r"\A---\n", "---\n\n", text) for name, text in skills.items()}


def formatters_disagree(root: Path) -> bool:
    """Prettier takes that line out again, and beside Biome it is usually the one that has the Markdown."""
    return _biome_wants_a_blank_line(root) and "prettier" in _tool_names(root)


def _biome_wants_a_blank_line(root: Path) -> bool:
    settings = _biome_settings(root)
    return bool(settings) and not re.search(r'"frontmatter"\s*:\s*true', settings)


def _biome_settings(root: Path) -> str:
    return peek(root / "biome.json") or peek(root / "biome.jsonc")


def _tool_names(root: Path) -> str:
    """Text in which each tool that runs at the repository's root is named."""
    return " ".join([*os.listdir(root), peek(root / "package.json"), peek(root / ".pre-commit-config.yaml")])
