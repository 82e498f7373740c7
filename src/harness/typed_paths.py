"""Paths that people type or write, as the repository spells them: from its root, and with slashes."""

import os
from pathlib import Path

from harness.errors import UsageError
from harness.git.repo import Repo


def resolved(repo: Repo, typed: str) -> str | None:
    """Read from the current folder, with links followed. Empty for the root, and None outside it."""
    real = os.path.realpath(typed)
    return repo.relative(real) if Path(real).is_relative_to(repo.root) else None


def tidied(typed: str) -> str:
    """Read from the root, without a look at the disk."""
    return os.path.normpath(typed).replace(os.sep, "/")


def unresolved(repo: Repo, typed: str) -> str:
    """Read from the current folder if something is there, and else from the root. A link means itself."""
    return tidied(os.path.relpath(typed, repo.root) if os.path.lexists(typed) else typed)


def pattern(repo: Repo, typed: str) -> str:
    """A pattern is read from the root, but agents often give its path in full."""
    path = typed.removeprefix("!")
    if not os.path.isabs(path) or (found := resolved(repo, path)) is None:
        return typed
    return typed.removesuffix(path) + (found or ".")


def inside(repo: Repo, path: str) -> str | None:
    """The real file of a path of the repository; None when it leads out of it, or into git's own folder."""
    real = os.path.realpath(os.path.join(repo.root, path)) if "\0" not in path else ""
    is_gits = ".git" in real.removeprefix(repo.root).lower().split(os.sep)
    return real if real.startswith(repo.root + os.sep) and not is_gits else None


def relative(repo: Repo, typed: str) -> str:
    """Read from the current folder or else from the root. Refuses what is no file of the repository."""
    real = inside(repo, os.path.abspath(typed))
    if not real or (not os.path.exists(real) and os.path.exists(repo.path / typed)):
        real = inside(repo, typed)
    if not real and os.path.realpath(typed) != repo.root:
        raise UsageError(
            f"{typed} is outside the repository's files.", "Give a path among them.", guard="context"
        )
    return repo.relative(real or repo.root)
