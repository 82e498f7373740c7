"""Failures that the base has too: either the export lacks something, or a person lets them stand."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from support import toolchains
from support.project import BIN

IGNORED = {".gitignore": "__pycache__/\n*.local\n.env\n.venv\ndata/\n"}
TIDY = {"src/app.py": "VALUE = 1  # tidy\n"}
BREAK = {"src/app.py": "VALUE = 2\n"}
UNITTEST = "python -m unittest discover -s {}"


def suite(*bodies):
    tests = "".join(f"    def test_{n}(self):\n        {body}\n" for n, body in enumerate(bodies))
    imports = "import os, sys, unittest\nsys.path.insert(0, 'src')\nimport app\n"
    return f"{imports}class T(unittest.TestCase):\n{tests}"


HOLDS, RED = "self.assertEqual(app.VALUE, 1)", "self.fail('old')"
TWO_STEPS = {"unit/test_u.py": suite("pass", RED), "api/test_a.py": suite(HOLDS)}
FIRST, SECOND = UNITTEST.format("unit"), UNITTEST.format("api")


def acknowledge(project, gate="gate:test"):
    finding = project.harness("check", "--json", code=3).findings[gate]
    assert (finding["failure_class"], finding["actor"]) == ("preexisting", "person")
    project.harness("waive", gate, "--reason", "Known")


@pytest.mark.parametrize(
    ("gate", "files"),
    [
        (f"{FIRST} && {SECOND}", {}),
        (f"false && {SECOND}", {}),
        ("make test", {"Makefile": f"test:\n\t{FIRST}\n\t-false\n\t{SECOND}\n"}),
        ("make test >/dev/null 2>&1", {"Makefile": "test: a\n\tgrep 1 src/app.py\na:\n\tfalse\n"}),
        ("sh run.sh", {"run.sh": f"set -e\n{FIRST}\ngrep -q 1 src/app.py\n"}),
        ("make all", {"Makefile": f"X := $(shell false && true)\nall:\n\t@{FIRST} && {SECOND}\n"}),
        ("make", {"Makefile": "all:\n\tsh a.sh\n", "a.sh": "sh b.sh\n", "b.sh": f"set -e\nfalse\n{SECOND}"}),
        (f"bash -c 'false && {SECOND}'", {}),
        ("npm test", {"package.json": json.dumps({"scripts": {"test": "false && grep -q 1 src/app.py"}})}),
    ],
)
@pytest.mark.slow
def test_an_acknowledged_failure_hides_no_step_behind_it(gated, gate, files):
    project = gated({"test": gate}, TWO_STEPS | files)
    work = project.start()
    work.write(BREAK)
    acknowledge(work)
    assert work.harness("finish", "--json", code=1).findings["gate:test"]["actor"] == "agent"
    work.write(TIDY)
    assert "acknowledged" in work.harness("finish").text


GREP = "grep -q 1 src/app.py"
TOX_TOML = f"""\
[env_run_base]
skip_install = true
allowlist_externals = ['*']
commands = [['false'], {GREP.split()}]
"""
GRADLE = f"""\
tasks.register('a', Exec) {{ commandLine = ['false'] }}
tasks.register('b', Exec) {{ commandLine = {GREP.split()} }}
"""


@pytest.mark.parametrize(
    ("gate", "files"),
    [
        ("tox", {"tox.ini": f"[testenv]\nskip_install=1\nallowlist_externals=*\ncommands=\n false\n {GREP}"}),
        ("tox", {"tox.toml": TOX_TOML}),
        ("just", {"justfile": f"all: old\n    {GREP}\nold:\n    false\n"}),
        ("just", {"justfile": f"set shell := ['bash', '-uc']\nall:\n    false\n    [[ 1 ]] && {GREP}\n"}),
        ("gradle --no-daemon --offline -q a b", {"build.gradle": GRADLE}),
    ],
)
@pytest.mark.slow
def test_an_acknowledged_failure_hides_no_step_of_a_task_runner(
    gated, monkeypatch, machine_environment, gate, files
):
    prefix = toolchains.from_conda_forge(gate.split()[0], machine_environment)
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}{os.pathsep}{prefix / 'bin'}")
    project = gated({"steps": gate}, files)
    acknowledge(project, "gate:steps")
    project.write(BREAK)
    assert project.harness("check", "--json", code=1).findings["gate:steps"]["actor"] == "agent"
    project.write(TIDY)
    assert "acknowledged" in project.harness("check").text


def test_a_task_runner_that_cannot_be_made_to_go_on_is_named(gated):
    project = gated({"test": "sh gradlew test"}, {"gradlew": "exit 1\n"})
    assert "gradlew may stop at the old failure" in project.harness("check", code=3).text


def test_no_step_runs_behind_a_failure_before_a_person_says_so(gated, tally):
    gated({"test": f"false && {tally.command}"}).harness("check", code=3)
    assert tally.count == 0


@pytest.mark.parametrize("runner", [UNITTEST.format("tests"), "pytest -q tests"])
@pytest.mark.slow
def test_an_acknowledged_subtest_hides_no_sibling(gated, runner):
    body = "for n in (1, 2):\n            with self.subTest(n=n): self.assertEqual(app.VALUE, n)"
    project = gated({"test": runner}, {"tests/test_a.py": suite("pass", body)})
    acknowledge(project)
    project.write(TIDY)
    project.harness("check")
    project.write(BREAK)  # which cures the one and breaks the other
    assert "n=1" in project.harness("check", "--json", code=1).findings["gate:test"]["reason"]


@pytest.mark.slow
def test_a_gate_that_names_no_tests_cannot_gain_a_failure(gated):
    script = "print('FAIL: old'); '1' in open('src/app.py').read() or print('FAIL: value'); exit(1)"
    project = gated({"e2e": "python flow.py"}, {"flow.py": script})
    acknowledge(project, "gate:e2e")
    project.write(BREAK)
    assert project.harness("check", "--json", code=1).findings["gate:e2e"]["detail"] == "FAIL: value"


@pytest.mark.slow
def test_an_acknowledgement_serves_every_task_until_that_test_passes(gated):
    files = {"tests/test_a.py": suite(RED, "self.assertEqual(app.VALUE, 2)")}
    project = gated({"test": UNITTEST.format("tests")}, files)
    acknowledge(project)
    for edit in (TIDY, BREAK):
        work = project.start()
        work.write(edit)
        work.harness("finish")
    project.harness("check")
    project.write(TIDY)
    project.commit("Turn the second test red again, outside any task")
    reason = project.harness("check", "--json", code=3).findings["gate:test"]["reason"]
    assert "test_1" in reason and "test_0" not in reason


@pytest.mark.slow
def test_ci_takes_the_acknowledgement_from_the_receipt(gated):
    project = gated({"test": FIRST}, TWO_STEPS)
    acknowledge(project)
    work = project.start()
    work.write(TIDY)
    work.harness("finish")
    shutil.rmtree(project.path / ".git/harness")
    assert "waiver of gate:test" in project.harness("verify", "--base", "HEAD^").text


@pytest.mark.parametrize("needed", [".env", "data/"])
@pytest.mark.slow
def test_the_ignored_file_that_tests_lack_is_named_and_its_fix_puts_them_to_work(gated, needed):
    path = needed.replace("/", "/rates.csv")
    body = f"self.assertTrue(os.path.exists({path!r}) and app.VALUE == 1)"
    project = gated({"test": UNITTEST.format("tests")}, IGNORED | {"tests/test_a.py": suite("pass", body)})
    project.write({".env": "", "data/rates.csv": "", "a.local": "", "b.local": ""})
    work = project.start(worktree=True)
    work.write(BREAK)
    finding = work.harness("finish", "--json", code=3).findings["gate:test"]
    assert finding["failure_class"] == "environment"
    assert f"for lack of {needed}, which" in finding["reason"] and ".worktreeinclude" in finding["reason"]
    work.run(finding["fix"], code=3, env={"CLAUDECODE": "1"})
    work.run(finding["fix"])
    assert work.harness("finish", "--json", code=1).findings["gate:test"]["actor"] == "agent"


@pytest.mark.parametrize("path", ["absent", "src/app.py", "../repo/.env", "."])
def test_only_an_ignored_file_of_the_repository_can_be_included(gated, path):
    project = gated({}, IGNORED)
    project.write({".env": ""})
    project.harness("include", path, code=2)


@pytest.mark.slow
def test_a_build_that_tests_lack_is_not_offered_as_a_copy(gated):
    project = gated({"test": "test -f dist/app.js"}, {".gitignore": "dist\n"})
    project.write({"dist/app.js": ""})
    finding = project.harness("check", "--json", code=3).findings["gate:test"]
    assert "the code in dist/" in finding["reason"] and "include" not in finding["fix"]


def test_a_package_that_only_the_checkout_has_is_blamed_on_setup(gated):
    files = {"package.json": "{}", ".gitignore": "node_modules\n"}
    project = gated({"test": "test -d node_modules/left"}, files, 'setup = "mkdir node_modules"')
    project.write({"node_modules/left/index.js": ""})
    finding = project.harness("check", "--json", code=3).findings["gate:test"]
    assert finding["failure_class"] == "environment" and "`setup` does not install" in finding["reason"]


def test_a_service_that_is_down_is_named(gated):
    project = gated({"test": "echo 'Error: connect ECONNREFUSED 127.0.0.1:5432' && false"})
    finding = project.harness("check", "--json", code=3).findings["gate:test"]
    assert finding["failure_class"] == "environment" and "PostgreSQL on port 5432" in finding["reason"]


@pytest.mark.parametrize("runner", [UNITTEST.format("tests"), "pytest -q tests", "test -f {}"])
@pytest.mark.parametrize("command", ["check", "finish"])
@pytest.mark.slow
def test_a_stored_pass_of_the_base_gets_no_change_blamed(gated, tmp_path, runner, command):
    valid = tmp_path / "certificate"
    valid.touch()
    files = {"tests/test_a.py": suite("pass", f"self.assertTrue(os.path.exists({str(valid)!r}))")}
    work = gated({"test": runner.format(valid)}, files).start()
    work.write({"src/more.py": ""})
    work.harness("check")
    valid.unlink()
    work.write({"src/app.py": "VALUE = 1\nMORE = 2\n"})
    assert work.harness(command, "--json", code=3).findings["gate:test"]["failure_class"] == "preexisting"


@pytest.mark.slow
def test_doctor_names_the_command_that_settles_a_red_gate_before_anything_is_committed(make_project):
    project = make_project(
        TWO_STEPS | IGNORED | {"src/app.py": "VALUE = 1\n", "Makefile": f"test:\n\t{FIRST}\n"}
    )
    project.harness("init")
    fixes = {each["name"]: each["fix"] for each in project.harness("doctor", "--json").json["checks"]}
    project.run(fixes["gate test"].rpartition(": ")[2])
    project.harness("init", "--commit")
    assert "as a person has acknowledged" in project.harness("doctor").text
    work = project.start()
    work.write(TIDY)
    work.harness("finish")


@pytest.mark.skipif(sys.platform == "win32", reason="it has no pseudo-terminals")
@pytest.mark.slow
def test_init_at_a_terminal_settles_every_old_failure(make_project):
    steps = {"Makefile": f"test:\n\t{FIRST}\n\ttest -f absent\n"}
    project = make_project(TWO_STEPS | IGNORED | {"src/app.py": "VALUE = 1\n"} | steps)
    keyboard, terminal = os.openpty()
    os.write(keyboard, b"y\n" * 4)  # commit, try the gates, and one for each failed step
    streams = {"stdin": terminal, "stderr": terminal, "stdout": subprocess.DEVNULL}
    subprocess.run([BIN / "harness", "init"], cwd=project.path, check=True, timeout=120, **streams)
    os.close(keyboard)
    os.close(terminal)
    work = project.start()
    work.write(TIDY)
    work.harness("finish")


def test_a_method_named_test_case_is_no_subtest(project):
    tests = suite(HOLDS).replace("test_0", "test_case")
    config = f'version = 1\nsource = ["src/**"]\n[gates]\ntest = "{FIRST}"\n'
    project.write({".harness/config.toml": config, "unit/test_u.py": tests, **IGNORED})
    project.commit()
    project.write(BREAK)
    finding = project.harness("check", "--json", code=1).findings["gate:test"]
    assert "unit/test_u.py::T::test_case" in finding["reason"]


@pytest.mark.parametrize("runner", [FIRST, "python -m pytest unit"])
@pytest.mark.slow
def test_a_new_failure_is_named_apart_from_the_acknowledged_ones(gated, runner):
    tests = suite(*[RED] * 9, "self.assertEqual(app.VALUE, 1, 'the new cause')", *[RED] * 12)
    work = gated({"test": runner}, {"unit/test_u.py": tests}).start()
    work.write(TIDY)
    acknowledge(work)
    work.write(BREAK)
    finding = work.harness("check", "--json", code=1).findings["gate:test"]
    assert finding["repair"].endswith("test_9 pass") and "," not in finding["repair"]
    assert "the new cause" in finding["detail"] and ": old" not in finding["detail"]
    assert "All output" in finding["detail"]
