"""Which lines did not run, by the LCOV and Cobertura files that a gate has written."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

NAMES = r"(?i)(lcov|cov(erage)?)[^/]*\.(info|dat|xml)$|\.lcov$|cobertura[^/]*\.xml$"
_ROWS = (
    rb'(?m)^SF:(?P<file>.*?)\r?$|<class\b[^>]*\bfilename="(?P<xml>[^"]*)"'
    rb'|^DA:(?P<line>\d+),(?P<count>\d+)|<line\b(?=[^>]*\bnumber="(?P<number>\d+)")[^>]*\bhits="(?P<hits>\d+)"'
)


def read(reports: Iterable[Path], folder: Path) -> dict[str, list[int]]:
    """By each source file as the reports name it. A line has run if any of them says so."""
    lines: dict[str, dict[int, bool]] = {}
    for name, line, ran in (row for report in reports for row in _rows(report)):
        own = lines.setdefault(
            name.replace("\\", "/").removeprefix(f"{folder.as_posix()}/").removeprefix("./"), {}
        )
        own[line] = own.get(line, False) or ran
    return {name: [line for line, ran in own.items() if not ran] for name, own in lines.items()}


def _rows(report: Path) -> Iterator[tuple[str, int, bool]]:
    name = ""
    for row in re.finditer(_ROWS, report.read_bytes()):
        if row["line"] or row["number"]:
            yield name, int(row["line"] or row["number"]), int(row["count"] or row["hits"]) > 0
        else:
            name = (row["file"] or row["xml"] or b"").decode(errors="replace")


def lines_of(unrun: dict[str, list[int]], path: str) -> list[int] | None:
    """A report may name a file from any folder above it. None when no report has it."""
    parts = path.split("/")
    return next((unrun[name] for at in range(len(parts)) if (name := "/".join(parts[at:])) in unrun), None)
