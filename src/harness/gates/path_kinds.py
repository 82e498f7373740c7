"""What each path is to the replay: source, a test, a runner's file or a list of dependencies."""

import re
from collections.abc import Iterable

from harness import globs
from harness.config import Config
from harness.gates import gate_kinds

_TEST = re.compile(
    r"""(?x)
    (^|/)(tests?|testdata|test[-_]data|e2e|cypress|goldens?|__(tests|snapshots|mocks|fixtures)__)/
  | (^|/)(integration|e2e)[-_]?[Tt]ests?/ | ^specs?/
  | (^|/)(test[-_][^/]*|tests?\.\w+|conftest\.py|setupTests\.\w+|test(util|helper)s?\.\w+)$
  | [._-](tests?|spec)\.\w+$ | \.(e2e|cy)\.[jt]sx?$ | [a-z0-9](Tests?|IT)\.(java|kt|cs|scala|swift|php)$
  | \.(snap|golden|ambr|bats)$
    """
)
_RUNNER = re.compile(
    r"""(?x)(^|/)(
    (GNUm|M|m)akefile | [^/]*\.mk | [Jj]ustfile | \.?pytest\.(ini|toml) | tox\.ini | setup\.cfg | noxfile\.py
  | (site|user)customize\.py | [^/]*\.pth | \.mocharc[^/]* | \.npmrc | \.cargo/config(\.toml)?
  | (jest|vitest|vite|playwright|cypress)\.(config|setup|workspace)\.\w+
    )$ | ^(src/)?(_?pytest|unittest)(\.py$|/) | ^\.harness/"""
)
_DEPENDENCIES = re.compile(
    r"""(?x)
    pyproject\.toml | package\.json | Cargo\.toml | go\.(mod|sum|work) | pom\.xml | [^/]*\.gradle(\.kts)?
  | [^/]*\.lockb? | (package-lock|npm-shrinkwrap|composer)\.json | pnpm-(lock|workspace)\.yaml
  | Pipfile | Gemfile | [^/]*(requirements|constraints)[^/]*\.(txt|in) | libs\.versions\.toml
    """
)
_INSTALL_SETTINGS = ("setup.py", "setup.cfg", ".npmrc", ".python-version", ".nvmrc", ".tool-versions")


def is_code(path: str) -> bool:
    return bool(re.search(r"\.(py|[cm]?[jt]sx?|go|rs|java|kt|rb)$", path))


def is_test(config: Config, path: str) -> bool:
    """By its name, unless `replay.tests` says otherwise."""
    by_name = bool(_TEST.search(path))
    if not config.replay.tests:
        return by_name
    return globs.covers(["**", *config.replay.tests] if by_name else config.replay.tests, path)


def is_runner(config: Config, path: str) -> bool:
    """Whether the file decides which tests run. So does a script that a replayed gate names."""
    if _RUNNER.search(path):
        return True
    naming = [gate for gate, command in config.gates.items() if path in command and path in words(command)]
    if any(map(gate_kinds.is_test_gate, naming)):
        return path.endswith(".sh") or not globs.covers(config.source, path)
    # An end-to-end gate may also name the product that it starts.
    return any(map(gate_kinds.is_system_test, naming)) and (path.endswith(".sh") or is_checker(config, path))


def is_source(config: Config, path: str) -> bool:
    inside = not config.source or globs.covers(config.source, path)
    return inside and not (is_test(config, path) or is_runner(config, path) or lists_dependencies(path))


def is_checker(config: Config, script: str) -> bool:
    """Whether a script is there to judge the code, and is not itself the product."""
    return is_test(config, script) or bool(re.search(r"(^|[/_-])(check|verify|lint)[^/]*$", script))


def belongs_to(config: Config, gate: str, command: str, path: str) -> bool:
    """Whether this is a test or runner's file of one integration or end-to-end gate."""
    named = [word for word in words(command) if word]
    tied = gate_kinds.is_named_for(gate, path) or globs.covers(named, path)
    return tied and (is_test(config, path) or is_runner(config, path))


def lists_dependencies(path: str) -> bool:
    return path.startswith("requirements/") or bool(_DEPENDENCIES.fullmatch(path.rpartition("/")[2]))


def setup_reads(config: Config, paths: Iterable[str]) -> list[str]:
    """The files whose change calls for `setup` again."""
    named = {*words(config.setup), *_INSTALL_SETTINGS}
    if "make" in named:
        named.add("Makefile")
    return [path for path in paths if path in named or lists_dependencies(path)]


def words(command: str) -> list[str]:
    return [word.removeprefix("./") for word in re.split(r"""[\s;&|()'"=]+""", command)]
