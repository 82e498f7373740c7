"""Runs inside a gate's Python, of any version since 3.7: notes which of the project's functions each test runs."""

import abc
import atexit
import functools
import itertools
import json
import os
import subprocess
import sys
import threading

import harness_child
from harness_child import TOOL as _TOOL

ANYTHING = "*"  # what a test may have run in another process, or while the tracer was off
_CLASSES, _BOUND, _CACHE = (type, abc.ABCMeta), (classmethod, staticmethod), type(functools.lru_cache(1)(len))
_CALLS_DEEP = 3
_STARTS_A_PROCESS = harness_child.STARTS_A_PROCESS[1:]  # those that are not followed
_CHILD = "child-"


class _Monitor:
    """Since Python 3.12, code that is not the project's can be left to run at full speed."""

    def __init__(self, recorder):
        watch, events = sys.monitoring, sys.monitoring.events

        def started(code, offset):
            if id(code) in recorder.bucket:
                return None
            if code.co_name not in _STARTS_A_PROCESS and not recorder.own_path(code.co_filename):
                return watch.DISABLE
            if recorder.first_call(code):
                watch.set_local_events(_TOOL, code, events.PY_RETURN)

        watch.use_tool_id(_TOOL, "harness")
        watch.register_callback(_TOOL, events.PY_START, started)
        watch.register_callback(_TOOL, events.PY_RESUME, started)
        watch.register_callback(_TOOL, events.PY_RETURN, lambda code, offset, value: recorder.loaded(code))
        watch.set_events(_TOOL, events.PY_START | events.PY_RESUME)

    def resume(self):
        pass

    pause = resume

    def stop(self):
        if sys.monitoring.get_tool(_TOOL):
            sys.monitoring.set_events(_TOOL, 0)
            sys.monitoring.free_tool_id(_TOOL)


class _Tracer:
    """It slows every call, so it pauses while the runner does its own work."""

    def __init__(self, recorder):
        def trace(frame, event, argument):
            code = frame.f_code
            if id(code) not in recorder.bucket:
                if event == "call" and recorder.first_call(code):
                    frame.f_trace_lines = False
                    return trace
            elif event == "return" and code.co_name == "<module>":
                recorder.loaded(code)

        self.recorder, self.trace, self.kind = recorder, trace, ""

    def resume(self):
        if not self.kind:
            # A coverage tool holds the trace function, which is otherwise the cheaper of the two.
            self.kind = "profile" if sys.gettrace() else "trace"
            getattr(threading, "set" + self.kind)(self.trace)
            getattr(sys, "set" + self.kind)(self.trace)

    def pause(self):
        if self.kind and getattr(sys, "get" + self.kind)() is self.trace:
            getattr(sys, "set" + self.kind)(None)
        elif self.kind:  # a debugger, or an overflowing stack, took it away
            self.recorder.anything()
        self.kind = ""

    stop = pause


class Recorder:
    """Calls go into the bucket of the test, the shared fixture or the module that is running."""

    def __init__(self, export, folder):
        self.export, self.children = export + os.sep, os.path.join(folder, "children-%d" % os.getpid())
        self.tests, self.fixtures, self.modules, self.outside = {}, {}, {}, {}
        self.bucket = self.outside
        self.uses = {}
        # What these modules ran as they loaded was not seen.
        files = (getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values()))
        self.loaded_earlier = [path for path in map(self.own_path, filter(None, files)) if path]
        self._loading = []
        self._watcher = _Monitor(self) if hasattr(sys, "monitoring") and not sys.monitoring.get_tool(_TOOL) else _Tracer(self)
        self.resume, self.pause = self._watcher.resume, self._watcher.pause
        self.pause_after = ""
        self.resume()
        atexit.register(self._watcher.stop)  # a runner may die early, and our modules go before the last call
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(before=self.anything)
        system = os.system
        os.system = lambda command: (self.anything(), system(command))[1]
        self._follow_children()

    def _follow_children(self):
        os.makedirs(self.children, exist_ok=True)
        os.environ[harness_child.FOLDER] = self.children
        execute, numbers = subprocess.Popen._execute_child, itertools.count()
        latest = os.open(os.path.join(self.children, "latest"), os.O_WRONLY | os.O_CREAT)
        seek, write = os.lseek, os.write  # a test may patch the module's

        @functools.wraps(execute)
        def execute_followed(*arguments, **options):
            token = "%s%08d" % (_CHILD, next(numbers))
            self.bucket[token] = None
            try:
                seek(latest, 0, 0)
                write(latest, token.encode())
            except OSError:  # so the child is not followed, and may have run anything
                pass
            return execute(*arguments, **options)

        subprocess.Popen._execute_child = execute_followed

    def _with_children(self, units):
        tokens = {unit for unit in units if unit.startswith(_CHILD) and "::" not in unit}
        found = (harness_child.units_in(os.path.join(self.children, token)) or [ANYTHING] for token in tokens)
        return frozenset(units).difference(tokens).union(*found) if tokens else units

    def first_call(self, code):
        """Gives whether it is a module of the project that begins to load."""
        module = self.own_path(code.co_filename) if code.co_name == "<module>" else ""
        if module:
            self._loading.append((code, self.bucket))
            self.bucket = self.modules.setdefault(module, {})
        self.bucket[id(code)] = code
        return bool(module)

    def loaded(self, code):
        while any(code is each for each, _ in self._loading):  # one that raised gave no sign of its end
            self.bucket = self._loading.pop()[1]
        if code.co_filename == self.pause_after:
            self.pause()

    def anything(self):
        self.bucket[ANYTHING] = None

    def own_path(self, file):
        return harness_child.own_path(self.export, file)

    def begin(self, test, file, fixtures=()):
        self.bucket = {}
        self.uses[test] = (self.own_path(file), fixtures)

    def end(self, test):
        bucket, self.bucket = self.bucket, self.outside
        self.tests[test] = self.tests.get(test, frozenset()) | self._units(bucket)

    def in_fixture(self, name):
        """Gives the bucket to go back to."""
        outer, self.bucket = self.bucket, self.fixtures.setdefault(name, {})
        return outer

    _names = {}

    def _units(self, bucket):
        names = self._names
        for key in bucket.keys() - names.keys():
            code = bucket.get(key)
            if code is None:
                unit = key if isinstance(key, str) else ANYTHING
            else:
                unit = ANYTHING if code.co_name in _STARTS_A_PROCESS else harness_child.unit_of(self.export, code)
            names[key] = (unit, code)  # holding the code keeps its id from being used again
        return frozenset([names[key][0] for key in list(bucket)])

    def _behind_caches(self):
        """For each unit that names a cached function, what a call may have run before the result was kept."""
        modules = [vars(each) for each in list(sys.modules.values()) if self.own_path(getattr(each, "__dict__", {}).get("__file__"))]
        spaces = modules + [vars(each) for space in modules for each in list(space.values()) if type(each) in _CLASSES]
        members = [(name, each.__func__ if type(each) in _BOUND else each) for space in spaces for name, each in list(space.items())]
        cached = [(name, each.__wrapped__) for name, each in members if type(each) is _CACHE]
        if not cached:
            return {}
        ran = [(unit, code) for unit, code in list(self._names.values()) if code and unit and unit != ANYTHING]
        by_name, mentions = {}, {}
        for unit, code in ran:
            by_name.setdefault(code.co_name, set()).add(unit)
            mentions.setdefault(unit, set()).update(code.co_names)
            if code.co_name in ("__init__", "__new__", "__post_init__"):  # called by its class's name
                by_name.setdefault(unit.rpartition("::")[2].rpartition(".")[0], set()).add(unit)
        unit_of, behind = {id(code): unit for unit, code in ran}, {}
        for name, function in cached:
            found = [unit_of[key] for key in [id(getattr(function, "__code__", None))] if key in unit_of]
            for _ in range(_CALLS_DEEP):
                found = {*found, *(each for unit in found for word in mentions[unit] for each in by_name.get(word, ()))}
            behind.setdefault(name, set()).update(found)
        return {unit: set().union(*[behind[name] for name in names if name in behind]) for unit, names in mentions.items()}

    def write(self, file, statuses):
        self._watcher.stop()
        fixtures = {name: self._units(bucket) for name, bucket in self.fixtures.items()}
        numbers, sets = {}, {}
        cached = {unit: more for unit, more in self._behind_caches().items() if more}

        def numbered(units):
            return [numbers.setdefault(unit, len(numbers)) for unit in self._with_children(units) if unit]

        tests = {}
        for test, status in statuses.items():
            path, used = self.uses.get(test, ("", ()))
            units = self.tests.get(test, frozenset([ANYTHING]))
            units = units.union(*[fixtures[name] for name in used if name in fixtures])
            units = self._with_children(units)
            units = units.union(*[cached[unit] for unit in units.intersection(cached)])
            tests[test] = [path, status, sets.setdefault(units, len(sets))]
        found = {
            "tests": tests,
            "sets": [numbered(units) for units in sets],
            "modules": {path: numbered(self._units(bucket)) for path, bucket in self.modules.items()},
            "outside": numbered([*self._units(self.outside), *(path + "::*" for path in self.loaded_earlier)]),
            "units": list(numbers),
        }
        with open(file, "w", encoding="ascii") as stream:
            stream.write(json.dumps(found))
