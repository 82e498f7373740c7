"""A command's output: all of it in a file, and the failing part for whoever must act on it."""

import re
from pathlib import Path

from harness import files, process
from harness.git import Repo
from harness.redaction import redact

_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


def path(repo: Repo, name: str) -> Path:
    return Path(files.ignored_folder(repo.root, "logs"), "gates", f"{name}.log")


def read(log: Path, folder: Path) -> str:
    text = _COLOUR.sub("", log.read_text(encoding="utf-8", errors="replace"))
    return text.replace(f"{folder}/", "").replace(str(folder), ".")


def ending(ended: process.Exit) -> str:
    if ended.stopped == "time":
        return f"was stopped after {ended.seconds:.0f} s (`limits.gate_seconds`)"
    return "was stopped for printing too much" if ended.stopped else f"exited with {ended.code}"


def failing_part(text: str) -> str:
    return redact("\n".join(text.splitlines()[-40:]))
