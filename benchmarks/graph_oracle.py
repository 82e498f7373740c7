"""What jedi and a traced test run say that each call in a Python project reaches.

`graph_accuracy.py` runs this in the project's own environment: graph_oracle.py OUTPUT [PYTEST ARGUMENT...]
"""

import ast
import inspect
import json
import os
import subprocess
import sys
import threading
from collections import defaultdict
from functools import cache
from pathlib import Path
from types import FunctionType

import jedi
import pytest

ROOT = os.getcwd() + os.sep
RESUMABLE = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


class Trace:
    """A pytest plugin that records which instruction called which function, and in which test file."""

    def __init__(self):
        self.calls, self.wrappers, self.ran, self.test = set(), set(), set(), ""

    def profile(self, frame, event, _argument):
        if event == "call" and frame.f_code.co_filename.startswith(ROOT) and (caller := frame.f_back):
            code = frame.f_code
            callee = code.co_filename[len(ROOT) :], code.co_firstlineno, code.co_name
            self.ran.add((self.test, callee))
            # A generator's frame is entered by whatever resumes it, not by the call that made it.
            if code.co_flags & RESUMABLE:
                return
            while wraps(caller, code) and caller.f_back:  # a call of a decorated function is a call of it
                self.wrappers.add((caller.f_back.f_code, caller.f_back.f_lasti, caller.f_code.co_name))
                code, caller = caller.f_code, caller.f_back
            if caller.f_code.co_filename.startswith(ROOT):
                self.calls.add((caller.f_code.co_filename, caller.f_code, caller.f_lasti, callee))

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item):
        self.test = str(item.path)[len(ROOT) :]
        threading.setprofile(self.profile)
        sys.setprofile(self.profile)
        return (yield)


def wraps(frame, code):
    """Whether the frame is a closure around the function of this code, as a decorator's wrapper is."""
    held = (frame.f_locals.get(name) for name in frame.f_code.co_freevars)
    forwards = frame.f_code.co_flags & inspect.CO_VARARGS and frame.f_code is not code
    return forwards and any(type(each) is FunctionType and each.__code__ is code for each in held)


@cache
def tree(path):
    try:
        return ast.parse(Path(path).read_bytes())
    except (SyntaxError, ValueError, OSError):
        return ast.Module([], [])


@cache
def functions(path):
    """The line of each `def`, by the line that its code starts on, which is its first decorator's."""
    found = (node for node in ast.walk(tree(path)) if isinstance(node, FUNCTIONS))
    return {(min(n.lineno for n in (f, *f.decorator_list)), f.name): f.lineno for f in found}


@cache
def positions(code):
    return list(code.co_positions())


def called_expressions(path):
    """Each expression that is called, with the span of its call."""
    for node in ast.walk(tree(path)):
        if isinstance(node, ast.Call):
            yield node.func, (node.end_lineno, node.end_col_offset)
        unwritten = [node.exc] if isinstance(node, ast.Raise) else getattr(node, "decorator_list", [])
        for each in unwritten:
            if isinstance(each, ast.Name | ast.Attribute):
                yield each, (each.end_lineno, each.end_col_offset)


def by_jedi(script, line, column):
    try:
        found = script.goto(line, column, follow_imports=True)
        if any(each.type not in ("function", "class") for each in found):
            found = script.infer(line, column)
    except Exception:  # jedi fails on some code; the trace may still know
        return []
    inside = (each for each in found if each.type in ("function", "class") and each.name != "<lambda>")
    return [[os.path.relpath(each.module_path or "/"), each.line] for each in inside]


def main(output, *arguments):
    trace = Trace()
    sys.setprofile(trace.profile)
    options = ["-q", "-p", "no:cacheprovider", "--assert=plain", "--tb=no", "--continue-on-collection-errors"]
    pytest.main([*options, *arguments], plugins=[trace])
    sys.setprofile(None)
    if not trace.test:
        sys.exit("No test ran, so there is no trace to judge by.")
    traced = defaultdict(set)
    for caller, code, offset, (path, first, name) in trace.calls:
        start, end_line, _, end_column = positions(code)[offset // 2]
        if (line := functions(path).get((first, name))) and (code, offset, name) not in trace.wrappers:
            traced[caller[len(ROOT) :], end_line, end_column].add((start, path, line))
    project, sites = jedi.Project(ROOT), []
    for path in subprocess.check_output(["git", "ls-files", "*.py"], text=True).splitlines():
        script = jedi.Script(Path(path).read_text(errors="replace"), path=path, project=project)
        for called, end in called_expressions(path):
            name = getattr(called, "attr", getattr(called, "id", ""))
            text = Path(path).read_bytes().splitlines()[called.end_lineno - 1] if name else b""
            column = len(text[: called.end_col_offset].decode(errors="replace")) - 1
            static = by_jedi(script, called.end_lineno, column) if name else []
            # A `class` statement, which calls its metaclass, ends where the last call in its body does.
            ran = sorted(callee for start, *callee in traced[path, *end] if start >= called.lineno)
            sites.append(
                {"path": path, "line": called.end_lineno, "name": name, "static": static, "traced": ran}
            )
    ran = [
        [test, path, functions(path).get((first, name))] for test, (path, first, name) in trace.ran if test
    ]
    Path(output).write_text(json.dumps({"sites": sites, "ran": [row for row in ran if row[2]]}))


if __name__ == "__main__":
    main(*sys.argv[1:])
