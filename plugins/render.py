"""Writes the plugin and its two marketplace files from the program's own skills, roles and hooks.

Run `python plugins/render.py` after changing one of those. A test fails until you do.
"""

import json
import shutil
import tomllib
from pathlib import Path

from harness import files, hosts
from harness.hosts.protocol import hook_commands
from harness.interview import skills

ROOT = Path(__file__).resolve().parent.parent
PLUGIN = "plugins/harness"
OWNER = {"name": "The harness contributors"}
MISSING = (
    "The harness plugin needs the harness program, which is not on PATH. It is on no package index. "
    "Install it from where the plugin came from: uv tool install PATH, or uv tool install git+URL"
)


def hooks(host: str) -> object:
    """The entries that `init` writes, under another level's name, so that only one copy acts."""
    notice = {
        "systemMessage": MISSING,
        "hookSpecificOutput": {"hookEventName": "SessionStart", "additionalContext": MISSING},
    }
    events = json.loads(json.dumps(hosts.load(host).WIRING.settings["hooks"]))
    for event, groups in events.items():
        otherwise = f"{{ echo '{json.dumps(notice)}'; exit 0; }}" if event == "SessionStart" else "exit 0"
        for handler in (each for group in groups for each in group["hooks"]):
            handler |= hook_commands(host, "plugin")
            handler["command"] = f"command -v harness-hook >/dev/null || {otherwise}; {handler['command']}"
    return {"hooks": events}


def render() -> dict[str, str]:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    about = {"name": "harness", "description": project["description"]}
    manifest = about | {"version": project["version"], "author": OWNER, "license": project["license"]}
    documents = {
        ".claude-plugin/marketplace.json": about
        | {"owner": OWNER, "plugins": [about | {"source": f"./{PLUGIN}"}]},
        ".agents/plugins/marketplace.json": {
            "name": "harness",
            "plugins": [{"name": "harness", "source": {"source": "local", "path": f"./{PLUGIN}"}}],
        },
    }
    for host in ("claude", "codex"):
        documents[f"{PLUGIN}/.{host}-plugin/plugin.json"] = manifest | {"hooks": f"./hooks/{host}.json"}
        documents[f"{PLUGIN}/hooks/{host}.json"] = hooks(host)
    # Codex reads the same skills, and passes over Claude Code's keys and the agents.
    pages = {
        path.replace(".claude", PLUGIN, 1): text for path, text in skills.render("claude", user=True).items()
    }
    return pages | {path: json.dumps(value, indent=2) + "\n" for path, value in documents.items()}


if __name__ == "__main__":
    shutil.rmtree(ROOT / PLUGIN, ignore_errors=True)
    for path, text in render().items():
        files.write(ROOT / path, text)
