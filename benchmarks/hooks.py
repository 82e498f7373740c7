"""The installed hook command beside a bare interpreter and npm's cc-safety-net, in one run.

Run: uv run python benchmarks/hooks.py [ROUNDS]
"""

import itertools
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from timing import BARE, BIN, Scratch, medians

PEER = "cc-safety-net@2.4.5"
HOOK = (str(BIN / "harness-hook"), "claude")
CHECK = {"command": "harness check"}
_SERIAL = itertools.count()


def module(number, revision=0):
    return "".join(
        f"def step_{number}_{n}(value):\n    return value + {n + revision}\n\n\n" for n in range(40)
    )


def adopted(folder, name, *, task=True):
    repo = Scratch(folder, name)
    repo.write({f"src/part{n // 25}/module{n}.py": module(n) for n in range(500)})
    repo.write({"README.md": "A project\n", ".gitignore": "__pycache__/\n*.py[cod]\nbuild/\n.venv/\n*.log\n"})
    time.sleep(1)  # else git rereads every file at each status, as it cannot trust their times
    repo.commit()
    repo.run("harness", "init", "--commit")
    repo.run("harness", "graph", "index")
    if task:
        repo.plan("Time the hooks")
        repo.run("harness", "approve", "--start")
    return repo


def stop_case(folder, count, *, task=True):
    """Every stop sees files that it has never seen, and is held."""
    repo = adopted(folder, f"stop{count}{task}", task=task)

    def edit():
        revision = next(_SERIAL) + 1
        repo.run(*HOOK, stdin=repo.event("UserPromptSubmit", prompt="Go on"))
        repo.run(*HOOK, stdin=repo.event("PreToolUse", tool_name="Bash", tool_input=CHECK))
        repo.write({f"src/part{n // 25}/module{n}.py": module(n, revision) for n in range(count)})
        repo.run(*HOOK, stdin=repo.event("PostToolUse", tool_name="Bash"))

    return repo, repo.case(*HOOK, stdin=repo.event("Stop"), expect="block", before=edit)


def peer_cases(folder, repo):
    npm = shutil.which("npm")
    if not npm:
        print(f"Without npm, {PEER} is left out.")
        return {}
    subprocess.run([npm, "install", "--silent", "--prefix", folder, PEER], check=True)
    peer = (str(Path(folder, "node_modules", ".bin", "cc-safety-net")), "hook", "--coding-cli")
    return {f"{PEER}, an edit": repo.case(*peer, stdin=repo.edit_event("src/part0/module0.py"))}


def main(rounds):
    with tempfile.TemporaryDirectory() as folder:
        repo, untasked = adopted(folder, "task"), adopted(folder, "untasked", task=False)
        (one, stop_one), (_, stop_many) = stop_case(folder, 1), stop_case(folder, 400)

        def hook(event, expect="", where=repo):
            return where.case(*HOOK, stdin=event, expect=expect)

        targets = {
            BARE: (repo.case(sys.executable, "-c", "pass"), None),
            "edit, allowed": (hook(repo.edit_event("src/part0/module0.py")), 1.6),
            "edit, denied": (hook(repo.edit_event("README.md"), "deny"), 1.6),
            "edit, with no task": (hook(untasked.edit_event("README.md"), where=untasked), 1.6),
            "before another tool": (hook(repo.event("PreToolUse", tool_name="Bash", tool_input=CHECK)), 1.6),
            "prompt": (hook(repo.event("UserPromptSubmit", prompt="Please fix the rounding")), 1.6),
            "prompt, with no task": (
                hook(untasked.event("UserPromptSubmit", prompt="Why?"), where=untasked),
                1.6,
            ),
            "after a tool (not waited for)": (hook(repo.event("PostToolUse", tool_name="Bash")), None),
            "session start, nothing changed": (hook(repo.event("SessionStart"), "Next"), 4),
            "stop, 1 changed file": (stop_one, 14),
            "stop, 400 changed files": (stop_many, 14),
            "stop, with no task": (stop_case(folder, 1, task=False)[1], 14),
            "harness status": (one.case(str(BIN / "harness"), "status", expect="running"), 16),
            **{name: (case, None) for name, case in peer_cases(folder, repo).items()},
        }
        times = medians({name: case for name, (case, _) in targets.items()}, rounds)
    print("| | ms | times the interpreter | target |\n|---|---|---|---|")
    for name, (_, target) in targets.items():
        ratio = times[name] / times[BARE]
        verdict = f"{target}{' (missed)' * (ratio > target)}" if target else ""
        print(f"| {name} | {times[name]:.1f} | {ratio:.2f} | {verdict} |")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 40)
