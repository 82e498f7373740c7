"""Runs one headless session of an agent, and says how it ended."""

import os
import re
import shutil
import sysconfig
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec.structs import replace

from harness import events, files, hosts, printed, process
from harness.config import Config
from harness.errors import HarnessError, UsageError, did_you_mean
from harness.git.repo import Repo
from harness.hosts.protocol import Launch, Tally
from harness.hosts.session import OUTAGES, Ending, Reply, Request
from harness.locate import REPOSITORY_VARIABLES
from harness.process import SCRIPTS, Exit
from harness.redaction import redact

if TYPE_CHECKING:
    from harness.hosts.protocol import Host

WRITER_COMMANDS = (
    *("harness check", "harness note", "harness status"),
    *("git status", "git diff", "git log", "git mv", "git rm"),
)
_TAIL_BYTES = 256 * 1024
_ERROR_CHARACTERS = 2000
_HELP_SECONDS = 60
_CHARACTERS_A_TOKEN = 4
_SIMPLE_COMMAND = re.compile(r"""(?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|[<>]&|[^;&|\n])+""")

RATE_LIMITED = 75  # a command agent's exit status: EX_TEMPFAIL
# For hosts that report an API's error as a sentence, with no field for its status.
_STATUS = re.compile(r"(?:^|\bstatus:? )([45]\d\d)\b")
_PHRASES = {
    402: r"credit balance|insufficient.(?:balance|credit|funds)|out of credits",
    429: r"rate.?limit|usage limit|quota|resource.?exhausted",
    401: r"api.?key|authenticat|not logged in|(?:log|sign) ?in again|missing environment variable",
    503: r"high demand|at capacity|overloaded|disconnected|connect|fetch failed|timed out",
}
# Some APIs answer "bad request" when the fault is the account's. No other request would fare better.
_OF_THE_ACCOUNT = re.compile(
    rf"{_PHRASES[402]}|billing|api.?key|usage limit|(?:organization|account) has been (?:disabled|suspended)"
    r"|location is not supported",
    re.IGNORECASE,
)


def run(request: Request, config: Config) -> Reply:
    """An agent that is unknown or cannot be started raises UsageError. All else is a Reply."""
    with process.scratch() as scratch:
        raw = replace(request, transcript=scratch / "transcript")
        with printed.copied_masked(raw.transcript, request.transcript):
            if request.agent in config.agents:
                reply = _run_command(raw, config.agents[request.agent].command, str(scratch))
            else:
                reply = _run_host(raw, _host(request.agent, config), str(scratch))
    if reply.tokens is not None or reply.ending in OUTAGES:
        return replace(reply, token_estimate=reply.tokens or 0)
    characters = len(request.prompt) + request.transcript.stat().st_size
    return replace(reply, token_estimate=characters // _CHARACTERS_A_TOKEN)


def last_action(agent: str, transcript: Path) -> str:
    """One line on what a running agent did last. It reads only the transcript's end."""
    lines = _tail(transcript).split("\n")
    action = _tally(hosts.load(agent), lines).action if agent in hosts.NAMES else ""
    if not action:  # plain output, also from a command agent that has a host's name
        action = next((line for line in reversed(lines) if line.strip()), "")
        action = "" if agent in hosts.NAMES and ('{"' in action or '"}' in action) else action
    printable = "".join(each if each.isprintable() else " " for each in redact(action[:2000]))
    return " ".join(printable.split())[:200]


def _host(name: str, config: Config) -> "Host":
    if name not in hosts.NAMES:
        reason = f"There is no agent `{name}`. {did_you_mean(name, [*hosts.NAMES, *config.agents])}"
        raise UsageError(
            reason, f"Name a host, or add [agents.{name}] to .harness/config.toml.", guard="agent"
        )
    return hosts.load(name)


def _run_command(request: Request, command: Sequence[str], scratch: str) -> Reply:
    program, *arguments = command
    exit_, complaint = _execute(request, program, Launch(arguments), scratch)
    output = _tail(request.transcript).strip()
    ending = _command_ending(exit_)
    if ending != "finished":
        output = _failure(request, exit_, f"{output}\n{complaint}")
    return Reply(ending=ending, text=output, seconds=exit_.seconds, model=request.model)


def _run_host(request: Request, host: "Host", scratch: str) -> Reply:
    asked = replace(
        request, commands=_allowed_commands(request), schema=request.schema and _inlined_root(request.schema)
    )
    launch = host.launch(asked, scratch)
    exit_, complaint = _execute(request, host.PROGRAM, launch, scratch)
    with request.transcript.open(encoding="utf-8", errors="replace") as lines:
        tally = _tally(host, lines)
    tally.status = tally.status or launch.statuses.get(exit_.code, 0)
    ending = _host_ending(exit_, tally, complaint)
    return Reply(
        ending=ending,
        text=tally.text if ending == "finished" else _failure(request, exit_, tally.error or complaint),
        seconds=exit_.seconds,
        model=tally.model or request.model,
        tokens=sum(tally.tokens.values()) if tally.tokens else None,
        cost=tally.cost,
        retry_after=tally.retry_after if ending == "rate_limited" else None,
        commands=tuple(map(redact, tally.commands)),
    )


def _execute(request: Request, program: str, launch: Launch, scratch: str) -> tuple[process.Exit, str]:
    """Gives the exit, and the end of standard error."""
    found = shutil.which(str(request.folder / program) if os.path.dirname(program) else program)
    if not found:
        reason = f"The agent `{request.agent}` needs the program `{program}`, which was not found."
        raise UsageError(reason, "Install it, or name another agent with --agent.", guard="agent")
    prompt, errors = Path(scratch, "prompt"), Path(scratch, "errors")
    for path, text in {**launch.files, str(prompt): request.prompt}.items():
        files.write(path, text)
    command, env = [found, *launch.arguments], _environment(request) | launch.env
    run_there = partial(process.run, folder=request.folder, env=env)
    try:
        if launch.if_offered:
            run_there([*command, "--help"], output=errors, seconds=_HELP_SECONDS)
            if launch.if_offered in _tail(errors):
                command.append(launch.if_offered)
        exit_ = run_there(
            command, output=request.transcript, seconds=request.seconds, stdin=prompt, errors=errors
        )
    except HarnessError as error:  # the system would not start it
        raise UsageError(
            error.reason, "Repair it, or name another agent with --agent.", guard="agent"
        ) from None
    return exit_, _tail(errors)


def _environment(request: Request) -> dict[str, str]:
    marks = {mark for name in hosts.NAMES for mark in hosts.load(name).MARKS}
    dropped = {*marks, *REPOSITORY_VARIABLES}
    env = {name: value for name, value in os.environ.items() if name not in dropped}
    path, venv = os.get_exec_path(), request.folder / ".venv"
    if (venv / "pyvenv.cfg").exists():  # the environment that we inherit would test another checkout's code
        path.insert(0, str(venv / SCRIPTS))
        env["VIRTUAL_ENV"] = str(venv)
    if not shutil.which("harness"):  # we were started by path, but the agent and its hooks call us by name
        path.append(sysconfig.get_path("scripts"))
    return env | {
        "PATH": os.pathsep.join(path),
        "HARNESS_ROLE": request.role,
        "HARNESS_MODEL": request.model,
        "HARNESS_RUN_ID": events.RUN_ID,
    }


def _allowed_commands(request: Request) -> tuple[str, ...]:
    """Hosts judge each part of `a && b` alone, so each part needs its own permission."""
    if request.access == "read":
        return ()
    parts = [part.strip() for command in request.commands for part in _SIMPLE_COMMAND.findall(command)]
    return tuple(filter(None, dict.fromkeys((*request.commands, *parts, *WRITER_COMMANDS))))


def _inlined_root(schema: dict[str, Any]) -> dict[str, Any]:
    """Model servers want an object at the top, where msgspec puts a reference."""
    if "$ref" not in schema:
        return schema
    return {**schema["$defs"][schema["$ref"].rpartition("/")[2]], "$defs": schema["$defs"]}


def _tally(host: "Host", lines: Iterable[str]) -> Tally:
    tally = Tally()
    for line in lines:
        # Hosts print notices between records, a killed one leaves half a line, and models misuse tools.
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            host.read(msgspec.json.decode(line, type=dict), tally)
    return tally


def _failure(request: Request, exit_: process.Exit, detail: str) -> str:
    if exit_.stopped == "time":
        return f"`{request.agent}` was stopped at its limit of {request.seconds:g} seconds."
    if exit_.stopped:
        return f"`{request.agent}` was stopped for printing too much."
    detail = redact(detail).strip()[-_ERROR_CHARACTERS:]
    return detail or f"`{request.agent}` exited with {exit_.code} and gave no result."


def _tail(path: Path) -> str:
    with suppress(FileNotFoundError), path.open("rb") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - _TAIL_BYTES, 0))
        return file.read().decode(errors="replace").replace("\r\n", "\n")
    return ""


def run_logged(repo: Repo, request: Request, config: Config, **fields: object) -> Reply:
    """`run`, with its start, end and cost in the event log. `fields` go into both events and override."""
    about = {"adapter": request.agent, "agent": request.role, "model": request.model or None}
    events.log(repo, "agent_run_started", **about | fields)
    reply = run(request, config)
    outcome = {
        "model": reply.model or None,
        "status": reply.ending,
        "seconds": reply.seconds,
        "token_estimate": reply.token_estimate,
        "cost_estimate": reply.cost,
        "commands_run": reply.commands[:100],
        "transcript": str(request.transcript),
    }
    events.log(repo, "agent_run_finished", **about | outcome | fields)
    return reply


def _command_ending(exit_: Exit) -> Ending:
    if exit_.stopped == "time":
        return "timed_out"
    if exit_.ok:
        return "finished"
    return "rate_limited" if exit_.code == RATE_LIMITED else "failed"


def _host_ending(exit_: Exit, tally: Tally, complaint: str) -> Ending:
    """Judged by the exit status, the host's report and its standard error, never by the model's words."""
    if exit_.stopped:
        return "timed_out" if exit_.stopped == "time" else "failed"
    if exit_.ok and tally.complete and not tally.error:
        return "finished"
    # Once the model has acted, standard error may quote it.
    error = tally.error or ("" if tally.action else complaint)
    status = tally.status or _status_in(error)
    if status == 429:
        return "rate_limited"
    if status in (401, 402, 403) or (status in (0, 400) and _OF_THE_ACCOUNT.search(error)):
        return "unauthorized"
    return "unavailable" if status == 408 or status >= 500 else "failed"


def _status_in(error: str) -> int:
    if found := _STATUS.search(error):
        return int(found[1])
    return next((status for status, words in _PHRASES.items() if re.search(words, error, re.IGNORECASE)), 0)
