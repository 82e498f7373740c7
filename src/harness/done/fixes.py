"""The command that clears a finding must work from the folder where its reader stands."""

import os

from harness.globs import shell_word
from harness.locate import find_checkout


def aimed(command: str, task: str, root: str) -> str:
    """`command` is meant for the checkout at `root`, which holds the task."""
    here = find_checkout(os.getcwd())
    if not command.startswith("harness ") or task in command or (here and here.root == root):
        return command
    _, verb, *rest = command.split(" ", 2)
    if verb in ("check", "restore", "sync", "review", "finish", "ship", "note", "holdout"):
        return " ".join(["harness", verb, task, *rest])
    return f"{command} --task {task}" if verb in ("waive", "mine") else f"cd {shell_word(root)} && {command}"
