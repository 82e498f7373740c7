"""Python: which tools check a project."""

import os
import re
import shlex
from collections import Counter
from typing import Any

from msgspec.structs import replace

from harness import globs
from harness.ecosystems.ci import task_runners
from harness.ecosystems.python import ci_calls, environments
from harness.ecosystems.python.environments import Asked
from harness.ecosystems.survey import Recipe, Survey, table

_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "manage.py")
_HOOK_IDS = {"black": "black(-jupyter)?", "ruff check": "ruff(-check)?", "ruff format": "ruff-format"}
_HOOKS_OWN_OPTIONS = (
    r"--(fix|unsafe-fixes|show-fixes|exit-|no-fix|check$|diff$|quiet|safe$|force-exclude)|-q$"
)
_PLUGINS = {
    "pytest-django": "DJANGO_SETTINGS_MODULE|--ds[ =]",
    "pytest-cov": r"--cov\b",
    "pytest-asyncio": "asyncio_mode",
    "pytest-xdist": r"""[\s'"]-n ?(auto|\d)|--numprocesses""",
}
_OWN_SETTINGS = ("mypy.ini", ".mypy.ini", "ruff.toml", ".ruff.toml", ".flake8", "pytest.ini")


def projects(found: Survey) -> list[str]:
    """A root that only gathers members, or only configures tools, leaves the work to those beneath it."""
    root = found.data("pyproject.toml")
    is_project = {"project", "build-system"} & root.keys() or {"poetry", "pytest"} & table(
        root, "tool"
    ).keys()
    only_gathers = root and not is_project and not found.has(*_MANIFESTS[1:])
    if only_gathers and (inner := found.folders_with(*_MANIFESTS)[1:]):
        return inner
    projects = found.projects(_MANIFESTS, ("uv.lock", "poetry.lock"))
    return list(dict.fromkeys([*projects, *_members_with_own_tests(found, root)]))


def _members_with_own_tests(found: Survey, root: dict[str, Any]) -> list[str]:
    """The members of a uv workspace whose tests the root's pytest is told not to look for."""
    pytest = table(root, "tool", "pytest")
    searched = (table(pytest, "ini_options") or pytest).get("testpaths")
    if not searched:
        return []
    places = [
        str(each).removeprefix("./") for each in (searched if isinstance(searched, list) else [searched])
    ]
    missed = [path for path in found.tests((".py",)) if "." not in places and not globs.covers(places, path)]
    return [
        each for each in environments.uv_members(found) if any(path.startswith(f"{each}/") for path in missed)
    ]


def recipe(
    project: Survey, called: dict[str, str] | None = None, asked: Asked | None = None
) -> Recipe | None:
    """`called` holds CI's own command for some gates."""
    manifest = project.data("pyproject.toml")
    groups = environments.groups_of(project, manifest)
    source = project.source((".py",), "pyproject.toml")
    checks = _checks(project, groups, source)
    for gate, line in (called or {}).items():
        # A checker that nothing pins would come in its newest version, and without its plugins.
        tool = line.split()[0]
        is_known = checks.get(gate, "").startswith(f"{tool} ") or any(group.holds(tool) for group in groups)
        if is_known or gate not in ("format", "lint", "typecheck"):
            checks[gate] = line
    if not source and "test" not in checks:
        return None
    asked = asked or Asked()
    if "pytest" in checks.get("test", ""):
        asked = replace(asked, packages=(*_plugins_for_settings(project), *asked.packages))
    installed = environments.recipe(project, manifest, groups, checks, asked)
    gates = dict(installed.gates)
    if "test" in gates and "src/**" in source and not environments.is_installable(project, manifest):
        gates["test"] = "PYTHONPATH=src " + gates["test"]
    return Recipe(tool=installed.tool, source=source, setup=installed.setup, gates=gates)


def _plugins_for_settings(project: Survey) -> list[str]:
    """Without one of these, pytest refuses the project's settings or passes over them."""
    text = project.text("pytest.ini", "pyproject.toml", "setup.cfg", "tox.ini")
    own = "".join(re.findall(r"(?ms)^\[(?:tool[.:])?pytest[\w.]*\](.*?)(?=^\[|\Z)", text))
    return [plugin for plugin, sign in _PLUGINS.items() if re.search(sign, re.sub("#.*", "", own))]


class _Tools:
    """The signs that a project uses a tool."""

    def __init__(self, project: Survey, groups: list[environments.Group]) -> None:
        self.project, self.groups = project, groups
        self.settings = project.text("pyproject.toml", "setup.cfg", "tox.ini", *_OWN_SETTINGS)

    def declared(self, tool: str) -> bool:
        return any(group.holds(tool) for group in self.groups)

    def configured(self, tool: str) -> bool:
        own_file = any(tool in name and self.project.has(name) for name in _OWN_SETTINGS)
        return own_file or bool(re.search(rf"(?m)^\[(tool[.:])?{tool}\b", self.settings))

    def in_pre_commit(self, tool: str) -> bool:
        return self.project.runs(rf"id: {tool}\b")

    def used(self, tool: str) -> bool:
        called = self.configured(tool) and self.project.runs(f"{tool} ")
        return self.declared(tool) or self.in_pre_commit(tool) or called

    def enforced(self, tool: str) -> bool:
        return self.in_pre_commit(tool) or self.project.enforces(_call_of(tool))


def _call_of(tool: str) -> str:
    """Matches a command line, an argument list or a CI action, but no requirement, table or hook id."""
    as_command = rf"""(?<![\w.\[-])(?<!id: ){tool}( +[-\w$.{{]| *$)|(run\(|\[)\s*['"]{tool}['"], ['"][-.cf]"""
    return rf"""(?m){as_command}|{tool}-action|uses: \S*/{tool}@|= ['"]{tool}['"]|hatch (fmt|check)"""


def _checks(project: Survey, groups: list[environments.Group], source: list[str]) -> dict[str, str]:
    tools = _Tools(project, groups)
    # Named, because flake8 and mypy would also read the virtual environment.
    paths = [pattern.removesuffix("/**") for pattern in source]
    packages = [path for path in paths if path.endswith("src") or project.has(f"{path}/__init__.py")]
    code = shlex.join(packages or paths)
    ruff = tools.used("ruff") or tools.configured("ruff")
    ruff_lints = ruff and tools.enforced("ruff")
    has_pytest = tools.used("pytest") or tools.configured("pytest") or project.runs(_call_of("pytest"))
    checks = {
        "format": _format_command(tools, ruff_lints),
        "lint": _ruff_check(tools) if ruff_lints else _flake8_command(tools, code),
        "typecheck": _type_command(tools, code),
        "test": _test_command(project, has_pytest),
    }
    for gate in ("format", "lint"):
        checks[gate] = _as_the_project_calls(project, gate, checks[gate])
    return {gate: command for gate, command in checks.items() if command}


def _as_the_project_calls(project: Survey, gate: str, command: str) -> str:
    """A checker often fails without the options and folders that tox, make or pre-commit gives it."""
    if not (tool := re.match(r"black|ruff \w+|flake8", command)):
        return command
    for line in re.findall(
        rf"(?m)(?:^\s+|commands *= *|run |-m )({tool[0]}(?: [-\w./=]+)+) *$", project.automation
    ):
        call = ci_calls.call(line)
        paths = [word for word in line.split()[1:] if os.path.exists(project.root / word)]
        if call and call.gate == gate and call.command and paths:
            return command if "." in paths else call.command
    if not (hook := task_runners.hook_arguments(project, _HOOK_IDS.get(tool[0], tool[0]))):
        return command
    (options, paths), program = hook, command.rpartition(" ")[0] if command.endswith(" .") else ""
    if not program:  # flake8, whose folders are named already
        program, named = tool[0], shlex.split(command)[1:]
        paths = named if paths == ["."] else [each for each in named if each.partition("/")[0] in paths]
    kept = [word for each in options for word in each.split() if not re.match(_HOOKS_OWN_OPTIONS, word)]
    return f"{program} {shlex.join([*kept, *paths])}" if paths else ""


def _format_command(tools: _Tools, ruff: bool) -> str:
    called = tools.project.runs(r"""ruff(['"], ['"]|[ -])format""")
    if ruff and (called or re.search(r"[.\[]format\]", tools.settings)):
        return "ruff format --check ."
    return "black --check ." if tools.used("black") and tools.enforced("black") else ""


def _ruff_check(tools: _Tools) -> str:
    flags = " --no-fix" if re.search(r"(?m)^fix *= *true", tools.settings) else ""
    # pre-commit hands Ruff only Python files. Given a folder, Ruff also lints its own settings.
    if tools.in_pre_commit("ruff") and not tools.project.runs(r"ruff check|ruff-action"):
        flags += ' --extend-exclude "*.toml"'
    return f"ruff check{flags} ."


def _flake8_command(tools: _Tools, code: str) -> str:
    return f"flake8 {code}" if code and tools.used("flake8") and tools.enforced("flake8") else ""


def _type_command(tools: _Tools, code: str) -> str:
    """A type checker needs the project's stubs, so only one that the project installs will do."""
    wanted = tools.configured("mypy") or tools.project.runs(r"(?m)\bmypy( [-\w$.]|$)")
    if code and tools.declared("mypy") and wanted and tools.enforced("mypy"):
        return _mypy_command(tools.project, tools.settings, code)
    return next(
        (tool for tool in ("basedpyright", "pyright") if tools.declared(tool) and tools.enforced(tool)), ""
    )


def _mypy_command(project: Survey, settings: str, code: str) -> str:
    section = "".join(re.findall(r"(?ms)^\[(?:tool\.)?mypy\]\n(.*?)(?=^\[|\Z)", settings))
    if re.search(r"(?m)^(files|packages|modules) *=", section):
        return "mypy"
    for arguments in re.findall(r"(?m)(?:run: |run |-m |^\s+)mypy((?: [-\w./=]+)+)$", project.automation):
        names_code = any(os.path.exists(project.root / word) for word in arguments.split())
        if names_code and not re.search("install|report", arguments):
            return f"mypy{arguments}"
    return f"mypy {code}"


def _test_command(project: Survey, has_pytest: bool) -> str:
    tests = [path for path in project.tests((".py",)) if "test" in path.rpartition("/")[2]]
    if has_pytest and (tests or project.matching(r"testing/.*\.py")):
        return "pytest -q" + _unit_tests(project)
    if not tests:
        return ""
    if project.has("manage.py"):
        return "python manage.py test --noinput"
    if re.search(r"(?m)^(import pytest|from pytest|(async )?def test_)", project.text(*tests[:20])):
        return "pytest -q" + _test_folder(tests)
    if runner := next(filter(project.has, ("runtests.py", "tests/runtests.py")), ""):
        return f"python {runner}"
    folder = min(tests, key=lambda path: path.count("/")).rpartition("/")[0]
    while project.has(f"{folder}/__init__.py"):  # unittest looks only into packages
        folder = folder.rpartition("/")[0]
    return "python -m unittest discover" + (f" -s {shlex.quote(folder)}" if folder else "")


def _test_folder(tests: list[str]) -> str:
    """Named, where a few files of the product's own only look like tests."""
    folder, count = Counter(path.partition("/")[0] for path in tests).most_common(1)[0]
    return f" {folder}" if folder in ("test", "tests") and count < len(tests) < count * 1.25 else ""


def _unit_tests(project: Survey) -> str:
    """Where CI runs them apart, the others usually need a whole system."""
    named = re.search(r" (tests?/unit\w*)/?\s", project.ci_text)
    apart = named and project.matching(r"tests?/(acceptance|e2e|integration|system)\w*/.*\.py")
    return f" {named[1]}" if named and apart and project.matching(f"{named[1]}/.*") else ""
