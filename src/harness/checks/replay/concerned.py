"""Which suites may fare otherwise for a file that is no source. In doubt it is all of them."""

import posixpath
import re
import tomllib
from collections.abc import Iterable
from contextlib import suppress

from harness.checks.replay.mixed_trees import MixedTrees
from harness.ecosystems import documents, registry
from harness.ecosystems.tree_text import INERT, TreeText
from harness.git import listing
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


def suites(mixed: MixedTrees, files: Iterable[FileChange], tree: str) -> list[str] | None:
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


def _may_find_documents(command: str, path: str) -> bool:
    is_test = registry.role_of_command(command) == "test"
    return is_test and (
        "doctest" in command or not {path, *path.split("/")}.isdisjoint(registry.words(command))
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
