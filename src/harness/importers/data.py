"""JSON and YAML into typed records. Unknown fields are tolerated; every fault is named with its line."""

import json
import re
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from harness import files
from harness.importers.work import Broken
from harness.interview import documents

Shape = TypeVar("Shape")
MAX_JSON_BYTES = 64 * 1024 * 1024


class Camel(msgspec.Struct, rename="camel"):
    """A record whose keys are spelled as JavaScript spells them."""


def from_json(path: Path, shape: type[Shape]) -> Shape:
    text = files.read_text(path, MAX_JSON_BYTES)
    try:
        return _typed(_cleaned(json.loads(text), (None,)), shape, text, path)
    except json.JSONDecodeError as error:
        raise Broken(path, error.lineno, f"not JSON: {error.msg}.") from None
    except ValueError:
        raise Broken(path, 1, "it holds a number that is too long.") from None


def from_yaml(path: Path, shape: type[Shape], fence: tuple[str, int] | None = None) -> Shape:
    """Read a file, or a fenced block of it given as its text and the line of its opening."""
    text, offset = fence or (files.read_text(path), 0)
    text = "\n" * offset + text
    return _typed(_cleaned(documents.parse_yaml(text, str(path)), ("", "null", "~")), shape, text, path)


def words(value: Any) -> str:
    """Any value as one line: YAML reads the sentence `Errors: none` as a table."""
    if isinstance(value, dict):
        return "; ".join(f"{key}: {words(each)}" for key, each in value.items())
    return ", ".join(map(words, value)) if isinstance(value, list) else " ".join(str(value).split())


def _cleaned(value: Any, blanks: tuple[str | None, ...]) -> Any:
    """Without blank fields, and without the half of an emoji that JavaScript leaves when it cuts a string."""
    if isinstance(value, dict):
        return {
            _cleaned(key, ()): _cleaned(each, blanks) for key, each in value.items() if each not in blanks
        }
    if isinstance(value, list):
        return [_cleaned(each, blanks) for each in value]
    return (
        value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        if isinstance(value, str)
        else value
    )


def _typed(value: Any, shape: type[Shape], text: str, path: Path) -> Shape:
    try:
        return msgspec.convert(value, shape, strict=False)
    except msgspec.ValidationError as error:
        problem, _, where = str(error).partition(" - at ")
        place = f" at {where.replace('$.', '')}" if where else ""
        raise Broken(path, _line_of(text, where), f"{problem}{place}.") from None


def _line_of(text: str, where: str) -> int:
    """The line of a place such as `$.stories[2].title`. JSON is YAML too."""
    try:
        node = YAML(typ="base").compose(text.replace("\t", " "))
    except YAMLError:
        return 1
    for key, index in re.findall(r"\.(\w+)|\[(\d+)\]", where):
        if key:
            node = next((value for name, value in node.value if name.value == key), node)
        else:
            node = node.value[int(index)]
    return int(node.start_mark.line) + 1 if node else 1


def lines(value: Any) -> list[str]:
    """A list, or a lone value, as lines."""
    return [words(each) for each in (value if isinstance(value, list) else [value]) if each]
