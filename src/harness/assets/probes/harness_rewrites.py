"""Runs inside a gate's Python: keeps what pytest compiles of each test file, by that file's content.

Rewriting the asserts can take longer than the tests, and pytest's own cache is lost when an export changes its tree.
"""

import functools
import hashlib
import marshal
import os
import sys
import types
import warnings

from _pytest.assertion import rewrite

FOLDER = "HARNESS_GATE_REWRITES"


def install(config):
    """These functions are pytest's private ones. Whenever they surprise us, pytest does the work itself."""
    folder, read_own = os.environ.pop(FOLDER, ""), getattr(rewrite, "_read_pyc", None)
    if not folder or not read_own:
        return

    def read(source, *more, **options):
        try:
            return _compiled(source, config, folder)
        except Exception:
            return read_own(source, *more, **options)

    rewrite._read_pyc = read


@functools.lru_cache(1)
def _compiler():
    with open(rewrite.__file__, "rb") as file:
        return hashlib.sha256(file.read() + repr((sys.version, sys.flags)).encode())


def _compiled(source, config, folder):
    key = _compiler().copy()
    key.update(ascii((str(source), config.getini("enable_assertion_pass_hook"))).encode())
    with open(source, "rb") as file:
        key.update(file.read())
    kept = os.path.join(folder, key.hexdigest()[:32])
    if os.path.exists(kept):
        with open(kept, "rb") as file:
            return marshal.loads(file.read())
    with warnings.catch_warnings():
        warnings.simplefilter("error")  # the project's settings decide what a warning means
        (code,) = [each for each in rewrite._rewrite_test(source, config) if isinstance(each, types.CodeType)]
    os.makedirs(folder, exist_ok=True)
    partial = "%s.%d" % (kept, os.getpid())
    with open(partial, "wb") as file:
        file.write(marshal.dumps(code))
    os.replace(partial, kept)
    return code
