"""The runs of B and R, each limited to the files in which it can differ from H and filled up from H."""

import posixpath
from collections.abc import Sequence
from functools import cached_property

from msgspec.structs import replace

from harness.checks.replay import edited_tests
from harness.checks.replay.mixed_trees import Edits, MixedTrees
from harness.done.roles import holds_any
from harness.ecosystems import documents, registry
from harness.ecosystems.ecosystem import SourceChange, file_of, name_of
from harness.ecosystems.tree_text import TreeText
from harness.git.contents import Edit
from harness.git.trees import FileChange
from harness.lab import known
from harness.lab.gate import Gate
from harness.lab.lab import Job, Lab
from harness.lab.running import Run, Tests


def _is_among(test: str, files: list[str]) -> bool:
    return any(holds_any(file, [test]) for file in files)


def _is_named(test: str, names: Sequence[str]) -> bool:
    own = (f"/{file_of(test)}", f"/{file_of(test)}::{name_of(test)}")
    return any(f"/{name}".endswith(own) for name in names)


def _outside(tests: Tests, files: list[str]) -> Tests:
    inside = {file for file in set(map(file_of, tests)) if _is_among(file, files)}
    return {test: status for test, status in tests.items() if file_of(test) not in inside}


def _harmless(mixed: MixedTrees) -> set[str]:
    """The documents, and what only adds to the tests' helpers and data. These can wait for `finish`."""
    found = set()
    for file in (file for file in mixed.work.tested.files if not registry.suite_of(file.path)):
        helps = mixed.roles.is_test(file.path) and not file.path.endswith(("conftest.py", "__init__.py"))
        if documents.is_document(file.path) or (helps and not edited_tests.may_loosen(mixed, file)):
            found.add(file.path)
    return found


def _may_leak(edit: Edit) -> bool:
    return registry.suite_of(edit.path) == edit.path and registry.runner_of(edit.path).may_leak(
        edit.old, edit.new
    )


class Narrowing:
    """Limits B and R to the edited suites, since the other files hold the same tests on every side."""

    def __init__(
        self, mixed: MixedTrees, lab: Lab, gate: Gate, head: Run, suites: list[str], edited: list[FileChange]
    ) -> None:
        """`edited` are the files of the tests that R takes from the base, and `suites` all that use them."""
        self.mixed, self.lab, self.gate, self.head, self.suites = mixed, lab, gate, head, suites
        self.tests = head.tests or {}
        added = {file.path for file in mixed.work.tested.files if not file.old}
        self.edited = edited
        self.old_suites = [path for path in suites if path not in added]

    @classmethod
    def of(
        cls, mixed: MixedTrees, lab: Lab, gate: Gate, head: Run, left_out: list[str]
    ) -> "Narrowing | None":
        """The narrowing, or None when settings or shared test code changed, or single files cannot be run."""
        ids = set(map(file_of, head.tests or ()))
        if not head.green or not ids or not all(map(registry.suite_of, ids)) or not lab.config.replay.select:
            return None
        waiting = set() if lab.fresh else _harmless(mixed)
        apart = {*left_out, *mixed.changed_tests} - waiting
        edited = [file for file in mixed.work.tested.files if file.path in apart]
        suites = edited_tests.concerned_suites(mixed, edited, lab.base)
        if suites is None:
            return None
        if lab.fresh and mixed.source and (head.shares_state or any(map(_may_leak, mixed.work.edits))):
            return None
        return cls(mixed, lab, gate, head, suites, [file for file in edited if file.path in left_out])

    def base(self) -> Run | None:
        """B runs the tests that were edited or that the source may have skipped, and lists their neighbours.

        None when only a whole run of the base can judge, as when it names a test that H lacks.
        """
        unsettled = self._unsettled()
        files = [] if unsettled is None else sorted({*self.old_suites, *unsettled})
        if unsettled is not None and not files:
            return replace(self.head, tests=_outside(self.tests, self.suites))
        skipped = (test for test, status in self.tests.items() if status == "skipped")
        census = tuple(sorted(test for test in skipped if not files or _is_among(test, files)))
        job = Job(self.gate, self.lab.base, files, names=self._altered, census=census)
        run = self.lab.runs(job, "also a pass")[-1]
        if not run.green or run.tests is None or not set(run.listed) <= self.tests.keys():
            return None
        rest = _outside(self.tests, [*files, *self.suites]) if job.suites else {}
        return replace(run, tests=rest | {test: self.tests[test] for test in run.listed} | run.tests)

    def _unsettled(self) -> set[str] | None:
        """The suites in which the source may have removed or skipped a test. None for all."""
        repo, source = self.lab.repo, {file.path for file in self.mixed.source}
        source -= known.unread_documents(repo, self.gate, self.lab.tree, source)
        runners = [registry.runner_of(file) for file in set(map(file_of, self.tests))]
        if self._adds_a_folder():
            return None
        if not source:
            return set()
        if any(runner is not runners[0] for runner in runners):
            return None
        latest = known.load(repo, self.gate)
        change = SourceChange(
            edits=[edit for edit in self.mixed.work.edits if edit.path in source],
            tests=_outside(self.tests, self.suites),
            memory=latest.memory if latest and latest.tree == self.lab.tree else {},
            read=TreeText(repo, self.lab.tree).read,
        )
        found = runners[0].unsettled(change)
        return None if found is None else found.difference(self.suites)

    def _adds_a_folder(self) -> bool:
        """To a shell, `test/**/*.js` then means that folder alone. Before, the runner got the pattern."""
        new = [path for path in self.suites if path not in self.old_suites]
        old = [file for file in set(map(file_of, self.tests)) if not _is_among(file, new)]
        folders = tuple(f"/{posixpath.dirname(file)}".rstrip("/") for file in old)
        return any(not f"/{posixpath.dirname(path)}".rstrip("/").endswith(folders) for path in new)

    @cached_property
    def _altered(self) -> tuple[str, ...]:
        """The base's tests that the change edits, in the form of `Job.names`."""
        files = self.mixed.work.tested.files
        version: Edits = {file.path: file.old for file in files if file.old and file.path in self.old_suites}
        whole = {path for path in self.old_suites if path not in version} | self._using_other_files
        version = {path: old for path, old in version.items() if path not in whole}
        return (*edited_tests.altered_names(self.mixed, self.lab.tree, version), *sorted(whole))

    @cached_property
    def _using_other_files(self) -> set[str]:
        others = [file for file in self.edited if file.path not in self.suites]
        return set(edited_tests.concerned_suites(self.mixed, others, self.lab.base) or ()).intersection(
            self.old_suites
        )

    @cached_property
    def to_replay(self) -> Sequence[str]:
        """The tests that R runs. Before `finish`, those that only gained neighbours are left out."""
        if self.lab.fresh:
            is_edited = any(file.old and file.path in self.suites for file in self.edited)
            return self.old_suites if is_edited or self._using_other_files else ()
        loosened = any(edited_tests.may_loosen(self.mixed, file) for file in self.edited if file.old)
        return self._altered if loosened or self._using_other_files else ()

    def replayed(self, base: Tests, runs: list[Run]) -> list[Run]:
        """R, from its runs of the edited tests, if there were any."""
        same = {test: how for test, how in self.tests.items() if test in base}
        if not runs:
            return [replace(self.head, tests=same)]
        rest = {test: how for test, how in same.items() if not _is_named(test, self.to_replay)}
        return [replace(run, tests=rest | (run.tests or {})) for run in runs]
