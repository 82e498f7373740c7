"""Codex CLI."""

from harness.hosts import dialect
from harness.hosts.dialect import group
from harness.hosts.protocol import Event, Wiring

TYPE_CHECKING = False
if TYPE_CHECKING:
    from harness.hosts.protocol import Payload

TITLE = "Codex"
PROGRAM = "codex"
# Codex trusts each entry by its hash and position: changing one makes every user review it again.
WIRING = Wiring(
    project_file=".codex/hooks.json",
    user_folder=".codex",
    home_variable="CODEX_HOME",
    user_file="hooks.json",
    skills=".agents/skills",
    agents=".codex/agents",
    settings={
        "hooks": {
            "SessionStart": [group("codex")],
            "UserPromptSubmit": [group("codex")],
            "PreToolUse": [group("codex", "apply_patch")],
            "PostToolUse": [group("codex", "apply_patch|Bash", wait=False)],
            "SubagentStop": [group("codex")],
            "Stop": [group("codex")],
        }
    },
)
reply = dialect.reply


def parse(payload: "Payload") -> Event | None:
    event = dialect.parse(payload)
    if event and event.tool == "apply_patch":
        event.paths = dialect.patch_paths(payload["tool_input"]["command"])
    return event
