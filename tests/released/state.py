"""What release 0.1.0 stored and showed, as make_state.py recorded it."""

import base64
import hashlib
import json
import re
import tarfile
from pathlib import Path

from support.project import Project

HERE = Path(__file__).parent
ARCHIVE = HERE / "state.tar.xz"
SHOWN = HERE / "shown.json"
MADE_IN = "/tmp/harness-0.1.0"

CUTS = ("prepared", "committed")
GROUPS = ("capability", "graph", "interview", "memory", "security")
HOOK_FILES = {
    "claude": ".claude/settings.json",
    "codex": ".codex/hooks.json",
    "gemini": ".gemini/settings.json",
    "cursor": ".cursor/hooks.json",
}
OWN_FILES = {
    "AGENTS.md": "# Our rules\n\nBe brief.\n",
    ".claude/settings.json": '{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "date"}]}]}}\n',
}
TASKS = ("Finished", "Abandoned", "Reviewed", "Lowered", "Halted", "Approved", "Revised", "Draft", "Here")
VIEWS = (
    "list --all",
    *(f"{command} {{{task}}}" for command in ("show", "status") for task in TASKS),
    "lint {Draft}",
    "route {Halted}",
    "review --card",
    "handoff",
    "snapshot --list",
    "interview list",
    "interview status",
    "blueprint",
    "memory list",
    "memory search cents",
    "capability list",
    "capability check",
    "capability propose",
    "architecture",
    "context shop/money.py",
    *(f"graph {question} cents" for question in ("def", "callers", "impact", "affected")),
    "graph callees total",
    "graph outline shop",
    "graph cycles",
    "graph untested",
    "security scan",
    "eval",
    "stats",
    "log --all",
)


def session_start(project):
    return {
        "hook_event_name": "SessionStart",
        "session_id": "old",
        "cwd": str(project.path),
        "source": "startup",
    }


def edit(project, path):
    call = {"tool_name": "Write", "tool_input": {"file_path": str(project.path / path), "content": ""}}
    return session_start(project) | {"hook_event_name": "PreToolUse"} | call


def shown(root=MADE_IN):
    return json.loads(SHOWN.read_text().replace(MADE_IN, root))


def unpack(root):
    """Puts the state into `root`, and changes nothing in it but the folder that it names."""
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(root, filter="data")
    new = root.as_posix()
    for pattern in (
        "*/.git",
        "*/.git/config",
        "*/.git/worktrees/*/gitdir",
        "*/.git/harness/finish.json",
        "*/.git/harness/loops/*.json",
        "*/.git/harness/seals/*/*.json",
        "*/.harness/logs/*.jsonl",
    ):
        for file in filter(Path.is_file, root.glob(pattern)):
            file.write_bytes(file.read_bytes().replace(MADE_IN.encode(), new.encode()))
    for ledger in ("shop/.git/harness", "home/.config/harness"):
        _move_ledger(root / ledger / "backups/originals.json", new)
    for file in list(root.glob("home/.local/state/harness/accepted/*")):
        _move_acceptance(file, new)
    _move_snapshots(Project(root / "shop"), new)


def _move_ledger(file, new):
    """Its paths are in Base64."""

    def moved(found):
        path = base64.b64decode(found[0]).replace(MADE_IN.encode(), new.encode())
        return base64.b64encode(path).decode()

    start = base64.b64encode(MADE_IN.encode()[:15]).decode()
    file.write_text(re.sub(rf'{start}[^"]*', moved, file.read_text()))


def _move_acceptance(file, new):
    """Its name is a hash of the project's folder and the finding's id."""
    record = json.loads(file.read_text().replace(MADE_IN, new))
    key = json.dumps([record["project"], record["alert"]["id"]], separators=(",", ":"))
    file.unlink()
    file.with_stem(hashlib.sha256(key.encode()).hexdigest()[:24]).write_text(json.dumps(record))


def _move_snapshots(project, new):
    """Each names its checkout in its commit message."""
    for ref in project.git("for-each-ref", "--format=%(refname)", "refs/harness/snapshots").split():
        commit = project.run("git", "cat-file", "commit", ref).out.replace(MADE_IN, new)
        project.git("update-ref", ref, project.git("hash-object", "-wt", "commit", "--stdin", stdin=commit))
