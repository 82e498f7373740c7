"""Cursor, editor and command line. Written from its documentation: it cannot be run on a scripted model."""

import os

from harness.hosts import dialect
from harness.hosts.protocol import Answer, Event, Launch, Wiring, hook_commands

TYPE_CHECKING = False
if TYPE_CHECKING:
    from harness.hosts.protocol import Kind, Payload, Tally
    from harness.hosts.session import Request

TITLE = "Cursor"
PROGRAM = "cursor-agent"
VENDOR = ""
MODELS: dict[str, str] = {}
MARKS = ("CURSOR_AGENT",)
_HOOK = hook_commands("cursor")
WIRING = Wiring(
    project_file=".cursor/hooks.json",
    user_folder=".cursor",
    user_file="hooks.json",
    skills=".agents/skills",
    agents=".cursor/agents",
    trust="Open the repository in Cursor and trust the workspace.",
    signs=(".cursorrules",),
    settings={
        "version": 1,
        "hooks": {
            "sessionStart": [_HOOK],
            "beforeSubmitPrompt": [_HOOK],
            "preToolUse": [{**_HOOK, "matcher": dialect.EVERY_TOOL}],
            "postToolUse": [{**_HOOK, "matcher": "^(Write|Delete|Shell|MCP:.*)$"}],
            "stop": [_HOOK],
        },
    },
)
_KINDS: "dict[str, Kind]" = {
    "sessionStart": "start",
    "beforeSubmitPrompt": "prompt",
    "preToolUse": "edit",
    "postToolUse": "tool",
    "stop": "stop",
}


def parse(payload: "Payload") -> Event | None:
    name = payload.get("hook_event_name", "")
    if name not in _KINDS or payload.get("status") in ("aborted", "error"):  # such a turn is not held
        return None
    event = Event(
        _KINDS[name], name, payload.get("conversation_id") or "", payload.get("cwd") or _root(payload)
    )
    event.tool, event.text = payload.get("tool_name") or "", payload.get("prompt") or ""
    event.takes_context = event.kind in ("start", "tool")
    # Its own hooks may carry its mark, so here that shows nothing.
    event.from_person = event.kind == "prompt" and dialect.is_typed(event.text, MARKS)
    if event.tool in ("Write", "Delete"):
        given = payload["tool_input"]
        event.paths = [given[key] for key in ("file_path", "path") if given.get(key)]
    return dialect.with_arguments(event, payload)


def reply(event: Event, answer: Answer) -> "Payload":
    if answer.refusal and event.kind in dialect.BEFORE_TOOL:
        return {"permission": "deny", "agent_message": answer.refusal, "user_message": answer.refusal}
    if answer.refusal and event.kind == "stop":
        return {"followup_message": dialect.CONTINUED + answer.refusal}
    if event.kind == "prompt" and (answer.refusal or answer.notice):
        return {"continue": not answer.refusal, "user_message": answer.refusal or answer.notice}
    relayed = answer.notice and f"Tell the user: {answer.notice}"  # these events have no field for them
    context = "\n".join(filter(None, (answer.refusal or answer.context, relayed)))
    return {"additional_context": context} if context and event.takes_context else {}


def is_wired(payload: "Payload") -> bool:
    """Whether the project's or the user's Cursor settings run our hook."""
    for folder in (_root(payload), os.path.expanduser("~")):
        try:
            with open(os.path.join(folder, WIRING.project_file), "rb") as file:
                if b"harness-hook cursor" in file.read():
                    return True
        except OSError:
            pass
    return False


def _root(payload: "Payload") -> str:
    root: str = (payload.get("workspace_roots") or [""])[0]
    return root[1:] if root[2:3] == ":" else root  # on Windows it comes as /C:/folder


def launch(request: "Request", scratch: str) -> Launch:
    # Its rules for commands live in the user's files only: a writer gets all that those do not deny.
    access = ["--mode", "ask"] if request.access == "read" else ["--force"]
    model = ["--model", request.model] if request.model else []
    return Launch(["--print", "--trust", "--output-format", "stream-json", *access, *model])


def read(record: "Payload", tally: "Tally") -> None:
    kind = record.get("type")
    if kind == "system":
        tally.model = record["model"]
    elif kind == "assistant":
        tally.said("".join(block.get("text", "") for block in record["message"]["content"]))
    elif kind == "tool_call" and record["subtype"] == "started":
        for name, call in record["tool_call"].items():
            given = call["args"]
            tally.used(
                name.removesuffix("ToolCall"), command=given.get("command", ""), path=given.get("path", "")
            )
    elif kind == "result":
        tally.text = tally.text or record["result"]  # `result` joins all of its messages
        tally.ended((record["result"] or "The turn failed.") if record.get("is_error") else "")
        if usage := record.get("usage"):
            tally.spent(sum(usage.get(key, 0) for key in ("inputTokens", "cacheWriteTokens", "outputTokens")))
