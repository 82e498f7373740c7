"""What goes into an export besides its tree: the dependencies, and the ignored files that tests need."""

import os
from functools import cached_property
from pathlib import Path

from harness import cache, files
from harness.config import Config
from harness.ecosystems import registry
from harness.ecosystems.ecosystem import Ecosystem
from harness.git import trees
from harness.git.repo import Repo
from harness.lab import included

_FORMAT = 3


class Inputs:
    """Finding them needs no export, so a stored result costs none."""

    def __init__(self, repo: Repo, config: Config, tree: str, base: str) -> None:
        self.repo, self.config, self.tree, self.base = repo, config, tree, base

    @cached_property
    def key(self) -> str:
        """Names all that a run depends on besides its tree and command."""
        stamps = [files.stamp(file) for file in self.included.values()]
        return trees.digest(self.install_key(borrowed=not self.repo.writable), stamps)

    def install_key(self, *, borrowed: bool) -> str:
        """Changes when the export must be set up again."""
        lent = self.lendable if borrowed or not self.config.every_setup else {}
        packages = [(place, ecosystem.packages_in(folder)) for place, (ecosystem, folder) in lent.items()]
        return trees.digest(
            _FORMAT, self.config.every_setup, self._read_by_setup, list(self.included), packages
        )

    @cached_property
    def _read_by_setup(self) -> list[tuple[str, str]]:
        """The path and blob of each file. Stored, because listing a large tree is slow."""
        key = trees.digest(_FORMAT, self.tree, self.config.every_setup)
        found = cache.load(self.repo, "manifests", key, list[tuple[bytes, str]])
        if found is None:
            entries = trees.entries(self.repo, self.tree)
            # Git applies a changed .gitattributes only to the files that it checks out again.
            settings = [path for path in entries if path.endswith(".gitattributes")]
            paths = [*registry.setup_reads(self.config.every_setup, entries), *settings]
            # As bytes, since a file name need not be UTF-8.
            found = [(os.fsencode(path), entries[path].id) for path in paths]
            cache.store(self.repo, "manifests", key, found)
        return [(os.fsdecode(path), blob) for path, blob in found]

    @property
    def manifests(self) -> list[str]:
        return [path for path, _ in self._read_by_setup]

    @cached_property
    def lendable(self) -> dict[str, tuple[Ecosystem, Path]]:
        """The dependency folders of this checkout, or else of the main one, by their place in the tree."""
        return {
            place: (ecosystem, Path(root, place))
            for root in (self.repo.main_root, self.repo.root)
            for ecosystem in registry.ECOSYSTEMS
            for place, mark in ecosystem.dependency_folders(self.manifests).items()
            if Path(root, place, mark).exists()
        }

    @cached_property
    def included(self) -> dict[str, Path]:
        """The ignored files to copy in, by their place. This checkout's copy wins over the main one's."""
        checkouts, listing = included.checkouts(self.repo), self._include_list()
        found = {path: each.path / path for each in checkouts for path in included.listed(each, listing)}
        tracked = trees.entries(self.repo, self.tree) if found else {}
        return {path: file for path, file in found.items() if path not in tracked}

    def _include_list(self) -> str:
        """The base's version: the work does not choose its own surroundings."""
        if self.base:
            names = (f"{each}:{included.FILE}" for each in (self.base, self.tree))
            in_base, in_tree = self.repo.read_objects(names)
            if in_base:
                return files.decode(in_base[1], included.FILE)
            if in_tree:
                return ""
        return included.text_in(self.repo)
