"""Reads Python, JavaScript, PowerShell and their like by pattern, which sees less than a parser would."""

import re
import shlex
import sys

from harness.security.alerts import Call, Reading, Sign, line_at

EVALUATES = re.compile(
    r"(?<![\w.$'\"-])(?:(?:exec|eval|Function|execSync)\(|eval[ ][\w$]|(?i:iex|invoke-expression)[ (]+[$(\w])"
    r"|\.then\(eval\)|\b(?:vm\.run\w+|os\.system)\(|\|\s*(?i:iex|invoke-expression)\s*(?:$|[;)}])",
    re.MULTILINE,
)
_SOURCES = {
    "download-and-run": r"\b(?:urlopen|(?:requests|httpx|axios|https?)\.get|fetch|DownloadString|URI\.open)\("
    r"|Net::HTTP|\b(?i:iwr|irm|invoke-webrequest|invoke-restmethod) |file_get_contents\(.http",
    "decode-and-run": r"\b(?:b(?:32|64|85)decode|atob|fromhex|unhexlify|decompress|(?i:FromBase64String)"
    r"|decode64|decode_base64|base64_decode|fromCharCode|marshal\.loads)\("
    r"|, ?['\"](?:base64|hex|rot.?13)['\"]\)",
}
_HAS_SUFFIX = re.compile(r"\.[cm]?[jt]s$")
_CONNECTS = r"\.connect\(|create_connection\(|fsockopen\(|TCPSocket\.|\bsockaddr_in\(|Sockets\.TCPClient"
_GIVES_SHELL = r"\bdup2\(|pty\.spawn\(|\bsh -i\b|\.pipe\(\w+\.stdin\)|/dev/(?:tcp|udp)/"
_LITERAL = r"""(?:"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|`[^`]*`)"""
_STARTS_COMMAND = (
    r"(?:\b(?:system|[pP]open|subprocess\.\w+|check_(?:call|output)|exec(?:File)?(?:Sync)?|spawn(?:Sync)?|execa)"
    rf"\(|\$(?=`))(?P<words>(?:[\s,\[]*f?{_LITERAL})+)"
)


def read(text: str) -> tuple[Reading, list[tuple[int, str]]]:
    """What the program does itself, and the shell commands that it starts, each with its line."""
    code = re.sub(r"(?m)^[ \t]*(?:#|//|/?\* ).*", "", text)
    reading = Reading(calls=[Call(path) for path in _imports(code)])
    if EVALUATES.search(code):
        for kind, source in _SOURCES.items():
            reading.signs += _evaluated(code, kind, source)
    if re.search(_CONNECTS, code) and (found := re.search(_GIVES_SHELL, code)):
        line = line_at(code, found.start())
        reading.signs.append(Sign("reverse-shell", "high", code.split("\n")[line - 1], line))
    starts = re.finditer(_STARTS_COMMAND, code)
    return reading, [(line_at(code, found.start()), _command(found["words"])) for found in starts]


def _imports(code: str) -> list[str]:
    """The files that the program may load from its own folder."""
    relative = re.findall(r"(?:require\(|from |import )['\"](\.[^'\"]+)", code)
    paths = [
        path + end for path in relative for end in ([""] if _HAS_SUFFIX.search(path) else [".js", ".ts"])
    ]
    modules = re.findall(r"(?m)^\s*(?:from|import) \.?([a-z_][\w.]*)(?: import | as |$)", code)
    own = (name for name in modules if name.partition(".")[0] not in sys.stdlib_module_names)
    return paths + [f"./{name.replace('.', '/')}.py" for name in own]


def _evaluated(code: str, kind: str, source: str) -> list[Sign]:
    """Lines that evaluate something from `source`, directly or through the names that it was given."""
    signs = []
    names: set[str] = set()
    for number, line in enumerate(code.split("\n"), 1):
        for statement in line.split(";"):
            used = names.intersection(re.findall(r"(?<![\w.])\w+", re.sub(_LITERAL, "", statement)))
            if used or re.search(source, statement):
                if EVALUATES.search(statement):
                    signs.append(Sign(kind, "high", line, number))
                names.update(re.findall(r"^\s*(?:const |let |var |\$)?(\w+) ?=[^=]", statement))
                names.update(re.findall(r"^\s*with .* as (\w+):", statement))
    return signs


def _command(literals: str) -> str:
    words = [re.sub(r"""\\(["'])""", r"\1", literal[1:-1]) for literal in re.findall(_LITERAL, literals)]
    return words[0] if len(words) == 1 else shlex.join(words)
