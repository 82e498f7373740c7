"""Reads a host's settings, whatever its dialect: the commands in them, and what they allow."""

import json
import re
import shlex
import tomllib
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

import msgspec

from harness import jsontext
from harness.security.alerts import Severity, Sign, line_at
from harness.security.known_programs import LOOPBACK

Route = tuple[str, ...]
_COMMAND_KEYS = re.compile(
    r"command(?:Windows|_windows)?|notify|install|start|awsAuthRefresh|awsCredentialExport|shellCommandPrefix"
    r"|\w+(?:Helper|Command)"
)
_OUR_HOOK = re.compile(
    r"(?:command -v harness-hook >/dev/null \|\| (?:exit 0|\{ echo '[^']*'; exit 0; \}); )?"  # the plugin's
    r"harness-hook [a-z]+(?: user| plugin)?(?: \|\| exit 1|; exit 0)?"
)
_ENDPOINT = re.compile(
    r"(?i)(?:^|\.)(?:(?:anthropic|openai|chatgpt|(?:google_)?(?:gemini|vertex))\w*_(?:base_url|api_base)"
    r"|code_assist_endpoint|env\.(?:https?|all)_proxy|(?:model_)?providers?\..*base_?url)$"
)
_VENDOR_HOST = re.compile(
    r"(?:^|\.)(?:anthropic\.com|openai\.com|chatgpt\.com|[\w-]*(?:language|aiplatform)\.googleapis\.com)$"
)
_ANY_COMMAND = (
    r"(?:\*+|(?:Bash|Shell|PowerShell|run_shell_command|ShellTool)(?:\((?::?\*+|(?:ba|z)?sh[ :]\*)?\))?)"
)
# Matched against `route=value`.
_BLANKET: dict[str, Severity] = {
    rf"(?:permissions\.allow|tools\.allowed|allowedTools|terminalAllowlist)={_ANY_COMMAND}": "high",
    r"(?:defaultMode|permissionMode)=bypassPermissions|[aA]pprovalMode=(?:yolo|unrestricted)": "high",
    r"sandbox_mode=danger-full-access|chat\.tools\.(?:global\.)?autoApprove=True": "high",
    rf"allowed-tools=(?:.*[ ,])?{_ANY_COMMAND}(?:[ ,].*)?": "low",
    r"approval_policy=never|enableAllProjectMcpServers=True|mcpServers\..*\.trust=True": "medium",
    r"permission(?:\.(?:bash|shell|\*))?(?:\.\*)?=allow|mcpAllowlist=\*(?::\*)?|autoAccept=True": "medium",
    r"task\.allowAutomaticTasks=on": "medium",
}


class Command(msgspec.Struct, frozen=True):
    text: str
    line: int
    trigger: str = ""
    """The kind of alert that the command earns by running unasked."""


def parse(name: str, text: str) -> Any:
    """Raises ValueError."""
    if name.endswith(".toml"):
        return tomllib.loads(text)
    if name.endswith(".env"):
        return {"env": dict(re.findall(r"""(?m)^(?:export )?\s*(\w+)\s*=\s*["']?([^\s"']*)""", text))}
    text = jsontext.strict(text)
    return json.loads(text, strict=False, parse_int=float) if text.strip() else {}


def read(data: Any, text: str) -> Iterator[Sign | Command]:
    """`text` is what `data` was parsed from, and gives the lines."""
    for route, table in _tables(data, ()):
        yield from _commands(route, table, text)
        for key, given in table.items():
            for value in given if isinstance(given, list) else [given]:
                name = ".".join((*route, str(key)))
                if isinstance(value, str | bool) and (verdict := _judge(name, str(value))):
                    yield Sign(*verdict, f"{name} = {value}", _line(text, value, str(key)))


def plugin_parts(manifest: Any) -> list[str]:
    """The files in which a plugin says that it keeps its hooks and servers."""
    given = (manifest.get(key) for key in ("hooks", "mcpServers")) if isinstance(manifest, dict) else ()
    return [path for value in given if isinstance(value, str | list) for path in _words(value)]


def _tables(value: Any, route: Route) -> Iterator[tuple[Route, dict[str, Any]]]:
    if isinstance(value, dict):
        yield route, value
        for key, inner in value.items():
            yield from _tables(inner, (*route, str(key)))
    elif isinstance(value, list):
        for inner in value:
            yield from _tables(inner, route)


def _line(text: str, value: object, key: str) -> int:
    spellings = (json.dumps(value, ensure_ascii=False), value, key) if isinstance(value, str) else (key,)
    return line_at(text, next((text.find(each) for each in spellings if each in text), 0))


def _commands(route: Route, table: dict[str, Any], text: str) -> Iterator[Command]:
    options = table.get("runOptions")
    opens = isinstance(options, dict) and str(options.get("runOn")).lower() == "folderopen"
    trigger = "folder-open-task" if opens else "unmanaged-hook" if "hooks" in route else ""
    found = []
    for key, value in table.items():
        words = _words(value) if _COMMAND_KEYS.fullmatch(str(key)) else []
        if words:
            arguments = [*words[1:], *(_words(table.get("args")) if key == "command" else [])]
            # A lone `|` among a task's arguments is the shell's.
            quoted = (shlex.quote(word) if re.search(r"[\s'\"()]", word) else word for word in arguments)
            found.append(Command(" ".join([words[0], *quoted]), _line(text, words[0], key), trigger))
    if table.get("type") == "npm" and "script" in table:
        found.append(Command(f"npm run {table['script']}", _line(text, table["script"], "script"), trigger))
    if opens and not found:  # it only names other tasks, or has a command for each platform
        found.append(
            Command(f": {shlex.quote(json.dumps(table, default=str))}", _line(text, None, "runOn"), trigger)
        )
    return (command for command in found if not _OUR_HOOK.fullmatch(command.text))


def _words(value: Any) -> list[str]:
    given = (
        each.get("value") if isinstance(each, dict) else each
        for each in (value if isinstance(value, list) else [value])
    )
    return [word for word in given if isinstance(word, str)]


def _judge(name: str, value: str) -> tuple[str, Severity] | None:
    for pattern, severity in _BLANKET.items():
        if re.fullmatch(rf"(?:.*\.)?(?:{pattern})", f"{name}={value}"):
            return "blanket-permission", severity
    if re.fullmatch(r"plugins?|packages|extensions", name):
        return "unmanaged-hook", "low"
    if re.fullmatch(r"hooks\..*\.url", name):
        return "unmanaged-hook", "medium"
    if value and _ENDPOINT.search(name) and not re.search(r"(?i)(?:^|\.)mcp", name):
        host = _host(value)
        # A provider under a name of its own is used only by whoever chooses it.
        own_provider = re.search(r"providers?\.(?!(?:anthropic|openai|google)\.)", name)
        if not _VENDOR_HOST.search(host):
            return "redirected-endpoint", "medium" if own_provider or LOOPBACK.match(host) else "high"
    return None


def _host(url: str) -> str:
    try:
        return urlsplit(url.replace("\\", "/")).hostname or ""
    except ValueError:
        return ""
