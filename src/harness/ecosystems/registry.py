"""The list of ecosystems, and what they say together."""

import re
from collections.abc import Iterable
from functools import cache

from harness.config import Role
from harness.ecosystems.cmake import CMake
from harness.ecosystems.dotnet import Dotnet
from harness.ecosystems.ecosystem import Response, Row, Runner
from harness.ecosystems.generic import Generic
from harness.ecosystems.go import Go
from harness.ecosystems.jvm import Jvm
from harness.ecosystems.make import Make
from harness.ecosystems.node import Node
from harness.ecosystems.php import Php
from harness.ecosystems.python import Python
from harness.ecosystems.ruby import Ruby
from harness.ecosystems.rust import Rust

ECOSYSTEMS = (Python(), Node(), Go(), Rust(), Jvm(), Ruby(), Php(), Dotnet(), CMake(), Make(), Generic())
RUNNERS = tuple(runner for each in ECOSYSTEMS for runner in each.runners)


def _any_of(patterns: Iterable[str]) -> str:
    return "|".join(f"(?:{pattern})" for pattern in patterns if pattern)


TESTS = _any_of(each.tests for each in ECOSYSTEMS)
# Every match of that slow pattern holds one of these.
_TEST_CUES = ("test", "spec", "e2e", "golden", "cy", "__", "it.", "ambr", "verified", "phpt", "snap", "bats")
RUNNER_KEYS = {name: keys for each in ECOSYSTEMS for name, keys in each.runner_keys.items()}
MIXERS = {name: mix for each in ECOSYSTEMS for name, mix in each.mixers.items()}
_CODE = tuple(suffix for each in ECOSYSTEMS for suffix in each.code)
_RUNNER_FILES = _any_of(each.runner_files for each in ECOSYSTEMS)
_MANIFESTS = f"(?:^|/)(?:{_any_of(each.manifests for each in ECOSYSTEMS)})$"
_BY_PRODUCTS = f"(?:^|/)(?:{_any_of(each.by_products for each in ECOSYSTEMS)})/?$"
_SUITES = _any_of(runner.suites for runner in RUNNERS)
_compiled = cache(re.compile)


def is_code(path: str) -> bool:
    return path.endswith(_CODE)


@cache
def is_named_as_test(path: str) -> bool:
    """A test, or a fixture or helper of the tests, going by its path alone."""
    lowered = path.lower()
    return any(cue in lowered for cue in _TEST_CUES) and bool(_compiled(TESTS).search(path))


def is_runner_file(path: str) -> bool:
    return bool(re.search(_RUNNER_FILES, path))


def lists_dependencies(path: str) -> bool:
    return bool(re.search(_MANIFESTS, path))


def is_by_product(path: str) -> bool:
    return bool(re.search(_BY_PRODUCTS, path))


def setup_reads(setup: str, paths: Iterable[str]) -> list[str]:
    """The files whose change calls for `setup` again."""
    named = {*words(setup), *(name for each in ECOSYSTEMS for name in each.install_settings)}
    if "make" in named:
        named.add("Makefile")
    return [path for path in paths if path in named or lists_dependencies(path)]


def suite_of(path: str) -> str:
    """The file that a runner can run on its own to try `path`; empty when there is none."""
    path = re.sub(r"__snapshots__/(.*)\.snap$", r"\1", path)
    return path if re.search(_SUITES, path) else ""


def runner_of(suite: str) -> Runner:
    return next(runner for runner in RUNNERS if runner.suites and re.search(runner.suites, suite))


def reports_in(response: Response) -> list[tuple[Runner, list[Row]]]:
    """The runners that named their tests."""
    found: list[tuple[Runner, list[Row]]] = []
    for runner in sorted(RUNNERS, key=lambda runner: runner.last_resort):
        if not (found and runner.last_resort) and (rows := runner.read(response)) is not None:
            found.append((runner, rows))
    return found


def role_of_command(command: str) -> Role | None:
    """The most demanding role among the things that a command runs."""
    for role in ("system", "test", "build", "lint"):
        patterns = [each.commands.get(role, "") for each in ECOSYSTEMS]
        if role == "test":
            patterns += [runner.command for runner in RUNNERS]
        if re.search(_any_of(patterns), command):
            return role
    return None


def always_reports(command: str) -> bool:
    return any(re.search(runner.command, command) for runner in RUNNERS if runner.always_reports)


def words(command: str) -> list[str]:
    return [word.removeprefix("./") for word in re.split(r"""[\s;&|()'"=]+""", command) if word]
