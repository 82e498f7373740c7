"""What the edit hook denies, and what it lets through."""

import json
import subprocess
import sys

import pytest

from support.events import Session
from support.project import BIN


def test_every_spelling_of_a_path_outside_the_scope_is_denied(project):
    (project.path / "src/link.md").symlink_to("../README.md")
    project.commit()
    project.start()
    claude, codex = Session(project), Session(project, host="codex", cwd="src")
    assert "contract-scope" in claude.denial("src/../README.md")
    assert "README.md" in claude.denial("src/link.md")
    assert claude.denial("analysis.ipynb", "NotebookEdit", "notebook_path")
    assert "moved.py" in codex.patch_denial("*** Update File: app.py", "*** Move to: ../moved.py")
    assert codex.patch_denial("*** Add File: fine.py", "+x", "*** Delete File: ../README.md")
    assert {event["guard"] for event in project.events("guards")} == {"contract-scope"}


def test_honest_edits_are_let_through(project, home):
    project.write({".gitignore": "build/\n*.py[cod]\n", "docs/.gitignore": "draft-*\n"})
    project.commit()
    task = project.start().task
    session = Session(project, env={"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"})
    paths = ["src/my file.py", "src/año.py", "src/日本語.py", home / ".claude/plans/plan.md", "build/out.js"]
    for path in [*paths, "docs/draft-1.md", "a.pyc", f".harness/tasks/{task}/spec.md"]:
        assert not session.denial(path), path
    assert session.denial("日本語.py")
    assert session.denial("docs/build.md")


@pytest.mark.medium
def test_the_denials_fix_and_an_approval_open_the_path(project):
    project.start()
    session = Session(project)
    project.run(session.denial("docs/it's.md").split("Next: ")[1])
    assert session.denial("docs/it's.md")
    project.harness("approve")
    assert not session.denial("docs/it's.md")


def test_the_harness_records_are_closed_even_to_a_scope_of_everything(project):
    task = project.start(scope=["**"]).task
    session = Session(project)
    for path in (f".harness/tasks/{task}/approval-1.json", ".harness/cache/policy", ".git/harness/seals/x/y"):
        assert "[records]" in session.denial(path)


@pytest.mark.slow
def test_a_planned_path_waits_for_approval_and_start(project):
    session = Session(project)
    assert not session.denial("src/other.py")
    task = project.plan()
    assert f"harness approve {task}" in session.denial("src/app.py")
    assert not session.denial("README.md")
    project.harness("approve")
    assert f"harness start {task}" in session.denial("src/app.py")
    project.harness("start")
    assert not session.denial("src/app.py")


def test_with_no_task_three_ordinary_files_may_be_edited(project):
    session = Session(project)
    for name in ("a", "b", "author", "a"):
        session.edit(f"src/{name}.py", "X = 1\n")
    assert "harness plan" in Session(project, "another").denial("src/d.py")
    project.commit()
    assert not session.denial("src/d.py")
    assert "touches auth" in session.denial("src/auth/token.py")
    assert session.denial(".harness/config.toml")
    assert Session(project, host="codex").patch_denial(*(f"*** Add File: {name}.py" for name in "wxyz"))


def test_plan_always_requires_a_task_for_any_edit(project):
    project.write({".harness/config.toml": 'version = 1\nplan = "always"\n'})
    assert "requires one for every edit" in Session(project).denial("README.md")


@pytest.mark.slow
def test_a_tasks_session_cannot_edit_the_main_checkout(project):
    work = project.start(worktree=True)
    inside = Session(work, "inside", cwd="src")
    assert not inside.denial("src/app.py")
    assert "[worktree]" in inside.denial(project.path / "src/app.py")

    outside = Session(project, "outside")
    assert "contract-scope" in outside.denial(work.path / "README.md")
    assert not outside.denial(work.path / "src/app.py")
    assert "[worktree]" in outside.denial("src/app.py")
    assert not Session(project, "unrelated").denial("README.md")

    work.write({"src/app.py": "VALUE = 2\n"})
    work.harness("finish")
    assert not outside.denial("src/app.py")


def test_deleting_the_config_on_the_branch_does_not_lift_the_guards(project):
    project.start()
    project.write({".harness/config.toml": None})
    assert Session(project).denial("README.md")


def test_hooks_are_silent_where_the_repository_has_not_opted_in(make_project, tmp_path):
    (tmp_path / ".harness").mkdir()
    (tmp_path / ".harness/config.toml").write_text("another = 'tool'\n")
    project = make_project({"sub/.harness/config.toml": "version = 1\n"})
    session = Session(project, cwd="sub")
    assert [
        session.brief(),
        session.denial("auth.py"),
        session.prompt("harness approve"),
        session.hold(),
    ] == [""] * 4
    assert project.git("status", "--short", "--ignored") == ""


def test_a_fault_lets_the_tool_run_is_logged_and_is_told_once(project):
    project.write({".harness/config.toml": "version = 1\nplan = always\n"})
    event = {"tool_name": "Edit", "tool_input": {"file_path": "README.md"}, "faulty": True}
    replies = [Session(project).send("PreToolUse", **event) for _ in range(2)]
    assert list(replies[0]) == ["systemMessage"]
    assert "config.toml:2" in replies[0]["systemMessage"]
    assert replies[1] == {}
    assert project.events("guards")[0]["event"] == "hook_fault"


@pytest.mark.parametrize("payload", [b"", b"{", b"[]", b"\xff\xfe", b'{"hook_event_name": "PreToolUse"}'])
def test_a_broken_event_never_blocks(project, payload):
    assert "deny" not in project.run(BIN / "harness-hook", "claude", stdin=payload).out


@pytest.mark.slow
def test_the_edit_hook_loads_none_of_the_slow_modules(project):
    project.start()
    Session(project).denial("src/app.py")
    for path in ("src/app.py", "README.md"):
        event = json.dumps(
            {"hook_event_name": "PreToolUse", "tool_name": "Edit", "tool_input": {"file_path": path}}
        )
        command = [
            sys.executable,
            "-X",
            "importtime",
            "-c",
            "from harness.hooks.main import main; main()",
            "claude",
        ]
        done = subprocess.run(command, input=event, cwd=project.path, capture_output=True, text=True)
        loaded = {
            line.rpartition("|")[2].strip() for line in done.stderr.partition("| site\n")[2].splitlines()
        }
        assert "harness.hooks.on_edit" in loaded
        assert not loaded & {"re", "json", "typing", "pathlib", "subprocess", "msgspec", "collections"}


@pytest.mark.slow
def test_the_first_risky_edit_is_preceded_by_a_snapshot(project):
    project.start()
    session = Session(project)
    session.edit("src/auth.py", "OPEN = False\n")
    session.edit("src/auth.py", "OPEN = True\n")
    (saved,) = project.harness("snapshot", "--list", "--json").json["snapshots"]
    assert "src/auth.py" in saved["label"]
