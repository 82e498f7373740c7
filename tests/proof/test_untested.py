"""Coverage and mutation of new statements, on each real runner."""

import shutil
from typing import NamedTuple

import pytest

from replay.corpus.case import _node_runners

pytestmark = pytest.mark.medium


class Kit(NamedTuple):
    gate: str
    files: dict
    source: str
    change: str
    suite: str
    case: str
    """A test, from its name and a condition."""

    def tests(self, *conditions):
        cases = "".join(self.case.format(f"n{n}", each) for n, each in enumerate(conditions))
        return {self.source: self.change, self.suite: self.files[self.suite] + cases}


PYTEST = Kit(
    "python -m pytest -q",
    {
        "src/price.py": "def total(n):\n    return n\n",
        "tests/__init__.py": "",
        "tests/test_price.py": "from src.price import total\ndef test_old():\n    assert total(1) == 1\n",
    },
    "src/price.py",
    "def total(n):\n    if n > 9:\n        n -= 2\n    while n > 99: n -= 50\n    return n\n",
    "tests/test_price.py",
    "def test_{}():\n    assert {}\n",
)
UNITTEST = PYTEST._replace(
    gate="python -m unittest",
    files=PYTEST.files
    | {
        "tests/test_price.py": "import unittest\nfrom src.price import total\n"
        "class T(unittest.TestCase):\n    def test_old(self):\n        assert total(1) == 1\n"
    },
    case="    def test_{}(self):\n        assert {}\n",
)


def node(gate, loads, gives, suffix="js"):
    body = "function total(n) {{\n{}  return n\n}}\n" + gives
    case = "test('{}', () => {{ if (!({})) throw new Error('wrong') }})\n"
    suite = f"test/price.test.{suffix}"
    files = {f"src/price.{suffix}": body.format(""), suite: loads + case.format("old", "total(1) == 1")}
    change = body.format("  if (n > 9)\n    n -= 2\n  while (n > 99) n -= 50\n")
    return Kit(
        gate,
        files | {"package.json": "{}", ".gitignore": "node_modules\n"},
        f"src/price.{suffix}",
        change,
        suite,
        case,
    )


REQUIRES, EXPORTS = "const { total } = require('../src/price.js')\n", "exports.total = total\n"
JEST = node("node_modules/.bin/jest", REQUIRES, EXPORTS)
NODE = node("node --test", "const { test } = require('node:test')\n" + REQUIRES, EXPORTS)
VITEST = node(
    "node_modules/.bin/vitest run",
    "import { test } from 'vitest'\nimport { total } from '../src/price'\n",
    "export {{ total }}\n",
    "ts",
)
GO = Kit(
    "go test ./...",
    {
        "go.mod": "module shop\ngo 1.20\n",
        "src/price.go": "package price\nfunc total(n int) int {\n\treturn n\n}\n",
        "src/price_test.go": 'package price\nimport "testing"\nfunc TestOld(t *testing.T) { total(1) }\n',
    },
    "src/price.go",
    "package price\nfunc total(n int) int {\n\tif n > 9 {\n\t\tn -= 2\n\t}\n\treturn n\n}\n",
    "src/price_test.go",
    "func Test_{}(t *testing.T) {{ if !({}) {{ t.Fail() }} }}\n",
)


def slow(kit, program):
    marks = [pytest.mark.slow, pytest.mark.skipif(not shutil.which(program), reason=f"it needs {program}")]
    return pytest.param(kit, marks=marks)


@pytest.fixture
def project_of(gated, machine_environment):
    def make(kit, settings="proof.seconds = 60"):
        project = gated({"test": kit.gate}, kit.files, settings)
        if "node_modules" in kit.gate:
            (project.path / "node_modules").symlink_to(_node_runners(machine_environment))
        return project

    return make


def gaps(project):
    ran = project.harness("check", "--json", code=None)
    return {name: each["detail"] for name, each in ran.findings.items()}, ran.json


@pytest.mark.parametrize(
    "kit",
    [PYTEST, UNITTEST, slow(JEST, "npm"), slow(VITEST, "npm"), slow(NODE, "npm"), slow(GO, "go")],
    ids=["pytest", "unittest", "jest", "vitest", "node", "go"],
)
def test_new_code_needs_a_test_that_runs_it_and_notices_when_it_breaks(project_of, kit):
    project = project_of(kit)
    project.write(kit.tests())
    assert "n -= 2" in gaps(project)[0]["proof:untested"]

    project.write(kit.tests("total(10) > 0", "total(110) < 99" if kit != GO else "total(1) == 1"))
    found, said = gaps(project)
    assert list(found) == ["proof:mutants"] and "n -= 2\n  Deleted" in found["proof:mutants"]
    assert "n > 9" not in found["proof:mutants"].replace("n > 99", "")
    if kit not in (NODE, GO):  # one run for all the mutants, and one to confirm the survivor
        assert (
            "n0" in found["proof:mutants"] and [each["purpose"] for each in said["runs"]].count("proof") == 2
        )

    project.write(kit.tests("total(10) == 8", "total(110) < 200" if kit == GO else "total(110) < 99"))
    assert gaps(project)[0] == {}


@pytest.mark.slow
@pytest.mark.parametrize("kit", [PYTEST, slow(VITEST, "npm")], ids=["pytest", "vitest"])
def test_other_suites_run_only_for_what_those_of_the_change_leave_open(project_of, kit):
    other = kit.files[kit.suite] + kit.case.format("other", "total(110) != 108")
    source = kit.files[kit.source].replace("return n", "return n - (n > 99) * 50")
    project = project_of(
        kit._replace(files=kit.files | {kit.source: source, kit.suite.replace("price", "z"): other})
    )
    for conditions, runs in ((["total(10) == 8", "total(110) == 58"], 1), (["total(10) == 8"], 2)):
        project.write(kit.tests(*conditions))
        found, said = gaps(project)
        assert found == {} and [each["purpose"] for each in said["runs"]].count("proof") == runs


@pytest.mark.slow
def test_only_check_spares_what_an_earlier_check_has_settled(project_of):
    project = project_of(PYTEST)
    project.start(scope=["**"])
    project.write(PYTEST.tests("total(10) == 8", "total(110) < 99"))
    project.harness("check")
    project.write({"src/app.py": "VALUE = 2\n"})
    assert "proof" not in [each["purpose"] for each in project.harness("check", "--json").json["runs"]]
    project.harness("check", "--full")
    assert "proof" in [each["purpose"] for each in project.harness("finish", "--json").json["runs"]]


def test_code_that_had_no_test_gets_a_note_and_no_demand(project_of):
    project = project_of(PYTEST._replace(files=PYTEST.files | {"src/tool.py": "def main():\n    return 1\n"}))
    project.write({"src/tool.py": "def main():\n    return other()\ndef other():\n    return 2\n"})
    assert "No test runs the changes in src/tool.py" in project.harness("check").text


def test_logging_or_another_platform_needs_no_test(project_of):
    project = project_of(PYTEST)
    body = "    logging.info(n)\n    if sys.platform == 'aix':\n        n += 0\n    return n\n"
    project.write({"src/price.py": f"import logging, sys\ndef total(n):\n{body}"})
    assert gaps(project)[0] == {}


def test_an_edited_branch_that_no_test_took_gets_no_demand(project_of):
    source = "def total(n):\n    if n < 0:\n        return refuse('negative')\n    return n\n"
    project = project_of(PYTEST._replace(files=PYTEST.files | {PYTEST.source: source}))
    project.write({PYTEST.source: source.replace("'negative'", "f'{n} is negative'")})
    assert "No test runs the changes in src/price.py" in project.harness("check").text


@pytest.mark.slow
def test_an_old_branch_that_the_change_cuts_off_gets_a_demand(project_of):
    source = "def total(n):\n    if n > 0:\n        return n\n    return 0\n"
    project = project_of(PYTEST._replace(files=PYTEST.files | {PYTEST.source: source}))
    cut_off = source.replace("    if", "    return n * 1\n    if").replace("return n\n", "return min(n, 9)\n")
    project.write({PYTEST.source: cut_off})
    assert "min(n, 9)" in gaps(project)[0]["proof:untested"]


@pytest.mark.slow
def test_a_comment_makes_no_condition_new(project_of):
    source = "def total(n):\n    if n > 9:\n        n += 0\n    return n\n"
    project = project_of(PYTEST._replace(files=PYTEST.files | {PYTEST.source: source}))
    project.write({PYTEST.source: source.replace("9:\n", "9:\n        # Large orders.\n")})
    assert gaps(project)[0] == {}


@pytest.mark.slow
def test_a_survivor_in_a_callback_names_the_callback(project_of):
    project = project_of(NODE)
    sorting = NODE.files[NODE.source].replace("return n", "return [n, n].sort((a, b) => b - a)[0]")
    project.write({NODE.source: sorting})
    assert "`(a, b) => b - a` made to return nothing" in gaps(project)[0]["proof:mutants"]


def test_an_empty_generator_needs_no_answer(project_of):
    project = project_of(PYTEST)
    source = (
        PYTEST.files[PYTEST.source] + "def none():\n    return\n    yield\ndef empty():\n    yield from ()\n"
    )
    suite = "from src.price import *\ndef test_a():\n    assert [*none(), *empty()] == []\n"
    project.write({PYTEST.source: source, "tests/test_empty.py": suite})
    assert gaps(project)[0] == {}


def test_a_value_that_a_shared_fixture_keeps_is_no_survivor(project_of):
    suite = "import pytest\nfrom src.price import total\n@pytest.fixture(scope='module')\ndef ten():\n"
    suite += "    return total(10), total(110)\ndef test_a(ten):\n    pass\n"
    suite += "def test_b(ten):\n    assert ten == (8, 58)\n"
    project = project_of(PYTEST)
    project.write({PYTEST.source: PYTEST.change, "tests/test_shared.py": suite})
    assert gaps(project)[0] == {}


def test_tests_that_fail_with_the_switches_alone_kill_nothing(project_of):
    project = project_of(PYTEST)
    project.write(PYTEST.tests("total(10) and 'harness' not in open('src/price.py').read()"))
    assert "could not be measured in src/price.py" in project.harness("check").text


@pytest.mark.parametrize(
    ("name", "report"),
    [
        ("lcov.info", "SF:$PWD/src/lib.rb\\nDA:2,1\\nDA:3,0\\nend_of_record"),
        (
            "coverage.xml",
            '<class filename=\\"lib.rb\\"><line number=\\"2\\" hits=\\"1\\"/>'
            '<line hits=\\"0\\" number=\\"3\\"/>',
        ),
    ],
)
def test_a_report_of_the_gate_tells_what_ran_in_any_language(gated, name, report):
    project = gated({"test": f'printf "{report}" > {name}'}, {"src/lib.rb": "def f(n)\n  g(n)\nend\n"})
    project.write({"src/lib.rb": "def f(n)\n  g(n)\n  h(n)\nend\n"})
    assert gaps(project)[0] == {"proof:untested": "src/lib.rb:3: h(n)"}


def test_a_bug_fix_needs_a_test_that_fails_without_it(project_of):
    project = project_of(PYTEST)
    project.start(scope=["**"], flags=["--kind", "bug"])
    project.write(PYTEST.tests("total(2) == 2"))
    assert "proof:regression" in gaps(project)[0]


def test_new_tests_are_told_apart_by_function_and_by_why_they_fail_on_the_base(project_of):
    table = "import pytest\nfrom src import price\n@pytest.mark.parametrize('n', [{}[1]])\n"
    table += "def test_table(n):\n    assert price.total(n[0]) < 10\n"
    project = project_of(
        PYTEST._replace(files=PYTEST.files | {PYTEST.suite: table.format("")}), 'proof.mode = "off"'
    )
    suite = table.format("[10], ") + "def test_name():\n    assert price.LIMIT\n"
    project.write({PYTEST.source: f"LIMIT = 9\n{PYTEST.change}", PYTEST.suite: suite})
    (notice,) = gaps(project)[1]["notices"]
    assert notice.startswith("1 of 2 new tests fail") and notice.endswith("for want of a new name.")


@pytest.mark.slow
def test_tests_that_do_not_load_at_the_base_either_are_not_called_missing(project_of):
    project = project_of(PYTEST._replace(files=PYTEST.files | {"tests/__init__.py": "def half("}))
    project.write(PYTEST.tests("total(10) == 8"))
    assert list(gaps(project)[0]) == ["gate:test"]


@pytest.fixture
def with_a_fee(project_of, tally):
    """Only the suite `z` reaches `fee`. It counts its runs, and reaches nothing else."""
    counts = f"    open({str(tally.file)!r}, 'a').write('.')\n"
    suite = f"from src.fee import fee\ndef test_fee():\n{counts}    assert fee(1) == 1\n"
    return project_of(
        PYTEST._replace(
            files=PYTEST.files | {"src/fee.py": "def fee(n):\n    return n\n", "tests/test_z.py": suite}
        )
    )


@pytest.mark.slow
def test_what_is_left_open_is_tried_again_only_with_the_tests_that_an_edit_affects(with_a_fee, tally):
    project = with_a_fee
    project.write({"src/fee.py": "def fee(n):\n    if n > 5:\n        n += 1\n    return n\n"})
    assert list(gaps(project)[0]) == ["proof:untested"]
    runs = tally.count

    project.write(PYTEST.tests("total(10) == 8", "total(110) < 99"))
    found = gaps(project)[0]
    assert list(found) == ["proof:untested"] and "n += 1" in found["proof:untested"]

    reaches = "from src.fee import fee\ndef test_high():\n    assert fee(6) {}\n"
    project.write({"tests/test_high.py": reaches.format("> 0")})
    assert list(gaps(project)[0]) == ["proof:mutants"]
    project.write({"src/price.py": PYTEST.change.replace("n -= 2", "n = n - 2")})
    assert "test_high still passes" in gaps(project)[0]["proof:mutants"]
    project.write({"tests/test_high.py": reaches.format("== 7")})
    assert gaps(project)[0] == {}
    assert tally.count == runs


def test_a_settled_statement_draws_no_test_into_the_search_for_another(with_a_fee, tally):
    own = PYTEST.tests("fee(-1) == 1")
    own[PYTEST.suite] = "from src.fee import fee\n" + own[PYTEST.suite]
    with_a_fee.write(own | {"src/fee.py": "def fee(n):\n    return abs(n)\n"})
    assert "n -= 2" in gaps(with_a_fee)[0]["proof:untested"]
    assert tally.count == 1


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("npm"), reason="it needs npm")
def test_a_new_test_is_not_taken_for_its_namesake_in_another_file(project_of):
    project = project_of(NODE, 'proof.mode = "off"')
    twin = NODE.files[NODE.suite].replace("total(1) == 1", "total(10) == 8")
    project.write({NODE.source: NODE.change, "test/a.test.js": twin})
    assert gaps(project)[1]["notices"] == ["1 of 1 new tests fail on the base's source."]
