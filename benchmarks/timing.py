"""Scratch repositories, and commands timed in turns so that a busy moment slows them all alike."""

import json
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

BIN = Path(sys.executable).parent
BARE = "python -c pass"

# Run in a small process of its own, since a child's peak memory counts its parent's at the fork.
_MEASURE = """
import os, sys, time
began = time.perf_counter()
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet), 0)
peak = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 976.5625)
print(time.perf_counter() - began, usage.ru_utime + usage.ru_stime, peak)
sys.exit(os.waitstatus_to_exitcode(status))
"""
MEASURED = (sys.executable, "-S", "-c", _MEASURE)


class Scratch:
    """A repository with a home folder of its own."""

    def __init__(self, folder, name):
        self.path = Path(folder, name).resolve()
        self.path.mkdir()
        home = Path(folder, "home")
        home.mkdir(exist_ok=True)
        (home / ".gitconfig").write_text("[user]\nname = Bench\nemail = bench@example.com\n[gc]\nauto = 0\n")
        search = f"{BIN}{os.pathsep}{os.environ['PATH']}"
        self.env = {"PATH": search, "HOME": str(home), "TMPDIR": str(folder), "LANG": "C.UTF-8"}
        self.run("git", "init", "--quiet", "--initial-branch=main")

    def run(self, *command, stdin="", codes=(0,)):
        done = subprocess.run(command, cwd=self.path, env=self.env, input=stdin.encode(), capture_output=True)
        assert done.returncode in codes, (command, done.stdout, done.stderr)
        return done.stdout.decode()

    def cost(self, *command, **options):
        """Wall seconds, CPU seconds and peak MB."""
        return tuple(map(float, self.run(*MEASURED, *command, **options).split()))

    def write(self, contents):
        for name, text in contents.items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).write_text(text, encoding="utf-8")

    def commit(self):
        self.run("git", "add", "--all")
        self.run("git", "commit", "--quiet", "--message", "Work")

    def plan(self, title, scope="src/**"):
        planned = self.run("harness", "plan", title, "--scope", scope, "--check", "git --version", "--json")
        return json.loads(planned)["id"]

    def event(self, name, session="bench", **fields):
        return json.dumps({"hook_event_name": name, "session_id": session, "cwd": str(self.path), **fields})

    def edit_event(self, path):
        arguments = {"file_path": str(self.path / path), "old_string": "a", "new_string": "b"}
        return self.event("PreToolUse", tool_name="Edit", tool_input=arguments)

    def case(self, *command, stdin="", expect="", before=None, codes=(0,)):
        """One thing to time. `expect` must be in its output, so that a broken path cannot look fast."""

        def once():
            if before:
                before()
            began = time.perf_counter()
            output = self.run(*command, stdin=stdin, codes=codes)
            seconds = time.perf_counter() - began
            assert (expect in output if expect else True) and "not guarding" not in output, (command, output)
            return seconds

        return once


def medians(cases, rounds):
    """Milliseconds by name. The first round only warms the caches."""
    taken = [[case() for case in cases.values()] for _ in range(rounds + 1)][1:]
    return {
        name: statistics.median(times) * 1000
        for name, times in zip(cases, zip(*taken, strict=True), strict=True)
    }
