"""The config as `init` writes it: detected the first time, and the user's own from then on."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import msgspec
import tomlkit

from harness import config, files, jsontext
from harness.ecosystems import detection
from harness.ecosystems.survey import Survey
from harness.errors import UsageError
from harness.git import refs
from harness.git.repo import Repo
from harness.locate import CONFIG
from harness.setup import exact_text, house_style
from harness.setup.changes import FileChange
from harness.setup.exact_text import UnusableError
from harness.setup.house_style import TomlLists


def read(root: Path) -> str | None:
    path = root / CONFIG
    if os.path.realpath(path) != str(path):
        raise UnusableError("it is reached through a link, and git must hold the file itself")
    return exact_text.read(path)


def planned(repo: Repo, survey: Survey, settings: Mapping[str, Any]) -> FileChange:
    try:
        before = read(repo.path)
    except UnusableError as error:
        name = error.culprit.name if error.culprit else CONFIG
        raise UsageError(f"{name}: {error}.", f"Move {name} away, then run harness init.") from None
    text = _first_text(repo, survey) if before is None else before
    parsed(text)  # so that a fault is named by its line before any edit
    after = _with_settings(text, settings) if settings else text
    return FileChange(repo.path / CONFIG, before, after, first=before is None)


def parsed(text: str) -> config.Config:
    return config.parse(files.decode(exact_text.encoded(text), CONFIG))


def _first_text(repo: Repo, survey: Survey) -> str:
    """The target's config, if this branch is older than that, and else a detected one."""
    target = refs.default_branch(repo)
    if (committed := repo.read(f"refs/heads/{target}", CONFIG)) is not None:
        return exact_text.decoded(committed)
    detected = detection.detect(survey)
    keys = {
        "version": config.FORMAT_VERSION,
        "target": target,
        "source": detected.source,
        "setup": detected.setup,
    }
    lists = house_style.for_toml(repo.path)
    lines = [*_lines({key: value for key, value in keys.items() if value}, lists), "", "[gates]"]
    long_forms = []
    for name, table in detected.tables.items():
        remark = [f"# {_printable(detected.remarks[name])}"] if name in detected.remarks else []
        if msgspec.to_builtins(table).keys() == {"command"}:
            lines += [*remark, *_lines({name: table.command}, lists)]
        else:
            long_forms += ["", *remark, *table_lines("gates", name, table, lists)]
    if not detected.tables:
        lines.append('# test = "make test"')
    for name, service in detected.services.items():
        long_forms += ["", *table_lines("services", name, service, lists)]
    return "\n".join([*lines, *long_forms, ""])


def table_lines(group: str, name: str, table: msgspec.Struct, lists: TomlLists | None = None) -> list[str]:
    values = msgspec.to_builtins(table)
    env = {f"env.{_key(key)}": value for key, value in values.pop("env", {}).items()}
    return [f"[{group}.{_key(name)}]", *_lines(values | env, lists)]


def _key(name: str) -> str:
    return name if re.fullmatch(r"[\w-]+", name, re.ASCII) else as_toml(name)


def _lines(values: Mapping[str, object], lists: TomlLists | None) -> Iterator[str]:
    """Formatters differ in the width at which they break a list, but all leave one that holds a comment."""
    for key, value in values.items():
        line = f"{key} = {as_toml(value)}"
        if lists and isinstance(value, list | tuple) and len(line) > lists.width:
            yield from (f"{key} = [", f"{lists.indent}# One on each line.")
            yield from (*(f"{lists.indent}{as_toml(each)}," for each in value), "]")
        else:
            yield line


def as_toml(value: object) -> str:
    """JSON's strings and lists are also TOML's, but for DEL and bytes that are not UTF-8."""
    return _printable(json.dumps(value, ensure_ascii=False))


def _printable(text: str) -> str:
    return re.sub("[\x00-\x1f\x7f\ud800-\udfff]", "?", text)


def _with_settings(text: str, settings: Mapping[str, Any]) -> str:
    """`gates` is replaced whole. Any other table keeps the keys that `settings` does not give."""
    body = text.removeprefix("\ufeff")
    document: Any = tomlkit.parse(body.replace("\r\n", "\n"))
    for key, value in settings.items():
        if key != "gates" and isinstance(value, Mapping) and key in document:
            document[key].update(value)
        else:
            document[key] = value
    return text.removesuffix(body) + tomlkit.dumps(document).replace("\n", jsontext.newline(body))
