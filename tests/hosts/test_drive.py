"""Command agents, and streams that only a stand-in program can be made to print."""

import json
import os
import sys
import time

import pytest

from harness import events, hosts
from harness.config import Agent, Config
from harness.errors import UsageError
from harness.hosts import drive, routing
from harness.hosts.session import Request


@pytest.fixture
def run(tmp_path):
    def run(agent, config=None, **asked):
        request = {"role": "qa", "prompt": "Judge año.", "access": "write", "seconds": 60, **asked}
        request = Request(agent=agent, folder=tmp_path, transcript=tmp_path / "out" / "transcript", **request)
        return drive.run(request, config or Config(version=1))

    return run


@pytest.fixture
def script(run):
    def script(code, **asked):
        agent = Agent(command=(sys.executable, "-X", "utf8", "-c", f"import os, sys, time\n{code}"))
        return run("mine", Config(version=1, agents={"mine": agent}), **asked)

    return script


@pytest.fixture
def stand_in(run, tmp_path, monkeypatch):
    """Runs a program with a host's name that prints the given records."""
    monkeypatch.setenv("PATH", str(tmp_path))

    def stand_in(host, *records, code=0, errors="", **asked):
        text = "\n".join(each if isinstance(each, str) else json.dumps(each) for each in records)
        program = tmp_path / hosts.load(host).PROGRAM
        program.write_text(
            f"#!{sys.executable}\nimport json, sys\njson.dump(sys.argv[1:], open('arguments', 'w'))\n"
            f"print({text!r})\nsys.stderr.write({errors!r})\nsys.exit({code})\n"
        )
        program.chmod(0o755)
        return run(host, **asked)

    return stand_in


def test_a_command_agent_gets_its_prompt_role_and_model(script, tmp_path):
    names = ("HARNESS_ROLE", "HARNESS_MODEL", "HARNESS_RUN_ID")
    code = f"print(sys.stdin.read(), os.getcwd(), *map(os.getenv, {names})); print('noise', file=sys.stderr)"

    reply = script(code, model="small")

    assert reply.text == f"Judge año. {tmp_path.resolve()} qa small {events.RUN_ID}"
    assert (reply.ending, reply.model, reply.tokens, reply.cost) == ("finished", "small", None, None)


@pytest.mark.parametrize(("code", "ending"), [(0, "finished"), (1, "failed"), (75, "rate_limited")])
def test_only_its_exit_status_says_how_a_command_agent_ended(script, code, ending):
    assert script(f"print('429: rate limit reached'); sys.exit({code})").ending == ending


def test_a_failure_is_explained_without_secrets(script, tmp_path):
    secret = "ghp_" + "a1" * 15

    reply = script(f"print('using {secret}'); sys.exit('bad token {secret}')")

    assert reply.text == "using [redacted]\nbad token [redacted]"
    assert secret not in (tmp_path / "out" / "transcript").read_text()


def test_an_agent_is_stopped_at_its_time_limit(script):
    reply = script("time.sleep(600)", seconds=0.2)

    assert (reply.ending, reply.text) == ("timed_out", "`mine` was stopped at its limit of 0.2 seconds.")


def test_the_marks_of_our_own_host_are_not_handed_on(script, monkeypatch):
    for name in (
        "CLAUDECODE",
        "CLAUDE_CODE_SESSION_ID",
        "CODEX_THREAD_ID",
        "GEMINI_CLI",
        "CLAUDE_CODE_USE_BEDROCK",
    ):
        monkeypatch.setenv(name, "1")

    reply = script("print(*(name for name in os.environ if name.startswith(('CLAUDE', 'CODEX', 'GEMINI'))))")

    assert reply.text == "CLAUDE_CODE_USE_BEDROCK"


def test_the_agent_finds_the_harness_that_is_not_on_our_path(script, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))

    assert script("import shutil; print(bool(shutil.which('harness')))").text == "True"


def test_the_agent_gets_its_folder_s_environment_and_not_another_checkout_s(script, monkeypatch, tmp_path):
    (tmp_path / ".venv").mkdir()
    (tmp_path / ".venv" / "pyvenv.cfg").touch()
    monkeypatch.setenv("VIRTUAL_ENV", "/another/.venv")
    monkeypatch.setenv("GIT_DIR", "/another/.git")

    reply = script(
        "print(os.getenv('VIRTUAL_ENV'), os.path.dirname(os.get_exec_path()[0]), os.getenv('GIT_DIR'))"
    )

    assert reply.text == f"{tmp_path / '.venv'} {tmp_path / '.venv'} None"


def test_an_unknown_or_missing_agent_is_a_usage_error(run, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))

    with pytest.raises(UsageError, match="Did you mean `claude`"):
        run("cluade")
    with pytest.raises(UsageError, match="`cursor-agent`, which was not found"):
        run("cursor")
    assert routing.installed() == []


def test_the_last_action_is_one_clean_line_of_a_growing_transcript(tmp_path):
    transcript = tmp_path / "transcript"
    assert drive.last_action("codex", transcript) == ""

    started = {"type": "item.started", "item": {"type": "command_execution", "command": "make\n\x1b[2J all"}}
    transcript.write_text("x" * 10**6 + f'\n{json.dumps(started)}\n{{"type": "item.comp')
    assert drive.last_action("codex", transcript) == "$ make [2J all"

    transcript.write_text("one\ntwo\n\n")
    assert drive.last_action("mine", transcript) == "two"


@pytest.mark.parametrize(
    ("agent", "model", "vendor"),
    [
        ("claude", "opus", "anthropic"),
        ("opencode", "openrouter/anthropic/claude-sonnet", "anthropic"),
        ("cursor", "GPT-5", "openai"),
        ("pi", "", "pi"),
        ("mine", "", "mine"),
    ],
)
def test_the_vendor_follows_the_model(agent, model, vendor):
    assert routing.vendor(agent, model) == vendor


posix = pytest.mark.skipif(os.name == "nt", reason="the stand-in is started by its first line")


@posix
@pytest.mark.parametrize("host", hosts.NAMES)
def test_a_host_that_prints_no_result_has_not_finished(stand_in, host):
    junk = ("A notice", "[]", "{}", {"type": "assistant", "message": 3}, '{"type": "resu')

    reply = stand_in(host, *junk)

    assert (reply.ending, reply.tokens, reply.cost) == ("failed", None, None)
    assert routing.installed() == [host]


@posix
def test_a_crash_is_not_judged_by_what_the_model_made_it_print(stand_in):
    used = {"type": "tool_use", "tool_name": "read_file", "parameters": {"file_path": "rate_limit.py"}}

    assert stand_in("gemini", used, code=1, errors="No file rate_limit.py").ending == "failed"


@posix
def test_claude_s_subscription_limit_says_when_it_ends(stand_in):
    limit = {
        "type": "rate_limit_event",
        "rate_limit_info": {"status": "rejected", "resetsAt": time.time() + 7200},
    }
    result = {"type": "result", "is_error": True, "terminal_reason": "api_error", "api_error_status": 429}

    reply = stand_in("claude", limit, result | {"result": "Limit reached"}, code=1)

    assert reply.ending == "rate_limited"
    assert 3600 < reply.retry_after <= 7200


@posix
def test_cursor_s_documented_stream_is_read(stand_in, tmp_path):
    call = {"shellToolCall": {"args": {"command": "make test"}}}
    usage = {"inputTokens": 50, "outputTokens": 7, "cacheReadTokens": 900, "cacheWriteTokens": 3}

    reply = stand_in(
        "cursor",
        {"type": "system", "subtype": "init", "model": "Composer"},
        {"type": "assistant", "message": {"content": [{"type": "text", "text": "First."}]}},
        {"type": "tool_call", "subtype": "started", "tool_call": call},
        {"type": "assistant", "message": {"content": [{"type": "text", "text": "Last."}]}},
        {"type": "result", "subtype": "success", "is_error": False, "result": "First.Last.", "usage": usage},
        access="read",
    )

    assert (reply.ending, reply.text, reply.model) == ("finished", "Last.", "Composer")
    assert (reply.commands, reply.tokens, reply.cost) == (("make test",), 60, None)
    arguments = " ".join(json.loads((tmp_path / "arguments").read_text()))
    assert "--mode ask" in arguments
    assert "--force" not in arguments


@posix
@pytest.mark.parametrize(
    ("errors", "ending"),
    [
        ("You've hit your usage limit", "rate_limited"),
        ("Authentication required", "unauthorized"),
        ("Oops", "failed"),
    ],
)
def test_cursor_s_errors_come_on_standard_error(stand_in, errors, ending):
    reply = stand_in("cursor", code=1, errors=errors)

    assert (reply.ending, reply.text) == (ending, errors)
