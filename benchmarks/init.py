"""Times `harness init`, `doctor` and the hooks' fire-once check, beside a bare interpreter.

Usage: python benchmarks/init.py [--runs N] [--files N ...]
"""

import argparse
import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HARNESS = Path(sys.executable).with_name("harness")
MANIFEST = '[project]\nname = "a"\n[dependency-groups]\ndev = ["pytest", "ruff"]\n'
JOB = """
  test-{number}:
    runs-on: ubuntu-latest
    services:
      db:
        image: postgres:16
        ports: ["5432:5432"]
    env:
      DATABASE_URL: postgres://postgres@localhost:5432/postgres
    steps:
      - uses: actions/checkout@v4
      - run: pip install . --group dev
      - run: ruff check .
      - run: alembic upgrade head
      - run: pytest --cov
"""
WORKFLOW = "on: pull_request\njobs:" + "".join(JOB.format(number=number) for number in range(6))
# In a process of its own, so that the import is timed too, as it is in a hook.
ONCE = """
import os, sys, time, harness
began = time.perf_counter()
from harness.setup.fire_once import is_first
is_first(sys.argv[1], "project", os.urandom(2000))
print(time.perf_counter() - began)
"""


def make_repository(root, files):
    for number in range(files):
        path = root / f"src/package{number // 50}/module{number}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("")
    (root / "pyproject.toml").write_text(MANIFEST)
    (root / ".github/workflows").mkdir(parents=True)
    (root / ".github/workflows/ci.yml").write_text(WORKFLOW)
    subprocess.run("git init -q && git add -A && git commit -qm Begin", shell=True, cwd=root, check=True)


def timed(command, folder):
    """Wall and CPU seconds."""
    before, began = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    subprocess.run(command, cwd=folder, stdout=subprocess.DEVNULL, check=True)
    wall, after = time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN)
    return wall, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def measure(root, runs):
    # In this order: the commands that only read come after the `init --commit` that they look at.
    commands = {
        "python -c pass": [sys.executable, "-c", "pass"],
        "git status": ["git", "status"],
        "init": [HARNESS, "init"],
        "init --commit": [HARNESS, "init", "--commit"],
        "doctor --no-gates": [HARNESS, "doctor", "--no-gates"],
        "update --dry-run": [HARNESS, "update", "--dry-run"],
    }
    samples = {name: [] for name in commands}
    start = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=root, text=True).strip()
    for _ in range(runs + 1):  # the first round warms the caches
        for name, command in commands.items():
            if name.startswith("init"):
                undo = f"git reset -q --hard {start} && git clean -qxdf"
                subprocess.run(undo, shell=True, cwd=root, check=True)
            samples[name].append(timed(command, root))
    return {
        name: [statistics.median(part) for part in zip(*rows[1:], strict=True)]
        for name, rows in samples.items()
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=9)
    parser.add_argument("--files", type=int, nargs="+", default=[200, 5_000, 50_000])
    runs, sizes = (options := parser.parse_args()).runs, options.files
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, ".gitconfig").write_text("[user]\nname = Benchmark\nemail = benchmark@example.com\n")
        os.environ["HOME"] = scratch
        # No host is on this PATH: `doctor` would start Codex to ask it, and time that too.
        programs = Path(scratch, "bin")
        programs.mkdir()
        for program in (shutil.which("git"), HARNESS.with_name("harness-hook")):
            (programs / Path(program).name).symlink_to(program)
        (programs / "python3").symlink_to(sys.executable)  # the detected gates name it
        os.environ["PATH"] = str(programs)
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        print("| Files | Command | Wall ms | CPU ms | CPU, times the interpreter |\n|---|---|---|---|---|")
        for files in sizes:
            make_repository(root := Path(scratch, str(files)), files)
            medians = measure(root, runs)
            for name, (wall, cpu) in medians.items():
                ratio = cpu / medians["python -c pass"][1]
                print(f"| {files:,} | `{name}` | {wall * 1000:.0f} | {cpu * 1000:.0f} | {ratio:.1f} |")
        seconds = [
            float(subprocess.check_output([sys.executable, "-c", ONCE, scratch])) for _ in range(runs * 3)
        ]
        print(f"\nThe fire-once check, with its import: {statistics.median(seconds) * 1000:.2f} ms")


if __name__ == "__main__":
    main()
