"""Written types, in any of the languages, reduced to what a call's receiver needs."""

import re
from functools import lru_cache
from typing import Literal, NamedTuple

_NOISE = r"""(?x)^(?:[\s:*&"'|]|(?<=&')\w+|(?:mut|dyn|impl|const|readonly|struct|final)\s)+|[\s*&?"']+$"""
_NOTHING = frozenset(("None", "null", "undefined", "void", "never", "NoReturn"))
_BUILT_IN = frozenset(("str", "bytes", "int", "float", "bool", "string", "number", "boolean", "String"))
_EITHER = frozenset(("Optional", "Union"))
_WRAPPERS = (
    *("Annotated", "ClassVar", "Final", "Awaitable", "Promise", "Readonly"),
    *("Box", "Rc", "Arc", "Result", "Task", "unique_ptr", "shared_ptr"),
)
_SEQUENCES = (
    *("list", "List", "set", "Set", "frozenset", "Sequence", "Iterable", "Iterator", "Generator"),
    *("Collection", "deque", "Array", "ReadonlyArray", "Vec", "vector", "IEnumerable"),
)
_MAPS = frozenset(("dict", "Dict", "Record", "defaultdict", "Map"))


class Type(NamedTuple):
    form: Literal["instance", "class", "sequence", "map", "built-in", "unread"]
    text: str = ""
    """The chain that names it; for a sequence or map, the type of its values."""


@lru_cache(4096)
def read(text: str, depth: int = 0) -> tuple[Type, ...]:
    """The alternatives that a type allows."""
    text = re.sub(_NOISE, "", text)
    if depth > 6 or len(text) > 600 or "=>" in text:
        return (Type("unread"),)
    if len(parts := _split(text, "|&")) > 1:
        return tuple(each for part in parts for each in read(part, depth + 1))
    if text.startswith("(") and text.endswith(")"):  # of Go's results, the first
        return read(re.sub(r"^\w+ +(?=[\w*\[])", "", _split(text[1:-1], ",")[0]), depth + 1)
    if text.endswith("[]") or text.startswith("[]"):
        return (Type("sequence", text.removesuffix("[]").removeprefix("[]")),)
    if not (found := re.fullmatch(r"([\w$]+(?:(?:\.|::)[\w$]+)*)\s*(?:[\[<](.*)[\]>])?", text, re.S)):
        return (Type("unread"),)
    chain, arguments = found[1].replace("::", "."), _split(found[2] or "", ",")
    name = chain.rpartition(".")[2]
    if name in _NOTHING or name in _BUILT_IN:
        return (Type("built-in"),) * (name in _BUILT_IN)
    if not found[2]:
        return (Type("instance", chain),)
    if name in _EITHER or name in _WRAPPERS:
        return tuple(
            each for part in arguments[: None if name in _EITHER else 1] for each in read(part, depth + 1)
        )
    if name in ("type", "Type"):
        return tuple(
            Type("class", e.text) if e.form == "instance" else e for e in read(arguments[0], depth + 1)
        )
    if name in _SEQUENCES or name in _MAPS:
        return (Type("map", arguments[-1]) if name in _MAPS else Type("sequence", arguments[0]),)
    return (Type("instance", chain),)


def _split(text: str, separators: str) -> list[str]:
    """At the separators that are outside all brackets."""
    parts, depth, start = [], 0, 0
    for at, character in enumerate(text):
        depth += (character in "[<({") - (character in "]>)}")
        if not depth and character in separators:
            parts.append(text[start:at])
            start = at + 1
    return [part for part in (*parts, text[start:]) if part.strip()] or [""]
