"""What the proof checks say of a project's real commits, and how long their runs take.

Run: python benchmarks/proof_history.py CLONE --gate COMMAND --prepare COMMAND --source PATTERN [--commits N]
Each of the newest commits that edit source code is checked on its parent, with its message as the goal. One
line of JSON is printed for each, with every finding, for a reader to judge.
"""

import argparse
import json
import re
import tempfile
from pathlib import Path

from tasks_on_clones import add_arguments, adopt_at, cloned, edited_source, timed


def started(project, goal):
    task = project.plan(scope=["**"], check=["test -d ."], flags=["--goal", goal])
    if project.harness("approve", task, code=None).code:
        project.harness("abandon", task, "--reason", "Refused")
        return False
    project.harness("start", task)
    return True


def measure(project, commit, given):
    adopt_at(project, f"{commit}^", given)
    project.git("read-tree", "--reset", "-u", commit)
    project.git("checkout", "HEAD", "--", ".harness/config.toml")
    if not timed(project, given.gate)[1]:
        return {"left out": "its own tests fail here"}
    project.git("clean", "-fdq")
    goal = " ".join(project.git("log", "-1", "--format=%B", commit).split())[:1000]
    if refused := not started(project, goal):  # the message seems to forbid a path that it names
        assert started(project, " ".join(re.findall(r"\w+", goal.partition(".")[0])))
    said = project.harness("check", "--full", "--json", code=None).json
    project.harness("abandon", "--discard", "--reason", "Measured")
    return {
        "goal refused": refused,
        "proof seconds": round(
            sum(each["seconds"] for each in said.get("runs", ()) if each["purpose"] == "proof"), 1
        ),
        "findings": {
            each["id"]: [each["actor"], each["reason"], each.get("detail", "")[:1500]]
            for each in said["findings"]
        },
        "unproved": said.get("unproved", []),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add_arguments(parser)
    parser.add_argument("--commits", type=int, default=30)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        project = cloned(given, scratch)
        commits = project.git("rev-list", "--first-parent", "--min-parents=1", "HEAD").split()
        wanted = (commit for commit in commits if edited_source(project, commit, given.source))
        for _, commit in zip(range(given.commits), wanted, strict=False):
            row = measure(project, commit, given)
            print(json.dumps({"project": Path(given.clone).name, "commit": commit[:8], **row}), flush=True)


if __name__ == "__main__":
    main()
