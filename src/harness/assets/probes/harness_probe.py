"""Runs inside a gate's Python: points imports at the export, and attaches to any test runner."""

import os
import sys
from importlib.machinery import PathFinder

EXPORT, *CHECKOUTS = os.environ.get("HARNESS_GATE_FOLDERS", "").split(os.pathsep)
REPORTS = "HARNESS_GATE_REPORTS"
_waiting = []


def _moved(path):
    real = os.path.realpath(path) + os.sep
    own = tuple(os.path.realpath(prefix) + os.sep + "lib" for prefix in (sys.prefix, sys.base_prefix))
    if os.path.isabs(path) and not real.startswith((*own, EXPORT + os.sep)):
        for checkout in CHECKOUTS:
            if real.startswith(checkout + os.sep) and "site-packages" not in real[len(checkout) :]:
                return EXPORT + real[len(checkout) : -1]
    return path


def redirect_editable_installs():
    sys.path[:] = map(_moved, sys.path)
    for name, module in list(sys.modules.items()):
        if name.startswith("__editable__"):  # setuptools
            module.MAPPING.update({key: _moved(path) for key, path in module.MAPPING.items()})
            module.NAMESPACES.update({key: [*map(_moved, paths)] for key, paths in module.NAMESPACES.items()})
    for finder in sys.meta_path:
        table = getattr(finder, "_redirections", {})  # hatch and pdm
        table.update({key: _moved(path) for key, path in table.items()})


def outermost():
    return REPORTS in os.environ and "PYTEST_CURRENT_TEST" not in os.environ


def session_for_runner(taken=False):
    """It begins at the first sign of a runner. Once that has `taken` it, another runner gets its own."""
    from harness_session import Session

    if not _waiting:
        _waiting.append(Session(EXPORT))
    return _waiting.pop() if taken else _waiting[0]


def _watch_unittest(runner):
    import harness_unittest

    harness_unittest.watch(runner)


class _RunnerWatch:
    """Acts when a runner is imported, so that other programs pay nothing."""

    @staticmethod
    def find_spec(name, path=None, target=None):
        if name == "_pytest.config" and outermost():
            os.environ["PYTEST_PLUGINS"] = ",".join(filter(None, [os.environ.get("PYTEST_PLUGINS"), "harness_pytest"]))
        if name != "unittest.runner":
            return None
        spec = PathFinder.find_spec(name, path)
        if spec:
            execute = spec.loader.exec_module
            spec.loader.exec_module = lambda module: (execute(module), _watch_unittest(module))
        return spec


sys.pycache_prefix = None  # bytecode that is kept outside the export would outlive its tree
redirect_editable_installs()
if REPORTS in os.environ:
    sys.meta_path.insert(0, _RunnerWatch)
elif "HARNESS_GATE_CHILDREN" in os.environ and hasattr(sys, "monitoring"):
    import harness_child

    try:
        harness_child.follow(EXPORT + os.sep)
    except (OSError, ValueError):  # its test then counts as one that may run anything
        pass
