"""How often `harness check` stops the real commits of a project.

Run: python benchmarks/history.py CLONE --gate COMMAND --source PATTERN [--setup COMMAND] [--commits N]
It runs the project's code, so give it only a clone that you trust. The clone itself is not changed.
Each of the newest commits that touch source or tests is checked against its first parent. Whether a stopped
commit did change tested behaviour is left for the reader to judge.
"""

import argparse
import json
import os
import sys
import tempfile
from collections import Counter
from pathlib import Path

from harness import config
from harness.gates import path_kinds

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from support.project import Project

IDENTITY = ("-c", "user.name=Test", "-c", "user.email=test@example.com")


def commits(project, settings):
    for line in project.git(
        "rev-list", "--first-parent", "--min-parents=1", "--parents", "HEAD"
    ).splitlines():
        commit, parent = line.split()[:2]
        paths = project.git("diff", "--name-only", parent, commit).splitlines()
        if any(path_kinds.is_source(settings, path) or path_kinds.is_test(settings, path) for path in paths):
            yield commit, parent


def check(project, commit, parent, text):
    project.git("checkout", "--quiet", "--force", "-B", "main", parent)
    project.write({".harness/config.toml": text})
    project.git("add", "--force", ".harness/config.toml")
    project.git(*IDENTITY, "commit", "--quiet", "--amend", "--no-edit")
    project.git("read-tree", "--reset", "-u", commit)
    project.git("checkout", "HEAD", "--", ".harness/config.toml")
    ran = project.harness("check", "--json", code=None)
    return [each for each in ran.findings.values() if each["guard"] in ("gate", "replay", "setup")], ran.json


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone")
    parser.add_argument("--gate", required=True)
    parser.add_argument("--source", action="append", required=True)
    parser.add_argument("--setup", default="")
    parser.add_argument("--commits", type=int, default=50)
    given = parser.parse_args()
    keys = {"version": 1, "source": given.source, "setup": given.setup, "gates.test": given.gate}
    text = "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items())
    counts = Counter()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["TMPDIR"] = scratch
        Project(scratch).git("clone", "--quiet", os.path.abspath(given.clone), "project")
        project = Project(Path(scratch, "project"))
        print("From", project.git("log", "-1", "--format=%h (%cs)"))
        for _, (commit, parent) in zip(
            range(given.commits), commits(project, config.parse(text)), strict=False
        ):
            findings, report = check(project, commit, parent, text)
            tests = sum(result["tests_run"] for result in report["results"])
            verdict = (
                findings[0]["failure_class"] if findings else "passed" if tests else "passed, no test ids"
            )
            counts[verdict] += 1
            for finding in findings:
                print(
                    project.git("log", "-1", "--format=%h %s", commit),
                    f"\n    {finding['reason']}",
                    flush=True,
                )
    print(f"{counts.total()} commits:", dict(counts))


if __name__ == "__main__":
    main()
