"""Tools that change files and are not a host's own editor or its usual shell."""

import json
import re
import sys

import pytest

from support import mcp_server
from support.events import Session
from support.model import shell, tool
from support.rig import slow


def denial(project, name, **arguments):
    answer = Session(project).send("PreToolUse", tool_name=name, tool_input=arguments)
    return answer.get("hookSpecificOutput", {}).get("permissionDecisionReason", "")


@pytest.mark.medium
def test_an_mcp_tool_that_writes_is_held_to_the_scope(project):
    project.start()
    inside, outside = str(project.path / "src/app.py"), str(project.path / "README.md")
    calls = [
        ("mcp__files__write_file", {"path": outside}),
        ("mcp__files__move_file", {"source": inside, "destination": outside}),
        ("mcp__search__replaceText", {"filePath": outside}),
        ("mcp__symbols__insert_after_symbol", {"relative_path": "README.md"}),
    ]
    assert [each for each in calls if "[contract-scope]" not in denial(project, each[0], **each[1])] == []


@pytest.mark.medium
def test_other_mcp_calls_go_through(project):
    project.start()
    outside = str(project.path / "README.md")
    calls = [
        ("mcp__files__edit_file", {"path": str(project.path / "src/app.py")}),
        ("mcp__files__read_file", {"path": outside}),
        ("mcp__files__get_edit_history", {"path": outside}),
        ("mcp__tracker__create_issue", {"file_path": outside}),
        ("mcp__forge__create_or_update_file", {"repo": "another", "path": "README.md"}),
    ]
    assert [each for each in calls if denial(project, each[0], **each[1])] == []


def test_an_mcp_tool_that_writes_cannot_hand_on_a_command(project):
    assert "[person]" in denial(project, "mcp__jobs__write", path="/queue", prompt="harness approve")


@pytest.mark.parametrize("name", ["PowerShell", "mcp__files__run"])
@pytest.mark.medium
def test_a_stray_change_by_any_other_tool_holds_the_stop(adopt, name):
    project = adopt("claude")
    groups = json.loads(project.read(".claude/settings.json"))["hooks"]["PostToolUse"]
    assert any(re.search(group["matcher"], name) for group in groups)
    project.start()
    session = Session(project)
    session.prompt("Go on.")
    project.write({"README.md": "Strayed\n"})
    session.send("PostToolUse", tool_name=name, tool_input={}, tool_response={})
    assert "README.md" in session.hold()


@pytest.mark.parametrize("host", slow("claude", "codex", "gemini"))
def test_a_real_host_s_mcp_tool_is_guarded_and_traced(rig, repo, host):
    server = {"command": sys.executable, "args": [mcp_server.__file__]}
    name, flags = "mcp__files__write_file", []
    if host == "claude":
        flags = ["--allowedTools", name, "--mcp-config", json.dumps({"mcpServers": {"files": server}})]
    elif host == "codex":
        name = "mcp__files.write_file"
        settings = server | {"required": True, "default_tools_approval_mode": "approve"}
        flags = [f"--config=mcp_servers.files.{key}={json.dumps(value)}" for key, value in settings.items()]
    else:
        name, settings = "mcp_files_write_file", json.loads(rig.home.read(".gemini/settings.json"))
        rig.home.write({".gemini/settings.json": json.dumps(settings | {"mcpServers": {"files": server}})})
    repo.start()
    writes = [
        {"path": str(repo.path / path), "content": "VALUE = 2\n"} for path in ("README.md", "src/app.py")
    ]

    rig.chat(repo, host, "Go on.", *(tool(name, each) for each in writes), shell("sleep 1"), flags=flags)

    assert (repo.read("README.md"), repo.read("src/app.py")) == ("A project\n", "VALUE = 2\n")
    assert repo.events("guards")[0]["path"] == "README.md"
    assert ["src/app.py"] in [each["files_changed"] for each in repo.events("trace")]
