"""pytest and unittest. The probes that a gate's Python loads make both name, record and leave out tests."""

import re
import shlex
from collections import defaultdict

import msgspec

from harness import files
from harness.ecosystems.ecosystem import Request, Response, Row, Runner, Since, SourceChange, rows_in
from harness.ecosystems.python import suite_edits, test_map
from harness.ecosystems.python.test_map import Part

_CALLED = r"(^|\brun |-m |&& |/bin/){}\b(?!.*--(version|help|co|fixtures))"


def _ask_pytest(request: Request) -> dict[str, str]:
    """JUnit XML arrives even where the probe does not load."""
    junit = shlex.quote(f"--junitxml={request.reports / 'pytest.xml'}")
    report = "" if "no:junitxml" in request.command else f"{junit} -o junit_family=xunit1 "
    return {"PYTEST_ADDOPTS": f"{report}--continue-on-collection-errors"}


def _ask_probe(request: Request) -> dict[str, str]:
    plans: dict[str, object] = {
        "request": {"record": request.record, "census": request.census, "names": request.names}
    }
    if request.since:
        for call, (part, affected) in _affected_by_call(request.since).items():
            plans[call] = _plan(part, affected)
    for name, plan in plans.items():
        files.write(request.reports / "plans" / name, msgspec.json.encode(plan))
    return {}


def _parts(memory: dict[str, str]) -> dict[str, Part]:
    stored = memory.get("python")
    return msgspec.json.decode(stored, type=dict[str, Part]) if stored else {}


def _affected_by_call(since: Since) -> dict[str, tuple[Part, set[str] | None]]:
    parts = _parts(since.memory)
    if not parts or not all(path.endswith(".py") for path in since.paths):
        return {call: (part, None) for call, part in parts.items()}
    edits = list(map(test_map.edited, since.edits()))
    suites = [path for path in since.paths if re.search(test_map.SUITES, path)]
    imported = {path for path in suites if any(each.endswith(".py") for each in since.naming(path))}
    return {call: (part, test_map.affected(part, edits, imported)) for call, part in parts.items()}


def _plan(part: Part, affected: set[str] | None) -> dict[str, object]:
    failed = [test for test, entry in part.tests.items() if entry.status == "failed"]
    due = set(part.tests) if affected is None else {*affected, *failed}
    by_file = defaultdict[str, list[str]](list)
    for test, entry in part.tests.items():
        by_file[entry.file].append(test)
    return {
        "first": failed,
        "spared": {test: entry.status for test, entry in part.tests.items() if test not in due},
        "files": {file: tests for file, tests in by_file.items() if file and due.isdisjoint(tests)},
    }


def _reaching(memory: dict[str, str], names: list[tuple[str, str]]) -> dict[str, str] | None:
    counts = [test_map.reaching(part, names) for part in _parts(memory).values()]
    found = [each for each in counts if each is not None]
    return {test: file for each in found for test, file in each.items()} if found else None


def _unsettled(change: SourceChange) -> set[str] | None:
    parts = _parts(change.memory).values()
    mapped = {test for part in parts for test in part.tests}
    if not mapped >= change.tests.keys() or not all(edit.path.endswith(".py") for edit in change.edits):
        return None
    edits = list(map(test_map.edited, change.edits))
    found = [test_map.unsettled(part, edits) for part in parts]
    return None if None in found else {file for files in found for file in files or ()}


def _read(response: Response) -> list[Row] | None:
    lists = [file for file in response.reports if file.suffix == ".tests"]
    return [row for file in lists for row in rows_in(file)] if lists else None


def _causes(response: Response) -> dict[str, str]:
    lists = (file.read_bytes() for file in response.reports if file.suffix == ".causes")
    return {
        test: text for each in lists for test, text in msgspec.json.decode(each, type=dict[str, str]).items()
    }


def _remember(request: Request, response: Response) -> dict[str, str]:
    old, parts = _parts(request.since.memory if request.since else {}), dict[str, Part]()
    maps = [file for file in response.reports if file.suffix == ".map"]
    calls = [file.stem.partition("-")[0] for file in maps]
    for call, file in zip(calls, maps, strict=True):
        if calls.count(call) == 1:  # the same call, made twice, may differ in its variables
            part, kept = msgspec.json.decode(file.read_bytes(), type=Part), file.with_suffix(".kept")
            parts[call] = test_map.merged(old[call], dict(rows_in(kept)), part) if kept.exists() else part
    return {"python": msgspec.json.encode(parts).decode()} if parts else {}


PYTEST = Runner(
    command=_CALLED.format("pytest"),
    always_reports=True,
    suites=test_map.SUITES,
    summary=r" passed.* in \d",
    ask=_ask_pytest,
    unsettled=_unsettled,
    altered_tests=suite_edits.altered_tests,
    may_leak=suite_edits.may_leak,
)
UNITTEST = Runner(command=_CALLED.format("unittest"), always_reports=True, summary=r"^Ran [1-9]\d* test")
PROBE = Runner(ask=_ask_probe, read=_read, causes=_causes, remember=_remember, reaching=_reaching)
