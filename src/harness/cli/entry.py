"""The `harness` program."""

import gc
import sys

from harness import files
from harness.cli.main import invoke


def main() -> int:
    gc.set_threshold(50_000)  # loading modules makes many objects and no garbage
    files.use_utf8_names()
    encoding = "utf-8" if sys.platform == "win32" else None  # there a pipe gets the ANSI code page
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding=encoding, errors="backslashreplace", newline="\n")  # type: ignore[union-attr]
    code = invoke(sys.argv[1:])
    gc.freeze()  # or the interpreter would search all modules for cycles as it ends
    return code
