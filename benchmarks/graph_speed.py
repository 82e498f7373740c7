"""`harness graph` beside npm's @colbymchenry/codegraph: a cold index, a one-file update and a query.

Both run as a user would run them, in turn, on copies of the same project. CodeGraph's telemetry is off.
It needs Linux or macOS, for a child's resource usage.

    python benchmarks/graph_speed.py pypi:django==5.2.20 pypi:flask==3.1.3 npm:zod@4.6.7
"""

import argparse
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median

import graph_projects as projects

from harness.git import Repo
from harness.graph import index, store
from harness.graph.languages import serves_tests

HARNESS = Path(sys.executable).with_name("harness")
QUIET = ("DO_NOT_TRACK", "CODEGRAPH_NO_DAEMON", "CODEGRAPH_NO_UPDATE_CHECK", "CODEGRAPH_NO_DOWNLOAD")


def measured(command, folder, home):
    """CPU seconds, wall seconds and peak MB of a command and the children that it waits for."""
    env = {"PATH": os.environ["PATH"], "HOME": str(home), "CODEGRAPH_TELEMETRY": "0"} | dict.fromkeys(
        QUIET, "1"
    )
    started = time.perf_counter()
    child = subprocess.Popen(
        command, cwd=folder, env=env, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        sys.exit(f"{command} exited with {child.returncode}")
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return usage.ru_utime + usage.ru_stime, time.perf_counter() - started, megabytes


def subjects(folder, count):
    """Functions of the product that something calls, drawn with a fixed seed, each with its file."""

    def functions(found):
        return [
            (each.name, path)
            for path in sorted(found.languages)
            if not serves_tests(path)
            for each in found.facts(path).definitions
            if each.kind == "function" and each.name[:1].isalpha() and found.files_that("uses", each.name)
        ]

    return random.Random(0).sample(index.ask(Repo.at(folder), functions), count)


def compare(project, work, peer, options):
    ours = projects.checkout(project, work / "ours")
    theirs = shutil.copytree(ours, work / "theirs")
    time.sleep(1)  # git reads a file again while it is as new as the index
    for folder in (ours, theirs):
        projects.run("git", "status", folder=folder)
    runs = defaultdict(list)

    def both(step, our_words, their_words):
        runs[step].append(
            (
                measured([HARNESS, "graph", *our_words], ours, work),
                measured([peer, *their_words], theirs, work),
            )
        )

    for _ in range(options.cold):
        store.location(Repo.at(ours)).unlink(missing_ok=True)
        shutil.rmtree(theirs / ".codegraph", ignore_errors=True)
        both("cold index", ["index"], ["init"])
    # In another process: a child's peak memory starts from its parent's.
    with ProcessPoolExecutor(1) as pool:
        drawn = pool.submit(subjects, ours, options.samples).result()
    for name, _ in drawn:
        both("query", ["callers", name], ["callers", name])
    for number, (_, path) in enumerate(drawn):
        added = f"def added_{number}(): pass" if path.endswith(".py") else f"function added_{number}() {{}}"
        for folder in (ours, theirs):
            with open(folder / path, "a") as file:
                file.write(f"\n{added}\n")
        both("one-file update", ["index"], ["sync"])
    for step, pairs in runs.items():
        cells = []
        for column in (0, 1):
            mine, other = (median(pair[side][column] for pair in pairs) for side in (0, 1))
            cells.append(f"{mine:.3f} / {other:.3f} s, {other / mine:.1f}x")
        if step == "cold index":
            cells.append(" / ".join(f"{max(pair[side][2] for pair in pairs):.0f}" for side in (0, 1)) + " MB")
        else:
            cells.append(
                "slowest " + " / ".join(f"{max(p[side][1] for p in pairs):.2f}" for side in (0, 1)) + " s"
            )
        print(f"| {project} | {step} | {' | '.join(cells)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("projects", nargs="+", help="a folder, pypi:NAME==VERSION or npm:NAME@VERSION")
    parser.add_argument("--peer", default="@colbymchenry/codegraph@1.6.1")
    parser.add_argument("--cold", type=int, default=3, help="cold indexes of each project")
    parser.add_argument("--samples", type=int, default=15, help="queries and updates of each project")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        peer = projects.npm_package(Path(scratch), options.peer) / ".bin" / "codegraph"
        print("| Project | Step (median) | CPU: harness / CodeGraph | Wall | |\n|---|---|---|---|---|")
        for number, project in enumerate(options.projects):
            compare(project, Path(scratch, str(number)), peer, options)


if __name__ == "__main__":
    main()
