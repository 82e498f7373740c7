"""Another tool's JSON and YAML as typed records. Unknown fields are tolerated."""

import json
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from harness import files
from harness.errors import TRY_AGAIN
from harness.importers.work import Broken
from harness.interview import documents

Shape = TypeVar("Shape")
MAX_JSON_BYTES = 64 * 1024 * 1024


class Camel(msgspec.Struct, rename="camel"):
    """A record whose keys are spelled as JavaScript spells them."""


def from_json(path: Path, shape: type[Shape]) -> Shape:
    text = files.read_text(path, MAX_JSON_BYTES)
    try:
        value = json.loads(text)
    except json.JSONDecodeError as error:
        raise Broken(path, error.lineno, f"not JSON: {error.msg}.") from None
    except ValueError:
        raise Broken(path, 1, "it holds a number that is too long.") from None
    return documents.convert(_cleaned(value, (None,)), shape, str(path), TRY_AGAIN, text)


def from_yaml(path: Path, shape: type[Shape], part: str = "") -> Shape:
    """Read the file, or only the given part of its text."""
    text = part or files.read_text(path)
    value = documents.parse_yaml(text, str(path))
    return documents.convert(_cleaned(value, ("", "null", "~")), shape, str(path), TRY_AGAIN, text)


def _cleaned(value: Any, blanks: tuple[str | None, ...]) -> Any:
    """Without blank fields, NULs, and the half of an emoji that JavaScript leaves when it cuts a string."""
    if isinstance(value, dict):
        return {
            _cleaned(key, ()): _cleaned(each, blanks) for key, each in value.items() if each not in blanks
        }
    if isinstance(value, list):
        return [_cleaned(each, blanks) for each in value]
    if isinstance(value, str):
        return value.encode("utf-16", "surrogatepass").decode("utf-16", "replace").replace("\0", "")
    return value


def words(value: Any) -> str:
    """Any value as one line: YAML reads the sentence `Errors: none` as a table."""
    if isinstance(value, dict):
        return "; ".join(f"{key}: {words(each)}" for key, each in value.items())
    return ", ".join(map(words, value)) if isinstance(value, list) else " ".join(str(value).split())


def lines(value: Any) -> list[str]:
    """A list, or a lone value, as lines."""
    return [words(each) for each in (value if isinstance(value, list) else [value]) if each]
