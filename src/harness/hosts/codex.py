"""Codex CLI."""

from harness import quickjson
from harness.hosts import dialect
from harness.hosts.dialect import group
from harness.hosts.protocol import Event, Launch, Wiring

TYPE_CHECKING = False
if TYPE_CHECKING:
    from harness.hosts.protocol import Payload, Tally
    from harness.hosts.session import Request

TITLE = "Codex"
PROGRAM = "codex"
VENDOR = "openai"
MODELS = {"economic": "gpt-6-luna", "standard": "gpt-6.2-sol", "strong": "gpt-6.3-astra"}
MARKS = ("CODEX_THREAD_ID", "CODEX_SESSION_ID", "CODEX_SANDBOX", "CODEX_SANDBOX_NETWORK_DISABLED")
# Codex trusts each entry by its hash and position: changing one makes every user review it again.
WIRING = Wiring(
    project_file=".codex/hooks.json",
    user_folder=".codex",
    home_variable="CODEX_HOME",
    user_file="hooks.json",
    skills=".agents/skills",
    agents=".codex/agents",
    trust="Start `codex` here, trust the folder, then accept the hooks when it says that they need review. "
    "Until then it skips them without a word.",
    settings={
        "hooks": {
            "SessionStart": [group("codex")],
            "UserPromptSubmit": [group("codex")],
            "PreToolUse": [group("codex", dialect.EVERY_TOOL)],
            "PostToolUse": [group("codex", "apply_patch|Bash|^mcp__", wait=False)],
            "SubagentStop": [group("codex")],
            "Stop": [group("codex")],
        }
    },
)
reply = dialect.reply


def parse(payload: "Payload") -> Event | None:
    event = dialect.parse(payload)
    if event is None:
        return None
    if event.tool == "apply_patch":
        event.paths = dialect.patch_paths(payload["tool_input"]["command"])
    return dialect.with_arguments(event, payload)


def launch(request: "Request", scratch: str) -> Launch:
    sandbox = "read-only" if request.access == "read" else "workspace-write"
    arguments = ["exec", "--json", "--skip-git-repo-check", "--sandbox", sandbox]
    # Left alone, it retries a refused connection for ever.
    arguments += ["-c", "approval_policy=never", "-c", "features.unbounded_connection_retries=false"]
    files = {}
    if request.model:
        arguments += ["--model", request.model]
    if request.schema:
        files[f"{scratch}/schema.json"] = quickjson.dumps(_strict(request.schema))
        arguments += ["--output-schema", *files]
    return Launch([*arguments, "-"], files=files)


def _strict(schema: "Payload") -> "Payload":
    """It sends a schema as strict, so every property must be required and no others allowed."""
    if "$ref" in schema:
        return {"$ref": schema["$ref"]}
    schema = {key: value for key, value in schema.items() if key != "default"}
    for key in {"properties", "$defs"} & schema.keys():
        schema[key] = {name: _strict(each) for name, each in schema[key].items()}
    if "items" in schema:
        schema["items"] = _strict(schema["items"])
    if "anyOf" in schema:
        schema["anyOf"] = [_strict(each) for each in schema["anyOf"]]
    if "enum" in schema and all(isinstance(each, str) for each in schema["enum"]):
        schema["type"] = "string"
    if "properties" in schema:
        schema |= {"required": list(schema["properties"]), "additionalProperties": False}
    return schema


def read(record: "Payload", tally: "Tally") -> None:
    kind, item = record.get("type"), record.get("item") or {}
    if (kind, item.get("type")) == ("item.started", "command_execution"):
        tally.used("shell", command=item["command"])
    elif (kind, item.get("type")) == ("item.completed", "file_change"):
        tally.used("edit", path=", ".join(change["path"] for change in item["changes"]))
    elif (kind, item.get("type")) == ("item.completed", "agent_message"):
        tally.said(item["text"])
    elif kind == "turn.completed":
        usage = record["usage"]
        tally.spent(usage["input_tokens"] - usage.get("cached_input_tokens", 0) + usage["output_tokens"])
        tally.ended()
    elif kind == "turn.failed":
        tally.ended(record["error"]["message"])
