"""The three ways in which the harness takes up room in a file, each as pure edits of its text.

A block or a file carries the checksum of what was written, so any clone can tell whether a person edited it.
"""

import json
import re
import zlib
from collections.abc import Callable, Iterator
from typing import Any

import msgspec

from harness import jsontext
from harness.jsontext import Route

_BLOCK = re.compile(
    r"(?:^|(?<=\A\ufeff))<!-- harness:begin (\w+) -->(.*?)^<!-- harness:end -->", re.DOTALL | re.MULTILINE
)
_MARKER = re.compile(r"(?:^|(?<=\A\ufeff))<!-- harness:(?:begin \w+|end) -->", re.MULTILINE)
_STAMP = re.compile(r"^(?:<!--|#|//) harness:owned (\w+)(?: -->)?", re.MULTILINE)
_COMMENT_FORMS = {"md": "<!-- {} -->", "js": "// {}", "mjs": "// {}", "ts": "// {}"}
_OUR_COMMAND = re.compile(r"(?:^|[\s/\\])harness-hook(?:\.exe)?[\"']? \w+")


class UnusableError(Exception):
    """The file must be left alone until a person repairs it."""

    def __init__(self, reason: str, line: int = 0) -> None:
        super().__init__(reason)
        self.line = line


class Block(msgspec.Struct, frozen=True):
    """Marked lines in a Markdown file of the user's."""

    body: str

    def edited(self, text: str) -> bool:
        found = _block_in(text)
        return bool(found and found[1] != _checksum(found[2]))

    def added(self, text: str) -> str:
        end = jsontext.newline(text)
        block = (
            f"<!-- harness:begin {_checksum(self.body)} -->\n\n{self.body.strip()}\n\n<!-- harness:end -->"
        )
        block = block.replace("\n", end)
        if found := _block_in(text):
            current = found[1] == _checksum(found[2]) == _checksum(self.body)
            return text if current else text[: found.start()] + block + text[found.end() :]
        if text in ("", "\ufeff"):
            return text + block + end
        kept = re.sub(r"\r?\n\Z", "", text)
        return kept + end * 2 + block + text[len(kept) :]

    def removed(self, text: str, original: str = "") -> str:
        if not (found := _block_in(text)):
            return text
        before, after = text[: found.start()], text[found.end() :]
        if before in ("", "\ufeff"):
            return before + re.sub(r"\A\r?\n", "", after)
        return re.sub(r"(\r?\n){1,2}\Z", "", before) + after


class WholeFile(msgspec.Struct, frozen=True):
    """A file that is the harness's own, such as a bridge or a skill. With no body, a retired one."""

    body: str
    suffix: str

    def edited(self, text: str) -> bool:
        found = _STAMP.search(text)
        return found[1] != _checksum(_STAMP.sub("", text)) if found else bool(text)

    def added(self, text: str) -> str:
        if not self.body:
            return self.removed(text)
        if is_stamped(text) and _checksum(_STAMP.sub("", text)) == _checksum(self.body):
            return text
        stamp = _COMMENT_FORMS.get(self.suffix, "# {}").format(f"harness:owned {_checksum(self.body)}")
        return f"{self.body.rstrip()}\n\n{stamp}\n"

    def removed(self, text: str, original: str = "") -> str:
        return "" if is_stamped(text) else text


class Entries(msgspec.Struct, frozen=True):
    """Hook entries in a host's JSON settings. They are known by the program that they run."""

    settings: dict[str, Any]
    indent: str = "  "  # for a new file

    def edited(self, text: str) -> bool:
        return False  # what a user adds to an entry is kept in place

    def added(self, text: str) -> str:
        if not text.strip("\ufeff \t\r\n"):
            return f"{text}{json.dumps(self.settings, indent=self.indent)}\n"
        text = _merged(text, (), _settings_in(text), self.settings)
        while stale := next(self._stale(_settings_in(text)), None):
            text = _pruned(text, stale, {})
        return text

    def removed(self, text: str, original: str = "") -> str:
        if "harness-hook" not in text:
            return text
        before = _settings_in(original) if original.strip("\ufeff \t\r\n") else {}
        stripped = without_hooks(text, _runs_us, before)
        only_ours = _covers(self.settings, _settings_in(stripped)) and jsontext.is_plain(stripped)
        return "" if only_ours and not original and stripped != text else stripped

    def _stale(self, present: dict[str, Any]) -> Iterator[Route]:
        """Entries of ours that this version does not write, and second copies of those that it does."""
        seen = []
        for route in _entries(present, _runs_us):
            options = _at(self.settings, route[:2]) or []
            entry = _at(present, route[:3])
            wanted = next((option for option in options if _covers(entry, option)), None)
            if wanted is None or (route[:2], wanted) in seen:
                yield route
            seen.append((route[:2], wanted))


Piece = Block | WholeFile | Entries


def is_stamped(text: str) -> bool:
    return bool(_STAMP.search(text))


def holds_hook(text: str) -> bool:
    """Of a host's hook file: whether it has our entries, or is our bridge."""
    return is_stamped(text) or bool(_OUR_COMMAND.search(text.replace('"', " ")))


def around_block(text: str) -> tuple[str, str]:
    """The text before the block, and the block; both empty when there is no whole one."""
    found = _BLOCK.search(text)
    return (text[: found.start()], found[0]) if found else ("", "")


def without_hooks(text: str, matches: Callable[[str], bool], before: dict[str, Any] | None = None) -> str:
    """A host's settings less the hooks whose command `matches`."""
    while route := next(_entries(_settings_in(text), matches), None):
        text = _pruned(text, route, before or {})
    return text


def _checksum(text: str) -> str:
    """Blind to what git and formatters change: line ends, wrapping, bullets, quotes and separators."""
    words = re.sub(r"""(?m)^[ \t]*[-*+] |[\s\ufeff'",;]""", "", text)
    return f"{zlib.crc32(words.encode('utf-8', 'surrogateescape')):08x}"


def _block_in(text: str) -> re.Match[str] | None:
    found, markers = _BLOCK.search(text), list(_MARKER.finditer(text))
    if len(markers) != (2 if found else 0):
        line = text.count("\n", 0, markers[-1].start()) + 1
        raise UnusableError("the harness:begin and harness:end lines are not one pair", line)
    return found


def _settings_in(text: str) -> dict[str, Any]:
    try:
        settings = jsontext.loads(text)
    except json.JSONDecodeError as error:
        raise UnusableError(f"not valid JSON ({error.msg})", error.lineno) from None
    except (RecursionError, ValueError):
        raise UnusableError("nested too deeply, or holds too long a number") from None
    if not isinstance(settings, dict):
        raise UnusableError("not a JSON object", 1)
    return settings


def _merged(text: str, route: Route, present: Any, wanted: Any) -> str:
    if isinstance(wanted, dict | list) and type(present) is not type(wanted):
        kind = "an object" if isinstance(wanted, dict) else "a list"
        line = text.count("\n", 0, max(text.find(f'"{route[-1]}"'), 0)) + 1
        raise UnusableError(f"`{'.'.join(map(str, route))}` must be {kind}", line)
    if isinstance(wanted, dict):
        for key, value in wanted.items():
            if key in present:
                text = _merged(text, (*route, key), present[key], value)
            else:
                text = jsontext.append(text, route, value, key)
    elif isinstance(wanted, list):
        # Codex trusts an entry by its position, so an old one is replaced in place and a new one goes last.
        old = [
            n
            for n, have in enumerate(present)
            if _runs_only(have, _runs_us) and not any(_covers(have, w) for w in wanted)
        ]
        for entry in (each for each in wanted if not _covers(present, [each])):
            text = (
                jsontext.replace(text, (*route, old.pop(0)), entry)
                if old
                else jsontext.append(text, route, entry)
            )
    return text


def _covers(present: Any, wanted: Any) -> bool:
    """Whether `present` holds all of `wanted`. A user may add keys, or a path before our command."""
    if isinstance(wanted, dict):
        return isinstance(present, dict) and all(_covers(present.get(key), wanted[key]) for key in wanted)
    if isinstance(wanted, list):
        return isinstance(present, list) and all(any(_covers(p, each) for p in present) for each in wanted)
    if isinstance(wanted, str) and isinstance(present, str) and _OUR_COMMAND.match(wanted):
        return present.endswith(wanted)
    return bool(present == wanted)


def _runs_us(command: str) -> bool:
    return bool(_OUR_COMMAND.search(command))


def _runs_only(entry: Any, matches: Callable[[str], bool]) -> bool:
    if isinstance(handlers := _at(entry, ("hooks",)), list):
        return bool(handlers) and all(_runs_only(handler, matches) for handler in handlers)
    return isinstance(command := _at(entry, ("command",)), str) and matches(command)


def _entries(settings: dict[str, Any], matches: Callable[[str], bool]) -> Iterator[Route]:
    """Each group that runs only such commands, and each such handler in a group that it shares."""
    events = settings.get("hooks")
    for event, entries in events.items() if isinstance(events, dict) else ():
        for number, entry in enumerate(entries if isinstance(entries, list) else ()):
            route = ("hooks", event, number)
            if _runs_only(entry, matches):
                yield route
            elif isinstance(handlers := _at(entry, ("hooks",)), list):
                yield from (
                    (*route, "hooks", n) for n, each in enumerate(handlers) if _runs_only(each, matches)
                )


def _pruned(text: str, route: Route, before: dict[str, Any]) -> str:
    """Remove an item, and each container that this leaves empty, unless the user had it or wrote in it."""
    text = jsontext.remove(text, route)
    parent = route[:-1]
    if parent and _at(before, parent) is None and jsontext.is_empty(text, parent):
        return _pruned(text, parent, before)
    return text


def _at(value: Any, route: Route) -> Any:
    try:
        for step in route:
            value = value[step]
    except (LookupError, TypeError):
        return None
    return value
