"""Prompts that a host has scheduled. They arrive as typed ones do, and are never a person's.

The host takes a job off its list before it sends the prompt, so the session remembers it: a person's command
for good, and the newest of the others.
"""

from harness.hooks import reserved
from harness.hosts.dialect import typed_part
from harness.hosts.protocol import Answer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from harness.hooks.dispatch import Call

_COMPARED = 200  # a host may cut a long prompt short in its list
_KEPT = 100


def remember(call: "Call") -> None:
    found = list(dict.fromkeys(map(_key, call.event.scheduled)))
    earlier = [key for key in call.session.scheduled if key not in found]
    call.session.scheduled = [*filter(reserved.opening, earlier[:-_KEPT]), *earlier[-_KEPT:], *found]
    call.session.save()  # a handler that fails must not lose it


def has_sent(call: "Call") -> bool:
    return _key(call.event.text) in call.session.scheduled


def refusal(call: "Call") -> Answer | None:
    """For a scheduled prompt that is a person's command."""
    if not (command := reserved.opening(call.event.text)) or not has_sent(call):
        return None
    from harness import events

    reason = f"`{command}` was scheduled as a prompt, so this one may not be a person's. It was not run."
    fix = f"A person runs `{command}` in their own terminal."
    events.refusal(
        call.checkout, "person", reason, fix, "approval", adapter=call.host, session=call.event.session
    )
    text = f"harness [person]: {reason} Next: {fix}"
    return Answer(context=text, notice=text)


def _key(prompt: str) -> str:
    return " ".join(reserved.words(typed_part(prompt).lower()))[:_COMPARED]
