"""Runs gates on a change and on trees to compare it with, and remembers the results."""

import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Literal

import msgspec

from harness import cache, files
from harness.config import Config
from harness.ecosystems import registry
from harness.ecosystems.ecosystem import Since, Trial, file_of
from harness.errors import HarnessError
from harness.git import exports, trees
from harness.git.repo import Repo
from harness.git.trees import Change
from harness.lab import homes, included, known, logs, running, services
from harness.lab.export import Export, Inputs
from harness.lab.gate import Gate
from harness.lab.installing import ServiceError, SetupError
from harness.lab.running import Run, Wanted
from harness.lab.spent import Spent
from harness.wording import some

Announce = Callable[[str], None]
# Whether a stored result will do. By default one will, except in a fresh lab. "always" is for a notice alone.
Stored = Literal["default", "also a pass", "always", "never"]
LEAST_SECONDS = 3
_KEPT_FILES = 300
_MAX_SUITES = 100  # their names must fit in one variable and on one command line


def silent(line: str) -> None:
    """For callers with nobody to tell what is running."""


def time_limit(usual_seconds: float) -> float:
    """For a run that may well never end."""
    return LEAST_SECONDS + 2 * usual_seconds


class Job(msgspec.Struct, frozen=True):
    """One gate on one tree."""

    gate: Gate
    tree: str
    only: Sequence[str] = ()
    """When given, only the tests in these files matter. A runner that can leaves out the others."""
    export: Literal["change", "base", "borrowed"] = "change"
    """Whose dependencies it gets: the change's, the base's, or those installed in the user's checkout."""
    extra: Mapping[str, Path] = {}
    """More ignored files to copy in, by their place."""
    names: tuple[str, ...] = ()
    """When given, only these of them. Each is `FILE::NAME`, or a whole file."""
    census: tuple[str, ...] | None = None
    """When given, only these tests and `names` run, and the others are just listed."""
    selected: bool = False
    """Run only the tests that can be affected by what changed since the gate last ran on the change."""
    between: tuple[str, str] = ("", "")
    """The trees whose difference selects them, where those are not that earlier one and `tree`."""
    seconds: float | None = None
    """A shorter time limit than the config's."""
    trial: Trial | None = None
    should_fail: bool = False
    """A failure is no news, so it is not looked into."""
    unseen: bool = False
    """The implementer must not read these tests, so only the runner's messages are kept, if it gives any."""

    @classmethod
    def of_names(cls, gate: Gate, tree: str, names: Sequence[str]) -> "Job":
        job = cls(gate, tree, sorted(set(map(file_of, names))))
        by_name = job.suites and any("::" in name for name in names)
        return msgspec.structs.replace(job, names=tuple(names)) if by_name else job

    @property
    def suites(self) -> tuple[str, ...]:
        found = sorted(set(map(registry.suite_of, self.only)))
        return tuple(found) if all(found) and len(found) <= _MAX_SUITES else ()


class Lab(ExitStack):
    """Holds the lock on the checkout's exports from the first run until the block ends.

    A fresh lab starts from an empty folder, takes no stored result of the change, and runs all its tests.
    """

    def __init__(
        self, repo: Repo, config: Config, change: Change, *, fresh: bool = False, announce: Announce = silent
    ) -> None:
        super().__init__()
        self.repo, self.config, self.change, self.fresh = repo, config, change, fresh
        self._announce = announce
        self._ran: dict[str, list[Run]] = {}
        self.spent: list[Spent] = []
        self._base_can_be_set_up = True

    @cached_property
    def tree(self) -> str:
        return exports.code_tree(self.repo, self.change.tree)

    @cached_property
    def base(self) -> str:
        return exports.code_tree(self.repo, self.change.base)

    @cached_property
    def home(self) -> Path:
        return self.enter_context(homes.locked_home(self.repo.root))

    @cached_property
    def export(self) -> Export:
        inputs = Inputs(self.repo, self.config, self.tree, self.change.base)
        return Export(inputs, lambda: self.home, self._setting_up, fresh=self.fresh)

    @cached_property
    def _base_export(self) -> Export:
        inputs = Inputs(self.repo, self.config, self.base, self.change.base)
        return Export(inputs, lambda: self.home / "base", self._setting_up, fresh=self.fresh, label=self.base)

    @cached_property
    def _borrowed_export(self) -> Export:
        inputs = self._base_export.inputs
        return Export(inputs, lambda: self.home / "borrowed", self._setting_up, fresh=True, borrows=True)

    @contextmanager
    def _setting_up(self, command: str) -> Iterator[None]:
        self._announce(f"Setting up: {command}")
        started = time.monotonic()
        try:
            yield
        finally:
            self.spent.append(Spent("setup", command, round(time.monotonic() - started, 3)))

    def runs(self, job: Job, stored: Stored = "default") -> list[Run]:
        """A failure that was tried again has several."""
        return self._known(job, stored) or self._record(job, [self._run_alone(job)])

    def on_change(self, gate: Gate) -> list[Run]:
        return self.runs(self.job_on_change(gate))

    def job_on_change(self, gate: Gate) -> Job:
        """A result for all tests goes before one for some."""
        whole = Job(gate, self.tree)
        if self.fresh or not self.config.replay.select or self._known(whole, "default"):
            return whole
        return msgspec.structs.replace(whole, selected=True)

    def retried(self, job: Job) -> list[Run]:
        runs = self.runs(job)
        while len(runs) <= self.config.replay.retries and runs[-1].conclusive and not runs[-1].exit.ok:
            runs = self._record(job, [*runs, self._run_alone(job)])
        return runs

    def has_run(self, job: Job) -> bool:
        """False for a result that comes from an earlier command."""
        return self._key(job) in self._ran

    def on_base(self, gate: Gate, stored: Stored = "also a pass", only: Sequence[str] = ()) -> list[Run]:
        """A failure counts only in the base's own export: elsewhere the change's leftovers may cause it."""
        shared = Job(gate, self.base, () if self.knows_base(gate, stored) else only)
        if not gate.keeps_going and (runs := self.runs(shared, stored))[-1].green:
            return runs
        return self.with_base_dependencies(shared, stored) or self.runs(shared, stored)

    def knows_base(self, gate: Gate, stored: Stored = "also a pass") -> bool:
        """Whether a run of all its tests on the base is at hand, as after the `finish` that made the base."""
        return bool(self._known(Job(gate, self.base), stored))

    @property
    def base_has_own_export(self) -> bool:
        return self._base_can_be_set_up and self.base != self.tree

    def with_base_dependencies(self, job: Job, stored: Stored = "default") -> list[Run]:
        """Empty when the base has no export of its own."""
        if not self.base_has_own_export:
            return []
        try:
            return self.runs(msgspec.structs.replace(job, export="base"), stored)
        except ServiceError:
            raise
        except SetupError:  # the change may be the one that repairs `setup`
            self._base_can_be_set_up = False
            return []

    def run_on_change(self, gates: Sequence[Gate]) -> None:
        """Run what is not known yet, side by side where that is safe."""
        unknown = [gate for gate in gates if not self._known(self.job_on_change(gate), "default")]
        jobs = (self.job_on_change(each) for gate in unknown for each in gate.sequence)
        due = {self._key(job): job for job in jobs}
        if not due:
            return
        runs = self._run_together(due)
        # When one of them rewrote a file, the others may have judged code that will not land.
        if len(runs) > 1 and exports.rewritten(self.export.clone):
            runs = {key: self._run_watching_files(due[key]) for key in runs}
        for key, run in runs.items():
            job = due[key]
            if run.kept and not run.green and not run.failing:  # such as a threshold that a part cannot meet
                job = Job(job.gate, job.tree)
                run = self._run_alone(job)
            self._record(job, [run])
        for folder in (
            *(self.repo.cache / each for each in ("evidence", "manifests", "known", "replays")),
            logs.folder(self.repo),
        ):
            _prune(folder)

    def _run_together(self, due: dict[str, Job]) -> dict[str, Run]:
        export, runs = self.export, dict[str, Run]()
        export.show(self.tree)
        needed = {each.command for job in due.values() for each in job.gate.needs}

        def builds_or_needs(gate: Gate) -> bool:
            return gate.role == "build" or bool(gate.needs) or gate.command in needed

        def may_run_beside(gate: Gate) -> bool:
            """The others may share ports, databases and build folders."""
            plain = gate.light and not (gate.keeps_going or gate.services or gate.setup)
            return plain and not builds_or_needs(gate) and self.config.replay.side_by_side

        def run_beside(key: str) -> None:
            with suppress(HarnessError, OSError):  # it is then run alone, which reports the error
                runs[key] = self._run(due[key], due[key].gate, {})

        beside = [key for key, job in due.items() if may_run_beside(job.gate)]
        threads = [threading.Thread(target=run_beside, args=[key], daemon=True) for key in beside]
        for thread in threads:
            thread.start()
        in_turn = [key for key in due if key not in beside]
        building = [key for key in in_turn if builds_or_needs(due[key].gate)]
        made: list[str] = []
        for turn, key in enumerate([*building, *(key for key in in_turn if key not in building)]):
            # None may pass on a file that an earlier one left, nor on a build that it does not need.
            ignored_too = turn == len(building)
            own = [*export.kept, *export.inputs.included]
            kept = own if turn >= len(building) else [*own, *made]
            if turn and exports.has_litter(export.clone, kept, ignored_too=ignored_too):
                _wait_for(threads)  # those that run beside may still need their files
                exports.sweep(export.clone, kept, ignored_too=ignored_too)
            if due[key].gate.setup or due[key].gate.role == "build":
                _wait_for(threads)  # what a linter finds must not depend on how far these have got
            # What it needs has run, but a migration must run again on the services of this run.
            runs[key] = self._run_after(
                due[key], [each for each in due[key].gate.sequence[:-1] if each.services]
            )
            if due[key].gate.command in needed:
                made = exports.untracked_entries(export.clone)
        _wait_for(threads)
        return runs

    def _run_watching_files(self, job: Job) -> Run:
        run = self._run_alone(job)
        if paths := exports.rewritten(self.export.clone):
            notice = f"`{job.gate.command}` rewrites {some(paths, 5)}. Its edits were thrown away."
            notice += " If they should land, run it in your checkout."
            return msgspec.structs.replace(run, notices=[*run.notices, notice])
        return run

    def _run_alone(self, job: Job) -> Run:
        """Our own tree always gets its build, since `setup` must pass on it."""
        export, commands = self._export_of(job), [each.command for each in job.gate.sequence]
        lags = export.show(job.tree, only_for=() if job.tree == export.tree else commands)
        run = self._run_shown(job)
        if lags and (export.needs_build(commands) or not (run.green or job.trial or job.should_fail)):
            export.show(job.tree)
            return self._run_shown(job)
        return run

    def _run_shown(self, job: Job) -> Run:
        export = self._export_of(job)
        lacking = {path: file for path, file in job.extra.items() if not (export.site.folder / path).exists()}
        included.copy(lacking, export.site.folder)
        return self._run_after(job, job.gate.sequence[:-1])

    def _run_after(self, job: Job, needs: list[Gate]) -> Run:
        """Each run has services of its own, so that none finds the rows of another."""
        export = self._export_of(job)
        for gate in (*needs, job.gate):
            export.add_setup(gate.setup, job.tree)
        with ExitStack() as stack:
            # All runs wait for fixed ports in one order.
            names = sorted(job.gate.services, key=lambda name: self.config.services[name].port)
            served = [stack.enter_context(self._serving(export, name)) for name in names]
            given = {name: value for each in served for name, value in each.variables.items()}
            for needed in needs:
                self._run(job, needed, given)
                exports.undo_rewrites(export.clone)  # the gate must pass on the files that land
            run = self._run(job, job.gate, given)
            for each in served if not (run.green or job.trial) else ():
                each.require_up()
            return run

    @contextmanager
    def _serving(self, export: Export, name: str) -> Iterator[services.Running]:
        self._announce(f"Starting the service {name}")
        started = time.monotonic()
        with services.running(export, name, self._announce) as service:
            self.spent.append(Spent("service", name, round(time.monotonic() - started, 3)))
            yield service

    def _run(self, job: Job, gate: Gate, given: dict[str, str]) -> Run:
        """`gate` is the job's, or one that it needs."""
        key = self._key(job)
        name = f"{key[:10]}-{len(self._ran.get(key, []))}" if gate is job.gate else "needed"
        is_change = (job.tree, job.export, job.extra) == (self.tree, "change", {})
        why = "on the change" if is_change else "on mutants" if job.trial else "for comparison with the base"
        self._announce(f"Running {why}: {gate.command}")
        export, own = self._export_of(job), gate is job.gate
        records = own and is_change and not job.only and self.config.replay.select
        since = self._since(job) if own and job.selected else None
        wanted = (
            Wanted(
                only=job.suites,
                names=job.names,
                census=job.census,
                since=since,
                record=records,
                seconds=job.seconds,
                trial=job.trial,
            )
            if own
            else Wanted()
        )
        is_whole = is_change and not (since or (own and (job.only or job.census is not None)))
        with export.watching_build(gate.command, is_whole=is_whole):
            run, memory = running.run(export, gate, logs.path(self.repo, name), wanted, given)
        if job.unseen and (run.causes or run.green):
            files.remove(Path(run.log))
            run = msgspec.structs.replace(run, detail="")
        if records and run.conclusive and run.tests:
            whole = since.seconds if since and run.kept else run.exit.seconds
            latest = known.Known(self.tree, export.key, run.tests, memory, whole)
            known.store(self.repo, gate, latest, shared=self.fresh)
        again = any((each.purpose, each.command) == ("change", gate.command) for each in self.spent)
        if is_change:
            self.spent.append(Spent("retry" if again else "change", gate.command, run.exit.seconds))
        elif job.trial:
            self.spent.append(Spent("proof", gate.command, run.exit.seconds))
        else:
            self.spent.append(
                Spent("base" if job.tree == self.base else "replay", gate.command, run.exit.seconds)
            )
        return run

    def _since(self, job: Job) -> Since | None:
        """None when all tests must run. What a build makes of the source is beyond any runner's sight."""
        gate = job.gate
        latest = known.load(self.repo, gate) if gate.may_run_tests else None
        if not latest or latest.surroundings != self.export.key:
            return None
        old, new = job.between[0] or latest.tree, job.between[1] or job.tree
        if latest.tree not in (old, new):  # so the map is of neither
            return None
        since = known.since(self.repo, gate, msgspec.structs.replace(latest, tree=old), new)
        built = self.export.needs_build([gate.command]) or (gate.needs and gate.kind == "gate")
        return None if since and built and not all(map(registry.suite_of, since.paths)) else since

    def _export_of(self, job: Job) -> Export:
        if job.export == "change":
            return self.export
        return self._base_export if job.export == "base" else self._borrowed_export

    def _key(self, job: Job) -> str:
        """Gates that differ only in their names share their runs."""
        commands = [
            (each.command, each.may_run_tests, each.keeps_going, *each.surroundings)
            for each in job.gate.sequence
        ]
        extra = [(path, files.stamp(file)) for path, file in job.extra.items()]
        return trees.digest(
            job.tree,
            commands,
            job.suites,
            job.names,
            job.census,
            job.selected,
            job.between,
            job.trial,
            extra,
            self._export_of(job).key,
            *(self.config.services[name] for name in job.gate.services),
        )

    def _stored(self, key: str) -> list[Run]:
        return cache.load(self.repo, "evidence", key, list[Run], shared=True) or []

    def _known(self, job: Job, stored: Stored) -> list[Run]:
        key = self._key(job)
        if key in self._ran or stored == "never" or (self.fresh and stored == "default"):
            return self._ran.get(key, [])
        runs = self._stored(key)
        return runs if not self.fresh or stored == "always" or all(run.green for run in runs) else []

    def _record(self, job: Job, runs: list[Run]) -> list[Run]:
        if (
            job.selected and not job.trial and not any(run.kept for run in runs)
        ):  # nothing was left out after all
            job = Job(job.gate, job.tree)
        key = self._key(job)
        if key not in self._ran and runs[-1].exit.ok and self.fresh:
            earlier = self._stored(key)
            if len({run.exit.ok for run in earlier}) > 1:  # one lucky run does not cure a flaky test
                runs = [earlier[0], *runs]
        self._ran[key] = runs
        if all(run.conclusive for run in runs):
            cache.store(self.repo, "evidence", key, runs, shared=self.fresh and job.tree == self.tree)
        return runs


def _wait_for(threads: list[threading.Thread]) -> None:
    for thread in threads:
        thread.join()


def _prune(folder: Path) -> None:
    found = list(folder.glob("*"))
    if len(found) > 2 * _KEPT_FILES:
        for file in sorted(found, key=lambda file: files.stamp(file) or ())[:-_KEPT_FILES]:
            files.remove(file)
