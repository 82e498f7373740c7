"""Go, whose own program fetches dependencies and runs the checks."""

import re
import shutil
from collections import defaultdict
from collections.abc import Iterable, Iterator

import msgspec

from harness.ecosystems import ecosystem
from harness.ecosystems.ecosystem import (
    Ecosystem,
    Request,
    Response,
    Row,
    Runner,
    Site,
    TestStatus,
    without_groups,
)
from harness.ecosystems.survey import Recipe, Survey

GOLANGCI_SETTINGS = r"\.golangci\.\w+"
_STATUSES: dict[str, TestStatus] = {"PASS": "passed", "FAIL": "failed", "SKIP": "skipped"}


def _ask(request: Request) -> dict[str, str]:
    flags = {"GOFLAGS": f"{request.env.get('GOFLAGS', '')} -v -count=1".strip()}
    return flags if request.changed is None else flags | ecosystem.stand_before("go", request)


def _read(response: Response) -> list[Row] | None:
    if not response.printed.holds(r'^(ok  |FAIL|\?   )\t\S+|^\{"Time":.*"Action":'):
        return None
    return without_groups(_rows(response.printed.lines()))


def _rows(lines: Iterable[str]) -> Iterator[Row]:
    # A package is named only after its tests. `-json` wraps each line in an event, and interleaves packages.
    waiting: dict[str, list[Row]] = defaultdict(list)
    for line in lines:
        stream = ""
        if event := re.match(r'\{.*"Package":"([^"]*)".*"Output":("(?:[^"\\]|\\.)*")', line):
            try:
                stream, line = event[1], msgspec.json.decode(event[2])
            except msgspec.DecodeError:  # an overlong line, which was cut
                continue
        if test := re.search(r"--- (PASS|FAIL|SKIP): (\S+) \(", line):
            waiting[stream].append((test[2].replace("/", "::"), _STATUSES[test[1]]))
        elif package := re.match(r"(ok  |FAIL)\t(\S+)", line):
            failed, tests = package[1] == "FAIL", waiting.pop(stream, [])
            # A package that passed may still have printed the failures of tests that it ran itself.
            yield from ((f"{package[2]}::{name}", how) for name, how in tests if failed or how != "failed")
            if failed and all(status != "failed" for _, status in tests):
                yield package[2], "failed"


def _recipe(project: Survey) -> Recipe | None:
    if not project.matching(r".*\.go"):
        return None
    foreign = project.matching(r"(.*/)?(vendor|testdata)/.*\.go")
    # gofmt exits with 0 when it lists files, and with 2 on a fixture that is not meant to parse.
    format_check = "! gofmt -l . | grep ."
    if foreign:
        format_check = "! gofmt -l . 2>&1 | grep -Ev '(^|/)(vendor|testdata)/'"
    tagged = project.runs(r"-tags[= ]['\"]?integration")
    golangci = project.matching(GOLANGCI_SETTINGS) and shutil.which("golangci-lint")
    formatters = r"go ?fmt|gofumpt|goimports"
    in_golangci = re.search(formatters, project.text(*project.matching(GOLANGCI_SETTINGS)))
    vet = "go vet ./..." if project.enforces(r"\bvet\b|golangci") else ""
    gates = {
        "format": format_check if project.enforces(formatters + ("|golangci" if in_golangci else "")) else "",
        "lint": "golangci-lint run" if golangci else vet,
        "test": "go test ./..." if project.matching(r".*_test\.go") else "",
        "build": "go build -o /dev/null ./...",
        "integration": "go test -tags integration ./..." if tagged else "",
    }
    return Recipe(tool="go", source=["**/*.go"], gates=gates)


class Go(Ecosystem):
    code = (".go",)
    manifests = r"go\.(mod|sum|work)"
    commands = {"build": r"\bgo (build|install)\b", "lint": r"\b(go vet|gofmt|golangci-lint|staticcheck)\b"}
    runners = (Runner(command=r"\b(go test|gotestsum)\b", ask=_ask, read=_read),)
    fetched_on_demand = ("go.mod", "go.sum")
    offline = {"GOPROXY": "off"}

    def recipes(self, found: Survey) -> Iterable[tuple[str, Recipe | None]]:
        return ((each, _recipe(found.within(each))) for each in found.projects(("go.mod",), ("go.mod",)))

    def variables(self, site: Site, env: dict[str, str], *, sandboxed: bool, settled: bool) -> dict[str, str]:
        return {"GOCACHE": str(site.home / "go-cache")} if sandboxed else {}
