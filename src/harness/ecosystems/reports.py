"""The formats in which more than one runner names its tests: JUnit XML, TAP, and that of our own probes."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import cast
from xml.parsers import expat

from harness.ecosystems.ecosystem import Response, Row, Runner, TestStatus, without_groups

Tag = tuple[str, str, dict[str, str]]
"""An element's parent, its name and its attributes."""
_TAP_VERSION = r"^TAP version \d+$"
_TAP_POINT = (
    r"((?:    )*)(ok|not ok)(?: (\d+)\b|(?= - ))(?: -)? ?(.*?)(?:( ?# (?i:SKIP|TODO).*)| # time=.*)?$"
)


def tags(file: Path, roots: tuple[str, ...]) -> list[Tag] | None:
    """None unless it is XML with such a root. The text is left out, as it can hold all that tests printed."""
    found: list[Tag] = []
    open_tags = [""]

    def opened(tag: str, attributes: dict[str, str]) -> None:
        if not found and tag not in roots:
            raise ValueError(tag)
        found.append((open_tags[-1], tag, attributes))
        open_tags.append(tag)

    parser = expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler = opened, lambda tag: open_tags.pop()
    try:
        with file.open("rb") as stream:
            parser.ParseFile(stream)
    except (OSError, LookupError, ValueError, expat.ExpatError):
        return None
    return found


def xml_reader(
    suffix: str, roots: tuple[str, ...], rows: Callable[[list[Tag]], list[Row]]
) -> Callable[[Response], list[Row] | None]:
    def read(response: Response) -> list[Row] | None:
        parsed = (tags(file, roots) for file in response.reports if file.suffix == suffix)
        found = [rows(each) for each in parsed if each]
        return [row for each in found for row in each] if found else None

    return read


def _junit(found: list[Tag]) -> list[Row]:
    rows: list[Row] = []
    for parent, tag, attributes in found:
        if tag == "testcase":  # ctest and GoogleTest mark a disabled test by this attribute alone
            ran = attributes.get("status") not in ("disabled", "notrun")
            rows.append((_junit_id(attributes), "passed" if ran else "skipped"))
        elif parent == "testcase" and tag in ("failure", "error"):
            # PHPUnit 9 writes an error for a test that it only finds risky, and passes the run.
            if not attributes.get("type", "").endswith("RiskyTestError"):
                rows[-1] = (rows[-1][0], "failed")
        elif parent == "testcase" and tag == "skipped" and rows[-1][1] == "passed":
            rows[-1] = (rows[-1][0], "skipped")
    return [row for row in rows if row[0]]


def _junit_id(attributes: dict[str, str]) -> str:
    file, group, name = (attributes.get(key, "").replace("\\", "/") for key in ("file", "classname", "name"))
    module = file.removesuffix(".py").replace("/", ".")
    if file.endswith(".py") and module in (group or name):  # pytest repeats the file, with dots
        group, name = group.partition(module)[2].strip(".").replace(".", "::"), name if group else ""
    elif file.endswith(".py"):  # an inherited test, whose file is its base class's
        file = ""
    return "::".join(filter(None, (file, group, name)))


def _read_tap(response: Response) -> list[Row] | None:
    return without_groups(_tap(response)) if response.printed.holds(_TAP_VERSION) else None


def _read_bare_tap(response: Response) -> list[Row] | None:
    """Before version 13 there was no version line, and bats and Perl still print none."""
    return (without_groups(_tap(response)) or None) if response.printed.holds(r"^1\.\.\d+$") else None


def _tap(response: Response) -> Iterator[Row]:
    # tape, known by its summary, numbers assertions and names their test in a comment above them.
    is_tape = response.printed.holds(r"^# pass  \d+$")
    groups: dict[int, str] = {}
    heading: list[str] = []
    for line in response.printed.lines():
        if group := re.match(r"( *)# Subtest: (.*)", line):
            groups[len(group[1])] = group[2]
        elif is_tape and line.startswith("# SKIP "):
            yield line.removeprefix("# SKIP "), "skipped"
        elif is_tape and line.startswith("# "):
            heading = [line.removeprefix("# ")]
        elif test := re.match(_TAP_POINT, line):
            outer = [name for depth, name in sorted(groups.items()) if depth < len(test[1])]
            status: TestStatus = "skipped" if test[5] else "passed" if test[2] == "ok" else "failed"
            # AVA puts the file before a title, but only once there are several files.
            yield "::".join([*heading, *outer, *(test[4] or f"test {test[3]}").split(" › ")]), status


def _results(response: Response) -> list[list[str]] | None:
    """A probe gives a line for each test: its status, its id and why it failed, with tabs between them."""
    texts = [file.read_text("utf-8", "replace") for file in response.reports if file.suffix == ".results"]
    rows = [line.split("\t") for text in texts for line in text.split("\n")]
    return [row for row in rows if len(row) == 3] if texts else None


def _read_results(response: Response) -> list[Row] | None:
    rows = _results(response)
    return None if rows is None else [(test, cast(TestStatus, status)) for status, test, _ in rows]


def _causes(response: Response) -> dict[str, str]:
    return {test: cause for status, test, cause in _results(response) or () if status == "failed"}


JUNIT = Runner(read=xml_reader(".xml", ("testsuite", "testsuites"), _junit))
TAP = Runner(read=_read_tap)
BARE_TAP = Runner(read=_read_bare_tap, last_resort=True)
RESULTS = Runner(read=_read_results, causes=_causes, shares_state=True)
