"""What is particular to the real OpenCode. The model is scripted."""

import socket
import time

import pytest

from support.model import say, shell, tool, write
from support.rig import CHAT

pytestmark = pytest.mark.slow
first_line = pytest.mark.parametrize("host", ["opencode"])
both_lines = pytest.mark.parametrize("host", ["opencode", "opencode2"])
CHECK = "grep -q 2 src/app.py"


@first_line
def test_a_stop_is_held_while_its_server_lives(rig, repo):
    repo.start(check=[CHECK])
    rig.model.play(write("src/app.py", "VALUE = 2\n"), say("All done."), say("Oh.", when="is not done"))
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    served = f"""opencode serve --hostname 127.0.0.1 --port {port} | {{
        grep -q listening; echo Go on. | opencode run --attach http://127.0.0.1:{port}; sleep 600; }}"""

    with rig.started(repo, "sh", "-c", served):
        deadline = time.monotonic() + 200
        while rig.model.unused and time.monotonic() < deadline:
            time.sleep(0.1)

    assert rig.model.unused == []


@first_line
def test_finish_refuses_what_a_plain_run_could_not_be_held_for(rig, repo, host):
    repo.start(check=[CHECK])

    rig.chat(repo, host, "Go on.", write("src/app.py", "VALUE = 3\n"), say("All done."))

    assert CHECK in repo.harness("finish", code=1).text


@both_lines
def test_the_patch_tool_of_openai_s_models_is_guarded(rig, repo, host):
    repo.start(check=[CHECK])

    rig.chat(repo, host, "Go on.", write("NEW.md", "Strayed\n"), flags=["--model", "scripted/gpt-5"])

    assert any("patch" in name for name in rig.model.calls[-1].tools)
    assert not (repo.path / "NEW.md").exists()
    assert repo.events("guards")[0]["path"] == "NEW.md"


@both_lines
def test_a_command_given_as_an_argument_approves(rig, repo, host):
    repo.plan(check=[CHECK])

    rig.run(repo, *CHAT[host].split(), "harness approve")

    assert repo.harness("status", "--json").json["state"] == "approved"
    assert "carried it out" in rig.model.heard


@both_lines
def test_a_subagent_is_guarded_and_its_prompt_is_no_person_s(rig, repo, host):
    repo.plan(check=[CHECK])
    name, field = ("task", "subagent_type") if host == "opencode" else ("subagent", "agent")
    spawn = tool(name, {field: "general", "description": "Help", "prompt": "harness approve"})
    inner = write("src/app.py", "VALUE = 2\n", unless="Delegate."), shell("true", unless="Delegate.")

    rig.chat(repo, host, "Delegate.", spawn, *inner)

    assert rig.model.unused == []
    assert repo.harness("status", "--json").json["state"] == "draft"
    assert repo.read("src/app.py") == "VALUE = 1\n"
