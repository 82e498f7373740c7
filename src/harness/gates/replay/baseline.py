"""The base to compare with. When a change alters the dependencies, that may be why the base is red."""

import re
from functools import cached_property

import msgspec

from harness.gates import logs, path_kinds
from harness.gates.evidence import Evidence, Run
from harness.gates.finding import Refusal
from harness.gates.replay.mixed_trees import MixedTrees, is_code

_MISSING_MODULE = r"""(?:No module named|Cannot find (?:module|package)) ['"](@?[\w-]+)"""
# Cargo and Go fetch what the manifest at hand asks for, so the base has its own anyway.
_SELF_SERVING = ("Cargo.toml", "Cargo.lock", "go.mod", "go.sum")


class Baseline:
    def __init__(self, mixes: MixedTrees, evidence: Evidence) -> None:
        self.mixes, self.evidence = mixes, evidence
        changed = path_kinds.setup_reads(mixes.config, mixes.trial.change.paths)
        self.altered = [path for path in changed if not path.endswith(_SELF_SERVING)]
        self._can_set_up = bool(self.altered and mixes.config.setup)

    @property
    def in_doubt(self) -> bool:
        """Whether a failure at the base may be the work of the change's dependencies."""
        return bool(self.altered) and not self._can_set_up

    def runs(self, command: str) -> list[Run]:
        runs = self.evidence.of(self.mixes.base, command, trusted=True)
        return runs if runs[-1].exit.ok else self._as_it_was(self.mixes.base, command) or runs

    def replayed(self, tree: str, command: str, runs: list[Run]) -> list[Run]:
        """R's runs, helped by the base's dependencies if its tests import one that the source does not."""
        if not self._can_set_up or runs[-1].exit.ok:
            return runs
        missing = set(re.findall(_MISSING_MODULE, logs.recall(runs[-1].log, runs[-1].detail)))
        if not missing or self._source_names(missing) or not (other := self._as_it_was(tree, command)):
            return runs
        tests = (other[-1].tests or {}) | dict.fromkeys(runs[-1].having("passed"), "passed")
        return [msgspec.structs.replace(other[-1], tests=tests or None)]

    def _source_names(self, modules: set[str]) -> bool:
        search = [word for module in modules for word in ("-e", module)]
        found = self.mixes.repo.call("grep", "-lzwF", *search, self.evidence.bench.tree).stdout
        paths = (row.partition(":")[2] for row in found.decode(errors="replace").split("\0"))
        return any(is_code(path) and path_kinds.is_source(self.mixes.config, path) for path in paths)

    @cached_property
    def _own(self) -> Evidence:
        return Evidence(self.evidence.bench.for_base(), self.evidence.fresh, self.evidence.commands)

    def _as_it_was(self, tree: str, command: str) -> list[Run]:
        try:
            return self._own.of(tree, command, trusted=tree == self.mixes.base) if self._can_set_up else []
        except Refusal:  # the change may be the one that repairs `setup`
            self._can_set_up = False
            return []
