"""Python's environments: how uv, Poetry or pip installs a project's tools, and then runs them."""

import os
import re
import shlex
import shutil
import sys
from pathlib import Path
from typing import Any

import msgspec

from harness import globs
from harness.ecosystems.survey import Recipe, Survey, joined, table

TOOLS = ("uv", "poetry", "pip")
_REQUIREMENTS = r"([\w-]*requirements[\w.-]*|requirements/[\w.-]+|tests?/requirements[\w.-]*)\.txt"
_TEST_GROUP = re.compile(r"(.*[-_/])?test(s|ing)?([-_/]requirements)?(\.txt)?")
_PYTHON, _VENV_PYTHON = (
    ("python", ".venv/Scripts/python") if sys.platform == "win32" else ("python3", ".venv/bin/python")
)
_STYLE_TOOLS = ("ruff", "black")  # they need no plugins or stubs, and their verdicts change with each version
_IMPORTING = ("test", "typecheck")  # the gates that load the project's dependencies
_UV_PIP = "uv pip install -q -p .venv"  # named, or an active conda environment would get the packages
_PIP_SETTINGS = (
    *("/etc/pip.conf", "/etc/xdg/pip/pip.conf", "~/.pip/pip.conf", "~/.config/pip/pip.conf"),
    *("~/Library/Application Support/pip/pip.conf", "~/AppData/Roaming/pip/pip.ini", "~/pip/pip.ini"),
)


class Group(msgspec.Struct, frozen=True):
    """Dependencies that are installed together."""

    kind: str  # "always", "extra", "group" or "file"
    name: str
    text: str

    def holds(self, tool: str) -> bool:
        plugins = r"(-[\w-]+)?" if tool in ("pytest", "flake8") else ""
        return self.names(tool, plugins)

    def names(self, package: str, ending: str = "") -> bool:
        return bool(re.search(rf"""(?im)(^|['"\s]){re.escape(package)}{ending}(?![\w.-])""", self.text))


class Asked(msgspec.Struct, frozen=True):
    """What CI or a task runner installs for the tests."""

    groups: frozenset[tuple[str, str]] = frozenset()
    """Kinds and names. The name `*` stands for all of a kind."""
    packages: tuple[str, ...] = ()


def groups_of(project: Survey, manifest: dict[str, Any]) -> list[Group]:
    poetry = table(manifest, "tool", "poetry")
    always = [
        table(manifest, "project").get("dependencies"),
        table(manifest, "tool", "uv").get("dev-dependencies"),
        *table(poetry, "dependencies"),
        *table(poetry, "dev-dependencies"),
    ]
    groups = [Group("always", "", str(always))]
    for name, group in table(poetry, "group").items():
        kind = "group" if table(group).get("optional") else "always"
        groups.append(Group(kind, name, str(list(table(group, "dependencies")))))
    groups += [
        Group("group", name, str(items)) for name, items in table(manifest, "dependency-groups").items()
    ]
    groups += [Group("extra", name, str(items)) for name, items in _extras(project, manifest).items()]
    if not project.has("uv.lock", "poetry.lock"):
        listed = project.matching(_REQUIREMENTS)
        groups += [Group("file", name, re.sub("#.*", "", project.text(name))) for name in listed]
    return groups


def _extras(project: Survey, manifest: dict[str, Any]) -> dict[str, Any]:
    extras = table(manifest, "project", "optional-dependencies") | table(manifest, "tool", "poetry", "extras")
    section = project.text("setup.cfg").partition("[options.extras_require]")[2].split("\n[")[0]
    extras |= dict(re.findall(r"(?m)^([\w-]+)\s*=(.*(?:\n[ \t].*)*)", section))
    script = project.text("setup.py")
    named = re.search(r"extras_require\s*=\s*(\w+)\s*[,)]", script)
    literal = script.partition(named[1] if named else "extras_require")[2].partition("}")[0]
    return extras | dict(re.findall(r"""['"]([\w-]+)['"]\s*:\s*(\[.*?\]|\w+)""", literal, re.DOTALL))


def recipe(
    project: Survey, manifest: dict[str, Any], groups: list[Group], checks: dict[str, str], asked: Asked
) -> Recipe:
    """How to install what the checks need, and the checks as they are then run."""
    tools = [tool for line in checks.values() if (tool := _tool_of(line)) != "python"]
    needed, missing = _needed(project, groups, tools, asked)
    named = {re.split(r"[^\w.-]", each)[0].lower(): each for each in asked.packages}
    loose = {name: each for name, each in named.items() if not any(group.names(name) for group in needed)}
    added = {tool: _pinned(project, tool) for tool in missing} | loose
    pinned = list(map(shlex.quote, added.values()))
    locked = project.has("uv.lock") or bool(project.outer and project.outer.has("uv.lock"))
    signs_of_uv = "uv" in table(manifest, "tool") or ("project" in manifest and project.runs("uv (sync|run)"))
    if (locked and manifest) or (signs_of_uv and not project.has("poetry.lock")):
        gates = {
            name: _uv_run(line, added, loose if name in _IMPORTING else {}) for name, line in checks.items()
        }
        return Recipe(tool="uv", setup=_uv_setup(project, manifest, needed, locked), gates=gates)
    if project.has("poetry.lock") or table(manifest, "tool", "poetry"):
        gates = {name: f"poetry run {line}" for name, line in checks.items()}
        return Recipe(tool="poetry", setup=_poetry_setup(needed, pinned), gates=gates)
    setup = _pip_setup(project, manifest, needed, pinned)
    python = _VENV_PYTHON if setup else _PYTHON
    gates = {name: f"{python} {_as_module(line)}" for name, line in checks.items()}
    return Recipe(tool="pip", setup=setup, gates=gates)


def _tool_of(line: str) -> str:
    return "pytest" if line.startswith("python -m pytest") else line.split()[0]


def _uv_run(line: str, added: dict[str, str], loose: dict[str, str]) -> str:
    wanted = (each for name, each in added.items() if name in loose or name == _tool_of(line))
    return f"uv run {''.join(f'--with {shlex.quote(each)} ' for each in wanted)}{line}"


def _needed(
    project: Survey, groups: list[Group], tools: list[str], asked: Asked
) -> tuple[list[Group], list[str]]:
    """The groups to install for these tools and for the tests, and the tools to install beside them."""
    needed = [group for group in groups if group.kind == "always" or group.name == "requirements.txt"]
    known = {group.name for group in groups}
    files = sorted(name for kind, name in asked.groups if kind == "file" and name not in known)
    needed += [Group("file", name, project.text(name)) for name in files if project.has(name)]
    for group in (each for each in groups if each not in needed):
        if _TEST_GROUP.fullmatch(group.name) or asked.groups & {(group.kind, group.name), (group.kind, "*")}:
            needed.append(group)
    missing = []
    for tool in dict.fromkeys(tools):
        holders = [group for group in groups if group.holds(tool)]
        if not holders or _is_pinned_only_outside(project, tool, holders):
            missing.append(tool)
        elif not any(group in needed for group in holders):
            needed.append(min(holders, key=lambda group: ("dev" not in group.name, len(group.name))))
    # A version of pre-commit's could contradict a group that is installed anyway.
    return needed, [tool for tool in missing if not any(group.holds(tool) for group in needed)]


def _is_pinned_only_outside(project: Survey, tool: str, holders: list[Group]) -> bool:
    """Then the group would bring the newest version, which finds faults that the project's does not."""
    has_lock = any(each and each.has("uv.lock", "poetry.lock") for each in (project, project.outer))
    is_pinned = has_lock or any(re.search(rf"(?i){tool} *==", group.text) for group in holders)
    by_pre_commit = tool in _STYLE_TOOLS and _pinned(project, tool) != tool
    return not is_pinned and (by_pre_commit or bool(_version_in_ci(project, tool)))


def _version_in_ci(project: Survey, tool: str) -> re.Match[str] | None:
    """A test runner is left out: CI may pin an old one for one entry of its matrix."""
    as_action = rf"uses: \S*/{tool}(?:-action)?@.*\n(?: +\w.*\n){{1,3}}? +version: ['\"]?"
    pin = rf"(?:(?<![\w-]){tool}==|{as_action})(\d+\.[\d.]*\d)"
    return None if tool == "pytest" else re.search(pin, project.automation)


def _pinned(project: Survey, tool: str) -> str:
    """The tool in the version that CI, a task runner or pre-commit installs, if one does."""
    version = _version_in_ci(project, tool) or re.search(
        rf"repo: \S*/{tool}\S*\s+rev: ['\"]?(?:\w{{40}}.*frozen: )?v?(\d+\.[\d.]+)\b", project.automation
    )
    return f"{tool}=={version[1]}" if version else tool


def _flags(groups: list[Group], flags: dict[str, str]) -> str:
    return "".join(f" {flags[each.kind]} {shlex.quote(each.name)}" for each in groups if each.kind in flags)


def uv_members(root: Survey) -> list[str]:
    if not root.has("pyproject.toml"):
        return []
    listed = table(root.data("pyproject.toml"), "tool", "uv", "workspace").get("members")
    patterns = [f"{each}/pyproject.toml" for each in listed] if isinstance(listed, list) else []
    manifests = (path for path in root.matching(r".*/pyproject\.toml") if globs.covers(patterns, path))
    return [path.rpartition("/")[0] for path in manifests]


def _shares_environment(root: Survey) -> bool:
    members = uv_members(root)
    return len(members) > 1 or (bool(members) and "project" in root.data("pyproject.toml"))


def _uv_setup(project: Survey, manifest: dict[str, Any], needed: list[Group], locked: bool) -> str:
    defaults = table(manifest, "tool", "uv").get("default-groups", ["dev"])
    chosen = [
        each
        for each in needed
        if each.kind != "group" or (defaults != "all" and f"'{each.name}'" not in str(defaults))
    ]
    frozen = f" --frozen{_uv_python(project)}" if locked else ""
    members = " --all-packages" if "workspace" in table(manifest, "tool", "uv") else ""
    # Members share one environment, from which a plain sync would take what the others need.
    if project.outer and _shares_environment(project.outer):
        members += " --inexact"
    flags = _flags(chosen, {"extra": "--extra", "group": "--group"})
    listed = _flags(needed, {"file": "-r"})
    return joined(f"uv sync{frozen}{members}{flags}", listed and f"{_UV_PIP}{listed}")


def _poetry_setup(needed: list[Group], tools: list[str]) -> str:
    install = "poetry install --no-interaction" + _flags(needed, {"extra": "--extras", "group": "--with"})
    return joined(install, f"poetry run python -m pip install -q {' '.join(tools)}" if tools else "")


def _pip_setup(project: Survey, manifest: dict[str, Any], needed: list[Group], tools: list[str]) -> str:
    """Always into an environment inside the export or worktree, never the one that the user has active."""
    extras = ",".join(group.name for group in needed if group.kind == "extra")
    # Once one requirement has a hash, pip wants one for all that it installs in the same call.
    hashed = [each for each in needed if each.kind == "file" and "--hash" in project.text(each.name)]
    wanted = _flags([each for each in needed if each not in hashed], {"file": "-r", "group": "--group"})
    wanted += "".join(f" {tool}" for tool in tools)
    if is_installable(project, manifest):
        wanted = f" -e {shlex.quote(f'.[{extras}]' if extras else '.')}{wanted}"
    calls = list(filter(None, [_flags(hashed, {"file": "-r"}), wanted]))
    if not calls:
        return ""
    if shutil.which("uv") and not _pip_has_own_index():
        return joined(
            f"uv venv -q --allow-existing{_uv_python(project)}", *(_UV_PIP + each for each in calls)
        )
    install = f"{_VENV_PYTHON} -m pip install -q"
    usual = f"{_PYTHON} -m venv .venv"
    ignored = ".venv" in (project.outer or project).text(".gitignore")
    return joined(
        f"(python{version} -m venv .venv || {usual})" if (version := _tested_python(project)) else usual,
        "" if ignored else "echo '*' > .venv/.gitignore",
        f"{install} -U pip" if "--group" in wanted else "",  # an older pip has no dependency groups
        *(install + each for each in calls),
    )


def _uv_python(project: Survey) -> str:
    is_chosen = project.has(".python-version") or (project.outer or project).has(".python-version")
    version = "" if is_chosen else _tested_python(project)  # uv reads that file itself
    return f" -p {version}" if version else ""


def _tested_python(project: Survey) -> str:
    """Pinned packages often do not build on a newer Python. One that this machine lacks is not asked for."""
    root = project.outer or project
    lines = re.findall(r"(?i)python[-_]versions?:.*(?:\n *- *['\"]?3\..*)*", root.ci_text)
    chosen = project.text(".python-version") or root.text(".python-version")
    deployed = re.findall(r"(?i)\bpython[:-]3\.\d+", root.text("Dockerfile", "runtime.txt"))
    lines = lines or [
        f"3.{minor}" for minor in re.findall(r"\bpy3(\d\d?)\b", root.ci_text)
    ]  # as tox names them
    said = (re.findall(r"\b3\.(\d\d?)\b", each) for each in (chosen, " ".join(lines), " ".join(deployed)))
    minors = sorted(map(int, next(filter(None, said), [])), reverse=True)
    floor = re.search(r"requires-python *=.*?[>~=]= *3\.(\d+)", project.text("pyproject.toml"))
    allowed = (each for each in minors if not floor or each >= int(floor[1]))
    return next((f"3.{each}" for each in allowed if shutil.which(f"python3.{each}")), "")


def _pip_has_own_index() -> bool:
    """uv is many times faster, but reads no setting of pip's: it would look for private names in public."""
    named = any(re.fullmatch(r"PIP_(\w*INDEX\w*|FIND_LINKS|CONFIG_FILE)", name) for name in os.environ)
    places = (Path(path).expanduser() for path in _PIP_SETTINGS)
    settings = b"".join(file.read_bytes() for file in places if file.is_file() and os.access(file, os.R_OK))
    return named or bool(re.search(b"index|find.links", settings))


def is_installable(project: Survey, manifest: dict[str, Any]) -> bool:
    described = "build-system" in manifest or "project" in manifest or "poetry" in table(manifest, "tool")
    return described or project.has("setup.py")


def in_environment(tool: str, command: str) -> str:
    """A command that finds the project's packages, whichever way CI called it."""
    if tool != "pip":
        return command if command.startswith(f"{tool} run ") else f"{tool} run {command}"
    command = re.sub(r"^(uv|poetry|pdm|pipenv) run (--\S+ )*", "", command)
    return re.sub(r"^python[\d.]* |^(?=-m )", lambda found: f"{_VENV_PYTHON} ", command)


def _as_module(line: str) -> str:
    return line.removeprefix("python ") if line.startswith("python ") else f"-m {line}"
