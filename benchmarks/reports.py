"""Times `report`, `eval`, `stats` and `log` at two sizes or at a large one, with their peak memory.

Usage: python benchmarks/reports.py [--runs N]
"""

import argparse
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
from datetime import UTC, datetime, timedelta
from itertools import count, islice
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from timing import MEASURED

from report import sample
from support.project import BIN, Project

FILES = {".harness/config.toml": "version = 1\n"}
PLAIN = "import json\nfor line in open('.harness/logs/runs.jsonl'): json.loads(line)"


def timed(command, folder):
    """Wall seconds, CPU seconds and peak MB."""
    return tuple(map(float, subprocess.check_output([*MEASURED, *command], cwd=folder).split()))


def row(label, command, folder, runs):
    samples = [timed(command, folder) for _ in range(runs)]
    wall, cpu, peak = map(statistics.median, zip(*samples, strict=True))
    print(f"| {label} | {wall:.2f} | {cpu:.2f} | {peak:.0f} |", flush=True)


def eval_files(cases):
    files = {
        f"evals/golden/{n}.json": json.dumps({"input": f"q{n}", "expected": f"q{n}"}) for n in range(cases)
    }
    return files | {".harness/config.toml": 'version = 1\n[evals]\ncommand = "cat"\n'}


def million_events(project):
    chance, start = random.Random(1), datetime.now(UTC) - timedelta(days=600)
    tasks = (sample.events_of(f"task-{n:06}", start + timedelta(minutes=15 * n), chance) for n in count())
    project.write({".harness/logs/runs.jsonl": ""})
    with (project.path / ".harness/logs/runs.jsonl").open("w") as file:
        for event in islice((event for task in tasks for event in task), 1_000_000):
            file.write(json.dumps(event, separators=(",", ":")) + "\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    runs = parser.parse_args().runs
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, ".gitconfig").write_text("[user]\nname = Benchmark\nemail = benchmark@example.com\n")
        os.environ["HOME"] = os.environ["TMPDIR"] = scratch
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        print("| Command | Wall s | CPU s | Peak MB |\n|---|---|---|---|")
        for label, sizes in (
            ("100 tasks: 90 landed, 5 on branches, 5 drafts", (90, 5, 5)),
            ("1,000 tasks: 900 landed, 50 on branches, 50 drafts", (900, 50, 50)),
            ("1,000 tasks: all on branches", (1, 999)),
        ):
            project = Project.create(Path(scratch, str(sizes[0])), FILES)
            sample.fill(project, *sizes, lines=100)
            row(f"`report`, {label}", [BIN / "harness", "report"], project.path, runs)
        for cases in (100, 1000):
            project = Project.create(Path(scratch, f"evals-{cases}"), eval_files(cases))
            for words in ("eval --fresh", "eval"):
                label = f"`{words}`, {cases:,} cases answered by `cat`"
                row(label, [BIN / "harness", *words.split()], project.path, runs)
        project = Project.create(Path(scratch, "logs"), FILES)
        million_events(project)
        row("`json.loads` on each of a million events", [sys.executable, "-c", PLAIN], project.path, runs)
        for words in (
            "stats",
            "stats --json",
            "log",
            "log --task task-000007",
            "log --all --json",
            "log --all",
        ):
            row(f"`{words}`", [BIN / "harness", *words.split()], project.path, runs)


if __name__ == "__main__":
    main()
