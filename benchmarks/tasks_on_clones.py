"""What the benchmarks on other people's projects share: a scratch clone that the harness has adopted."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from harness import globs
from harness.ecosystems import registry
from support.project import BIN, Project


def add_arguments(parser):
    parser.add_argument(
        "clone", help="It is not changed, but its code is run, so it must be one that you trust."
    )
    parser.add_argument("--gate", required=True, help="The test command.")
    parser.add_argument("--setup", default="")
    parser.add_argument(
        "--prepare", help="Run once in the clone, whose dependencies are borrowed without --setup."
    )
    parser.add_argument("--source", action="append", required=True)
    parser.add_argument(
        "--config", action="append", default=[], help="One more line, such as a package's gate."
    )


def cloned(given, scratch):
    # As after `uv tool install`: the harness's own Python and test tools are not on the PATH.
    (programs := Path(scratch, "programs")).mkdir()
    for program in BIN.glob("harness*"):
        (programs / program.name).symlink_to(program)
    os.environ |= {"TMPDIR": scratch, "PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"}
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    origin = Path(given.clone).absolute()
    project = Project(Path(scratch, origin.name))  # some tests expect their folder's name
    Project(scratch).git("clone", "--quiet", origin, project.path)
    project.git("config", "user.name", "Test")
    project.git("config", "user.email", "test@example.com")
    project.git("remote", "remove", "origin")
    project.write({".git/info/exclude": ".venv\nnode_modules\n.testmondata*\n"})
    if given.prepare:
        project.run("sh", "-c", given.prepare)
    return project


def adopt_at(project, commit, given):
    """The config joins that commit, so that the history holds no commit of ours."""
    keys = {"version": 1, "source": given.source, "setup": given.setup, "gates.test": given.gate}
    project.git("checkout", "--quiet", "--force", "-B", "main", commit)
    lines = [*(f"{key} = {json.dumps(value)}" for key, value in keys.items()), *given.config, ""]
    project.write({".harness/config.toml": "\n".join(lines)})
    project.git("add", "--force", ".harness/config.toml")
    project.git("commit", "--quiet", "--amend", "--no-edit")


def edited_source(project, commit, source):
    paths = project.git("diff", "--name-only", f"{commit}^", commit).splitlines()
    code = (path for path in paths if registry.is_code(path) and not registry.is_named_as_test(path))
    return [path for path in code if globs.covers(source, path)]


def timed(project, command):
    """The seconds of a shell line, and whether it passed."""
    started = time.perf_counter()
    done = subprocess.run(
        command, shell=True, cwd=project.path, capture_output=True, stdin=subprocess.DEVNULL
    )
    return time.perf_counter() - started, done.returncode == 0
