"""The trees that the replay runs: one side's tests with the other side's source."""

import json
import os
import tomllib
from collections.abc import Iterable
from functools import cached_property

import tomlkit

from harness import globs
from harness.checks.replay import inline_tests
from harness.done.work import Work
from harness.ecosystems import registry
from harness.ecosystems.registry import MIXERS, RUNNER_KEYS
from harness.git import exports, trees
from harness.git.trees import Entry, FileChange
from harness.lab.gate import Gate

Edits = dict[str, Entry | None]


class MixedTrees:
    def __init__(self, work: Work) -> None:
        self.work, self.repo, self.roles = work, work.repo, work.roles
        self.source = [file for file in work.tested.files if self.roles.is_source(file.path)]
        self._blobs: dict[str, bytes] = {}
        self.load(file for file in self.source if registry.is_code(file.path))

    def load(self, files: Iterable[FileChange]) -> None:
        """Read both sides of these files in one call, for `text`."""
        self._read(entry for file in files for entry in (file.old, file.new))

    def text(self, entry: Entry | None) -> bytes:
        self._read([entry])
        return self._blobs.get(entry.id, b"") if entry else b""

    def _read(self, entries: Iterable[Entry | None]) -> None:
        blobs = {entry.id for entry in entries if entry and entry.mode != trees.SUBMODULE}
        unread = [blob for blob in blobs if blob not in self._blobs]
        self._blobs.update(found for found in self.repo.read_objects(unread) if found)

    @cached_property
    def replayed(self) -> str:
        """R, where it differs from H."""
        return trees.edit(self.repo, exports.code_tree(self.repo, self.work.tested.base), self._taken)

    def tests_of_system_gate(self, gate: Gate, *, names_tests: bool) -> Edits:
        """What R takes from the base for an integration or end-to-end gate.

        Only tests and the gate's own scripts, as it also needs build files that suit the new source. Where
        no ids would show that tests were left out of the run, it takes the runners' settings too.
        """
        taken: Edits = {}
        for file in self.work.tested.files:
            path, name = file.path, file.path.rpartition("/")[2]
            if globs.covers(self.work.changing_tests, path):
                continue
            if self.roles.is_test(path) or (
                self.roles.belongs_to(gate, path) and not name.startswith("build")
            ):
                taken[path] = file.old
            elif not names_tests and file.old and (name in RUNNER_KEYS or registry.is_runner_file(path)):
                taken[path] = self.with_old_tests(file) if name in RUNNER_KEYS else file.old
        changed = {file.path: file.new for file in self.work.tested.files}
        return {path: entry for path, entry in taken.items() if entry != changed[path]}

    def with_old_source(self, head: str) -> str:
        return trees.edit(self.repo, head, {file.path: file.old for file in self.source})

    @cached_property
    def changed_tests(self) -> list[str]:
        apart = [path for path in self.work.tested.paths if self.roles.is_test(path)]
        return sorted(apart + [path for path, (old, new) in self._inline_tests.items() if old != new])

    @cached_property
    def left_out(self) -> list[str]:
        """The changed paths that differ between H and R."""
        files = self.work.tested.files
        return [file.path for file in files if self._taken.get(file.path, file.old) != file.new]

    @cached_property
    def _taken(self) -> Edits:
        """What R takes from the change."""
        source = {file.path for file in self.source}
        taken: Edits = {}
        for file in self.work.tested.files:
            if globs.covers(self.work.changing_tests, file.path):
                taken[file.path] = file.new
            elif file.path in source:
                taken[file.path] = file.new if self._keeps_tests(file.path) else self.with_old_tests(file)
            elif registry.lists_dependencies(file.path) and not self.roles.is_test(file.path):
                taken[file.path] = self.with_old_tests(file)
        return taken

    @cached_property
    def _inline_tests(self) -> dict[str, tuple[set[bytes], set[bytes]]]:
        """The tests inside each changed source file, before and after."""
        return {
            file.path: (
                inline_tests.units(file.path, self.text(file.old)),
                inline_tests.units(file.path, self.text(file.new)),
            )
            for file in self.source
            if inline_tests.may_hold_tests(file.path)
        }

    @cached_property
    def _inline_tests_after(self) -> set[bytes]:
        return {unit for _, new in self._inline_tests.values() for unit in new}

    def _keeps_tests(self, path: str) -> bool:
        """Tests that only moved with their code, or gained neighbours, are the base's tests still."""
        old, new = self._inline_tests.get(path, (set(), set()))
        undisturbed = not old & new or all(map(inline_tests.stands_alone, new - old))
        return old <= self._inline_tests_after and undisturbed

    def with_old_tests(self, file: FileChange) -> Entry | None:
        """The new version of a source file or manifest, with the tests or test settings of the old."""
        name = file.path.rpartition("/")[2]
        can_mix = name in RUNNER_KEYS or name in MIXERS or inline_tests.may_hold_tests(name)
        if not (file.old and file.new and can_mix):
            return file.new
        old, new = self.text(file.old), self.text(file.new)
        mix = _mix_manifest if name in RUNNER_KEYS else inline_tests.restore
        mixed = MIXERS[name](old, new) if name in MIXERS else mix(name, old, new)
        return file.new if mixed == new else Entry(file.new.mode, trees.store(self.repo, mixed).id)


def as_text(path: str) -> str:
    """The path in a form that JSON can store, since a file's name need not be UTF-8."""
    return os.fsencode(path).decode(errors="replace")


def _mix_manifest(name: str, old: bytes, new: bytes) -> bytes:
    is_json = name.endswith(".json")
    try:
        texts = old.decode("utf-8-sig"), new.decode("utf-8-sig")
        before, after = (json.loads(text) if is_json else tomllib.loads(text) for text in texts)
    except ValueError:
        return old
    if not isinstance(before, dict) or not isinstance(after, dict):
        return old
    keys = RUNNER_KEYS[name]
    mixed = {key: value for key, value in after.items() if key not in keys}
    mixed |= {key: before[key] for key in keys if key in before}
    if mixed == after:
        return new
    if is_json:
        return (json.dumps(mixed, indent=2) + "\n").encode()
    return tomlkit.dumps(mixed).encode()
