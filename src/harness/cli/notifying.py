"""Telling the person, through a command of their own, that a run has ended."""

import os
from pathlib import Path

from harness import process
from harness.cli import output
from harness.errors import HarnessError
from harness.loop.summary import Summary

_SECONDS = 30


def notify(command: str, folder: Path, result: Summary) -> None:
    """The facts go in variables, so that no text of an agent's is read as shell."""
    facts = {
        "HARNESS_TASK": result.id or "",
        "HARNESS_STAGE": result.stage,
        "HARNESS_STOP": result.stop_reason,
        "HARNESS_NEXT": result.next,
        "HARNESS_MESSAGE": f"{result.id or 'harness'}: {result.reason} {result.question}".strip(),
    }
    env = os.environ | {name: output.printable(text)[:2000] for name, text in facts.items()}
    with process.scratch() as scratch:
        try:
            done = process.run(command, folder, scratch / "output", seconds=_SECONDS, env=env)
        except HarnessError as error:
            return output.progress(f"Your `notify` command failed: {error.reason}")
        if not done.ok:
            said = (scratch / "output").read_text(encoding="utf-8", errors="replace").strip()[-300:]
            output.progress(f"Your `notify` command failed: {said or f'exit code {done.code}'}")
