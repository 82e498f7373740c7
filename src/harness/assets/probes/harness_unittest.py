"""For a gate's run of unittest: names its tests, and leaves out those that need not run."""

import importlib
import os
import re
import sys

from harness_probe import EXPORT, outermost, session_for_runner
from harness_session import REPORTS, plain


def _file(test):
    module = sys.modules.get(type(test).__module__)
    built_in = type(test).__module__.split(".")[0] in ("unittest", "doctest")
    return "" if built_in else getattr(module, "__file__", None) or ""


def _is_subtest(test):
    return isinstance(test, sys.modules["unittest.case"]._SubTest)


def _id(test):
    if _is_subtest(test):
        label = test.id()[len(test.test_case.id()) :].strip()
        return plain("%s[%s]" % (_id(test.test_case), label[1:-1]))
    if not _file(test):
        return plain(test.id().replace(".", "::"))
    path = os.path.relpath(_file(test), EXPORT).replace(os.sep, "/")
    return plain("::".join([path, *test.id()[len(type(test).__module__) + 1 :].split(".")]))


def _narrow(suite, session):
    """What is not a plain test in a plain suite stays, such as a module that failed to load."""
    tests = getattr(suite, "_tests", None)
    if tests is None:
        return not (hasattr(suite, "id") and _file(suite)) or session.runs(_id(suite), _file(suite))
    tests[:] = [test for test in tests if _narrow(test, session)]
    tests.sort(key=lambda test: not _has_failed(test, session))
    return True


def _has_failed(suite, session):
    """Only suites move: the tests of one class may depend on their order."""
    inner = getattr(suite, "_tests", ()) if session.first else ()
    return any(_has_failed(each, session) or (hasattr(each, "id") and _id(each) in session.first) for each in inner)


def _each_in(suite):
    inner = getattr(suite, "_tests", None)
    return [suite] if inner is None else [test for each in inner for test in _each_in(each)]


def _run_some(tests, begin):
    import unittest

    class Result(unittest.TestResult):
        def startTest(self, test):
            begin(_id(test))

    result = Result()
    result.failfast = True
    return unittest.TestSuite(tests).run(result).wasSuccessful()


def watch(runner):
    loader = importlib.import_module("unittest.loader").TestLoader
    results, run, matches = runner.result.TestResult, runner.TextTestRunner.run, loader._match_path
    start, stop, discover = results.startTest, results.stopTest, loader.discover
    running, started = [], []

    def discover_recorded(self, *arguments, **options):
        if outermost():
            session_for_runner()  # before the tests load
        return discover(self, *arguments, **options)

    def match_path(self, name, path, pattern):
        return matches(self, name, path, pattern) and not (outermost() and session_for_runner().leaves_out_file(path))

    def start_test(result, test):
        started.append((result, _id(test)))
        if running and running[0].recorder and result is started[0][0]:
            running[0].recorder.begin(_id(test), _file(test))
        start(result, test)

    def stop_test(result, test):
        stop(result, test)
        if running and running[0].recorder and started and result is started[0][0]:
            running[0].recorder.pause()  # which notices a tracer that the test took away
            running[0].recorder.end(_id(test))
            running[0].recorder.resume()

    def run_and_report(self, suite):
        if not outermost():
            return run(self, suite)
        session = session_for_runner(taken=True)
        running[:], started[:] = [session], []
        del os.environ[REPORTS]
        self.failfast = False  # stopping at a known failure would hide new ones
        if session.narrowed:
            _narrow(suite, session)
        if session.explorer:
            session.explorer.explore([(_id(test), _file(test), test) for test in _each_in(suite)], _run_some)
            suite = type(suite)()
        try:
            result = run(self, suite)
        finally:
            os.environ[REPORTS], running[:] = session.folder, []
        _note(session, result, [name for owner, name in started if owner is result])
        session.finish(whole=not result.shouldStop)
        if session.narrowed and not result.testsRun:
            result.testsRun = 1  # since Python 3.12, running no test is an error
        return result

    runner.TextTestRunner.run, loader.discover, loader._match_path = run_and_report, discover_recorded, match_path
    results.startTest, results.stopTest = start_test, stop_test


def _note(session, result, started):
    for name in started:
        session.note(name, "passed")
    for test, _ in [pair for pair in result.skipped if not _is_subtest(pair[0])] + result.expectedFailures:
        session.note(_id(test), "skipped")
    failed = [test for test, _ in result.failures + result.errors] + result.unexpectedSuccesses
    holders = [_id(test.test_case) for test in failed if _is_subtest(test)]
    # A test that fails after its subtests must differ from one in which only they do.
    for name in [*holders, *(name + "[itself]" if name in holders else name for name in map(_id, failed))]:
        session.note(name, "failed")
    for test, trace in result.failures + result.errors:
        message = re.split(r"\n(?=\S)", trace.rpartition('\n  File "')[2], maxsplit=1)[-1].strip()
        session.causes.setdefault(_id(test.test_case if _is_subtest(test) else test), message.encode(errors="replace").decode())
