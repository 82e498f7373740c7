"""The members of an npm, pnpm, Yarn or Bun workspace, and the scripts that a command runs in a tree."""

import json
import posixpath
import re
import shlex
from collections.abc import Iterable
from typing import Any

from harness import globs
from harness.ecosystems.survey import table
from harness.ecosystems.tree_text import TreeText

_EVERY_MEMBER = (
    r"npm (run )?test( --workspaces| -ws| --ws)( --if-present)?"
    r"|npm (--workspaces|-ws) (run )?test( --if-present)?"
    r"|pnpm( --no-bail)? (-r|--recursive)( --(no-bail|parallel|stream|if-present))* (run )?test"
    r"|yarn workspaces (foreach( -[Aptvi]+| --(all|topological|parallel|verbose))* )?run test"
    r"|bun (run )?--filter ['\"]\*['\"] test"
    r"|(?P<turbo>((npx --no-install|pnpm exec|(yarn|bun) run) )?turbo (run )?test( --continue)?)"
)
_CALL = (
    r"(?P<tool>npm|pnpm|yarn|bun(?! test))"
    r"(?: (?:-r|--recursive|--no-bail|workspaces|foreach|--all|--topological|run|--filter[= ]\S+))*"
    r" (?P<name>(?!exec\b)\w[\w:.-]*)(?P<rest>( [^&|;]*)?)"
)


def members(manifest: dict[str, Any], pnpm_settings: str, paths: Iterable[str]) -> list[str]:
    listed = table(manifest, "workspaces").get("packages", manifest.get("workspaces"))
    patterns = list(map(str, listed)) if isinstance(listed, list) else []
    if block := re.search(r"(?ms)^packages:(.*?)(?=^\w|\Z)", re.sub("#.*", "", pnpm_settings)):
        patterns = re.findall(r"""(?:^\s*- |[\[,])\s*['"]?([^\s'",\]]+)""", block[1], re.MULTILINE)
    wanted = [f"{re.sub(r'^(!?)[.]/', lambda m: m[1], each).rstrip('/')}/package.json" for each in patterns]
    found = (path for path in paths if path.endswith("/package.json") and globs.covers(wanted, path))
    return list(map(posixpath.dirname, found))


def for_every_member(command: str, scripts: dict[str, Any]) -> re.Match[str] | None:
    """Matches if the command does nothing but run each member's `test` script."""
    is_script = re.fullmatch(r"(npm|pnpm|yarn|bun) run test|(npm|pnpm|yarn) test", command)
    if is_script and not {"pretest", "posttest"} & scripts.keys():
        command = str(scripts.get("test"))
    return re.fullmatch(_EVERY_MEMBER, command)


def tested_by(text: TreeText, command: str) -> list[str] | None:
    """The members whose tests the command runs. None if it may do anything else."""
    folder, command = _split(command)
    if not re.match(r"(npm|pnpm|yarn|bun) ", command):
        return None
    prefix = f"{folder}/" if folder else ""
    manifests = _manifests(text)
    if not for_every_member(command, table(manifests.get(folder), "scripts")):
        return None
    settings = "".join(text.read([f"{prefix}pnpm-workspace.yaml"]).values())
    inner = (path.removeprefix(prefix) for path in text.entries if path.startswith(prefix))
    found = (prefix + each for each in members(manifests.get(folder, {}), settings, inner))
    return [each for each in found if "test" in table(manifests.get(each), "scripts")]


def expanded(text: TreeText, command: str) -> list[str]:
    """The command's steps, with each call of a package script replaced by the lines that it may run."""
    if not re.search(r"\b(npm|pnpm|yarn|bun)\b", command):
        return [command]
    manifests = _manifests(text)
    found, pending = [], [("", command)]
    for folder, line in pending:
        for step in map(str.strip, line.split("&&")):
            if step.startswith("cd "):
                folder = posixpath.normpath(posixpath.join(folder, _split(f"{step} && ")[0])).strip(".")
            if not (call := re.fullmatch(_CALL, step)):
                found.append(step)
                continue
            name, choosing = call["name"], r" (-r|--recursive|--filter\S*|-ws?|-F|(--)?workspace\S*)( |$)"
            owners = list(manifests) if re.search(choosing, step) else [folder]
            scripts = [(each, table(manifests.get(each), "scripts")) for each in owners]
            names = (f"pre{name}", name, f"post{name}")
            called = [(each, str(lines[key])) for each, lines in scripts for key in names if key in lines]
            pending += (each for each in called if each not in pending)
            # All but npm run a program of that name where there is no script.
            moves = re.search(r" (--prefix|--cwd|--dir|-C)\b", step)
            found.append(step if moves else f"true{call['rest']}" if called else name + call["rest"])
    return found


def _split(command: str) -> tuple[str, str]:
    """The folder that a command first goes to, and the rest of it."""
    move = re.fullmatch(r"cd ('[^']*'|[^\s'\"\\]+) && (.*)", command)
    return (shlex.split(move[1])[0].removeprefix("./").rstrip("/"), move[2]) if move else ("", command)


def _manifests(text: TreeText) -> dict[str, dict[str, Any]]:
    found = {}
    paths = (path for path in text.entries if posixpath.basename(path) == "package.json")
    for path, content in text.read(paths).items():
        try:
            found[posixpath.dirname(path)] = table(json.loads(content))
        except (ValueError, RecursionError):  # a fixture, or a fault that the gate will report
            continue
    return found
