"""Claude Code."""

import os
import time

from harness import quickjson
from harness.hosts import dialect
from harness.hosts.dialect import group
from harness.hosts.protocol import Answer, Event, Launch, Wiring

TYPE_CHECKING = False
if TYPE_CHECKING:
    from harness.hosts.protocol import Payload, Tally
    from harness.hosts.session import Request

TITLE = "Claude Code"
PROGRAM = "claude"
VENDOR = "anthropic"
MODELS = {"economic": "haiku", "standard": "sonnet", "strong": "opus"}
MARKS = (
    *("CLAUDECODE", "AI_AGENT", "CLAUDE_PID", "CLAUDE_EFFORT", "CLAUDE_PROJECT_DIR"),
    *(f"CLAUDE_CODE_{name}" for name in ("SESSION_ID", "SESSION_ATTENDED", "CHILD_SESSION", "ENTRYPOINT")),
    *(f"CLAUDE_CODE_{name}" for name in ("EXECPATH", "MESSAGING_SOCKET", "MESSAGING_TOKEN")),
)
_READ_TOOLS = ("Read", "Grep", "Glob")
_EDIT_TOOLS = ("Edit", "Write", "NotebookEdit")
_OTHER_WRITERS = ("Bash", "PowerShell", "mcp__.*")
_RELAYED = ("<task-notification>", "<agent-message", "<teammate-message", "<cross-session-message")
WIRING = Wiring(
    project_file=".claude/settings.json",
    user_folder=".claude",
    home_variable="CLAUDE_CONFIG_DIR",
    user_file="settings.json",
    skills=".claude/skills",
    agents=".claude/agents",
    instructions=("CLAUDE.md", "@AGENTS.md"),
    signs=("CLAUDE.md",),
    settings={
        "hooks": {
            "SessionStart": [group("claude")],
            "UserPromptSubmit": [group("claude")],
            "PreToolUse": [group("claude", dialect.EVERY_TOOL)],
            "PostToolUse": [
                group("claude", f"^({'|'.join((*_EDIT_TOOLS, *_OTHER_WRITERS))})$", wait=False),
                group("claude", "ExitPlanMode"),
            ],
            "PostToolUseFailure": [group("claude", f"^({'|'.join(_OTHER_WRITERS)})$", wait=False)],
            "SubagentStop": [group("claude")],
            "Stop": [group("claude")],
        }
    },
)


def parse(payload: "Payload") -> Event | None:
    if "cursor_version" in payload:  # Cursor runs these hooks too, with its own payloads
        from harness.hosts import cursor

        return None if cursor.is_wired(payload) else cursor.parse(payload)
    event = dialect.parse(payload)
    if event is None:
        return None
    if event.tool in (*_EDIT_TOOLS, "MultiEdit"):
        arguments = payload.get("tool_input") or {}
        event.paths = [arguments[key] for key in ("file_path", "notebook_path") if arguments.get(key)]
    elif event.tool == "ExitPlanMode" and event.name == "PostToolUse" and _person_accepted(payload):
        event.kind, event.text = "plan", payload["tool_response"].get("plan") or ""
    elif event.text.startswith(_RELAYED):
        event.from_person = False
    if payload.get("agent_id"):
        event.parent_folder = os.environ.get("CLAUDE_PROJECT_DIR", "")
    if event.kind in ("start", "prompt", "stop"):
        jobs = [*(payload.get("session_crons") or ()), *_saved_jobs(event.cwd)]
        event.scheduled = [str(job.get("prompt")) for job in jobs if isinstance(job, dict)]
    return dialect.with_arguments(event, payload)


def _person_accepted(payload: "Payload") -> bool:
    """A subagent's or a teammate's plan goes to another model, and so does that of a host that one drives."""
    response = payload["tool_response"]
    relayed = payload.get("agent_id") or response.get("isAgent") or response.get("awaitingLeaderApproval")
    return not relayed and not dialect.started_by_agent()


def _saved_jobs(cwd: str) -> list[object]:
    """The jobs that outlive a session, which its payloads leave out."""
    folder = os.environ.get("CLAUDE_PROJECT_DIR") or cwd
    try:
        with open(os.path.join(folder, ".claude", "scheduled_tasks.json"), "rb") as file:
            return list(quickjson.loads(file.read().decode())["tasks"])
    except (OSError, ValueError, LookupError, TypeError):
        return []


def reply(event: Event, answer: Answer) -> "Payload":
    if event.name in dialect.KINDS:
        return dialect.reply(event, answer)
    from harness.hosts import cursor

    return cursor.reply(event, answer)


def launch(request: "Request", scratch: str) -> Launch:
    settings: Payload
    tools: tuple[str, ...]
    if request.access == "read":
        # The project's settings are the author's to change, so they do not reach its judge.
        tools, mode = _READ_TOOLS, ["dontAsk", "--setting-sources", "user"]
        settings = {"disableAllHooks": True}
    else:
        # Unlike an `Edit` rule, this mode also lets it move and delete files, in its folder only.
        tools, mode = (*_READ_TOOLS, *_EDIT_TOOLS, "Bash", "Skill"), ["acceptEdits"]
        rules = [f"Bash({command}{rest})" for command in request.commands for rest in ("", " *")]
        settings = {"permissions": {"allow": rules}}
    file = f"{scratch}/settings.json"
    arguments = ["-p", "--output-format", "stream-json", "--verbose", "--strict-mcp-config"]
    arguments += ["--settings", file, "--tools", ",".join(tools), "--permission-mode", *mode]
    if request.model:
        arguments += ["--model", request.model]
    if request.schema:
        arguments += ["--json-schema", quickjson.dumps(request.schema)]
    if request.max_cost is not None:
        arguments += ["--max-budget-usd", f"{max(request.max_cost, 0.0001):.4f}"]
    # Left alone, it retries for three minutes, even with a wrong key.
    return Launch(arguments, {"CLAUDE_CODE_MAX_RETRIES": "2"}, {file: quickjson.dumps(settings)})


def read(record: "Payload", tally: "Tally") -> None:
    kind = record.get("type")
    if kind == "assistant" and record["message"].get("model") != "<synthetic>":
        _read_message(record["message"], tally)
    elif kind == "rate_limit_event":
        limit = record["rate_limit_info"]
        if limit.get("status") == "rejected" and limit.get("resetsAt"):
            tally.retry_after = max(limit["resetsAt"] - time.time(), 0)
    elif kind == "result":
        _read_result(record, tally)


def _read_message(message: "Payload", tally: "Tally") -> None:
    usage = message.get("usage") or {}
    counted = ("input_tokens", "cache_creation_input_tokens", "output_tokens")
    tally.spent(sum(usage.get(key) or 0 for key in counted), message=message["id"])
    tally.model = message["model"]
    for block in message["content"]:
        if block["type"] == "text":
            tally.said(block["text"])
        elif block["type"] == "tool_use":
            given = block["input"]
            tally.used(block["name"], command=given.get("command", ""), path=given.get("file_path", ""))


def _read_result(result: "Payload", tally: "Tally") -> None:
    counted = ("inputTokens", "cacheCreationInputTokens", "outputTokens")
    models = (result.get("modelUsage") or {}).values()
    tally.tokens = {"session": sum(usage.get(key) or 0 for usage in models for key in counted)}
    tally.cost = result.get("total_cost_usd")
    text, structured = result.get("result") or "", result.get("structured_output")
    if not result.get("is_error"):
        tally.text = text if structured is None else quickjson.dumps(structured)
        tally.ended()
    elif result.get("terminal_reason") == "api_error":
        tally.ended(text, result.get("api_error_status") or 0)
    else:
        tally.ended(" ".join(result.get("errors") or ()) or result["subtype"])
