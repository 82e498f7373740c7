"""`harness graph` beside npm's @colbymchenry/codegraph: a cold index, a one-file update and a query.

Both run as a user would run them, in turn, on copies of the same project. CodeGraph's telemetry is off.
A second table times each of our questions on the project's most central code, against the limit for a
command that only reads: 1.5 times `git status`, and 150 ms.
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
from contextlib import suppress
from pathlib import Path
from statistics import median

import graph_projects as projects
import psutil

from harness.ecosystems.registry import is_named_as_test
from harness.git.repo import Repo
from harness.graph import index, store
from harness.graph.calls import Graph

HARNESS = Path(sys.executable).with_name("harness")
QUIET = ("DO_NOT_TRACK", "CODEGRAPH_NO_DAEMON", "CODEGRAPH_NO_UPDATE_CHECK", "CODEGRAPH_NO_DOWNLOAD")


def start(command, folder, home):
    env = {"PATH": os.environ["PATH"], "HOME": str(home), "CODEGRAPH_TELEMETRY": "0"}
    env |= dict.fromkeys(QUIET, "1")
    return subprocess.Popen(command, cwd=folder, env=env, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)


def total_megabytes(command, folder, home):
    """The peak of a command and its children together. Watching costs time, so this run is not timed."""
    child, peak = start(command, folder, home), 0
    while child.poll() is None:
        with suppress(psutil.Error):
            process = psutil.Process(child.pid)
            peak = max(peak, sum(each.memory_info().rss for each in (process, *process.children(True))))
        time.sleep(0.01)
    return peak / 2**20


def measured(command, folder, home):
    """CPU and wall seconds of a command with the children that it waits for, and the largest one's MB."""
    started = time.perf_counter()
    child = start(command, folder, home)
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
            if not is_named_as_test(path)
            for each in found.facts(path).definitions
            if each.kind == "function" and each.name[:1].isalpha() and found.files_that("uses", each.name)
        ]

    return random.Random(0).sample(index.ask(Repo.at(folder), functions), count)


def central(folder):
    """The classes that most files extend, with their constructors, and the functions that most files use."""

    def pick(found):
        graph = Graph(found)
        product = [
            each for path in found.languages if not is_named_as_test(path) for each in graph.in_file(path)
        ]

        def top(kind, verb):
            by_name = {
                graph.definition(e).name: e
                for e in product
                if graph.kind(e) == kind and not graph.is_property(e)
            }
            names = sorted(by_name, key=lambda name: (-len(found.files_that(verb, name)), name))[:3]
            return [
                max(graph.named(name), key=lambda each: (each in product, len(graph.callers(each))))
                for name in names
            ]

        classes = top("class", "extends")
        made = [each for one in classes for each in sorted(graph.constructor(one)) if each.form == "def"]
        return [(each.path, graph.label(each)) for each in (*classes, *made, *top("function", "uses"))]

    return index.ask(Repo.at(folder), pick)


def heavy(project, folder, home, places):
    """Each question at its slowest over the central code."""
    names = list(dict.fromkeys(f"{path}:{label}" for path, label in places))
    paths = sorted({path for path, _ in places})
    questions = {
        **dict.fromkeys(("def", "callers", "callees", "impact"), names),
        "outline": [*paths, "."],
        "affected": paths,
        "cycles": [None],
        "untested": [None],
    }

    def typical(command):
        return [
            median(column)
            for column in zip(*(measured(command, folder, home) for _ in range(3)), strict=True)
        ]

    limit = 1.5 * typical(["git", "status"])[1] + 0.15
    for question, subjects in questions.items():
        asked = [[question, *filter(None, [subject])] for subject in subjects]
        timed = [(typical([HARNESS, "graph", *words]), words) for words in asked]
        (cpu, wall, megabytes), words = max(timed, key=lambda each: each[0][1])
        figures = f"{cpu:.2f} s | {wall:.2f} s | {wall / limit:.1f} of {limit:.2f} s | {megabytes:.0f} MB"
        yield f"| {project} | `{' '.join(words)}` | {figures} |"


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

    def forget():
        store.location(Repo.at(ours)).unlink(missing_ok=True)
        shutil.rmtree(theirs / ".codegraph", ignore_errors=True)

    forget()
    peaks = (
        total_megabytes([HARNESS, "graph", "index"], ours, work),
        total_megabytes([peer, "init"], theirs, work),
    )
    for _ in range(options.cold):
        forget()
        both("cold index", ["index"], ["init"])
    # In another process: a child's peak memory starts from its parent's.
    with ProcessPoolExecutor(1) as pool:
        drawn = pool.submit(subjects, ours, options.samples).result()
        places = pool.submit(central, ours).result()
    for name, _ in drawn:
        both("query", ["callers", name], ["callers", name])
    heavy_rows = list(heavy(project, ours, work, places))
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
            cells.append(f"{peaks[0]:.0f} / {peaks[1]:.0f} MB")
        else:
            cells.append(
                "slowest " + " / ".join(f"{max(p[side][1] for p in pairs):.2f}" for side in (0, 1)) + " s"
            )
        print(f"| {project} | {step} | {' | '.join(cells)} |", flush=True)
    return heavy_rows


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
        rows = []
        for number, project in enumerate(options.projects):
            rows += compare(project, Path(scratch, str(number)), peer, options)
        print("\n| Project | Slowest question | CPU | Wall | Times the limit | Memory |")
        print("|---" * 6 + "|")
        print(*rows, sep="\n")


if __name__ == "__main__":
    main()
