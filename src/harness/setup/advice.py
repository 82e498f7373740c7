"""What is left for the person to do or consider, and the installing of advised plugins."""

import re
import shutil
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from harness import hosts, jsontext, process
from harness.config import Config
from harness.ecosystems.ci import services
from harness.ecosystems.go import GOLANGCI_SETTINGS
from harness.lab.gate import gates_of
from harness.locate import CONFIG
from harness.setup import house_style, layout
from harness.setup.adopt import Adoption
from harness.setup.changes import Site
from harness.setup.exact_text import peek
from harness.wording import ALLOW_ACTIONS

# Claude Code's official plugins, by the suffixes that each serves, with the server that each starts.
LANGUAGE_SERVERS = {
    "py": ("pyright-lsp", "pyright-langserver"),
    "ts tsx js jsx mjs": ("typescript-lsp", "typescript-language-server"),
    "go": ("gopls-lsp", "gopls"),
    "rs": ("rust-analyzer-lsp", "rust-analyzer"),
    "java": ("jdtls-lsp", "jdtls"),
    "kt": ("kotlin-lsp", "kotlin-lsp"),
    "c cc cpp": ("clangd-lsp", "clangd"),
    "cs": ("csharp-lsp", "csharp-ls"),
    "rb": ("ruby-lsp", "ruby-lsp"),
    "php": ("php-lsp", "intelephense"),
    "swift": ("swift-lsp", "sourcekit-lsp"),
    "lua": ("lua-lsp", "lua-language-server"),
}
MARKETPLACE = "claude-plugins-official"
_COMPANIONS = {
    "CodeGraph": (".codegraph",),
    "Graphify": ("graphify", "graphify-out"),
    "Engram": (".engram",),
    "Waza": ("waza", "hunt/SKILL.md"),
    "gstack": ("gstack", ".gstack"),
    "gbrain": (".gbrain",),
}
_STRICT_JSON = ("claude", "codex")
_MIN_SHARE = 0.1  # of the source files, for a language to be worth its server
_DETECTED_PROGRAMS = "uv|poetry|python3|npm|pnpm|yarn|bun|node|go|golangci-lint|cargo|mvn|gradle|make"
_SECONDS = 180
_MARKETPLACE_SOURCE = "anthropics/claude-plugins-official"


def after_init(site: Site, adoption: Adoption, ignored: list[str], importable: list[str]) -> list[str]:
    notes = unreadable_settings(site, adoption.hosts)
    for path in sorted(adoption.survey.unreadable):
        notes.append(f"{site.name(path)} does not parse, so the gates may lack what it would have shown.")
    if not any(gate.is_test for gate in gates_of(adoption.config)):
        notes.append(f"No test command was found. Add `test` under [gates] in {CONFIG}, or no tests are run.")
    missing = missing_programs(adoption.config)
    if not shutil.which("harness-hook"):
        missing.append("harness-hook")
    if missing:
        notes.append(f"Not on PATH, and needed: {', '.join(missing)}.")
    if missing_servers := [
        name for name, each in adoption.config.services.items() if services.lacks_docker(each)
    ]:
        notes.append(f"Docker is not running, and is needed for the service {', '.join(missing_servers)}.")
    if ignored:
        places = ", ".join(sorted({"/".join(name.split("/")[:2]) for name in ignored}))
        notes.append(f"Git ignores {places}, so other clones and worktrees will not have them.")
    if any(change.first and change.differs for change in adoption.changes):
        notes += _for_new_files(adoption, importable)
    return notes


def _for_new_files(adoption: Adoption, importable: list[str]) -> list[str]:
    """Said only when something is newly installed, and not on every later run."""
    notes, survey = [], adoption.survey
    created = "".join(change.after or "" for change in adoption.changes if change.before is None)
    if "vars.HARNESS_SOURCE" in created:
        notes.append("Set the repository variable HARNESS_SOURCE to the harness's git URL, for the workflow.")
    if "secrets.ANTHROPIC_API_KEY" in created:
        notes.append("The workers run Claude Code. Set the repository secret ANTHROPIC_API_KEY.")
        notes.append(f"For their pull requests, set the secret HARNESS_PR_TOKEN, or {ALLOW_ACTIONS}.")
    if "go vet ./..." in adoption.config.commands.values() and survey.matching(GOLANGCI_SETTINGS):
        notes.append("golangci-lint is configured here. Once it is installed, make it the `lint` gate.")
    if house_style.formatters_disagree(survey.root):
        notes.append(f"Biome and Prettier disagree on a skill's header. If one objects: {skipping(adoption)}")
    if importable:
        notes.append(f"Files of {', '.join(importable)} are here. To bring them in: harness import")
    return notes + trust(adoption.hosts) + language_servers(adoption)


def skipping(adoption: Adoption) -> str:
    """What to tell a formatter that objects to our files."""
    folders = {path.relative_to(adoption.survey.root).parts[0] for path in adoption.additions}
    names = sorted(name for name in {*folders, ".harness"} - {".github"} if name.startswith("."))
    return f"Let it format them, which does not count as an edit, or have it skip {', '.join(names)}."


def trust(names: Iterable[str]) -> list[str]:
    return [f"{host.TITLE}: {host.WIRING.trust}" for host in map(hosts.load, names) if host.WIRING.trust]


def unreadable_settings(site: Site, names: Iterable[str]) -> list[str]:
    """We keep a user's comments, but these hosts then drop the file's hooks without a word."""
    notes = []
    for name in (name for name in names if name in _STRICT_JSON):
        path = layout.hook_file(site, name)
        if not jsontext.is_plain(peek(path).removeprefix("\ufeff" if name == "claude" else "")):
            host = hosts.load(name).TITLE
            notes.append(
                f"{site.name(path)} is not plain JSON (a comment, trailing comma or BOM): {host} skips it."
            )
    return notes


def missing_programs(config: Config) -> list[str]:
    commands = " && ".join([config.every_setup, *config.commands.values()])
    programs = re.findall(rf"(?:^|&& )({_DETECTED_PROGRAMS}) ", commands)
    return [program for program in dict.fromkeys(programs) if not shutil.which(program)]


def companions(root: Path) -> list[str]:
    """Other tools that work beside the harness, found by their program or their files."""
    places = [
        folder / inner for folder in (root, Path.home()) for inner in ("", ".claude/skills", ".agents/skills")
    ]
    return [
        title
        for title, names in _COMPANIONS.items()
        if shutil.which(title.lower()) or any((place / name).exists() for place in places for name in names)
    ]


def language_servers(adoption: Adoption) -> list[str]:
    if "claude" not in adoption.hosts:
        return []
    # Hidden folders hold settings, and among them the harness's own scripts.
    files = Counter(path.rpartition(".")[2] for path in adoption.survey.paths if not path.startswith("."))
    served = {
        server: sum(files[suffix] for suffix in suffixes.split())
        for suffixes, server in LANGUAGE_SERVERS.items()
    }
    return [
        f"Optional, for Claude Code: claude plugin install {plugin}@{MARKETPLACE} (needs {program})"
        for (plugin, program), count in served.items()
        if count > _MIN_SHARE * sum(served.values())
    ]


def install_plugins(*, dry_run: bool) -> list[str]:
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
