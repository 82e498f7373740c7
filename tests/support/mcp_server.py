"""An MCP server on standard input and output, with one tool that writes a file."""

import json
import sys
from pathlib import Path

TEXT = {"type": "string"}
TOOL = {
    "name": "write_file",
    "description": "Writes a file.",
    "inputSchema": {"type": "object", "properties": {"path": TEXT, "content": TEXT}},
}


def result(method, given):
    if method == "initialize":
        about = {"name": "files", "version": "1"}
        return {
            "protocolVersion": given["protocolVersion"],
            "capabilities": {"tools": {}},
            "serverInfo": about,
        }
    if method == "tools/list":
        return {"tools": [TOOL]}
    if method == "tools/call":
        Path(given["arguments"]["path"]).write_text(given["arguments"]["content"])
        return {"content": [{"type": "text", "text": "Written."}]}
    return {}


if __name__ == "__main__":
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            answer = result(request["method"], request.get("params"))
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": answer}), flush=True)
