"""The trees that the replay runs: one side's tests with the other side's source."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

from harness import cache, globs, trees
from harness.gates import path_kinds
from harness.gates.export import repository
from harness.gates.replay import inline_tests
from harness.gates.trial import Trial
from harness.trees import Entry, FileChange

# The parts of a manifest that steer the tests. The rest, such as dependencies, goes with the source.
_RUNNER_KEYS = {
    "package.json": ("scripts", "config", "jest", "mocha", "ava", "c8", "nyc"),
    "pyproject.toml": ("tool",),
    "Cargo.toml": ("test", "bench", "example", "profile"),
}
_ESCAPES = rb"^\s*(return\b|try\b|if\b)|skip|xfail|ignore"
_IDLE = rb"\s*($|#[^\[]|//|import |from \S+ import |use )"
Edits = dict[str, Entry | None]


class MixedTrees:
    def __init__(self, trial: Trial) -> None:
        self.trial, self.repo, self.config = trial, trial.repo, trial.config
        self.source = [file for file in trial.change.files if path_kinds.is_source(self.config, file.path)]
        self._blobs: dict[str, bytes] = {}
        self._load(entry for file in self.source if is_code(file.path) for entry in (file.old, file.new))

    def _load(self, entries: Iterable[Entry | None]) -> None:
        wanted = {e.id for e in entries if e and e.mode != trees.SUBMODULE} - self._blobs.keys()
        self._blobs.update(found for found in self.repo.read_objects(wanted) if found)

    def text(self, entry: Entry | None) -> bytes:
        self._load([entry])
        return self._blobs.get(entry.id, b"") if entry else b""

    @cached_property
    def base(self) -> str:
        return repository.code_tree(self.repo, self.trial.change.base)

    @cached_property
    def _embedded(self) -> dict[str, tuple[set[bytes], set[bytes]]]:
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
    def changed_tests(self) -> list[str]:
        inside = [path for path, (old, new) in self._embedded.items() if old != new]
        return sorted(
            [path for path in self.trial.change.paths if path_kinds.is_test(self.config, path)] + inside
        )

    @cached_property
    def taken(self) -> Edits:
        """What R takes from the change."""
        source = {file.path for file in self.source}
        taken: Edits = {}
        for file in self.trial.change.files:
            if globs.covers(self.trial.changing_tests, file.path):
                taken[file.path] = file.new
            elif file.path in source:
                taken[file.path] = file.new if self._keeps_tests(file.path) else self._with_tests_of(file)
            elif path_kinds.lists_dependencies(file.path) and not path_kinds.is_test(self.config, file.path):
                taken[file.path] = self._with_tests_of(file)
        return taken

    def _keeps_tests(self, path: str) -> bool:
        """Tests that only moved with their code, or gained neighbours, are the base's tests still."""
        old, new = self._embedded.get(path, (set(), set()))
        moved = all(any(unit in after for _, after in self._embedded.values()) for unit in old - new)
        return moved and (not old & new or all(map(inline_tests.stands_alone, new - old)))

    @cached_property
    def left_out(self) -> list[str]:
        """The changed paths that differ between H and R."""
        return [
            file.path for file in self.trial.change.files if self.taken.get(file.path, file.old) != file.new
        ]

    def replayed(self, head: str) -> str:
        return trees.edit(self.repo, self.base, self.taken) if self.left_out else head

    def new_tests_on_old_source(self, head: str) -> str:
        return trees.edit(self.repo, head, {file.path: file.old for file in self.source})

    def _with_tests_of(self, file: FileChange) -> Entry | None:
        """The new version of a source file or manifest, with the tests or test settings of the old."""
        name = file.path.rpartition("/")[2]
        if not (file.old and file.new) or not (name in _RUNNER_KEYS or inline_tests.may_hold_tests(name)):
            return file.new
        old, new = self.text(file.old), self.text(file.new)
        mixed = (
            _mix_manifest(name, old, new) if name in _RUNNER_KEYS else inline_tests.restore(name, old, new)
        )
        return file.new if mixed == new else Entry(file.new.mode, trees.store(self.repo, mixed).id)

    def earlier(self, replayed: str) -> list[tuple[list[str], str, str]]:
        """Files whose tests a recent edit may have loosened, and B and R with those tests as they were."""
        key = trees.digest(self.trial.change.base, self.config.replay, self.config.source)
        edits = cache.load(self.repo, "history", key, list[FileChange])
        if edits is None:
            edits = self._edited_tests()
            cache.store(self.repo, "history", key, edits)
        edits = [edit for edit in edits if not globs.covers(self.trial.changing_tests, edit.path)]
        first = {edit.path: edit.old for edit in edits}
        latest = {edit.path: edit.old for edit in reversed(edits)}
        versions = [latest, first] if first != latest else [latest] if edits else []
        return [
            (sorted(old), self._rewound(self.base, old), self._rewound(replayed, old)) for old in versions
        ]

    def _rewound(self, tree: str, old: Edits) -> str:
        now = trees.entries(self.repo, tree, *old)
        inside = {path for path in old if path_kinds.is_source(self.config, path)}
        mixed = {path: self._with_tests_of(FileChange(path, old[path], now.get(path))) for path in inside}
        return trees.edit(self.repo, tree, old | mixed)

    def _edited_tests(self) -> list[FileChange]:
        """The edits, newest first, by which a test may have come to prove less."""
        log = self.repo.call(
            *(
                "log",
                "-z",
                "--raw",
                "--no-abbrev",
                "--format=",
                "--first-parent",
                "-m",
                "-M",
                "--no-ext-diff",
            ),
            *(f"--max-count={self.config.replay.history}", "--no-follow", self.trial.change.base, "--"),
            env={"GIT_CONFIG_PARAMETERS": "'log.showRoot=false'"},
        )
        rows = re.findall(
            r":(100\d+) (\d+) (\w+) (\w+) (?:[MD]|R\d+\0[^\0]+)\0([^\0]+)",
            log.stdout.decode(errors="replace"),
        )
        edits = [
            FileChange(path, Entry(old_mode, old), Entry(new_mode, new) if int(new_mode) else None)
            for old_mode, new_mode, old, new, path in rows
            if not trees.is_bookkeeping(path)
            and (path_kinds.is_test(self.config, path) or inline_tests.may_hold_tests(path))
        ]
        self._load(entry for edit in edits for entry in (edit.old, edit.new))
        return [edit for edit in edits if self._may_loosen(edit)]

    def _may_loosen(self, edit: FileChange) -> bool:
        old, new = self.text(edit.old), self.text(edit.new)
        if path_kinds.is_test(self.config, edit.path):
            return _loses_lines(old.splitlines(), new.splitlines())
        if not path_kinds.is_source(self.config, edit.path) or not (
            before := inline_tests.units(edit.path, old)
        ):
            return False
        return not before <= inline_tests.units(edit.path, new)


def is_code(path: str) -> bool:
    return bool(re.search(r"\.(py|[cm]?[jt]sx?|go|rs|java|kt|rb)$", path))


def _loses_lines(old: Sequence[bytes], new: Sequence[bytes]) -> bool:
    """False for an edit that only adds tests, which is the usual kind."""
    before, after = ([line.strip() for line in lines if not re.match(_IDLE, line)] for lines in (old, new))
    remaining = iter(after)
    if not all(line in remaining for line in before):
        return True
    return sum(bool(re.search(_ESCAPES, line)) for line in after) > sum(
        bool(re.search(_ESCAPES, line)) for line in before
    )


def _mix_manifest(name: str, old: bytes, new: bytes) -> bytes:
    import json
    import tomllib

    import tomlkit

    load: Any = json.loads if name.endswith(".json") else tomllib.loads
    try:
        before, after = (load(text.decode("utf-8-sig")) for text in (old, new))
    except ValueError:
        return old
    if not isinstance(before, Mapping) or not isinstance(after, Mapping):
        return old
    keys = _RUNNER_KEYS[name]
    mixed = {k: v for k, v in after.items() if k not in keys} | {k: before[k] for k in keys if k in before}
    if mixed == after:
        return new
    return (json.dumps(mixed, indent=2) + "\n" if name.endswith(".json") else tomlkit.dumps(mixed)).encode()
