"""jest, vitest, and the runners of Node and Bun. The probe also serves mocha, AVA and Playwright."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec

from harness import files
from harness.ecosystems.ecosystem import (
    PROBES,
    Request,
    Response,
    Row,
    Runner,
    Since,
    SourceChange,
    TestStatus,
    file_of,
    without_groups,
)

_STATUSES: dict[str, TestStatus] = {
    **dict.fromkeys(("passed", "✔", "(pass)", "✓"), "passed"),
    **dict.fromkeys(("failed", "✖", "(fail)", "✗"), "failed"),
}
_CODE = r"\.([cm]?[jt]sx?|vue|svelte)$"
_IN_JESTS_FOLDER = r"(^|/)__tests__/(?!.*(?i:setup|teardown|config|fixture|mock|helper|util)).*"
_SUITES = rf"(\.(test|spec)|{_IN_JESTS_FOLDER})\.[cm]?[jt]sx?$"
_TESTS = r"(?i)test|spec"
_SETTINGS = r"(?i)(config|setup|teardown|workspace)[^/]*$|__mocks__/|fixtures?_*/|\.d\.[cm]?ts$"
_LOADS_SETUP = r"(?i)(^|/)((jest|vitest|vite)\.(config|workspace)|[\w.-]*setup[\w.-]*)\.[cm]?[jt]s$"
# By these a test, or by the last few any code, reaches files that it does not import.
_BEYOND_IMPORTS = (
    "child_process",
    "execa",
    "tinyexec",
    "cross-spawn",
    "worker_threads",
    "readFile",
    "readdir",
)
_LOADS_BY_NAME = ("import(`", "require(`", "require(path", "import(path", "createRequire", "new Worker(")
_TEST_CALL = r"(?m)^[ \t]*(?:it|test)((?:\.\w+)*)\s*[(`<]"
_PLAIN_TITLE = r"""\s*(?:'[^'\n]*'|"[^"\n]*"|`[^`$]*`)\s*[,)]"""
# A table, a loop or a helper at the level of the tests can give more tests than there are calls.
_MAKES_TESTS = (
    r"\b(it|test|describe)(\.\w+)*\.(each|for)\b"
    r"|(?m:^.*(\bfor \(|\.forEach\(|\.map\(|\bfunction \w).*\s+(it|test|describe)\b[.(])"
)
_MAX_RELATED = 300


class _Case(msgspec.Struct, rename="camel"):
    ancestor_titles: list[str]
    title: str
    status: str
    failure_messages: list[str] | None = None


class _Suite(msgspec.Struct, rename="camel"):
    name: str
    status: str
    assertion_results: list[_Case]
    message: str = ""


class _Report(msgspec.Struct, rename="camel"):
    test_results: list[_Suite]


def _ask(request: Request) -> dict[str, str]:
    since = request.since
    if since and (calls := since.memory.get("node", "").split()) and (related := _related(since)):
        for call in calls:
            files.write(request.reports / "plans" / call, msgspec.json.encode(related))
    probe = msgspec.json.encode(str(PROBES / "probe.cjs")).decode()
    return {"NODE_OPTIONS": f"{request.env.get('NODE_OPTIONS', '')} --require {probe}".strip()}


def _related(since: Since) -> list[str]:
    """The files whose importers must run. Empty when imports do not tell, and so all tests must."""
    if since.deleted or not all(
        re.search(_CODE, path) and not re.search(_SETTINGS, path) for path in since.paths
    ):
        return []
    # A file that nothing names is found by a pattern or read as data. One that settings name runs for all.
    for path in (path for path in since.paths if not re.search(_SUITES, path)):
        naming = since.naming(path)
        if not any(re.search(_CODE, each) for each in naming) or any(
            re.search(_LOADS_SETUP, each) for each in naming if "index" not in path
        ):
            return []
    unseen = [
        path for path in since.holding(_BEYOND_IMPORTS) if re.search(_CODE, path) and re.search(_TESTS, path)
    ]
    unseen += [
        path
        for path in since.holding(_LOADS_BY_NAME)
        if re.search(_CODE, path) and not re.search(_SETTINGS, path)
    ]
    failed = {file_of(test) for test, status in since.tests.items() if status == "failed"}
    found = list(dict.fromkeys([*failed, *since.paths, *unseen]))
    return found if len(found) <= _MAX_RELATED else []


def _unsettled(change: SourceChange) -> set[str]:
    """The source has no say in a suite that spells out each test, where just those tests are reported."""
    by_file = defaultdict[str, list[str]](list)
    for test, status in change.tests.items():
        by_file[file_of(test)].append(status)
    found, texts = set(), change.read(by_file)
    for file, statuses in by_file.items():
        text = texts.get(file, "")
        calls, spelt_out = re.findall(_TEST_CALL, text), re.findall(_TEST_CALL + _PLAIN_TITLE, text)
        skips = sum(call in (".skip", ".todo") for call in calls)
        in_step = len(statuses) == len(calls) == len(spelt_out) and statuses.count("skipped") == skips
        if not in_step or re.search(_MAKES_TESTS, text):
            found.add(file)
    return found


def _remember(request: Request, response: Response) -> dict[str, str]:
    calls = [file.stem.partition("-")[0] for file in response.reports if file.suffix == ".json"]
    return {"node": " ".join(calls)} if calls else {}


def _read_json(response: Response) -> list[Row] | None:
    rows = _json_rows(response)
    return None if rows is None else [(test, status) for test, status, _ in rows]


def _causes(response: Response) -> dict[str, str]:
    """Without the stack, and the excerpt of the test that may come before it."""
    failed = ((test, message) for test, status, message in _json_rows(response) or () if status == "failed")
    return {test: re.split(r"\n\s*(?:at |>? *\d+ \|)", message)[0].strip() for test, message in failed}


def _json_rows(response: Response) -> list[tuple[str, TestStatus, str]] | None:
    reports = list(filter(None, (_report(file) for file in response.reports if file.suffix == ".json")))
    suites = (suite for report in reports for suite in report.test_results)
    return [row for suite in suites for row in _suite_rows(suite, response.folder)] if reports else None


def _report(file: Path) -> _Report | None:
    try:
        return msgspec.json.decode(file.read_bytes(), type=_Report)
    except (OSError, ValueError):
        return None


def _suite_rows(suite: _Suite, folder: Path) -> Iterator[tuple[str, TestStatus, str]]:
    file = Path(os.path.relpath(suite.name, folder)).as_posix()
    for case in suite.assertion_results:
        titles = filter(None, [file, *case.ancestor_titles, case.title])
        yield (
            "::".join(titles),
            _STATUSES.get(case.status, "skipped"),
            "".join((case.failure_messages or [])[:1]),
        )
    if suite.status == "failed" and all(case.status != "failed" for case in suite.assertion_results):
        yield file, "failed", suite.message
    elif not suite.assertion_results:
        yield file, "skipped", ""


def _read_spec(response: Response) -> list[Row] | None:
    """Its other output format is TAP."""
    if not response.printed.holds(r"^ℹ tests \d+$"):
        return None
    return without_groups(_spec_rows(response.printed.lines()))


def _spec_rows(lines: Iterable[str]) -> Iterator[Row]:
    groups: dict[int, str] = {}
    summary = False  # which repeats the failures
    for line in lines:
        summary = line.startswith("✖ failing tests") or (summary and not line.startswith("> "))
        if summary or not (test := re.match(r"( *)([▶✔✖﹣⚠]) (.*?)( \([\d.]+ms\))?( # .*)?$", line)):
            continue
        groups = {depth: name for depth, name in groups.items() if depth < len(test[1])}
        if test[2] == "▶":
            groups[len(test[1])] = test[3]
        else:
            status = "skipped" if test[5] else _STATUSES.get(test[2], "skipped")
            yield "::".join([*groups.values(), test[3]]), status


def _ask_bun(request: Request) -> dict[str, str]:
    """Bun names no test that passes when it takes its caller for an agent, unless AGENT denies that."""
    signs = ("bun.lock", "bun.lockb", "bunfig.toml")
    used = re.search(r"\bbun\b", request.command) or any((request.folder / name).exists() for name in signs)
    return {"AGENT": "0"} if used else {}


def _read_bun(response: Response) -> list[Row] | None:
    if not response.printed.holds(r"^Ran \d+ tests? across \d+ files?\."):
        return None
    return list(_bun_rows(response.printed.lines()))


def _bun_rows(lines: Iterable[str]) -> Iterator[Row]:
    file = ""  # and none in the summary, which repeats tests
    for line in lines:
        if heading := re.match(r"(?:::group::)?(\S.*\.[cm]?[jt]sx?):$", line):
            file = heading[1].replace("\\", "/")
        elif re.match(r"\d+ tests? (failed|skipped|todo):$|Ran \d+ tests? across", line):
            file = ""
        elif file and (
            test := re.match(r"(\((?:pass|fail|skip|todo)\)|[✓✗»✎]) (.*?)( \[[\d.]+m?s\])?$", line)
        ):
            yield "::".join([file, *test[2].split(" > ")]), _STATUSES.get(test[1], "skipped")
        elif file and line.startswith("# Unhandled error between tests"):
            yield file, "failed"


JEST_AND_VITEST = Runner(
    command=r"(?<![\w.-])(jest|vitest)(?![\w.-])",
    suites=_SUITES,
    ask=_ask,
    read=_read_json,
    causes=_causes,
    remember=_remember,
    unsettled=_unsettled,
)
NODE_TEST = Runner(command=r"\b(node|tsx)\b[^&|;]* --test\b", read=_read_spec)
BUN_TEST = Runner(ask=_ask_bun, read=_read_bun, last_resort=True, shares_state=True)
