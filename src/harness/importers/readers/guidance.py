"""spec-kit's constitution and Kiro's steering files, which are only pointed out."""

from pathlib import Path

from harness.importers.work import LeftOut, Origin, Reading


def left_out(origin: Origin, path: Path) -> Reading:
    yield LeftOut("Standing guidance for agents", "Move what still applies to AGENTS.md.")
