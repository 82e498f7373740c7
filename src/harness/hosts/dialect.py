"""What several hosts share: the hook format of Claude Code, patches, MCP tools and editors' prompts."""

import os

from harness.hosts.protocol import Answer, Event, hook_commands

TYPE_CHECKING = False
if TYPE_CHECKING:
    from harness.hosts.protocol import Kind, Payload

KINDS: "dict[str, Kind]" = {
    "SessionStart": "start",
    "UserPromptSubmit": "prompt",
    "PreToolUse": "edit",
    "PostToolUse": "tool",
    "PostToolUseFailure": "tool",
    "SubagentStop": "subagent",
    "Stop": "stop",
}
# Begins the reason for a held stop on hosts that send it back as if a person had typed it.
CONTINUED = "[harness] "
# An entry without a matcher would mean the same, but `update` would take any old matcher for the user's.
EVERY_TOOL = ".*"
BEFORE_TOOL = ("edit", "call")
# Hosts set these in their agent's shell and not for their own hooks.
_SHELL_MARKS = (
    "CLAUDE_CODE_EXECPATH",
    "CODEX_THREAD_ID",
    "GEMINI_CLI",
    "OPENCODE_SESSION_ID",
    "PI_SESSION_ID",
    "CURSOR_AGENT",
)
_PATCH_HEADERS = ("*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: ")

_EDITS = {"write", "edit", "replace", "insert", "append", "patch"}
_EDITS_IF_OF_A_FILE = {"create", "update", "save", "delete", "remove", "move", "rename"}
_READS = {"read", "get", "list", "search", "find"}
_PATHS = ("path", "file_path", "filePath", "source", "destination")
# Any other relative path may be of a server's own folder, or of a repository on a forge.
_PROJECT_PATHS = ("relative_path", "pathInProject")

_TAG = "<ide_"  # Claude Code's extensions: <ide_opened_file>, <ide_selection>
_REQUEST_HEADINGS = ("\n## My request for Codex:", "\n## My request:")


def group(host: str, matcher: str = "", *, wait: bool = True) -> "Payload":
    handler = {"type": "command", **hook_commands(host), **({} if wait else {"async": True})}
    return {**({"matcher": matcher} if matcher else {}), "hooks": [handler]}


def parse(payload: "Payload") -> Event | None:
    """The event without its edited paths, which each host gives in its own way."""
    name = payload.get("hook_event_name", "")
    if name not in KINDS:
        return None
    text = payload.get("prompt") or payload.get("last_assistant_message") or ""
    if name == "UserPromptSubmit":
        text = typed_part(text)
    event = Event(
        KINDS[name],
        name,
        payload.get("session_id") or "",
        payload.get("cwd") or "",
        tool=payload.get("tool_name") or "",
        text=text,
        agent=payload.get("agent_type") or "",
        from_person=name == "UserPromptSubmit" and not payload.get("agent_id") and is_typed(text),
    )
    jobs = payload.get("background_tasks") or ()
    event.background = {job["id"]: job["type"] for job in jobs if job["status"] in ("pending", "running")}
    return event


def with_arguments(event: Event, payload: "Payload") -> Event:
    """Add the arguments of any tool but the host's edit tools. If it writes no file, it is a call."""
    if event.paths:
        return event
    event.arguments = payload.get("tool_input")
    if event.tool[:3].lower() == "mcp":
        event.paths = _mcp_written_paths(event.tool, event.arguments)
    if event.kind == "edit" and not event.paths:
        event.kind = "call"
    return event


def reply(event: Event, answer: Answer) -> "Payload":
    message: Payload = {"systemMessage": answer.notice} if answer.notice else {}
    specific: Payload = {}
    if answer.refusal and event.kind in BEFORE_TOOL:
        specific = {"permissionDecision": "deny", "permissionDecisionReason": answer.refusal}
    elif answer.refusal:
        message |= {"decision": "block", "reason": answer.refusal}
    elif answer.context and event.kind not in ("stop", "subagent"):
        specific = {"additionalContext": answer.context}
    if specific:
        message["hookSpecificOutput"] = {"hookEventName": event.name, **specific}
    return message


def parse_bridged(payload: "Payload") -> Event | None:
    """Our bridges send this format too, with the host's own tool names and arguments."""
    event = parse(payload)
    if event is None:
        return None
    given = payload.get("tool_input") or {}
    paths = [given[key] for key in ("path", "filePath") if given.get(key)]
    event.paths = [*paths, *patch_paths(given.get("patchText") or "")]
    return with_arguments(event, payload)


def reply_bridged(event: Event, answer: Answer) -> "Payload":
    return {name: text for name, text in vars(answer).items() if text}


def is_typed(prompt: str, own_marks: tuple[str, ...] = ()) -> bool:
    """False for what a hook sent, and for all that reaches a host which another agent started."""
    return not prompt.startswith(CONTINUED) and not started_by_agent(own_marks)


def started_by_agent(own_marks: tuple[str, ...] = ()) -> bool:
    return any(mark in os.environ for mark in _SHELL_MARKS if mark not in own_marks)


def patch_paths(patch: str) -> list[str]:
    """Every path that an `apply_patch` text writes, both ends of a move included."""
    lines = (line.strip() for line in patch.split("\n"))
    return [line.partition(": ")[2].strip() for line in lines if line.startswith(_PATCH_HEADERS)]


def _mcp_written_paths(tool: str, arguments: object) -> list[str]:
    """The files that an MCP tool writes, guessed from its name and arguments, since the protocol is silent.

    Hosts name such a tool `mcp__SERVER__TOOL`, `mcp_SERVER_TOOL` or `MCP:TOOL`. One that is not recognised is
    treated as a shell command is: the diff shows what it did.
    """
    if not tool.startswith(("mcp_", "MCP:")) or not isinstance(arguments, dict):
        return []
    name = tool[4:].rpartition("__")[2]
    spaced = "".join(f" {each}" if each.isupper() else each if each.isalpha() else " " for each in name)
    words = set(spaced.lower().split())
    if words & _READS or not (words & _EDITS or ("file" in words and words & _EDITS_IF_OF_A_FILE)):
        return []
    return [
        path
        for key, path in arguments.items()
        if path
        and isinstance(path, str)
        and (key in _PROJECT_PATHS or (key in _PATHS and os.path.isabs(path)))
    ]


def typed_part(prompt: str) -> str:
    """What a person typed, without the context that an editor's chat puts in front of it."""
    rest = prompt.lstrip()
    if rest.startswith("#"):
        # The last one counts, since a selection that comes before it may hold the heading too.
        place, heading = max((f"\n{rest}".rfind(each), each) for each in _REQUEST_HEADINGS)
        return prompt if place < 0 else f"\n{rest}"[place + len(heading) :].lstrip()
    while rest.startswith(_TAG):
        _, closed, after = rest.partition(f"</{rest[1:].partition('>')[0]}>")
        if not closed:
            break
        prompt = rest = after.lstrip()
    return prompt
