"""Pi."""

from harness.hosts import dialect
from harness.hosts.protocol import Launch, Wiring

TYPE_CHECKING = False
if TYPE_CHECKING:
    from harness.hosts.protocol import Payload, Tally
    from harness.hosts.session import Request

TITLE = "Pi"
PROGRAM = "pi"
VENDOR = ""
MODELS: dict[str, str] = {}
MARKS = ("PI_CODING_AGENT", "PI_SESSION_ID", "PI_SESSION_FILE", "PI_PROVIDER", "PI_MODEL")
WIRING = Wiring(
    project_file=".pi/extensions/harness.js",
    user_folder=".pi/agent",
    home_variable="PI_CODING_AGENT_DIR",
    user_file="extensions/harness.js",
    bridge="bridges/pi.js",
    skills=".agents/skills",
    trust="Start `pi` in the repository's top folder and trust the project. Until then it skips the hooks.",
)
parse = dialect.parse_bridged
reply = dialect.reply_bridged


def launch(request: "Request", scratch: str) -> Launch:
    # It has no rules for commands: a writer gets the whole shell.
    if request.access == "read":
        arguments = ["--tools", "read,grep,find,ls", "--no-approve"]
    else:
        arguments = ["--approve"]
    if request.model:
        arguments += ["--model", request.model]
    return Launch(["--mode", "json", "--no-mcp", *arguments])


def read(record: "Payload", tally: "Tally") -> None:
    kind = record.get("type")
    if kind == "tool_execution_start":
        given = record["args"]
        tally.used(record["toolName"], command=given.get("command", ""), path=given.get("path", ""))
    elif kind == "compaction_end":
        _spend(record["result"]["usage"], tally)
    elif kind == "message_end" and record["message"]["role"] == "assistant":
        message = record["message"]
        failed = message["stopReason"] in ("error", "aborted")  # it exits 0 even then
        tally.ended(message.get("errorMessage") or message["stopReason"] if failed else "")
        tally.model = message["model"]
        _spend(message["usage"], tally)
        if text := "".join(block["text"] for block in message["content"] if block["type"] == "text"):
            tally.said(text)


def _spend(usage: "Payload", tally: "Tally") -> None:
    tally.spent(usage["input"] + usage["cacheWrite"] + usage["output"], usage["cost"]["total"])
