"""Failing tests are named where a runner makes that hard."""

import json
import sys

import pytest

from harness.lab import comparison
from harness.printed import Printed
from support import toolchains

PYTEST = f"{sys.executable} -m pytest -q"
SUITE = "def test_value():\n    assert open('src/value').read() == '1'\n"


@pytest.fixture
def tested_by(make_project):
    def make(command, files):
        config = f'version = 1\nsource = ["src/**"]\n[gates]\ntest = {json.dumps(command)}\n'
        start = {".harness/config.toml": config, ".gitignore": "__pycache__/\n", "src/value": "1"}
        return make_project(start | files)

    return make


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("3f2b8c1e-9d4a-4e7b-a1c2-0b9e8d7c6f5a", "b7e6d5c4-3a2b-4c1d-8e9f-a0b1c2d3e4f5"),
        ("2027-01-04T21:29:18.123Z", "2027-01-05T09:00:01.004Z"),
        ("1799098158123", "1799098159004"),
        ("#<Shop:0x000055d0c8a3b2e8>", "#<Shop:0x000055ffc8a3aaa0>"),
    ],
)
@pytest.mark.parametrize("title", ["a.js::finds {}", "a.py::test_finds[{}]", "finds {}"])
def test_a_title_with_a_random_value_is_the_same_test(title, first, second):
    before, after = title.format(first), title.format(second)
    assert not comparison.broken({before: "passed"}, {after: "passed"})
    assert comparison.broken({before: "passed"}, {after: "failed"})
    assert comparison.among([after], [before]) == [after]


def test_an_acknowledged_failure_does_not_cover_a_second_with_another_random_value():
    known, first, second = (f"a.js::finds 179909815812{digit}" for digit in "123")
    assert len(comparison.among([first, second], [known])) == 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "files"),
    [
        (f"{PYTEST} -p no:junitxml", {}),
        (PYTEST, {"pytest.ini": "[pytest]\naddopts = -p no:junitxml\n"}),
        ("make test", {"Makefile": f"test:\n\t{PYTEST} -p no:junitxml\n"}),
    ],
    ids=["in the command", "in the settings", "behind make"],
)
def test_pytest_names_its_tests_without_its_junit_plugin(tested_by, command, files):
    project = tested_by(command, files | {"tests/test_a.py": SUITE})
    project.write({"src/value": "2"})
    assert "(tests/test_a.py::test_value)" in project.harness("check", code=1).text
    project.write({"src/value": "1", "src/other": ""})
    assert project.try_to_land().landed


@pytest.mark.slow
def test_tap_without_a_version_line_tells_a_new_failure_from_an_old_one(tested_by, machine_environment):
    toolchains.from_debian(["bats"], machine_environment)
    suite = '@test "old" {\n  false\n}\n@test "is one" {\n  grep 1 src/value\n}\n'
    project = tested_by("bats --tap tests", {"tests/a.bats": suite})
    project.write({"src/value": "2"})
    assert "(is one)" in project.harness("check", code=1).text


def test_cmakes_probes_of_the_compiler_do_not_crowd_out_the_failure(tmp_path):
    probes = [f"-- Performing Test FLAG_{number} - Failed" for number in range(60)]
    failure = "tests/a.c:194:adds:FAIL: Expected 3 Was 4"
    summary = [f"line {number}" for number in range(20)]
    (tmp_path / "log").write_text("\n".join([*probes, failure, *summary]))
    assert failure in Printed(tmp_path / "log").failing_part()


def test_the_time_that_node_tap_adds_is_no_part_of_a_name(tested_by):
    report = "TAP version 14\nok 1 - adds # time={}ms\n"
    project = tested_by("cat src/report", {"src/report": report.format(1.5)})
    project.write({"src/report": report.format(2.5)})
    assert "(1 test" in project.harness("check").text
