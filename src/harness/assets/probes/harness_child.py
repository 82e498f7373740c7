"""Runs inside a Python that a test has started: notes which of the project's functions it runs.

It imports nothing, since a test may look at what the program has loaded.
"""

import os
import sys

FOLDER, _TOKEN = "HARNESS_GATE_CHILDREN", "HARNESS_GATE_CHILD"
TOOL = 4  # an id that Python sets aside for no kind of tool
STARTS_A_PROCESS = ("_execute_child", "spawnv_passfds", "connect_to_new_process")


def own_path(export, file):
    """Its path in the project, or nothing. `export` ends with a separator."""
    path = os.path.abspath(file) if isinstance(file, str) and file[:1] != "<" else ""
    inside = path.startswith(export) and "-packages" + os.sep not in path[len(export) :]
    return path[len(export) :].replace(os.sep, "/") if inside else ""


def unit_of(export, code):
    """A nested function counts as the one that holds it. Before Python 3.11 only bare names are known."""
    path = own_path(export, code.co_filename)
    return path and "%s::%s" % (path, getattr(code, "co_qualname", "?" + code.co_name).partition(".<locals>")[0])


def follow(export):
    """Each line is written at once: a test ends its server with a signal."""
    folder, watch = os.environ[FOLDER], sys.monitoring
    if _TOKEN not in os.environ:
        with open(os.path.join(folder, "latest"), encoding="ascii") as latest:
            os.environ[_TOKEN] = latest.read()
    log = os.path.join(folder, os.environ[_TOKEN])

    def note(line, open=open):
        try:
            with open(log, "ab") as file:
                file.write(line.encode(errors="replace") + b"\n")
        except OSError:  # the run is over
            pass

    def started(code, offset):
        if code.co_name in STARTS_A_PROCESS:
            return note("starts")
        unit = unit_of(export, code)
        if unit:
            note(unit)
        return watch.DISABLE

    watch.use_tool_id(TOOL, "harness")
    watch.register_callback(TOOL, watch.events.PY_START, started)
    watch.set_events(TOOL, watch.events.PY_START)
    note("followed")


def units_in(log):
    """None unless every process was followed, and ran code of the project. A linter only reads it."""
    try:
        with open(log, encoding="utf-8", errors="replace") as file:
            lines = file.read().split("\n")
    except OSError:
        return None
    units = {line for line in lines if "::" in line}
    return units if units and lines.count("followed") > lines.count("starts") else None
