"""Coverage and mutants beside other mutation tools, on real commits and on the same with hollow tests.

Run: python benchmarks/mutation_peers.py CLONE --gate COMMAND --prepare COMMAND --source FOLDER/** --peer NAME
`--prepare` must install the peers too, into .venv or node_modules. Each of the newest commits that edit
source and add assertions is measured twice: as it is, and with those assertions made to check nothing. A tool
finds that planted gap if it then names a mutant or a line that it did not name before. Every tool gets one
worker and nothing stored. One line of JSON is printed for each commit, and `--summary FILE...` gives a table.
"""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path

from tasks_on_clones import add_arguments, adopt_at, cloned, edited_source

from harness.checks import gates
from harness.checks.proof import syntax, untested
from harness.ecosystems import registry
from harness.git.repo import Repo
from harness.lab.spent import described
from harness.tasks import checking, standing

PEERS = {
    "catchscore": "catchscore --jobs 1 --json > {report}",
    "fermut": "fermut coverage --source {source} --tests {tests} && "
    "fermut run {source} --tests {tests} --since HEAD --jobs 1 --no-fail --stryker {report}",
    "irradiate": "irradiate run {source} --tests-dir {tests} --diff HEAD --workers 1 "
    "--report json -o {report}",
    "stryker": "stryker run --testRunner vitest --concurrency 1 --reporters json --mutate {lines} && "
    "mv reports/mutation/mutation.json {report}",
}
PLAIN, PROOF, WITH_GATE, WHOLE = "plain run", "coverage and mutants", "the same, with the gate", "whole check"


@contextmanager
def clock(into):
    """Adds the wall and the CPU seconds, of this process and of all that it waits for."""
    wall, cpu = time.perf_counter(), sum(os.times()[:4])
    yield
    into["wall"] = into.get("wall", 0) + time.perf_counter() - wall
    into["cpu"] = into.get("cpu", 0) + sum(os.times()[:4]) - cpu


def check_here():
    """What `finish` would run, in this process, so that its parts can be timed."""
    times = {PROOF: {}, WITH_GATE: {}}

    def timed(check, *parts):
        def run(work, lab):
            with clock(taken := {}):
                outcome = check(work, lab)
            for part in parts:
                times[part] = {unit: times[part].get(unit, 0) + taken[unit] for unit in taken}
            return outcome

        return run

    gates.check, untested.check = timed(gates.check, WITH_GATE), timed(untested.check, PROOF, WITH_GATE)
    work = checking.run_checks(standing.of(Repo.at(Path.cwd()), None), fresh=True, stop_early=True)
    found = (each for each in work.outcome.findings if each.id in ("proof:untested", "proof:mutants"))
    named = [f"{each.id} {gap}" for each in found for gap in each.gaps]
    print(json.dumps([times, named, [*described(work.outcome.spent), *work.outcome.unproved]]))


def added_lines(project, commit, path):
    hunks = re.findall(
        r"(?m)^@@ \S+ \+(\d+),?(\d*)", project.git("diff", "-U0", f"{commit}^", commit, "--", path)
    )
    return [range(int(start), int(start) + int(count or 1)) for start, count in hunks if count != "0"]


def hollowed(path, text, added):
    """Each assertion on the added lines still computes what it did, and checks nothing."""
    file = syntax.parsed(path, text)
    data = file.data
    for node in reversed(file.of_type("assert_statement", "expression_statement")):
        if any(
            line in hunk for hunk in added for line in range(node.start_point[0] + 1, node.end_point[0] + 2)
        ):
            calls = (each for each in syntax.within(node) if each.type in ("call", "call_expression"))
            asserts = r"expect|self\.assert(?!Raises|Warns|Logs)\w+"
            call = next((c for c in calls if re.fullmatch(asserts, syntax.text(c.children[0]))), None)
            if node.type == "assert_statement":
                kept = f"({syntax.text(node.named_children[0])})"
            elif call and call.start_byte == node.start_byte:
                kept = syntax.text(syntax.field(call, "arguments"))
                kept = kept if file.family == "python" else f"Array{kept};"
            else:
                continue
            data = data[: node.start_byte] + kept.encode() + data[node.end_byte :]
    return data.decode()


def weak_tests(project, commit):
    found = {}
    for path in project.git("diff", "--name-only", "--diff-filter=AM", f"{commit}^", commit).splitlines():
        if registry.suite_of(path) and registry.is_code(path):
            text = project.run("git", "show", f"{commit}:{path}").out
            if (weak := hollowed(path, text, added_lines(project, commit, path))) != text:
                found[path] = weak
    return found


def survivors(report):
    if "files" not in report:
        return [json.dumps([each["path"], each["line"], each["mutation"]]) for each in report["survivors"]]
    return [
        json.dumps([path, each["location"], each["mutatorName"], each.get("replacement")])
        for path, file in report["files"].items()
        for each in file["mutants"]
        if each["status"] in ("Survived", "NoCoverage")
    ]


def source_hunks(project, commit, source):
    paths = edited_source(project, commit, source)
    return [(path, hunk) for path in paths for hunk in added_lines(project, commit, path)]


def run_tools(project, commit, edits, given):
    """The times of each tool, and what each named. None where the tests fail."""
    times, named, report = defaultdict(dict), {}, project.path.parent / "report.json"
    lines = [f"{path}:{hunk[0]}-{hunk[-1]}" for path, hunk in source_hunks(project, commit, given.source)]
    words = {"source": given.source[0].removesuffix("/**"), "tests": given.tests, "report": report}
    words = {name: shlex.quote(str(word)) for name, word in (words | {"lines": ",".join(lines)}).items()}
    folders = [project.path / ".venv/bin", project.path / "node_modules/.bin", os.environ["PATH"]]
    env = os.environ | {"PATH": os.pathsep.join(map(str, folders))}

    def run(name, command):
        project.git("read-tree", "--reset", "-u", commit)
        project.git("checkout", "HEAD", "--", ".harness/config.toml")
        project.git("clean", "-fdxq", "-e", "/.venv", "-e", "/node_modules")
        project.write(edits)
        report.unlink(missing_ok=True)
        with clock(times[name]):
            command = ["timeout", str(given.seconds), "sh", "-c", command]
            return subprocess.run(command, cwd=project.path, env=env, capture_output=True, text=True)

    if run(PLAIN, given.gate).returncode:
        return None
    done = run(WHOLE, shlex.join([sys.executable, __file__, "--here"]))
    assert not done.returncode, done.stderr
    parts, named[PROOF], notes = json.loads(done.stdout)
    print(commit[:8], *notes, file=sys.stderr)
    for peer in given.peer:
        done = run(peer, PEERS[peer].format(**words))
        if report.exists() and report.stat().st_size:
            named[peer] = survivors(json.loads(report.read_text(encoding="utf-8")))
        else:
            said = (done.stdout + done.stderr)[-600:]
            print(f"{peer} gave no report (exit {done.returncode}): {said}", file=sys.stderr)
    return times | parts, named


def measure(project, commit, weak, given):
    adopt_at(project, f"{commit}^", given)
    real = run_tools(project, commit, {}, given)
    if not (planted := real and run_tools(project, commit, weak, given)):
        return {"left out": "its tests fail here"}
    reported = real[1].keys() & planted[1].keys()
    return {
        "times": [real[0], planted[0]],
        "named": {tool: len(real[1][tool]) for tool in reported},
        "found": {tool: bool(set(planted[1][tool]) - set(real[1][tool])) for tool in reported},
    }


def total(rows, tool, unit):
    return sum(each[tool][unit] for row in rows for each in row["times"])


def summary(files):
    """A tool's times are summed over the commits that it gave a report for, as are those that divide them."""
    rows = [json.loads(line) for file in files for line in Path(file).read_text().splitlines()]
    print(f"Left out: {sum('left out' in row for row in rows)}")
    titles = ["Projects", "Tool", "Reports", "Plain runs: CPU", "Wall", "Most CPU", "Times ours"]
    print(f"| {' | '.join([*titles, 'With the gate', 'Planted gaps found', 'Named otherwise'])} |")
    groups = defaultdict(list)
    for row in (row for row in rows if "times" in row):
        groups[tuple(row["times"][0])].append(row)
    for tools, own in groups.items():
        projects = ", ".join(dict.fromkeys(row["project"] for row in own))
        for tool in (tool for tool in tools if tool != PLAIN):
            name = tool if tool in PEERS else PROOF
            done = [row for row in own if name in row["found"]]
            cells = [projects, tool, f"{len(done)} of {len(own)}"]
            if done:
                ratios = [total(done, tool, unit) / total(done, PLAIN, unit) for unit in ("cpu", "wall")]
                ratios.append(max(total([row], tool, "cpu") / total([row], PLAIN, "cpu") for row in done))
                ratios += (total(done, tool, "cpu") / total(done, ours, "cpu") for ours in (PROOF, WITH_GATE))
                cells += (f"{ratio:.2f}" for ratio in ratios)
                cells += (sum(row[column][name] for row in done) for column in ("found", "named"))
            print(f"| {' | '.join(map(str, cells))} |")


def main():
    if sys.argv[1:] == ["--here"]:
        return check_here()
    if sys.argv[1:2] == ["--summary"]:
        return summary(sys.argv[2:])
    parser = argparse.ArgumentParser(description=__doc__)
    add_arguments(parser)
    parser.add_argument("--peer", action="append", default=[], choices=PEERS)
    parser.add_argument("--tests", default="tests", help="Their folder.")
    parser.add_argument("--commits", type=int, default=5)
    parser.add_argument("--lines", type=int, default=200, help="The most that a commit may add to source.")
    parser.add_argument("--seconds", type=int, default=300, help="The limit for one run of a tool.")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        project, done = cloned(given, scratch), 0
        for commit in project.git("rev-list", "--first-parent", "--min-parents=1", "HEAD").split():
            if done == given.commits:
                break
            size = sum(len(hunk) for _, hunk in source_hunks(project, commit, given.source))
            if 0 < size <= given.lines and (weak := weak_tests(project, commit)):
                row = measure(project, commit, weak, given)
                print(
                    json.dumps({"project": Path(given.clone).name, "commit": commit[:8], **row}), flush=True
                )
                done += 1


if __name__ == "__main__":
    main()
