"""The variables that a gate sees: the user's, less whatever leads back to another checkout."""

import os
import sys
from pathlib import Path

from harness.git import REPOSITORY_VARIABLES, Repo

SCRIPTS = "Scripts" if sys.platform == "win32" else "bin"
_DROPPED = (
    *REPOSITORY_VARIABLES,
    *("VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT", "UV_PROJECT", "CARGO_TARGET_DIR", "OLDPWD", "INIT_CWD"),
    *("PYTEST_ADDOPTS", "PYTEST_CURRENT_TEST", "NODE_TEST_CONTEXT", "MAKEFLAGS", "FORCE_COLOR"),
)
# A harness that a gate starts is neither a person nor a part of our run.
GATE_MARK = "HARNESS_GATE"


def of(repo: Repo, folder: Path) -> dict[str, str]:
    env = {
        name: value
        for name, value in os.environ.items()
        if name not in _DROPPED and not name.startswith("HARNESS_")
    }
    return env | {GATE_MARK: "1", "NO_COLOR": "1"}
