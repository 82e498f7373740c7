"""What a repository holds, seen from one of its folders, and what an ecosystem concludes from that."""

import json
import re
import shlex
import tomllib
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec

from harness import files
from harness.config import Service
from harness.errors import UsageError

# Folders whose code is not the product's. The list is short: what the replay leaves out, it does not test.
_NOT_SOURCE = re.compile(
    r"\..*|_*(tests?|testing|testdata|specs?|e2e|cypress|fixtures?|mocks?)_*|tests?[-_].*"
    r"|.*[-_](tests?|docs|playground)|_?(docs?|examples?|samples?|demos?)([-_].*)?|documentation|playgrounds?"
    r"|bench(es|marks?)?|perf(ormance|-.*)?|fuzz(ing)?|scripts?|ci|vendor|third[-_]party|venv|dist|build",
    re.IGNORECASE,
)
# Nor are the manifests in these worth a gate.
_NOT_A_PROJECT = re.compile(
    rf"{_NOT_SOURCE.pattern}|tools|tooling|hack|docker|deploy|(web)?site|sandbox|templates?|buildsrc"
    r"|build-logic|.*\{\{.*",
    re.IGNORECASE,
)
_TOOL_FILE = re.compile(
    r"\..*|.*\.(config|conf|setup|workspace)(\..*)?\.\w+|.*-config\.\w+|(gulp|grunt|danger|nox|mage)file\..*"
    r"|(setup|conftest|manage|tasks|versioneer|hatch_build|test|bench)\.\w+|(vitest|jest)\..*|(?!index).*\.d\.[cm]?ts",
    re.IGNORECASE,
)
_CI = r"\.(github/workflows|circleci|ci)/[^/]*|\.(gitlab-ci|travis)\.ya?ml"
_AUTOMATION = re.compile(
    rf"{_CI}|\.pre-commit-config\.ya?ml|\.husky/[^/]*|\.?lefthook\.ya?ml|\.?mise\.toml|(GNU)?[Mm]akefile"
    r"|\.?[Jj]ustfile|Taskfile\.ya?ml|tox\.(ini|toml)|noxfile\.py|pyproject\.toml|scripts?/(lint|check|format)[^/]*"
)
_MAX_DEPTH = 2
_MAX_PROJECTS = 8


class Call(msgspec.Struct, frozen=True):
    """What a command of CI's is to a project."""

    gate: str
    command: str = ""
    """Empty where the one that the manifests gave is as good, or CI's cannot be run here."""
    partial: bool = False
    """It is for some members only, or for another runtime than the project's."""


class Surroundings(msgspec.Struct, frozen=True, kw_only=True):
    """What a gate needs besides its command."""

    needs_build: bool = False
    alone: bool = False
    """CI runs it without touching any other project."""
    files: list[str] = []
    """Commands that put a file or folder in place."""
    preparing: list[str] = []
    """Migrations and generators."""
    setup: list[str] = []
    env: dict[str, str] = {}
    services: dict[str, Service] = {}
    remark: str = ""
    proven: bool = False
    """CI runs it, so all that it needs is known."""


class Recipe(msgspec.Struct, frozen=True, kw_only=True):
    """How one project is built and checked. Paths and commands are relative to its folder."""

    tool: str
    source: list[str] = []
    setup: str = ""
    gates: dict[str, str] = {}  # an empty command stands for none
    tests_need_build: bool = False
    member_tests: dict[str, str] = {}
    """The test command of each member of its workspace, by folder."""
    surroundings: dict[str, Surroundings] = {}


class Survey:
    def __init__(
        self, root: Path, paths: list[str], is_test: Callable[[str], bool], outer: "Survey | None" = None
    ) -> None:
        self.root = root
        self.paths = paths
        self.is_test = is_test
        self.outer = outer
        self.unreadable: set[Path] = outer.unreadable if outer else set()
        self._known = set(paths)

    def within(self, folder: str) -> "Survey":
        if not folder:
            return self
        inner = [path[len(folder) + 1 :] for path in self.paths if path.startswith(f"{folder}/")]
        return Survey(self.root / folder, inner, self.is_test, self)

    def has(self, *names: str) -> bool:
        return not self._known.isdisjoint(names)

    def matching(self, pattern: str) -> list[str]:
        return list(filter(re.compile(pattern).fullmatch, self.paths))

    def text(self, *names: str) -> str:
        """The files' joined text. Detection is a first guess, so what cannot be decoded is only named."""
        texts = []
        for file in (self.root / name for name in names if name in self._known):
            try:
                texts.append(files.read_text(file))
            except UsageError:
                self.unreadable.add(file)
            except OSError:  # git still lists a file that was deleted
                pass
        return "\n".join(texts)

    def data(self, name: str) -> dict[str, Any]:
        try:
            parsed = (json.loads if name.endswith(".json") else tomllib.loads)(self.text(name))
        except (ValueError, RecursionError):
            self.unreadable.add(self.root / name)
            return {}
        return parsed if isinstance(parsed, dict) else {}

    @cached_property
    def automation(self) -> str:
        """What CI, task runners and commit hooks run: the best sign of which tools are really used."""
        own = _binding(self.text(*filter(_AUTOMATION.fullmatch, self.paths)))
        return own + (self.outer.automation if self.outer else "")

    def runs(self, pattern: str) -> bool:
        return bool(re.search(pattern, self.automation))

    @cached_property
    def ci_text(self) -> str:
        return _binding(self.text(*self.matching(_CI)))

    @cached_property
    def has_ci(self) -> bool:
        return bool(self.matching(_CI) or (self.outer and self.outer.has_ci))

    def enforces(self, pattern: str) -> bool:
        """Whether a tool that is set up here is fit for a gate. If CI exists and nothing runs the tool,
        its complaints have often piled up, and every task would need a waiver."""
        return self.runs(pattern) or not self.has_ci

    def folders_with(self, *names: str) -> list[str]:
        """Where the product's own manifests of these names are, outermost first."""
        splits = (path.split("/") for path in self.paths if path.endswith(names))
        found = {
            tuple(parts[:-1])
            for parts in splits
            if parts[-1] in names and not any(map(_NOT_A_PROJECT.fullmatch, parts[:-1]))
        }
        return ["/".join(parts) for parts in sorted(found, key=lambda parts: (len(parts), parts))]

    def projects(self, manifests: tuple[str, ...], locks: tuple[str, ...]) -> list[str]:
        """Folders to run a tool in. One inside another counts only if it holds one of `locks`."""
        found: list[str] = []
        for folder in self.folders_with(*manifests):
            nested = any(not outer or folder.startswith(f"{outer}/") for outer in found)
            if folder.count("/") < _MAX_DEPTH and (not nested or self.has(*(f"{folder}/{n}" for n in locks))):
                found.append(folder)
        return found[:_MAX_PROJECTS]

    def tests(self, suffixes: tuple[str, ...]) -> list[str]:
        return [path for path in self.paths if path.endswith(suffixes) and self.is_test(path)]

    def source(self, suffixes: tuple[str, ...], manifest: str) -> list[str]:
        """Patterns for the product's code: the top folders and files of this project and of its members."""
        members = {path.removesuffix(manifest) for path in self.paths if f"/{path}".endswith(f"/{manifest}")}
        holders = {member[: end + 1] for member in members for end, each in enumerate(member) if each == "/"}
        found: list[str] = []
        for path in (path for path in self.paths if path.endswith(suffixes)):
            is_covered = bool(found) and found[-1].endswith("/**") and path.startswith(found[-1][:-2])
            if not is_covered and not self.is_test(path) and (pattern := _source_pattern(path, holders)):
                found.append(pattern)
        return list(dict.fromkeys(found))


def _source_pattern(path: str, holders: set[str]) -> str:
    """The first folder or file on the path that is not a member, or a folder such as `packages` above one."""
    *folders, name = path.split("/")
    prefix = ""
    for folder in folders:
        if _NOT_SOURCE.fullmatch(folder):
            return ""
        prefix += f"{folder}/"
        if prefix not in holders:
            return f"{prefix}**"
    return "" if _TOOL_FILE.fullmatch(name) else path


def table(data: Any, *keys: str) -> dict[str, Any]:
    """The table under these keys of a manifest; empty where it has none or something else."""
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data if isinstance(data, dict) else {}


def joined(*commands: str) -> str:
    return " && ".join(dict.fromkeys(filter(None, commands)))


def copy_if_missing(*paths: str) -> str:
    """A person may run a gate's command in their checkout, where the second file is their own."""
    source, target = (shlex.quote(re.sub("^-", "./-", each)) for each in paths)
    return f"(test -e {target} || cp {source} {target})"


def in_folder(folder: str, command: str) -> str:
    if not folder:
        return command
    return f"cd {shlex.quote(f'./{folder}' if folder.startswith('-') else folder)} && {command}"


def _binding(automation: str) -> str:
    """Without comments, and without the steps of a workflow that may fail."""
    text = re.sub(r"(?m)^\s*#.*", "", automation)
    if "continue-on-error" not in text:
        return text
    step = r"(?m)^( +)- .*\n(?:\1 .*\n|[ \r]*\n)*"
    return re.sub(step, lambda found: "" if "continue-on-error: true" in found[0] else found[0], text)
