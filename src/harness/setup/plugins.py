"""Installing the advised plugins through the host's own command."""

import shutil
from pathlib import Path

from harness import process
from harness.setup.advice import LANGUAGE_SERVERS, MARKETPLACE

_SECONDS = 180
_MARKETPLACE_SOURCE = "anthropics/claude-plugins-official"


def install(*, dry_run: bool) -> list[str]:
    """Claude Code's plugin for each language server that is on PATH. Gives what happened."""
    if not (claude := shutil.which("claude")):
        return ["No plugin was installed: the advised ones are Claude Code's, which is not on PATH."]
    servers = dict(LANGUAGE_SERVERS.values())
    plugins = [f"{name}@{MARKETPLACE}" for name, program in servers.items() if shutil.which(program)]
    if not plugins:
        return [
            f"No plugin was installed. Each needs its language server on PATH: {', '.join(servers.values())}."
        ]
    if dry_run:
        return [f"Would run: claude plugin install {plugin} --scope user" for plugin in plugins]
    if MARKETPLACE not in _ask(claude, "marketplace", "list")[1]:
        is_added, said = _ask(claude, "marketplace", "add", _MARKETPLACE_SOURCE)
        if not is_added:
            return [
                f"No plugin was installed, as Claude Code could not add {_MARKETPLACE_SOURCE}: {said[-300:]}"
            ]
    results = {plugin: _ask(claude, "install", plugin, "--scope", "user") for plugin in plugins}
    return [
        f"Installed the plugin {plugin}."
        if is_done
        else f"Claude Code did not install {plugin}: {said[-300:]}"
        for plugin, (is_done, said) in results.items()
    ]


def _ask(claude: str, *arguments: str) -> tuple[bool, str]:
    with process.scratch() as scratch:
        done = process.run([claude, "plugin", *arguments], Path.home(), scratch / "output", seconds=_SECONDS)
        return done.ok, (scratch / "output").read_text(encoding="utf-8", errors="replace").strip()
