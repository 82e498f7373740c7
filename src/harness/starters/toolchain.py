"""Whether the programs that a plan runs are there, asked before anything is written."""

import re
import shutil
import subprocess

from harness.errors import HarnessError
from harness.starters.plans import Plan

_WHERE_FROM = {
    "npx": "Node.js",
    "npm": "Node.js",
    "node": "Node.js",
    "go": "Go",
    "gofmt": "Go",
    "cargo": "Rust",
    "cargo-clippy": "Clippy (`rustup component add clippy`)",
    "rustfmt": "rustfmt (`rustup component add rustfmt`)",
}
_VERSION_ARGUMENT = {"go": "version"}
# The others are run, for their version or because rustup puts stand-ins on PATH for what it lacks.
_NOT_RUN = ("gofmt", "npx", "npm", "pnpm")


class MissingToolchain(HarnessError):
    failure_class = "environment"


def require(plan: Plan) -> None:
    lacking = {program: why for program, lowest in plan.needs.items() if (why := _lack(program, lowest))}
    if lacking:
        wanted = dict.fromkeys(_WHERE_FROM.get(program, program) for program in lacking)
        raise MissingToolchain(
            f"Plan {plan.letter} needs {'; '.join(lacking.values())}. Nothing was written.",
            f"Install {', '.join(wanted)}, then run the same command again.",
            guard="toolchain",
        )


def _lack(program: str, lowest: str) -> str:
    wanted = f"{program} {lowest} or newer" if lowest else program
    path = shutil.which(program)
    if not path:
        return f"{wanted}, which is not on PATH"
    if program in _NOT_RUN:
        return ""
    done = subprocess.run(
        [path, _VERSION_ARGUMENT.get(program, "--version")],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
    )
    version = re.search(r"\d+(\.\d+)+", done.stdout)
    if done.returncode or not version:
        return f"{wanted}, but {path} does not run"
    return f"{wanted}, but {path} is {version[0]}" if _numbers(version[0]) < _numbers(lowest) else ""


def _numbers(version: str) -> list[int]:
    return [int(part) for part in re.findall(r"\d+", version)]
