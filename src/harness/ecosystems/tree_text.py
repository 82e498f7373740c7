"""The text of a git tree, searched for signs that one file leads to another."""

import os
import re
from collections.abc import Iterable
from functools import cached_property

from harness.git import listing, trees
from harness.git.repo import Repo

# These name many paths, for the sake of tools that no known test runner or checker calls.
INERT = (
    r"(^|/)(\.(harness|claude|codex|cursor|gemini|agents|opencode|pi|vscode|idea|changeset|husky|circleci)/"
    r"|\.github/(.*\.ya?ml|CODEOWNERS)$|docs?/(source/)?(conf\.py|make\.bat)$"
    r"|(\.\w*ignore|\.gitattributes|\.editorconfig|CODEOWNERS|MANIFEST\.in|go\.sum|npm-shrinkwrap\.json"
    r"|[^/]*[.-]lock(b|\.json|\.yaml)?|\.?(pre-commit-config|readthedocs|mkdocs|gitlab-ci|travis)\.ya?ml)$)"
)
_MEDIA = ("png", "jpg", "jpeg", "gif", "svg", "ico", "pdf", "webp", "woff", "woff2", "ai")
_COMMENT = r"\s*(#|//|/?\*+) "


class TreeText:
    def __init__(self, repo: Repo, tree: str) -> None:
        self.repo, self.tree = repo, tree

    @cached_property
    def entries(self) -> dict[str, trees.Entry]:
        return trees.entries(self.repo, self.tree)

    def read(self, paths: Iterable[str]) -> dict[str, str]:
        present = [path for path in paths if path in self.entries]
        blobs = self.repo.read_objects(self.entries[path].id for path in present)
        return {
            path: os.fsdecode(blob[1]).removeprefix("\ufeff")
            for path, blob in zip(present, blobs, strict=True)
            if blob
        }

    @cached_property
    def links(self) -> dict[str, str]:
        """Where each symbolic link leads."""
        return self.read(path for path, entry in self.entries.items() if entry.mode == trees.SYMLINK)

    def lines(self, texts: Iterable[str]) -> list[tuple[str, str]]:
        """Those that hold any of the texts, comments aside. A link reads as its target in quotes."""
        found = listing.lines_holding(self.repo, self.tree, texts, (f"*.{suffix}" for suffix in _MEDIA))
        found += ((path, f'"{target}"') for path, target in self.links.items())
        inert = {path for path in {path for path, _ in found} if re.search(INERT, path)}
        return [(path, line) for path, line in found if path not in inert and not re.match(_COMMENT, line)]
