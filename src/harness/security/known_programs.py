"""What well-known programs do with their arguments. Each function takes the words of one command."""

import json
import re

from harness.security.alerts import Call, Severity, line_at

LOOPBACK = re.compile(r"(?:^|/)(?:localhost|127(?:\.\d+){3}|\[?::1\]?)(?:$|[:/])")
STARTS_UP = re.compile(
    r"Launch(?:Agents|Daemons)|/etc/cron|/spool/cron|systemd/(?:user|system)|\.config/autostart"
    r"|authorized_keys|(?:^|/)\.(?:bashrc|zshrc|zshenv|(?:bash_|z)?profile)$"
)
# Programs that run the rest of their words, each with those of its options that take a value.
_WRAPPERS = {
    **dict.fromkeys(
        ("nohup", "setsid", "time", "builtin", "busybox", "stdbuf", "command", "bunx", "wsl"), ""
    ),
    **dict.fromkeys(("sudo", "doas"), "-u -g"),
    **dict.fromkeys(("uv run", "poetry run", "pipenv run"), "--with --python --project --directory -p"),
    "env": "-u -C",
    "exec": "-a",
    "nice": "-n",
    "timeout": "-s -k",
    "xargs": "-I -n -P",
    "npx": "-p",
}
# Each interpreter's language, and the option that takes code.
_INTERPRETERS = {
    r"(?:ba|z|da|k|a|c|tc|fi)?sh|source|\.|su": ("shell", r"-[a-zA-Z]*c[a-z]*"),
    r"cmd": ("shell", r"/[cCkK]"),
    r"python[\d.]*|py|pypy3?": ("python", r"-[A-Za-z]*c"),
    r"node|nodejs|bun|deno|tsx|ts-node": ("javascript", r"-p?e|-p|--eval|--print|eval"),
    r"perl|ruby|lua|rscript": ("other", r"-[a-z]*[eE]"),
    r"php": ("other", r"-r"),
    r"pwsh|powershell|iex|invoke-expression": ("powershell", r"(?i)-c(?:om\w*)?"),
}
_TAKES_VALUE = r"[-+][a-z]*o|-[WX]|--require|--import|(?i:-ex\w*|-ep|-w\w*)"
_NETCAT = r"nc|ncat|netcat|nc\.\w+|socat|telnet"
_DOWNLOADERS = ("curl", "wget", "fetch", "http", "https", "xh", "aria2c", "iwr", "irm", "invoke-webrequest")
_DECODES = (
    r"(?:base(?:32|64|nc)|openssl) (?:.* )?(?:-[a-z]*[dD][a-z]*|--decode)\b|xxd (?:.* )?-\w*r"
    r"|(?:uudecode|rev|gunzip|zcat|bzcat|xzcat)\b|(?:gzip|xz|bzip2) -\w*d|tr .*(?i:n-za-m)"
    r"|(?:printf|echo) .*(?:\\x\w\w|\\\d{3}){4}|(?:python|node|perl|ruby).*(?:b64decode|atob|base64)"
)
_PERSISTS = (
    r"crontab(?! (?:-u \S+ )?-[lr]\b)|launchctl (?:load|bootstrap|submit|enable)|systemctl .*\benable\b"
    r"|(?i:schtasks .*/create|reg add .*CurrentVersion.?Run)|at (?:now|-f)"
)

FIRST_TARGET = "*"  # what a bare `make` runs


def name_of(word: str) -> str:
    return word.replace("\\", "/").rpartition("/")[2].lower().removesuffix(".exe")


def program_index(words: list[str]) -> int:
    """Where the real program stands, after `sudo`, `env` and their like."""
    at = 0
    while at < len(words):
        pair = " ".join(words[at : at + 2])
        wrapper = pair if pair in _WRAPPERS else name_of(words[at])
        if wrapper not in _WRAPPERS:
            break
        if pair in ("command -v", "command -V"):
            return len(words)
        at += len(wrapper.split())
        while at < len(words) and re.match(r"-|\w+=|[\d.]+[smh]?$", words[at]):
            at += 1 + (words[at] in _WRAPPERS[wrapper].split())
    return at


def code_of(words: list[str]) -> tuple[str, str, int]:
    """An interpreter's language, how it gets its code (`inline`, `file`, `stdin`), and which word that is."""
    name = name_of(words[0])
    if name == "eval" and len(words) > 1:
        return "shell", "inline", 1
    interpreter = next((each for names, each in _INTERPRETERS.items() if re.fullmatch(names, name)), None)
    if not interpreter:
        return "", "", 0
    language, code_option = interpreter
    at = 1
    while at < len(words):
        word = words[at]
        if re.fullmatch(code_option, word):
            if words[at + 1 : at + 2] in ([], ["-"]):
                break
            return language, "inline", at + 1
        if word in ("-m", "--version", "-n"):
            return "", "", 0
        if word in ("-", "/dev/stdin") or (language == "shell" and re.fullmatch("-[a-z]*s[a-z]*", word)):
            break
        if not word.startswith(("-", "+")) and word != "run":
            return language, "file", at
        at += 2 if re.fullmatch(_TAKES_VALUE, word) else 1
    return language, "stdin", 0


def _line(words: list[str]) -> str:
    return " ".join([name_of(words[0]), *words[1:]])


def produces(words: list[str]) -> set[str]:
    """The alerts that running this command's output would raise."""
    if name_of(words[0]) in _DOWNLOADERS:
        return {"download-and-run"}
    return {"decode-and-run"} if re.match(_DECODES, _line(words)) else set()


def files_written(words: list[str]) -> list[str]:
    name = name_of(words[0])
    if name == "tee":
        return words[1:]
    if name in ("cp", "mv", "ln", "install"):
        return words[-1:]
    if name not in (*_DOWNLOADERS, "base64", "openssl"):
        return []
    option = "-[a-zA-Z]*O" if name == "wget" else "-[a-zA-Z]*o"
    named = re.findall(rf" (?:{option} ?|--output(?:-document)?[ =]|-out )(?!ut )(\S+)", _line(words))
    if named or (name != "wget" and not re.search(r" (?:-[a-zA-Z]*O|--remote-name)", _line(words))):
        return named
    return [word.partition("?")[0].rpartition("/")[2] for word in words if "://" in word]


def calls(words: list[str]) -> list[Call]:
    """The scripts and tasks of the repository that this command may run."""
    name = name_of(words[0])
    operands = [word for word in words[1:] if not re.match(r"-|\w+=|run(?:-script)?$", word)]
    if name in ("npm", "pnpm", "yarn", "bun") and operands:
        script = {"i": "install", "ci": "install"}.get(operands[0], operands[0])
        return [Call("package.json", entry=script)]
    if name == "make":
        return [Call("Makefile", entry=target) for target in operands or [FIRST_TARGET]]
    return [Call(words[0])] if re.search(r"/|\.(?:py|[jt]s|sh)$", words[0]) else []


def judge(words: list[str], statement: str) -> tuple[str, Severity] | None:
    """What one command does by itself. `statement` holds it, with any here-document."""
    name, line = name_of(words[0]), _line(words)
    if re.match(_PERSISTS, line):
        return "persistence", "high"
    if name == "osascript":
        return "osascript", _applescript_severity(statement if "<<" in statement else line)
    if re.fullmatch(_NETCAT, name):
        if re.search(r"(?i) (?:-[a-z]*e|--(?:sh-)?exec)\b| -c .*sh\b| (?:exec|system):", line):
            return "reverse-shell", "high"
        return "netcat", "low" if re.search(r" -\w*z", line) else "medium"
    if name in ("pwsh", "powershell") and re.search(r"(?i) -(?:e|ec|en\w*) ", line):
        return "decode-and-run", "high"
    if (name in ("deno", "uv") and re.search(r" run (?:-\S+ )*https?://", line)) or "://" in words[0]:
        return "download-and-run", "high"
    return None


def _applescript_severity(script: str) -> Severity:
    if re.search(r"(?i)do shell script|hidden answer|administrator privileges|login item", script):
        return "high"
    return "low" if re.search(r"display (?:notification|alert)|\bbeep\b", script) else "medium"


def is_shell_relay(pipeline: str) -> bool:
    """Whether a pipeline holds both a raw connection and a shell that reads its input."""
    stages = [stage.split() for stage in re.sub(r"\d?[<>]&? ?\S+", "", pipeline).split("|") if stage.strip()]
    connects = any(re.fullmatch(_NETCAT, name_of(words[0])) or "s_client" in words for words in stages)
    return connects and any(code_of(words)[:2] == ("shell", "stdin") for words in stages)


def task_commands(file_name: str, text: str, entry: str) -> list[tuple[int, str]]:
    """The commands behind `npm run NAME` or `make NAME`, each with its line. Raises ValueError."""
    return _npm_scripts(text, entry) if file_name == "package.json" else _make_recipe(text, entry)


def _npm_scripts(text: str, name: str) -> list[tuple[int, str]]:
    scripts = re.finditer(rf'"(?:pre|post)?{re.escape(name)}"\s*:\s*("(?:\\.|[^"\\])*")', text)
    return [(line_at(text, found.start()), json.loads(found[1], strict=False)) for found in scripts]


def _make_recipe(text: str, target: str) -> list[tuple[int, str]]:
    name = r"\w[\w-]*" if target == FIRST_TARGET else re.escape(target)
    rule = re.search(rf"(?m)^{name} *:(?!=)(.*)\n((?:\t.*\n?)*)", text)
    if not rule:
        return []
    prerequisites = f"make {rule[1]}" if rule[1].strip() else ""
    recipe = re.sub(r"(?m)^\t[@+-]*", "", rule[2]).replace("$$", "$")
    return [(line_at(text, rule.start()), f"{prerequisites}\n{recipe}")]
