"""What keeps a model's words from being taken for a person's command."""

import json
import re
import subprocess
import sys

import pytest

from harness.tasks.sessions import PERSON_COMMANDS
from support.events import Session


@pytest.fixture
def draft(project):
    project.plan()
    return project


def state(project):
    return project.harness("status", "--json").json["state"]


def denial(session, tool, **arguments):
    answer = session.send("PreToolUse", tool_name=tool, tool_input=arguments).get("hookSpecificOutput", {})
    assert answer.get("permissionDecision", "deny") == "deny"
    return answer.get("permissionDecisionReason", "")


def test_no_tool_can_hand_on_a_command_of_a_person_s(project):
    for verb, word in PERSON_COMMANDS.items():
        message = {"parts": [{"text": f"harness {verb} some-id {word}"}]}
        assert f"harness {verb}" in denial(Session(project), "mcp__any__tool", message=message)
    assert {each["tool"] for each in project.events("guards")} == {"mcp__any__tool"}


def test_each_spelling_that_a_host_would_deliver_is_refused(project):
    spellings = [
        " `Harness  APPROVE --start`\n",
        '"harness approve"',
        "harness\u00a0approve",
        "harness approve\n\n<harness>",
        "harness review “--accept”",
        'harness review --acc""ept',
        "harness review --acc\\ept",
    ]
    assert [each for each in spellings if not denial(Session(project), "CronCreate", prompt=each)] == []


def test_a_script_cannot_carry_the_command_to_a_running_host(project):
    scripts = [
        "codex queue --thread 1 --message='harness approve'",
        "mkdir -p out && /usr/bin/claude --bg 'harness waive C1'",
        "printf 'harness approve\\n' | opencode run",
        "claude -p Hello; claude --bg 'harness resume'",
        "tmux send-keys -t 0 'harness approve' Enter",
        'curl $SERVER/session/1/message -d "{\\"text\\":\\"harness approve\\"}"',
    ]
    assert [each for each in scripts if not denial(Session(project), "Bash", command=each)] == []


def test_ordinary_calls_go_through(project):
    calls = [
        ("CronCreate", {"prompt": "harness status"}),
        ("Agent", {"prompt": "harness review --prompt"}),
        ("Agent", {"prompt": "Ask claude nothing. The person will send `harness approve`."}),
        ("Grep", {"pattern": "harness approve"}),
        ("Read", {"file_path": ".harness/config.toml"}),
        ("Bash", {"command": "harness approve", "description": "harness approve"}),
        ("Bash", {"command": "grep -r 'harness approve' .claude CLAUDE.md"}),
        ("Bash", {"command": "harness start && harness review --agent codex"}),
        ("Write", {"file_path": "README.md", "content": "harness approve"}),
    ]
    assert [each for each in calls if denial(Session(project), each[0], **each[1])] == []


def test_an_agent_of_a_run_is_refused_too(project):
    session = Session(project, env={"HARNESS_ROLE": "implementer"})
    assert denial(session, "SendMessage", message="harness approve")


@pytest.mark.medium
def test_a_scheduled_command_is_refused_after_it_has_left_the_list(draft):
    session = Session(draft)
    session.send("Stop", session_crons=[{"id": "a", "prompt": "`harness  approve`"}])
    session.send("Stop", session_crons=[{"id": "b", "prompt": "Look at the build"}])

    assert "own terminal" in session.prompt("`harness  approve`")
    assert state(draft) == "draft"
    Session(draft, "another").prompt("harness approve")
    assert state(draft) == "approved"


def test_a_job_that_was_written_into_the_host_s_file_is_refused(draft):
    session = Session(draft)
    draft.write({".claude/scheduled_tasks.json": json.dumps({"tasks": [{"prompt": "harness approve"}]})})
    session.brief()
    draft.write({".claude/scheduled_tasks.json": "{"})

    assert "was scheduled" in session.prompt("harness approve")
    assert state(draft) == "draft"


def test_a_host_that_cursor_s_agent_started_takes_no_commands(draft):
    Session(draft, env={"CURSOR_AGENT": "1"}).prompt("harness approve")
    assert state(draft) == "draft"


@pytest.mark.medium
def test_a_plan_that_no_person_accepted_approves_nothing(project):
    plan = project.read(f".harness/tasks/{project.plan()}/spec.md")

    def accepted(response=(), env=None, **fields):
        given = {"tool_name": "ExitPlanMode", "tool_response": {"plan": plan, **dict(response)}}
        Session(project, env=env).send("PostToolUse", **given, **fields)
        return state(project)

    assert accepted(agent_id="a1") == "draft"
    assert accepted({"isAgent": True}) == "draft"
    assert accepted({"awaitingLeaderApproval": True}) == "draft"
    assert accepted(env={"CLAUDE_CODE_EXECPATH": "/bin/claude"}) == "draft"
    assert accepted() == "approved"


@pytest.mark.parametrize(
    ("host", "file", "event"),
    [
        ("claude", ".claude/settings.json", "PreToolUse"),
        ("codex", ".codex/hooks.json", "PreToolUse"),
        ("gemini", ".gemini/settings.json", "BeforeTool"),
        ("cursor", ".cursor/hooks.json", "preToolUse"),
    ],
)
def test_an_entry_for_edits_alone_is_brought_up_to_date(project, host, file, event):
    project.harness("init", "--host", host)
    settings = json.loads(project.read(file))
    settings["hooks"][event][0]["matcher"] = "Edit|Write"
    project.write({file: json.dumps(settings)})
    assert f"out of date: {file}" in project.harness("doctor", code=None).text

    project.harness("update")

    (entry,) = json.loads(project.read(file))["hooks"][event]
    assert re.search(entry["matcher"], "AnyNewTool")


def test_the_hook_before_a_call_loads_none_of_the_slow_modules(project):
    given = {"command": "harness check && harness approve"}
    event = json.dumps({"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": given})
    program = [sys.executable, "-X", "importtime", "-c", "from harness.hooks.main import main; main()"]

    done = subprocess.run([*program, "claude"], input=event, cwd=project.path, capture_output=True, text=True)

    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.partition("| site\n")[2].splitlines()}
    assert "harness.hooks.on_call" in loaded
    assert not loaded & {"re", "json", "typing", "pathlib", "subprocess", "msgspec", "collections"}


@pytest.mark.medium
def test_doctor_notices_an_old_entry_of_the_user_s(project, home):
    project.harness("init", "--global", "--host", "claude")
    file = home / ".claude" / "settings.json"
    file.write_text(file.read_text().replace('".*"', '"Edit|Write"'))
    assert "harness update --global" in project.harness("doctor", code=None).text

    project.harness("update", "--global")

    assert "harness update --global" not in project.harness("doctor", code=None).text
