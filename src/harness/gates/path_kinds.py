"""What each path is to the replay: source, a test, a runner's file or a list of dependencies."""

import re

from harness import globs
from harness.config import Config

_TEST = re.compile(
    r"""(?x)
    (^|/)(tests?|testdata|test[-_]data|e2e|goldens?|__(tests|snapshots|mocks|fixtures)__)/
  | ^specs?/
  | (^|/)(test[-_][^/]*|tests?\.\w+|conftest\.py|setupTests\.\w+|test(util|helper)s?\.\w+)$
  | [._-](tests?|spec)\.\w+$ | [a-z0-9](Tests?|IT)\.(java|kt|cs|scala|swift|php)$ | \.(snap|golden|ambr|bats)$
    """
)
_RUNNER = re.compile(
    r"""(?x)(^|/)(
    (GNUm|M|m)akefile | [^/]*\.mk | [Jj]ustfile | \.?pytest\.(ini|toml) | tox\.ini | setup\.cfg | noxfile\.py
  | (site|user)customize\.py | [^/]*\.pth | (jest|vitest|vite)\.(config|setup|workspace)\.\w+ | \.mocharc[^/]*
  | \.npmrc | \.cargo/config(\.toml)?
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


def is_test(config: Config, path: str) -> bool:
    by_name = bool(_TEST.search(path))
    return globs.covers(["**"] * by_name + [*config.replay.tests], path) if config.replay.tests else by_name


def is_runner(config: Config, path: str) -> bool:
    """Whether the file decides which tests run. So does a script that a test gate names."""
    if _RUNNER.search(path):
        return True
    named = any(path in words(command) for name, command in config.gates.items() if is_replayed(name))
    return named and not (globs.covers(config.source, path) and not path.endswith(".sh"))


def is_source(config: Config, path: str) -> bool:
    inside = not config.source or globs.covers(config.source, path)
    return inside and not (is_test(config, path) or is_runner(config, path) or lists_dependencies(path))


def lists_dependencies(path: str) -> bool:
    return path.startswith("requirements/") or bool(_DEPENDENCIES.fullmatch(path.rpartition("/")[2]))


def setup_reads(config: Config, paths: list[str]) -> list[str]:
    """The files whose change calls for `setup` again."""
    named = {*words(config.setup), *_INSTALL_SETTINGS, *["Makefile"] * ("make" in words(config.setup))}
    return [path for path in paths if path in named or lists_dependencies(path)]


def is_replayed(gate: str) -> bool:
    return gate.startswith("test")


def scripts(command: str) -> list[str]:
    """What a command runs as a program, or hands to an interpreter."""
    before = r"(?:^|[;&|]\s*|\b(?:(?:ba|z)?sh|python[\d.]*|node|ruby|perl|run)\s+(?:-\w+\s+)*)"
    found = re.findall(rf"{before}(?=[\"']?(?:\./)?([\w./-]+))", command)
    return [*found, *["Makefile"] * ("make" in found)]


def is_judge(config: Config, script: str) -> bool:
    """Whether a script is there to judge the code, and is not itself the product."""
    return is_test(config, script) or bool(re.search(r"(^|[/_-])(check|verify|lint)[^/]*$", script))


def words(command: str) -> list[str]:
    return [word.removeprefix("./") for word in re.split(r"""[\s;&|()'"=]+""", command)]
