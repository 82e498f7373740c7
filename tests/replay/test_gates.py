"""Which gates run, in which order, and what is said of those that did not."""

import json
import sys

import pytest

from harness import config
from harness.lab.gate import gates_of
from replay.corpus.case import edited
from replay.corpus.python import TESTS, UNIT_BREAK, UNITTEST
from support.project import BIN

EDIT = {"src/app.py": "VALUE = 2\n"}
BUILD = 'build = "cp -r src dist"\n'


@pytest.fixture
def configured(make_project):
    def make(text, files=None):
        start = {".gitignore": "dist\n__pycache__\n", "src/app.py": "VALUE = 1\n"}
        return make_project(start | {".harness/config.toml": f"version = 1\n{text}"} | (files or {}))

    return make


def ran(project):
    return [result["name"] for result in project.harness("check", "--json").json["results"]]


@pytest.mark.parametrize(
    ("name", "command", "role"),
    [
        ("unit", "./run", "test"),
        ("api-tests", "./run", "test"),
        ("webE2e", "./run", "system"),
        ("end-to-end", "./run", "system"),
        ("lint-tests", "ruff check tests", "lint"),
        ("build-docs", "make html", "build"),
        ("backend", "cd api && uv run pytest", "test"),
        ("web", "pnpm --filter web test", "test"),
        ("browser", "npx playwright test", "system"),
        ("bundle", "npm run build", "build"),
        ("latest", "./run", None),
    ],
)
def test_a_role_comes_from_the_name_and_then_from_the_command(name, command, role):
    (gate,) = gates_of(config.parse(f'version = 1\n[gates]\n{name} = "{command}"'))
    assert gate.role == role


@pytest.mark.parametrize(
    "gate",
    ['unit = "{}"', 'hooks = "sh all.sh"', 'lint = "true && {}"', 'x = {{ command = "{}", role = "test" }}'],
)
def test_a_gate_that_runs_tests_is_replayed_whatever_it_is_called(configured, gate):
    files = UNITTEST.files | {"all.sh": UNITTEST.gate}
    project = configured(f"[gates]\n{gate.format(UNITTEST.gate)}", files)
    project.write(edited(files, UNIT_BREAK, {TESTS: ("180", "220")}))
    (finding,) = project.harness("check", "--json", code=3).findings.values()
    assert finding["guard"] == "replay" and "test_discount" in finding["reason"]


@pytest.mark.parametrize("gate", ["build", "e2e", "integration"])
@pytest.mark.slow
def test_a_basic_change_passes_every_gate(gated, gate):
    work = gated({gate: "grep 1 src/app.py"}).start()
    work.write(EDIT)
    assert f"gate:{gate}" in work.harness("finish", "--json", code=1).findings


@pytest.mark.parametrize("ignored", ["dist\n", ""])
@pytest.mark.parametrize("gate", ['e2e-web = "{}"', 'types = {{ command = "{}", needs = ["build"] }}'])
@pytest.mark.slow
def test_a_gate_runs_after_what_it_needs_on_every_tree(configured, gate, ignored):
    text = f"[gates]\n{gate.format('grep 1 dist/app.py')}\n{BUILD}"
    project = configured(text, {".gitignore": ignored})
    assert "passes in a clean copy" in project.harness("doctor", code=None).text
    project.write(EDIT)
    (finding,) = project.harness("check", "--json", code=1).findings.values()
    assert finding["failure_class"] == "check"


def test_a_gate_never_passes_on_a_build_that_it_does_not_need(configured):
    assert ran(configured(f'[gates]\n{BUILD}test = "test ! -e dist"')) == ["build", "test"]


@pytest.mark.medium
def test_paths_and_level_leave_gates_out_by_name(configured):
    project = configured(
        '[gates]\nbuild = { command = "true", level = "complex" }\n'
        '[gates.docs]\ncommand = "true"\npaths = ["docs/**"]\nneeds = ["build"]\n'
        '[gates.e2e]\ncommand = "true"\nlevel = "standard"\nneeds = []\n'
    )
    project.write(EDIT)
    said = project.harness("check").text
    assert "outside their `paths`: docs." in said and "`level` is above basic: build, e2e." in said
    project.write({"docs/a.md": ""})
    assert ran(project) == ["build", "docs"]
    project.write({"e2e/test_flow.py": ""})
    assert ran(project) == ["build", "docs", "e2e"]


@pytest.mark.parametrize(
    ("text", "says"),
    [
        (
            '[gates.a]\ncommand = "x"\nneeds = ["biuld"]\n[gates.build]\ncommand = "x"',
            "Did you mean `build`?",
        ),
        ('[gates.a]\ncommand = "x"\nneeds = ["a"]', ":4: Gates need each other in a circle"),
        (
            '[gates.a]\ncommand = "x"\nrole = "tests"',
            ":4: `gates.a.role` cannot be 'tests'. Did you mean `test`?",
        ),
        ('[gates.a]\ncommand = "x"\nneeds = "b"', 'Did you mean `needs = ["b"]`?'),
        ('[gates.a]\ncomand = "x"', "Did you mean `command`?"),
        ('[gates.a]\ncommand = "x"\npaths = ["./src"]', "can match no file"),
        ('[gates]\nsetup = "npm ci"', "write [gates.setup]"),
    ],
)
def test_a_mistake_in_a_gate_is_named(configured, text, says):
    assert says in configured(text).harness("check", code=2).text


@pytest.mark.parametrize("gates", [{}, {"test": "true"}])
@pytest.mark.slow
def test_that_no_test_ran_is_said_by_check_the_card_finish_and_the_receipt(gated, gates):
    work = gated(gates).start()
    work.write(EDIT)
    assert "No test ran" in work.harness("check").text
    assert "No test ran" in str(work.harness("review", "--card", "--json").json["card"]["Unverified"])
    assert "No test ran" in work.harness("finish").text
    assert "No test ran" in json.loads(work.read(f".harness/archive/{work.task}/receipt.json"))["unproved"][0]


def test_nothing_is_said_when_tests_ran(shop):
    shop.write({"shop/more.py": ""})
    assert "No test ran" not in shop.harness("check").text


@pytest.mark.parametrize("folder", ["src/spec", "fixtures", "src/docs", "src/com/example"])
@pytest.mark.slow
def test_a_folders_name_takes_no_source_out_of_the_checks(configured, folder):
    work = configured('source = ["src/**", "fixtures/**"]').start(scope=["**"], flags=["--kind", "bug"])
    secret = 'api_key = "' + "q8Zk3Vt7" + 'Lp2Wm9Xr4Bn6"\n'
    work.write({f"{folder}/login.py": secret + 'db.execute("DROP TABLE users")\n'})
    ran = work.harness("check", "--json", code=1)
    assert {"secrets"} < {
        each["guard"] for each in ran.findings.values()
    } and "regression-test" in ran.findings
    assert all(area in ran.findings["final-approval"]["reason"] for area in ("auth", "data"))


@pytest.mark.parametrize("made", ["client.gen", "node_modules/client"])
@pytest.mark.slow
def test_finish_starts_from_nothing_that_an_earlier_tree_left(gated, made):
    setup = f'setup = "mkdir -p node_modules && cp src/app.py {made}"'
    work = gated({"test": f"grep 1 {made}"}, {".gitignore": "*.gen\nnode_modules\n"}, setup).start()
    work.harness("check")
    work.write(EDIT)
    assert work.harness("finish", "--json", code=1).findings["gate:test"]["actor"] == "agent"


@pytest.mark.slow
def test_finish_checks_files_out_under_the_changes_own_settings(gated):
    gate = "python -c \"assert b'\\r' not in open('src/app.py', 'rb').read()\""
    work = gated({"lint": gate}).start(scope=["**"])
    work.harness("check")
    work.write({"src/.gitattributes": "*.py text eol=crlf\n"})
    assert work.harness("finish", "--json", code=1).findings["gate:lint"]["actor"] == "agent"


@pytest.mark.skipif(sys.platform != "linux", reason="the unit of peak memory differs elsewhere")
@pytest.mark.parametrize("printed", ["'x' * 2**20", "'ab\\n' * 2**18"])
@pytest.mark.slow
def test_output_takes_bounded_memory_whatever_the_length_of_its_lines(gated, printed):
    script = f"for _ in range(100): print({printed}, end='')\nprint(' error: at the end'); exit(1)"
    work = gated({}, {"noisy.py": script}, "replay.retries = 0").start(check=["python noisy.py"])
    work.write(EDIT)
    peak = (
        "import os, sys; print(os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)[2].ru_maxrss)"
    )
    ran = work.run(sys.executable, "-c", peak, BIN / "harness", "check")
    assert "error: at the end" in ran.err and int(ran.out.split()[-1]) < 100 * 1024


def test_a_gate_passes_on_the_tracked_files_that_land_and_not_on_what_its_build_makes_of_them(configured):
    text = '[gates]\ngen = "cp src/app.py made.py"\n'
    text += 'test = { command = "cmp src/app.py made.py", needs = ["gen"] }'
    project = configured(text, {"made.py": "VALUE = 1\n"})
    project.write(EDIT)
    ran = project.harness("check", "--json", code=1)
    assert list(ran.findings) == ["gate:test"]
    (notice,) = ran.json["notices"]
    assert notice.startswith("`cp src/app.py made.py` rewrites made.py")


def test_doctor_names_paths_that_match_no_file(configured):
    project = configured('[gates]\nlint = { command = "true", paths = ["nope/**"] }')
    assert "`nope/**` matches no file" in project.harness("doctor", "--no-gates", code=None).text
