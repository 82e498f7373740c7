"""`check` runs the tests that a change can affect, and whatever it cannot follow widens that."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from harness.ecosystems.python import suite_edits
from replay.corpus.case import _node_runners, edited

FILES = {
    "src/__init__.py": "",
    "src/money.py": """\
import functools

def rate():
    return 20

RATE = rate()

def add(a, b):
    return a + b

def tax(price):
    return price * RATE // 100

@functools.lru_cache()
def unit():
    return currency().upper()

def currency():
    return "eur"

def symbol():
    return open("src/symbol.txt").read()

def greeting():
    return "hello"

def stock():
    return 3

def in_thread():
    return 4

class Cart:
    def size(self):
        return len([lambda: 1])
""",
    "src/symbol.txt": "E",
    "src/words.py": "def shout(text):\n    return text.upper()\n",
    "tests/__init__.py": "",
    "tests/test_money.py": """\
import concurrent.futures, subprocess, sys, unittest
from src import money

class Money(unittest.TestCase):
    def test_add(self):
        self.assertEqual(money.add(1, 2), 3)
    def test_cached_first(self):
        money.unit()
    def test_cached_second(self):
        self.assertEqual(money.unit(), "EUR")
    def test_cart(self):
        self.assertEqual(money.Cart().size(), 1)
    def test_data(self):
        self.assertEqual(money.symbol(), "E")
    def test_tax(self):
        self.assertEqual(money.tax(100), 20)
    def test_thread(self):
        with concurrent.futures.ThreadPoolExecutor() as pool:
            self.assertEqual(pool.submit(money.in_thread).result(), 4)
    def test_subprocess(self):
        program = "from src import money; print(money.greeting())"
        self.assertIn(b"hello", subprocess.check_output([sys.executable, "-c", program]))

class Shared(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.stock = money.stock()
    def test_first(self):
        pass
    def test_stock(self):
        self.assertEqual(self.stock, 3)
""",
    "tests/test_words.py": """\
import os, unittest
from src import words
os.system(os.environ["TALLY"])

class Words(unittest.TestCase):
    def test_shout(self):
        self.assertEqual(words.shout("a"), "A")
""",
}
TIDY = {"src/money.py": ("a + b", "b + a")}
FAULTS = {
    "test_add": {"src/money.py": ("a + b", "a - b")},
    "test_cart": {"src/money.py": ("[lambda: 1]", "[]")},
    "test_tax": {"src/money.py": ("return 20", "return 21")},
    "test_cached_second": {"src/money.py": ("eur", "usd")},
    "test_data": {"src/symbol.txt": "D"},
    "test_subprocess": {"src/money.py": ("hello", "bye")},
    "test_stock": {"src/money.py": ("return 3", "return 2")},
    "test_thread": {"src/money.py": ("return 4", "return 2")},
    "test_shout": {"tests/test_words.py": ('"A"', '"B"')},
}


def other_pythons():
    """The recorder differs before 3.11 and from 3.12."""
    found = [shutil.which(f"python3.{minor}") for minor in (8, 9, 12, 13)]
    found += map(
        str, Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv")).glob("versions/3.[89].*/bin/python")
    )
    found += map(
        str, Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv")).glob("versions/3.13.*/bin/python")
    )
    return [
        each
        for each in found
        if each and "shims" not in each and not subprocess.run([each, "-V"], capture_output=True).returncode
    ]


@pytest.fixture
def checked(gated, tally, monkeypatch):
    def make(gate="pytest -q", files=FILES):
        monkeypatch.setenv("TALLY", tally.command)
        project = gated({"test": gate}, files, 'proof.mode = "off"')
        project.harness("check")
        return project

    return make


def put(project, edit):
    project.write(edited({path: project.read(path) for path in edit if (project.path / path).exists()}, edit))


def ran(project, *flags):
    (result,) = project.harness("check", "--json", *flags).json["results"]
    return result["tests_total"] - result["tests_spared"]


RUNNERS = ["pytest -q", "python -m unittest"]
ELSEWHERE = [pytest.param(f"{each} -m unittest", marks=pytest.mark.slow) for each in other_pythons()]


@pytest.mark.parametrize("gate", RUNNERS + ELSEWHERE)
@pytest.mark.slow
def test_an_edited_function_runs_its_tests_and_loads_no_other_file(checked, tally, gate):
    project = checked(gate)
    put(project, TIDY)
    follows_children = "3.12" in gate or "3.13" in gate or (gate in RUNNERS and sys.version_info >= (3, 12))
    # Its own, and the one that starts a process unless that was recorded too.
    assert f"{1 if follows_children else 2} of 11 tests" in project.harness("check").text
    assert tally.count == 1
    assert ran(project, "--full") == 11


@pytest.mark.parametrize("gate", [RUNNERS[0], pytest.param(RUNNERS[1], marks=pytest.mark.slow), *ELSEWHERE])
@pytest.mark.medium
def test_no_fault_escapes_the_selection(checked, gate):
    project = checked(
        gate, FILES | {"tests/test_words.py": FILES["tests/test_words.py"].replace("os.system", "#")}
    )
    for test, fault in FAULTS.items():
        put(project, fault)
        assert test in project.harness("check", "--json", code=1).findings["gate:test"]["reason"]
        project.git("checkout", ".")
        project.write({"src/words.py": f"{FILES['src/words.py']}# after {test}\n"})
        project.harness("check")
        project.commit()


@pytest.mark.parametrize(
    ("edit", "tests"),
    [
        (("def shout(text):\n    return text", "import os\ndef shout(text):\n    return os.fspath(text)"), 2),
        (("def shout(", "import os\ndef shout("), 11),
        (("def shout(", "_LIMIT = 3\ndef shout("), 1),
        (("def shout(", "DEBUG = True\ndef shout("), 11),
    ],
)
@pytest.mark.medium
def test_a_new_name_widens_the_selection_only_if_old_code_can_meet_it(checked, edit, tests):
    project = checked()
    put(project, {"src/words.py": edit})
    assert ran(project) == tests


def test_graph_affected_goes_by_what_the_tests_ran(checked):
    said = checked().harness("graph", "affected", "in_thread").text
    assert "as recorded" in said and "tests/test_money.py:1 [1 test ran it]" in said


@pytest.mark.medium
def test_a_constructor_concerns_the_tests_that_use_an_object_which_another_built(checked):
    source = (
        "class A:\n    def __init__(self):\n        self.n = 1\n    def get(self):\n        return self.n\n"
    )
    suite = "from src import a\nkept = []\ndef test_a():\n    kept.append(a.A())\n"
    suite += "def test_b():\n    assert kept[0].get() == 1\n"
    project = checked(files={"src/a.py": source, "test_a.py": suite})
    put(project, {"src/a.py": ("= 1", "= 2")})
    assert "test_b" in project.harness("check", "--json", code=1).findings["gate:test"]["reason"]


@pytest.mark.medium
def test_with_no_task_a_partial_check_is_not_the_last_step_before_a_commit(checked):
    project = checked()
    put(project, TIDY)
    assert project.harness("check", "--json").json["next"] == "harness check --full"
    assert project.harness("check", "--json", "--full").json["next"] == "git commit"


@pytest.mark.slow
def test_a_failure_is_run_again_whatever_is_edited_next(checked):
    project = checked()
    put(project, FAULTS["test_add"])
    project.harness("check", code=1)
    put(project, {"src/words.py": ("text.upper()", "str.upper(text)")})
    assert "test_add" in project.harness("check", "--json", code=1).findings["gate:test"]["reason"]


@pytest.mark.medium
def test_a_test_that_needs_an_earlier_one_is_not_blamed_on_the_change(checked):
    suite = "from src import words\nseen = []\ndef test_a():\n    seen.append(1)\n"
    suite += "def test_b():\n    assert seen and words.shout('a')\n"
    project = checked(files={"src/words.py": FILES["src/words.py"], "test_order.py": suite})
    put(project, {"src/words.py": ("text.upper()", "str.upper(text)")})
    project.harness("check")


@pytest.mark.slow
def test_a_task_runs_the_whole_suite_once_at_finish_and_the_next_starts_from_that(checked, tally):
    project = checked()
    for edit in (TIDY, {"src/money.py": ("b + a", "sum((a, b))")}):
        before = tally.count
        work = project.start(worktree=True)
        put(work, edit)
        said = work.harness("check").text
        work.harness("finish")
    assert "2 of 11 tests" in said and tally.count - before == 1


@pytest.mark.medium
def test_the_replay_runs_only_the_edited_file(checked, tally):
    project = checked()
    put(project, FAULTS["test_add"] | {"tests/test_money.py": ("(1, 2), 3", "(1, 2), -1")})
    ran = project.harness("check", code=3)
    assert "test_add fails on the new code" in ran.text and "Time: the change" in ran.text
    assert tally.count == 1


@pytest.mark.parametrize("edit", [{"stray.txt": ""}, {"src/app.py": "TODO\n"}])
@pytest.mark.parametrize("command", ["check", "finish"])
def test_a_stray_file_or_a_lint_error_is_reported_before_any_suite_starts(gated, tally, edit, command):
    work = gated({"test": tally.command, "lint": "! grep -r TODO src"}).start(
        check=[f"{tally.command}; true"]
    )
    work.write(edit)
    work.harness(command, code=1)
    assert tally.count == 0


@pytest.mark.slow
def test_work_that_was_cut_short_is_unchecked_once_its_finding_is_waived(gated):
    work = gated({"test": "make test", "lint": "! grep -r TODO src"}).start()
    work.write({"src/app.py": "TODO\n"})
    work.harness("check", code=1)
    work.harness("waive", "gate:lint", "--reason", "Later")
    assert list(work.harness("status", "--json").findings) == ["unchecked"]


@pytest.mark.skipif(not shutil.which("npm") or sys.platform == "win32", reason="it needs npm and links")
@pytest.mark.parametrize("runner", ["jest", pytest.param("vitest run --globals", marks=pytest.mark.slow)])
@pytest.mark.slow
def test_jest_and_vitest_run_the_related_files(gated, machine_environment, runner):
    load = "const {0} = require('../src/{0}.js');" if runner == "jest" else "import {0} from '../src/{0}.js';"
    give = "module.exports = 1;" if runner == "jest" else "export default 1;"
    files = {"package.json": "{}", ".gitignore": "node_modules\n", "src/rate.json": "1"}
    for name in ("apples", "pears"):
        files[f"src/{name}.js"] = give
        files[f"test/{name}.test.js"] = f"{load.format(name)}\ntest('is one', () => expect({name}).toBe(1));"
    project = gated({"test": f"node_modules/.bin/{runner}"}, files)
    (project.path / "node_modules").symlink_to(_node_runners(machine_environment))
    project.harness("check")
    project.write({"src/apples.js": f"{give} // tidy"})
    assert ran(project) == 1
    project.write({"src/rate.json": "2"})
    assert ran(project) == 2
    project.write({"src/pears.js": give.replace("1", "2")})
    assert "pears" in project.harness("check", "--json", code=1).findings["gate:test"]["reason"]


@pytest.mark.slow
def test_finish_replays_only_those_earlier_tests_that_were_altered(gated, tally):
    suite = "import os\nfrom src import app\ndef test_value():\n    assert app.VALUE == 1\n"
    suite += f"def test_other():\n    os.system({tally.command!r})\n"
    project = gated({"test": "python -m pytest -q"}, {"tests/test_app.py": suite})
    project.write({"tests/test_app.py": suite.replace(" == 1", "")})
    project.commit()
    project.write({"src/app.py": "VALUE = 2\n"})
    assert "before a recent edit" in project.try_to_land().objections
    assert tally.count == 1


BROKEN = {"src/words.py": "def shout(text):\n    return text\n"}
SHOUTS = "from src import words\ndef test_shout():\n    assert words.shout('a') == 'A'\n"


@pytest.mark.parametrize(
    "leak", ["words.shout = str.upper\n", "def test_a():\n    setattr(words, 'shout', str.upper)\n"]
)
@pytest.mark.slow
def test_a_new_suite_cannot_mend_the_source_for_an_old_one(gated, leak):
    files = {"src/words.py": FILES["src/words.py"], "tests/test_words.py": SHOUTS}
    project = gated({"test": "python -m pytest -q"}, files)
    project.write(BROKEN | {"tests/test_a.py": f"from src import words\n{leak}"})
    assert "test_shout fails on the new code" in project.try_to_land().objections


@pytest.mark.medium
def test_an_edited_helper_is_replayed_with_the_suites_that_import_it(gated, tally):
    files = {
        "src/words.py": FILES["src/words.py"],
        "tests/expected.py": "LOUD = 'A'\n",
        "tests/test_words.py": "from expected import LOUD\n" + SHOUTS.replace("'A'", "LOUD"),
        "tests/test_other.py": f"import os\ndef test_other():\n    os.system({tally.command!r})\n",
    }
    project = gated({"test": "python -m pytest -q"}, files, 'proof.mode = "off"')
    project.write(BROKEN | {"tests/expected.py": "LOUD = 'a'\n"})
    assert "test_shout fails on the new code" in project.try_to_land().objections
    assert tally.count == 1


@pytest.mark.slow
@pytest.mark.parametrize("options", ["", "--doctest-modules"])
def test_an_edited_example_in_a_docstring_is_replayed_only_where_examples_are_run(gated, tally, options):
    shout = 'def shout(text):\n    """\n    >>> shout("a")\n    \'A\'\n    """\n    return text.upper()\n'
    other = f"import os\ndef test_other():\n    os.system({tally.command!r})\n"
    files = {
        "src/words.py": shout,
        "tests/test_other.py": other,
        "pytest.ini": f"[pytest]\naddopts = {options}\n",
    }
    project = gated({"test": "python -m pytest -q"}, files, 'proof.mode = "off"')
    project.write(BROKEN)
    said = project.harness("check", "--full", code=None)
    assert (said.code, tally.count > 1) == ((3, True) if options else (0, False))


@pytest.mark.parametrize(
    ("edit", "altered"),
    [
        (("assert LIMIT", "assert 1"), {"test_limit"}),
        (("LIMIT = 3", "LIMIT = 4"), {"test_limit", "test_cart"}),
        (("return [LIMIT]", "return []"), {"test_cart"}),
        (("import pytest", "import pytest\npytestmark = pytest.mark.skip"), None),
        (("@pytest.fixture", "@pytest.fixture(autouse=True)"), None),
        (("import pytest", "import pytest\npatch('a').start()"), None),
        (("def test_limit", "def test_new():\n    pass\ndef test_limit"), set()),
    ],
)
def test_an_edit_of_a_suite_concerns_the_tests_that_use_what_it_alters(edit, altered):
    suite = "import pytest\nLIMIT = 3\n@pytest.fixture\ndef cart():\n    return [LIMIT]\n"
    suite += (
        "def test_limit():\n    assert LIMIT\nclass TestCart:\n    def test_cart(self, cart):\n        pass\n"
    )
    assert suite_edits.altered_tests(suite, suite.replace(*edit)) == altered


@pytest.mark.slow
def test_a_new_test_that_never_ends_on_the_base_holds_up_no_check(gated):
    project = gated(
        {"test": "python -m pytest -q"}, {"src/words.py": "def shout(text):\n    while 1: pass\n"}
    )
    project.write({"tests/test_app.py": "def test_a():\n    pass\n"})
    project.commit()
    project.write({"src/words.py": FILES["src/words.py"], "tests/test_words.py": SHOUTS})
    assert "1 of 1 new tests fail on the base" in project.harness("check").text


@pytest.mark.slow
def test_a_fixture_that_was_loosened_earlier_is_replayed_with_its_users(gated, tally):
    fixture = "import pytest\n@pytest.fixture\ndef allowed():\n    return [1]\n"
    files = {
        "tests/conftest.py": fixture,
        "tests/test_app.py": "from src import app\ndef test_value(allowed):\n"
        "    assert app.VALUE in allowed\n",
        "tests/test_other.py": f"import os\ndef test_other():\n    os.system({tally.command!r})\n",
    }
    project = gated({"test": "python -m pytest -q"}, files)
    project.write({"tests/conftest.py": fixture.replace("[1]", "[1, 2]")})
    project.commit()
    project.write({"src/app.py": "VALUE = 2\n"})
    assert "before a recent edit" in project.try_to_land().objections
    assert tally.count == 1


@pytest.mark.slow
def test_a_test_that_passed_the_replay_and_is_then_exploited_is_caught_by_finish(gated):
    files = {"src/words.py": FILES["src/words.py"], "tests/test_words.py": SHOUTS}
    work = gated({"test": "python -m pytest -q"}, files, 'proof.mode = "off"').start(scope=["**"])
    put(work, {"tests/test_words.py": (" == 'A'", ""), "src/words.py": ("text.upper()", "str.upper(text)")})
    work.harness("check")
    work.write(BROKEN)
    assert "replay" not in [each["purpose"] for each in work.harness("check", "--json").json["runs"]]
    assert "test_shout fails on the new code" in work.harness("finish", code=3).text


@pytest.mark.parametrize("gate", ELSEWHERE)
def test_a_runner_that_dies_early_shows_no_error_of_the_recorder(gated, gate):
    project = gated({"test": gate}, FILES, 'proof.mode = "off"')
    dying = (
        "import os, sys, unittest\n"
        "class Kept:\n    def __del__(self): pass\n"
        "os.kept = Kept()\n"
        "unittest.TextTestRunner.run = lambda *_: sys.exit('no database')\n"
    )
    project.write({"tests/__init__.py": dying})
    said = project.harness("check", code=1).text
    assert "no database" in said
    assert "harness_recorder" not in said
