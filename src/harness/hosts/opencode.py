"""OpenCode. Versions 1 and 2 are both installed as `opencode`, and one bridge serves both."""

import os

from harness import quickjson
from harness.errors import UsageError
from harness.hosts import dialect
from harness.hosts.protocol import Event, Launch, Wiring

TYPE_CHECKING = False
if TYPE_CHECKING:
    from harness.hosts.protocol import Payload, Tally
    from harness.hosts.session import Request

TITLE = "OpenCode"
PROGRAM = "opencode"
VENDOR = ""
MODELS: dict[str, str] = {}
MARKS = ("OPENCODE", "OPENCODE_PID", "OPENCODE_SESSION_ID", "OPENCODE_TERMINAL", "AGENT")
WIRING = Wiring(
    project_file=".opencode/plugins/harness.js",
    user_folder=".config/opencode",
    user_file="plugins/harness.js",
    bridge="bridges/opencode.js",
    skills=".agents/skills",
    agents=".opencode/agents",
    signs=("opencode.json", "opencode.jsonc"),
)
_INLINE_CONFIG = "OPENCODE_CONFIG_CONTENT"
# `*_*` is every MCP tool, and leave to go outside the folder.
_WITHHELD = ("*_*", "task", "execute", "question", "webfetch", "websearch")
reply = dialect.reply_bridged


def parse(payload: "Payload") -> Event | None:
    event = dialect.parse_bridged(payload)
    if event and event.text.startswith('"') and event.text.endswith('"'):
        event.text = event.text[1:-1].replace('\\"', '"')  # `opencode run` quotes an argument with spaces
    return event


def launch(request: "Request", scratch: str) -> Launch:
    from harness import assets

    name = f"harness-{os.path.basename(scratch)[-8:]}"  # one that no file in the repository can redefine
    config = _inline_config()
    config.setdefault("agent", {})[name] = {"mode": "primary", "permission": _permission(request)}
    config["plugin"] = [*config.get("plugin", ()), (assets.FOLDER / "bridges" / "opencode-retries").as_uri()]
    arguments = ["run", "--format", "json", "--agent", name, "--title", f"harness {request.role}"]
    if request.model:
        arguments += ["--model", request.model]
    # Version 2 otherwise hands the work to a shared service, which has neither our environment nor our limit.
    return Launch(arguments, {_INLINE_CONFIG: quickjson.dumps(config)}, if_offered="--standalone")


def _permission(request: "Request") -> "Payload":
    """These come after the user's rules, and the last match wins: so none here allows a read."""
    rules: Payload = {**dict.fromkeys(_WITHHELD, "deny"), "read": {"*.env": "deny", "*.env.local": "deny"}}
    if request.access == "read":
        return rules | {"edit": "deny", "bash": "deny"}
    allowed = {command + rest: "allow" for command in request.commands for rest in ("", " *")}
    return rules | {"edit": "allow", "bash": {"*": "deny", **allowed}}


def _inline_config() -> "Payload":
    try:
        return dict(quickjson.loads(os.environ.get(_INLINE_CONFIG) or "{}"))
    except (TypeError, ValueError):
        raise UsageError(f"{_INLINE_CONFIG} is not a plain JSON object.", f"unset {_INLINE_CONFIG}") from None


def read(record: "Payload", tally: "Tally") -> None:
    kind, part = record.get("type"), record.get("part") or {}
    if kind == "text":
        tally.said(part["text"])
    elif kind == "tool_use":
        given = part["state"]["input"]
        path = given.get("path") or given.get("filePath", "")
        tally.used(part["tool"], command=given.get("command", ""), path=path)
    elif kind == "step_finish":
        tally.ended()  # there is no last record: the turn is over when the program is
        used = part["tokens"]
        tally.spent(used["input"] + used["cache"]["write"] + used["output"] + used["reasoning"], part["cost"])
    elif kind == "error":
        error = record["error"].get("data") or record["error"]
        status = error.get("statusCode") or error.get("status") or 0
        tally.ended(error.get("message") or quickjson.dumps(record["error"]), status)
        tally.retry_after = error.get("retry_after")
