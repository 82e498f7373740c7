"""From a path to the work that its files hold. One broken file does not stop the others."""

import importlib
from collections.abc import Iterator
from pathlib import Path

import msgspec

from harness.errors import HarnessError
from harness.importers import data, formats
from harness.importers.formats import Source
from harness.importers.work import Work

_DEEPEST = 6  # folders between a tool's file and the root that it belongs to


class Read(msgspec.Struct):
    tool: str
    path: Path
    work: list[Work] = []
    problem: str = ""


def read_all(path: Path, project: str) -> list[Read]:
    """`path` is a project's folder, or one folder or file in it, or an export that lies anywhere."""
    return [_read(source, root, file, project) for source, root, file in _located(path)]


def _located(path: Path) -> Iterator[tuple[Source, Path, Path]]:
    for root in (path, *path.parents)[: _DEEPEST + 1]:
        found = [(source, root, file) for source, file in formats.found_in(root) if _is_meant(file, path)]
        if found or (root / ".git").exists():
            yield from found
            break
    if not found and path.is_file():
        fitting = [source for source in formats.SOURCES if path.suffix in source.suffixes]
        signed = [source for source in fitting if formats.bears_sign(source, path)]
        if signed or (fitting and _is_malformed(path)):  # the break may come before the sign
            yield (signed or fitting)[0], path.parent, path


def _is_malformed(path: Path) -> bool:
    try:
        (data.from_yaml if path.suffix in (".yaml", ".yml") else data.from_json)(path, object)
    except (HarnessError, RecursionError):
        return True
    return False


def _is_meant(found: Path, asked: Path) -> bool:
    part_of_it = found.name == "spec.md" and found.parent == asked.parent
    return found.is_relative_to(asked) or asked.is_relative_to(found) or part_of_it


def _read(source: Source, root: Path, path: Path, project: str) -> Read:
    module, function = source.reader.split(".")
    reader = getattr(importlib.import_module(f"harness.importers.{module}"), function)
    try:
        return Read(
            source.tool, path, list(reader(path, project) if module == "engram" else reader(root, path))
        )
    except HarnessError as error:
        return Read(source.tool, path, problem=error.reason)
    except OSError as error:
        return Read(source.tool, path, problem=f"{error.filename or path}: {error.strerror}.")
    except RecursionError:
        return Read(source.tool, path, problem=f"{path}:1: it is nested too deeply.")
