"""A pytest plugin for a gate's run: names its tests, and leaves out those that need not run.

PYTEST_DONT_REWRITE
"""

import gc
import os

import harness_rewrites
import pytest
from harness_probe import EXPORT, outermost, session_for_runner
from harness_session import REPORTS, plain


def pytest_addoption(parser):
    # PYTEST_ADDOPTS holds these options also where `-p no:junitxml` has taken them away.
    if not any("--junitxml" in each.names() for each in parser.getgroup("terminal reporting").options):
        parser.addoption("--junitxml", dest="xmlpath")
        parser.addini("junit_family", "")
    others = [name for name in os.environ.get("PYTEST_PLUGINS", "").split(",") if name != __name__]
    os.environ["PYTEST_PLUGINS"] = ",".join(others)
    if outermost():
        session_for_runner()  # before any conftest.py loads


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config):
    harness_rewrites.install(early_config)


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config):
    if not outermost():
        return
    session = session_for_runner(taken=True)
    config.option.maxfail = 0  # stopping at a known failure would hide new ones
    if (getattr(config.option, "xmlpath", None) or "").startswith(session.folder):
        config.option.xmlpath = None
    if session.narrowed and getattr(config.option, "numprocesses", None):
        # Workers would collect for themselves, and a few tests do not repay their start.
        config.option.numprocesses, config.option.dist, config.option.tx = 0, "no", []
    if session.narrowed and config.pluginmanager.has_plugin("_cov"):
        config.pluginmanager.getplugin("_cov").options.cov_fail_under = 0
    config.pluginmanager.register(_Watch(session))
    if session.recorder:
        config.pluginmanager.register(_Record(session.recorder))
    # A pytest that these tests start is their own business.
    os.environ["PYTEST_ADDOPTS"] = ""
    os.environ.pop("HARNESS_GATE_ONLY", None)
    del os.environ[REPORTS]


def _file(item):
    return str(getattr(item, "path", None) or item.fspath)


def _id(node):
    return plain(node.nodeid.replace(EXPORT + os.sep, ""))


def _cause(report):
    if not report.failed:
        return ""
    message = getattr(getattr(report.longrepr, "reprcrash", None), "message", "")
    return message or "\n".join(line[1:].strip() for line in str(report.longrepr).split("\n") if line[:2] == "E ")


class _Watch:
    def __init__(self, session):
        self.session = session

    def _ignores(self, file):
        is_suite = os.path.basename(file).startswith("test_") or file.endswith("_test.py")
        return True if is_suite and file.endswith(".py") and self.session.leaves_out_file(file) else None

    if int(pytest.__version__.partition(".")[0]) >= 7:

        def pytest_ignore_collect(self, collection_path):
            return self._ignores(str(collection_path))

    else:

        def pytest_ignore_collect(self, path):
            return self._ignores(str(path))

    @pytest.hookimpl(hookwrapper=True)
    def pytest_collection(self):
        """Nearly all that is made here stays, so looking for garbage in it is time lost."""
        thresholds, seldom = gc.get_threshold(), (1000000, *gc.get_threshold()[1:])
        gc.set_threshold(*seldom)
        yield
        if gc.get_threshold() == seldom:  # unless the project has set its own
            gc.set_threshold(*thresholds)
        if self.session.narrowed and hasattr(gc, "freeze"):
            gc.freeze()

    @pytest.hookimpl(hookwrapper=True)
    def pytest_collection_modifyitems(self, items):
        yield
        session = self.session
        if session.narrowed:
            items[:] = [item for item in items if session.runs(_id(item), _file(item))]
        failed_in = {_file(item) for item in items if _id(item) in session.first} if session.first else ()
        if failed_in:  # whole files move, since their tests may share a fixture or an order
            items.sort(key=lambda item: _file(item) not in failed_in)

    def pytest_collectreport(self, report):
        if not report.passed:
            self.session.note(_id(report), report.outcome, _cause(report))

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session):
        def run(items, begin):
            for item, following in zip(items, [*items[1:], None]):
                begin(_id(item))
                item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
                if session.testsfailed:
                    session._setupstate.teardown_exact(None)
                    return False
            return True

        if self.session.explorer and not session.testsfailed:
            session.config.option.tbstyle = "no"  # a traceback takes longer than most tests
            self.session.explorer.explore([(_id(item), _file(item), item) for item in session.items], run)
            return True

    def pytest_runtest_logreport(self, report):
        context = getattr(report, "context", None)
        if hasattr(context, "kwargs"):  # a subtest; one that fails must not hide the next
            if report.failed:
                label = [*filter(None, [context.msg]), *("%s=%s" % pair for pair in context.kwargs.items())]
                self.session.note(plain("%s[%s]" % (_id(report), ", ".join(label))), "failed")
                self.session.note(_id(report), "failed")
        elif report.outcome in ("failed", "skipped") or (report.passed and report.when == "call"):
            self.session.note(_id(report), report.outcome, _cause(report))

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session, exitstatus):
        self.session.finish(whole=exitstatus in (0, 1, 5) and not session.shouldstop)
        if exitstatus == 5 and self.session.narrowed:  # pytest's code for having no test to run
            session.exitstatus = 0


class _Record:
    """Records wherever the project's code can run: as modules load, and in fixtures and tests."""

    def __init__(self, recorder):
        self.recorder, self.depth = recorder, 0

    def _recording(self):
        self.depth += 1
        self.recorder.resume()
        yield
        self.depth -= 1
        if not self.depth:
            self.recorder.pause()

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector):
        if isinstance(collector, pytest.Class):
            yield
        else:
            self.recorder.pause_after = _file(collector)
            yield from self._recording()

    @pytest.hookimpl(hookwrapper=True)
    def pytest_generate_tests(self, metafunc):
        hooks = metafunc.config.hook.pytest_generate_tests.get_hookimpls()
        own = any(hook.plugin_name.endswith("conftest.py") for hook in hooks)
        if own or any(hasattr(each, "pytest_generate_tests") for each in (metafunc.module, metafunc.cls)):
            yield from self._recording()
            self.recorder.pause()
        else:
            yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item):
        self.recorder.pause()
        self.recorder.begin(_id(item), _file(item), getattr(item, "fixturenames", ()))
        yield
        self.recorder.end(_id(item))

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef):
        outer = self.recorder.in_fixture(fixturedef.argname) if fixturedef.scope != "function" else None
        yield from self._recording()
        if outer is not None:
            self.recorder.bucket = outer

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_call(self):
        yield from self._recording()

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_teardown(self):
        yield from self._recording()
