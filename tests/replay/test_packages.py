"""In a monorepo, the gates of the packages that a change can affect run, and no others."""

import json
import shutil
import tomllib

import pytest

from harness.ecosystems.packages import Packages
from harness.ecosystems.tree_text import TreeText
from harness.git.repo import Repo

needs_npm = pytest.mark.skipif(not shutil.which("npm"), reason="npm is not installed")
CONFIG = ".harness/config.toml"
EDIT = {"packages/core/index.js": "exports.value = 1; // edited\n"}


def manifest(name, *needs, **more):
    scripts = {"test": "node --test"}
    return json.dumps(
        {"name": f"@shop/{name}", "scripts": scripts, "dependencies": dict.fromkeys(needs, "*")} | more
    )


def member(name, *needs):
    test = "require('node:test')('works', () => require('assert').equal(require('./index').value, 1));\n"
    files = {
        "package.json": manifest(name, *needs),
        "index.js": "exports.value = 1;\n",
        "index.test.js": test,
    }
    return {f"packages/{name}/{path}": text for path, text in files.items()}


def python(name, *needs):
    return {
        f"{name}/pyproject.toml": f'[project]\nname = "shop-{name}"\ndependencies = {json.dumps(needs)}\n',
        f"{name}/shop_{name}/__init__.py": "",
        f"{name}/tests/test_{name}.py": "def test_it(): pass\n",
    }


ROOT = {"package.json": json.dumps({"workspaces": ["packages/*"]}), ".gitignore": "node_modules\n"}
WORKSPACE = ROOT | member("core") | member("web", "@shop/core") | member("cli")


def ran(project):
    results = project.harness("check", "--json").json["results"]
    return [each["name"] for each in results if each["kind"] == "gate"]


def written(project):
    project.harness("init")
    return tomllib.loads(project.read(CONFIG))


@pytest.fixture
def workspace(make_project):
    project = make_project(WORKSPACE)
    project.harness("init", "--commit", "--host", "claude")
    return project


@needs_npm
@pytest.mark.slow
def test_a_change_runs_its_package_and_those_that_depend_on_it(workspace):
    workspace.write(EDIT)
    assert ran(workspace) == ["test-core", "test-web"]
    assert "outside their `paths`: test-cli." in workspace.harness("check").text


@needs_npm
@pytest.mark.parametrize(("line", "more"), [("", []), ("const file = '../../CHANGELOG.md';", ["test-cli"])])
@pytest.mark.slow
def test_a_changelog_beside_the_change_concerns_all_only_if_code_names_it(workspace, line, more):
    workspace.write({"packages/cli/notes.js": line})
    workspace.commit()
    workspace.write(EDIT | {"CHANGELOG.md": "More\n"})
    assert ran(workspace) == [*more, "test-core", "test-web"]


@needs_npm
@pytest.mark.slow
def test_a_file_outside_every_package_concerns_all(workspace):
    workspace.write({"settings.json": "{}"})
    assert ran(workspace) == ["test-cli", "test-core", "test-web"]


@needs_npm
@pytest.mark.parametrize(("name", "gate"), [("cli", "gate:test-cli"), ("later", "gate:test")])
@pytest.mark.slow
def test_finish_sees_a_dependency_or_a_member_that_came_after_init(workspace, name, gate):
    uses = {f"packages/{name}/index.js": "exports.value = require('@shop/core').extra ? 2 : 1;\n"}
    workspace.write(member(name, "@shop/core") | uses)
    workspace.commit()
    work = workspace.start(scope=["**"])
    work.write({"packages/core/index.js": "exports.value = exports.extra = 1;\n"})
    assert gate in work.harness("finish", "--json", code=1).findings


@pytest.mark.parametrize(
    ("root", "command"),
    [
        ({}, "cd packages/web && npm test"),
        ({"package.json": "{}", "pnpm-workspace.yaml": "packages:\n  - 'packages/*'\n"}, "pnpm run test"),
        (
            {"package.json": '{"workspaces": {"packages": ["./packages/*"]}}', "yarn.lock": ""},
            "yarn run test",
        ),
        ({"bun.lock": ""}, "bun run test"),
        (
            {"package.json": '{"workspaces": ["packages/*"], "scripts": {"test": "turbo run test"}}'},
            "turbo run test --filter=./packages/web",
        ),
    ],
)
def test_init_gives_each_member_a_gate(make_project, root, command):
    project = make_project(WORKSPACE | root)
    gate = written(project)["gates"]["test-web"]
    assert gate["command"].endswith(command) and gate["paths"] == ["packages/web/**"]
    assert project.harness("init", "--json").json["gates"]["test-web"] == gate["command"]


def test_one_runner_at_the_root_stays_one_gate(make_project):
    root = {"package.json": json.dumps({"workspaces": ["packages/*"], "scripts": {"test": "vitest run"}})}
    assert written(make_project(WORKSPACE | root))["gates"] == {"test": "npm test"}


UV = '[tool.uv.workspace]\nmembers = ["api", "lib"]\n'


@pytest.mark.parametrize(
    ("root", "folders"),
    [
        (UV, ["api/**", "lib/**"]),
        (f'{UV}[project]\nname = "a"\n', []),
        (f'{UV}[project]\nname = "a"\n[tool.pytest.ini_options]\ntestpaths = ["api/tests"]\n', ["lib/**"]),
    ],
)
def test_uv_members_get_gates_unless_the_root_runs_their_tests(make_project, root, folders):
    config = written(make_project(python("api") | python("lib") | {"pyproject.toml": root, "uv.lock": ""}))
    assert [gate["paths"][0] for gate in config["gates"].values() if isinstance(gate, dict)] == folders
    setups = [each.get("setup", "") for each in (config, *config["gates"].values()) if isinstance(each, dict)]
    assert " ".join(setups).count("--inexact") == len(folders)


def test_projects_in_folders_get_paths(make_project):
    gates = written(make_project(python("api") | {"web/package.json": manifest("web")}))["gates"]
    assert [gate["paths"] for gate in gates.values()] == [["api/**"], ["web/**"]]


TWO = """version = 1
[gates]
test-api = { command = "cd api && true", paths = ["api/**"] }
test-lib = { command = "cd lib && true", paths = ["lib/**"] }
build-lib = { command = "cd lib && touch built", paths = ["lib/**"] }
"""


def test_a_package_whose_tests_no_gate_runs_is_named(make_project):
    project = make_project(python("api") | python("lib") | python("new", "shop-api") | {CONFIG: TWO})
    project.write({"api/shop_api/more.py": ""})
    assert "No gate runs the tests of new." in project.harness("check").text


@pytest.mark.parametrize(("check", "builds"), [("ls lib/built", ["build-lib"]), ("cd api && ls", [])])
@pytest.mark.medium
def test_a_criterion_gets_the_build_of_a_package_that_did_not_change(make_project, check, builds):
    work = make_project(python("api") | python("lib") | {CONFIG: TWO}).start(scope=["**"], check=[check])
    work.write({"api/shop_api/more.py": ""})
    assert ran(work) == [*builds, "test-api"]


LINKS = {
    "a requirement": python("api", "Shop_Lib>=1"),
    "a package between": python("api", "shop-mid") | python("mid", "shop-lib"),
    "an undeclared import": {"api/shop_api/a.py": "from shop_lib import x\n"},
    "a module that is run": {"api/tests/a.py": "run([python, '-m', 'shop_lib'])\n"},
    "a relative path": {"api/tests/a.py": "open('../lib/schema.json')\n"},
    "a joined path": {"api/tests/a.py": "Path(__file__).parents[2] / 'lib' / 'schema.json'\n"},
    "a folder above both": {"api/tests/a.js": "readdirSync(join(__dirname, '../..'))\n"},
    "a shared script": {"api/a.sh": "../scripts/make.sh\n", "scripts/make.sh": "cat lib/schema.json\n"},
    "a shared alias": {
        "api/tsconfig.json": '{"extends": "../tsconfig.base.json"}',
        "tsconfig.base.json": '{"paths": {"~/*": ["./lib/*"]}}',
    },
    "the root's conftest": {"conftest.py": "import shop_lib\n"},
    "a go module": {"lib/go.mod": "module example.com/x\n", "api/go.mod": "require example.com/x v0.0.0\n"},
}
NO_LINKS = {
    "nothing": {},
    "the other way": python("lib", "shop-api"),
    "a folder of its own": {"api/tests/a.js": "require('./lib/a'); require('../index')\n"},
    "a document": {"api/README.md": "See ../lib\n"},
    "the root's manifest": {"pyproject.toml": UV},
}


def affected(project):
    return Packages(TreeText(Repo.at(project.path), "HEAD")).affected(["lib/shop_lib/__init__.py"])


@pytest.mark.parametrize("link", [*LINKS, *NO_LINKS])
def test_what_makes_one_package_depend_on_another(make_project, link):
    project = make_project(python("api") | python("lib") | (LINKS | NO_LINKS)[link])
    assert ("api" in affected(project)) == (link in LINKS)


def test_a_symbolic_link_makes_one_package_depend_on_another(make_project):
    project = make_project(python("api") | python("lib"))
    (project.path / "api/shared").symlink_to("../lib/shop_lib")
    project.commit()
    assert "api" in affected(project)
