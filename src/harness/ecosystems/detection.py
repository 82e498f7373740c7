"""A first config for a repository, from its manifests and its CI. Nothing of the repository's is run."""

import posixpath
import re
from collections import defaultdict
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from harness.config import GateTable, Service
from harness.ecosystems import from_ci, make, packages, registry
from harness.ecosystems.python import detection as python
from harness.ecosystems.survey import Recipe, Surroundings, Survey, in_folder, joined
from harness.git import listing
from harness.git.repo import Repo

GATES = ("format", "lint", "typecheck", "test", "build", "integration", "e2e")
# Formatters are quick, and end-to-end tests may reach another project in a way that no file shows.
_PER_PACKAGE = ("lint", "typecheck", "test", "build")
_SYSTEM = ("integration", "e2e")
_SPARE = "This one runs only for a member that has no gate of its own."
_MAX_ALIKE = 2
_MAX_IN_ONE_FOLDER = 4


class _Named(NamedTuple):
    gate: str
    folder: str
    home: str
    """The folder of the workspace member that it tests, and else the project's."""
    recipe: Recipe
    command: str


class Detected(msgspec.Struct, frozen=True):
    source: list[str]
    setup: str
    tables: dict[str, GateTable]
    services: dict[str, Service]
    remarks: dict[str, str]
    """What a person should know of a gate."""

    @property
    def gates(self) -> dict[str, str]:
        return {name: table.command for name, table in self.tables.items()}


def survey(repo: Repo) -> Survey:
    listed = listing.tracked_and_untracked(repo)
    return Survey(
        repo.path,
        sorted(path for path in set(listed) if "node_modules/" not in path),
        registry.is_named_as_test,
    )


def detect(found: Survey) -> Detected:
    recipes = [
        (folder, recipe) for each in registry.ECOSYSTEMS for folder, recipe in each.recipes(found) if recipe
    ]
    if not any(recipe.gates.get("test") for _, recipe in recipes):
        taken = {name for _, recipe in recipes for name, command in recipe.gates.items() if command}
        if recipe := make.recipe(found, taken) or (None if recipes else python.recipe(found)):
            recipes.append(("", recipe))
    return _combined(from_ci.corrected(found, recipes), found)


def _combined(recipes: list[tuple[str, Recipe]], found: Survey) -> Detected:
    source = [f"{folder}/{pattern}".lstrip("/") for folder, recipe in recipes for pattern in recipe.source]
    installing = [(folder, each) for folder, each in recipes if each.setup and any(each.gates.values())]
    # Of several projects, one below the root is installed only when a gate of its own is due.
    shared = [(folder, each) for folder, each in installing if not folder or len(installing) == 1]
    named = _named(recipes)
    several = len({each.home for each in named.values()}) > 1
    tables, services, remarks = dict[str, GateTable](), dict[str, Service](), {}
    for name, (gate, folder, home, recipe, command) in named.items():
        around = recipe.surroundings.get(gate, Surroundings())
        is_spare = gate == "test" and home == folder and bool(recipe.member_tests)
        needs_build = around.needs_build or (gate == "test" and recipe.tests_need_build)
        builds = tuple(key for key, each in named.items() if each.gate == "build" and each.recipe is recipe)
        setup = joined("" if (folder, recipe) in shared else recipe.setup, *around.setup)
        # A formatter is quick, but not if it first has to be installed.
        is_local = gate in _PER_PACKAGE or around.alone or (gate == "format" and bool(setup))
        is_one_packages = several and is_local and not is_spare and _is_package(found, home)
        # By default a system gate would wait for every project's build.
        is_apart = gate in _SYSTEM and folder and len(installing) > 1
        # A small change does not wait for browsers, nor for a server that no file tells how to start.
        is_heavy = gate == "e2e" and (bool(around.setup) or not around.proven)
        table = GateTable(
            in_folder(folder, joined(*around.files, *around.preparing, command)),
            needs=builds if needs_build or is_apart else None,
            paths=(f"{home}/**",) if is_one_packages else (),
            services=tuple(_entered(services, *each) for each in around.services.items()),
            env=around.env,
            setup=setup and in_folder(folder, setup),
            level="standard" if is_heavy and recipe.gates.get("test") else "basic",
        )
        if gate not in _SYSTEM and (around.preparing or (around.files and gate == "test")):
            first = replace(table, command=in_folder(folder, joined(*around.files, *around.preparing)))
            needs = (*(table.needs or ()), _preparation(tables, name, first))
            table = replace(table, command=in_folder(folder, command), needs=needs)
        tables[name] = table
        if remark := _SPARE if is_spare else around.remark:
            remarks[name] = remark
    setup = joined(*(_there_and_back(folder, each.setup) for folder, each in shared))
    return Detected(_shortened(source or make.source(found)), setup, tables, services, remarks)


def _named(recipes: list[tuple[str, Recipe]]) -> dict[str, _Named]:
    named: dict[str, _Named] = {}
    for gate in GATES:
        for folder, recipe in sorted(recipes, key=lambda each: bool(each[0])):
            members = recipe.member_tests if gate == "test" else {}
            for member, command in {"": recipe.gates.get(gate), **members}.items():
                if command:
                    home = posixpath.join(folder, member).rstrip("/")
                    name = _free_name(gate, home, recipe.tool, {*named, gate} if member else set(named))
                    named[name] = _Named(gate, folder, home, recipe, command)
    return named


def _preparation(tables: dict[str, GateTable], gate: str, table: GateTable) -> str:
    """Enters what comes before a gate as a gate of its own, so that a task's criteria get it too."""
    table = replace(table, role=None if table.services else "build")  # a build's files last, but no database
    names = ("prepare", *(f"prepare-{number}" for number in range(2, len(tables) + 2)))
    return next(each for each in names if tables.setdefault(each, table) == table)


def _entered(services: dict[str, Service], name: str, service: Service) -> str:
    """Its name in `services`, where another job may have a different one under the same."""
    names = (name, *(f"{name}-{number}" for number in range(2, len(services) + 2)))
    return next(each for each in names if services.setdefault(each, service) == service)


def _is_package(found: Survey, folder: str) -> bool:
    fits_a_pattern = not re.search(r"^!|[\\\x7f\udc80-\udcff]", folder)
    return fits_a_pattern and found.has(*(f"{folder}/{name}" for name in packages.MANIFESTS))


def _free_name(gate: str, folder: str, tool: str, taken: set[str]) -> str:
    label = re.sub(r"[^a-z0-9]+", "-", folder.rpartition("/")[2].lower()).strip("-") or tool
    names = (gate, f"{gate}-{label}", f"{gate}-{label}-{tool}", f"{gate}-{len(taken)}")
    return next(name for name in names if name not in taken)


def _there_and_back(folder: str, command: str) -> str:
    if not folder or not command:
        return command
    return f"{in_folder(folder, command)} && cd {'/'.join('..' for _ in folder.split('/'))}"


def _shortened(patterns: list[str]) -> list[str]:
    """Siblings as one pattern, which also covers the next of them."""
    flat = not any("/" in pattern for pattern in patterns)  # such a project grows by files beside these
    patterns = _widened(patterns, r"/([^/*]+/\*\*|[^/*]+)$", "/**", _MAX_IN_ONE_FOLDER)
    patterns = _widened(patterns, r"(?<=/)[^/*]+(?=/[^/*]+/\*\*$)", "*", _MAX_ALIKE)
    patterns = _widened(patterns, r"(?<=/)[^/*]+/(?=\*\*/\*\.\w+$)", "", _MAX_ALIKE)
    return _widened(patterns, r"[^/*]+(?=\.\w+$)", "*", 0 if flat else _MAX_ALIKE)


def _widened(patterns: list[str], part: str, wider: str, most: int) -> list[str]:
    alike: dict[str, list[str]] = defaultdict(list)
    for pattern in dict.fromkeys(patterns):
        alike[re.sub(part, wider, pattern, count=1)].append(pattern)
    return [each for wide, group in alike.items() for each in ([wide] if len(group) > most else group)]
