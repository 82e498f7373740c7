"""JSON with comments. Edits are splices: every byte outside the edited item stays where it was."""

import json
import re
from typing import Any

import msgspec

Route = tuple[str | int, ...]

# A string or comment that is never closed still matches, or such text would take quadratic time.
_STRING = r'"(?:[^"\\]|\\.)*"?'
_COMMENTS = re.compile(rf"{_STRING}|(//[^\r\n]*|/\*.*?(?:\*/|\Z)|\A\ufeff)", re.DOTALL)
_TRAILING_COMMAS = re.compile(rf"{_STRING}|[\[{{]\s*,|(,)(?=\s*[\]}}])", re.DOTALL)
_SEPARATORS = re.compile(r"[\s,:]*")
_SPACE = " \t\r\n"


class Style(msgspec.Struct, frozen=True):
    """How a new value is written."""

    indent: str = "  "  # for a text that has none of its own yet
    one_line: bool = False


class _Item(msgspec.Struct, frozen=True):
    start: int  # of its key, in an object
    value: int
    end: int


def loads(text: str) -> Any:
    return json.loads(strict(text))


def strict(text: str) -> str:
    """The text with spaces in place of its comments, trailing commas and BOM."""
    return _blanked(_TRAILING_COMMAS, _blanked(_COMMENTS, text))


def is_plain(text: str) -> bool:
    """Whether a strict parser would read it too."""
    return strict(text) == text


def is_empty(text: str, route: Route) -> bool:
    """Whether the container at `route` holds nothing, not even a comment."""
    item, _ = _find(text, route)
    return not text[item.value + 1 : item.end - 1].strip()


def line_of(text: str, route: Route) -> int:
    item, _ = _find(text, route)
    return text.count("\n", 0, item.start) + 1


def newline(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def append(text: str, route: Route, value: object, style: Style, key: str | None = None) -> str:
    """Add a last item to the array at `route`, or with `key` to the object there."""
    container, items = _find(text, route)
    close = container.end - 1
    at = len(text[:close].rstrip(_SPACE))
    label = "" if key is None else f"{json.dumps(key)}: "
    added = _new_line(text, len(route) + 1, style) + label + _dumps(text, value, len(route) + 1, style)
    if not items:
        closing = "" if "\n" in text[at:close] else _new_line(text, len(route), style)
        return text[:at] + added + closing + text[at:]
    last = max(item.end for item in items.values())
    if "," in _blanked(_COMMENTS, text[last:close]):
        return f"{text[:at]}{added},{text[at:]}"
    return f"{text[:last]},{text[last:at]}{added}{text[at:]}"


def replace(text: str, route: Route, value: object, style: Style) -> str:
    item, _ = _find(text, route)
    return text[: item.value] + _dumps(text, value, len(route), style) + text[item.end :]


def remove(text: str, route: Route) -> str:
    """Undoes `append`."""
    item, _ = _find(text, route)
    bare = _blanked(_COMMENTS, text)
    start = len(text[: item.start].rstrip(_SPACE))
    following = len(bare) - len(bare[item.end :].lstrip(_SPACE))
    preceding = len(bare[: item.start].rstrip(_SPACE)) - 1
    if bare[start - 1] == " " and not text.startswith(("\r", "\n"), item.end + (bare[item.end] == ",")):
        start = item.start  # the line end after a comment must stay, or the comment swallows what follows
    if bare[following] == ",":
        return text[:start] + text[item.end : following] + text[following + 1 :]
    if bare[preceding] == ",":
        return text[:preceding] + text[preceding + 1 : start] + text[item.end :]
    return text[:start] + text[item.end :]


def _blanked(pattern: re.Pattern[str], text: str) -> str:
    """Spaces in place of the pattern's group, so that offsets and line numbers hold."""
    return pattern.sub(lambda found: re.sub(r"[^\n]", " ", found[0]) if found[1] else found[0], text)


def _find(text: str, route: Route) -> tuple[_Item, dict[str | int, _Item]]:
    """The item at `route`, and the items inside it."""
    plain = strict(text)
    start = _skip(plain, 0)
    item = _Item(start, start, len(plain.rstrip()))
    for step in route:
        item = _items(plain, item.value)[step]
    return item, _items(plain, item.value)


def _items(plain: str, opening: int) -> dict[str | int, _Item]:
    decode = json.JSONDecoder().raw_decode
    items: dict[str | int, _Item] = {}
    at = _skip(plain, opening + 1)
    while plain[opening] in "[{" and plain[at] not in "]}":
        key, after_key = decode(plain, at) if plain[opening] == "{" else (len(items), at)
        value = _skip(plain, after_key)
        items[key] = _Item(at, value, decode(plain, value)[1])
        at = _skip(plain, items[key].end)
    return items


def _skip(plain: str, at: int) -> int:
    return _SEPARATORS.match(plain, at).end()  # type: ignore[union-attr]


def indent_of(text: str, style: Style) -> str:
    """The indent of the first key, since a later one may lie deeper."""
    found = re.match(r'[^"]*\n([ \t]+)"', _blanked(_COMMENTS, text))
    return found[1] if found else style.indent


def _new_line(text: str, depth: int, style: Style) -> str:
    return newline(text) + indent_of(text, style) * depth


def _dumps(text: str, value: object, depth: int, style: Style) -> str:
    if style.one_line:
        return json.dumps(value)
    return json.dumps(value, indent=indent_of(text, style)).replace("\n", _new_line(text, depth, style))
