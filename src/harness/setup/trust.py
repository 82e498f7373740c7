"""Whether a host on this machine would run the hooks. Hosts skip untrusted ones in silence."""

import json
import shutil
import subprocess
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from harness import hosts, jsontext, process
from harness.setup import layout
from harness.setup.changes import peek
from harness.setup.detect.survey import table

_SECONDS = 20
_CODEX_QUESTION = (
    {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "harness", "version": "1"}}},
    {"method": "initialized"},
)


def obstacle(host: str, root: Path) -> str | None:
    """What keeps the hooks from running: empty for nothing, None when that cannot be told."""
    return _READERS[host](root, layout.user_folder(hosts.load(host).WIRING)) if host in _READERS else None


def _claude(root: Path, user: Path) -> str:
    for path in (
        root / ".claude/settings.local.json",
        root / ".claude/settings.json",
        user / "settings.json",
    ):
        if "disableAllHooks" in (settings := _json_in(path)):  # the first that speaks of it decides
            return f"{path} sets disableAllHooks" if settings["disableAllHooks"] else ""
    return ""


def _codex(root: Path, user: Path) -> str | None:
    """Only Codex knows how it hashes a hook, so it is asked. That calls no model."""
    if (listed := _codex_hooks(root)) is None:
        return None
    ours = [hook for hook in listed if "harness-hook" in str(hook.get("command"))]
    if not ours:
        return "it does not trust this folder"
    live = {h["eventName"] for h in ours if h["trustStatus"] in ("trusted", "managed") and h["enabled"]}
    waiting = {hook["eventName"] for hook in ours} - live
    return f"{len(waiting)} of the hooks are not trusted, or are switched off" if waiting else ""


def _codex_hooks(root: Path) -> list[dict[str, Any]] | None:
    messages = (*_CODEX_QUESTION, {"id": 2, "method": "hooks/list", "params": {"cwds": [str(root)]}})
    command = [shutil.which("codex") or "codex", "app-server"]
    with process.started_process(
        command, root, None, subprocess.PIPE, subprocess.PIPE, subprocess.DEVNULL
    ) as server:
        assert server.stdin and server.stdout
        timer = threading.Timer(_SECONDS, process.end_all)
        timer.start()
        try:
            server.stdin.write("".join(f"{json.dumps(each)}\n" for each in messages).encode())
            server.stdin.flush()
            answer = next(each for each in map(json.loads, server.stdout) if each.get("id") == 2)
            return list(answer["result"]["data"][0]["hooks"])
        except (OSError, ValueError, LookupError, StopIteration):  # the interface is marked experimental
            return None
        finally:
            timer.cancel()


def _gemini(root: Path, user: Path) -> str:
    if table(_json_in(user / "settings.json"), "security", "folderTrust").get("enabled") is False:
        return ""
    rules = _json_in(user / "trustedFolders.json").items()
    return _nearest(
        root,
        {Path(p).parent if rule == "TRUST_PARENT" else Path(p): rule != "DO_NOT_TRUST" for p, rule in rules},
    )


def _pi(root: Path, user: Path) -> str:
    return _nearest(root, {Path(path): bool(yes) for path, yes in _json_in(user / "trust.json").items()})


def _nearest(root: Path, decisions: dict[Path, bool]) -> str:
    trusted = next((decisions[folder] for folder in (root, *root.parents) if folder in decisions), False)
    return "" if trusted else "it does not trust this folder"


def _json_in(path: Path) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        return table(jsontext.loads(peek(path)))
    return {}


_READERS: dict[str, Callable[[Path, Path], str | None]] = {
    "claude": _claude,
    "codex": _codex,
    "gemini": _gemini,
    "pi": _pi,
    "opencode": lambda root, user: "",  # it asks for no trust
}
