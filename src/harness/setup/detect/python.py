"""Python, with uv, Poetry or pip."""

import os
import re
import shlex
import shutil
import sys
from pathlib import Path
from typing import Any

import msgspec

from harness.setup.changes import peek
from harness.setup.detect.survey import Recipe, Survey, joined, table

_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "manage.py")
_OWN_SETTINGS = ("mypy.ini", ".mypy.ini", "ruff.toml", ".ruff.toml", ".flake8", "pytest.ini")
_REQUIREMENTS = r"([\w-]*requirements[\w.-]*|requirements/[\w.-]+|tests?/requirements[\w.-]*)\.txt"
_TEST_GROUP = re.compile(r"(.*[-_/])?test(s|ing)?([-_/]requirements)?(\.txt)?")
_PYTHON, _VENV_PYTHON = (
    ("python", r".venv\Scripts\python") if sys.platform == "win32" else ("python3", ".venv/bin/python")
)
_UV_PIP = "uv pip install -q -p .venv"  # named, or an active conda environment would get the packages
_PIP_SETTINGS = (
    *("/etc/pip.conf", "/etc/xdg/pip/pip.conf", "~/.pip/pip.conf", "~/.config/pip/pip.conf"),
    *("~/Library/Application Support/pip/pip.conf", "~/AppData/Roaming/pip/pip.ini", "~/pip/pip.ini"),
)
_SRC_ON_PATH = "set PYTHONPATH=src&& " if sys.platform == "win32" else "PYTHONPATH=src "


class _Group(msgspec.Struct, frozen=True):
    """Dependencies that are installed together."""

    kind: str  # "always", "extra", "group" or "file"
    name: str
    text: str

    def holds(self, tool: str) -> bool:
        plugins = r"(-[\w-]+)?" if tool in ("pytest", "flake8") else ""
        return bool(re.search(rf"""(?im)(^|['"\s]){tool}{plugins}(?![\w.-])""", self.text))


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
    groups = _groups(project, manifest)
    source = project.source((".py",), "pyproject.toml")
    checks = _checks(project, groups, source)
    if not source and "test" not in checks:
        return None
    tools = [command.split()[0] for command in checks.values() if not command.startswith("python ")]
    needed, missing = _needed(groups, tools)
    pinned = [_pinned(project, tool) for tool in missing]
    if "pytest" in missing:  # then its plugins, too, are named only to tox
        pinned += dict.fromkeys(re.findall(r"(?m)^[ \t]+(pytest-[\w-]+)", project.text("tox.ini")))
    locked = project.has("uv.lock") or bool(project.outer and project.outer.has("uv.lock"))
    signs_of_uv = "uv" in table(manifest, "tool") or ("project" in manifest and project.runs("uv (sync|run)"))
    if (locked and manifest) or (signs_of_uv and not project.has("poetry.lock")):
        tool, setup = "uv", _uv_setup(manifest, needed, locked)
        prefix = " ".join(["uv run", *(f"--with {each}" for each in pinned), ""])
        gates = {
            name: (prefix if line.split()[0] in missing else "uv run ") + line
            for name, line in checks.items()
        }
    elif project.has("poetry.lock") or table(manifest, "tool", "poetry"):
        flags = _flags(needed, {"extra": "--extras", "group": "--with"})
        additions = f"poetry run python -m pip install -q {' '.join(pinned)}" if pinned else ""
        tool, setup = "poetry", joined(f"poetry install --no-interaction{flags}", additions)
        gates = {name: f"poetry run {line}" for name, line in checks.items()}
    else:
        tool, setup = "pip", _pip_setup(project, manifest, needed, pinned)
        python = _VENV_PYTHON if setup else _PYTHON
        gates = {name: f"{python} {_as_module(line)}" for name, line in checks.items()}
    if "test" in gates and "src/**" in source and not _is_installable(project, manifest):
        gates["test"] = _SRC_ON_PATH + gates["test"]
    return Recipe(tool=tool, source=source, setup=setup, gates=gates)


def _groups(project: Survey, manifest: dict[str, Any]) -> list[_Group]:
    poetry = table(manifest, "tool", "poetry")
    always = [
        table(manifest, "project").get("dependencies"),
        table(manifest, "tool", "uv").get("dev-dependencies"),
        *table(poetry, "dependencies"),
        *table(poetry, "dev-dependencies"),
    ]
    groups = [_Group("always", "", str(always))]
    for name, group in table(poetry, "group").items():
        kind = "group" if table(group).get("optional") else "always"
        groups.append(_Group(kind, name, str(list(table(group, "dependencies")))))
    groups += [
        _Group("group", name, str(items)) for name, items in table(manifest, "dependency-groups").items()
    ]
    extras = table(manifest, "project", "optional-dependencies") | table(poetry, "extras")
    section = project.text("setup.cfg").partition("[options.extras_require]")[2].split("\n[")[0]
    extras |= dict(re.findall(r"(?m)^([\w-]+)\s*=(.*(?:\n[ \t].*)*)", section))
    literal = project.text("setup.py").partition("extras_require")[2].partition("}")[0]
    extras |= dict(re.findall(r"""['"]([\w-]+)['"]\s*:\s*(\[.*?\]|\w+)""", literal, re.DOTALL))
    groups += [_Group("extra", name, str(items)) for name, items in extras.items()]
    if not project.has("uv.lock", "poetry.lock"):
        listed = project.matching(_REQUIREMENTS)
        groups += [_Group("file", name, re.sub("#.*", "", project.text(name))) for name in listed]
    return groups


def _checks(project: Survey, groups: list[_Group], source: list[str]) -> dict[str, str]:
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


def _needed(groups: list[_Group], tools: list[str]) -> tuple[list[_Group], list[str]]:
    """The groups to install for these tools and for the tests, and the tools that none of them holds."""
    needed = [group for group in groups if group.kind == "always" or group.name == "requirements.txt"]
    needed += [group for group in groups if _TEST_GROUP.fullmatch(group.name) and group not in needed]
    missing = []
    for tool in dict.fromkeys(tools):
        if not any(group.holds(tool) for group in needed):
            holders = [group for group in groups if group.holds(tool)]
            needed += sorted(holders, key=lambda group: ("dev" not in group.name, len(group.name)))[:1]
            missing += [tool] * (not holders)
    return needed, missing


def _pinned(project: Survey, tool: str) -> str:
    """A tool that only pre-commit installs, in the version that it does."""
    version = re.search(
        rf"repo: \S*/{tool}\S*\s+rev: ['\"]?(?:\w{{40}}.*frozen: )?v?(\d+\.[\d.]+)\b", project.automation
    )
    return f"{tool}=={version[1]}" if version else tool


def _flags(groups: list[_Group], flags: dict[str, str]) -> str:
    return "".join(f" {flags[each.kind]} {shlex.quote(each.name)}" for each in groups if each.kind in flags)


def _uv_setup(manifest: dict[str, Any], needed: list[_Group], locked: bool) -> str:
    defaults = table(manifest, "tool", "uv").get("default-groups", ["dev"])
    chosen = [
        each
        for each in needed
        if each.kind != "group" or (defaults != "all" and f"'{each.name}'" not in str(defaults))
    ]
    members = " --all-packages" * ("workspace" in table(manifest, "tool", "uv"))
    flags = _flags(chosen, {"extra": "--extra", "group": "--group"})
    listed = _flags(needed, {"file": "-r"})
    return joined(f"uv sync{' --frozen' * locked}{members}{flags}", listed and f"{_UV_PIP}{listed}")


def _pip_setup(project: Survey, manifest: dict[str, Any], needed: list[_Group], tools: list[str]) -> str:
    """Always into an environment inside the export or worktree, never the one that the user has active."""
    extras = ",".join(group.name for group in needed if group.kind == "extra")
    wanted = _flags(needed, {"file": "-r", "group": "--group"}) + "".join(f" {tool}" for tool in tools)
    if _is_installable(project, manifest):
        wanted = f" -e {shlex.quote(f'.[{extras}]' if extras else '.')}{wanted}"
    if wanted and shutil.which("uv") and not _pip_has_own_index():
        return f"uv venv -q --allow-existing && {_UV_PIP}{wanted}"
    install = f"{_VENV_PYTHON} -m pip install -q"
    ignored = ".venv" in (project.outer or project).text(".gitignore") or sys.platform == "win32"
    steps = (
        f"{_PYTHON} -m venv .venv",
        "echo '*' > .venv/.gitignore" * (not ignored),
        f"{install} -U pip" * ("--group" in wanted),  # an older pip has no dependency groups
        install + wanted,
    )
    return joined(*steps) if wanted else ""


def _pip_has_own_index() -> bool:
    """uv is many times faster, but reads no setting of pip's: it would look for private names in public."""
    named = any(re.fullmatch(r"PIP_(\w*INDEX\w*|FIND_LINKS|CONFIG_FILE)", name) for name in os.environ)
    settings = "".join(peek(Path(path).expanduser()) for path in _PIP_SETTINGS)
    return named or bool(re.search("index|find.links", settings))


def _is_installable(project: Survey, manifest: dict[str, Any]) -> bool:
    described = "build-system" in manifest or "project" in manifest or "poetry" in table(manifest, "tool")
    return described or project.has("setup.py")


def _as_module(line: str) -> str:
    return line.removeprefix("python ") if line.startswith("python ") else f"-m {line}"
