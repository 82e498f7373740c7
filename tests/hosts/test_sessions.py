"""Headless sessions of the real hosts, against a scripted model."""

import json
import re
import sys

import msgspec
import pytest

from harness.hosts import drive
from harness.hosts.session import OUTAGES
from support.model import ALWAYS, fail, say, shell, tool, write
from support.rig import slow

_DRIVE = """
import sys, msgspec, pathlib
from harness.config import Config
from harness.hosts import drive, session
as_path = lambda _, text: pathlib.Path(text)
request = msgspec.json.decode(sys.stdin.read(), type=session.Request, dec_hook=as_path)
sys.stdout.buffer.write(msgspec.json.encode(drive.run(request, Config(version=1))))
"""


@pytest.fixture
def transcript(tmp_path):
    return tmp_path / "transcript"


@pytest.fixture
def session(rig, project, agent, transcript):
    def run(*steps, env=None, **asked):
        rig.model.play(*steps)
        request = {
            "agent": agent,
            "role": "implementer",
            "prompt": "Work.",
            "access": "write",
            "seconds": 200,
        }
        request |= {"folder": str(project.path), "transcript": str(transcript), **asked}
        return rig.run(project, sys.executable, "-c", _DRIVE, stdin=json.dumps(request), env=env).json

    return run


def reading(host):
    return {
        "claude": tool("Read", {"file_path": "src/app.py"}),
        "codex": shell("cat src/app.py"),
        "gemini": tool("read_file", {"file_path": "src/app.py"}),
        "opencode": tool("read", {"filePath": "src/app.py"}),
    }.get(host, tool("read", {"path": "src/app.py"}))


def test_a_writer_edits_and_runs_the_commands_it_was_given(session, rig, project, agent, transcript):
    project.write({"check.sh": 'echo "$HARNESS_ROLE $HARNESS_RUN_ID $1" >> src/ran\n'})
    check = "sh check.sh 'one, (1) 🙂' && sh check.sh two"
    prompt = '--help "quoted" $HOME\n日本語'
    steps = write("src/app.py", "VALUE = 2\n"), shell(check), say("Built a rate limiter: 429, usage limit.")

    reply = session(*steps, commands=[check], prompt=prompt, env={"HARNESS_RUN_ID": "r1"})

    assert (reply["ending"], reply["text"]) == ("finished", "Built a rate limiter: 429, usage limit.")
    assert prompt in rig.model.calls[-1].text
    assert project.read("src/app.py") == "VALUE = 2\n"
    assert project.read("src/ran") == "implementer r1 one, (1) 🙂\nimplementer r1 two\n", rig.model.heard[
        -900:
    ]
    assert ["check.sh two" in command for command in reply["commands"]] == [True]
    assert reply["tokens"] == 330
    assert reply["cost"] is None if agent in ("codex", "gemini") else reply["cost"] > 0
    assert drive.last_action(agent, transcript) == reply["text"]


def test_a_writer_cannot_reach_outside_its_folder(session, project, host):
    if host == "pi":
        pytest.skip("Pi has no permissions for a writer")
    outside = project.path.parent

    reply = session(write(outside / "edited", "x\n"), shell(f"touch {outside}/touched"), say("Tried."))

    assert reply["text"] == "Tried."
    assert not (outside / "edited").exists()
    assert not (outside / "touched").exists()


def test_a_reader_cannot_write(session, rig, project, host):
    steps = [write("src/app.py", "VALUE = 2\n"), shell("touch src/new.py"), say("Tried.")]
    if host == "gemini":
        steps = [tool("enter_plan_mode", {}), tool("exit_plan_mode", {"plan_filename": "plan.md"}), *steps]

    reply = session(*steps, access="read", role="reviewer")

    assert (reply["ending"], reply["text"], rig.model.unused) == ("finished", "Tried.", [])
    assert project.git("status", "--porcelain") == ""


def test_no_session_is_offered_the_web_or_a_subagent(session, rig, host):
    if host == "codex":
        pytest.skip("its sandbox is the limit, not its list of tools")

    session()

    assert not re.search("web|agent|task|execute", " ".join(rig.model.calls[-1].tools), re.IGNORECASE)


@pytest.mark.parametrize("host", ["claude", *slow("gemini", "opencode", "opencode2")])
def test_what_the_user_forbids_a_host_to_read_stays_forbidden(session, rig, project, host):
    project.write({"src/app.py": "PRIVATE_WORDS = 1\n"})
    forbid = {"permission": {"read": {"*app.py": "deny"}}}
    policy = '[[rule]]\ntoolName = "read_file"\ndecision = "deny"\npriority = 50\n'
    rig.home.write(
        {
            ".claude/settings.json": json.dumps({"permissions": {"deny": ["Read(//**/app.py)"]}}),
            ".gemini/policies/own.toml": policy,
            ".config/opencode/opencode.jsonc": json.dumps(forbid),
        }
    )

    session(reading(host), access="read")

    assert rig.model.unused == []
    assert "PRIVATE_WORDS" not in rig.model.heard


def test_a_reader_reads_and_answers_in_the_asked_shape(session, rig, host):
    verdict = {
        "type": "object",
        "properties": {"verdict": {"enum": ["approve", "reject"], "default": "reject"}},
    }
    schema = {"$ref": "#/$defs/Verdict", "$defs": {"Verdict": verdict}}
    model = {"claude": "opus", "codex": "gpt-6-luna", "gemini": "flash"}.get(host, "scripted/large")
    answer = say({"verdict": "approve"}, when="VALUE = 1", model=model.removeprefix("scripted/"))

    reply = session(reading(host), answer, access="read", role="reviewer", schema=schema, model=model)

    assert json.loads(reply["text"]) == {"verdict": "approve"}


@pytest.mark.parametrize("host", ["codex"])
def test_codex_s_schema_is_closed_as_strict_mode_requires(session, rig):
    class Finding(msgspec.Struct):
        default: str = ""

    class Verdict(msgspec.Struct):
        findings: list[Finding] = []

    session(schema=msgspec.json.schema(Verdict))

    schema = rig.model.calls[0].body["text"]["format"]["schema"]
    finding = schema["$defs"]["Finding"]
    assert (schema["type"], schema["required"], schema["additionalProperties"]) == (
        "object",
        ["findings"],
        False,
    )
    assert (finding["properties"], finding["required"]) == ({"default": {"type": "string"}}, ["default"])


@pytest.mark.parametrize(
    ("status", "ending"),
    [(429, "rate_limited"), (401, "unauthorized"), (503, "unavailable"), (400, "failed")],
)
@pytest.mark.slow
def test_an_api_error_is_recognised(session, status, ending):
    reply = session(fail(status, {"retry-after-ms": "1"}, times=ALWAYS))

    assert reply["ending"] == ending, reply
    assert reply["text"]


@pytest.mark.parametrize(
    "message",
    [
        "Your credit balance is too low to access the Anthropic API.",
        "API key not valid. Please pass a valid API key.",
        "You have reached your specified API usage limits.",
    ],
)
@pytest.mark.slow
def test_a_bad_request_that_is_the_account_s_fault_is_no_failed_attempt(session, message):
    reply = session(fail(400, error={"type": "invalid_request_error", "message": message}, times=ALWAYS))

    assert reply["ending"] in OUTAGES, reply


def test_a_rate_limit_of_an_hour_is_reported_and_not_slept_through(session):
    reply = session(shell("git status"), fail(429, {"retry-after": "3600"}, times=ALWAYS), seconds=100)

    assert reply["ending"] == "rate_limited", reply


@pytest.mark.medium
def test_a_server_that_is_down_is_an_outage(session, rig):
    rig.model.offline = True

    reply = session()

    assert reply["ending"] == "unavailable", reply


def test_a_missing_key_is_not_a_failed_attempt(session, host):
    key = {"claude": "ANTHROPIC_API_KEY", "codex": "SCRIPTED_API_KEY", "gemini": "GEMINI_API_KEY"}.get(host)
    if not key:
        pytest.skip("its key is in a settings file")

    reply = session(env={key: ""})

    assert reply["ending"] == "unauthorized", reply
