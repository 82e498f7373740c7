"""Runs commands on trees, and remembers the result for as long as the tree and its dependencies last."""

import re
import threading
from collections.abc import Sequence
from pathlib import Path

import msgspec

from harness import cache, files, process, trees
from harness.gates import logs, runners
from harness.gates.export import environment, homes, repository
from harness.gates.export.workbench import Prepared, Workbench
from harness.redaction import redact

_KEPT_RUNS = 300
NOT_FOUND, _KILLED = 127, -9


class Run(msgspec.Struct, frozen=True, kw_only=True):
    exit: process.Exit
    tests: runners.Tests | None = None
    """None when no runner reported."""
    reported: bool = False
    """A runner reached its end, with or without naming its tests."""
    detail: str = ""
    log: str = ""
    notices: list[str] = []

    @property
    def conclusive(self) -> bool:
        """A missing program, a slow moment or an interruption says more of the machine than of the tree."""
        return not self.exit.stopped and self.exit.code not in (NOT_FOUND, _KILLED)

    def having(self, verdict: runners.Verdict) -> set[str]:
        return {name for name, found in (self.tests or {}).items() if found == verdict}


class Commands(msgspec.Struct, frozen=True):
    lanes: list[list[str]]
    """Lanes run side by side, each one in order."""
    testing: set[str]
    """Those that may run tests. They share a lane."""
    needs: dict[str, list[str]]
    """What has to run first, in the same export: the build, for an end-to-end gate."""


class Evidence:
    """Runs by tree and command. A failure that was tried again has several."""

    def __init__(self, bench: Workbench, fresh: bool, commands: Commands, only: Sequence[str] = ()) -> None:
        self.bench, self.fresh, self.commands, self.only = bench, fresh, commands, only
        self.ran: dict[tuple[str, str], list[Run]] = {}

    def narrowed(self, paths: Sequence[str], fresh: bool) -> "Evidence":
        """For runs in which only these files matter. A runner that can leaves out the other tests."""
        suites = sorted(set(map(runners.suite_of, paths)))
        return Evidence(
            self.bench, fresh, self.commands, suites if all(suites) and len(suites) <= 100 else ()
        )

    def of(self, tree: str, command: str, *, trusted: bool = False) -> list[Run]:
        """With `trusted`, a stored pass is enough even in a fresh trial."""
        known = self._known(tree, command, trusted)
        return known or self._record(tree, command, [self._alone(tree, command)])

    def retried(self, tree: str, command: str) -> list[Run]:
        runs = self.of(tree, command)
        while len(runs) <= self.bench.config.replay.retries and runs[-1].conclusive and not runs[-1].exit.ok:
            runs = self._record(tree, command, [*runs, self._alone(tree, command)])
        return runs

    def gather(self) -> None:
        """Run on the change what is not known yet."""
        tree = self.bench.tree
        due = {each for lane in self.commands.lanes for each in lane if not self._known(tree, each, False)}
        due |= {first for command in due for first in self.commands.needs.get(command, [])}
        lanes = [left for lane in self.commands.lanes if (left := [each for each in lane if each in due])]
        if not lanes:
            return
        export = self.bench.show(tree)
        runs: dict[str, Run] = {}

        def run_lane(lane: Sequence[str]) -> None:
            for command in lane:
                if command != lane[0]:
                    repository.sweep(self.bench.export, self.bench.kept)
                runs[command] = self._run(tree, command, export)

        threads = [threading.Thread(target=run_lane, args=[lane], daemon=True) for lane in lanes[1:]]
        for thread in threads:
            thread.start()
        run_lane(lanes[0])
        for thread in threads:
            thread.join()
        # When one of them rewrote a file, the others may have judged code that will not land.
        spoilt = len(runs) > 1 and self._rewritten()
        for command, run in runs.items():
            if spoilt:
                run = self._alone(tree, command)
                if paths := self._rewritten():
                    notice = f"`{command}` rewrites {', '.join(paths[:5])}. Its edits were thrown away."
                    run = msgspec.structs.replace(run, notices=[*run.notices, notice])
            self._record(tree, command, [run])
        _prune(self.bench.repo.cache / "evidence")
        _prune(logs.path(self.bench.repo, "any").parent)

    def _rewritten(self) -> list[str]:
        listing = self.bench.export.call("ls-files", "-z", "--modified")
        return listing.stdout.decode(errors="replace").split("\0")[:-1]

    def _key(self, tree: str, command: str) -> str:
        return trees.digest(tree, command, command in self.commands.testing, self.only, self.bench.key)

    def _stored(self, tree: str, command: str) -> list[Run]:
        return cache.load(self.bench.repo, "evidence", self._key(tree, command), list[Run]) or []

    def _known(self, tree: str, command: str, trusted: bool) -> list[Run]:
        if runs := self.ran.get((tree, command)):
            return runs
        runs = self._stored(tree, command)
        return runs if not self.fresh or (trusted and all(run.exit.ok for run in runs)) else []

    def _record(self, tree: str, command: str, runs: list[Run]) -> list[Run]:
        if (tree, command) not in self.ran and runs[-1].exit.ok and self.fresh:
            earlier = self._stored(tree, command)
            if len({run.exit.ok for run in earlier}) > 1:  # one lucky run does not cure a flaky test
                runs = [earlier[0], *runs]
        self.ran[tree, command] = runs
        if all(run.conclusive for run in runs):
            cache.store(self.bench.repo, "evidence", self._key(tree, command), runs)
        return runs

    def _alone(self, tree: str, command: str) -> Run:
        export = self.bench.show(tree)
        for first in self.commands.needs.get(command, []):
            self._run(tree, first, export)
        return self._run(tree, command, export)

    def _run(self, tree: str, command: str, export: Prepared) -> Run:
        bench, env = self.bench, export.env
        attempt = len(self.ran.get((tree, command), []))
        log = logs.path(bench.repo, f"{self._key(tree, command)[:10]}-{attempt}")
        reports, older = bench.home / "reports", {}
        if testing := command in self.commands.testing:  # these never run beside each other
            homes.delete(reports)
            reports.mkdir(parents=True)
            env = runners.asking(env, reports, self.only, bench.rust_folders != [])
            older = self._xml_files()
        line = environment.aimed(command, bench.repo, export.folder)
        ended = process.run(line, export.folder, log, seconds=bench.config.limits.gate_seconds, env=env)
        output = logs.tidy(log, export.folder)
        tests = None
        if testing:
            written = sorted(reports.glob("*.*"), key=lambda file: file.stat().st_mtime_ns)
            written = written or [
                file for file, stamp in self._xml_files().items() if older.get(file) != stamp
            ]
            tests = runners.collect(written, output, export.folder)
        clean = ended.ok and "failed" not in (tests or {}).values()
        return Run(
            exit=ended,
            tests=tests and {redact(name): verdict for name, verdict in tests.items()},
            reported=tests is not None
            or bool(re.search(r"^Ran [1-9]\d* test| passed.* in \d", output, re.M)),
            detail="" if clean else logs.failing_part(output),
            log=str(log),
            notices=list(dict.fromkeys(bench.notices)),
        )

    def _xml_files(self) -> dict[Path, object]:
        """The files in the export that may be JUnit reports, each with its stamp."""
        export = self.bench.export
        skipped = ("--exclude=node_modules", "--exclude=/.venv", "--exclude=**/target/debug")
        listing = export.call("ls-files", "-z", "--others", *skipped).stdout.decode(errors="replace")
        found = [export.path / path for path in listing.split("\0") if path.endswith(".xml")]
        return {file: files.stamp(file) for file in found}


def _prune(folder: Path) -> None:
    found = list(folder.glob("*"))
    if len(found) > 2 * _KEPT_RUNS:
        for file in sorted(found, key=lambda file: files.stamp(file) or ())[:-_KEPT_RUNS]:
            files.remove(file)
