"""What goes into which file, for a repository and for the user's own folders."""

import json
import os
from collections.abc import Sequence
from pathlib import Path

from harness import assets, hosts
from harness.git.repo import Repo
from harness.hosts.protocol import Wiring
from harness.interview import skills
from harness.setup import house_style
from harness.setup.additions import Addition, holds_hook
from harness.setup.additions.hook_entries import HookEntries
from harness.setup.additions.marked import RETIRED, Block, OwnedFile, is_stamped, up_to_block
from harness.setup.changes import Site
from harness.setup.exact_text import peek
from harness.setup.user_folders import config_home, user_state

DEFAULT_HOSTS = ("claude", "codex")
INSTRUCTIONS = "AGENTS.md"
_OWNED_FILES = ("*.md", "*.toml", "*/SKILL.md")  # in a folder of skills or of roles


def project_site(repo: Repo) -> Site:
    return Site(repo.path, repo.local_state)


def user_site() -> Site:
    return Site(Path.home(), Path(user_state()), user=True)


def user_folder(wiring: Wiring) -> Path:
    if moved := os.environ.get(wiring.home_variable):
        return Path(os.path.abspath(moved))
    if wiring.user_folder.startswith(".config/"):
        return Path(config_home(), wiring.user_folder.removeprefix(".config/"))
    return Path.home() / wiring.user_folder


def hook_file(site: Site, host: str) -> Path:
    wiring = hosts.load(host).WIRING
    return user_folder(wiring) / wiring.user_file if site.user else site.root / wiring.project_file


def has_hook(site: Site, host: str) -> bool:
    return holds_hook(peek(hook_file(site, host)))


def installed_hosts(site: Site) -> list[str]:
    """Also those whose hooks another tool has wiped, which their other files still show."""
    return [host for host in hosts.NAMES if has_hook(site, host) or _has_other_files(site, host)]


def likely_hosts(site: Site) -> list[str]:
    """The default two, and those that have left their files here."""
    return [host for host in hosts.NAMES if host in DEFAULT_HOSTS or _is_in_use(site, host)]


def wanted(site: Site, names: Sequence[str], skill_set: str = "") -> dict[Path, Addition]:
    """What this version installs for these hosts, and what it retires of an earlier one's."""
    additions: dict[Path, Addition] = {}
    chosen = _chosen_skills(site, skill_set)
    if not site.user:
        additions[site.root / INSTRUCTIONS] = Block(assets.text("setup/instructions.md"))
    for host in names:
        additions |= _import_of_instructions(site, host)
        additions[hook_file(site, host)] = _hook(site, host)
        additions |= _skills(site, host, chosen)
    for folder in dict.fromkeys(_placed(site, host, name) for host in names for name in skill_folders(host)):
        unwanted = (
            path for pattern in _OWNED_FILES for path in folder.glob(pattern) if path not in additions
        )
        additions |= {path: RETIRED for path in unwanted if is_stamped(peek(path))}
    return _once_for_each_file(additions)


def skill_folders(host: str) -> list[str]:
    wiring = hosts.load(host).WIRING
    return list(filter(None, (wiring.skills, wiring.agents)))


def _has_other_files(site: Site, host: str) -> bool:
    """Our import of the instructions, or a role agent. Skills do not tell, as hosts share their folder."""
    wiring = hosts.load(host).WIRING
    if wiring.instructions and not site.user:
        name, line = wiring.instructions
        if line in up_to_block(peek(site.root / name))[1].splitlines():
            return True
    roles = _placed(site, host, wiring.agents).glob("*.*") if wiring.agents else ()
    return any(is_stamped(peek(path)) for path in roles)


def _is_in_use(site: Site, host: str) -> bool:
    wiring = hosts.load(host).WIRING
    if site.user:
        return user_folder(wiring).is_dir()
    own_folder = wiring.project_file.partition("/")[0]
    return any((site.root / name).exists() for name in (own_folder, *wiring.signs))


def _import_of_instructions(site: Site, host: str) -> dict[Path, Addition]:
    """For a host that does not read AGENTS.md by itself."""
    wiring = hosts.load(host).WIRING
    if site.user or not wiring.instructions:
        return {}
    name, line = wiring.instructions
    text = peek(site.root / name)
    by_hand = "harness:begin" not in text and {f"@{INSTRUCTIONS}", f"@./{INSTRUCTIONS}"} & set(text.split())
    return {} if by_hand else {site.root / name: Block(line)}


def _hook(site: Site, host: str) -> Addition:
    """The user's copy says that it is the user's, so that it can fire once beside a project's."""
    wiring = hosts.load(host).WIRING
    if wiring.bridge:
        text = assets.text(wiring.bridge)
        if site.user:
            text = text.replace('const LEVEL = "project";', 'const LEVEL = "user";')
        return OwnedFile(wiring.project_file, text)
    if site.user:
        text = json.dumps(wiring.settings).replace(f"harness-hook {host}", f"harness-hook {host} user")
        return HookEntries(json.loads(text))
    return HookEntries(wiring.settings, house_style.for_json(site.root))


def _chosen_skills(site: Site, skill_set: str) -> Sequence[str]:
    """Unless a set is asked for, a repository keeps those that it has."""
    if skill_set or site.user:
        return skills.DAILY if skill_set == "daily" else skills.names()
    folders = {site.root / hosts.load(host).WIRING.skills for host in hosts.NAMES}
    had = (
        name for name in skills.names() if any(is_stamped(peek(each / name / "SKILL.md")) for each in folders)
    )
    return [*skills.DAILY, *had]


def _skills(site: Site, host: str, chosen: Sequence[str]) -> dict[Path, Addition]:
    texts = skills.render(host, user=site.user, only=chosen)
    if not site.user:
        texts = house_style.for_skills(site.root, texts)
    return {_placed(site, host, name): OwnedFile(name, text) for name, text in texts.items()}


def _placed(site: Site, host: str, name: str) -> Path:
    """`name` is given from a repository's root. At user level the host's own folder may be elsewhere."""
    wiring = hosts.load(host).WIRING
    top, _, rest = name.partition("/")
    if site.user and wiring.project_file.startswith(f"{top}/"):
        return user_folder(wiring) / rest
    return site.root / name


def _once_for_each_file(additions: dict[Path, Addition]) -> dict[Path, Addition]:
    """Of the names that link to one file, such as CLAUDE.md and AGENTS.md, the first."""
    first: dict[str, Path] = {}
    for path in additions:
        first.setdefault(os.path.realpath(path), path)
    return {path: additions[path] for path in first.values()}
