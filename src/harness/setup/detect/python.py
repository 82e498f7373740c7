"""Python: which tools check a project."""

import os
import re
import shlex
import sys

from harness.setup.detect import environments
from harness.setup.detect.survey import Recipe, Survey, table

_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "manage.py")
_OWN_SETTINGS = ("mypy.ini", ".mypy.ini", "ruff.toml", ".ruff.toml", ".flake8", "pytest.ini")
_SRC_ON_PATH = "set PYTHONPATH=src&& " if sys.platform == "win32" else "PYTHONPATH=src "


def projects(found: Survey) -> list[str]:
    """A root that only gathers members, or only configures tools, leaves the work to those beneath it."""
    root = found.data("pyproject.toml")
    gathers = root and not (
        {"project", "build-system"} & {*root} or {"poetry", "pytest"} & {*table(root, "tool")}
    )
    if gathers and not found.has(*_MANIFESTS[1:]) and (inner := found.folders_with(*_MANIFESTS)[1:]):
        return inner
    return found.projects(_MANIFESTS, ("uv.lock", "poetry.lock"))


def recipe(project: Survey) -> Recipe | None:
    manifest = project.data("pyproject.toml")
    groups = environments.groups_of(project, manifest)
    source = project.source((".py",), "pyproject.toml")
    checks = _checks(project, groups, source)
    if not source and "test" not in checks:
        return None
    tool, setup, gates = environments.around(project, manifest, groups, checks)
    if "test" in gates and "src/**" in source and not environments.is_installable(project, manifest):
        gates["test"] = _SRC_ON_PATH + gates["test"]
    return Recipe(tool=tool, source=source, setup=setup, gates=gates)


def _checks(project: Survey, groups: list[environments.Group], source: list[str]) -> dict[str, str]:
    settings = project.text("pyproject.toml", "setup.cfg", "tox.ini", *_OWN_SETTINGS)

    def declared(tool: str) -> bool:
        return any(group.holds(tool) for group in groups)

    def configured(tool: str) -> bool:
        own_file = any(tool in name and project.has(name) for name in _OWN_SETTINGS)
        return own_file or bool(re.search(rf"(?m)^\[(tool[.:])?{tool}\b", settings))

    def used(tool: str) -> bool:
        return (
            declared(tool)
            or project.runs(rf"id: {tool}\b")
            or (configured(tool) and project.runs(f"{tool} "))
        )

    # Named, because flake8 and mypy would also read the virtual environment.
    paths = [pattern.removesuffix("/**") for pattern in source]
    packages = [path for path in paths if path.endswith("src") or project.has(f"{path}/__init__.py")]
    code = shlex.join(packages or paths)
    ruff = used("ruff") or configured("ruff")
    checks = {}
    if ruff and (project.runs(r"""ruff(['"], ['"]|[ -])format""") or re.search(r"[.\[]format\]", settings)):
        checks["format"] = "ruff format --check ."
    elif used("black"):
        checks["format"] = "black --check ."
    if ruff:
        checks["lint"] = f"ruff check{' --no-fix' * bool(re.search(r'(?m)^fix *= *true', settings))} ."
    elif code and used("flake8"):
        checks["lint"] = f"flake8 {code}"
    # A type checker needs the project's stubs, so only one that the project installs will do.
    if code and declared("mypy") and (configured("mypy") or project.runs(r"(?m)\bmypy( [-\w$.]|$)")):
        checks["typecheck"] = _mypy_command(project, settings, code)
    elif checker := next(filter(declared, ("basedpyright", "pyright")), ""):
        checks["typecheck"] = checker
    if test := _test_command(project, used("pytest") or configured("pytest")):
        checks["test"] = test
    return checks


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
        return "pytest -q"
    if not tests:
        return ""
    if project.has("manage.py"):
        return "python manage.py test --noinput"
    if re.search(r"(?m)^(import pytest|from pytest|(async )?def test_)", project.text(*tests[:20])):
        return "pytest -q"
    if runner := next(filter(project.has, ("runtests.py", "tests/runtests.py")), ""):
        return f"python {runner}"
    folder = min(tests, key=lambda path: path.count("/")).rpartition("/")[0]
    found_from_root = not folder or project.has(f"{folder}/__init__.py")
    return "python -m unittest discover" + ("" if found_from_root else f" -s {shlex.quote(folder)}")
