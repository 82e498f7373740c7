""".NET. `dotnet test` restores and builds what it needs, and its logger writes `.trx`."""

import posixpath
import re
import shlex
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from harness.ecosystems import reports
from harness.ecosystems.ecosystem import Ecosystem, Request, Response, Row, Runner, TestStatus
from harness.ecosystems.survey import Recipe, Survey

_PROJECTS = (".csproj", ".fsproj", ".vbproj")
_IS_TEST_PROJECT = r"(?i)Microsoft\.NET\.Test\.Sdk|<IsTestProject>true|\"(xunit|nunit|mstest|tunit)\b"
_STATUSES: dict[str, TestStatus] = {
    **dict.fromkeys(("Passed", "PassedButRunAborted", "Warning"), "passed"),
    **dict.fromkeys(("Failed", "Error", "Timeout", "Aborted"), "failed"),
}
_SUITES = r"(^|/)\w*[a-z0-9]Tests?\.cs$"
_MAX_CALLS = 8


def _ask(request: Request) -> dict[str, str]:
    """MSBuild takes a variable as a property. The results' folder stays, as coverage is written there too."""
    found = {"VSTestLogger": ";".join(filter(None, [request.env.get("VSTestLogger"), "trx"]))}
    classes = [Path(file).stem for file in request.only if re.search(_SUITES, file)]
    # A part of the tests would miss any threshold of coverage.
    if classes and "VSTestTestCaseFilter" not in request.env and "Threshold" not in request.command:
        found["VSTestTestCaseFilter"] = "|".join(f"FullyQualifiedName~{name}" for name in classes)
    return found


def _read(response: Response) -> list[Row] | None:
    """A report names no file. Where just one is called after a test's class, the id begins with that."""
    if not (rows := reports.xml_reader(".trx", ("TestRun",), _trx)(response)):
        return rows
    files = defaultdict[str, list[str]](list)
    for file in response.folder.rglob("*Test*.cs"):
        if re.search(_SUITES, path := file.relative_to(response.folder).as_posix()):
            files[file.stem].append(path)

    def placed(test: str) -> str:
        outermost_class = test.partition("::")[0].partition("+")[0].rpartition(".")[2]
        found = files[outermost_class]
        return f"{found[0]}::{test}" if len(found) == 1 else test

    return [(placed(test), status) for test, status in rows]


def _trx(tags: list[reports.Tag]) -> list[Row]:
    classes, test = {}, ""
    for _, tag, attributes in tags:
        if tag == "UnitTest":
            test = attributes.get("id", "")
        elif tag == "TestMethod":
            classes[test] = attributes.get("className", "").partition(",")[0]
    rows = []
    for result in (attributes for _, tag, attributes in tags if tag == "UnitTestResult"):
        # Some frameworks put the class before a test's name, and some do not.
        group = classes.get(result.get("testId", ""), "")
        name = result.get("testName", "").removeprefix(f"{group}.")
        rows.append(
            ("::".join(filter(None, (group, name))), _STATUSES.get(result.get("outcome", ""), "skipped"))
        )
    return sorted(rows, key=lambda row: row[0])


def _recipe(found: Survey, projects: list[str]) -> Recipe | None:
    tested = [
        path for path in projects if found.is_test(path) or re.search(_IS_TEST_PROJECT, found.text(path))
    ]
    folders = found.folders_with(*map(posixpath.basename, projects))
    products = [path for path in projects if path not in tested and posixpath.dirname(path) in folders]
    if not products:
        return None
    solutions = sorted(
        found.matching(r"([^/]+/){0,2}[^/]+\.slnx?"), key=lambda path: (path.count("/"), len(path))
    )

    def for_each(verb: str, paths: list[str], flags: str = "") -> str:
        targets = (solutions[:1] or paths[:_MAX_CALLS]) if paths else []
        return " && ".join(f"dotnet {verb} {shlex.quote(path)}{flags}" for path in targets)

    gates = {
        "format": for_each("format", products, " --verify-no-changes") if found.runs("dotnet format") else "",
        "test": for_each("test", tested),
        "build": for_each("build", products),
    }
    if "Microsoft.Testing.Platform" in found.text("global.json"):  # that `dotnet test` takes no bare path
        gates["test"] = gates["test"].replace(
            "dotnet test", f"dotnet test --{'solution' if solutions else 'project'}"
        )
    source = [f"{posixpath.dirname(path)}/**".lstrip("/") for path in products]
    return Recipe(tool="dotnet", source=source, gates=gates)


class Dotnet(Ecosystem):
    code = (".cs", ".fs", ".vb")
    tests = r"[a-z0-9]Tests?\.(cs|fs|vb)$|(^|/)[\w.]+\.(\w*Tests|Specs)/|\.verified\.\w+$"
    # A solution says which test projects run, and those refer to the source's projects themselves.
    runner_files = r"\.(slnx?|slnf|runsettings)$|(^|/)(xunit\.runner|testconfig)\.json$"
    manifests = (
        r"[^/]*\.(cs|fs|vb)proj|Directory\.(Build|Packages)\.props|packages\.lock\.json|global\.json"
        r"|(?i:nuget\.config)"
    )
    commands = {"build": r"\bdotnet build\b", "lint": r"\bdotnet (format|csharpier)\b"}
    runners = (
        Runner(command=r"\bdotnet (vs)?test\b", suites=_SUITES, ask=_ask, read=_read, shares_state=True),
    )
    by_products = r"obj|bin/(Debug|Release)|TestResults|\.vs"

    def recipes(self, found: Survey) -> Iterator[tuple[str, Recipe | None]]:
        if projects := [path for path in found.paths if path.endswith(_PROJECTS)]:
            yield "", _recipe(found, projects)
