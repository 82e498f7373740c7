"""Reading and writing the JSON and YAML files of interviews, blueprints and seeds."""

import io
import os
import re
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from harness import files
from harness.errors import UsageError, did_you_mean
from harness.git import Repo

FORMAT_VERSION = 1
MAX_YAML_BYTES = 256 * 1024
_MAX_JSON_BYTES = 8 * 1024 * 1024
Shape = TypeVar("Shape", bound=msgspec.Struct)


def read_json(path: Path, shape: type[Shape]) -> Shape:
    fix = f"Restore {path} from git, or delete it."
    try:
        return convert(msgspec.json.decode(files.read_text(path, _MAX_JSON_BYTES)), shape, str(path), fix)
    except (msgspec.DecodeError, RecursionError) as error:
        raise UsageError(f"{path} is damaged: {error}.", fix, guard="format") from None


def parse_yaml(text: str, name: str) -> Any:
    """Every scalar stays text, so that `no` and `1.10` are what their writer typed."""
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    reader = YAML(typ="base", pure=True)
    try:
        # A few nested aliases can stand for gigabytes.
        if any(type(token).__name__ == "AliasToken" for token in reader.scan(text)):
            raise UsageError(f"{name}: a value that begins with `*` needs quotes.", f"Edit {name}.")
        return YAML(typ="base", pure=True).load(text)
    except (YAMLError, RecursionError, TypeError, ValueError, AssertionError) as error:
        mark = getattr(error, "problem_mark", None)
        problem = getattr(error, "problem", None) or str(error).partition("\n")[0]
        problem = "it holds more than one document" if "another document" in problem else problem
        where = f"{name}:{mark.line + 1}" if mark else name
        raise UsageError(f"{where}: not valid YAML: {problem}.", f"Edit {name}.", guard="format") from None


def convert(data: Any, shape: type[Shape], name: str, fix: str) -> Shape:
    version = str(data.get("version", FORMAT_VERSION)) if isinstance(data, dict) else str(FORMAT_VERSION)
    if version != str(FORMAT_VERSION):
        reason = f"{name} has version {version[:20]}. This harness reads version {FORMAT_VERSION}."
        raise UsageError(reason, "Upgrade the harness.", guard="format")
    try:
        return msgspec.convert(data, shape, strict=False)
    except msgspec.ValidationError as error:
        problem = str(error).replace("`$.", "`").replace("`str`", "text").replace("`array`", "a list")
        advice = " Put text that holds `: ` in quotes." * problem.startswith("Expected text, got `object`")
        if unknown := re.fullmatch(r"Object contains unknown field `(.*)`", problem):
            advice = f" {did_you_mean(unknown[1], list(shape.__struct_fields__))}"
        raise UsageError(f"{name}: {problem}.{advice}", fix, guard="format") from None


def as_yaml(value: msgspec.Struct) -> str:
    from ruamel.yaml import YAML

    writer, text = YAML(), io.StringIO()
    writer.width = 10**6
    writer.indent(sequence=4, offset=2)
    writer.dump(_readable(msgspec.to_builtins(value)), text)
    return text.getvalue()


def _readable(value: Any) -> Any:
    from ruamel.yaml.scalarstring import DoubleQuotedScalarString, LiteralScalarString

    if isinstance(value, dict):
        return {key: _readable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_readable(item) for item in value]
    if isinstance(value, str) and not value.isprintable():
        as_block = value[0].strip() and re.sub("[\n\t]", "", value).isprintable()
        return LiteralScalarString(value) if as_block else DoubleQuotedScalarString(value)
    return value


def require_inside(repo: Repo, path: Path) -> None:
    """A clone can hold a link that points anywhere."""
    real = Path(os.path.realpath(path))
    if not any(map(real.is_relative_to, (repo.root, repo.main_root))) or real.is_relative_to(repo.common_dir):
        reason = f"{path} leads outside the repository, to {real}."
        raise UsageError(reason, "Replace that link with a folder.", guard="path")


def write(repo: Repo, path: Path, content: str | bytes) -> None:
    require_inside(repo, path)
    files.write(path, content)
