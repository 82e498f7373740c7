"""Which gates a change can break. Only the checks that run gates ask, since it searches the whole tree."""

import re
from functools import cached_property

from harness import globs
from harness.config import Config
from harness.done.roles import Roles
from harness.ecosystems import documents, packages, registry
from harness.ecosystems.node import workspaces
from harness.ecosystems.tree_text import TreeText
from harness.git.repo import Repo
from harness.git.trees import SUBMODULE, SYMLINK, Change
from harness.lab.gate import Gate, gates_of


class Reach:
    def __init__(self, repo: Repo, config: Config, change: Change) -> None:
        self._config, self._change = config, change
        self._text = TreeText(repo, change.tree)
        self._packages = packages.Packages(self._text)

    def touches(self, gate: Gate) -> bool:
        """Whether the change is within its `paths`, or can affect a package that they name."""
        if not gate.paths:
            members = self._stands_in_for(gate)
            return members is None or not self._affecting(gate).isdisjoint(members)
        if any(globs.covers(gate.paths, path) for path in self._change.paths):
            return True
        if not (own := self._packages_of(gate)):
            return False
        commands = "\n".join(each.command for each in gate.sequence if each is gate or not each.paths)
        affected = self._affecting(gate)
        return bool(own & affected or _named_in(commands, affected))

    def is_blind_to(self, gate: Gate) -> bool:
        """Whether the change is of documents alone, and the gate reads none of them."""
        return len(self._documents) == len(self._change.files) and not self._reads_documents(gate)

    def builds_for(self, gate: Gate, check: str) -> bool:
        """Whether a criterion's check may need what this gate builds, although the change does not."""
        if gate.role != "build" or documents.needs_no_build(self._text, check):
            return False
        if not (own := self._packages_of(gate)):
            return self.touches(gate)
        named = _named_in(check, self._packages.folders)
        return not named or not own.isdisjoint(named)

    def is_spare(self, gate: Gate) -> bool:
        """Whether it runs the tests of a workspace whose members all have gates of their own."""
        return self._stands_in_for(gate) == []

    def without_gate(self) -> list[str]:
        """The affected packages that have tests, where each test gate is another package's."""
        gates = [gate for gate in gates_of(self._config) if gate.role == "test"]
        if not gates or not all(map(self._packages_of, gates)):
            return []
        tests = (path for path in self._text.entries if registry.is_code(path) and self._roles.is_test(path))
        tested = {each for path in tests for each in self._packages.holding(path)[-1:]}
        around_gated = {each for folder in self._gated for each in self._packages.holding(f"{folder}/")}
        return sorted((tested & self._affected) - around_gated)

    def _reads_documents(self, gate: Gate) -> bool:
        # Whoever lists a document in `paths` says that the gate reads it.
        listed = [each for each in gate.paths if _folder(each) not in ("**", *self._packages.folders)]
        if any(globs.covers(listed, path) for path in self._documents):
            return True
        is_named_so = bool(re.search(r"(?i)(?<![a-z])doc|readme", gate.name))
        return is_named_so or any(self._readers.read_by(each.command) for each in gate.sequence)

    def _affecting(self, gate: Gate) -> set[str]:
        """The affected packages. A document counts only for a gate that may read it."""
        reads = self._documents and self._reads_documents(gate)
        return self._affected_with_documents if reads else self._affected

    def _stands_in_for(self, gate: Gate) -> list[str] | None:
        """For a gate that tests every member of a workspace, beside members' own gates: the other members."""
        members = workspaces.tested_by(self._text, gate.command) if self._gated and not gate.paths else None
        if members is None or self._gated.isdisjoint(members):
            return None
        return [each for each in members if each not in self._gated]

    def _packages_of(self, gate: Gate) -> set[str]:
        return self._packages.folders.intersection(map(_folder, gate.paths)) if gate.paths else set()

    @cached_property
    def _gated(self) -> set[str]:
        """The packages with a test gate of their own, at every level."""
        gates = (gate for gate in gates_of(self._config) if gate.role == "test" and gate.level == "basic")
        return {each for gate in gates for each in self._packages_of(gate) if each in gate.command}

    @cached_property
    def _affected(self) -> set[str]:
        if not set(registry.words(self._config.every_setup)).isdisjoint(self._change.paths):
            return self._packages.folders
        return self._packages.affected(set(self._change.paths).difference(self._documents))

    @cached_property
    def _affected_with_documents(self) -> set[str]:
        return self._affected | self._packages.affected(self._documents)

    @cached_property
    def _roles(self) -> Roles:
        return Roles(self._config)

    @cached_property
    def _documents(self) -> list[str]:
        """The changed paths that are documents and nothing more."""
        config, named = self._config, registry.words(self._config.every_setup)
        return [
            file.path
            for file in self._change.files
            if documents.is_document(file.path, config.source)
            and not any(side and side.mode in (SYMLINK, SUBMODULE) for side in (file.old, file.new))
            and not (self._roles.is_test(file.path) or file.path in named)
            and not globs.covers(config.replay.setup_inputs, file.path)
        ]

    @cached_property
    def _readers(self) -> documents.Documents:
        return documents.Documents(self._text, self._documents)


def _named_in(command: str, folders: set[str]) -> set[str]:
    words = registry.words(command)
    return {each for each in folders if each in words or re.search(packages.path_pattern(each), command)}


def _folder(pattern: str) -> str:
    return pattern.removesuffix("/**").strip("/")
