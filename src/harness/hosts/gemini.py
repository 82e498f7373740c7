"""Gemini CLI."""

import os

from harness.hosts import dialect
from harness.hosts.dialect import group
from harness.hosts.protocol import Answer, Event, Launch, Wiring

TYPE_CHECKING = False
if TYPE_CHECKING:
    from harness.hosts.protocol import Kind, Payload, Tally
    from harness.hosts.session import Request

TITLE = "Gemini CLI"
PROGRAM = "gemini"
VENDOR = "google"
MODELS = {"economic": "flash-lite", "standard": "flash", "strong": "pro"}
MARKS = ("GEMINI_CLI", "GEMINI_CLI_IN_SHELL", "GEMINI_CLI_NO_RELAUNCH", "GEMINI_SESSION_ID")
WIRING = Wiring(
    project_file=".gemini/settings.json",
    user_folder=".gemini",
    user_file="settings.json",
    skills=".agents/skills",
    agents=".gemini/agents",
    instructions=("GEMINI.md", "@./AGENTS.md"),
    trust="Start `gemini` in the repository's top folder and trust that folder.",
    signs=("GEMINI.md",),
    settings={
        "hooks": {
            "SessionStart": [group("gemini")],
            "BeforeAgent": [group("gemini")],
            "BeforeTool": [group("gemini", dialect.EVERY_TOOL)],
            "AfterTool": [group("gemini", "^(write_file|replace|run_shell_command|mcp_.*)$")],
            "AfterAgent": [group("gemini")],
        }
    },
)
_KINDS: "dict[str, Kind]" = {
    "SessionStart": "start",
    "BeforeAgent": "prompt",
    "BeforeTool": "edit",
    "AfterTool": "tool",
    "AfterAgent": "stop",
}
_EDIT_TOOLS = ("write_file", "replace")
# Leaving plan mode would lift every other limit, and headless the model can do that by itself.
_WITHHELD = ["enter_plan_mode", "exit_plan_mode", "web_fetch", "google_web_search", "invoke_agent", "mcp_*"]
# It exits with the HTTP status, modulo 256 except on Windows, and with 41 when it has no credentials.
_HTTP_STATUSES = (400, 401, 403, 429, 500, 502, 503, 504)
_STATUSES = {code: status for status in _HTTP_STATUSES for code in (status, status % 256)} | {41: 401}


def parse(payload: "Payload") -> Event | None:
    name = payload.get("hook_event_name", "")
    if name not in _KINDS:
        return None
    event = Event(_KINDS[name], name, payload.get("session_id") or "", payload.get("cwd") or "")
    event.takes_context = event.kind != "edit"
    event.tool = payload.get("tool_name") or ""
    if event.tool in _EDIT_TOOLS:
        event.paths = [payload["tool_input"]["file_path"]]
    elif event.kind == "stop":
        event.text = payload.get("prompt_response") or ""
    elif event.kind == "prompt":
        event.text = payload.get("prompt") or ""
        if event.text.startswith("<hook_context>"):  # what the session's start added
            event.text = event.text.partition("</hook_context>")[2].lstrip()
        event.from_person = dialect.is_typed(event.text)
    return dialect.with_arguments(event, payload)


def reply(event: Event, answer: Answer) -> "Payload":
    message: Payload = {"systemMessage": answer.notice} if answer.notice else {}
    if answer.refusal:
        lead = dialect.CONTINUED if event.kind == "stop" else ""
        message |= {"decision": "deny", "reason": lead + answer.refusal}
    elif answer.context:
        message["hookSpecificOutput"] = {"hookEventName": event.name, "additionalContext": answer.context}
    return message


def launch(request: "Request", scratch: str) -> Launch:
    policy = f"{scratch}/policy.toml"
    # Naming a policy drops the user's own, unless those are named too.
    own = os.path.join(os.environ.get("GEMINI_CLI_HOME") or os.path.expanduser("~"), ".gemini", "policies")
    arguments = ["--output-format", "stream-json", "--policy", policy, "--policy", own]
    rules, env = [_rule("deny", 999, toolName=_WITHHELD)], {}
    if request.access == "read":
        rules += [_rule("deny", 999, toolName=[*_EDIT_TOOLS, "run_shell_command"])]
        arguments += ["--approval-mode", "default", "--skip-trust"]
    else:
        shell = {"toolName": "run_shell_command", "commandPrefix": request.commands}
        rules += [_rule("allow", 0, **shell, allowRedirection=True)]
        arguments += ["--approval-mode", "auto_edit"]
        env["GEMINI_CLI_TRUST_WORKSPACE"] = "true"  # a new worktree is not among the trusted folders
    if request.model:
        arguments += ["--model", request.model]
    return Launch(arguments, env, {policy: "".join(rules)}, _STATUSES)


def _rule(decision: str, priority: int, **fields: object) -> str:
    import json  # `quickjson` writes surrogate pairs, which TOML does not have

    fields |= {"decision": decision, "priority": priority}
    lines = (f"{name} = {json.dumps(value, ensure_ascii=False)}\n" for name, value in fields.items())
    return "[[rule]]\n" + "".join(lines)


def read(record: "Payload", tally: "Tally") -> None:
    kind = record.get("type")
    if kind == "init":
        tally.model = record["model"]
    elif kind == "message" and record["role"] == "assistant":
        tally.said(tally.text + record["content"])
    elif kind == "tool_use":
        given = record["parameters"]
        tally.text = ""  # messages come in pieces, and a tool call ends one
        tally.used(record["tool_name"], command=given.get("command", ""), path=given.get("file_path", ""))
    elif kind == "result":
        tally.ended("" if record["status"] == "success" else record["error"]["message"])
        tally.spent(record["stats"]["input"] + record["stats"]["output_tokens"])
