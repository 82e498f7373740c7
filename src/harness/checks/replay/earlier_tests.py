"""Tests as they were before a recent edit, to catch one that a task loosened and a later task exploits."""

import re
from collections.abc import Sequence

from harness import bookkeeping, cache, globs
from harness.checks.replay import concerned, inline_tests
from harness.checks.replay.mixed_trees import Edits, MixedTrees
from harness.ecosystems import registry
from harness.ecosystems.python import suite_edits
from harness.git import history, listing, trees
from harness.git.trees import FileChange

_WAY_OUT = rb"^\s*(return\b|try\b|if\b)|skip|xfail|ignore"  # by which a test can pass without asserting
_PROVES_NOTHING = rb"\s*($|#[^\[]|//|import |from \S+ import |use )"


def earlier_versions(mixed: MixedTrees) -> list[Edits]:
    """The files that may have been loosened: as before their latest edit, then as before their first."""
    work, config = mixed.work, mixed.work.config
    key = trees.digest(work.tested.base, config.replay, config.source)
    edits = cache.load(mixed.repo, "history", key, list[FileChange])
    if edits is None:
        edits = _loosening_edits(mixed)
        cache.store(mixed.repo, "history", key, edits)
    edits = [edit for edit in edits if not globs.covers(work.changing_tests, edit.path)]
    before_latest = {edit.path: edit.old for edit in reversed(edits)}
    before_first = {edit.path: edit.old for edit in edits}
    return [before_latest] if before_latest == before_first else [before_latest, before_first]


def rewound(mixed: MixedTrees, tree: str, version: Edits) -> str:
    """`tree` with these earlier tests. A source file keeps its code and takes only the tests in it."""
    sources = [path for path in version if mixed.roles.is_source(path)]
    now = trees.entries(mixed.repo, tree) if sources else {}
    blended = {path: mixed.with_old_tests(FileChange(path, version[path], now.get(path))) for path in sources}
    return trees.edit(mixed.repo, tree, version | blended)


def altered_names(mixed: MixedTrees, tree: str, version: Edits) -> tuple[str, ...]:
    """The tests of a version that differ from those of `tree`, in the form of `Job.names`.

    A file that is no suite stands for all tests.
    """
    now, names = trees.entries(mixed.repo, tree, *version) if version else {}, list[str]()
    for path, old in version.items():
        if old == now.get(path):
            continue
        before, after = (mixed.text(entry).decode(errors="replace") for entry in (old, now.get(path)))
        if registry.suite_of(path) == path:
            altered = registry.runner_of(path).altered_tests(before, after)
            names += [path] if altered is None else (f"{path}::{name}" for name in sorted(altered))
        elif path.endswith("conftest.py") and (fixtures := suite_edits.altered_fixtures(before, after)):
            naming = (each for each in listing.with_words(mixed.repo, fixtures, tree) if each != path)
            names += (each for each in naming if registry.suite_of(each) or each.endswith("conftest.py"))
        else:
            users = concerned.suites(mixed, [FileChange(path, old, now.get(path))], tree)
            names += [path] if users is None else users
    return tuple(names)


def _loosening_edits(mixed: MixedTrees) -> list[FileChange]:
    """The edits, newest first, by which a test may have come to prove less."""
    work = mixed.work
    edits = [
        edit
        for edit in history.edited_files(work.repo, work.tested.base, work.config.replay.history)
        if not (bookkeeping.is_bookkeeping(edit.path) or edit.path.startswith(".github/"))
        and (mixed.roles.is_test(edit.path) or inline_tests.may_hold_tests(edit.path))
    ]
    mixed.load(edits)
    return [edit for edit in edits if may_loosen(mixed, edit)]


def may_loosen(mixed: MixedTrees, edit: FileChange) -> bool:
    old, new = mixed.text(edit.old), mixed.text(edit.new)
    if mixed.roles.is_test(edit.path):
        return not _only_adds_tests(_statements(old), _statements(new))
    before = inline_tests.units(edit.path, old) if mixed.roles.is_source(edit.path) else set()
    return bool(before) and not before <= inline_tests.units(edit.path, new)


def _statements(text: bytes) -> list[bytes]:
    return [line.strip() for line in text.splitlines() if not re.match(_PROVES_NOTHING, line)]


def _only_adds_tests(before: Sequence[bytes], after: Sequence[bytes]) -> bool:
    remaining = iter(after)
    keeps_every_line = all(line in remaining for line in before)  # in their order
    return keeps_every_line and _ways_out(after) <= _ways_out(before)


def _ways_out(lines: Sequence[bytes]) -> int:
    return sum(1 for line in lines if re.search(_WAY_OUT, line))
