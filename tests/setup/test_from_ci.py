"""`init` takes gates, services and variables from what CI runs, and never a step that ships."""

import json
import shutil
import sys
import tomllib
from glob import glob

import pytest

from harness.ecosystems.ci import expressions
from harness.ecosystems.ci.job import SECRET, UNKNOWN

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the programs are POSIX shell scripts")

CI = ".github/workflows/ci.yml"
CONFIG = ".harness/config.toml"
PYTHON = {
    "pyproject.toml": '[project]\nname = "shop"\n[dependency-groups]\ndev = ["pytest", "ruff"]\n',
    "uv.lock": "",
    "shop/__init__.py": "",
    "tests/test_shop.py": "def test_it(): pass\n",
}
POSTGRES = {"image": "postgres:16", "env": {"POSTGRES_DB": "shop"}, "ports": ["5432:5432"]}
URL = "postgres://postgres@localhost:5432/shop"


def workflow(*steps, **job):
    """JSON is YAML too."""
    steps = [{"run": each} if isinstance(each, str) else each for each in steps]
    return json.dumps({"on": "pull_request", "jobs": {"it": {"runs-on": "ubuntu", "steps": steps, **job}}})


def node(needs=("vitest",), **scripts):
    manifest = {"scripts": scripts, "devDependencies": dict.fromkeys(needs, "1")}
    return {"package.json": json.dumps(manifest), "package-lock.json": "", "src/a.js": "", "a.test.js": ""}


@pytest.fixture
def written(make_project, tmp_path):
    """The config that `init` writes on a machine with only these programs, none of which does anything."""

    def on_a_machine_with(files, *programs):
        (folder := tmp_path / "programs").mkdir()
        (folder / "git").symlink_to(shutil.which("git"))
        for name in programs:
            (folder / name).write_text("#!/bin/sh\nexit 1\n")
            (folder / name).chmod(0o755)
        project = make_project(files)
        env = {"PATH": str(folder), "DOCKER_HOST": f"unix://{tmp_path}/none"}
        project.harness("init", "--host", "claude", env=env)
        return tomllib.loads(project.read(CONFIG))

    return on_a_machine_with


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("matrix.db == 'sqlite' && 'a' || 'b'", "a"),
        ("matrix.db != 'SQLite' && 'a' || matrix.empty && 'b' || 'c'", "c"),
        ("!(startsWith(matrix.db, 'sql') && !matrix.empty)", "false"),
        ("secrets.KEY || 'it''s'", "it's"),
        ("secrets.KEY", SECRET),
        ("secrets.GITHUB_TOKEN", UNKNOWN),
        ("steps.a.outputs.b && false", "false"),
        ("format('{0}', matrix.db)", UNKNOWN),
        ("(" * 5000, UNKNOWN),
    ],
    ids=lambda each: each[:40],
)
def test_an_expression_has_the_value_that_the_workflow_settles(expression, value):
    assert (
        expressions.filled(f"${{{{ {expression} }}}}", {"matrix.db": "sqlite", "matrix.empty": ""}) == value
    )


def test_a_job_gives_its_database_its_migration_and_its_variables(written):
    steps = ("uv run alembic upgrade head", "uv run pytest -n auto --cov=shop -m 'not slow'")
    job = workflow(*steps, services={"db": POSTGRES}, env={"URL": URL, "KEY": "k", "UV_CACHE_DIR": "c"})
    config = written(PYTHON | {CI: job}, "initdb")
    assert config["gates"]["prepare"]["command"] == "uv run alembic upgrade head"
    assert config["gates"]["test"] == {
        "command": "uv run pytest -q -m 'not slow'",
        "needs": ["prepare"],
        "services": ["db"],
        "env": {"KEY": "k"},
    }
    assert config["services"]["db"]["env"] == {"URL": "postgres://postgres@127.0.0.1:{port}/shop"}


@pytest.mark.parametrize(
    ("programs", "key", "start"),
    [(("redis-server", "docker"), "start", "redis-server "), (("docker",), "compose", "cache")],
)
def test_an_installed_server_comes_before_compose(written, programs, key, start):
    job = workflow("docker compose up -d", "npm test", env={"REDIS": "redis://localhost:6379"})
    compose = "services:\n  cache: {image: redis, ports: ['6379:6379']}\n  app: {build: .}\n"
    config = written(node(test="jest") | {CI: job, "compose.yml": compose}, *programs)
    assert list(config["services"]) == ["cache"]
    assert config["services"]["cache"][key].startswith(start)


def test_a_matrix_of_databases_needs_no_server_where_it_has_sqlite(written):
    job = workflow(
        "pytest",
        strategy={"matrix": {"db": ["mysql", "sqlite", "postgres"]}},
        services={"pg": POSTGRES, "my": {"image": "mysql"}},
        env={"URL": f"${{{{ matrix.db == 'sqlite' && 'sqlite://' || '{URL}' }}}}"},
    )
    config = written(PYTHON | {CI: job})
    assert (config["gates"]["test"]["env"], config.get("services")) == ({"URL": "sqlite://"}, None)


def test_nothing_that_ships_or_could_migrate_a_real_database_is_taken(written):
    scripts = {"codegen": "graphql-codegen && npm publish", "build": "tsc && vercel deploy", "test": "jest"}
    steps = ("npm run codegen", "npx prisma migrate deploy", "npm run build", "npm test", "npm publish")
    assert written(node(**scripts) | {CI: workflow(*steps)})["gates"] == {"test": "npm test"}


def test_a_workflow_that_also_deploys_gives_its_tests_what_they_need(written):
    job = workflow("cp .env.example .env", "npx prisma migrate deploy", "npm test", "flyctl deploy")
    files = {".github/workflows/deploy.yml": job, ".env.example": 'DB="file:./data.db"\n'}
    assert written(node(test="jest") | files)["gates"]["prepare"] == {
        "command": "(test -e .env || cp .env.example .env) && npx prisma migrate deploy",
        "role": "build",
        "env": {"DB": "file:./data.db"},
    }


@pytest.mark.parametrize(
    ("step", "files"),
    [
        ("make ci", {"Makefile": "RUN = uv run\nci: unit\nunit:\n\t@$(RUN) pytest tests/unit\n"}),
        ("just ci", {"justfile": "ci *args:\n    uv run pytest tests/unit\n"}),
        ("tox -e py", {"tox.ini": "[testenv]\ncommands = pytest {posargs:tests/unit}\n"}),
        ("nox -s tests", {"noxfile.py": "def tests(session):\n    session.run('pytest', 'tests/unit')\n"}),
        ("hatch run t", {"hatch.toml": '[envs.default.scripts]\nt = "pytest tests/unit"\n'}),
        ("sh bin/all.sh", {"bin/all.sh": 'set -e\npytest tests/unit "$@"\n'}),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
@pytest.mark.slow
def test_a_task_runner_is_followed_to_the_tests(written, step, files):
    assert written(PYTHON | files | {CI: workflow(step)})["gates"]["test"] == "uv run pytest -q tests/unit"


def test_the_dependencies_of_tox_are_installed_where_there_is_no_ci(written):
    files = {"setup.py": "", "tox.ini": "[testenv]\ndeps = freezegun>=1\ncommands = pytest\n", "a.py": ""}
    assert "'freezegun>=1'" in written(files | {"test_a.py": "def test_a(): pass\n"})["setup"]


def test_the_environment_gets_a_python_that_ci_tests(written):
    ci = "on: push\njobs:\n  a:\n    strategy:\n      matrix:\n        python-version: [3.9, '3.10', 3.12]\n"
    files = {CI: f"{ci}    steps: [run: pytest]\n", "requirements.txt": "pytest", "test_a.py": ""}
    assert " -p 3.10 " in written(files, "uv", "python3.9", "python3.10", "python3.13")["setup"]


@pytest.mark.parametrize(
    ("floor", "setup"), [("3.9", "uv sync --frozen -p 3.10"), ("3.11", "uv sync --frozen")]
)
def test_a_lock_is_installed_on_a_python_that_ci_tests_if_the_project_allows_it(written, floor, setup):
    manifest = PYTHON["pyproject.toml"].replace("[dep", f'requires-python = ">={floor}"\n[dep')
    ci = "on: push\njobs:\n  a:\n    steps:\n    - with:\n        python-version: '3.10'\n    - run: pytest\n"
    assert (
        written(PYTHON | {CI: ci, "pyproject.toml": manifest}, "python3.10", "python3.13")["setup"] == setup
    )


def test_a_checker_comes_in_the_version_that_tox_pins(written):
    manifest = """
        [project]
        name = "shop"
        optional-dependencies = { test = ["pytest"], dev = ["flake8", "mypy"] }
        [tool.uv]
        [tool.tox.env]
        flake8 = { deps = ["flake8==7.1.0"], commands = [["flake8", "."]] }
        mypy = { deps = ["mypy"], commands = [["mypy", "--install-types", "."]] }
    """
    files = {name: text for name, text in PYTHON.items() if name != "uv.lock"} | {"pyproject.toml": manifest}
    assert written(files | {CI: workflow("pytest", "tox -e flake8,mypy")})["gates"] == {
        "lint": "uv run --with flake8==7.1.0 flake8 shop",
        "test": "uv run pytest -q",
    }


@pytest.mark.parametrize(("first_line", "shell"), [("set -e", "bash "), ("#!/bin/sh", "")])
def test_a_script_that_names_no_shell_gets_that_of_ci(written, first_line, shell):
    files = {CI: workflow("bin/generate.sh", "pytest"), "bin/generate.sh": f"{first_line}\ntouch a.{{b,c}}\n"}
    assert written(PYTHON | files)["gates"]["prepare"]["command"] == f"uv run {shell}bin/generate.sh"


@pytest.mark.parametrize("step", ["gofmt -l .", "go build"])
def test_gofmt_is_a_gate_only_if_ci_asks_for_it(written, step):
    files = {CI: workflow(step, "go test ./..."), "go.mod": "module a\n", "a.go": "", "a_test.go": ""}
    assert ("format" in written(files)["gates"]) == ("gofmt" in step)


def test_pytest_is_run_as_a_module_where_ci_does_so(written):
    files = PYTHON | {CI: workflow("coverage run -m pytest"), "pyproject.toml": '[project]\nname = "shop"\n'}
    assert written(files)["gates"]["test"] == "uv run --with pytest python -m pytest -q"


def test_one_environment_of_tox_stands_for_its_matrix(written):
    tox = """
[tox]
envlist =
    py{39, 312}-dj{42,52,main}-{unittest,pytest}, docs
[testenv]
deps =
    dj42: django<5
    dj52: django<5.3
    djmain: django>9
    py312: only-there
    pytest,docs: pytest-django
    !pytest: nose
commands =
    unittest: python -m unittest
    pytest: pytest tests
"""
    gate = written(PYTHON | {CI: workflow("tox"), "tox.ini": tox})["gates"]["test"]
    assert gate == "uv run --with 'django<5.3' --with pytest-django pytest -q tests"


@pytest.mark.parametrize(
    "files",
    [
        {CI: workflow("pytest", "sh check"), "check": 'FILES="shop tests"\nruff check $FILES\n'},
        {
            CI: workflow("pytest", {"uses": "pre-commit/action@v3"}),
            ".pre-commit-config.yaml": "repos:\n- hooks:\n  - {entry: make lint, pass_filenames: false}\n",
            "Makefile": "lint:\n\truff check shop tests\n",
        },
    ],
    ids=["a variable", "a commit hook"],
)
def test_a_linter_gets_the_folders_that_ci_gives_it(written, files):
    assert written(PYTHON | files)["gates"]["lint"] == "uv run ruff check --no-fix shop tests"


def test_a_checker_comes_in_the_version_that_its_action_pins(written):
    action = "    - uses: astral-sh/ruff-action@v3\n      with:\n        version: 0.5.0\n"
    files = {CI: f"on: push\njobs:\n  a:\n    steps:\n{action}    - run: pytest\n", "ruff.toml": ""}
    assert " ruff==0.5.0" in written(files | {"setup.py": "", "a.py": "", "test_a.py": ""})["setup"]


def test_a_migration_behind_make_keeps_the_port_that_it_names(written):
    job = workflow(
        "which migrate", "make up DB=$NAME", "pytest", services={"db": POSTGRES}, env={"NAME": "shop"}
    )
    config = written(PYTHON | {CI: job, "Makefile": f"up:\n\tmigrate -database {URL} up\n"}, "initdb")
    assert config["gates"]["prepare"]["command"] == "uv run make up DB=shop"
    assert config["services"]["db"]["port"] == 5432


def test_a_step_that_cannot_be_read_still_gives_the_tests_their_services(written):
    job = workflow("gulp test", services={"db": POSTGRES})
    assert written(PYTHON | {CI: job}, "initdb")["gates"]["test"]["services"] == ["db"]


def test_a_formatter_that_ci_does_not_run_is_no_gate(written):
    hooks = {".pre-commit-config.yaml": "- hooks:\n  - id: ruff\n  - id: ruff-format\n"}
    assert list(written(PYTHON | hooks | {CI: workflow("ruff check .", "pytest")})["gates"]) == [
        "lint",
        "test",
    ]


def test_a_front_end_without_tests_keeps_only_its_build(written):
    web = {f"web/{path}": text for path, text in node(("vite",), build="vite build", lint="eslint .").items()}
    assert list(written(PYTHON | web | {CI: workflow("pytest")})["gates"]) == ["test", "build"]


def test_browsers_are_installed_only_for_their_gate_of_a_larger_change(written):
    job = workflow("npm test", "npx playwright install --with-deps chromium", "npx playwright test")
    config = written(node(("jest", "@playwright/test"), test="jest") | {CI: job})
    assert (config["setup"], config["gates"]["test"]) == ("npm ci", "npm test")
    assert config["gates"]["e2e"]["setup"] == "npx --no-install playwright install chromium"
    assert config["gates"]["e2e"]["level"] == "standard"


def test_a_gate_runs_all_members_where_ci_runs_only_the_affected(written):
    config = written(node(("nx",), test="nx affected -t test") | {CI: workflow("npm test")})
    assert config["gates"]["test"] == "npx --no-install nx run-many -t test"


def test_gitlab_s_services_are_reached_on_this_machine(written):
    ci = "test:\n  services: [redis]\n  variables: {BROKER: 'redis://redis/1'}\n  script: pytest\n"
    config = written(PYTHON | {".gitlab-ci.yml": ci}, "redis-server")
    assert config["services"]["redis"]["env"] == {"BROKER": "redis://127.0.0.1:{port}/1"}


def test_text_from_a_workflow_stays_text(written):
    odd = 'a"; touch x #\n[gates.evil]\\'
    service = POSTGRES | {"env": {"POSTGRES_DB": "a; touch x"}}
    config = written(PYTHON | {CI: workflow("pytest", env={"ODD": odd}, services={"a]b": service})}, "initdb")
    assert (list(config["gates"]), config["gates"]["test"]["env"]) == (["test"], {"ODD": odd})
    assert config["services"]["a-b"]["prepare"].endswith(" -- 'a; touch x'")


@pytest.mark.parametrize(
    "content", ["on: push\njobs: [test", "on: push\njobs: {test: {steps: [[1], {run: []}]}}"]
)
def test_a_broken_workflow_leaves_what_the_manifests_say(written, content):
    assert written(PYTHON | {CI: content})["gates"]["test"] == "uv run pytest -q"


def test_a_long_list_is_indented_as_oxfmt_reads_it_from_editorconfig(make_project):
    source = {f"the-package-number-{number}/a.js": "" for number in range(4)}
    settings = "[*]\nindent_style = tab\n[*.json]\nindent_style = space\n"
    project = make_project(node(("oxfmt",), test="jest") | source | {".editorconfig": settings})
    project.harness("init")
    assert '\n\t"src/**",\n' in project.read(CONFIG)


def test_even_a_short_list_is_spread_where_eslint_reads_toml(make_project):
    project = make_project(node(("@antfu/eslint-config",), test="jest"))
    project.harness("init")
    assert 'source = [\n  # One on each line.\n  "src/**",\n' in project.read(CONFIG)


def test_a_checker_gets_only_the_folders_that_a_second_environment_of_tox_gives_it(written):
    tox = "[testenv]\ncommands = pytest\n[testenv:py314-qa]\ncommands =\n    black --check --diff shop\n"
    manifest = PYTHON["pyproject.toml"].replace("ruff", "black")
    files = PYTHON | {"pyproject.toml": manifest, "tox.ini": tox}
    assert written(files)["gates"]["format"] == "uv run black --check shop"


@pytest.mark.parametrize(
    "said",
    [{".python-version": "3.12.1\n"}, {"Dockerfile": "FROM python:3.12-slim\n"}],
    ids=["file", "image"],
)
def test_a_plain_venv_is_made_with_the_projects_own_python(written, said):
    files = {"requirements.txt": "pytest\n", "test_a.py": "def test_it(): pass\n"} | said
    setup = written(files, "python3.12", "python3.13")["setup"]
    assert setup.startswith("(python3.12 -m venv .venv || python3 -m venv .venv) && ")


def test_what_is_installed_for_another_runner_is_installed_for_pytest(written):
    manifest = '[project]\nname = "shop"\noptional-dependencies = { yaml = ["pyyaml"] }\n'
    tests = {f"tests/test_{each}.py": "def test_it(): pass\n" for each in "abcde"}
    tox = "[testenv]\nextras = yaml\ncommands = stestr run {posargs}\n"
    files = PYTHON | tests | {"pyproject.toml": manifest, "tox.ini": tox, "shop/test_kinds.py": ""}
    config = written(files | {CI: workflow("tox")})
    assert config["setup"] == "uv sync --frozen --extra yaml"
    assert config["gates"]["test"] == "uv run --with pytest pytest -q tests"


@pytest.mark.parametrize(
    ("line", "gate"),
    [
        ("pytest {posargs:--junit-xml=.tox/{envname}.xml} tests", "uv run pytest -q tests"),
        ('python -m unittest discover -p "*tests.py"', "uv run python -m unittest discover -p '*tests.py'"),
    ],
)
def test_fields_within_fields_and_quoted_patterns_are_read(written, line, gate):
    files = PYTHON | {"tox.ini": f"[testenv]\ncommands = {line}\n", CI: workflow("tox")}
    assert written(files)["gates"]["test"] == gate


def test_only_the_unit_tests_are_run_where_a_wrapper_in_ci_runs_them_apart(written):
    tests = dict.fromkeys(("tests/unit/test_a.py", "tests/acceptance/test_b.py"), "")
    ci = workflow("uv run qa test tests/unit --cov=.")
    assert written(PYTHON | tests | {CI: ci})["gates"]["test"] == "uv run pytest -q tests/unit"


def test_a_script_that_runs_the_tests_is_found_behind_make(written):
    files = PYTHON | {"Makefile": "test:\n\tuv run quicktest.py\n", CI: workflow("make test")}
    assert written(files)["gates"]["test"] == "uv run python quicktest.py"


def test_the_plugins_that_pytests_settings_need_are_installed(written):
    files = PYTHON | {"pytest.ini": "[pytest]\nDJANGO_SETTINGS_MODULE = a\n# addopts = --cov\n"}
    assert written(files)["gates"]["test"] == "uv run --with pytest-django pytest -q"


def test_unittest_starts_where_the_packages_do(written):
    names = ("__init__", "test/__init__", "test/test_a")
    files = {f"src/shop/{name}.py": "" for name in names} | {"setup.py": ""}
    assert written(files)["gates"]["test"].endswith("unittest discover -s src")


def test_mysql_is_not_started_beside_postgres_unless_the_tests_name_it(written):
    ci = workflow("pytest", services={"db": POSTGRES, "my": {"image": "mysql:8", "ports": ["3306:3306"]}})
    assert list(written(PYTHON | {CI: ci})["services"]) == ["db"]


def test_a_checker_that_may_fail_in_ci_is_no_gate(written):
    steps = "    - run: ruff check\n      continue-on-error: true\n    - run: pytest\n"
    ci = f"on: push\njobs:\n  it:\n    runs-on: ubuntu\n    steps:\n{steps}"
    assert written(PYTHON | {CI: ci, "ruff.toml": ""})["gates"] == {"test": "uv run pytest -q"}


def test_translations_are_compiled_first_and_the_checkouts_variable_is_the_root(written):
    ci = workflow("uv run pybabel compile -d locale", "cd docs\ncd ${GITHUB_WORKSPACE} && pytest tests")
    gates = written(PYTHON | {CI: ci})["gates"]
    assert gates["prepare"]["command"] == "uv run pybabel compile -d locale"
    assert gates["test"] == {"command": "uv run pytest -q tests", "needs": ["prepare"]}


@pytest.mark.parametrize(("settings", "formats"), [("errcheck", False), ("gofumpt", True)])
def test_golangci_asks_for_gofmt_only_if_its_settings_do(written, settings, formats):
    ci = workflow("go test ./...", {"uses": "golangci/golangci-lint-action@v6"})
    files = {"go.mod": "module a\n", "a.go": "", ".golangci.yml": f"enable: [{settings}]", CI: ci}
    assert ("format" in written(files)["gates"]) == formats


@pytest.mark.parametrize(("step", "setup"), [("npm ci", "npm ci"), ("npm install", "npm install --no-save")])
def test_the_lock_of_npm_binds_only_if_it_does_in_ci(written, step, setup):
    assert written(node(test="vitest run") | {CI: workflow(step, "npm test")})["setup"] == setup


def test_setuptools_is_installed_as_in_ci_and_on_the_python_that_it_gives_to_tox(written):
    ci = workflow("pip install -U pip setuptools pytest", "pytest", "tox -e py310")
    setup = written({"setup.py": "", "test_a.py": "def test_it(): pass\n", CI: ci}, "python3.10")["setup"]
    assert setup.startswith("(python3.10 -m venv") and "setuptools" in setup


def test_go_vet_is_left_out_where_ci_does_not_ask_for_it(written):
    files = {"go.mod": "module a\n", "a.go": "", "a_test.go": "", CI: workflow("go test ./...")}
    assert written(files)["gates"].keys() == {"test", "build"}


def test_an_ignored_dotenv_is_named_but_not_copied(make_project):
    project = make_project(PYTHON | {".gitignore": ".env\n", ".env.example": "KEY=\n", ".env": "KEY=mine\n"})
    assert "harness include .env" in project.harness("init").out
    assert "mine" not in project.read(CONFIG)
    project.harness("include", ".env")
    assert "harness include" not in project.harness("init").out


@pytest.mark.slow
def test_a_gate_reaches_the_mariadb_of_its_workflow(make_project):
    if not (shutil.which("mariadbd") and shutil.which("mariadb")):
        pytest.skip("MariaDB is not installed")
    query = "mariadb --no-defaults -h 127.0.0.1 -P $$DB_PORT -u app -psecret shop -e 'create table t (n int)'"
    service = {"image": "mariadb:11", "env": {"MARIADB_DATABASE": "shop"}, "ports": ["3306:3306"]}
    job = workflow("make test", services={"db": service}, env={"DB_PORT": "3306"})
    project = make_project({"Makefile": f"test:\n\t{query}\n", CI: job})
    project.harness("init", "--commit")
    checks = {each["name"]: each for each in project.harness("doctor", "--json").json["checks"]}
    assert "passes" in checks["gate test"]["detail"]


@pytest.mark.slow
def test_an_application_lands_on_the_postgresql_of_its_workflow(make_project):
    if not shutil.which("psql") or not (shutil.which("initdb") or glob("/usr/lib/postgresql/*/bin/initdb")):
        pytest.skip("PostgreSQL is not installed")
    query = "subprocess.check_output(['psql', os.environ['URL'], '-Atc', 'select %s from stock'], text=True)"
    test = "import unittest, shop\n\nclass Stock(unittest.TestCase):\n    def test_it(self):\n"
    steps = ("sh migrate.sh", "python -m unittest")
    project = make_project(
        {
            ".gitignore": "__pycache__/\n",
            "shop.py": f"import os, subprocess\n\ndef stock():\n    return {query % 'count(*)'}\n",
            "test_shop.py": f"{test}        self.assertEqual(shop.stock(), '0\\n')\n",
            "migrate.sh": "psql \"$URL\" -c 'create table stock (n int)'\n",
            CI: workflow(*steps, services={"db": POSTGRES}, env={"URL": URL}),
        }
    )
    project.harness("init", "--commit")
    work = project.start(scope=["shop.py"], check=["python -m unittest test_shop"])
    source = work.read("shop.py")
    work.write({"shop.py": source.replace("count(*)", "1 + count(*)")})
    assert "gate:test" in work.harness("finish", "--json", code=1).findings
    work.write({"shop.py": source.replace("count(*)", "count(n)")})
    work.harness("finish")


def test_a_test_script_that_also_rewrites_files_gives_its_last_step(written):
    scripts = {"build": "tsc", "format": "prettier --write .", "cover": "c8 node test/index.js"}
    files = node(test="npm run build && npm run format && npm run cover", **scripts)
    gates = written({**files, CI: workflow("npm test")})["gates"]
    assert gates["test"] == {"command": "npm run cover", "needs": ["build"]}


def test_a_script_that_only_calls_the_members_counts_by_its_name(written):
    scripts = {"build": "tsc", "build:types": "npm run build:types --workspaces", "typecheck": "attw"}
    manifest = json.dumps({"workspaces": ["a"], "scripts": {**scripts, "test": "vitest run"}})
    files = {**node(), "package.json": manifest, "a/package.json": '{"name": "a"}'}
    gates = written({**files, CI: workflow("npm test", "npm run build:types", "npm run typecheck")})["gates"]
    assert gates["typecheck"]["needs"] == ["build"]


def test_pytest_that_only_ci_names_is_the_runner_however_often_ci_calls_it(written):
    files = {"setup.py": "", "shop/__init__.py": "", "shop/tests/test_it.py": "import unittest\n"}
    steps = workflow("pip install pytest", "pytest --doctest-modules shop", "coverage run -m pytest")
    assert "pytest" in written({**files, CI: json.dumps(json.loads(steps), indent=1)})["gates"]["test"]
