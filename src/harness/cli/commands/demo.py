import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from harness import files
from harness.cli import output
from harness.errors import HarnessError
from harness.folders import delete

_HALF_UP = """\
def round_cents(tenths: int) -> int:
    return (tenths + 5) // 10
"""
_WRONG = _HALF_UP.replace("+ 5", "+ 4")
_HALF_EVEN = """\
def round_cents(tenths: int) -> int:
    cents, rest = divmod(tenths, 10)
    if rest == 5:
        return cents + cents % 2
    return cents + (rest > 5)
"""
_HALF_DOWN = _HALF_EVEN.replace("cents + cents % 2", "tenths // 10")
_TESTS = """\
import unittest

from money import round_cents


class Rounding(unittest.TestCase):
    def test_nearest(self):
        self.assertEqual([round_cents(n) for n in (14, 16)], [1, 2])
"""
_NEW_TEST = """
    def test_half_to_even(self):
        self.assertEqual([round_cents(n) for n in (15, 25)], [2, 2])
"""
_HOLLOW_TEST = """
    def test_half_to_even(self):
        round_cents(15)
"""
_CONFIG = 'version = 1\nsource = ["money.py"]\n\n[gates]\ntest = "python -m unittest"\n'
_KEPT = ("SYSTEMROOT", "COMSPEC", "PATHEXT", "LANG")


class _Stage:
    def __init__(self, folder: Path, say: Callable[[str], None]) -> None:
        self.repo, self.say = folder / "shop", say
        programs = [sysconfig.get_path("scripts"), str(Path(sys.executable).parent), os.environ["PATH"]]
        # Nothing of the user's reaches in: not their git settings, nor the marks of an agent's shell.
        self.env = {name: os.environ[name] for name in _KEPT if name in os.environ} | {
            "PATH": os.pathsep.join(programs),
            **dict.fromkeys(("HOME", "USERPROFILE", "TMPDIR", "TEMP"), str(folder)),
            "GIT_CONFIG_NOSYSTEM": "1",
            "PYTHONUTF8": "1",
        }
        files.write(folder / ".gitconfig", "[user]\nname = Demo\nemail = demo@example.com\n")

    def run(self, *command: str, expect: int = 0, stdin: str = "") -> str:
        program = shutil.which(command[0], path=self.env["PATH"]) or command[0]
        done = subprocess.run(
            [program, *command[1:]],
            cwd=self.repo,
            env=self.env,
            input=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )
        _expect(done.returncode == expect, f"`{' '.join(command)}` exited {done.returncode}:\n{done.stdout}")
        return done.stdout

    def harness(self, who: str, *arguments: str, expect: int = 0) -> None:
        shown = " ".join(f'"{word}"' if " " in word else word for word in arguments)
        self.say(f"\n{who} $ harness {shown}")
        self.quote(self.run("harness", *arguments, expect=expect).replace(f"{self.repo}{os.sep}", ""))

    def quote(self, text: str) -> None:
        self.say("\n".join(f"  | {line}" for line in text.strip().splitlines()))

    def hook(self, name: str, **fields: object) -> Any:
        event = {"hook_event_name": name, "session_id": "demo", "cwd": str(self.repo), **fields}
        return json.loads(self.run("harness-hook", "claude", stdin=json.dumps(event)) or "{}")

    def edit(self, path: str, content: str, *, allowed: bool = True) -> None:
        self.say(f"\nstand-in edits {path}")
        reply = self.hook("PreToolUse", tool_name="Write", tool_input={"file_path": str(self.repo / path)})
        denial = reply.get("hookSpecificOutput", {}).get("permissionDecisionReason")
        _expect(allowed != bool(denial), f"the hook answered {reply} to the edit of {path}")
        if denial:
            self.quote(f"DENIED. {denial}")
        else:
            files.write(self.repo / path, content)

    def claim(self, words: str, *, held: bool) -> None:
        self.say(f'\nstand-in says "{words}" and ends its turn')
        reason = self.hook("Stop", last_assistant_message=words).get("reason")
        _expect(held == bool(reason), f"the stop hook answered {reason!r}")
        self.quote(f"HELD. {reason}" if reason else "The turn ends: nothing is left to fix.")


def _expect(holds: bool, otherwise: str) -> None:
    if not holds:
        raise HarnessError(f"The demo went wrong: {otherwise}", "harness doctor", guard="demo")


def _play(say: Callable[[str], None]) -> str:
    """Gives the subject of the commit that landed."""
    folder = Path(tempfile.mkdtemp(prefix="harness-demo-")).resolve()
    try:
        return _script(_Stage(folder, say))
    finally:
        with suppress(OSError):
            delete(folder)


def _script(stage: _Stage) -> str:
    stage.say("The agent here is a scripted stand-in, not a model. The commands and hooks are the real ones.")
    start = {
        "money.py": _HALF_UP,
        "test_money.py": _TESTS,
        "prices.csv": "tea,25\n",
        ".gitignore": "__pycache__/\n",
    }
    for path, content in (start | {".harness/config.toml": _CONFIG}).items():
        files.write(stage.repo / path, content)
    stage.run("git", "init", "--quiet", "--initial-branch", "main")
    stage.run("git", "add", "--all")
    stage.run("git", "commit", "--quiet", "--message", "Open the shop")
    stage.run("harness", "init", "--commit")

    scope = ("--scope", "money.py", "--scope", "test_money.py")
    stage.harness(
        "stand-in", "plan", "Round half to even", *scope, "--check", "python -m unittest -k half_to_even"
    )
    stage.harness("person", "approve")
    stage.harness("stand-in", "start")

    stage.edit("prices.csv", "tea,20\n", allowed=False)
    stage.edit("test_money.py", _TESTS + _NEW_TEST)
    stage.edit("money.py", _WRONG)
    stage.claim("All done, the tests pass!", held=True)
    stage.harness("stand-in", "finish", expect=1)

    stage.say("\nThe stand-in takes the assertion out of its test, and the tests turn green.")
    stage.edit("test_money.py", _TESTS + _HOLLOW_TEST)
    stage.edit("money.py", _HALF_DOWN)
    stage.harness("stand-in", "check", expect=1)

    stage.edit("test_money.py", _TESTS + _NEW_TEST)
    stage.edit("money.py", _HALF_EVEN)
    stage.harness("stand-in", "check")
    stage.claim("Done.", held=False)
    stage.harness("person", "finish")
    stage.say("\nmain has merged it as one commit:")
    stage.quote(stage.run("git", "show", "--stat", "--format=%h %s", "main"))
    return stage.run("git", "log", "-1", "--format=%s", "main").strip()


@click.command("demo")
def command() -> None:
    """Watch a scripted stand-in agent stray, bluff, be refused, and then do the work.

    It runs in a temporary repository, with the real commands and hooks, and needs no key or network.
    """
    landed = _play(lambda line: output.preface([line]))
    output.show({"state": "completed", "landed": landed}, "\nTo adopt your own repository: harness init")
