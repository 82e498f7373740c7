"""Formats that several hosts share: Claude Code's for hooks, and OpenAI's for patches."""

from harness.hosts.protocol import Answer, Event, hook_command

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
_PATCH_HEADERS = ("*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: ")


def group(host: str, matcher: str = "", *, wait: bool = True) -> "Payload":
    handler = {"type": "command", "command": hook_command(host), **({} if wait else {"async": True})}
    return {**({"matcher": matcher} if matcher else {}), "hooks": [handler]}


def parse(payload: "Payload") -> Event | None:
    """All but the edited paths, which each host gives in its own way."""
    name = payload.get("hook_event_name", "")
    if name not in KINDS:
        return None
    return Event(
        KINDS[name],
        name,
        payload.get("session_id") or "",
        payload.get("cwd") or "",
        tool=payload.get("tool_name") or "",
        text=payload.get("prompt") or payload.get("last_assistant_message") or "",
        agent=payload.get("agent_type") or "",
        from_person=name == "UserPromptSubmit" and not payload.get("agent_id"),
    )


def reply(event: Event, answer: Answer) -> "Payload":
    message: Payload = {"systemMessage": answer.notice} if answer.notice else {}
    specific: Payload = {}
    if answer.refusal and event.kind == "edit":
        specific = {"permissionDecision": "deny", "permissionDecisionReason": answer.refusal}
    elif answer.refusal:
        message |= {"decision": "block", "reason": answer.refusal}
    elif answer.context and event.kind not in ("stop", "subagent"):
        specific = {"additionalContext": answer.context}
    if specific:
        message["hookSpecificOutput"] = {"hookEventName": event.name, **specific}
    return message


def http_status(error: str, *leads: str) -> int:
    """The status that follows one of `leads` in a host's own error message, or 0."""
    for lead in leads:
        digits = error[error.find(lead) + len(lead) :][:3] if lead in error else ""
        if digits.isdecimal():
            return int(digits)
    return 0


def patch_paths(patch: str) -> list[str]:
    """Every path that an `apply_patch` text writes, both ends of a move included."""
    lines = (line.strip() for line in patch.split("\n"))
    return [line.partition(": ")[2].strip() for line in lines if line.startswith(_PATCH_HEADERS)]
