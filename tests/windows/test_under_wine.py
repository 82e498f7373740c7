"""The installed commands on a Windows Python, and the part of the suite that can run there."""

import json
import re
import shutil
import sys
from pathlib import Path

import pytest

from harness.hosts.protocol import hook_commands
from harness.lab import logs
from windows.edits import edit_event
from windows.relay import on_linux, on_windows
from windows.wine import NEEDS, ROOT, Wine

MISSING = [name for name in NEEDS if not shutil.which(name)]
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux" or bool(MISSING), reason=f"needs Linux, {', '.join(NEEDS)}"),
]

CONFIG = """\
version = 1
target = "main"
source = ["src/**"]

[gates.test]
command = "PYTHONPATH=src python -m pytest -q"
"""
FILES = {
    ".harness/config.toml": CONFIG,
    ".gitignore": "__pycache__/\n",
    "docs/año→.md": "Notes\n",
    "src/app.py": "VALUE = 1\n",
    "tests/test_app.py": "import app\n\n\ndef test_value():\n    assert app.VALUE > 0, 'zéro →'\n",
}
# The other files need a POSIX system, or start git too often.
SUITE = """
graph/test_index.py importers/test_import.py interview/test_architect_lane.py interview/test_lint.py
interview/test_readiness.py interview/test_skills.py loop/test_rules.py replay/test_comparison.py
replay/test_documents.py replay/test_gates.py replay/test_source_signs.py review/test_review.py
security/test_dependencies.py security/test_secrets.py setup/test_update_and_uninstall.py
setup/test_user_bytes.py tasks/test_spec.py tasks/test_spec_styles.py team/test_ship.py team/test_templates.py
""".split()  # noqa: SIM905
RUN_LINE = """\
import sys
from pathlib import Path
from harness import process
sys.exit(process.run(sys.stdin.buffer.read().decode(), Path.cwd(), Path("output"), seconds=60).code)
"""


@pytest.fixture(scope="session")
def wine(tmp_path_factory, machine_environment):
    installed = Wine(tmp_path_factory.mktemp("wine"))
    installed.install(machine_environment)
    with installed.running():
        yield installed


@pytest.fixture
def app(make_project):
    """With the line ends of a clone by Git for Windows."""
    project = make_project(FILES, name="prøjekt")
    project.git("config", "core.autocrlf", "true")
    project.write(dict.fromkeys(FILES))
    project.git("checkout", "--", ".")
    return project


def hook(wine, work, host, payload):
    text = "\ufeff" + json.dumps({"session_id": "s", **payload}, ensure_ascii=False)
    return json.loads(wine.run("harness-hook", host, cwd=work.path, stdin=text.encode()).out or "{}")


def edit(host, work, path):
    return edit_event(host, on_windows(work.path), on_windows(work.path / path))


@pytest.mark.parametrize("host", ["claude", "codex", "gemini", "cursor"])
def test_the_hook_denies_only_an_edit_out_of_scope(wine, app, host):
    work = app.start()
    denial = json.dumps(hook(wine, work, host, edit(host, work, "docs/año→.md")), ensure_ascii=False)
    assert '"deny"' in denial
    assert "docs/año→.md" in denial
    assert hook(wine, work, host, edit(host, work, "src/app.py")) == {}


def test_the_hook_briefs_a_session_then_holds_its_stop(wine, app):
    work = app.start("Make it two →")
    place = {"cwd": on_windows(work.path)}
    brief = hook(wine, work, "claude", {"hook_event_name": "SessionStart", "source": "startup", **place})
    assert "Make it two →" in brief["hookSpecificOutput"]["additionalContext"]
    hook(wine, work, "claude", edit("claude", work, "src/app.py"))
    work.write({"src/app.py": "VALUE = 2\r\n"})
    assert hook(wine, work, "claude", {"hook_event_name": "Stop", **place})["decision"] == "block"


def test_a_task_lands_from_a_worktree_once_its_fault_is_put_right(wine, app):
    def harness(*arguments, cwd=app.path, **options):
        return wine.run("harness", *arguments, cwd=cwd, **options)

    harness("init", "--commit")
    check = "test -f src/app.py && grep -q VALUE src/app.py"
    task = harness("plan", "Make it two →", "--scope", "src/**", "--check", check, "--json").json["id"]
    harness("approve", task)
    folder = Path(on_linux(harness("start", task, "--worktree", "--json").json["worktree"]))

    (folder / "src/app.py").write_bytes(b"VALUE = 0\r\n")
    refused = harness("finish", cwd=folder, code=1).err
    assert "tests/test_app.py::test_value" in refused
    assert "zéro →" in refused

    (folder / "src/app.py").write_bytes(b"VALUE = 2\r\n")
    harness("finish", task)
    assert app.run("git", "show", "main:src/app.py").out == "VALUE = 2\n"
    assert app.git("status", "--porcelain") == ""
    assert not folder.exists()


@pytest.mark.parametrize(
    ("line", "code", "printed"),
    [
        ("""a='C:\\x\\\\y "é→"'\nprintf '%s|' "$a" "*" && exit 3""", 3, 'C:\\x\\\\y "é→"|*|'),
        ("""exec python -c 'print("é→")'""", 0, "é→"),
        ("exec no-such-program", logs.NOT_FOUND, "no-such-program: not found"),
    ],
)
def test_a_line_reaches_the_shell_of_msys2_as_written(wine, tmp_path, line, code, printed):
    """Git for Windows is built on this shell. Under Wine it cannot fork, so these lines do not."""
    wine.run("python", "-c", RUN_LINE, cwd=tmp_path, stdin=line.encode(), code=code, git="python/Library")
    assert (tmp_path / "output").read_text().strip().endswith(printed)


def test_cmd_runs_the_hook_command_of_codex(wine, app):
    work = app.start()
    call = "import subprocess, sys; sys.exit(subprocess.call(sys.argv[1], shell=True))"
    event = json.dumps(edit("codex", work, "docs/new.md")).encode()
    ran = wine.run("python", "-c", call, hook_commands("codex")["commandWindows"], cwd=work.path, stdin=event)
    assert ran.json["hookSpecificOutput"]["permissionDecision"] == "deny"


def summary(wine, scratch, *arguments):
    """The last line of a pytest that passed under Wine. `-rP` shows it."""
    options = ["-o", "addopts=--import-mode=importlib", "-p", "no:cacheprovider", "-q", "--tb=short"]
    options += ["--basetemp", on_windows(scratch / "inner")]
    ran = wine.run("python", "-m", "pytest", *options, *arguments, cwd=ROOT, seconds=1800)
    print(last := ran.out.splitlines()[-1])
    return last


def test_the_native_tests_pass_with_none_skipped(wine, tmp_path):
    assert re.match(r"\d+ passed in", summary(wine, tmp_path, "tests/windows/test_native.py"))


def test_the_suite_passes_where_it_needs_no_repository(wine, tmp_path):
    paths = [f"tests/{path}" for path in SUITE]
    last = summary(wine, tmp_path, "-p", "windows.without_repositories", "-m", "not slow", *paths)
    assert int(last.split()[0]) > 300
