import itertools
import json
import os
import shutil
from pathlib import Path

import pytest

from harness import config
from harness.ecosystems import detection
from harness.ecosystems.python import environments
from harness.git.repo import Repo
from harness.lab.gate import gates_of

PIP = "python3 -m venv .venv && .venv/bin/python -m pip install -q"
TESTED = {"src/a/__init__.py": "", "tests/test_a.py": "def test_a(): pass\n", ".gitignore": ".venv\n"}
PROJECT = '[project]\nname = "a"\nversion = "1"\n'
CI = ".github/workflows/ci.yml"


def package(scripts=(), needs=("left-pad",), **more):
    return json.dumps({"scripts": dict(scripts), "devDependencies": dict.fromkeys(needs, "1"), **more})


@pytest.fixture
def detected(make_project, monkeypatch):
    names = (f"repo{number}" for number in itertools.count())

    def on_a_machine_with(files, *programs):
        found = detection.survey(Repo.at(make_project(files, name=next(names)).path))
        with monkeypatch.context() as patched:
            patched.setattr(shutil, "which", lambda name: name if name in programs else None)
            patched.setattr(environments, "_PIP_SETTINGS", ("~/.config/pip/pip.conf",))
            return detection.detect(found)

    return on_a_machine_with


WORKSPACE = {
    "pnpm-lock.yaml": "",
    "pnpm-workspace.yaml": "packages: [p/*]",
    "package.json": package(),
    "p/a/package.json": package({"build": "tsc"}, name="@shop/a", main="./dist/a.js"),
    "p/b/package.json": package({"test": "vitest run"}, ["@shop/a"]),
}
CASES = {
    "uv, with the tools in groups and extras": (
        TESTED
        | {
            "uv.lock": "",
            "pyproject.toml": f'{PROJECT}[project.optional-dependencies]\ntest = ["pytest-cov"]\n'
            'gpu = ["x"]\n'
            '[dependency-groups]\ndev = ["ruff"]\ntyping = ["mypy>=1"]\ndocs = ["sphinx"]\n'
            '[tool.ruff]\nfix = true\n[tool.ruff.format]\n[tool.mypy]\nfiles = ["src"]\n',
        },
        "uv sync --frozen --extra test --group typing",
        {
            "format": "uv run ruff format --check .",
            "lint": "uv run ruff check --no-fix .",
            "typecheck": "uv run mypy",
            "test": "uv run pytest -q",
        },
    ),
    "uv, with a linter that only pre-commit installs": (
        {
            "uv.lock": "",
            "pyproject.toml": PROJECT,
            "a.py": "",
            ".pre-commit-config.yaml": "- repo: https://example.com/ruff-pre-commit\n  rev: v0.9.1\n"
            "  hooks:\n  - id: ruff\n  # - id: ruff-format\n",
        },
        "uv sync --frozen",
        {"lint": 'uv run --with ruff==0.9.1 ruff check --extend-exclude "*.toml" .'},
    ),
    "a uv workspace whose root only gathers": (
        {
            "uv.lock": "",
            "pyproject.toml": '[tool.uv.workspace]\nmembers = ["api"]\n',
            "api/pyproject.toml": f'{PROJECT}dependencies = ["pytest"]\n',
            "api/tests/test_a.py": "",
        },
        "cd api && uv sync --frozen && cd ..",
        {"test": "cd api && uv run pytest -q"},
    ),
    "poetry, with an optional group": (
        TESTED
        | {
            "pyproject.toml": '[tool.poetry.group.dev.dependencies]\nblack = "*"\n'
            '[tool.poetry.group.qa]\noptional = true\ndependencies = { pytest = "*" }\n'
        },
        "poetry install --no-interaction --with qa",
        {"format": "poetry run black --check .", "test": "poetry run pytest -q"},
    ),
    "pip, into an environment of its own": (
        TESTED | {"setup.py": "setup(extras_require={'dev': ['pytest', 'flake8'], 'docs': ['x']})"},
        f"{PIP} -e '.[dev]'",
        {"lint": ".venv/bin/python -m flake8 src", "test": ".venv/bin/python -m pytest -q"},
    ),
    "pip, with extras that setup.py keeps in a variable": (
        TESTED | {"setup.py": "MORE = {'tests': ['pytest', 'pytest-mock']}\nsetup(extras_require=MORE)"},
        f"{PIP} -e '.[tests]'",
        {"test": ".venv/bin/python -m pytest -q"},
    ),
    "pip, where mypy is only a comment and black only a plugin's name": (
        TESTED | {"requirements.txt": "flask  # mypy later\nblacken-docs\n"},
        f"{PIP} -r requirements.txt pytest",
        {"test": "PYTHONPATH=src .venv/bin/python -m pytest -q"},
    ),
    "pip, with a formatter whose version only pre-commit names": (
        TESTED
        | {
            "pyproject.toml": f'{PROJECT}[project.optional-dependencies]\ndev = ["black>=23", "twine"]\n',
            ".pre-commit-config.yaml": "- repo: https://example.com/black\n  rev: 24.1.0\n"
            "  hooks:\n  - id: black\n",
        },
        f"{PIP} -e . black==24.1.0 pytest",
        {"format": ".venv/bin/python -m black --check .", "test": ".venv/bin/python -m pytest -q"},
    ),
    "django": (
        {"manage.py": "", "requirements.txt": "django", "shop/tests.py": "", ".gitignore": ".venv"},
        f"{PIP} -r requirements.txt",
        {"test": ".venv/bin/python manage.py test --noinput"},
    ),
    "python with no manifest": (
        {"a.py": "", "tests/test_a.py": "import unittest"},
        "",
        {"test": "python3 -m unittest discover -s tests"},
    ),
    "npm, with scripts that watch or rewrite": (
        {
            "package-lock.json": "",
            "package.json": package(
                {
                    "test": "vitest",
                    "lint": "eslint src --fix",
                    "format": "prettier --write .",
                    "build": "tsc -w",
                }
            ),
        },
        "npm ci",
        {
            "format": "npx --no-install prettier --check .",
            "lint": "npx --no-install eslint src",
            "test": "npm test -- --run",
        },
    ),
    "npm, with a rewrite hidden in another script": (
        {
            "package.json": package(
                {
                    "lint": "run-s lint:*",
                    "lint:a": "eslint --fix",
                    "prebuild": "biome check --write",
                    "build": "tsc",
                }
            ),
            "a.js": "",
        },
        "",
        {},
    ),
    "yarn, with an alias of a watcher and a formatter that only prints": (
        {
            "yarn.lock": "",
            "package.json": package({"test": "yarn app", "app": "vitest", "prettier": "prettier ."}),
        },
        "yarn install --frozen-lockfile",
        {"test": "yarn run test --run"},
    ),
    "npm's placeholder": (
        {"package.json": package({"test": 'echo "Error: no test specified" && exit 1'}, []), "a.js": ""},
        "",
        {},
    ),
    "npm, with tests that import the build": (
        {
            "package.json": package({"test": "node --test", "build": "tsc"}, []),
            "test/a.js": "require('../dist')",
        },
        "",
        {"test": "npm test", "build": "npm run build"},
    ),
    "yarn, with create-react-app": (
        {"yarn.lock": "", "package.json": package({"test": "react-scripts test"})},
        "yarn install --frozen-lockfile",
        {"test": "yarn run react-scripts test --watchAll=false"},
    ),
    "modern yarn, named in the manifest": (
        {
            "yarn.lock": "",
            "tsconfig.json": "{}",
            "package.json": package(
                {"test:integration": "jest i"}, ["typescript"], packageManager="yarn@4.1.0"
            ),
        },
        "yarn install --immutable",
        {"typecheck": "yarn run tsc --noEmit", "integration": "yarn run test:integration"},
    ),
    "a pnpm workspace with scripts only in its members": (
        {
            "pnpm-lock.yaml": "",
            "pnpm-workspace.yaml": "packages: [packages/*]",
            "package.json": package({"lint": "turbo run lint"}),
            "packages/a/package.json": package({"test": "jest", "lint": "eslint --fix", "type-check": "tsc"}),
        },
        "pnpm install --frozen-lockfile",
        {"typecheck": "pnpm -r --no-bail run type-check", "test": "pnpm -r --no-bail run test"},
    ),
    "a pnpm workspace whose scripts choose members by a pattern, and check types under any name": (
        WORKSPACE
        | {
            "package.json": package(
                {
                    "build": 'pnpm --filter "@shop/*" run build',
                    "pretest": "pnpm run build",
                    "test": "pnpm -r run test",
                    "tidy": "biome check --write",
                    "types": "tsc --noEmit",
                }
            )
        },
        "pnpm install --frozen-lockfile",
        {"typecheck": "pnpm run types", "test": "pnpm run test", "build": "pnpm run build"},
    ),
    "a workspace whose members import each other's build": (
        WORKSPACE,
        "pnpm install --frozen-lockfile",
        {"test": "pnpm -r --no-bail run test", "build": "pnpm -r --no-bail run build"},
    ),
    "a workspace whose runner reads the members' source": (
        WORKSPACE | {"p/b/vitest.config.ts": "resolve: { alias }"},
        "pnpm install --frozen-lockfile",
        {"test": "pnpm -r --no-bail run test", "build": "pnpm -r --no-bail run build"},
    ),
    "a pnpm workspace whose test script would end at the first member that fails": (
        WORKSPACE
        | {
            "package.json": package({"test": "pnpm -r --workspace-concurrency 1 test"}),
            "p/a/package.json": package(),
        },
        "pnpm install --frozen-lockfile",
        {"test": "pnpm --no-bail -r --workspace-concurrency 1 test"},
    ),
    "pnpm, with a test script that first runs the other gates": (
        {
            "pnpm-lock.yaml": "",
            "package.json": package(
                {
                    "lint": "eslint .",
                    "tsc": "tsc",
                    "test": "pnpm lint && pnpm run tsc && vitest run --coverage",
                }
            ),
        },
        "pnpm install --frozen-lockfile",
        {"lint": "pnpm run lint", "typecheck": "pnpm run tsc", "test": "pnpm exec vitest run --coverage"},
    ),
    "npm, with a test script that first runs something else": (
        {
            "package.json": package(
                {"lint": "xo", "seed": "x", "test": "npm run lint && npm run seed && jest"}, []
            )
        },
        "",
        {"lint": "npm run lint", "test": "npm test"},
    ),
    "uv, with a pre-commit hook that leaves a file out": (
        {
            "uv.lock": "",
            "pyproject.toml": PROJECT,
            "a.py": "",
            ".pre-commit-config.yaml": "repos:\n- repo: x\n  hooks:\n  - id: ruff-format\n  - id: ruff\n"
            "    args: [--fix]\n    exclude: a.py\n",
        },
        "uv sync --frozen",
        {"format": "uv run --with ruff ruff format --check ."},
    ),
    "uv, with the options of a pre-commit hook and the folders that it gets": (
        {
            "uv.lock": "",
            "pyproject.toml": PROJECT,
            **dict.fromkeys(("shop/a.py", "tools/b.py", "examples/broken.py"), ""),
            ".pre-commit-config.yaml": "exclude: ^examples\nrepos:\n- repo: x\n  hooks:\n  - id: black\n"
            "    args: [--line-length=79, --quiet]\n",
        },
        "uv sync --frozen",
        {"format": "uv run --with black black --check --line-length=79 shop tools"},
    ),
    "bun, whose test script drives a browser": (
        {
            "bun.lock": "",
            "package.json": package({"test": "playwright test"}, ["@playwright/test"]),
            "src/a.test.ts": "import { test } from 'bun:test'",
        },
        "bun install --frozen-lockfile",
        {"test": "bun test", "e2e": "bun run test"},
    ),
    "go": (
        {"go.mod": "", "a.go": "", "a_test.go": "", "examples/go.mod": "", "examples/b.go": ""},
        "",
        {
            "format": "! gofmt -l . | grep .",
            "lint": "go vet ./...",
            "test": "go test ./...",
            "build": "go build -o /dev/null ./...",
        },
    ),
    "rust, with only what CI runs": (
        {"Cargo.toml": "[workspace]\n", "a/Cargo.toml": "", CI: "run: cargo clippy -- -D warnings"},
        "",
        {"lint": "cargo clippy --workspace -- -D warnings", "test": "cargo test --workspace --no-fail-fast"},
    ),
    "maven beside gradle, with a wrapper that is not executable": (
        {
            "pom.xml": "maven-failsafe-plugin <!-- spotless-maven-plugin -->",
            "build.gradle": "",
            "mvnw": "",
            "src/test/java/ATest.java": "",
        },
        "",
        {
            "test": "sh mvnw -B test",
            "build": "sh mvnw -B package -DskipTests",
            "integration": "sh mvnw -B verify",
        },
    ),
    "gradle": (
        {"settings.gradle.kts": "", "app/build.gradle.kts": "spotless {}", "app/src/test/A.kt": ""},
        "",
        {
            "format": "gradle --console=plain spotlessCheck",
            "test": "gradle --console=plain test",
            "build": "gradle --console=plain assemble",
        },
    ),
    "make, with a lint target that rewrites": (
        {
            "Makefile": "test := 1\nall check: a\n\tcc a.c\nlint: tidy\ntidy:\n\tclang-format -i a.c\n",
            "a.c": "",
        },
        "",
        {"test": "make check", "build": "make all"},
    ),
    "a mixed repository": (
        {
            "Cargo.toml": "",
            "my web/package.json": package({"test": "jest"}),
            "docs/package.json": package({"test": "jest"}),
        },
        "cd 'my web' && npm install --no-package-lock && cd ..",
        {"test": "cargo test --no-fail-fast", "test-my-web": "cd 'my web' && npm test"},
    ),
}


@pytest.mark.parametrize(("files", "setup", "gates"), CASES.values(), ids=CASES)
def test_the_gates_fit_the_project(detected, files, setup, gates):
    found = detected(files)
    assert (found.setup, found.gates) == (setup, gates)


@pytest.mark.parametrize(
    ("names", "source"),
    [
        ("pyproject.toml setup.py shop/a.py tests/b.py docs/conf.py scripts/c.py", ["shop/**"]),
        ("pyproject.toml calc.py test_calc.py", ["*.py"]),
        ("package.json index.js lib/a.js vite.config.ts test/a.js", ["index.js", "lib/**"]),
        (
            " ".join(f"p/{n}/package.json p/{n}/src/a.ts" for n in ("a", "b", "c", "docs")) + " package.json",
            ["p/*/src/**"],
        ),
        ("pom.xml core/src/main/A.java core/src/test/ATest.java", ["**/src/main/**"]),
        ("web/package.json web/a/x.js web/b/x.js web/c/x.js web/d.js web/e.js", ["web/**"]),
        ("lib/a.rb spec/a_spec.rb", ["lib/**"]),
    ],
)
def test_source_is_the_products_code(detected, names, source):
    assert detected(dict.fromkeys(names.split(), "")).source == source


def test_requirements_with_hashes_are_installed_by_themselves(detected):
    files = {"setup.py": "setup()", "requirements.txt": "pytest==9 --hash=sha256:0\n", "tests/test_a.py": ""}
    first, second = detected(files).setup.split(" && ")[-2:]
    assert first.endswith(" -r requirements.txt") and " -e" not in first and " -e ." in second


@pytest.mark.parametrize(
    "content", ["", "[", "[]", b"\xff\xfe", '{"scripts": [1], "devDependencies": 1}', "tool = 1\nproject = 2"]
)
def test_a_broken_manifest_gives_no_gates(detected, content):
    files = dict.fromkeys(("package.json", "pyproject.toml", "Makefile"), content) | {"src/a.py": ""}
    assert detected(files).gates == {}


CONFIGURED = {
    "biome lint .": ("lint", {"package.json": package(needs=["@biomejs/biome"]), "biome.json": "{}"}),
    "biome ci": ("format", {"package.json": package(needs=["@biomejs/biome"]), "biome.json": "{}"}),
    "npx eslint": ("lint", {"package.json": package(needs=["eslint"]), "eslint.config.js": ""}),
    "npx tsc": ("typecheck", {"package.json": package(needs=["typescript"]), "tsconfig.json": "{}"}),
    "ruff check": (
        "lint",
        {"pyproject.toml": f'{PROJECT}dependencies = ["ruff", "x"]\n[tool.ruff]\n', "a.py": ""},
    ),
    "black .": ("format", {"requirements.txt": "black", "a.py": ""}),
    "uv run flake8": ("lint", {"requirements.txt": "flake8", "a.py": ""}),
    "mypy": ("typecheck", {"requirements.txt": "mypy", "mypy.ini": "", "a.py": ""}),
    "pyright src": ("typecheck", {"requirements.txt": "pyright", "a.py": ""}),
    "cargo fmt --check": ("format", {"Cargo.toml": "", "rustfmt.toml": ""}),
    "cargo clippy": ("lint", {"Cargo.toml": "[lints.clippy]"}),
}


@pytest.mark.parametrize("call", CONFIGURED)
def test_a_configured_tool_is_no_gate_where_ci_exists_and_nothing_runs_it(detected, call):
    gate, files = CONFIGURED[call]
    assert gate in detected(files).gates
    assert gate in detected(files | {CI: f"- run: {call}\n"}).gates
    assert gate not in detected(files | {CI: "- run: make test\n"}).gates


def test_a_linter_that_is_not_installed_gives_way_to_go_vet(detected):
    files = {"go.mod": "", "a.go": "", ".golangci.yaml": ""}
    assert detected(files).gates["lint"] == "go vet ./..."
    assert detected(files, "golangci-lint").gates["lint"] == "golangci-lint run"


def test_uv_stands_in_for_pip_unless_pip_has_an_index_of_its_own(detected, monkeypatch):
    for name in [name for name in os.environ if name.startswith("PIP_")]:
        monkeypatch.delenv(name)
    files = TESTED | {"pyproject.toml": PROJECT}
    fast = "uv venv -q --allow-existing && uv pip install -q -p .venv -e . pytest"
    assert detected(files, "uv").setup == fast
    monkeypatch.setenv("PIP_EXTRA_INDEX_URL", "https://example.com/simple")
    assert detected(files, "uv").setup == f"{PIP} -e . pytest"
    monkeypatch.delenv("PIP_EXTRA_INDEX_URL")
    settings = Path.home() / ".config/pip/pip.conf"
    settings.parent.mkdir(parents=True)
    settings.write_text("[global]\nindex-url = https://example.com/simple\n")
    assert detected(files, "uv").setup == f"{PIP} -e . pytest"


def test_a_manifest_that_does_not_parse_is_named(make_project):
    assert "web/package.json does not parse" in make_project({"web/package.json": "{"}).harness("init").out


def test_tests_find_a_src_folder_that_nothing_installs(make_project):
    test = "import unittest, a\nclass T(unittest.TestCase):\n    def test_a(self): self.assertTrue(a)\n"
    project = make_project({"src/a/__init__.py": "", "tests/test_a.py": test})
    assert "Ran 1 test" in project.run(project.harness("init", "--json").json["gates"]["test"]).err


def test_line_ends_and_a_bom_change_nothing(detected):
    files, setup, gates = CASES["uv, with the tools in groups and extras"]
    found = detected(files | {"pyproject.toml": "\ufeff" + files["pyproject.toml"].replace("\n", "\r\n")})
    assert (found.setup, found.gates) == (setup, gates)


def test_odd_folder_names_stay_text_in_the_config_and_the_commands(make_project):
    folder = 'a"; touch 🙂; $(x)'
    project = make_project({f"{folder}/Cargo.toml": "", f"{folder}/src/a.rs": ""})
    report = project.harness("init", "--json").json
    assert report["source"] == [f"{folder}/src/**"]
    assert project.run(report["gates"]["test"].replace("cargo test --no-fail-fast", "ls")).out.split() == [
        "Cargo.toml",
        "src",
    ]


@pytest.mark.slow
def test_detected_commands_work_in_a_clean_export_and_leave_the_checkout_alone(
    make_project, machine_environment
):
    project = make_project(
        {
            "pyproject.toml": f'{PROJECT}[dependency-groups]\ndev = ["pytest", "ruff"]\n',
            "src/a/__init__.py": "VALUE = 1\n",
            "tests/test_a.py": "import a\n\n\ndef test_a():\n    assert a.VALUE\n",
            "web/package.json": package({"test": "node --test"}),
            "web/a.test.js": "require('left-pad'); require('node:test')('pads', () => {});\n",
            ".gitignore": "node_modules\n",
        }
    )
    project.harness("init", "--commit")
    indexes = {
        name: value
        for name, value in machine_environment.items()
        if name.upper().startswith(("PIP_", "NPM_"))
    }
    checks = project.harness("doctor", "--json", "--strict", env=indexes).json["checks"]
    gates = {check["name"]: check["status"] for check in checks if check["name"].startswith("gate")}
    assert gates == dict.fromkeys(("gate lint", "gate test", "gate test-web"), "ok")
    assert project.git("status", "--porcelain", "--ignored") in ("", "!! .harness/cache/\n!! .harness/logs/")


@pytest.mark.parametrize(
    ("case", "needs"),
    [
        ("npm, with tests that import the build", ["build"]),
        ("a workspace whose members import each other's build", ["build"]),
        ("a workspace whose runner reads the members' source", []),
    ],
)
def test_tests_that_import_built_files_need_the_build(make_project, case, needs):
    project = make_project(CASES[case][0])
    project.harness("init")
    gates = {gate.name: gate for gate in gates_of(config.parse(project.read(".harness/config.toml")))}
    assert [gate.name for gate in gates["test"].needs] == needs
