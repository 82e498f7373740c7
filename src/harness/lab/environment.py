"""The variables that a gate sees: the user's, less whatever leads back to another checkout."""

import os
import re
from pathlib import Path

from harness.ecosystems.ecosystem import Site
from harness.ecosystems.registry import ECOSYSTEMS
from harness.git.repo import Repo
from harness.locate import REPOSITORY_VARIABLES

# A harness that a gate starts is neither a person nor a part of our run.
GATE_MARK = "HARNESS_GATE"
_SEARCH_PATHS = {"PATH", "PYTHONPATH", "NODE_PATH"}
_DROPPED = {*REPOSITORY_VARIABLES, *(name for each in ECOSYSTEMS for name in each.leading_back)}


def site_at(repo: Repo, folder: Path, home: Path) -> Site:
    return Site(folder=folder, home=home, checkouts=list(map(Path, repo.checkouts)))


def of(repo: Repo, site: Site, *, settled: bool = False) -> dict[str, str]:
    """When `settled`, no tool may install anything of its own accord."""
    env = {k: v for k, v in os.environ.items() if k not in _DROPPED and not k.startswith("HARNESS_")}
    for name in _SEARCH_PATHS.intersection(env):
        env[name] = os.pathsep.join(_moved(entry, site) for entry in env[name].split(os.pathsep) if entry)
    # The checkout's own entries come last: they may hold tools that git ignores.
    path = filter(None, [*env.get("PATH", "").split(os.pathsep), *os.get_exec_path()])
    env["PATH"] = os.pathsep.join(dict.fromkeys(path))
    for ecosystem in ECOSYSTEMS:
        env |= ecosystem.variables(site, env, sandboxed=not repo.writable, settled=settled)
        if not repo.writable:  # a sandbox has no network either
            env |= ecosystem.offline
    folders = os.pathsep.join(map(str, [site.folder, *site.checkouts]))
    return env | {GATE_MARK: "1", "HARNESS_GATE_FOLDERS": folders}


def with_variables(env: dict[str, str], added: dict[str, str]) -> dict[str, str]:
    """A search path goes before ours, on which the probes and the export's own tools are."""
    joined = {
        name: f"{added[name]}{os.pathsep}{env[name]}" for name in _SEARCH_PATHS & added.keys() & env.keys()
    }
    return env | added | joined


def aimed(command: str, site: Site) -> str:
    """The command with the export in place of any checkout's full path."""
    roots = "|".join(re.escape(name) for root in site.checkouts for name in {str(root), root.as_posix()})
    command = re.sub(rf"(?<![\w.~-])({roots})(?![^/\\\s'\";:&|)])", lambda _: site.folder.as_posix(), command)
    for ecosystem in ECOSYSTEMS:
        command = ecosystem.aimed(command)
    return command


def _moved(entry: str, site: Site) -> str:
    real = Path(os.path.realpath(entry))
    root = next((root for root in site.checkouts if real.is_relative_to(root)), None)
    return str(site.folder / real.relative_to(root)) if root and os.path.isabs(entry) else entry
