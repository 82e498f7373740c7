"""Seeds: an approved contract or a blueprint as a YAML file that never changes.

The digest shows an edit. It does not show who wrote the file, so a seed carries no authority.
"""

from pathlib import Path
from typing import TypeVar

import msgspec

from harness import files, spec
from harness.errors import UsageError, WaitingError
from harness.git.repo import Repo
from harness.git.trees import digest
from harness.globs import shell_word
from harness.interview import documents, state, stored
from harness.interview.blueprints import Blueprint
from harness.interview.state import Ending
from harness.spec import parsing
from harness.tasks import lookup, planning
from harness.tasks.task import Task

FOLDER = ".harness/seeds"


class _Seed(msgspec.Struct, frozen=True, kw_only=True, tag_field="seed", forbid_unknown_fields=True):
    version: int = stored.FORMAT_VERSION
    digest: str = ""
    interview: tuple[Ending, ...] = ()
    """Each ending of the interview that it came from."""


class TaskSeed(_Seed, frozen=True, kw_only=True, tag="task"):
    task: str
    approved_by: str
    goal: str
    scope: tuple[str, ...]
    criteria: tuple[spec.Criterion, ...]
    spec: str
    """The contract's Markdown. The three fields above repeat it, for other programs."""


class HarnessSeed(_Seed, frozen=True, kw_only=True, tag="harness"):
    blueprint: Blueprint


Seed = TypeVar("Seed", TaskSeed, HarnessSeed)


def of_task(repo: Repo, task: Task) -> Path:
    if task.approval is None or not task.approved_here:
        reason = f"Task {task.id} is not approved here, and a seed holds an approved contract."
        raise WaitingError(reason, f"harness approve {task.id}", guard="plan-status")
    seed = TaskSeed(
        interview=_endings(repo, task.id),
        task=task.id,
        approved_by=task.approval.by,
        goal=task.contract.goal,
        scope=task.contract.scope,
        criteria=tuple(task.contract.criteria),
        spec=task.approval.spec,
    )
    return _store(repo, task.id, seed)


def of_blueprint(repo: Repo, blueprint: Blueprint) -> Path:
    seed = HarnessSeed(interview=_endings(repo, blueprint.name), blueprint=blueprint)
    return _store(repo, blueprint.name, seed)


def _endings(repo: Repo, result: str) -> tuple[Ending, ...]:
    return next((each.endings for each in state.listed(repo)[0] if each.result == result), ())


def _digest(seed: Seed) -> str:
    return digest(msgspec.structs.replace(seed, digest=""))


def _store(repo: Repo, name: str, seed: Seed) -> Path:
    """Write the seed to a file named for its content, so that another version is another file."""
    seed = msgspec.structs.replace(seed, digest=_digest(seed))
    path, text = repo.path / FOLDER / f"{name}-{seed.digest[:8]}.yaml", documents.as_yaml(seed)
    files.decode(text.encode(), "The seed", documents.MAX_YAML_BYTES)  # refuses what `read` would
    if path.exists():
        read(path, type(seed))  # refuses one that was edited
    else:
        documents.write(repo, path, text)
    return path


def read(path: Path, shape: type[Seed]) -> Seed:
    data = documents.parse_yaml(files.read_text(path, documents.MAX_YAML_BYTES), str(path))
    kind, word = data.get("seed") if isinstance(data, dict) else None, shell_word(str(path))
    if kind != shape.__struct_config__.tag:
        verb = {"task": "run", "harness": "scaffold"}.get(str(kind), "import")
        wanted = "task" if shape.__struct_config__.tag == "task" else "blueprint"
        reason = f"{path} is not a {wanted} seed, as `harness seed` exports them."
        raise UsageError(reason, f"harness {verb} {word}", guard="seed")
    fix = f"Restore {path}, or delete it and export it again with `harness seed`."
    stored.require_version(data, str(path))
    seed = documents.convert(data, shape, str(path), fix)
    if seed.digest != _digest(seed):
        raise UsageError(f"{path} was changed after it was exported.", fix, guard="seed")
    return seed


def task_from(repo: Repo, path: Path) -> Task:
    """The open task that has this contract, or else a new draft. Only a local approval lets either run."""
    text = files.read_text(path) if path.suffix.lower() == ".md" else read(path, TaskSeed).spec
    wanted = parsing.parse(text, str(path))
    same = [task for task in lookup.open_tasks(repo) if _has_contract(task, wanted)]
    return max(same, key=lambda task: task.approved_here) if same else planning.create(repo, text)


def _has_contract(task: Task, wanted: spec.Spec) -> bool:
    try:
        return task.contract == wanted
    except UsageError:  # a draft that someone is still editing
        return False
