"""The scan: reads each file by its kind, follows the scripts that it calls, and runs nothing."""

import os
import re
from pathlib import Path
from typing import Any, Literal

from harness import assets, files, hosts
from harness.redaction import redact
from harness.security import instructions, places, sentinel, settings, shell
from harness.security.alerts import KINDS, SEVERITIES, Alert, Call, Reading, Severity, Sign, line_at
from harness.trees import digest

_SHOWN = 200
# The user chose these, where a repository's copy is someone else's choice.
_OWN_CHOICE = ("redirected-endpoint", "blanket-permission")
_SETTINGS = re.compile(r"\.(?:jsonc?|toml|env)$")
_PROGRAM = re.compile(r"\.(?:py|[cm]?[jt]s|rb|pl|php|ps1)$|^#!.*(?:python|node|bun|deno|ruby|perl|uv run)")


class Scan:
    """`alerts` holds the worst first."""

    def __init__(self, root: Path, *, user: bool = True) -> None:
        self.root = root
        self.survey = places.Survey()
        self.files: set[Path] = set()
        self._found: dict[str, Alert] = {}
        self._followed: dict[tuple[Path, str], list[str]] = {}
        self._scope: Literal["project", "user"] = "user"
        if user:
            self._all(list(self.survey.user()))
            if servers := sentinel.claude_servers(str(root)):
                self._guarded(Path(sentinel.claude_state()), servers)
        self._scope = "project"
        self._all(list(self.survey.project(root)))
        self.alerts = sorted(
            self._found.values(), key=lambda each: (SEVERITIES.index(each.severity), each.path, each.line)
        )

    def _all(self, found: list[Path]) -> None:
        while self.survey.unfinished:
            self._report(self.survey.unfinished.pop(), Sign("unreadable", "high", "too many files"), "")
        seen = {os.path.realpath(file) for file in self.files}
        for file in found:
            if (real := os.path.realpath(file)) not in seen:
                seen.add(real)
                self._guarded(file)

    def _guarded(self, file: Path, data: Any = None) -> None:
        text = "" if data else self._text(file)
        try:
            if data:
                self.files.add(file)
                self._settings(file, data, text)
            elif _SETTINGS.search(file.name):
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
                basis = self._script(file, Call(file.name))
                if places.PLUGIN_CODE.search(file.as_posix()):
                    self._report(file, Sign("unmanaged-hook", "low", file.name), basis)
        except RecursionError:
            self._report(file, Sign("unreadable", "high", "nested too deeply"), text)
        except ValueError as error:
            self._report(file, Sign("unreadable", "medium", str(error), getattr(error, "lineno", 1)), text)

    def _plugin_parts(self, manifest: Path, data: Any) -> None:
        in_root = manifest.parent if manifest.parent.name.endswith("-plugin") else manifest
        self._all([part for path in settings.plugin_parts(data) if (part := self._resolve(path, in_root))])

    def _text(self, file: Path) -> str:
        self.files.add(file)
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
        """Report a reading and follow its calls. Gives digests of all the text that it stands for."""
        basis = [digest(text)]
        for call in dict.fromkeys(reading.calls):
            if called := self._resolve(call.path, file):
                basis.append(digest(self._script(called, call)))
        for sign in reading.signs:
            self._report(file, sign, "" if sign.kind == "hidden-unicode" else basis[0])
        return basis

    def _script(self, file: Path, call: Call) -> list[str]:
        if (file, call.entry) not in self._followed:
            self._followed[file, call.entry] = []  # scripts may call each other
            text = self._text(file)
            reading = Reading()
            if call.entry:
                entries = _entries(file.name, text, call.entry)
                for line, command in entries:
                    reading.add(shell.read(command), line)
                text = "\n".join(command for _, command in entries)
            elif call.language == "text":
                reading = instructions.read(text)
            elif "\0" not in text.partition("\n")[0]:  # the shell's own test for a binary file
                program = _PROGRAM.search(file.name) or _PROGRAM.match(text)
                reading = shell.read(text, call.language or ("other" if program else "shell"))
                # A script is code already, so more code inside it hides nothing.
                reading.signs = [sign for sign in reading.signs if sign.kind != "inline-interpreter"]
            self._followed[file, call.entry] = self._take(file, reading, text)
        return self._followed[file, call.entry]

    def _resolve(self, path: str, caller: Path) -> Path | None:
        """A variable in a path stands for the project, or for the caller's folder or one above it."""
        limits = [self.root, *([Path.home(), *caller.parents[:1]] if self._scope == "user" else [])]
        tail = re.sub(r"^.*\$(?:\{[^}]*\}|\w*)/*", "", path.replace("\\", "/"))
        if not tail or not tail.isprintable() or len(tail) > 500:
            return None
        folders = (
            [self.root, *caller.parents] if tail == path and tail[0] != "." else [*caller.parents, self.root]
        )
        for folder in folders:
            file = Path(os.path.normpath(folder / os.path.expanduser(tail)))
            installed = {"node_modules", ".venv"}.intersection(file.parts)
            if any(map(file.is_relative_to, limits)) and not installed and self.survey.has(file):
                return file
        return None

    def _report(self, file: Path, sign: Sign, basis: object) -> None:
        inside, home = file.is_relative_to(self.root), Path.home()
        if inside and self._scope == "project":
            path = file.relative_to(self.root).as_posix()
        else:
            path = f"~/{file.relative_to(home).as_posix()}" if file.is_relative_to(home) else file.as_posix()
        lowered = self._scope == "user" and sign.kind in _OWN_CHOICE and sign.severity == "high"
        name = digest(sign.kind, path, sign.text, basis)[:16]
        text = " ".join(redact(sign.text[: 20 * _SHOWN]).split())
        alert = Alert(
            id=name,
            kind=sign.kind,
            severity="medium" if lowered else sign.severity,
            scope=self._scope,
            path=path,
            line=sign.line,
            reason=KINDS[sign.kind],
            text=text if len(text) <= _SHOWN else f"{text[:_SHOWN]}...",
            fix=f'harness security accept {name} --reason "..."',
        )
        self._found.setdefault(name, alert)


def _entries(name: str, text: str, entry: str) -> list[tuple[int, str]]:
    """The commands behind `npm run ENTRY` or `make ENTRY`, each with its line."""
    if name == "package.json":
        scripts = re.finditer(rf'"(?:pre|post)?{re.escape(entry)}"\s*:\s*("(?:\\.|[^"\\])*")', text)
        return [(line_at(text, found.start()), settings.parse(name, found[1])) for found in scripts]
    target = r"\w[\w-]*" if entry == "*" else re.escape(entry)
    rule = re.search(rf"(?m)^{target} *:(?!=)(.*)\n((?:\t.*\n?)*)", text)
    if not rule:
        return []
    recipe = re.sub(r"(?m)^\t[@+-]*", "", rule[2]).replace("$$", "$")
    return [(line_at(text, rule.start()), f"{'make ' + rule[1] if rule[1].strip() else ''}\n{recipe}")]


def _is_our_bridge(text: str) -> bool:
    """Exactly as it was installed: anyone can write the stamp, so it proves nothing."""
    bare = re.sub(r"\n// harness:owned [0-9a-f]{8}\n\Z", "", text)
    bare = bare.replace('const LEVEL = "user";', 'const LEVEL = "project";')
    bridges = (hosts.load(name).WIRING.bridge for name in hosts.NAMES)
    return any(bridge and bare == assets.text(bridge) for bridge in bridges)
