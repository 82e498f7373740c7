"""Stored files as typed records, with errors in plain words, and where such a file may lie."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from harness import files
from harness.errors import UsageError, did_you_mean
from harness.git.repo import Repo

FORMAT_VERSION = 1
_MAX_JSON_BYTES = 8 * 1024 * 1024
Shape = TypeVar("Shape")
# The library's words, and ours.
_TYPE_PROBLEMS = {
    "Object missing required field": "missing key",
    "Object contains unknown field": "unknown key",
    "Invalid enum value": "unknown value",
    "Expected": "expected",
    "`str`": "text",
    "`array`": "a list",
    "`object`": "keys with values",
    "`null`": "nothing",
}


def read_json(path: Path, shape: type[Shape]) -> Shape:
    fix = f"Restore {path} from git, or delete it."
    try:
        data = msgspec.json.decode(files.read_text(path, _MAX_JSON_BYTES))
    except (msgspec.DecodeError, RecursionError) as error:
        raise UsageError(f"{path} is damaged: {error}.", fix, guard="format") from None
    require_version(data, str(path))
    return convert(data, shape, str(path), fix)


def require_version(data: Any, name: str) -> None:
    version = str(data.get("version", FORMAT_VERSION) if isinstance(data, dict) else FORMAT_VERSION)
    if version != str(FORMAT_VERSION):
        reason = f"{name} has version {version[:20]}. This harness reads version {FORMAT_VERSION}."
        raise UsageError(reason, "Upgrade the harness.", guard="format")


def convert(
    data: Any, shape: type[Shape], name: str, fix: str, line_of: Callable[[str], int] | None = None
) -> Shape:
    """Parsed data as a typed record. `line_of` finds a place such as `$.stories[2]` for an error to name."""
    try:
        return msgspec.convert(data, shape, strict=False)
    except msgspec.ValidationError as error:
        problem, _, place = str(error).partition(" - at ")
        advice = ""
        if problem == "Expected `str`, got `object`":
            advice = " Put text that holds `: ` in quotes."
        elif (unknown := re.fullmatch(r"Object contains unknown field `(.*)`", problem)) and not place:
            advice = f" {did_you_mean(unknown[1], list(getattr(shape, '__struct_fields__', ())))}"
        for words, plain in _TYPE_PROBLEMS.items():
            problem = problem.replace(words, plain)
        where = f"{name}:{line}" if line_of and (line := line_of(place)) else name
        at = f" at {place.replace('$.', '')}" if place else ""
        raise UsageError(f"{where}: {problem}{at}.{advice}", fix, guard="format") from None


def require_inside(repo: Repo, path: Path) -> None:
    """Refuse a path that leads out of the repository, as a link that came with a clone may."""
    real = Path(os.path.realpath(path))
    if not any(map(real.is_relative_to, (repo.root, repo.main_root))) or real.is_relative_to(repo.common_dir):
        reason = f"{path} leads outside the repository, to {real}."
        raise UsageError(reason, "Replace that link with a folder.", guard="path")
