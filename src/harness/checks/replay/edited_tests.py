"""Which tests an edit concerns, and whether it may have loosened them. In doubt it concerns them all.

The edits are the change's own, or recent ones: one task may loosen a test that a later task exploits.
"""

import posixpath
import re
import tomllib
from collections.abc import Iterable, Sequence
from contextlib import suppress

from harness import bookkeeping, cache, globs
from harness.checks.replay import inline_tests
from harness.checks.replay.mixed_trees import Edits, MixedTrees
from harness.done.roles import holds_any
from harness.ecosystems import documents, registry
from harness.ecosystems.python import suite_edits
from harness.ecosystems.tree_text import INERT, TreeText
from harness.git import history, listing, trees
from harness.git.trees import FileChange
from harness.lab import known

_MAX_FILES = 50
# A runner or its compiler may load these, although no test names them.
_UNASKED = r"(?i)conftest|__init__|__mocks__/|setup|config|plugin|customize|/index\.\w+$"
_SETTINGS = r"(?i)(^|/)(\.[^/]*|[^/]*(config|setup|plugin)[^/]*|[^/]*\.(ini|cfg|toml))$"
_OTHER_TOOLS = (
    *("poetry", "uv", "setuptools", "flit", "ruff", "mypy", "pyright", "ty", "black", "isort", "pylint"),
    *("towncrier", "codespell", "bumpversion", "cibuildwheel"),
)

_WAY_OUT = rb"^\s*(return\b|try\b|if\b)|skip|xfail|ignore"  # by which a test can pass without asserting
_PROVES_NOTHING = rb"\s*($|#[^\[]|//|import |from \S+ import |use )"


def concerned_suites(mixed: MixedTrees, files: Iterable[FileChange], tree: str) -> list[str] | None:
    """The suites among these files, and those of `tree` that use any. None for all."""
    found: list[str] = []
    for file in files:
        if (users := _first_users(mixed, file, tree)) is None:
            return None
        found += (each for each in users if each not in found)
    for path in found:
        is_helper = mixed.roles.is_test(path) and registry.is_code(path) and not re.search(_UNASKED, path)
        if not (registry.suite_of(path) or is_helper) or len(found) > _MAX_FILES:
            return None
        found += (
            each for each in _of_the_tests(mixed, known.naming(mixed.repo, tree, path)) if each not in found
        )
    return list(filter(registry.suite_of, found))


def _first_users(mixed: MixedTrees, file: FileChange, tree: str) -> list[str] | None:
    path, roles = file.path, mixed.roles
    if registry.suite_of(path) or (roles.is_test(path) and registry.is_code(path)):
        return [registry.suite_of(path) or path]
    if (re.search(INERT, path) and not roles.is_test(path)) or path.startswith(".github/"):
        return []
    if documents.is_document(path):
        readers = documents.Documents(TreeText(mixed.repo, tree), [path]).readers
        named = any(_may_find_documents(command, path) for command in mixed.work.config.commands.values())
        return (
            None if named or any(map(registry.lists_dependencies, readers)) else _of_the_tests(mixed, readers)
        )
    if path.endswith(".py") and roles.is_source(path) and not _may_run_docstrings(mixed, tree):
        return []
    if posixpath.basename(path) == "pyproject.toml":
        return [] if _test_settings(mixed.text(file.old)) == _test_settings(mixed.text(file.new)) else None
    if (
        roles.is_runner(path)
        or roles.is_source(path)
        or registry.lists_dependencies(path)
        or re.search(_SETTINGS, path)
    ):
        return None
    users = _of_the_tests(mixed, known.naming(mixed.repo, tree, path))
    if not roles.is_test(path):
        return users
    # Data may also be found by its folder. What no test names at all may be read by any.
    folder = listing.with_words(mixed.repo, [posixpath.basename(posixpath.dirname(path))], tree)
    return users + _of_the_tests(mixed, folder) or None


def _may_run_docstrings(mixed: MixedTrees, tree: str) -> bool:
    """Their examples are tests only where something asks for them. Sphinx's own run gives no test ids."""
    askers = ("doctest", "Doctest", "DocTest", "sybil", "pytest_examples")
    if any(each in command for command in mixed.work.config.commands.values() for each in askers):
        return True
    asking = listing.holding(mixed.repo, askers, ["*"], tree)
    return not all(
        documents.is_document(path) or re.search(documents.SPHINX_SETTINGS, path) for path in asking
    )


def _may_find_documents(command: str, path: str) -> bool:
    is_test = registry.role_of_command(command) == "test"
    return is_test and (
        "doctest" in command or not {"tox", path, *path.split("/")}.isdisjoint(registry.words(command))
    )


def _of_the_tests(mixed: MixedTrees, paths: Iterable[str]) -> list[str]:
    roles = mixed.roles
    return [
        path for path in paths if roles.is_runner(path) or (registry.is_code(path) and roles.is_test(path))
    ]


def _test_settings(text: bytes) -> object:
    with suppress(ValueError, AttributeError):
        tools = tomllib.loads(text.decode("utf-8-sig")).get("tool", {})
        return {name: table for name, table in tools.items() if name not in _OTHER_TOOLS}
    return text


def unedited(mixed: MixedTrees, tests: list[str]) -> list[str]:
    """Those that stand in a file which the change leaves alone. In doubt a test counts as edited."""
    edited = [file for file in mixed.work.tested.files if file.old and file.path in mixed.changed_tests]
    if not (edited and tests):
        return tests
    words = set(
        re.findall(r"\w+", b"\n".join(mixed.text(file.old) for file in edited).decode(errors="replace"))
    )
    titles: dict[str, str] = {}
    for test in tests:
        file, _, rest = test.partition("::")
        parts = (rest if registry.is_code(file) else test).split("::")
        is_named = any(words.issuperset(re.findall(r"\w+", part.partition("[")[0])) for part in parts[:2])
        # A case of a table may come from any file.
        if not (is_named or "[" in test or any(holds_any(each.path, [test]) for each in edited)):
            titles[test] = parts[0]
    tree, wanted = mixed.work.tested.tree, set(titles.values())
    lines = listing.lines_holding(mixed.repo, tree, wanted, ()) if wanted else []
    text = "\n".join(
        line for path, line in lines if mixed.roles.is_test(path) and path not in mixed.changed_tests
    )
    spelt_out = {
        each for each in wanted if re.search(rf"""(['"`]|(class|def|func) ){re.escape(each)}['"`(:]""", text)
    }
    return [test for test, title in titles.items() if title in spelt_out]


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
            users = concerned_suites(mixed, [FileChange(path, old, now.get(path))], tree)
            names += [path] if users is None else users
    return tuple(names)


def _loosening_edits(mixed: MixedTrees) -> list[FileChange]:
    """The edits, newest first, by which a test may have come to prove less."""
    work = mixed.work
    edits = [
        edit
        for edit in history.edited_files(work.repo, work.tested.base, work.config.replay.history)
        if not (bookkeeping.is_bookkeeping(edit.path) or edit.path.startswith(".github/"))
        and not _is_only_installed(edit.path)
        and (mixed.roles.is_test(edit.path) or inline_tests.may_hold_tests(edit.path))
    ]
    mixed.load(edits)
    return [edit for edit in edits if may_loosen(mixed, edit)]


def _is_only_installed(path: str) -> bool:
    """Such as `requirements-tests.txt`, whose earlier version would change nothing in a run."""
    return registry.lists_dependencies(path) and path.endswith((".txt", ".in"))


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
