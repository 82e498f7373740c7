"""Scope entries that name nothing, and look meant for something that exists. New paths are left in peace."""

import os
import re
from itertools import takewhile
from pathlib import Path

from harness.globs import shell_word
from harness.tasks.task import Task


def from_root(root: Path, pattern: str) -> str:
    """Agents often give a path in full."""
    path = Path(pattern.removeprefix("!"))
    inside = path.is_absolute() and (path := Path(os.path.realpath(path))).is_relative_to(root)
    return "!" * pattern.startswith("!") + path.relative_to(root).as_posix() if inside else pattern


def notices(task: Task) -> list[str]:
    found = []
    for entry in task.draft.scope:
        if not _exists(task.repo.path, entry) and (meant := _meant(task.repo.path, entry)):
            flags = "".join(f" --scope {shell_word(pattern)}" for pattern in meant)
            fix = f"harness amend {task.id} --drop {shell_word(entry)}{flags}"
            found.append(f"Nothing is at `{entry}`. If that is a slip: {fix}")
    return found


def _literal_names(pattern: str) -> list[str]:
    return list(takewhile(lambda name: not re.search(r"[*?\[{]", name), pattern.split("/")))


def _exists(folder: Path, pattern: str) -> bool:
    return not _is_list(pattern) and os.path.lexists(folder.joinpath(*_literal_names(pattern)))


def _is_list(pattern: str) -> bool:
    return "," in pattern and "{" not in pattern and "[" not in pattern


def _meant(root: Path, pattern: str) -> list[str]:
    if _is_list(pattern):
        return (
            [] if os.path.lexists(root / pattern) else [part.strip() for part in pattern.split(",") if part]
        )
    if Path.cwd().is_relative_to(root) and _exists(Path.cwd(), pattern):
        return [f"{Path.cwd().relative_to(root).as_posix()}/{pattern}"]
    names = pattern.split("/")
    for depth, name in enumerate(_literal_names(pattern)):
        folder = root.joinpath(*names[:depth])
        there = os.listdir(folder) if folder.is_dir() else []
        if name not in there:
            alike = [other for other in there if _letters(other) == _letters(name)]
            return ["/".join([*names[:depth], alike[0], *names[depth + 1 :]])] if len(alike) == 1 else []
    return []


def _letters(name: str) -> tuple[list[str], list[str]]:
    """The same for a name in another case, in the plural, or with letters swapped."""
    return sorted(name.lower().removesuffix("s")), re.findall(r"\d+", name)
