"""TOML into typed tables, with errors that name the line, the key and the likely intent."""

import re
import tomllib
from typing import Any, TypeVar

import msgspec

from harness.errors import UsageError, did_you_mean


class Table(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A table of the config. The string under each field is its entry in the reference."""


Shape = TypeVar("Shape", bound=Table)


def parse_toml(text: str, shape: type[Shape], name: str, version: int) -> Shape:
    try:
        data = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise _syntax_error(text, name, error) from None
    if not _line_of(text, ["version"]):
        raise UsageError(
            f"{name}: the key `version` is missing.", f"Put `version = {version}` on its first line."
        )
    if isinstance(data.get("version"), int) and data["version"] != version:
        raise UsageError(
            f"{name}:{_line_of(text, ['version'])}: `version = {data['version']}` is unknown. "
            f"This harness reads version {version}.",
            "Upgrade the harness.",
        )
    stray = _misplaced(data, shape)
    if not stray:
        try:
            return msgspec.convert(data, shape)
        except msgspec.ValidationError as error:
            stray = _explain(data, msgspec.inspect.type_info(shape), []) or ([], str(error))
    raise mistake(text, name, *stray)


def mistake(text: str, name: str, keys: list[str], problem: str) -> UsageError:
    line = _line_of(text, keys)
    where = f"{name}:{line}" if line else name
    return UsageError(f"{where}: {problem}".rstrip(), f"Edit {name}.", guard="config")


def _syntax_error(text: str, name: str, error: Exception) -> UsageError:
    message, _, where = str(error).partition(" (at ")
    lines = text.splitlines() or [""]
    line = int(found[0]) if (found := re.search(r"\d+", where)) else len(lines)
    source = lines[min(line, len(lines)) - 1].strip()
    advice = ""
    if re.search("[“”‘’]", source):
        advice = " Use straight quotes."
    elif "\xa0" in lines[min(line, len(lines)) - 1]:
        advice = " The line holds a no-break space. Type its spaces again."
    elif source.startswith("```"):
        advice = " Remove the lines of backticks, which are Markdown."
    elif pair := re.fullmatch(r"([\w.-]+)\s*[=:]\s*([^\s\"'\[{].*)", source):
        is_bare = re.fullmatch(r"(?i)true|false|\d+(\.\d+)?", pair[2])
        value = pair[2].lower() if is_bare else f'"{pair[2]}"'
        advice = f" Did you mean `{pair[1]} = {value}`?"
    elif "\\" in source:
        advice = " Write a backslash inside 'single quotes'."
    return UsageError(f"{name}:{line}: {message} in `{source}`.{advice}", f"Edit {name}.", guard="config")


def _misplaced(data: dict[str, Any], shape: type[Table]) -> tuple[list[str], str] | None:
    """A top-level key added at the end of the file lands in the last table, where it may be valid."""
    gates = data.get("gates")
    fields = {field.name: field.type for field in msgspec.structs.fields(shape)}
    for key, value in gates.items() if isinstance(gates, dict) else ():
        is_long_form = isinstance(value, dict) and "command" in value
        could_be_gate = isinstance(value, str) and not _fits(value, fields.get(key))
        if key in fields and not (is_long_form or could_be_gate):
            advice = f"Move it above the first [table]. For a gate of that name, write [gates.{key}]."
            return ["gates", key], f"`{key}` is a top-level key, not a gate. {advice}"
    return None


def _fits(value: object, expected: Any) -> bool:
    try:
        msgspec.convert(value, expected)
    except msgspec.ValidationError:
        return False
    return True


def _explain(value: Any, expected: "msgspec.inspect.Type", keys: list[str]) -> tuple[list[str], str] | None:
    """The first key whose value does not fit its type, and why."""
    kinds = msgspec.inspect
    label = ".".join(keys)
    if isinstance(expected, kinds.UnionType):
        tables = [each for each in expected.types if isinstance(each, kinds.StructType)]
        expected = tables[0] if tables and isinstance(value, dict) else expected.types[0]
    if isinstance(expected, kinds.StructType | kinds.DictType):
        if not isinstance(value, dict):
            return keys, f"`{label}` must be a table, such as [{label}], not {value!r}."
        if isinstance(expected, kinds.DictType):
            fields = dict.fromkeys(value, expected.value_type)
        else:
            fields = {field.encode_name: field.type for field in expected.fields}
        for key, item in value.items():
            if key not in fields:
                return [
                    *keys,
                    key,
                ], f"unknown key `{'.'.join([*keys, key])}`. {did_you_mean(key, list(fields))}"
            if problem := _explain(item, fields[key], [*keys, key]):
                return problem
        for field in getattr(expected, "fields", ()):
            if field.required and field.encode_name not in value:
                return keys, f"`{label or 'the file'}` needs the key `{field.encode_name}`."
    elif isinstance(expected, kinds.VarTupleType | kinds.ListType):
        if not isinstance(value, list):
            return keys, f'`{label}` must be a list. Did you mean `{keys[-1]} = ["{value}"]`?'
        if len(value) < (expected.min_length or 0):
            return keys, f"`{label}` must not be empty."
        return next(filter(None, (_explain(item, expected.item_type, keys) for item in value)), None)
    elif isinstance(expected, kinds.LiteralType) and value not in expected.values:
        choices = [str(choice) for choice in expected.values]
        return keys, f"`{label}` cannot be {value!r}. {did_you_mean(str(value), choices)}"
    elif wanted := _wanted_scalar(value, expected):
        return keys, f"`{label}` must be {wanted}, not {value!r}."
    return None


def _wanted_scalar(value: Any, expected: "msgspec.inspect.Type") -> str:
    kinds = msgspec.inspect
    if isinstance(expected, kinds.StrType):
        return "" if isinstance(value, str) and len(value) >= (expected.min_length or 0) else "text in quotes"
    if isinstance(expected, kinds.BoolType):
        return "" if isinstance(value, bool) else "true or false, without quotes"
    if isinstance(expected, kinds.IntType | kinds.FloatType):
        whole = isinstance(expected, kinds.IntType)
        if type(value) not in ((int,) if whole else (int, float)):
            return f"a {'whole ' if whole else ''}number, without quotes"
        for bound, words, holds in (
            (expected.ge, "at least", value.__ge__),
            (expected.gt, "more than", value.__gt__),
            (expected.le, "at most", value.__le__),
        ):
            if bound is not None and not holds(type(value)(bound)):
                return f"{words} {bound}"
    return ""


def _line_of(text: str, keys: list[str]) -> int:
    """Where the innermost of `keys` that the file spells out stands; 0 when none does."""
    found = 0
    lines = text.splitlines()
    for key in keys:
        spelled = re.compile(rf"""(?:^|[\[.{{,])\s*["']?{re.escape(key)}["']?\s*[=.\]]""")
        after = range(max(found, 1), len(lines) + 1)
        found = next((number for number in after if spelled.search(lines[number - 1].split("#")[0])), found)
    return found
