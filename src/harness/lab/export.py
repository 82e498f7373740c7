"""A copy of the project with one tree's dependencies, opened only when something has to run."""

import os
import re
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property
from itertools import islice
from pathlib import Path

import msgspec

from harness import cache, files, folders, globs
from harness.config import Config
from harness.ecosystems import registry
from harness.ecosystems.ecosystem import Ecosystem, Site
from harness.ecosystems.registry import ECOSYSTEMS
from harness.git import exports, trees
from harness.git.repo import GitError, Repo
from harness.lab import environment, included, installing
from harness.lab.installing import SetupError
from harness.lab.reads import Reads

# Systems thin out old temporary files one by one, which would leave half an environment.
_MAX_AGE_SECONDS = 2 * 24 * 3600
_NO_NETWORK = (
    r"(?i)ENOTFOUND|EAI_AGAIN|ENETUNREACH|dns error|resolve host|name resolution|network is unreachable"
)
_COMPILED = (".so", ".pyd", ".node", ".dylib", ".wasm")
_VERSION_STAMP = r"(^|/)_*(scm_)?version_*\.py$"  # setuptools-scm and its kin write it from git's tags
_MAX_WATCHED = 10_000
_FORMAT = 3


class Inputs:
    """What goes into an export besides its tree: the dependencies, and the ignored files that tests need."""

    """Finding them needs no export, so a stored result costs none."""

    def __init__(self, repo: Repo, config: Config, tree: str, base: str) -> None:
        self.repo, self.config, self.tree, self.base = repo, config, tree, base

    @cached_property
    def key(self) -> str:
        """Names all that a run depends on besides its tree and command."""
        stamps = [files.stamp(file) for file in self.included.values()]
        return trees.digest(self.install_key(borrowed=not self.repo.writable), stamps)

    def install_key(self, *, borrowed: bool) -> str:
        """Changes when the export must be set up again."""
        lent = self.lendable if borrowed or not self.config.every_setup else {}
        packages = [(place, ecosystem.packages_in(folder)) for place, (ecosystem, folder) in lent.items()]
        return trees.digest(
            _FORMAT, self.config.every_setup, self._read_by_setup, list(self.included), packages
        )

    @cached_property
    def _read_by_setup(self) -> list[tuple[str, str]]:
        """The path and blob of each file. Stored, because listing a large tree is slow."""
        key = trees.digest(_FORMAT, self.tree, self.config.every_setup)
        found = cache.load(self.repo, "manifests", key, list[tuple[bytes, str]])
        if found is None:
            entries = trees.entries(self.repo, self.tree)
            # Git applies a changed .gitattributes only to the files that it checks out again.
            settings = [path for path in entries if path.endswith(".gitattributes")]
            paths = [*registry.setup_reads(self.config.every_setup, entries), *settings]
            # As bytes, since a file name need not be UTF-8.
            found = [(os.fsencode(path), entries[path].id) for path in paths]
            cache.store(self.repo, "manifests", key, found)
        return [(os.fsdecode(path), blob) for path, blob in found]

    @property
    def manifests(self) -> list[str]:
        return [path for path, _ in self._read_by_setup]

    @cached_property
    def lendable(self) -> dict[str, tuple[Ecosystem, Path]]:
        """The dependency folders of this checkout, or else of the main one, by their place in the tree."""
        return {
            place: (ecosystem, Path(root, place))
            for root in (self.repo.main_root, self.repo.root)
            for ecosystem in registry.ECOSYSTEMS
            for place, mark in ecosystem.dependency_folders(self.manifests).items()
            if Path(root, place, mark).exists()
        }

    @cached_property
    def included(self) -> dict[str, Path]:
        """The ignored files to copy in, by their place. This checkout's copy wins over the main one's."""
        checkouts, listing = included.checkouts(self.repo), self._include_list()
        found = {path: each.path / path for each in checkouts for path in included.listed(each, listing)}
        tracked = trees.entries(self.repo, self.tree) if found else {}
        return {path: file for path, file in found.items() if path not in tracked}

    def _include_list(self) -> str:
        """The base's version: the work does not choose its own surroundings."""
        if self.base:
            names = (f"{each}:{included.FILE}" for each in (self.base, self.tree))
            in_base, in_tree = self.repo.read_objects(names)
            if in_base:
                return files.decode(in_base[1], included.FILE)
            if in_tree:
                return ""
        return included.text_in(self.repo)


class _Installed(msgspec.Struct, kw_only=True):
    """What the export holds besides its tree. No field has a default, so another shape reads as missing."""

    key: str
    since: float
    kept: list[str]
    """What `setup` made or was borrowed. It stays when the export moves to another tree."""
    borrowed: list[str]
    added: list[str]
    """The `setup` of each gate that has had its own."""
    built_from: str
    """A digest of the source that `setup` built from; empty when it built nothing."""
    unread_by: list[str]
    """The commands that have run whole and read nothing of that build."""


class Export:
    def __init__(
        self,
        inputs: Inputs,
        home: Callable[[], Path],
        setting_up: Callable[[str], AbstractContextManager[None]],
        *,
        fresh: bool,
        label: str = "",
        borrows: bool = False,
    ) -> None:
        """`fresh` uses nothing that an earlier command left, and `borrows` skips `setup`.

        What was installed under another `label` is not used either.
        """
        self.inputs, self.repo, self.config, self.tree = inputs, inputs.repo, inputs.config, inputs.tree
        self._home, self._setting_up = home, setting_up
        self._fresh, self._label, self._borrows = fresh, label, borrows
        self._installed: _Installed | None = None
        self._watch_lock, self._watchers = threading.Lock(), 0
        self._reads: Reads | None = None
        self.notices: list[str] = []
        self.env: dict[str, str] = {}

    @cached_property
    def key(self) -> str:
        """Names all that a run here depends on besides its tree and command."""
        lent = self.inputs.install_key(borrowed=True) if self._borrows else ""
        return trees.digest(self.inputs.key, self._label, lent)

    @cached_property
    def site(self) -> Site:
        home = self._home()
        return environment.site_at(self.repo, home / "tree" / (self.repo.path.name or "root"), home)

    @cached_property
    def clone(self) -> Repo:
        return exports.attach(self.repo, self.site.folder)

    @property
    def kept(self) -> list[str]:
        if not self._installed:
            return []
        caches = (folder for each in ECOSYSTEMS for folder in each.build_caches(self.inputs.manifests))
        return [*caches, *self._installed.kept]

    def needs_build(self, commands: Iterable[str]) -> bool:
        """Whether one of them may use what `setup` builds from the source."""
        installed = self._installed
        return bool(installed and installed.built_from and set(commands).difference(installed.unread_by))

    @contextmanager
    def watching_build(self, command: str, *, is_whole: bool) -> Iterator[None]:
        """Learn from a run of the command whether it `needs_build`. Only a whole run can clear it."""
        installed = self._installed
        if not installed or not installed.built_from:
            yield
            return
        # A second watch would wipe out what the first has seen.
        with self._watch_lock:
            if not self._watchers:
                built = self._watchable_build(installed)
                self._reads = Reads(built, self.site.home / "read") if built else None
            self._watchers += 1
        try:
            yield
        finally:
            with self._watch_lock:
                was_read = not self._reads or self._reads.any()
                self._watchers -= 1
        with self._watch_lock:
            if was_read or is_whole:
                others = [each for each in installed.unread_by if each != command]
                installed.unread_by = others if was_read else [*others, command]
                self._remember(installed)

    def _watchable_build(self, installed: _Installed) -> list[Path]:
        """Its files. Empty when a command could use the build without reading any of them."""
        if installed.added or self._builds_out_of_sight():
            return []
        read_to_run = tuple(suffix for each in ECOSYSTEMS if each.reads_to_run for suffix in each.code)
        found: list[str] = []
        for entry in filter(self._is_built, installed.kept):
            inside = [path for path, _ in islice(installing.versions(self.site.folder, entry), _MAX_WATCHED)]
            code = [path for path in inside if registry.is_code(path) or path.endswith(_COMPILED)]
            found += inside
            if not code or not all(path.endswith(read_to_run) for path in code) or len(found) >= _MAX_WATCHED:
                return []
        return [self.site.folder / path for path in found]

    def show(self, tree: str, only_for: Sequence[str] = ()) -> bool:
        """Put `tree` in the export, clean. Raises `SetupError` when `setup` fails.

        The build stays that of another tree if no command `only_for` needs it. Gives whether it does.
        """
        try:
            return self._show(tree, self._installed or self._recall(), only_for)
        except GitError:  # a gate or a crash damaged the export, which is only a copy
            return self._show(tree, None, only_for)

    def _show(self, tree: str, earlier: _Installed | None, only_for: Sequence[str]) -> bool:
        installed = self._installed = earlier or self._install()
        # Installing leaves our own tree in the export, though `setup` may have edited it.
        if earlier or self.config.setup or tree != self.tree:
            self._move(tree)
        source = self._source_id(tree) if installed.built_from else ""
        lags = installed.built_from != source
        if lags and (not only_for or self.needs_build(only_for)):
            self._rebuild(installed, tree, source)
            lags = False
        if installed.borrowed and self.config.every_setup and not self._borrows:
            self.notices.append(
                f"`setup` could not reach the network, so the gates used the {', '.join(installed.borrowed)} "
                "of this checkout. `harness finish` sets up afresh."
            )
        settled = ".venv" in installed.borrowed or bool(self.config.every_setup and tree != self.tree)
        self.env = environment.of(self.repo, self.site, settled=settled)
        return lags

    def _move(self, tree: str) -> None:
        for path in exports.move(self.repo, self.clone, tree, self.inputs.base, self.kept):
            self.notices.append(f"The submodule {path} was left empty. Run `git submodule update --init`.")
        included.copy(self.inputs.included, self.site.folder)

    def _install_key(self, borrowed: list[str]) -> str:
        return self._label + self.inputs.install_key(borrowed=bool(borrowed))

    def _recall(self) -> _Installed | None:
        """What an earlier command installed, if it still serves."""
        if self._fresh:
            return None
        try:
            found = msgspec.json.decode((self.site.home / "installed.json").read_bytes(), type=_Installed)
        except (OSError, msgspec.DecodeError):
            return None
        if found.borrowed and self.config.every_setup and self.repo.writable and not self._borrows:
            return None  # borrowing only stood in for a `setup` that had no network
        whole = all(os.path.lexists(self.site.folder / path) for path in found.kept)
        recent = time.time() - found.since < _MAX_AGE_SECONDS
        return found if whole and recent and found.key == self._install_key(found.borrowed) else None

    def _remember(self, installed: _Installed | None) -> None:
        """None while `setup` runs, so that a crash leaves nothing half installed."""
        files.write(self.site.home / "installed.json", msgspec.json.encode(installed))

    def _install(self) -> _Installed:
        """From an empty folder, as in a fresh clone."""
        self._remember(None)
        self._installed = None
        for name in ("tree", "python"):
            folders.delete(self.site.home / name)
        vars(self).pop("clone", None)
        self._move(self.tree)
        installing.shield(self.site, self.config)
        was_set_up = bool(self.config.every_setup) and not self._borrows and self._set_up_unless_offline()
        borrowed = {} if was_set_up else self.inputs.lendable
        for place, (ecosystem, folder) in borrowed.items():
            if not os.path.lexists(self.site.folder / place):
                ecosystem.lend(folder, place, self.site)
        made = self._untracked()
        installed = _Installed(
            key=self._install_key(list(borrowed)),
            since=time.time(),
            kept=made,
            borrowed=list(borrowed),
            added=[],
            unread_by=[],
            built_from=self._source_id(self.tree) if was_set_up and self._has_built(made) else "",
        )
        for ecosystem in ECOSYSTEMS:
            ecosystem.after_setup(self.site)
        self._remember(installed)
        return installed

    def _set_up(self, command: str) -> None:
        if command:
            with self._setting_up(command):
                installing.set_up(self.repo, self.site, self.config, command)

    def add_setup(self, command: str, tree: str) -> None:
        """Run a gate's own `setup` on the tree that is shown, once. Borrowed packages stand in for it."""
        installed = self._installed
        if not command or not installed or installed.borrowed or command in installed.added:
            return
        before = set(self._untracked())
        self._remember(None)
        try:
            self._set_up(command)
        except SetupError:
            if tree == self.tree:  # on another tree, the gate that follows shows the failure
                raise
            return
        finally:
            exports.undo_rewrites(self.clone)
        made = [path for path in self._untracked() if path not in before]
        installed.kept += made
        installed.added.append(command)
        if self._has_built(made):
            installed.built_from = self._source_id(tree)
        for ecosystem in ECOSYSTEMS:
            ecosystem.after_setup(self.site)
        self._remember(installed)
        self.env = environment.of(self.repo, self.site, settled=tree != self.tree)

    def _set_up_unless_offline(self) -> bool:
        """False when `setup` lacked the network and the checkout's dependencies may be borrowed instead."""
        if not (self.config.setup or self.repo.writable or self._fresh) and self.inputs.lendable:
            return False  # a sandbox has no network for the gates' own
        try:
            self._set_up(self.config.setup)
        except SetupError as error:
            offline = not self.repo.writable or re.search(_NO_NETWORK, error.detail)
            if self._fresh or not (offline and self.inputs.lendable):
                raise
            self._move(self.tree)
            return False
        return True

    def _rebuild(self, installed: _Installed, tree: str, source: str) -> None:
        """What `setup` built from the source must follow the source, or the tests would see old code."""
        self._remember(None)
        installed.built_from = "a failed build"
        installed.kept = [path for path in installed.kept if not self._is_built(path)]
        installed.added = []
        self._move(tree)
        try:
            self._set_up(self.config.setup)
            installed.built_from = source
        except SetupError:
            if tree == self.tree:  # on another tree, the gate that follows shows the failure
                raise
        installed.kept = self._untracked()
        self._remember(installed)
        self._move(tree)

    def _untracked(self) -> list[str]:
        return [path for path in exports.untracked_entries(self.clone) if not path.endswith("__pycache__/")]

    def _is_built(self, path: str) -> bool:
        if registry.is_by_product(path) or any(each.startswith(path) for each in self.inputs.included):
            return False
        is_stamp = re.search(_VERSION_STAMP, path)
        return path.endswith(("/", *_COMPILED)) or (registry.is_code(path) and not is_stamp)

    def _has_built(self, made: list[str]) -> bool:
        return any(map(self._is_built, made)) or self._builds_out_of_sight()

    def _builds_out_of_sight(self) -> bool:
        """Among the dependencies, or wherever the config means."""
        if self.config.replay.setup_inputs:
            return True
        generated = (self.site.folder / each.generated for each in ECOSYSTEMS if each.generated)
        return any(map(Path.exists, generated)) or any(
            each.has_copy_of_source(self.site) for each in ECOSYSTEMS
        )

    def _source_id(self, tree: str) -> str:
        """A generator may read any file, so all count but tests and documents, unless the config says."""
        entries, named = trees.entries(self.repo, tree).items(), self.config.replay.setup_inputs
        if named:
            return trees.digest([each for each in entries if globs.covers(named, each[0])])
        return trees.digest(
            [
                each
                for each in entries
                if not (each[0].endswith(globs.PLAIN_DOCUMENTS) or registry.is_named_as_test(each[0]))
            ]
        )
