"""A scope for a draft whose source declares none."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from harness import globs
from harness.importers.work import Draft

_USUAL_FOLDERS = ("src", "test", "tests", "__tests__")
# Routers name files `[id]`, `[...slug]`, `(group)`, `@slot`, `$id` and `+page`. A first name is plain.
_NAME = r"(?:[\w.@$+-]|\[\[?[\w.]+\]\]?|\([\w.-]+\)(?=/))+"
_PATH = re.compile(rf"(?<![\w./:@~\\$*{{}}\]>-])[\w.-]+(?:/{_NAME})*/?(?![\w/\[{{<*-])")
_ABOUT_FILES = re.compile(r"(?i)(Files likely affected|File changes|Impact|[\w ]*context): ")


def inferred(draft: Draft, root: Path, source: Sequence[str]) -> list[str]:
    """The repository's code and tests, and the other paths that the stories name."""
    usual = [*source, *(f"{name}/**" for name in _USUAL_FOLDERS if (root / name).is_dir())]
    entries: dict[str, str] = {}  # by the file or folder that each covers
    for path in _named_paths(draft, root):
        entry, names = (f"{path}**" if path.endswith("/") else path), path.rstrip("/").split("/")
        with_parents = ("/".join(names[:depth]) for depth in range(1, len(names) + 1))
        if not any(each in entries for each in with_parents) and not globs.covers(usual, entry):
            entries[path.rstrip("/")] = entry
    return [*usual, *entries.values()]


def _named_paths(draft: Draft, root: Path) -> Iterator[str]:
    """Files, and folders with a `/` at the end."""
    texts = [each for each in draft.notes if _ABOUT_FILES.match(each)]
    for story in draft.stories:
        texts += [story.title, *story.notes, *(each.text for each in story.criteria)]
    for word in dict.fromkeys(_PATH.findall(" ".join(texts))):
        path = word.rstrip(".").removeprefix("./")
        is_file = re.search(r"[\w\]]\.[a-z]\w{0,5}$", path) and ("/" in path or os.path.exists(root / path))
        if (is_file or path.endswith("/")) and not {"..", ".", ".git", ".harness"} & set(path.split("/")):
            yield path
