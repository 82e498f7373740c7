"""Laying template folders over what a generator wrote.

In a layer, `dot-` stands for a leading dot and `MODULE` for the project's module name. A `.j2` file is a
template, and is left out when it comes out empty. JSON is merged and `.gitignore` is added to.
"""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jinja2

from harness import assets, files

_TEMPLATES = jinja2.Environment(
    trim_blocks=True, lstrip_blocks=True, keep_trailing_newline=True, undefined=jinja2.StrictUndefined
)


def apply(layer: str, project: Path, values: Mapping[str, Any]) -> None:
    folder = assets.FOLDER / "starters" / layer
    for source in sorted(folder.rglob("*")):
        if source.is_dir() or "__pycache__" in source.parts:
            continue
        text = source.read_text(encoding="utf-8")
        if source.suffix == ".j2":
            text = _TEMPLATES.from_string(text).render(values)
        name = source.relative_to(folder).as_posix().removesuffix(".j2")
        target = project / name.replace("dot-", ".").replace("MODULE", values["module"])
        if text.strip():
            files.write(target, _combined(target, text) if target.exists() else text)


def _combined(existing: Path, text: str) -> str:
    before = files.read_text(existing)
    if existing.suffix == ".json":
        return json.dumps(_merged(json.loads(before), json.loads(text)), indent=2) + "\n"
    if existing.name == ".gitignore":
        lines = before.splitlines()
        return "\n".join([*lines, *(line for line in text.splitlines() if line not in lines), ""])
    if existing.name == "AGENTS.md":
        return f"{before.rstrip()}\n\n{text}"
    return text


def _merged(under: Any, over: Any) -> Any:
    if isinstance(under, dict) and isinstance(over, dict):
        return under | {key: _merged(under.get(key), value) for key, value in over.items()}
    return over
