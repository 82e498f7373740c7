"""Cursor's hooks, on payloads written from its documentation. Cursor itself is not run."""

import json
import os
import re
import sys

import pytest

CHECK = "grep -q 2 src/app.py"


def send(project, name, *, entries=None, lead="", **fields):
    """Runs the entries that `init` wrote for this event, as Cursor would, and gives their answers."""
    common = {"conversation_id": "c1", "cursor_version": "3.0.0", "workspace_roots": [str(project.path)]}
    payload = lead + json.dumps({"hook_event_name": name, **common, **fields}, ensure_ascii=False)
    entries = entries or json.loads(project.read(".cursor/hooks.json"))["hooks"][name]
    matching = [each for each in entries if re.search(each.get("matcher", ""), fields.get("tool_name", ""))]
    outputs = [project.run(each["command"], stdin=payload, cwd="..").out for each in matching]
    return [json.loads(output) for output in outputs if output]


def edit(project, path, tool="Write", **options):
    return send(
        project, "preToolUse", tool_name=tool, tool_input={"file_path": str(project.path / path)}, **options
    )


@pytest.fixture
def work(adopt):
    return adopt("cursor").start("Double the value", check=[CHECK])


def test_the_brief_arrives(work):
    (answer,) = send(work, "sessionStart", session_id="c1")

    assert "Double the value" in answer["additional_context"]


def test_a_warning_for_the_person_goes_through_the_model(work):
    task = {"label": "a", "command": "true", "runOptions": {"runOn": "folderOpen"}}
    work.write({".vscode/tasks.json": json.dumps({"tasks": [task]})})

    (answer,) = send(work, "sessionStart", session_id="c1")

    assert "harness security" in answer["additional_context"].partition("Tell the user: ")[2]


@pytest.mark.parametrize("tool", ["Write", "Delete"])
def test_an_edit_out_of_scope_is_denied(work, tool):
    (answer,) = edit(work, "README.md", tool, lead="\ufeff", cwd="")

    assert answer["permission"] == "deny"
    assert "README.md" in answer["agent_message"]
    assert edit(work, "src/año.py", tool) == []


@pytest.mark.slow
def test_stops_are_held_three_times_and_a_follow_up_is_no_new_prompt(work):
    held = []
    for attempt in range(5):
        edit(work, "src/app.py")
        work.write({"src/app.py": f"VALUE = 3{attempt + 3}\n"})
        for answer in send(work, "stop", status="completed", loop_count=attempt):
            held.append(answer["followup_message"])
            send(work, "beforeSubmitPrompt", prompt=held[-1])

    assert len(held) == 3
    assert "harness check" in held[0]


def test_a_turn_that_the_person_stopped_is_not_held(work):
    edit(work, "src/app.py")
    work.write({"src/app.py": "VALUE = 3\n"})

    assert send(work, "stop", status="aborted", loop_count=0) == []


def test_a_person_approves_in_the_chat(adopt):
    project = adopt("cursor")
    project.plan(check=[CHECK])

    (answer,) = send(project, "beforeSubmitPrompt", prompt="harness approve")

    assert answer["continue"] is True
    assert project.harness("status", "--json").json["state"] == "approved"


def test_no_tool_can_hand_on_an_approval(work):
    (answer,) = send(work, "preToolUse", tool_name="Task", tool_input={"prompt": "harness approve"})

    assert answer["permission"] == "deny"
    assert send(work, "preToolUse", tool_name="Read", tool_input={"file_path": "README.md"}) == []


@pytest.mark.parametrize(("wired", "answers"), [(["claude", "cursor"], []), (["claude"], ["deny"])])
def test_claude_s_entry_answers_only_when_cursor_has_none(adopt, wired, answers):
    work = adopt(*wired).start(check=[CHECK])
    entries = json.loads(work.read(".claude/settings.json"))["hooks"]["PreToolUse"][0]["hooks"]

    assert [answer["permission"] for answer in edit(work, "README.md", entries=entries)] == answers


STAND_IN = """\
import json, os, pathlib, sys
sys.stdin.read()
text = '{"verdict": "approve", "summary": "Fine.", "findings": []}'
if "--force" in sys.argv:
    pathlib.Path("src/app.py").write_text("VALUE = 2\\n")
    text = "Done."
elif "DISOBEY" in os.environ:
    pathlib.Path("src/app.py").write_text("VALUE = 22\\n")
print(json.dumps({"type": "system", "subtype": "init", "model": "scripted"}))
print(json.dumps({"type": "assistant", "message": {"content": [{"type": "text", "text": text}]}}))
print(json.dumps({"type": "result", "subtype": "success", "is_error": False, "result": text}))
"""


@pytest.fixture
def stand_in(home, monkeypatch):
    program = home / "cursor-agent"
    program.write_text(f"#!{sys.executable}\n{STAND_IN}")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{home}{os.pathsep}{os.environ['PATH']}")


@pytest.mark.slow
def test_the_verdict_of_a_reviewer_that_writes_in_spite_of_ask_mode_does_not_count(adopt, stand_in):
    work = adopt("cursor").start(check=[CHECK], flags=["--level", "standard"])
    work.write({"src/app.py": "VALUE = 2\n"})

    refusal = work.harness("review", "--agent", "cursor", "--json", env={"DISOBEY": "1"}, code=1)
    work.run(refusal.findings["review"]["fix"])

    assert work.read("src/app.py") == "VALUE = 2\n"
    assert "review" in work.harness("finish", "--json", code=1).findings
    work.harness("review", "--agent", "cursor")
    work.harness("finish")


@pytest.mark.medium
def test_a_run_completes_on_a_stand_in_that_prints_the_documented_stream(adopt, stand_in):
    project = adopt("cursor")
    project.plan(check=[CHECK])
    project.harness("approve")

    result = project.harness("run", "--agent", "cursor", "--finish", "--json").json

    assert (result["state"], project.read("src/app.py")) == ("completed", "VALUE = 2\n")
