"""Making a plan's files. They are built aside and moved in whole, so that a failure leaves nothing."""

import json
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import jinja2

from harness import assets, files, process
from harness.errors import TRY_AGAIN, HarnessError, UsageError
from harness.folders import delete
from harness.git import listing
from harness.locate import REPOSITORY_VARIABLES, find_checkout
from harness.starters.plans import Plan

STEP_SECONDS = 1800
_STAGE = ".harness-new"
_SHOWN_LINES = 30
_STOPPED = {"time": f"did not end within {STEP_SECONDS // 60} minutes", "output": "printed too much"}
_NO_TELEMETRY = {
    "DO_NOT_TRACK": "1",
    "ASTRO_TELEMETRY_DISABLED": "1",
    "CREATE_CLOUDFLARE_TELEMETRY_DISABLED": "1",
    "EXPO_NO_TELEMETRY": "1",
    "WRANGLER_SEND_METRICS": "false",
}
# They would make a step act on the caller's environment or repository.
_NOT_INHERITED = ("VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT", *REPOSITORY_VARIABLES)

_TEMPLATES = jinja2.Environment(
    trim_blocks=True, lstrip_blocks=True, keep_trailing_newline=True, undefined=jinja2.StrictUndefined
)


def require_room(folder: Path) -> None:
    if folder.exists() and not (folder.is_dir() and set(os.listdir(folder)) <= {_STAGE}):
        raise UsageError(
            f"{folder} is not an empty folder.",
            "Name a new folder, or adopt this one by running `harness init` in it.",
            guard="new",
        )
    around = find_checkout(str(folder))
    if around and not listing.ignored_among(around, [f"{folder}/"]):
        raise UsageError(
            f"{folder} is inside the repository {around.root}, and a new project is a repository of its own.",
            "Name a folder outside it, or one that it ignores.",
            guard="new",
        )


@contextmanager
def staged(folder: Path, name: str) -> Iterator[Path]:
    """A folder called `name` to build in, whose content becomes that of `folder` if the block succeeds."""
    made = [each for each in (folder, *folder.parents) if not each.exists()]
    stage = folder / _STAGE
    delete(stage)  # of a run that was killed
    stage.mkdir(parents=True)
    try:
        yield stage / name
        for entry in (stage / name).iterdir():
            entry.rename(folder / entry.name)
        made = []
    finally:
        delete(stage)
        for each in made:
            each.rmdir()


def generate(plan: Plan, project: Path, values: Mapping[str, Any], say: Callable[[str], None]) -> None:
    for command in plan.generate:
        step(filled_in(command, values), project.parent, say)
    project.mkdir(exist_ok=True)
    for name in plan.discard:
        delete(project / name)
    for layer in plan.layers:
        apply_layer(layer, project, values)


def install(plan: Plan, project: Path, values: Mapping[str, Any], say: Callable[[str], None]) -> None:
    for command in plan.install:
        step(filled_in(command, values), project, say)


def failure_of(command: str, folder: Path, log: Path) -> str:
    """Run a command. Gives the end of its output if it fails, and nothing if it passes."""
    inherited = {name: value for name, value in os.environ.items() if name not in _NOT_INHERITED}
    ended = process.run(command, folder, log, seconds=STEP_SECONDS, env=inherited | _NO_TELEMETRY)
    if ended.ok:
        return ""
    how = _STOPPED.get(ended.stopped, f"exited {ended.code}")
    tail = log.read_text(encoding="utf-8", errors="replace").splitlines()[-_SHOWN_LINES:]
    return "\n".join([f"`{command}` {how}.", *tail])


def step(command: str, folder: Path, say: Callable[[str], None]) -> None:
    say(f"$ {command}")
    stage = next(each for each in (folder, *folder.parents) if each.name == _STAGE)
    if failure := failure_of(command, folder, stage / ".log"):
        raise HarnessError(f"{failure}\nNothing was kept.", TRY_AGAIN, guard="new")


def filled_in(template: str, values: Mapping[str, Any]) -> str:
    """Only values that `answers` has held to plain words reach a command."""
    for key in ("name", "module", "npm", "python"):
        template = template.replace(f"{{{key}}}", values[key])
    return template


def apply_layer(layer: str, project: Path, values: Mapping[str, Any]) -> None:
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
