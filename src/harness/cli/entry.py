"""The `harness` program."""

import sys

from harness import files
from harness.cli.main import invoke


def main() -> int:
    files.use_utf8_names()
    encoding = "utf-8" if sys.platform == "win32" else None  # there a pipe gets the ANSI code page
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding=encoding, errors="backslashreplace", newline="\n")  # type: ignore[union-attr]
    return invoke(sys.argv[1:])
