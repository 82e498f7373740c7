"""Whether a project goes from `init` to a landed real commit with no edit of the config.

Run: python benchmarks/first_contact.py CLONE [CI_COMMANDS]
The clone's code is run, so it must be one that you trust. Nothing is installed first. The commit is the
newest small one that edits source and no manifest; among the recent ones, one that also edits tests is
preferred. Once it has landed, its first source file gets a line that no language parses, which a test or
build gate, or a `setup` that compiles, must refuse. The script answers findings about the commit's own
tests, and none about a gate. It prints one line of JSON.

With CI_COMMANDS, a shell line taken from the project's workflow, it runs only those, on the same commit and
without the harness. A project whose own commands fail on this machine says nothing about the harness.
"""

import json
import re
import subprocess
import sys
import tempfile
import time
from types import SimpleNamespace

from tasks_on_clones import cloned

from harness import config
from harness.ecosystems import registry
from harness.lab.gate import gates_of

_COMMITS = 300
_RECENT = 30
_MOST_FILES = 8
_NOT_SOURCE = ("docs/", "doc/", "example", "scripts/", "bench", ".", "_", "website/")
_SETTINGS = r"config|^(setup|noxfile|gulpfile)\."
_FAULT = b"\n)(]} planted fault {[\n"


def is_test(path):
    return registry.is_named_as_test(path) or any(
        f"/{name}/" in f"/{path}" for name in ("test", "tests", "spec")
    )


def real_commit(project):
    """With the source files that it edits."""
    found = []
    commits = project.git("rev-list", "--no-merges", "--min-parents=1", f"-{_COMMITS}", "HEAD").split()
    for age, commit in enumerate(commits):
        if found and age >= _RECENT:
            break
        paths = project.git("diff", "--name-only", f"{commit}^", commit).splitlines()
        edited = project.git("diff", "--name-only", "--diff-filter=M", f"{commit}^", commit).splitlines()
        code = [path for path in edited if registry.is_code(path) and not path.startswith(_NOT_SOURCE)]
        source = [path for path in code if not is_test(path) and not re.search(_SETTINGS, path)]
        is_plain = all(registry.is_code(path) or path.endswith((".md", ".rst")) for path in paths)
        if source and is_plain and len(paths) <= _MOST_FILES:
            if any(map(is_test, paths)):
                return commit, source
            found.append((commit, source))
    return found[0] if found else ("", [])


def told(findings):
    return {each["id"]: f"{each['reason']}\n{each.get('detail', '')[-1200:]}" for each in findings}


def land(project, row):
    """A person's word is given for all but gates and set-up."""
    for _ in range(4):
        ran = project.harness("finish", "--json", code=None)
        if not ran.code:
            return True
        row["stopped by"] = told(ran.findings.values())
        if any(
            name.startswith(("gate:", "criterion:", "setup", "service", "hook:")) for name in ran.findings
        ):
            return False
        project.harness("review", "--accept", code=None)
        for name in ran.findings:
            row.setdefault("answered", []).append(name)
            project.harness("waive", name, "--reason", "As the project merged it", code=None)
    return False


def measure(project, row):
    commit, source = real_commit(project)
    if not commit:
        return "no such commit"
    row["commit"] = commit[:8]
    project.git("checkout", "--quiet", "--force", "-B", "main", f"{commit}^")
    for branch in set(project.git("branch", "--format=%(refname:short)").split()) - {"main"}:
        project.git("branch", "--delete", "--force", branch)
    project.harness("init", "--commit")
    row["config"] = text = project.read(".harness/config.toml")
    gates = gates_of(config.parse(text))
    tests = [gate for gate in gates if gate.role == "test"]
    if not tests:
        return "no test gate"
    project.start(scope=project.git("diff", "--name-only", f"{commit}^", commit).splitlines())
    project.git("cherry-pick", "--no-commit", commit)
    sound = (project.path / source[0]).read_bytes()
    if not land(project, row):
        return "not landed"
    row.pop("stopped by", None)
    project.start(scope=source[:1]).write({source[0]: sound + _FAULT})
    ran = project.harness("check", "--full", "--json", code=None)
    proving = {"setup", *(gate.id for gate in gates if gate.role in ("test", "build"))}
    row["fault"] = {"file": source[0], "findings": list(ran.findings)}
    refused = [each for each in ran.findings.values() if each["id"] in proving and each["actor"] == "agent"]
    if not refused and "proof:syntax" in ran.findings:
        return "landed, fault refused by no gate"
    return "landed, fault refused" if refused else "landed, fault missed"


def control(project, commands, row):
    commit, _ = real_commit(project)
    row["commit"] = commit[:8]
    project.git("checkout", "--quiet", "--force", commit)
    ran = subprocess.run(
        ["bash", "-ec", commands],
        cwd=project.path,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    row["output"] = ran.stdout[-1500:]
    return "its own commands fail" if ran.returncode else "its own commands pass"


def main(clone, commands=""):
    row, began = {"project": clone}, time.perf_counter()
    with tempfile.TemporaryDirectory() as scratch:
        try:
            project = cloned(SimpleNamespace(clone=clone, prepare=""), scratch)
            result = control(project, commands, row) if commands else measure(project, row)
        except (AssertionError, subprocess.TimeoutExpired) as error:
            result, row["error"] = "error", str(error)[-1500:]
    print(json.dumps({"result": result, "seconds": round(time.perf_counter() - began), **row}))


if __name__ == "__main__":
    main(*sys.argv[1:])
