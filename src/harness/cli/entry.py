"""The `harness` program's first moments, before anything slow is imported."""

import gc
import os
import sys

from harness import files


def main() -> int:
    files.use_utf8_names()
    if sys.argv[1:2] == ["graph"]:
        _begin_listing()
    gc.disable()  # importing makes no garbage, so spare the collector from walking it
    from harness.cli.main import invoke

    gc.freeze()
    gc.enable()
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    code = invoke(sys.argv[1:])
    gc.freeze()  # nor at exit
    return code


def _begin_listing() -> None:
    from harness.graph import listing
    from harness.locate import find_checkout

    try:
        if checkout := find_checkout(os.getcwd()):
            listing.begin(checkout)
    except OSError:  # the command itself meets this again, and reports it
        pass
