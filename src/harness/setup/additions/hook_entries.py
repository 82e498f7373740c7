"""Hook entries in a host's JSON settings. Ours are known by the program that they run."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

import msgspec

from harness import jsontext
from harness.jsontext import Route, Style
from harness.setup.exact_text import UnusableError

_OUR_COMMAND = re.compile(r"(?:^|[\s/\\])harness-hook(?:\.exe)?[\"']? \w+")
_WINDOWS = "commandWindows"
CommandTest = Callable[[str], bool]


class HookEntries(msgspec.Struct, frozen=True):
    settings: dict[str, Any]
    style: Style = Style()

    def edited(self, text: str) -> bool:
        return False  # what a user adds to an entry is kept in place

    def added(self, text: str) -> str:
        if _is_blank(text):
            text += "{}\n"
        text = self._with_object(self._with_current_commands(text), (), self.settings)
        while stale := next(self._stale(_parsed(text)), None):
            text = _pruned(text, stale, {})
        return text

    def removed(self, text: str, original: str = "") -> str:
        """Empty when we made the file and nothing of the user's has come into it."""
        if "harness-hook" not in text:
            return text
        rest = without_hooks(text, names_our_hook, {} if _is_blank(original) else _parsed(original))
        only_ours = _covers(self.settings, _parsed(rest)) and jsontext.is_plain(rest)
        return "" if only_ours and not original and rest != text else rest

    def _with_current_commands(self, text: str) -> str:
        """Bring 0.1.0's commands up to date in their handlers, where a user may have added to them."""
        present = _parsed(text)
        for route in _handlers(present):
            ours = next((each for each in _handlers(self.settings) if each[:2] == route[:2]), None)
            if ours is None:
                continue
            handler, wanted = _at(present, route), _at(self.settings, ours)
            released = re.split(r";| \|\|", wanted["command"])[0] + " || exit 1"
            if not handler["command"].endswith(released):
                continue
            before = handler["command"].removesuffix(released)
            if not handler["command"].endswith(wanted["command"]):
                text = jsontext.replace(text, (*route, "command"), before + wanted["command"], self.style)
            if _WINDOWS in wanted and _WINDOWS not in handler:
                text = jsontext.append(text, route, before + wanted[_WINDOWS], self.style, _WINDOWS)
        return text

    def _with_object(self, text: str, route: Route, wanted: dict[str, Any]) -> str:
        present = _at(_parsed(text), route)
        for key, value in wanted.items():
            inner, have = (*route, key), present.get(key)
            # An object goes in empty and is then filled, so that each of its keys gets a line.
            first = {} if isinstance(value, dict) else value
            if key not in present:
                text = jsontext.append(text, route, first, self.style, key)
            elif have is None:
                text = jsontext.replace(text, inner, first, self.style)
            elif isinstance(value, dict | list) and type(have) is not type(value):
                raise _wrong_type(text, inner, value)
            elif isinstance(value, list):
                text = self._with_entries(text, inner, have, value)
            if isinstance(value, dict):
                text = self._with_object(text, inner, value)
        return text

    def _with_entries(self, text: str, route: Route, present: list[Any], wanted: list[Any]) -> str:
        """Codex trusts an entry by its position, so an old one is replaced in place; a new one goes last."""
        outdated = [
            number
            for number, entry in enumerate(present)
            if _runs_only(entry, names_our_hook) and not any(_covers(entry, each) for each in wanted)
        ]
        for entry in wanted:
            if _covers(present, [entry]):
                continue
            if outdated:
                text = jsontext.replace(text, (*route, outdated.pop(0)), entry, self.style)
            else:
                text = jsontext.append(text, route, entry, self.style)
        return text

    def _stale(self, present: dict[str, Any]) -> Iterator[Route]:
        """Entries of ours that this version does not write, and second copies of those that it does."""
        seen = []
        for route in _routes_to(present, names_our_hook):
            event, entry = route[:2], _at(present, route[:3])
            wanted = next((each for each in _at(self.settings, event) or [] if _covers(entry, each)), None)
            if wanted is None or (event, wanted) in seen:
                yield route
            seen.append((event, wanted))


def names_our_hook(command: str) -> bool:
    return bool(_OUR_COMMAND.search(command))


def without_hooks(text: str, matches: CommandTest, original: dict[str, Any] | None = None) -> str:
    """A host's settings less the hooks whose command `matches`."""
    while route := next(_routes_to(_parsed(text), matches), None):
        text = _pruned(text, route, original or {})
    return text


def _is_blank(text: str) -> bool:
    return not text.strip("\ufeff \t\r\n")


def _parsed(text: str) -> dict[str, Any]:
    try:
        settings = jsontext.loads(text)
    except json.JSONDecodeError as error:
        raise UnusableError(f"not valid JSON ({error.msg})", error.lineno) from None
    except (RecursionError, ValueError):
        raise UnusableError("nested too deeply, or holds too long a number") from None
    if not isinstance(settings, dict):
        raise UnusableError("not a JSON object", 1)
    return settings


def _wrong_type(text: str, route: Route, wanted: object) -> UnusableError:
    kind = "an object" if isinstance(wanted, dict) else "a list"
    return UnusableError(f"`{'.'.join(map(str, route))}` must be {kind}", jsontext.line_of(text, route))


def _covers(present: Any, wanted: Any) -> bool:
    """Whether `present` holds all of `wanted`. A user may add keys, or a path before our command."""
    if isinstance(wanted, dict):
        return isinstance(present, dict) and all(_covers(present.get(key), wanted[key]) for key in wanted)
    if isinstance(wanted, list):
        return isinstance(present, list) and all(any(_covers(p, each) for p in present) for each in wanted)
    if isinstance(wanted, str) and isinstance(present, str) and _OUR_COMMAND.match(wanted):
        return present.endswith(wanted)
    return bool(present == wanted)


def _runs_only(entry: Any, matches: CommandTest) -> bool:
    if isinstance(handlers := _at(entry, ("hooks",)), list):
        return bool(handlers) and all(_runs_only(handler, matches) for handler in handlers)
    return isinstance(command := _at(entry, ("command",)), str) and matches(command)


def _routes_to(settings: dict[str, Any], matches: CommandTest) -> Iterator[Route]:
    """Each entry that runs only such commands, and each such handler in an entry that it shares."""
    events = settings.get("hooks")
    for event, entries in events.items() if isinstance(events, dict) else ():
        for number, entry in enumerate(entries if isinstance(entries, list) else ()):
            route = ("hooks", event, number)
            if _runs_only(entry, matches):
                yield route
            elif isinstance(handlers := _at(entry, ("hooks",)), list):
                for position, handler in enumerate(handlers):
                    if _runs_only(handler, matches):
                        yield (*route, "hooks", position)


def _handlers(settings: dict[str, Any]) -> Iterator[Route]:
    """Each handler that runs our hook, in a group or by itself."""
    for route in _routes_to(settings, names_our_hook):
        if isinstance(group := _at(settings, (*route, "hooks")), list):
            inner = ((*route, "hooks", position) for position in range(len(group)))
            yield from (each for each in inner if isinstance(_at(settings, (*each, "command")), str))
        else:
            yield route


def _pruned(text: str, route: Route, original: dict[str, Any]) -> str:
    """Remove an item, and each container that this leaves empty, unless the user had it or wrote in it."""
    text = jsontext.remove(text, route)
    parent = route[:-1]
    if parent and _at(original, parent) is None and jsontext.is_empty(text, parent):
        return _pruned(text, parent, original)
    return text


def _at(value: Any, route: Route) -> Any:
    try:
        for step in route:
            value = value[step]
    except (LookupError, TypeError):
        return None
    return value
