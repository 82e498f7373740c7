"""From a path to the work that its files hold. One broken file does not stop the others."""

import importlib
from pathlib import Path

import msgspec

from harness.errors import HarnessError
from harness.importers import data, formats
from harness.importers.formats import SOURCES, Source
from harness.importers.work import Origin, Work

_DEEPEST = 6  # folders between a tool's file and the root that it belongs to


class Read(msgspec.Struct):
    tool: str
    path: Path
    work: list[Work] = []
    problem: str = ""


def read_all(asked: Path, repository: str, project: str = "") -> list[Read]:
    """`asked` is a project's folder, or one folder or file in it, or an export that lies anywhere."""
    for root in (asked, *asked.parents)[: _DEEPEST + 1]:
        origin = Origin(root, repository, project)
        found = [(source, path) for source in SOURCES for path in formats.paths_of(source, root)]
        if meant := [(source, path) for source, path in found if _is_meant(path, asked)]:
            return [_read(source, origin, path) for source, path in meant]
        if (root / ".git").exists():
            break
    lone = _source_by_content(asked) if asked.is_file() else None
    return [_read(lone, Origin(asked.parent, repository, project), asked)] if lone else []


def _is_meant(found: Path, asked: Path) -> bool:
    beside_its_spec = found.name == "spec.md" and found.parent == asked.parent
    return found.is_relative_to(asked) or asked.is_relative_to(found) or beside_its_spec


def _source_by_content(path: Path) -> Source | None:
    fitting = [source for source in SOURCES if path.suffix in source.suffixes]
    if marked := [source for source in fitting if formats.has_marker(source, path)]:
        return marked[0]
    # A file may be broken off before its marker. Any reader then names the fault.
    return fitting[0] if fitting and _is_malformed(path) else None


def _is_malformed(path: Path) -> bool:
    try:
        (data.from_yaml if path.suffix in (".yaml", ".yml") else data.from_json)(path, object)
    except (HarnessError, RecursionError):
        return True
    return False


def _read(source: Source, origin: Origin, path: Path) -> Read:
    module, function = source.reader.split(".")
    reader = getattr(importlib.import_module(f"harness.importers.readers.{module}"), function)
    try:
        return Read(source.tool, path, list(reader(origin, path)))
    except HarnessError as error:
        return Read(source.tool, path, problem=error.reason)
    except OSError as error:
        return Read(source.tool, path, problem=f"{error.filename or path}: {error.strerror}.")
    except RecursionError:
        return Read(source.tool, path, problem=f"{path}:1: it is nested too deeply.")
