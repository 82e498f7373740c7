"""The pinned hosts: how each is installed, and the settings that point it at the scripted model."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from filelock import FileLock

CACHE = Path(__file__).resolve().parents[2] / ".scratch" / "hosts"
PACKAGES = {
    "claude": ["@anthropic-ai/claude-code@2.1.358"],
    "codex": ["@openai/codex@0.177.4"],
    "gemini": ["@google/gemini-cli@0.72.0"],
    "opencode": ["opencode-ai@1.19.5"],
    "opencode2": ["@opencode/cli@2.2.5"],
    "pi": ["@earendil-works/pi-coding-agent@1.11.0", "node@22.24.0"],
}
PROGRAMS = {"claude", "codex", "gemini", "opencode", "pi", "cursor-agent"}
KEY = "dummy-key"


def install(name, environment):
    """The folder that holds the host's program."""
    folder = CACHE / f"{name}-{PACKAGES[name][0].rpartition('@')[2]}"
    CACHE.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not (folder / "installed").exists():
            _npm_install(name, folder, environment)
            (folder / "installed").touch()
    return folder / "node_modules" / ".bin"


def _npm_install(name, folder, environment):
    npm = shutil.which("npm", path=environment["PATH"])
    if not npm:
        give_up = pytest.fail if environment.get("CI") else pytest.skip
        give_up(f"npm is needed to install the real {name}, and is not on PATH")
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    (folder / "package.json").write_text('{"private": true}')
    command = [npm, "install", "--no-package-lock", "--no-audit", "--no-fund", *PACKAGES[name]]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, f"npm could not install {name}:\n{done.stderr}"


def path_without_hosts(path, scratch):
    """PATH with the developer's own hosts hidden: a folder that holds one becomes links to the rest."""
    folders = []
    for index, folder in enumerate(map(Path, path.split(os.pathsep))):
        if any((folder / program).exists() for program in PROGRAMS):
            (links := scratch / f"path{index}").mkdir()
            for file in folder.iterdir():
                if file.name not in PROGRAMS:
                    (links / file.name).symlink_to(file)
            folder = links
        folders.append(str(folder))
    return os.pathsep.join(folders)


def settings(name, url):
    """The host's environment, and its files in the home folder."""
    return {"claude": _claude, "codex": _codex, "gemini": _gemini, "opencode": _opencode, "pi": _pi}[
        name.removesuffix("2")
    ](url)


def _claude(url):
    off = ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_AUTOUPDATER", "DISABLE_TELEMETRY")
    return {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": KEY, **dict.fromkeys(off, "1")}, {}


def _codex(url):
    # Tests live under /tmp, which the sandbox would otherwise leave open.
    config = f"""\
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
sandbox_workspace_write.exclude_slash_tmp = true

[model_providers.scripted]
name = "scripted"
base_url = "{url}/v1"
env_key = "SCRIPTED_API_KEY"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0
"""
    return {"SCRIPTED_API_KEY": KEY}, {".codex/config.toml": config}


def _gemini(url):
    config = {
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False, "maxAttempts": 1},
        "model": {"name": "gemini-2.5-pro"},
        "privacy": {"usageStatisticsEnabled": False},
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "telemetry": {"enabled": False},
    }
    return {"GEMINI_API_KEY": KEY, "GOOGLE_GEMINI_BASE_URL": url}, {
        ".gemini/settings.json": json.dumps(config)
    }


def _opencode(url):
    model = {"limit": {"context": 100_000, "output": 4000}, "cost": {"input": 1, "output": 5}}
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{url}/v1", "apiKey": KEY},
        "models": {"small": model, "large": model, "gpt-5": model},
    }
    config = {
        "autoupdate": False,
        "share": "disabled",
        "model": "scripted/small",
        "provider": {"scripted": provider},
    }
    off = ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD")
    env = {f"OPENCODE_DISABLE_{each}": "1" for each in off} | {"npm_config_offline": "true"}
    return env, {".config/opencode/opencode.json": json.dumps(config)}


def _pi(url):
    cost = {"input": 1, "output": 5, "cacheRead": 0, "cacheWrite": 0}
    models = [
        {"id": name, "contextWindow": 100_000, "maxTokens": 4000, "cost": cost} for name in ("small", "large")
    ]
    provider = {"baseUrl": f"{url}/v1", "api": "openai-completions", "apiKey": KEY, "models": models}
    config = {
        "defaultProvider": "scripted",
        "defaultModel": "small",
        "enableInstallTelemetry": False,
        "retry": {"enabled": False},
        "compaction": {"keepRecentTokens": 1},
    }
    return {"PI_OFFLINE": "1", "PI_SKIP_VERSION_CHECK": "1"}, {
        ".pi/agent/models.json": json.dumps({"providers": {"scripted": provider}}),
        ".pi/agent/settings.json": json.dumps(config),
    }
