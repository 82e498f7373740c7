"""One run of one gate in an export."""

import math
import os
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from harness import files, folders, process, steps
from harness.ecosystems import registry
from harness.ecosystems.ecosystem import (
    Request,
    Response,
    Row,
    Runner,
    Since,
    TestStatus,
    Trial,
    file_of,
    put_on_path,
    rows_in,
)
from harness.git import exports, trees
from harness.lab import coverage_reports, environment, logs
from harness.lab.export import Export
from harness.lab.gate import Gate
from harness.printed import Printed
from harness.redaction import redact

Tests = dict[str, TestStatus]
_KILLED = -9
_MAX_CAUSE = 500
_REPORTS = (".xml", ".trx")
_CALLERS = ("Makefile", "makefile", "GNUmakefile", "package.json")
_SHELL_SCRIPT = rb"#!.*\b(ba|da)?sh\b"


class Run(msgspec.Struct, frozen=True, kw_only=True):
    exit: process.Exit
    """Where the shell went on after a step had failed, the code is that step's."""
    tests: Tests | None = None
    """None when no runner reported."""
    steps: list[str] = []
    """Those that failed, in order. A command with no steps to tell apart counts as one."""
    kept: int = 0
    """How many of the tests were left out, and keep an earlier result."""
    widened_by: tuple[str, ...] = ()
    """The changed paths, where these left no test out. Those that are no code come first."""
    listed: list[str] = []
    """The tests that a census named and did not run."""
    causes: dict[str, str] = {}
    """The runner's message for each failed test, where it gives one."""
    unrun: dict[str, list[int]] = {}
    """The lines that did not run, by the coverage reports that the command wrote."""
    trial: list[str] = []
    """What the probes noted of a run with switches."""
    reported: bool = False
    """A runner reached its end, with or without naming its tests."""
    shares_state: bool = False
    """An edit of one of its suites may act on the others."""
    detail: str = ""
    log: str = ""
    notices: list[str] = []

    @property
    def conclusive(self) -> bool:
        """A missing program, a slow moment or an interruption says more of the machine than of the tree."""
        return not self.exit.stopped and self.exit.code not in (logs.NOT_FOUND, _KILLED)

    @property
    def failing(self) -> list[str]:
        return sorted(self.having("failed"))

    @property
    def green(self) -> bool:
        return self.exit.ok and not self.having("failed")

    @property
    def printed(self) -> Printed:
        return Printed(Path(self.log))

    def having(self, status: TestStatus) -> set[str]:
        return {name for name, found in (self.tests or {}).items() if found == status}


class Wanted(msgspec.Struct, frozen=True, kw_only=True):
    """Which tests to run. `Request` explains each field."""

    only: tuple[str, ...] = ()
    names: tuple[str, ...] = ()
    census: tuple[str, ...] | None = None
    since: Since | None = None
    record: bool = False
    seconds: float | None = None
    trial: Trial | None = None


def run(
    export: Export, gate: Gate, log: Path, wanted: Wanted, given: dict[str, str]
) -> tuple[Run, dict[str, str]]:
    """The run, and what its runners want to remember. `given` are the variables of its services."""
    site, since = export.site, wanted.since
    # Gates that never overlap share one folder for reports, and so one PATH, which build tools watch.
    reports = site.home / "reports" / (trees.digest(gate.command) if gate.light else "shared")
    folders.delete(reports)
    (reports / "bin").mkdir(parents=True)
    own = environment.with_variables(export.env, given | gate.env)
    request = Request(
        command=gate.command,
        env=own,
        folder=site.folder,
        reports=reports,
        changed=since.paths if since else None,
        failing=tuple(test for test, how in since.tests.items() if how == "failed") if since else (),
        **msgspec.structs.asdict(wanted),
    )
    env = own | _requests(gate, request)
    line = steps.instrumented(environment.aimed(gate.command, site), reports, keep_going=gate.keeps_going)
    older = _report_files(export) if gate.may_run_tests and not gate.light else None
    seconds = min(export.config.limits.gate_seconds, wanted.seconds or math.inf)
    with (
        _scripts_going_on(gate, request),
        logs.captured(line, site.folder, log, seconds, env) as (ended, output),
    ):
        written = sorted(reports.glob("*.*"), key=lambda file: file.stat().st_mtime_ns)
        response = Response(folder=site.folder, reports=written, printed=output)
        going_on = registry.ECOSYSTEMS if gate.keeps_going else ()
        failed = [step for each in going_on for step in each.failed_steps(response)]
        failed += steps.failed(reports)
        fresh = [] if older is None else [f for f, at in _report_files(export).items() if older.get(f) != at]
        heard = _reports(response, None if older is None else fresh) if gate.may_run_tests else []
        tests = _by_id([row for _, rows in heard for row in rows], site.folder) if heard else None
        causes = (
            {k: v for each in registry.RUNNERS for k, v in each.causes(response).items()} if tests else {}
        )
        noted = (reports / "trial").read_text("utf-8", "replace").split("\n")[:-1] if wanted.trial else []
        kept = _kept(response, request, tests or {})
        listed = [name for file in written if file.suffix == ".listed" for name, _ in rows_in(file)]
        memory = {k: v for each in registry.RUNNERS for k, v in each.remember(request, response).items()}
        summaries = (runner.summary for runner in registry.RUNNERS if runner.summary)
        reported = tests is not None or (gate.may_run_tests and any(map(output.holds, summaries)))
    folders.delete(reports)
    if not ended.ok and (gate.keeps_going or not failed):
        failed.append((gate.command, ended.code))
    if failed and ended.ok:
        ended = msgspec.structs.replace(ended, code=failed[0][1])
    found = Run(
        exit=ended,
        tests=kept | (tests or {}) if kept else tests,
        kept=len(kept),
        widened_by=tuple(sorted(since.paths, key=registry.is_code)) if since and memory and not kept else (),
        listed=list(_by_id([(name, "passed") for name in listed], site.folder)),
        causes=_causes_by_id(causes, site.folder),
        unrun=coverage_reports.read(
            (f for f in fresh if re.search(coverage_reports.NAMES, f.name)), site.folder
        ),
        trial=[redact(line) for line in dict.fromkeys(noted) if not line.startswith("begins")],
        steps=[redact(text.replace(str(site.folder), ".")) for text, _ in failed],
        reported=reported,
        shares_state=any(runner.shares_state for runner, _ in heard),
        log=str(log),
        notices=list(dict.fromkeys(export.notices)),
    )
    return found if found.green else msgspec.structs.replace(
        found, detail=found.printed.failing_part()
    ), memory


def _kept(response: Response, request: Request, ran: Tests) -> Tests:
    """A probe lists the tests that it left out. Other runners only mark that they left out whole files."""
    rows = [row for file in response.reports if file.suffix == ".kept" for row in rows_in(file)]
    kept = _by_id(rows, response.folder)
    if request.since and (request.reports / "selected").exists():
        seen = {file_of(test) for test in (*ran, *kept)} | request.since.deleted
        kept |= {
            test: how
            for test, how in request.since.tests.items()
            if file_of(test) not in seen and how != "failed"
        }
    return {test: how for test, how in kept.items() if test not in ran}


def _requests(gate: Gate, request: Request) -> dict[str, str]:
    found: dict[str, str] = {}
    if gate.may_run_tests:
        found |= {"HARNESS_GATE_REPORTS": str(request.reports), "HARNESS_GATE_ONLY": "\n".join(request.only)}
        for runner in registry.RUNNERS:
            found |= runner.ask(request)
    if request.trial:
        files.write(request.reports / "plans" / "trial", msgspec.json.encode(request.trial))
        files.write(request.reports / "trial", "")
        active = ",".join(map(str, request.trial.active))
        found |= {"HARNESS_TRIAL": str(request.reports / "trial"), "HARNESS_TRIAL_ACTIVE": active}
    if gate.keeps_going and steps.HAS_SHELL:
        put_on_path(request, steps.SHELL, steps.shell_script(request.reports))
        for ecosystem in registry.ECOSYSTEMS:
            found |= ecosystem.keep_going(request, request.reports / "bin" / steps.SHELL)
    if os.listdir(request.reports / "bin"):
        found["PATH"] = f"{request.reports / 'bin'}{os.pathsep}{request.env['PATH']}"
    return found


@contextmanager
def _scripts_going_on(gate: Gate, request: Request) -> Iterator[None]:
    """For the run, the project's shell scripts that a gate reaches go on after a failed step, as it does."""
    scripts = _scripts_of(gate.command, request.folder) if gate.keeps_going else {}
    for file, text in scripts.items():
        files.write(file, steps.instrumented(os.fsdecode(text), request.reports, keep_going=True))
    try:
        yield
    finally:
        for file, text in scripts.items():
            files.write(file, text)


def _scripts_of(command: str, root: Path) -> dict[Path, bytes]:
    """Those that it calls, also through a Makefile, a package's scripts or each other."""
    places = [root, *(root / each for each in re.findall(r"(?:\bcd|-C) ([\w./-]+)", command))]
    callers = (place / name for place in places for name in _CALLERS)
    texts = [command, *(os.fsdecode(file.read_bytes()) for file in callers if file.is_file())]
    found: dict[Path, bytes] = {}
    for text in texts:
        for file in {(place / name).resolve() for place in places for name in steps.scripts_in(text)}:
            may_be_one = file.suffix == ".sh" or not registry.is_code(file.name)
            if may_be_one and file not in found and file.is_relative_to(root) and os.path.isfile(file):
                with file.open("rb") as script:
                    start = script.readline(200)
                    if file.suffix == ".sh" or re.match(_SHELL_SCRIPT, start):
                        found[file] = start + script.read()
                        texts.append(os.fsdecode(found[file]))
    return found


def _reports(response: Response, unasked: list[Path] | None) -> list[tuple[Runner, list[Row]]]:
    """`unasked` are the reports that the command wrote of its own accord, where those count."""
    if unasked is not None and all(file.suffix == ".make" for file in response.reports):
        response = msgspec.structs.replace(response, reports=[f for f in unasked if f.suffix in _REPORTS])
    return registry.reports_in(response)


def _by_id(rows: list[Row], folder: Path) -> Tests:
    names = [" ".join(name.replace(f"{folder}{os.sep}", "").split()) for name, _ in rows]
    together = "\n".join(names)
    if redact(together) != together:  # seldom, and one call for each name is slow
        names = list(map(redact, names))
    tests: Tests = {}
    seen: Counter[str] = Counter()
    for name, (_, status) in zip(names, rows, strict=True):
        seen[name] += 1
        tests[name if seen[name] == 1 else f"{name}[{seen[name]}]"] = status
    return tests


def _causes_by_id(causes: dict[str, str], folder: Path) -> dict[str, str]:
    names = _by_id([(name, "failed") for name in causes], folder)
    plain = (re.sub(r"\x1b\[[\d;]*m", "", each).replace(f"{folder}{os.sep}", "") for each in causes.values())
    return {name: redact(text)[:_MAX_CAUSE] for name, text in zip(names, plain, strict=True)}


def _report_files(export: Export) -> dict[Path, object]:
    """The files in the export that may be reports of tests or of coverage, each with its stamp."""
    paths = exports.untracked_files(export.clone, skipped=("node_modules", "/.venv", "**/target/debug"))
    found = [
        export.site.folder / path for path in paths if path.endswith((*_REPORTS, ".info", ".lcov", ".dat"))
    ]
    return {file: files.stamp(file) for file in found}
