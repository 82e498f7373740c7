"""Which piece goes into which file, for a repository and for the user's own folders."""

import json
import os
import re
from collections.abc import Sequence
from pathlib import Path

from harness import assets, hosts
from harness.git import Repo
from harness.hosts.protocol import Wiring, hook_command
from harness.interview import skills
from harness.setup import formatting
from harness.setup.changes import Site, peek
from harness.setup.pieces import Block, Entries, Piece, WholeFile, holds_hook, is_stamped

DEFAULT_HOSTS = ("claude", "codex")
INSTRUCTIONS = "AGENTS.md"
_OWNED_FILES = ("*.md", "*.toml", "*/SKILL.md")  # in a folder of skills or of roles


def project_site(repo: Repo) -> Site:
    return Site(repo.path, repo.local_state)


def user_site() -> Site:
    return Site(Path.home(), Path(formatting.user_state()), user=True)


def user_folder(wiring: Wiring) -> Path:
    moved = os.environ.get(wiring.home_variable) if wiring.home_variable else None
    return Path(os.path.abspath(moved)) if moved else Path.home() / wiring.user_folder


def hook_file(site: Site, host: str) -> Path:
    wiring = hosts.load(host).WIRING
    return user_folder(wiring) / wiring.user_file if site.user else site.root / wiring.project_file


def has_hook(site: Site, host: str) -> bool:
    return holds_hook(peek(hook_file(site, host)))


def installed_hosts(site: Site) -> list[str]:
    """Also those whose hooks another tool has wiped, which their other files still show."""

    def has_remains(host: str) -> bool:
        wiring = hosts.load(host).WIRING
        if wiring.instructions and not site.user:
            name, line = wiring.instructions
            if f"-->{line}<!-- harness:end" in re.sub(r"[\r\n]", "", peek(site.root / name)):
                return True
        roles = _placed(site, host, wiring.agents).glob("*.*") if wiring.agents else ()
        return any(is_stamped(peek(path)) for path in roles)

    return [host for host in hosts.NAMES if has_hook(site, host) or has_remains(host)]


def likely_hosts(site: Site) -> list[str]:
    """The default two, and those that have left their files here."""

    def has_signs(wiring: Wiring) -> bool:
        names = (wiring.project_file.partition("/")[0], *wiring.signs)
        return user_folder(wiring).is_dir() if site.user else any((site.root / n).exists() for n in names)

    return [host for host in hosts.NAMES if host in DEFAULT_HOSTS or has_signs(hosts.load(host).WIRING)]


def wanted(site: Site, names: Sequence[str]) -> dict[Path, Piece]:
    """What this version installs for these hosts, and what it retires of an earlier one's."""
    pieces: dict[Path, Piece] = {}
    if not site.user:
        pieces[site.root / INSTRUCTIONS] = Block(assets.text("setup/instructions.md"))
    for host in names:
        pieces |= _import_of_instructions(site, hosts.load(host).WIRING)
        pieces[hook_file(site, host)] = _hook(site, host)
        for name, text in skills.render(host, user=site.user).items():
            pieces[_placed(site, host, name)] = whole_file(name, text)
    for host in names:
        for folder in skill_folders(host):
            for path in (path for files in _OWNED_FILES for path in _placed(site, host, folder).glob(files)):
                if path not in pieces and is_stamped(peek(path)):
                    pieces[path] = whole_file(path.name, "")
    return _once_for_each_file(pieces)


def skill_folders(host: str) -> list[str]:
    wiring = hosts.load(host).WIRING
    return list(filter(None, (wiring.skills, wiring.agents)))


def whole_file(name: str, text: str) -> WholeFile:
    return WholeFile(text, name.rpartition(".")[2])


def _import_of_instructions(site: Site, wiring: Wiring) -> dict[Path, Piece]:
    if site.user or not wiring.instructions:
        return {}
    name, line = wiring.instructions
    text = peek(site.root / name)
    by_hand = "harness:begin" not in text and {f"@{INSTRUCTIONS}", f"@./{INSTRUCTIONS}"} & set(text.split())
    return {} if by_hand else {site.root / name: Block(line)}


def _hook(site: Site, host: str) -> Piece:
    """The user's copy names itself, which is how it fires once beside a project's (see `once`)."""
    wiring = hosts.load(host).WIRING
    if wiring.bridge:
        level = f'const LEVEL = "{"user" if site.user else "project"}";'
        return whole_file(
            wiring.project_file, assets.text(wiring.bridge).replace('const LEVEL = "project";', level)
        )
    command = hook_command(f"{host} user" if site.user else host)
    settings = json.loads(json.dumps(wiring.settings).replace(hook_command(host), command))
    # A formatter that keeps package.json in tabs would fail the format gate on a file in spaces.
    return Entries(settings, "\t" if '\n\t"' in peek(site.root / "package.json") else "  ")


def _placed(site: Site, host: str, name: str) -> Path:
    """A path that is given from a repository's root. At user level a host's own folder may be elsewhere."""
    wiring = hosts.load(host).WIRING
    top, _, rest = name.partition("/")
    return (
        user_folder(wiring) / rest
        if site.user and wiring.project_file.startswith(f"{top}/")
        else site.root / name
    )


def _once_for_each_file(pieces: dict[Path, Piece]) -> dict[Path, Piece]:
    """Of the names that link to one file, such as CLAUDE.md and AGENTS.md, the first."""
    first: dict[str, Path] = {}
    return {
        path: piece
        for path, piece in pieces.items()
        if first.setdefault(os.path.realpath(path), path) == path
    }
