"""A change of documents alone runs only the gates that may read them."""

import json

import pytest

from harness.ecosystems.documents import Documents, is_document
from harness.ecosystems.tree_text import TreeText
from harness.git.repo import Repo

TEST = "import unittest\nclass T(unittest.TestCase):\n    def test_it(self): assert {}\n"
FILES = {
    "README.md": "Hello\n",
    "docs/guide.md": "Hello\n",
    "tests/test_it.py": TEST.format("True"),
    "pyproject.toml": '[project]\nreadme = "README.md"\n[dependency-groups]\ndocs = ["sphinx"]\n',
}
UNITTEST = "python -m unittest discover -s tests"


@pytest.mark.parametrize("command", ["check", "finish"])
@pytest.mark.medium
def test_a_gate_that_reads_no_document_is_left_out_by_name(gated, tally, command):
    work = gated({"test": f"{tally.command} && {UNITTEST}", "spelling": "cat *.md"}, FILES).start(
        scope=["**"]
    )
    work.write({"README.md": "Hello again\n"})
    said = work.harness(command).text
    assert "they read none of the changed documents: test." in said and tally.count == 0


@pytest.mark.medium
def test_finish_runs_a_test_that_reads_the_document(gated):
    reads = {"tests/test_it.py": TEST.format("open('README.md').read() == 'Hello\\n'")}
    work = gated({"test": UNITTEST}, FILES | reads).start(scope=["**"])
    work.write({"README.md": "Hello again\n"})
    assert "gate:test" in work.harness("finish", "--json", code=1).findings


@pytest.mark.parametrize("more", [{"src/app.py": "VALUE = 2\n"}, {"README.md": None}])
def test_code_or_a_deleted_readme_runs_the_tests(gated, tally, more):
    project = gated({"test": f"{tally.command} && {UNITTEST}"}, FILES)
    project.write({"docs/guide.md": "More\n"} | more)
    project.harness("check")
    assert tally.count


def test_what_init_installs_names_no_document(make_project):
    project = make_project({path: text for path, text in FILES.items() if path != "pyproject.toml"})
    project.harness("init", "--commit", *(f"--host={each}" for each in ("claude", "codex", "opencode", "pi")))
    project.write({"README.md": "More\n", "docs/guide.md": "More\n"})
    assert project.harness("check", "--json").json["results"] == []


@pytest.mark.parametrize(
    "path", ["tests/golden/a.md", "src/prompt.md", "content/post.md", "docs/a.mdx", "a.txt"]
)
def test_prose_among_tests_and_source_is_no_document(path):
    assert not is_document(path, ["src/**"])


def scripts(**lines):
    return {"package.json": json.dumps({"scripts": lines, "files": ["docs"]})}


READ = [
    ("./check", {}),
    ("make test", {}),
    ("true", {}),
    ("prettier --check .", {}),
    ("ruff format --check .", {}),
    ("pytest docs", {}),
    ("pytest --doctest-glob='*.md'", {}),
    ("pytest $(cat list)", {}),
    ("pytest", {"pyproject.toml": '[tool.pytest.ini_options]\ntestpaths = ["docs"]\n'}),
    ("pytest", {"pyproject.toml": '[dependency-groups]\ndev = ["pytest-markdown-docs"]\n'}),
    ("pytest", {"pytest.ini": "[pytest]\naddopts = --doctest-glob=*.md\n"}),
    ("pytest", {"tox.ini": "[pytest]\ntestpaths = docs\n"}),
    ("flake8", {"setup.cfg": "[flake8]\nfilename = *.md\n"}),
    ("pytest", {"tests/a.py": "doctest.testfile('../docs/guide.md')\n"}),
    ("pytest", {"tests/a.py": "FOLDER = HERE / 'docs'\n"}),
    ("pytest", {"tests/a.py": "if name.endswith('.md'): pass\n"}),
    ("pytest", {"tests/a.py": "for each in os.walk(ROOT): pass\n"}),
    ("pytest", {"tests/a.py": "open('INDEX.rst')\n", "INDEX.rst": ".. include:: docs/guide.md\n"}),
    ("pytest", {"tests/a.py": "EXTENSIONS = ['rst', 'md']\n"}),
    ("cargo test", {"src/lib.rs": '#![doc = include_str!("../docs/guide.md")]\n'}),
    ("go build ./...", {"a.go": "//go:embed docs\n"}),
    ("go test ./...", {"a.go": "//go:embed *\n"}),
    ("npm test", scripts(test="vitest run") | {"src/a.mdx": "import Guide from '../docs/guide.md'\n"}),
    ("npm test", scripts(test="jest", pretest="prettier -c .")),
    ("npm test", scripts(test="npm run a && jest", a="node check.js")),
    ("npm test -- docs", scripts(test="jest")),
    ("npm run lint", scripts(lint="eslint .") | {"eslint.config.js": "import a from '@eslint/markdown'\n"}),
]
UNREAD = [
    ("uv run pytest -q", {}),
    ("cd api && PYTHONPATH=src .venv/bin/python -m pytest -q", {}),
    ("uv run --with ruff==0.9.1 ruff check . && mypy", {"tests/a.py": "open('docs/guide.md')\n"}),
    ("pytest", {"a.py": "# See docs/guide.md\nURL = 'https://example.com/docs/'\nhashlib.md5()\n"}),
    ("pytest", {"tests/a.py": "open('README.md')\n", "README.md": "[Guide](docs/guide.md)\n"}),
    ("pytest", {"pyproject.toml": '[tool.ruff]\nexclude = ["docs"]\n', ".gitignore": "docs/_build\n"}),
    ("pytest", {"tests/a.py": "open('docs/other.md')  # codespell:ignore\n", "a.tsx": 'size = "md"\n'}),
    ("pytest", {"tox.ini": "[testenv:docs]\nchangedir = docs\n", "docs/conf.py": "suffix = '.md'\n"}),
    ("pytest", {"requirements-tests.txt": "pre-commit\n"}),
    ("! gofmt -l . | grep .", {}),
    ("go build -o /dev/null ./...", {}),
    ("cargo test --workspace --no-fail-fast", {"Cargo.toml": '[package]\ninclude = ["docs"]\n'}),
    ("npm test -- --run", scripts(test="npm run types && vitest", types="tsc", docs="typedoc docs")),
    ("pnpm -r --no-bail run test", {"a/package.json": '{"scripts": {"test": "node --test"}}'}),
    ("yarn run tsc --noEmit", scripts()),
]


@pytest.mark.parametrize(("command", "files"), READ + UNREAD)
def test_what_reads_a_document(make_project, command, files):
    text = TreeText(Repo.at(make_project(FILES | files).path), "HEAD")
    assert Documents(text, ["docs/guide.md"]).read_by(command) == ((command, files) in READ)
