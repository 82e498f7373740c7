"""The scan: reads each file by its kind, follows the scripts that it calls, and runs nothing."""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

from harness import assets, files, hosts
from harness.git import listing
from harness.git.trees import digest
from harness.redaction import redact
from harness.security import claude_state, instructions, known_programs, settings, shell
from harness.security.alerts import KINDS, SEVERITIES, Alert, Call, Reading, Severity, Sign
from harness.wording import shortened

_MOST_ENTRIES = 20_000
_INSTRUCTIONS = ("AGENTS.md", "AGENTS.override.md", "CLAUDE.md", "CLAUDE.local.md", "GEMINI.md")
# What each host's folder can hold, in a project or in the home folder. A trailing `/` is searched.
_IN_ANY = "AGENTS.md rules/ skills/ commands/ agents/"
_HOST_FOLDERS = {
    ".claude": "settings.json settings.local.json CLAUDE.md plugins/cache/",
    ".codex": "config.toml hooks.json .env AGENTS.override.md plugins/cache/",
    ".gemini": "settings.json .env GEMINI.md extensions/",
    ".opencode": "opencode.json opencode.jsonc plugin/ plugins/ tools/ command/ agent/",
    ".pi": "settings.json models.json mcp.json SYSTEM.md APPEND_SYSTEM.md extensions/ prompts/",
    ".cursor": "hooks.json mcp.json cli.json cli-config.json permissions.json environment.json plugins/",
    ".agents": "",
}
# Deeper down in a project: instructions, settings and skills for a session started there, and plugins.
_NESTED = re.compile(
    rf"/(?:{'|'.join(map(re.escape, _INSTRUCTIONS))}|\.mcp\.json"
    r"|\.(?:claude|gemini)/settings(?:\.local)?\.json"
    r"|\.codex/(?:config\.toml|hooks\.json)|\.(?:claude|agents)/skills/[^/]+/SKILL\.md)$"
    r"|(?:^|/)(?:hooks/hooks|\.\w+-plugin/plugin)\.json$"
)
_NESTED_SUFFIXES = (".md", ".json", ".toml")
_PROJECT_FILES = (
    *(".mcp.json", "opencode.json", "opencode.jsonc", ".cursorrules", ".github/copilot-instructions.md"),
    *(".vscode/tasks.json", ".vscode/settings.json", ".vscode/mcp.json", *_INSTRUCTIONS),
)
_PLUGIN_SETTINGS = r"hooks\.json|\.?mcp\.json|plugin\.json|gemini-extension\.json"
_LOADED = re.compile(
    rf"(?:^|/)(?:{_PLUGIN_SETTINGS}|SKILL\.md|GEMINI\.md)$|(?:^|/)(?:rules|commands?|agents?|prompts)/.*\.(?:mdc?|toml)$"
    r"|(?:^|/)skills/.*\.(?:md|sh|bash|ps1|py|[cm]?[jt]s)$"
)
PLUGIN_CODE = re.compile(
    r"(?:opencode/(?:plugins?|tools)|\.?pi/(?:agent/)?extensions)/(?:[^/]+|[^/]+/index)\.[cm]?[jt]s$"
)
_SKIPPED = ("node_modules", ".git", "__pycache__", ".venv")

_SHOWN = 200
# The SHA-256 of release 0.1.0's scripts for OpenCode and Pi, which stay in place until `harness update`.
_RELEASED_BRIDGES = (
    "fd26c1fdf07386a33dd91a9aaf3ab5fe66de0038742919edd9dac229ac583978",
    "cb2fe86144d7df318c4e48897233cd562323c5fe35d21abf8f68cd77ee391149",
)
# The user chose these, where a repository's copy is someone else's choice.
_OWN_CHOICE = ("redirected-endpoint", "blanket-permission")
_SETTINGS = re.compile(r"\.(?:jsonc?|toml|env)$")
_NOT_SHELL = re.compile(r"\.(?:py|[cm]?[jt]s|rb|pl|php|ps1)$|^#!.*(?:python|node|bun|deno|ruby|perl|uv run)")


class Finder:
    """Finds files, and keeps the stamp of everything that it looked at, there or not, for the sentinel."""

    def __init__(self) -> None:
        self.stamps: dict[str, object] = {}
        self.unfinished: list[Path] = []  # folders with too many entries to search

    def watch(self, path: files.StrPath) -> None:
        self.stamps.setdefault(os.fspath(path), files.stamp(path))

    def has(self, file: Path) -> bool:
        self.watch(file)
        return os.path.isfile(file)

    def project(self, root: Path) -> Iterator[Path]:
        yield from filter(self.has, (root / name for name in _PROJECT_FILES))
        for folder, names in _HOST_FOLDERS.items():
            yield from self._inside(root / folder, names)
        paths = (path for path in listing.in_untrusted(root) if path.endswith(_NESTED_SUFFIXES))
        yield from filter(self.has, (root / path for path in paths if _NESTED.search(path)))

    def user(self) -> Iterator[Path]:
        home = Path.home()
        moved = {
            ".claude": os.environ.get("CLAUDE_CONFIG_DIR"),
            ".codex": os.environ.get("CODEX_HOME"),
            ".opencode": Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config", "opencode"),
            ".pi": os.environ.get("PI_CODING_AGENT_DIR") or home / ".pi" / "agent",
        }
        for folder, names in _HOST_FOLDERS.items():
            yield from self._inside(Path(moved.get(folder) or home / folder), names)

    def _inside(self, folder: Path, names: str) -> Iterator[Path]:
        if not os.path.isdir(folder):
            self.watch(folder)
            return
        for name in f"{names} {_IN_ANY}".split():
            if name.endswith("/"):
                found = self._walk(folder / name)
                yield from (file for file in found if _is_loaded(file, folder) and self.has(file))
            elif self.has(folder / name):
                yield folder / name

    def _walk(self, top: Path) -> Iterator[Path]:
        """Skills are often links, so links are followed, each folder once."""
        self.watch(top)
        visited, entries = set(), 0
        for folder, inner, names in os.walk(top, followlinks=True):
            entries += len(inner) + len(names)
            if entries > _MOST_ENTRIES:
                self.unfinished.append(top)
                return
            if (real := os.path.realpath(folder)) in visited:
                inner.clear()
                continue
            visited.add(real)
            inner[:] = sorted(set(inner).difference(_SKIPPED))
            self.watch(folder)
            yield from (Path(folder, name) for name in sorted(names))


def _is_loaded(file: Path, folder: Path) -> bool:
    path = file.as_posix()
    return bool(_LOADED.search(path.removeprefix(f"{folder.as_posix()}/")) or PLUGIN_CODE.search(path))


class Scan:
    """A scan of a folder and, with `user`, the home folder. `alerts` holds the worst first.

    An alert's id is a digest that includes its `basis`: the texts on which a person's acceptance depends.
    """

    def __init__(self, root: Path, *, user: bool = True) -> None:
        self.root = root
        self.finder = Finder()
        self.files: set[str] = set()  # all that were read, by their real paths
        self._found: dict[str, Alert] = {}
        self._followed: dict[tuple[Path, str], list[str]] = {}
        self._scope: Literal["project", "user"] = "user"
        self._opened: set[str] = set()  # as settings, instructions or plugins, and not only as called scripts
        if user:
            self._read_all(self.finder.user())
            self._read_claude_servers()
        self._scope = "project"
        self._read_all(self.finder.project(root))
        self.alerts = sorted(
            self._found.values(), key=lambda each: (SEVERITIES.index(each.severity), each.path, each.line)
        )

    def _read_all(self, found: Iterable[Path]) -> None:
        for file in found:
            if (real := os.path.realpath(file)) not in self._opened:
                self._opened.add(real)
                text = self._text(file)
                with self._reporting_unreadable(file, text):
                    self._read(file, text)
        while self.finder.unfinished:
            self._report(self.finder.unfinished.pop(), Sign("unreadable", "high", "too many files"), "")

    def _read_claude_servers(self) -> None:
        file = Path(claude_state.path())
        if servers := claude_state.servers(str(self.root)):
            self.files.add(os.path.realpath(file))
            with self._reporting_unreadable(file, ""):
                self._settings(file, servers, "")

    @contextmanager
    def _reporting_unreadable(self, file: Path, text: str) -> Iterator[None]:
        try:
            yield
        except RecursionError:
            self._report(file, Sign("unreadable", "high", "nested too deeply"), text)
        except ValueError as error:
            self._report(file, Sign("unreadable", "medium", str(error), getattr(error, "lineno", 1)), text)

    def _read(self, file: Path, text: str) -> None:
        if _SETTINGS.search(file.name):
            data = settings.parse(file.name, text)
            self._settings(file, data, text)
            if file.name == "plugin.json":
                self._plugin_parts(file, data)
            if file.suffix == ".toml":  # Gemini's commands and Codex's roles hold prompts
                self._take(file, instructions.read(text), text)
        elif file.suffix in (".md", ".mdc", ""):
            self._take(file, instructions.read(text), text)
            self._settings(file, instructions.front_matter(text), text)
        elif not _is_our_bridge(text):
            basis = self._follow(file, Call(file.name))
            if PLUGIN_CODE.search(file.as_posix()):
                self._report(file, Sign("unmanaged-hook", "low", file.name), basis)

    def _plugin_parts(self, manifest: Path, data: Any) -> None:
        """Read the files that a manifest names from the plugin's root, the folder above `.claude-plugin`."""
        in_root = manifest.parent if manifest.parent.name.endswith("-plugin") else manifest
        self._read_all(part for path in settings.plugin_parts(data) if (part := self._resolve(path, in_root)))

    def _text(self, file: Path) -> str:
        self.files.add(os.path.realpath(file))
        try:
            with file.open("rb") as stream:
                data = stream.read(files.MAX_TEXT_BYTES + 1)
        except OSError as error:
            self._report(file, Sign("unreadable", "medium", error.strerror or ""), "")
            return ""
        if len(data) > files.MAX_TEXT_BYTES:
            # A bundled program can be this long. Settings are so only when padded to hide something.
            severity: Severity = "high" if _SETTINGS.search(file.name) else "medium"
            self._report(file, Sign("unreadable", severity, "over 1 MB"), repr(files.stamp(file)))
            return ""
        # Hosts and shells read on past a byte that is not UTF-8, so this must too.
        return data.decode("utf-8-sig", "replace").replace("\r\n", "\n")

    def _settings(self, file: Path, data: Any, text: str) -> None:
        for each in settings.read(data, text):
            if isinstance(each, Sign):
                self._report(file, each, "")
                continue
            reading = shell.read(each.text)
            reading.signs = [Sign(sign.kind, sign.severity, sign.text, each.line) for sign in reading.signs]
            basis = self._take(file, reading, each.text)
            if each.trigger:
                severity: Severity = "low" if each.trigger == "unmanaged-hook" else "medium"
                self._report(file, Sign(each.trigger, severity, each.text, each.line), basis)

    def _take(self, file: Path, reading: Reading, text: str) -> list[str]:
        """Report a reading and follow its calls. Returns digests of `text` and of all that it calls."""
        basis = [digest(text)]
        for call in dict.fromkeys(reading.calls):
            if called := self._resolve(call.path, file):
                basis.append(digest(self._follow(called, call)))
        for sign in reading.signs:
            self._report(file, sign, "" if sign.kind == "hidden-unicode" else basis[0])
        return basis

    def _follow(self, file: Path, call: Call) -> list[str]:
        key = file, call.entry
        if key not in self._followed:
            self._followed[key] = []  # scripts may call each other
            self._followed[key] = self._take(file, *_called(file.name, self._text(file), call))
        return self._followed[key]

    def _resolve(self, path: str, caller: Path) -> Path | None:
        """A variable in a path stands for the project, or for the caller's folder or one above it."""
        limits = [self.root, *([Path.home(), *caller.parents[:1]] if self._scope == "user" else [])]
        tail = re.sub(r"^.*\$(?:\{[^}]*\}|\w*)/*", "", path.replace("\\", "/"))
        if not tail or not tail.isprintable() or len(tail) > 500:
            return None
        from_root = tail == path and not tail.startswith(".")
        folders = [self.root, *caller.parents] if from_root else [*caller.parents, self.root]
        for folder in folders:
            file = Path(os.path.normpath(folder / os.path.expanduser(tail)))
            installed = {"node_modules", ".venv"}.intersection(file.parts)
            if any(map(file.is_relative_to, limits)) and not installed and self.finder.has(file):
                return file
        return None

    def _shown_path(self, file: Path) -> str:
        if self._scope == "project" and file.is_relative_to(self.root):
            return file.relative_to(self.root).as_posix()
        home = Path.home()
        return f"~/{file.relative_to(home).as_posix()}" if file.is_relative_to(home) else file.as_posix()

    def _report(self, file: Path, sign: Sign, basis: object) -> None:
        path = self._shown_path(file)
        lowered = self._scope == "user" and sign.kind in _OWN_CHOICE and sign.severity == "high"
        name = digest(sign.kind, path, sign.text, basis)[:16]
        alert = Alert(
            id=name,
            kind=sign.kind,
            severity="medium" if lowered else sign.severity,
            scope=self._scope,
            path=path,
            line=sign.line,
            reason=KINDS[sign.kind],
            text=shortened(" ".join(redact(sign.text[: 20 * _SHOWN]).split()), _SHOWN),
            fix=f'harness security accept {name} --reason "..."',
        )
        self._found.setdefault(name, alert)


def _called(name: str, text: str, call: Call) -> tuple[Reading, str]:
    """The reading of a file that is called or included, and the part of its text that this covers."""
    if call.entry:
        reading, commands = Reading(), known_programs.task_commands(name, text, call.entry)
        for line, command in commands:
            reading.add(shell.read(command), line)
        return reading, "\n".join(command for _, command in commands)
    if call.language == "text":
        return instructions.read(text), text
    if "\0" in text.partition("\n")[0]:  # the shell's own test for a binary file
        return Reading(), text
    language = call.language or ("other" if _NOT_SHELL.search(name) or _NOT_SHELL.match(text) else "shell")
    # A script is code already, so more code inside it hides nothing.
    return shell.read(text, language).without("inline-interpreter"), text


def _is_our_bridge(text: str) -> bool:
    """Whether the text is exactly a bridge that we install. Its stamp proves nothing: anyone can write it."""
    bare = re.sub(r"\n// harness:owned [0-9a-f]{8}\n\Z", "", text)
    bare = bare.replace('const LEVEL = "user";', 'const LEVEL = "project";')
    if hashlib.sha256(bare.encode(errors="replace")).hexdigest() in _RELEASED_BRIDGES:
        return True
    bridges = (hosts.load(name).WIRING.bridge for name in hosts.NAMES)
    return any(bridge and bare == assets.text(bridge) for bridge in bridges)
