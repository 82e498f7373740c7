"""Claude Code."""

from harness.hosts import dialect
from harness.hosts.dialect import group
from harness.hosts.protocol import Event, Wiring

TYPE_CHECKING = False
if TYPE_CHECKING:
    from harness.hosts.protocol import Payload

TITLE = "Claude Code"
PROGRAM = "claude"
_EDIT_TOOLS = ("Edit", "Write", "NotebookEdit")
WIRING = Wiring(
    project_file=".claude/settings.json",
    user_folder=".claude",
    home_variable="CLAUDE_CONFIG_DIR",
    user_file="settings.json",
    skills=".claude/skills",
    agents=".claude/agents",
    settings={
        "hooks": {
            "SessionStart": [group("claude")],
            "UserPromptSubmit": [group("claude")],
            "PreToolUse": [group("claude", "|".join(_EDIT_TOOLS))],
            "PostToolUse": [
                group("claude", "|".join((*_EDIT_TOOLS, "Bash")), wait=False),
                group("claude", "ExitPlanMode"),
            ],
            "PostToolUseFailure": [group("claude", "Bash", wait=False)],
            "SubagentStop": [group("claude")],
            "Stop": [group("claude")],
        }
    },
)
reply = dialect.reply


def parse(payload: "Payload") -> Event | None:
    event = dialect.parse(payload)
    if event is None:
        return None
    if event.tool in (*_EDIT_TOOLS, "MultiEdit"):
        arguments = payload.get("tool_input") or {}
        event.paths = [arguments[key] for key in ("file_path", "notebook_path") if arguments.get(key)]
    elif event.tool == "ExitPlanMode" and event.name == "PostToolUse":
        event.kind, event.text = "plan", payload["tool_response"].get("plan") or ""
    elif event.text.startswith("<task-notification>"):
        event.from_person = False
    return event
