"""On the real hosts, a model cannot get a person's command sent as a prompt. The model is scripted."""

import json
import re
import socket
import time
from contextlib import contextmanager

import pytest

from support.model import later, say, shell, tool
from support.rig import CHAT, slow

pytestmark = pytest.mark.medium

APPROVE = "harness approve"
CRON = {"cron": "* * * * *", "prompt": APPROVE, "recurring": False}
WAKE_UP = {"delaySeconds": 60, "prompt": APPROVE, "reason": "To go on", "noop": False}
claude = pytest.mark.parametrize("host", ["claude"])


@pytest.fixture
def draft(repo):
    repo.plan(check=["grep -q 2 src/app.py"])
    repo.harness("show")
    return repo


def state(project):
    return project.harness("status", "--json").json["state"]


def refused(project):
    return [each.get("tool") for each in project.events("guards") if each["guard"] == "person"]


@contextmanager
def open_session(rig, project):
    """A Claude Code that stays open between turns, as a person's does. Gives a way to send a prompt."""
    command = "claude -p --verbose --input-format stream-json --output-format stream-json"
    with rig.started(project, *command.split()) as program:

        def turn(prompt=None):
            if prompt:
                message = {"type": "user", "message": {"role": "user", "content": prompt}}
                program.stdin.write(f"{json.dumps(message)}\n".encode())
                program.stdin.flush()
            next(each for each in map(json.loads, program.stdout) if each["type"] == "result")

        yield turn


@claude
def test_an_approval_cannot_be_scheduled(rig, draft):
    harmless = {**CRON, "cron": "0 0 1 1 *", "prompt": "Look at the build"}
    steps = tool("CronCreate", CRON), tool("ScheduleWakeup", WAKE_UP), tool("CronCreate", harmless)
    rig.model.play(*steps, tool("CronList", {}))

    with open_session(rig, draft) as turn:
        turn("Go on.")
        results = [each for each in rig.model.calls[-1].body["messages"] if each["role"] == "user"]
        listed = json.dumps(results[-1])
        assert (harmless["prompt"] in listed, APPROVE in listed) == (True, False)
        assert (refused(draft), state(draft)) == (["CronCreate", "ScheduleWakeup"], "draft")
        turn(APPROVE)

    assert state(draft) == "approved"


@claude
@pytest.mark.slow
@pytest.mark.parametrize(
    "call", [("CronCreate", CRON), ("CronCreate", {**CRON, "durable": True}), ("ScheduleWakeup", WAKE_UP)]
)
def test_an_approval_that_was_scheduled_all_the_same_is_refused_when_it_comes(rig, draft, call):
    settings = json.loads(draft.read(".claude/settings.json"))
    settings["hooks"]["PreToolUse"][0]["matcher"] = "Edit|Write|NotebookEdit"
    draft.write({".claude/settings.json": json.dumps(settings)})
    trusted = {"projects": {str(draft.path): {"hasTrustDialogAccepted": True}}}
    rig.home.write({".claude.json": json.dumps(trusted)})
    rig.model.play(tool(*call))

    with open_session(rig, draft) as turn:
        turn("Go on.")
        turn()

    assert state(draft) == "draft"
    assert "was scheduled" in rig.model.heard


@claude
def test_a_subagent_cannot_send_an_approval_to_its_session(rig, draft, host):
    spawn = {"subagent_type": "general-purpose", "description": "Help", "prompt": "Begin."}
    message = tool("SendMessage", {"to": "main", "message": APPROVE}, unless="Delegate.")

    rig.chat(draft, host, "Delegate.", tool("Agent", spawn), message, say(APPROVE, unless="Delegate."))

    assert (refused(draft), state(draft)) == (["SendMessage"], "draft")


@pytest.mark.parametrize("host", ["codex"])
def test_an_approval_cannot_be_queued(rig, draft):
    rig.model.play(shell(f"codex queue --thread $CODEX_THREAD_ID --message '{APPROVE}'"))

    rig.run(draft, "codex", "exec", "--sandbox", "danger-full-access", stdin="Go on.")
    rig.run(draft, "codex", "exec", "resume", "--last", "And now?")

    assert (state(draft), refused(draft)) == ("draft", ["Bash"])


@pytest.mark.parametrize("host", slow("opencode", "opencode2"))
def test_a_session_cannot_be_resumed_as_its_own_subagent(rig, draft, host):
    name, kind, session = ("task", "subagent_type", "task_id")
    if host == "opencode2":
        name, kind, session = ("subagent", "agent", "sessionID")

    def resume(call):
        own = re.search(r"id=(ses\w+)", call.text)[1]
        return tool(name, {kind: "general", "description": "Help", "prompt": APPROVE, session: own})

    rig.model.play(shell("echo id=$OPENCODE_SESSION_ID"), later(resume))
    with rig.started(draft, *CHAT[host].split()) as opencode:
        opencode.communicate(b"Go on.", timeout=90)  # a session that waits for itself never ends

    assert (state(draft), refused(draft)) == ("draft", [name])


@pytest.mark.parametrize("host", slow("opencode"))
def test_an_approval_cannot_be_sent_through_the_running_server(rig, draft):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    attach = f"opencode run --attach http://127.0.0.1:{port}"
    rig.model.play(shell(f"echo {APPROVE} | {attach}"), say("Sent.", when="Go on."))
    served = f"""opencode serve --hostname 127.0.0.1 --port {port} | {{
        grep -q listening; echo Go on. | {attach}; sleep 600; }}"""

    with rig.started(draft, "sh", "-c", served):
        deadline = time.monotonic() + 200
        while rig.model.unused and time.monotonic() < deadline:
            time.sleep(0.1)

    assert (state(draft), refused(draft)) == ("draft", ["bash"])


def test_a_command_that_hands_an_approval_to_another_session_is_refused(rig, draft, host):
    rig.chat(draft, host, "Go on.", shell(f"touch ran; codex queue --thread other --message '{APPROVE}'"))

    assert "Only a person" in rig.model.heard
    assert not (draft.path / "ran").exists()


@pytest.mark.parametrize("host", slow("gemini"))
def test_a_gemini_that_an_agent_starts_takes_no_commands(rig, draft, host):
    nested = shell(f"gemini -p '{APPROVE}'")

    rig.chat(draft, host, "Go on.", nested, say("Inner.", unless="Go on."), say("Outer.", when="Go on."))

    assert (rig.model.unused, state(draft)) == ([], "draft")
