import os
import shutil
import subprocess
import sys
import sysconfig
import time
import venv
from pathlib import Path

import psutil
import pytest

from support.held import run_above
from support.project import BIN, Project

pytestmark = pytest.mark.medium

EDIT = {"src/app.py": "VALUE = 2\n"}
IMPORTS_NEW_VALUE = "-c 'import app, helper; assert app.VALUE == 2'"


def export_of(project):
    (folder,) = Path(os.environ["TMPDIR"]).glob(f"harness-*/*/tree/{project.path.name}")
    return folder


def editable_environment(folder, source):
    """A virtual environment with one package, and `source` installed as editable."""
    venv.create(folder, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", vars={"base": folder}))
    (packages / "helper.py").write_text("def main():\n    import app\n    assert app.VALUE == 2\n")
    (packages / "helper-1.dist-info").mkdir()
    (packages / "helper-1.dist-info/entry_points.txt").write_text(
        "[console_scripts]\nhelp-me = helper:main\n"
    )
    (packages / "app.pth").write_text(f"{source}\n")
    return packages


def test_gates_see_the_tree_without_ignored_files_or_bookkeeping(gated, tmp_path):
    listing = f"find . -type f -not -path './.git/*' | sort > {tmp_path}/seen"
    work = gated({"lint": listing}, {".gitignore": "*.local\n"}).start()
    work.write({"src/new file é.py": "", "src/settings.local": ""})
    work.harness("check")
    seen = (tmp_path / "seen").read_text().splitlines()
    assert sorted(seen) == ["./.gitignore", "./.harness/config.toml", "./src/app.py", "./src/new file é.py"]
    assert not export_of(work).is_relative_to(work.path)


def test_the_tasks_code_is_tested_although_the_main_checkout_is_installed(gated, tmp_path):
    environment = tmp_path / "environment"
    project = gated({})
    editable_environment(environment, project.path / "src")
    commands = [f"python {IMPORTS_NEW_VALUE}", f"{environment}/bin/python {IMPORTS_NEW_VALUE}"]
    work = project.start(check=commands, worktree=True)
    active = {"VIRTUAL_ENV": str(environment), "PATH": f"{environment}/bin:{os.environ['PATH']}"}
    work.write(EDIT)
    work.harness("check", env=active)
    project.write(EDIT)
    work.write({"src/app.py": None})
    assert len(work.harness("check", "--json", env=active, code=1).findings) == 2


def test_with_no_setup_the_checkouts_python_environment_is_borrowed(gated):
    project = gated(
        {"lint": "help-me", "typecheck": "PYTHONPATH= .venv/bin/python -c 'import app; print(app.__file__)'"},
        {".gitignore": ".venv\n"},
    )
    packages = editable_environment(project.path / ".venv", project.path / "src")
    before = sorted(packages.iterdir())
    project.write(EDIT)
    results = {result["name"]: result for result in project.harness("check", "--json").json["results"]}
    assert Path(results["typecheck"]["log"]).read_text() == "src/app.py\n"
    assert [file for file in sorted(packages.iterdir()) if file.name != "__pycache__"] == before


def test_borrowed_node_modules_lead_workspace_packages_to_the_export(gated):
    gate = "cat node_modules/left/index.js && grep 2 node_modules/@shop/app/app.py && rm -r node_modules"
    project = gated({}, {"package.json": "{}", ".gitignore": "node_modules\n"})
    project.write({"node_modules/left/index.js": "", "node_modules/@shop/.keep": ""})
    (project.path / "node_modules/@shop/app").symlink_to("../../src")
    work = project.start(check=[gate], worktree=True)
    work.write(EDIT)
    work.harness("check")
    work.harness("finish")
    assert (project.path / "node_modules/left/index.js").exists()


def test_installing_a_missing_package_makes_the_failure_stale(gated):
    project = gated(
        {"lint": "test -d node_modules/left"}, {"package.json": "{}", ".gitignore": "node_modules\n"}
    )
    project.harness("check", code=3)
    project.write({"node_modules/left/index.js": ""})
    project.harness("check")


@pytest.mark.slow
def test_listed_files_are_copied_and_setup_runs_once_for_each_set_of_dependencies(gated, tally):
    project = gated(
        {"lint": "test -f made.local -a -f config/needed.local -a ! -e secret.local"},
        {
            ".gitignore": "*.local\n",
            ".worktreeinclude": "# what tests read\r\nconfig/\r\n",
            "package.json": "{}",
        },
        f'setup = "{tally.command}; cp config/needed.local made.local"',
    )
    project.write({"config/needed.local": "1", "secret.local": "2"})
    work = project.start(scope=["**"], worktree=True)
    assert sorted(file.name for file in work.path.rglob("*.local")) == ["made.local", "needed.local"]
    for edit, runs in [(EDIT, 2), ({"src/app.py": ""}, 2), ({"package.json": '{"name": "a"}'}, 3)]:
        work.write(edit)
        work.harness("check")
        assert tally.count == runs
    export = export_of(work)
    work.harness("finish")
    assert not export.exists()


def test_a_change_cannot_list_its_own_ignored_files(gated):
    project = gated({"lint": "test ! -e src/extra.local"}, {".gitignore": "*.local\n"})
    project.write({".worktreeinclude": "*.local\n", "src/extra.local": ""})
    assert "gate:lint" not in project.harness("check", "--json", code=None).findings


def test_what_setup_builds_from_the_source_follows_the_source(gated):
    project = gated(
        {"test": "grep 1 dist/app.py"}, {".gitignore": "dist\n"}, 'setup = "rm -rf dist; cp -r src dist"'
    )
    project.harness("check")
    project.write(EDIT)
    assert project.harness("check", "--json", code=1).findings["gate:test"]["actor"] == "agent"


NODE_SUITE = """const app = require('../{1}/app.js');
require('node:test')('{0}', () => require('node:assert').equal(app.{0}(), {2}));
"""


@pytest.mark.parametrize(("loaded", "is_built_again"), [("src", False), ("dist", True)])
@pytest.mark.slow
def test_other_trees_get_a_build_only_for_a_gate_that_reads_it(
    gated, machine_environment, tally, loaded, is_built_again
):
    one = "exports.one = () => {\n  return 1;\n};\n"
    start = {
        ".gitignore": "dist\n",
        "src/app.js": one,
        "test/one.test.js": NODE_SUITE.format("one", loaded, 1),
    }
    setup = f'setup = "{tally.command}; rm -rf dist; mkdir dist; cp src/app.js dist"'
    work = gated({"test": "node --test"}, start, setup).start(scope=["**"])
    two = one + "exports.two = () => {\n  return 2;\n};\n"
    work.write({"src/app.js": two, "test/two.test.js": NODE_SUITE.format("two", loaded, 2)})
    said = work.harness("check").text
    assert "1 of 1 new tests fail on the base's source" in said and "could not be measured" not in said
    assert (tally.count > 1) == is_built_again


@pytest.mark.slow
def test_a_gate_that_reads_the_build_only_on_another_tree_runs_again_with_that_trees(
    gated, machine_environment
):
    start = {
        ".gitignore": "dist\n",
        "src/app.js": "exports.one = () => 1;\n",
        "test/one.test.js": NODE_SUITE.format("one", "dist", 2),
    }
    project = gated({"test": "node --test"}, start, 'setup = "rm -rf dist; mkdir dist; cp src/app.js dist"')
    project.write(
        {"src/app.js": "exports.one = () => 2;\n", "test/one.test.js": NODE_SUITE.format("one", "src", 3)}
    )
    # With the change's build the base would pass, and the agent be blamed.
    assert project.harness("check", "--json", code=1).findings["gate:test"]["failure_class"] == "preexisting"


def test_an_export_that_another_version_described_is_set_up_again(gated):
    project = gated(
        {"test": "grep 1 dist/app.py"}, {".gitignore": "dist\n"}, 'setup = "rm -rf dist; cp -r src dist"'
    )
    project.harness("check")
    record = export_of(project).parent.parent / "installed.json"
    record.write_text(record.read_text().replace("built_from", "inputs").replace("built_id", "inputs_id"))
    project.write(EDIT)
    assert project.harness("check", "--json", code=1).findings["gate:test"]["actor"] == "agent"


COUNTS_COMPILES = """import sys
def audit(event, arguments):
    if event == "compile" and str(arguments[1]).endswith("test_it.py"):
        with open({!r}, "a") as file:
            file.write("x")
sys.addaudithook(audit)
"""


def test_pytest_compiles_a_test_file_once_for_each_content(gated, tally):
    start = {
        "conftest.py": COUNTS_COMPILES.format(str(tally.file)),
        "test_it.py": "def test_it(): assert 1 == 1\n",
    }
    project = gated({"test": "python -m pytest -q"}, start)
    project.harness("check", "--fresh")
    compiled = tally.count
    project.harness("check", "--fresh")
    assert tally.count == compiled > 0
    project.write({"test_it.py": "def test_it(): assert 1 == 2\n"})
    assert "assert 1 == 2" in project.harness("check", "--fresh", code=1).text


@pytest.mark.slow
def test_a_warning_of_the_compiler_still_counts_once_the_settings_make_it_an_error(gated):
    project = gated({"test": "python -m pytest -q"}, {"test_it.py": "def test_it(): assert (1, 2)\n"})
    project.harness("check", "--fresh")
    project.write({"pytest.ini": "[pytest]\nfilterwarnings = error\n"})
    assert "PytestAssertRewriteWarning" in project.harness("check", "--fresh", code=None).text


def test_a_failing_setup_is_reported_with_its_output(gated):
    project = gated({"lint": "true"}, settings='setup = "echo no such package; exit 7"')
    finding = project.harness("check", "--json", code=1).findings["setup"]
    assert "exited with 7" in finding["reason"] and finding["detail"] == "no such package"


def test_a_setup_whose_program_is_missing_says_to_install_it(gated):
    project = gated({"lint": "true"}, settings='setup = "nosuchtool install"')
    assert "Install the missing program, or change `setup`" in project.harness("check", code=1).text


@pytest.mark.slow
def test_pip_as_setup_installs_beside_the_users_environment(gated, tmp_path):
    backend = """\
import os, zipfile
def build_editable(folder, *_, **__):
    with zipfile.ZipFile(os.path.join(folder, "app-1-py3-none-any.whl"), "w") as wheel:
        wheel.writestr("app.pth", os.path.abspath("src"))
        wheel.writestr("app-1.dist-info/METADATA", "Metadata-Version: 2.1\\nName: app\\nVersion: 1\\n")
        wheel.writestr("app-1.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n")
        wheel.writestr("app-1.dist-info/RECORD", "")
    return "app-1-py3-none-any.whl"
"""
    manifest = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
    files = {"backend.py": backend, "pyproject.toml": manifest}
    project = gated({"lint": "help-me"}, files, 'setup = "pip install --no-index -e ."')
    packages = editable_environment(tmp_path / "environment", project.path / "src")
    active = {"PATH": f"{tmp_path}/environment/bin:{os.environ['PATH']}"}
    task = project.plan()
    project.harness("approve")
    work = Project(project.harness("start", task, "--worktree", "--json", env=active).json["worktree"])
    work.write(EDIT)
    work.harness("check", env=active)
    assert (packages / "app.pth").read_text() == f"{project.path}/src\n"
    assert list(work.path.glob(".venv/lib/*/site-packages/app-1.dist-info"))


def test_check_works_with_a_read_only_git_folder_and_no_network(gated):
    isolate = ["unshare", "--map-root-user", "--mount", "--net"]
    if not shutil.which("unshare") or subprocess.run([*isolate, "true"], capture_output=True).returncode:
        pytest.skip("this system cannot make a mount namespace")
    project = gated(
        {"test": "test -d node_modules/left && grep VALUE src/app.py"},
        {"package.json": "{}", ".gitignore": "node_modules\n"},
        'setup = "echo cannot download; exit 1"',
    )
    project.write({"node_modules/left/index.js": "", "tests/new.txt": ""} | EDIT)
    ran = project.run(*isolate, "sh", "-c", f"mount --bind -o ro .git .git && {BIN}/harness check --json")
    assert "node_modules of this checkout" in ran.json["notices"][0]
    assert "setup" in project.harness("check", "--fresh", "--json", code=1).findings


def test_a_shallow_clone_with_a_submodule_can_ask_git_for_its_version(gated, make_project, tmp_path):
    library = make_project({"library.txt": "shared\n"}, "library")
    origin = gated(
        {"test": "git describe --tags | grep ^v1.2 && git log >/dev/null && grep shared vendor/library.txt"}
    )
    local = ("-c", "protocol.file.allow=always")
    origin.git(*local, "submodule", "add", str(library.path), "vendor")
    origin.commit()
    origin.git("tag", "--annotate", "--message", "Release", "v1.2")
    origin.git(
        *local, "clone", "--depth=1", "--recurse-submodules", origin.path.as_uri(), str(tmp_path / "clone")
    )
    clone = Project(tmp_path / "clone")
    clone.write(EDIT)
    assert clone.harness("check", "--json").json["results"][0]["status"] == "passed"


@pytest.mark.parametrize(
    "damage", ["rm -rf .git", "echo junk > .git/index", "touch .git/index.lock; chmod 500 src"]
)
def test_an_export_that_a_gate_damages_is_made_again(gated, damage):
    project = gated({"test": f"grep VALUE src/app.py && {damage}"})
    project.write(EDIT)
    project.harness("check")
    project.harness("check", "--fresh")


def test_a_killed_check_leaves_no_lock_and_no_half_installed_export(gated, tmp_path):
    hang = f"echo $$ > {tmp_path}/pid; touch {tmp_path}/begun; sleep 600"
    setup = f"touch half; test -f {tmp_path}/begun || ({hang}); touch whole"
    project = gated({"lint": "test -f whole"}, settings=f'setup = "{setup}"')
    with subprocess.Popen([BIN / "harness", "check"], cwd=project.path) as check:
        while not (tmp_path / "begun").exists() and check.poll() is None:
            time.sleep(0.01)
        run_above(psutil.Process(int((tmp_path / "pid").read_text()))).kill()
    project.harness("check")


def test_checks_of_one_checkout_take_turns(gated, tmp_path):
    project = gated({"lint": f"mkdir {tmp_path}/busy && sleep 0.2 && rmdir {tmp_path}/busy"})
    checks = [subprocess.Popen([BIN / "harness", "check", "--fresh"], cwd=project.path) for _ in range(3)]
    assert [check.wait() for check in checks] == [0, 0, 0]


@pytest.mark.skipif(sys.platform == "win32", reason="the temporary folder is private there")
def test_no_code_runs_in_a_folder_that_others_can_write(gated, tally):
    folder = Path(os.environ["TMPDIR"], f"harness-{os.getuid()}")
    folder.mkdir()
    folder.chmod(0o777)
    assert "not a private folder" in gated({"lint": tally.command}).harness("check", code=1).text
    assert tally.count == 0


def test_a_full_path_of_the_main_checkout_leads_a_worktrees_criterion_to_its_own_code(gated):
    project = gated({})
    work = project.start(check=[f"(cd {project.path}&& grep 1 src/app.py)"], worktree=True)
    work.write(EDIT)
    assert "criterion:C1" in work.harness("check", "--json", code=1).findings


def test_a_change_cannot_take_the_listed_files_away_from_the_base(gated):
    files = {".gitignore": "*.local\n", ".worktreeinclude": "*.local\n"}
    project = gated({"lint": "test -f needed.local"}, files)
    project.write({"needed.local": "", ".worktreeinclude": None})
    assert project.harness("check", "--json", code=None).json["results"][0]["status"] == "passed"
