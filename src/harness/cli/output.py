"""Printing: text for a person or an agent, or with `--json` exactly one object."""

import json
import os
import sys
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import click
import msgspec

from harness import events
from harness.done.finding import Finding, Refusal, describe
from harness.errors import HarnessError
from harness.locate import find_checkout

Command = TypeVar("Command", bound=Callable[..., Any])
_as_json = False


def reset(as_json: bool) -> None:
    global _as_json
    _as_json = as_json


def show(data: object, text: str | Iterable[str]) -> None:
    """A command's result. Call it once."""
    if _as_json:
        click.echo(json.dumps(msgspec.to_builtins(data, enc_hook=str), separators=(",", ":")))
    else:
        click.echo(printable(text if isinstance(text, str) else "\n".join(text)))


def preface(lines: list[str]) -> None:
    """What went well, ahead of a refusal."""
    if lines and not _as_json:
        show(None, lines)


def progress(line: str) -> None:
    """What is under way, or what a question is about. It stays out of standard output."""
    click.echo(printable(line), err=True)


def announce(line: str) -> None:
    """At a terminal, say what is being run, since a check can take minutes."""
    if interactive():
        progress(line)


def printable(text: str) -> str:
    """Control characters in a spec or a file name could hide what a person is approving."""
    return text.translate(_VISIBLE)


_HIDDEN = (*range(9), *range(11, 32), *range(127, 160), *range(0x202A, 0x202F), *range(0x2066, 0x206A))
_VISIBLE = {code: ascii(chr(code))[1:-1] for code in _HIDDEN}


def interactive() -> bool:
    return not _as_json and sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty()


def confirm(question: str, *, default: bool, unattended: bool) -> bool:
    """Ask at a terminal. Without one, the answer is `unattended`."""
    return click.confirm(question, default=default, err=True) if interactive() else unattended


def refuse(error: HarnessError) -> int:
    """Log and print a refusal, and give its exit code."""
    findings, fields = (
        (error.findings, error.fields) if isinstance(error, Refusal) else ([_finding(error)], {})
    )
    _log(findings, fields.get("id"))
    if _as_json:
        show({**fields, "run_id": events.RUN_ID, "findings": findings}, "")
    else:
        together = (
            [f"One yes for all that waits for a person: {fields['for_all']}"] if "for_all" in fields else []
        )
        progress("\n".join([*map(describe, findings), *together]))
    return error.exit_code


def _finding(error: HarnessError) -> Finding:
    return Finding(
        id=error.guard,
        guard=error.guard,
        reason=error.reason,
        fix=error.fix,
        failure_class=error.failure_class,  # type: ignore[arg-type]
        actor="person" if error.failure_class == "waiting" else "agent",
    )


def _log(findings: list[Finding], task: object) -> None:
    try:
        checkout = find_checkout(os.getcwd())
    except OSError:  # the folder is gone
        return
    if checkout and checkout.opted_in:
        for each in findings:
            events.refusal(
                checkout, each.guard, each.reason, each.fix, each.failure_class, id=each.id, task=task
            )
