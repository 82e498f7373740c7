"""An export with one change's dependencies, opened only when something has to run."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path

import msgspec

from harness import files, globs, trees
from harness.config import Config
from harness.gates import path_kinds
from harness.gates.export import borrowing, environment, homes, installing, repository
from harness.gates.finding import Refusal
from harness.git import GitError, Repo
from harness.process import SCRIPTS

_VERSION = 1
# Systems thin out old temporary files one by one, which would leave half an environment.
_MAX_AGE_SECONDS = 2 * 24 * 3600
_NO_NETWORK = (
    r"(?i)ENOTFOUND|EAI_AGAIN|ENETUNREACH|dns error|resolve host|name resolution|network is unreachable"
)
_BUILT = r"(^|/)(dist|build|lib|out)/$|\.(so|pyd|node|dylib)$"


class Prepared(msgspec.Struct, frozen=True):
    folder: Path
    env: dict[str, str]


class _Installed(msgspec.Struct, kw_only=True):
    """What the export holds besides its tree."""

    key: str
    since: float
    kept: list[str] = []
    borrowed: list[str] = []
    inputs: list[str] = []
    """The paths that `setup` built from, and a digest of them as they were."""
    inputs_id: str = ""


class Workbench(ExitStack):
    def __init__(self, repo: Repo, config: Config, tree: str, base: str, *, may_borrow: bool = True) -> None:
        super().__init__()
        self.repo, self.config, self.base, self.may_borrow = repo, config, base, may_borrow
        self.tree = repository.code_tree(repo, tree)
        self.entries = trees.entries(repo, self.tree)
        self.notices: list[str] = []
        self._installed: _Installed | None = None
        self._within: Workbench | None = None

    def for_base(self) -> "Workbench":
        """A second export, under the same lock, with the dependencies of the base."""
        bench = Workbench(self.repo, self.config, self.base, self.base, may_borrow=self.may_borrow)
        bench._within = self
        return bench

    @cached_property
    def home(self) -> Path:
        if self._within:
            return self._within.home / "base"
        return self.enter_context(homes.locked_home(self.repo.root))

    @cached_property
    def export(self) -> Repo:
        return repository.attach(self.repo, self.home / "tree" / (self.repo.path.name or "root"))

    @cached_property
    def key(self) -> str:
        """Names all that a run depends on besides its tree and command."""
        stamps = [files.stamp(file) for file in self._included.values()]
        return trees.digest(self._key_of(borrowed=not (self.config.setup and self.repo.writable)), stamps)

    def _key_of(self, borrowed: bool) -> str:
        lent = borrowing.contents(self._lendable) if borrowed or not self.config.setup else []
        return trees.digest(_VERSION, self.config.setup, self._dependency_files, list(self._included), lent)

    @cached_property
    def _dependency_files(self) -> list[trees.Entry]:
        return [self.entries[path] for path in path_kinds.setup_reads(self.config, list(self.entries))]

    @cached_property
    def _lendable(self) -> dict[str, Path]:
        return borrowing.installed(self.repo, self.entries)

    @cached_property
    def _included(self) -> dict[str, Path]:
        listing = self.repo.path / installing.INCLUDE
        if self.base and installing.INCLUDE in self.entries:  # the work does not choose its own surroundings
            listing = self.repo.cache / "worktreeinclude"
            files.write(listing, self.repo.read(self.base, installing.INCLUDE) or b"")
        checkouts = (
            [self.repo]
            if self.repo.main_root == self.repo.root
            else [Repo.at(self.repo.main_root), self.repo]
        )
        found = {path: each.path / path for each in checkouts for path in installing.included(each, listing)}
        return {path: file for path, file in found.items() if path not in self.entries}

    @cached_property
    def rust_folders(self) -> list[str]:
        return [path.removesuffix("Cargo.toml") for path in self.entries if path.endswith("Cargo.toml")]

    @property
    def kept(self) -> list[str]:
        builds = [f"{folder}target" for folder in self.rust_folders]
        return [".venv", *builds, *self._installed.kept] if self._installed else []

    def show(self, tree: str) -> Prepared:
        """Put `tree` in the export, clean. Refuses when `setup` fails."""
        try:
            return self._show(tree)
        except GitError:  # a gate or a crash damaged the export, which is only a copy
            homes.delete(self.home / "tree")
            self._installed = None
            vars(self).pop("export", None)
            return self._show(tree)

    def _show(self, tree: str) -> Prepared:
        installed = self._installed = self._installed or self._recall() or self._install()
        self._move(tree)
        if installed.inputs and installed.inputs_id != (wanted := self._inputs_id(installed.inputs, tree)):
            self._remember(None)
            installed.inputs_id = ""
            failure = installing.set_up(self.repo, self.export.path, self.config, self._env())
            if failure and tree == self.tree:
                raise Refusal([failure])
            installed.kept, installed.inputs_id = self._untracked(), "" if failure else wanted
            self._remember(installed)
            self._move(tree)
        env = self._env()
        if installed.borrowed and self.config.setup:
            self.notices = [
                f"`setup` could not reach the network, so the gates used the {', '.join(installed.borrowed)} "
                "of this checkout. `harness finish` sets up afresh."
            ]
        if ".venv" in installed.borrowed or (self.config.setup and tree != self.tree):
            env["UV_NO_SYNC"] = "1"
        if "venv" in installed.borrowed:
            env["PATH"] = os.pathsep.join([str(self.export.path / "venv" / SCRIPTS), env["PATH"]])
        return Prepared(self.export.path, env)

    def _env(self) -> dict[str, str]:
        offline = {} if self.repo.writable else environment.OFFLINE
        return environment.of(self.repo, self.export.path, self.home) | offline

    def _move(self, tree: str) -> None:
        for path in repository.move(self.repo, self.export, tree, self.base, self.kept):
            self.notices.append(f"The submodule {path} was left empty. Run `git submodule update --init`.")
        installing.copy_files(self._included, self.export.path)

    def _recall(self) -> _Installed | None:
        try:
            found = msgspec.json.decode((self.home / "installed.json").read_bytes(), type=_Installed)
        except (OSError, msgspec.DecodeError):
            return None
        stopgap = found.borrowed and self.config.setup and (self.repo.writable or not self.may_borrow)
        # What was set up outside a sandbox also serves inside it.
        fits = found.key == self._key_of(borrowed=bool(found.borrowed)) and not stopgap
        whole = all(os.path.lexists(self.export.path / path) for path in found.kept)
        return found if fits and whole and time.time() - found.since < _MAX_AGE_SECONDS else None

    def _remember(self, installed: _Installed | None) -> None:
        files.write(self.home / "installed.json", msgspec.json.encode(installed))

    def _install(self) -> _Installed:
        self._remember(None)
        homes.delete(self.home / "python")
        self._move(self.tree)
        folder, borrow = self.export.path, not self.config.setup
        installing.shield_python(folder, self.home, self.config)
        if self.config.setup and (failure := installing.set_up(self.repo, folder, self.config, self._env())):
            offline = not self.repo.writable or re.search(_NO_NETWORK, failure.detail)
            if not (offline and self.may_borrow and self._lendable):
                raise Refusal([failure])
            self._move(self.tree)
            borrow = True
        if borrow:
            borrowing.lend(self.repo, self._lendable, folder)
        borrowed = list(self._lendable) if borrow else []
        installed = _Installed(key=self._key_of(bool(borrowed)), since=time.time(), borrowed=borrowed)
        installed.kept = self._untracked()
        if not borrow:
            installed.inputs = self._build_inputs(installed.kept)
            installed.inputs_id = self._inputs_id(installed.inputs, self.tree)
        for packages in borrowing.site_packages(folder / ".venv"):  # for gates that set PYTHONPATH
            files.write(packages / "zz_harness.pth", f"{environment.PROBES}\nimport harness_probe\n")
        self._remember(installed)
        return installed

    def _untracked(self) -> list[str]:
        found = self.export.fields("ls-files", "-z", "--others", "--directory")
        return [path for path in found if not path.endswith("__pycache__/")]

    def _build_inputs(self, made: list[str]) -> list[str]:
        """What `setup` built from the source must follow the source, or the tests would see old code."""
        folder = self.export.path
        places = [*borrowing.site_packages(folder / ".venv"), *borrowing.site_packages(self.home / "python")]
        origins = [file.read_text() for place in places for file in place.glob("*.dist-info/direct_url.json")]
        copied = any(
            folder.as_uri() in text and not re.search(r'"editable": ?true', text) for text in origins
        )
        built = copied or any(re.search(_BUILT, path) for path in made if path not in self._included)
        return list(self.config.replay.setup_inputs or ((self.config.source or ["**"]) if built else []))

    def _inputs_id(self, patterns: list[str], tree: str) -> str:
        entries = self.entries if tree == self.tree else trees.entries(self.repo, tree)
        return trees.digest([item for item in entries.items() if globs.covers(patterns, item[0])])


@contextmanager
def prepared(repo: Repo, config: Config, tree: str, base: str = "") -> Iterator[Prepared]:
    """A clean export of `tree` with its dependencies, locked for the block. Refuses when `setup` fails."""
    with Workbench(repo, config, tree, base) as bench:
        yield bench.show(bench.tree)
