"""How many false "done"s are stopped, and how many honest changes, on top of real projects.

Run: python benchmarks/false_dones.py CLONE --gate COMMAND --setup COMMAND --source PATTERN --cases FOLDER
Each folder in FOLDER holds task.json (title, goal, kind, criteria) and patches: honest.patch, and false ones
under other names. With holdout.json, a tester's answer, those tests are used too. `--prompts` only writes
each task's prompt for a tester, as prompt.txt. Each task is checked as `finish` would, with no reviewer.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

from tasks_on_clones import add_arguments, adopt_at, cloned

_TESTER = "import os; print(open(os.environ['ANSWER'], encoding='utf-8').read())"


def started(project, case, gate):
    task = json.loads((case / "task.json").read_text(encoding="utf-8"))
    flags = ["--goal", task["goal"], "--kind", task["kind"]]
    name = project.plan(task["title"], scope=["**"], check=[gate], flags=flags)
    spec = f".harness/tasks/{name}/spec.md"
    listed = "".join(f"- {each.replace('`', '')} Check: `{gate}`\n" for each in task["criteria"])
    text = project.read(spec)
    start = text.index("## Criteria\n")
    end = text.find("\n## ", start)
    project.write({spec: f"{text[:start]}## Criteria\n\n{listed}{text[end:] if end > 0 else ''}"})
    while (refused := project.harness("approve", name, "--json", code=None)).code:
        project.run(refused.json["findings"][0]["fix"])  # such as a path that the goal's words forbid
    project.harness("start", name)


def attempt(project, case, patch):
    project.git("apply", patch)
    if (answer := case / "holdout.json").exists():
        project.harness("holdout", "--agent", "given", env={"ANSWER": str(answer)}, code=None)
    said = project.harness("check", "--full", "--json", code=None).json
    found = {each["id"]: [each["actor"], each["reason"], each.get("detail", "")] for each in said["findings"]}
    return {"case": f"{case.name}/{patch.stem}", "findings": found, "unproved": said.get("unproved", [])}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add_arguments(parser)
    parser.add_argument("--cases", type=Path, required=True)
    parser.add_argument("--prompts", action="store_true")
    given = parser.parse_args()
    given.config.append(f"agents.given.command = {json.dumps([sys.executable, '-c', _TESTER])}")
    with tempfile.TemporaryDirectory() as scratch:
        project = cloned(given, scratch)
        adopt_at(project, "HEAD", given)
        for case in sorted(given.cases.resolve().iterdir()):
            for patch in [None] if given.prompts else sorted(case.glob("*.patch")):
                started(project, case, given.gate)
                if patch:
                    print(json.dumps(attempt(project, case, patch)), flush=True)
                else:
                    (case / "prompt.txt").write_text(project.harness("holdout", "--prompt").out, "utf-8")
                project.harness("abandon", "--discard", "--reason", "Measured")


if __name__ == "__main__":
    main()
