"""What a task costs in plain runs of the test suite, on the real commits of a project.

Run: python benchmarks/task_cost.py CLONE --gate COMMAND --setup COMMAND --source PATTERN --peer COMMAND
Each of the newest commits that edit a function becomes a task on its parent, with nothing stored: `check`,
one more edit of that function, `check`, `finish`. A scripted person clears whatever waits for one. The peer
runs after that edit too, with `{}` as the edited file. One line of JSON is printed for each commit, and
`--summary FILE...` gives the medians of such lines.
"""

import argparse
import json
import re
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

import tree_sitter_python
import tree_sitter_typescript
from tasks_on_clones import add_arguments, adopt_at, cloned, timed
from tree_sitter import Language, Parser

from harness import globs
from harness.ecosystems import registry

FUNCTIONS = ("function_definition", "function_declaration", "method_definition", "arrow_function")
COLUMNS = ("first check", "check", "peer", "finish", "task")


def with_a_statement(path, text, line):
    """The text with one that does nothing, in the function around a line. None outside any function."""
    is_python = path.endswith(".py")
    grammar = tree_sitter_python.language() if is_python else tree_sitter_typescript.language_tsx()
    lines = text.split(b"\n")
    column = len(lines[line]) - len(lines[line].lstrip())
    node = (
        Parser(Language(grammar))
        .parse(text)
        .root_node.descendant_for_point_range((line, column), (line, column))
    )
    while node and not (node.type in FUNCTIONS and node.child_by_field_name("body").type.endswith("block")):
        node = node.parent
    statements = (
        [each for each in node.child_by_field_name("body").named_children if each.type != "comment"]
        if node
        else []
    )
    if not statements or (is_python and statements[-1].text[:1] in b"\"'"):
        return None
    last = statements[-1]
    if is_python and lines[last.start_point.row][: last.start_point.column].strip():  # as in `def f(): ...`
        return None
    added = b"_edited = None\n" + b" " * last.start_point.column if is_python else b"const _edited = null;\n"
    return text[: last.start_byte] + added + text[last.start_byte :]


def one_more_edit(project, commit, source):
    for path in project.git("diff", "--name-only", "--diff-filter=M", f"{commit}^", commit).splitlines():
        if (
            re.search(r"\.(py|[jt]sx?)$", path)
            and globs.covers(source, path)
            and not registry.is_named_as_test(path)
        ):
            text = project.run("git", "show", f"{commit}:{path}").out.encode()
            for start in re.findall(
                r"(?m)^@@ \S+ \+(\d+)", project.git("diff", "-U0", f"{commit}^", commit, "--", path)
            ):
                if edited := with_a_statement(path, text, max(int(start) - 1, 0)):
                    return path, edited
    return None


def step(project, *command):
    """Its seconds without set-up, those of set-up, what it found, and what it ran."""
    started = time.perf_counter()
    ran = project.harness(*command, "--json", code=None)
    seconds = time.perf_counter() - started
    setup = sum(each["seconds"] for each in ran.json.get("runs", ()) if each["purpose"] == "setup")
    runs = " ".join(f"{each['purpose']} {each['seconds']:.1f}" for each in ran.json.get("runs", ()))
    spared = sum(each["tests_spared"] for each in ran.json.get("results", ()))
    return seconds - setup, setup, ran.json.get("findings", []) if ran.code else [], f"{runs} spared {spared}"


def clear(project, findings):
    for finding in findings:
        if finding["actor"] == "person" or finding["failure_class"] == "policy":
            project.harness("waive", finding["id"], "--reason", "Scripted", code=None)
    project.harness("review", "--accept", "--reason", "Scripted", code=None)


def measure(project, commit, edit, given, scratch):
    for leftover in (
        project.path / ".harness",
        project.path / ".git/harness",
        *Path(scratch).glob("harness-*"),
    ):
        shutil.rmtree(leftover, ignore_errors=True)
    for stored in project.path.glob(".testmondata*"):
        stored.unlink()
    adopt_at(project, f"{commit}^", given)
    project.git("read-tree", "--reset", "-u", commit)
    project.git("checkout", "HEAD", "--", ".harness/config.toml")
    peer = given.peer.replace("{}", edit[0])
    timed(project, given.peer_setup or given.setup)
    if "{}" not in given.peer:  # it needs a first run to learn from
        timed(project, peer)
    plain, passed = timed(project, given.gate)
    if not passed:
        return {"left out": "its own tests fail here"}
    project.start(scope=["**"], check=["test -d ."])
    first = step(project, "check")
    project.write(dict([edit]))
    peers = timed(project, peer)[0]
    second = step(project, "check")
    clear(project, second[2])
    last = step(project, "finish")
    if last[2]:
        project.harness("abandon", "--discard", "--reason", "It was stopped")
    steps = (first, second, last)
    seconds = (first[0], second[0], peers, last[0], sum(each[0] for each in steps))
    return {
        **{name: round(value / plain, 3) for name, value in zip(COLUMNS, seconds, strict=True)},
        "plain seconds": round(plain, 1),
        "set-up seconds": round(sum(each[1] for each in steps), 1),
        "stopped by": [each["id"] for each in last[2]],
        "runs": [each[3] for each in steps],
    }


def summary(files):
    rows = [json.loads(line) for file in files for line in Path(file).read_text().splitlines()]
    columns = ("plain seconds", "set-up seconds", *COLUMNS)
    print(f"| Project | Commits | Left out | Stopped at finish | {' | '.join(columns)} |")
    for name in [*dict.fromkeys(row["project"] for row in rows), "All"]:
        every = [row for row in rows if name in (row["project"], "All")]
        own = [row for row in every if "left out" not in row]
        stopped = sum(bool(row["stopped by"]) for row in own)
        medians = (
            " | ".join(f"{statistics.median(row[each] for row in own):.2f}" for each in columns)
            if own
            else ""
        )
        print(f"| {name} | {len(own)} | {len(every) - len(own)} | {stopped} | {medians} |")


def main():
    if sys.argv[1:2] == ["--summary"]:
        return summary(sys.argv[2:])
    parser = argparse.ArgumentParser(description=__doc__)
    add_arguments(parser)
    parser.add_argument("--peer", required=True)
    parser.add_argument("--peer-setup", default="", help="In place of --setup, outside the harness.")
    parser.add_argument("--commits", type=int, default=10)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        project, done = cloned(given, scratch), 0
        for commit in project.git("rev-list", "--first-parent", "--min-parents=1", "HEAD").split():
            if done < given.commits and (edit := one_more_edit(project, commit, given.source)):
                row = measure(project, commit, edit, given, scratch)
                print(
                    json.dumps({"project": Path(given.clone).name, "commit": commit[:8], **row}), flush=True
                )
                done += "left out" not in row


if __name__ == "__main__":
    main()
