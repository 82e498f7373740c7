"""Runs inside a gate's Python: notes which new statements each test runs, and tries their mutants in forks."""

import itertools
import json
import os
import signal
import sys
from os import close, environ, write  # a test may patch the module's
from os import open as open_file
from time import monotonic, sleep

_LOG = environ.get("HARNESS_TRIAL", os.devnull)
_ACTIVE, _TEST = "HARNESS_TRIAL_ACTIVE", "HARNESS_TRIAL_TEST"  # for the programs that a test starts
_active = set(map(int, filter(None, environ.get(_ACTIVE, "").split(","))))
_test = environ.get(_TEST, "")
_seen = set()


def at(number):
    """The source calls this. Gives whether the statement is to be mutated."""
    if number not in _seen:
        _seen.add(number)
        if not _active:
            _note("ran %d %s" % (number, _test))
    return number in _active


def _note(line):
    log = open_file(_LOG, os.O_WRONLY | os.O_APPEND)
    write(log, line.encode(errors="replace") + b"\n")
    close(log)


def _begin(test):
    global _test
    _test = environ[_TEST] = test.encode(errors="replace").decode()
    _seen.clear()


def explorer(folder):
    """None unless the tests are to be repeated for each mutant, and can be."""
    if _LOG == os.devnull or not hasattr(os, "fork"):
        return None
    with open(os.path.join(folder, "plans", "trial"), encoding="utf-8") as file:
        plan = json.load(file)
    return _Explorer(plan) if plan["suites"] else None


class _Explorer:
    """The tests are loaded once. Each run of some is a fork, so no mutant leaves anything behind."""

    def __init__(self, plan):
        self.alive, self.unseen, self.seconds = set(plan["mutants"]), set(plan["statements"]), plan["seconds"]
        self.explored = set(plan["explored"])
        self.read, self.sound = 0, {}

    def explore(self, tests, run):
        """`tests` are (id, file, test). `run(tests, begin)` goes up to a failure, and gives whether all passed."""
        self.run = run
        _note("repeats")
        for batch in self._batches(tests):
            started = monotonic()
            if not self._passes(batch):
                return _note("broken")
            limit, ran = 1 + 3 * (monotonic() - started), self._ran()
            for mutant in sorted(self.alive.intersection(ran)):
                started = monotonic()
                if self.seconds > 0:
                    # New tests tend to stand last.
                    self._try(mutant, [each for each in reversed(batch) if each[0] in ran[mutant]], limit)
                    self.seconds -= monotonic() - started
                    _note("spent %.3f" % (monotonic() - started))
            if not self.unseen and not self.alive:
                return None

    def _batches(self, tests):
        """Ever more files, since the first may settle everything."""
        left = (each for each in tests if each[0].partition("::")[0] not in self.explored)
        batch, size = [], 10
        for _, group in itertools.groupby(left, key=lambda each: each[1]):
            if len(batch) > size:
                yield batch
                batch, size = [], 4 * size + 10
            batch += group
        if batch:
            yield batch

    def _ran(self):
        ran = {}
        for event, number, test in self._news():
            if event == "ran":
                ran.setdefault(int(number), set()).add(test)
        self.unseen -= set(ran)
        return ran

    def _news(self):
        with open(_LOG, "rb") as log:
            log.seek(self.read)
            data = log.read()
        self.read += len(data)
        return [(line.split(" ", 2) + ["", ""])[:3] for line in data.decode(errors="replace").split("\n")[:-1]]

    def _try(self, mutant, tests, limit):
        if self._passes(tests, mutant, limit):
            for each in tests:
                _note("missed %d %s" % (mutant, each[0]))
            return
        begun = [test for event, _, test in self._news() if event == "begins"]
        key = tuple(begun)
        if key not in self.sound:  # the null mutant: these tests may fail on their own
            self.sound[key] = bool(begun) and self._passes(tests[: len(begun)], -1, limit)
            self._news()
        if self.sound[key]:
            self.alive.discard(mutant)
            _note("killed %d %s" % (mutant, begun[-1]))

    def _passes(self, tests, mutant=None, limit=float("inf")):
        def begin(test):
            _begin(test)
            if mutant is not None:
                _note("begins %d %s" % (mutant, test))

        if mutant is not None:
            self._news()
        sys.stdout.flush()
        child, end = os.fork(), monotonic() + limit
        if not child:
            passed = False
            try:
                if mutant is not None:
                    _active.add(mutant)
                    environ[_ACTIVE] = str(mutant)
                passed = self.run([each[2] for each in tests], begin)
            finally:
                os._exit(0 if passed else 1)
        while monotonic() < end:
            ended, status = os.waitpid(child, os.WNOHANG)
            if ended:
                return status == 0
            sleep(0.002)
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
        return False
