"""Keeps a person's commands from a model: finds them in its text, and in the prompts that it has scheduled.

It takes more spellings than the prompt hook does, since hosts unquote and cut a prompt on its way.
"""

from harness.hosts.dialect import typed_part
from harness.hosts.protocol import Answer
from harness.tasks.sessions import PERSON_COMMANDS

_SEPARATORS = str.maketrans(dict.fromkeys("\"'`“”‘’;|&<>(){},=", " "))

TYPE_CHECKING = False
if TYPE_CHECKING:
    from harness.hooks.dispatch import Call

_COMPARED = 200  # a host may cut a long prompt short in its list
_KEPT = 100


def words(text: str) -> list[str]:
    return text.replace("\\n", "\n").replace("\\", "").translate(_SEPARATORS).split()


def opening(text: str) -> str:
    """The command that `text` begins with, such as `harness approve`; empty when there is none."""
    return _at(words(typed_part(text).lower()), 0) if "harness" in text.lower() else ""


def anywhere(text: str) -> str:
    found = words(text.lower()) if "harness" in text.lower() else []
    return next(filter(None, (_at(found, place) for place in range(len(found)))), "")


def _at(found: list[str], place: int) -> str:
    if len(found) < place + 2 or found[place] != "harness" or found[place + 1] not in PERSON_COMMANDS:
        return ""
    needed = PERSON_COMMANDS[found[place + 1]]
    # A quotation mark within a word has split it.
    return f"harness {found[place + 1]} {needed}".strip() if needed in "".join(found[place + 2 :]) else ""


def remember_scheduled(call: "Call") -> None:
    found = list(dict.fromkeys(map(_key, call.event.scheduled)))
    earlier = [key for key in call.session.scheduled if key not in found]
    call.session.scheduled = [*filter(opening, earlier[:-_KEPT]), *earlier[-_KEPT:], *found]
    call.session.save()  # a handler that fails must not lose it


def was_scheduled(call: "Call") -> bool:
    return _key(call.event.text) in call.session.scheduled


def refuse_scheduled(call: "Call") -> Answer | None:
    """The refusal of a scheduled prompt that is a person's command; None for any other prompt."""
    if not (command := opening(call.event.text)) or not was_scheduled(call):
        return None
    reason = f"`{command}` was scheduled as a prompt, so this one may not be a person's. It was not run."
    fix = f"A person runs `{command}` in their own terminal."
    text = call.log_refusal(call.checkout, "person", reason, fix, "approval")
    return Answer(context=text, notice=text)


def _key(prompt: str) -> str:
    return " ".join(words(typed_part(prompt).lower()))[:_COMPARED]
