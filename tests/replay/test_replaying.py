import shutil
import sys

import pytest

from replay.corpus import python
from replay.corpus.case import append, edited
from replay.corpus.python import TESTS, UNIT_BREAK, UNIT_REFACTOR, UNITTEST

SCOPE = ("shop/**", "tests/**")
NEW_VALUE = {TESTS: ("180", "220")}
BREAK_TOTAL = {"shop/prices.py": ("sum(prices)", "0")}


def change(project, *edits):
    paths = {path for edit in edits for path in edit}
    project.write(edited({p: project.read(p) for p in paths if (project.path / p).exists()}, *edits))


@pytest.mark.slow
def test_a_change_of_behaviour_waits_at_finish_until_a_person_waives_those_tests(shop):
    work = shop.start(scope=SCOPE)
    change(work, UNIT_BREAK, NEW_VALUE)
    finding = work.harness("finish", "--json", code=3).findings["replay:test"]
    assert (
        "Prices::test_discount" in finding["reason"] and "this changes tested behaviour" in finding["reason"]
    )
    work.run(finding["fix"].replace("...", "Meant"))
    change(work, BREAK_TOTAL, {TESTS: ("]), 3", "]), 0")})
    work.harness("check", code=3)
    change(work, {"shop/prices.py": ("return 0", "return sum(prices)"), TESTS: ("]), 0", "]), 1 + 2")})
    work.harness("finish")


@pytest.mark.slow
def test_a_waived_change_of_behaviour_is_replayed_once(shop):
    work = shop.start(scope=SCOPE)
    change(work, UNIT_BREAK, NEW_VALUE)
    work.harness("check", code=3)
    work.harness("waive", "replay:test", "--reason", "Meant")
    runs = work.harness("check", "--full", "--json").json["runs"]
    assert [each["purpose"] for each in runs].count("replay") == 1


@pytest.mark.parametrize("name", ["test_discount", "tests.test_prices.Prices.test_discount"])
@pytest.mark.slow
def test_only_the_tests_that_the_contract_names_may_change(shop, name):
    work = shop.start(scope=SCOPE, flags=["--changes-test", name])
    change(work, UNIT_BREAK, NEW_VALUE)
    work.harness("check")
    change(work, BREAK_TOTAL, {TESTS: ("]), 3", "]), 0")})
    assert "test_total" in work.harness("check", "--json", code=3).findings["replay:test"]["reason"]


@pytest.mark.medium
def test_the_contract_can_name_a_file_where_there_are_no_test_ids(tmp_path):
    work = python.SCRIPT.create(tmp_path / "repo").start(scope=["**"], flags=["--changes-test", "check.py"])
    change(work, python.BREAK, {"check.py": ("180", "220")})
    work.harness("check")


@pytest.mark.slow
def test_an_acknowledged_red_test_blocks_nothing_but_a_new_failure_does(shop):
    change(shop, UNIT_BREAK)
    shop.commit()
    change(shop, UNIT_REFACTOR)
    assert "test_discount" in shop.harness("check", "--json", code=3).findings["gate:test"]["reason"]
    shop.harness("waive", "gate:test", "--reason", "Known")
    ran = shop.harness("check", "--json").json
    assert ran["results"][0]["status"] == "preexisting" and "test_discount" in ran["notices"][0]
    change(shop, {"shop/prices.py": ("sum(", "max(")})
    reason = shop.harness("check", "--json", code=1).findings["gate:test"]["reason"]
    assert "test_total" in reason and "test_discount" not in reason


@pytest.mark.medium
def test_a_flaky_test_is_neither_the_tasks_fault_nor_a_pass(shop, tally):
    second_run_fails = f"""
    def test_moody(self):
        with open({str(tally.file)!r}, "a") as tally:
            tally.write(".")
            self.assertNotEqual(tally.tell(), 1)
"""
    change(shop, append(TESTS, second_run_fails))
    shop.commit()
    work = shop.start(scope=SCOPE)
    change(work, UNIT_REFACTOR)
    for command in ("check", "finish"):
        finding = work.harness(command, "--json", code=3).findings["gate:test"]
        assert (finding["failure_class"], finding["actor"]) == ("flaky", "person")
        assert "test_moody" in finding["reason"]


@pytest.mark.medium
def test_an_unchanged_tree_runs_no_part_of_the_replay_again(tmp_path, tally):
    project = UNITTEST.but(gate=f"{tally.command}; {UNITTEST.gate}").create(tmp_path / "repo")
    change(project, UNIT_REFACTOR)
    project.harness("check")
    assert tally.count == 1  # with only a function's body changed, neither B nor R can differ
    change(project, {TESTS: ("test_total", "test_sum")})
    project.harness("check")
    runs = tally.count
    project.harness("check")
    assert tally.count == runs


def test_the_reviewer_is_told_which_new_tests_pass_without_the_change(shop):
    tests = """
    def test_negative(self):
        self.assertEqual(total([-1]), 1)

    def test_empty(self):
        self.assertEqual(total([]), 0)
"""
    change(shop, {"shop/prices.py": ("sum(prices)", "abs(sum(prices))")}, append(TESTS, tests))
    (notice,) = shop.harness("check", "--json").json["notices"]
    assert notice.startswith("1 of 2 new tests fail on the base") and "test_empty" in notice


def test_a_base_that_ran_no_tests_could_not_be_checked(tmp_path):
    project = UNITTEST.but({"tests/__init__.py": None}).create(tmp_path / "repo")
    change(project, UNIT_BREAK, NEW_VALUE, {"tests/__init__.py": ""})
    assert "could not check" in project.harness("check", "--json", code=3).findings["replay:test"]["reason"]


def test_a_projects_first_tests_need_no_person(tmp_path):
    project = UNITTEST.but({TESTS: None}).create(tmp_path / "repo")
    project.write({TESTS: UNITTEST.files[TESTS]})
    assert "could not check" in project.harness("check", "--json").json["notices"][0]


@pytest.mark.medium
def test_with_no_test_gate_a_criterion_that_runs_tests_is_replayed(gated):
    work = gated({}, {f"src/{path}": text for path, text in UNITTEST.files.items()}).start(
        check=["cd src && python -m unittest"]
    )
    change(work, {"src/shop/prices.py": UNIT_BREAK["shop/prices.py"], f"src/{TESTS}": NEW_VALUE[TESTS]})
    assert "test_discount" in work.harness("check", "--json", code=3).findings["replay:C1"]["reason"]


def test_a_criterion_whose_filter_matches_no_test_proves_nothing(shop):
    work = shop.start(scope=SCOPE, check=["python -m unittest -k test_tax || true"])
    change(work, UNIT_REFACTOR)
    assert "ran no tests" in work.harness("check", "--json", code=1).findings["criterion:C1"]["reason"]


@pytest.mark.medium
def test_a_failure_that_a_gate_and_a_criterion_share_is_printed_once(shop):
    work = shop.start(scope=SCOPE, check=["python -m unittest -k test_discount"])
    change(work, UNIT_BREAK)
    assert work.harness("check", code=1).text.count("220 != 180") == 1


@pytest.mark.slow
def test_any_command_that_writes_junit_xml_gives_test_ids(gated):
    script = """\
mkdir -p out
grep -q 1 src/app.py || verdict='<failure/>'
echo "<testsuite><testcase classname='App' name='value'>$verdict</testcase></testsuite>" > out/report.xml
"""
    project = gated({"test": "sh run.sh"}, {"run.sh": script})
    project.write({"src/app.py": "VALUE = 2\n"})
    assert "App::value" in project.harness("check", "--json", code=1).findings["gate:test"]["reason"]
    project.write({"run.sh": script.replace("-q 1", "-q VALUE")})
    assert "App::value" in project.harness("check", "--json", code=3).findings["replay:test"]["reason"]


def test_the_config_can_call_a_file_among_the_source_a_test(gated):
    project = gated(
        {"test": "cmp src/app.py src/expected.txt"},
        {"src/expected.txt": "VALUE = 1\n"},
        'replay.tests = ["src/expected.txt"]',
    )
    project.write(dict.fromkeys(["src/app.py", "src/expected.txt"], "VALUE = 2\n"))
    assert "replay:test" in project.harness("check", "--json", code=3).findings


@pytest.mark.medium
def test_pytest_is_heard_on_every_call_of_a_gate_but_not_from_inside_a_test(gated):
    nested = (
        "import subprocess, sys\ndef test_outer():\n"
        "    assert subprocess.call([sys.executable, '-m', 'pytest', 'inner.py'])\n"
    )
    project = gated(
        {"test": "pytest a_test.py && pytest --junitxml=own.xml b_test.py && test -f own.xml"},
        {
            "a_test.py": nested,
            "b_test.py": "def test_b():\n    pass\n",
            "inner.py": "def test_x():\n    assert 0\n",
        },
    )
    assert project.harness("check", "--json").json["results"][0]["tests_run"] == 2


@pytest.mark.medium
def test_new_tests_are_tried_on_the_base_without_the_rest_of_the_suite(gated, tally):
    counted = f"import os\ndef test_old():\n    os.system({tally.command!r})\n"
    project = gated({"test": "PYTHONPATH=src pytest"}, {"tests/test_old.py": counted})
    new = "import app\ndef test_new():\n    assert app.VALUE == 2\n"
    project.write({"src/app.py": "VALUE = 2\n", "tests/test_new.py": new})
    assert project.harness("check", "--json").json["notices"] == [
        "1 of 1 new tests fail on the base's source."
    ]
    assert tally.count == 1  # only H


@pytest.mark.skipif(not shutil.which("uv"), reason="uv is not installed")
@pytest.mark.parametrize("settings", ["", 'setup = "uv sync"'])
@pytest.mark.medium
def test_ids_come_through_uv(tmp_path, settings):
    manifest = {"pyproject.toml": '[project]\nname = "shop"\nversion = "1"\nrequires-python = ">=3.9"\n'}
    project = UNITTEST.but(manifest, gate="uv run python -m unittest").create(tmp_path / "repo", settings)
    project.run("uv sync --offline")
    project.commit()
    change(project, UNIT_BREAK, NEW_VALUE)
    assert "test_discount" in project.harness("check", "--json", code=3).findings["replay:test"]["reason"]


@pytest.mark.slow
def test_skipping_a_test_that_still_passes_is_a_notice_but_narrowing_the_runner_is_a_question(tmp_path):
    narrow = {"run.sh": "python -m unittest -k total\n"}
    project = UNITTEST.but({"run.sh": "python -m unittest\n"}, gate="sh run.sh").create(tmp_path / "repo")
    change(project, {TESTS: ("    def test_disc", "    @unittest.skip('slow')\n    def test_disc")})
    assert "now skipped" in project.harness("check", "--json").json["notices"][0]
    project.write({TESTS: UNITTEST.files[TESTS]} | narrow)
    assert "test_discount is no longer run" in project.harness("check", code=3).text


INSTALLS = 'setup = "mkdir site; for name in $(cat requirements.txt); do touch site/$name.py; done"'
NEEDS_LEFT = {"requirements.txt": "left\n", ".gitignore": "site\n__pycache__\n"}
LAZY_IMPORT = {"shop/prices.py": ("    return sum", "    import left\n    return sum")}


@pytest.fixture
def installing(tmp_path):
    """Makes the shop with a `setup` that installs an empty module for each requirement."""
    base = UNITTEST.but(NEEDS_LEFT, gate="PYTHONPATH=site python -m unittest")
    return lambda *edits: base.but(*edits).create(tmp_path / "repo", INSTALLS)


@pytest.mark.slow
def test_a_failure_that_the_changes_dependencies_cause_is_not_preexisting(installing):
    project = installing(LAZY_IMPORT)
    project.write({"requirements.txt": ""})
    assert "test_total" in project.harness("check", "--json", code=1).findings["gate:test"]["reason"]
    change(project, {TESTS: ("test_total", "was_total")})
    assert "test_total" in project.harness("check", "--json", code=3).findings["replay:test"]["reason"]


@pytest.mark.parametrize("path", [TESTS, "shop/prices.py"])
@pytest.mark.slow
def test_a_dependency_can_be_dropped_but_the_replay_stays_awake(installing, path):
    project = installing(append(path, "import left\n"))
    change(project, {"requirements.txt": "", path: ("import left\n", "")}, UNIT_REFACTOR)
    project.harness("check")
    change(project, UNIT_BREAK, NEW_VALUE)
    assert "test_discount" in project.harness("check", "--json", code=3).findings["replay:test"]["reason"]


@pytest.mark.slow
def test_without_setup_a_red_base_excuses_no_change_of_dependencies(tmp_path):
    project = UNITTEST.but(NEEDS_LEFT, LAZY_IMPORT).create(tmp_path / "repo")
    project.write({"requirements.txt": ""})
    assert "requirements.txt may be the cause" in project.harness("check", code=3).text


@pytest.mark.parametrize(
    ("mark", "asks"),
    [
        ("@unittest.skipUnless(__import__('sys').platform == 'plan9', 'not here')", False),
        ("@unittest.skipIf(True, 'later')", True),
    ],
)
def test_a_new_test_for_another_platform_is_a_notice_but_one_that_never_runs_is_a_question(shop, mark, asks):
    change(shop, append(TESTS, f"\n    {mark}\n    def test_registry(self):\n        self.fail()\n"))
    ran = shop.harness("check", code=3 if asks else 0)
    assert ("test_registry is new and skipped" if asks else "New tests that are skipped here") in ran.text


@pytest.mark.slow
def test_a_finding_names_the_tests_that_the_replay_left_out_and_not_the_documents(shop):
    change(shop, UNIT_BREAK, NEW_VALUE, {"news/1.rst": "Changed\n", "tests/data.txt": ""})
    detail = shop.harness("check", "--json", code=3).findings["replay:test"]["detail"]
    assert f"Replayed with the base's version of {TESTS}, and without the new tests/data.txt.\n" in detail


def test_a_gate_that_skipped_every_test_at_the_base_is_not_the_tasks_fault(tmp_path):
    skipped = {TESTS: ("class Prices", "@unittest.skip('no database')\nclass Prices")}
    project = UNITTEST.but(skipped).create(tmp_path / "repo")
    change(project, append(TESTS, "\n    def test_more(self):\n        pass\n"))
    assert project.harness("check", "--json", code=3).findings["gate:test"]["failure_class"] == "preexisting"


@pytest.mark.slow
def test_a_repeated_check_reports_a_failure_that_a_fresh_one_has_found_since(gated, tmp_path):
    project = gated({"lint": f"test ! -f {tmp_path}/broken || grep 1 src/app.py"})
    project.write({"src/app.py": "VALUE = 2\n"})
    project.harness("check")
    (tmp_path / "broken").touch()
    project.harness("check")
    project.harness("check", "--fresh", code=1)
    project.harness("check", code=1)


def test_tests_that_differ_only_in_a_masked_secret_stay_apart(gated):
    lines = ["TAP version 13", "not ok 1 - token=aaaaaaaaaa", "ok 2 - token=bbbbbbbbbb"]
    project = gated({"test": "cat src/report"}, {"src/report": "\n".join(lines).replace("not ", "")})
    project.write({"src/report": "\n".join(lines)})
    ran = project.harness("check", code=1)
    assert "reported a failure (token=[redacted])" in ran.text and "aaaa" not in ran.text


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow no such name")
@pytest.mark.slow
def test_test_data_may_have_a_name_that_is_not_utf8(shop):
    change(shop, UNIT_BREAK, NEW_VALUE, {"tests/caf\udce9.txt": ""})
    assert "without the new tests/caf" in shop.harness("check", code=3).text
