"""Paths as git spells them: from the repository's root, with slashes, and empty for the root itself."""

import posixpath
import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence

from harness.globs import covers


def join(*parts: str) -> str:
    path = posixpath.normpath(posixpath.join(*parts))
    return "" if path == "." else path


def folders_above(path: str) -> Iterator[str]:
    while path.strip("/"):
        yield (path := posixpath.dirname(path))


def starting_with(paths: list[str], start: str) -> list[str]:
    """Those of the sorted `paths` that begin with `start`."""
    return paths[bisect_left(paths, start) : bisect_left(paths, f"{start}\U0010ffff")]


def covered(paths: list[str], patterns: Sequence[str]) -> list[str]:
    """Those of the sorted `paths` that are covered. Only those that start as a pattern does are tried."""
    if list(patterns) == ["**"]:
        return paths
    near: set[str] = set()
    for start in (re.split(r"[*?\[{]", pattern)[0].strip("/") for pattern in patterns):
        near.update(starting_with(paths, start))
    return sorted(path for path in near if covers(patterns, path))
