"""Before any tool but an edit: a model must not hand on a command that only a person may send.

A prompt that a model had scheduled or sent reaches the prompt hook just as a typed one does. So it is stopped
here, by its text, whichever tool would carry it.
"""

from harness.hooks import reserved
from harness.hosts.protocol import Answer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from harness.hooks.dispatch import Call

# Arguments that are run, and those that are only searched for or displayed. Any other may become a prompt.
_RUN = ("command", "code")
_NEVER_SENT = ("pattern", "description")
# These can reach a host that has not inherited the marks of the agent's shell, unless given such a flag.
_CARRIERS = {
    "claude": ("-p", "--print"),
    "opencode": ("--standalone",),
    **dict.fromkeys(("codex", "cursor-agent", "tmux", "crontab", "systemd-run", "launchctl"), ()),
}
_SERVER_ROUTE = "/session/"  # OpenCode's server takes prompts there


def handle(call: "Call") -> Answer:
    for name, text in _texts("", call.event.arguments):
        if command := _carried(text) if name in _RUN else reserved.opening(text):
            return _refuse(call, command)
    return Answer()


def _texts(name: str, value: object) -> "Iterator[tuple[str, str]]":
    """Each string among a tool's arguments, with the name that it is given under."""
    if isinstance(value, dict):
        for key, each in value.items():
            yield from _texts(key, each)
    elif isinstance(value, list):
        for each in value:
            yield from _texts(name, each)
    elif isinstance(value, str) and name not in _NEVER_SENT:
        yield name, value


def _carried(script: str) -> str:
    """A search for words, and no reading of the script. Run directly, the command refuses by itself."""
    if not (command := reserved.anywhere(script)):
        return ""
    words = [word.rpartition("/")[2] for word in reserved.words(script)]
    has_carrier = any(
        word in _CARRIERS and set(_CARRIERS[word]).isdisjoint(words[place:])
        for place, word in enumerate(words)
    )
    return command if has_carrier or _SERVER_ROUTE in script else ""


def _refuse(call: "Call", command: str) -> Answer:
    reason = (
        f"Only a person can send `{command}`, and this call could deliver it as a prompt. "
        "If you only mention it, use other words."
    )
    fix = f"Ask the person to send `{command}`, and end your turn."
    return Answer(
        refusal=call.log_refusal(call.checkout, "person", reason, fix, "approval", tool=call.event.tool)
    )
