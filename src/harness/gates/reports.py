"""Test ids, read from the files that runners write and from what they print."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Literal, cast

import msgspec

from harness.redaction import redact

Verdict = Literal["passed", "failed", "skipped"]
Tests = dict[str, Verdict]
"""By id: the file or package, any groups, and the name, joined by `::`."""
Rows = Iterator[tuple[str, Verdict]]
_VERDICTS: dict[str, Verdict] = {
    **dict.fromkeys(("passed", "PASS", "ok", "✔"), "passed"),
    **dict.fromkeys(("failed", "FAIL", "FAILED", "not ok", "✖"), "failed"),
}


def collect(reports: Iterable[Path], output: str, folder: Path) -> Tests | None:
    """Every test that a run reported; None when nothing reported."""
    found = [rows for file in reports if (rows := _read_file(file, folder)) is not None]
    for sign, read in _PRINTED:
        if re.search(sign, output, re.MULTILINE):
            found.append(_without_groups(read(output)))
    return _by_id([row for rows in found for row in rows], folder) if found else None


def _by_id(rows: list[tuple[str, Verdict]], folder: Path) -> Tests:
    names = [" ".join(name.replace(f"{folder}{os.sep}", "").split()) for name, _ in rows]
    together = "\n".join(names)
    if redact(together) != together:  # seldom, and one call for each name is slow
        names = list(map(redact, names))
    tests: Tests = {}
    seen: Counter[str] = Counter()
    for name, (_, verdict) in zip(names, rows, strict=True):
        seen[name] += 1
        tests[name if seen[name] == 1 else f"{name}[{seen[name]}]"] = verdict
    return tests


def _without_groups(rows: Rows) -> list[tuple[str, Verdict]]:
    """Drops each row that only sums up the rows beneath it."""
    found = list(rows)
    summed = {(name.rpartition("::")[0], v) for name, verdict in found for v in (verdict, "passed")}
    return [row for row in found if row not in summed]


def _read_file(file: Path, folder: Path) -> list[tuple[str, Verdict]] | None:
    from xml.etree import ElementTree

    try:
        if file.suffix == ".tests":
            pairs = (line.partition(" ") for line in file.read_text(encoding="utf-8").splitlines())
            return [(name, cast(Verdict, verdict)) for verdict, _, name in pairs]
        if file.suffix == ".json":
            return list(_jest(msgspec.json.decode(file.read_bytes()), folder))
        root = ElementTree.parse(file).getroot()
    except (OSError, LookupError, ValueError, ElementTree.ParseError):
        return None
    return list(_junit(root)) if root.tag in ("testsuite", "testsuites") else None


def _junit(root: Any) -> Rows:
    for case in root.iter("testcase"):
        tags = {child.tag for child in case}
        file, group, name = (case.get(key, "").replace("\\", "/") for key in ("file", "classname", "name"))
        module = file.removesuffix(".py").replace("/", ".")
        if file.endswith(".py") and module in (group or name):  # pytest repeats the file, with dots
            group, name = group.partition(module)[2].strip(".").replace(".", "::"), name if group else ""
        elif file.endswith(".py"):  # an inherited test, whose file is its base class's
            file = ""
        verdict: Verdict = (
            "failed" if tags & {"failure", "error"} else "skipped" if "skipped" in tags else "passed"
        )
        if file or group or name:
            yield "::".join(filter(None, (file, group, name))), verdict


def _jest(report: Any, folder: Path) -> Rows:
    for suite in report["testResults"]:
        file = Path(os.path.relpath(suite["name"], folder)).as_posix()
        cases = suite["assertionResults"]
        for case in cases:
            titles = filter(None, [file, *case["ancestorTitles"], case["title"]])
            yield "::".join(titles), _VERDICTS.get(case["status"], "skipped")
        if suite["status"] == "failed" and all(case["status"] != "failed" for case in cases):
            yield file, "failed"


def _go(output: str) -> Rows:
    # `-json` wraps each line of the usual output in an event, and interleaves the packages.
    events = re.findall(r'^\{.*"Package":"([^"]*)".*"Output":("(?:[^"\\]|\\.)*")', output, re.MULTILINE)
    text = "".join(msgspec.json.decode(line) for _, line in sorted(events, key=lambda e: e[0])) or output
    waiting: list[tuple[str, Verdict]] = []  # a package is named only after its tests
    for line in text.splitlines():
        if test := re.search(r"--- (PASS|FAIL|SKIP): (\S+) \(", line):
            waiting.append((test[2].replace("/", "::"), _VERDICTS.get(test[1], "skipped")))
        elif package := re.match(r"(ok  |FAIL)\t(\S+)", line):
            failed = package[1] == "FAIL"
            # A package that passed may still have printed the failures of tests that it ran itself.
            yield from ((f"{package[2]}::{name}", v) for name, v in waiting if failed or v != "failed")
            if failed and all(verdict != "failed" for _, verdict in waiting):
                yield package[2], "failed"
            waiting = []


def _cargo(output: str) -> Rows:
    target = ""
    for line in output.splitlines():
        if running := re.match(r"\s+Running .*[/\\](\S+)-[0-9a-f]{16}", line):
            target = running[1]
        elif test := re.match(r"test (.+?)(?: - should panic)? \.\.\. (ok|FAILED|ignored)", line):
            documented = re.match(r"(\S+) - (.*?) ?\(line \d+\)", test[1])
            name = f"{documented[1]}::{documented[2] or 'doc'}" if documented else f"{target}::{test[1]}"
            yield name, _VERDICTS.get(test[2], "skipped")


def _tap(output: str) -> Rows:
    groups: dict[int, str] = {}
    for line in output.splitlines():
        if group := re.match(r"( *)# Subtest: (.*)", line):
            groups[len(group[1])] = group[2]
        elif test := re.match(r"((?:    )*)(ok|not ok) \d+(?: -)? (.*?)( # (?i:SKIP|TODO).*)?$", line):
            outer = [name for depth, name in sorted(groups.items()) if depth < len(test[1])]
            yield "::".join([*outer, test[3]]), "skipped" if test[4] else _VERDICTS[test[2]]


def _node_spec(output: str) -> Rows:
    groups: dict[int, str] = {}
    summary = False  # which repeats the failures
    for line in output.splitlines():
        summary = line.startswith("✖ failing tests") or (summary and not line.startswith("> "))
        if summary or not (test := re.match(r"( *)([▶✔✖﹣⚠]) (.*?)( \([\d.]+ms\))?( # .*)?$", line)):
            continue
        groups = {depth: name for depth, name in groups.items() if depth < len(test[1])}
        if test[2] == "▶":
            groups[len(test[1])] = test[3]
        else:
            verdict = "skipped" if test[5] else _VERDICTS.get(test[2], "skipped")
            yield "::".join([*groups.values(), test[3]]), verdict


# The line that gives each runner away, and the reader of its output.
_PRINTED = (
    (r'^(ok  |FAIL|\?   )\t\S+|^\{"Time":.*"Action":', _go),
    (r"^running \d+ tests?$", _cargo),
    (r"^TAP version \d+$", _tap),
    (r"^ℹ tests \d+$", _node_spec),
)
