"""Carries out a command that a person sent as a whole chat message, through the same code as the terminal."""

import io
import os
import shlex
from contextlib import redirect_stderr, redirect_stdout
from typing import TYPE_CHECKING

from harness.cli.main import invoke
from harness.hooks import policy
from harness.hosts.protocol import Answer
from harness.locate import find_checkout
from harness.tasks import person
from harness.tasks.sessions import PERSON_COMMANDS

if TYPE_CHECKING:
    from harness.hooks.dispatch import Call

_MAX_ECHO = 6000
_ENDING_LINES = 6


def carry_out_all(call: "Call", lines: list[str]) -> Answer:
    answers = [_carry_out(call, line) for line in lines]
    return Answer(
        context="\n".join(each.context for each in answers if each.context),
        notice="\n".join(each.notice for each in answers if each.notice),
    )


def _carry_out(call: "Call", message: str) -> Answer:
    if message.endswith(("?", "？")):
        return Answer()
    try:
        # Chat boxes capitalise, and curl quotes.
        words = shlex.split(message.translate(str.maketrans("“”‘’", "\"\"''")))
    except ValueError as error:
        return Answer(notice=f"harness: that was not run as a command: {str(error).lower()}.")
    arguments = [words[1].lower(), *words[2:]]
    if arguments[0] == "review" and "--accept" not in arguments:  # the agent can run a review itself
        return Answer()
    call.session.save()
    # A task that has not started is found from anywhere, and starts where the session stands.
    bound = find_checkout(call.session.root) if os.path.isdir(call.session.root) else None
    os.chdir(bound.root if bound and bound.opted_in and policy.load(bound)["task"] else call.checkout.root)
    person.chat_session = call.event.session
    printed = io.StringIO()
    with redirect_stdout(printed), redirect_stderr(printed):
        code = invoke(arguments)
    text = printed.getvalue().strip()
    result = "did not carry it out" if code else "has carried it out; do not run it again"
    knows_task = call.session.task and call.session.task in text
    if code == 0 and arguments[0] in PERSON_COMMANDS and (knows_task or arguments[0] != "approve"):
        return Answer(
            context=f"The person sent `{message}`. The harness {result}:\n{_ending(text)}", notice=text
        )
    excerpt = text if len(text) <= _MAX_ECHO else f"{text[: _MAX_ECHO // 2]}\n...\n{text[-_MAX_ECHO // 2 :]}"
    return Answer(context=f"The person sent `{message}`. The harness {result}:\n{excerpt}", notice=text)


def _ending(text: str) -> str:
    """The end of a command's output, from where it says what was done. The agent has seen the rest."""
    lines = text.splitlines()[-_ENDING_LINES:]
    done = [
        place for place, line in enumerate(lines) if line.startswith(("Approved", "Waived ", "Accepted."))
    ]
    return "\n".join(lines[done[-1] if done else 0 :])[-_MAX_ECHO:]
