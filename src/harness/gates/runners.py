"""Asks each test runner for a report, through the environment."""

import os
import re
import shlex
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

import msgspec

from harness.gates.export.environment import PROBES


def asking(env: dict[str, str], reports: Path, only: Sequence[str], *, rust: bool) -> dict[str, str]:
    """`env` with requests that reach a runner through make, npm, uv or a script."""
    junit = shlex.quote(f"--junitxml={reports / 'pytest.xml'}")
    probe = msgspec.json.encode(str(PROBES / "probe.cjs")).decode()
    env = env | {
        "HARNESS_GATE_REPORTS": str(reports),
        "HARNESS_GATE_ONLY": "\n".join(only),
        "PYTEST_ADDOPTS": f"{junit} -o junit_family=xunit1 --continue-on-collection-errors",
        "NODE_OPTIONS": f"{env.get('NODE_OPTIONS', '')} --require {probe}".strip(),
        "GOFLAGS": f"{env.get('GOFLAGS', '')} -v -count=1".strip(),
    }
    if rust and sys.platform != "win32" and (cargo := shutil.which("cargo", path=env["PATH"])):
        (reports / "bin").mkdir()
        Path(shutil.copyfile(PROBES / "cargo.sh", reports / "bin" / "cargo")).chmod(0o755)
        env |= {"HARNESS_GATE_CARGO": cargo, "PATH": f"{reports / 'bin'}{os.pathsep}{env['PATH']}"}
    return env


def suite_of(path: str) -> str:
    """The file that pytest, jest or vitest can run on its own to try `path`; empty when there is none."""
    path = re.sub(r"__snapshots__/(.*)\.snap$", r"\1", path)
    return path if re.search(r"(^|/)test_[^/]*\.py$|_test\.py$|\.(test|spec)\.[cm]?[jt]sx?$", path) else ""
