"""A blueprint: the agents and skills designed for one repository, as a YAML file that people may edit.

The active one is the blueprint as it was last scaffolded. Its manifest lists the files which that wrote.
"""

import re
from pathlib import Path
from typing import Annotated, Any

import msgspec

from harness import files
from harness.errors import UsageError, did_you_mean
from harness.git.repo import Repo
from harness.interview import documents, stored
from harness.spec.drafting import bullets

FOLDER = ".harness/blueprints"
ROLES = ("implementer", "qa", "reviewer", "critic", "planner", "interviewer")
Text = Annotated[str, msgspec.Meta(min_length=1, max_length=4000)]
MAX_NAME = 31  # hosts allow 64 characters, and a member's name follows its blueprint's
# An agent's or a skill's purpose is in every request that the host sends.
MAX_PURPOSE = 300
Purpose = Annotated[str, msgspec.Meta(min_length=1, max_length=MAX_PURPOSE)]
Lines = Annotated[tuple[Text, ...], msgspec.Meta(max_length=100)]
_MAX_MEMBERS = 12

MANIFEST = ".harness/scaffold.json"


class _Part(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    def __post_init__(self) -> None:
        name = getattr(self, "name", "")
        if not re.fullmatch(r"[a-z0-9]+(?:-[a-z0-9]+)*", name) or len(name) > MAX_NAME:
            raise ValueError(
                f"the name `{name[:80]}` becomes a file name, so it may hold only a-z, 0-9 and single "
                f"hyphens, {MAX_NAME} at most"
            )


class Agent(_Part, frozen=True, kw_only=True):
    name: str
    role: str = "implementer"
    purpose: Purpose
    duties: Lines = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.role not in ROLES:
            raise ValueError(f"`{self.role[:80]}` is not one of the roles {', '.join(ROLES)}")


class Skill(_Part, frozen=True, kw_only=True):
    name: str
    purpose: Purpose
    steps: Lines = ()


class Blueprint(_Part, frozen=True, kw_only=True):
    version: int = stored.FORMAT_VERSION
    name: str
    goal: Text
    work_units: Lines = ()
    agents: Annotated[tuple[Agent, ...], msgspec.Meta(min_length=1, max_length=_MAX_MEMBERS)]
    skills: Annotated[tuple[Skill, ...], msgspec.Meta(max_length=_MAX_MEMBERS)] = ()
    artifacts: Lines = ()
    """What each agent hands over, and what that must hold."""
    protocol: Lines = ()
    verification: Lines = ()
    style: Lines = ()
    constraints: Lines = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.name.split("-")[0] == "harness":
            raise ValueError("names that begin with `harness` are the built-in skills' own")
        for names in ([each.name for each in self.agents], [each.name for each in self.skills]):
            if twice := [name for name in names if names.count(name) > 1]:
                raise ValueError(f"two entries are named `{twice[0]}`")


def parse(text: str, name: str) -> Blueprint:
    data = _tidied(documents.parse_yaml(text, name))
    stored.require_version(data, name)
    return documents.convert(data, Blueprint, name, f"Edit {name}.", text)


def _tidied(data: Any) -> Any:
    """Keys and roles in any case, and a key with nothing after it as if it were absent."""
    if isinstance(data, list):
        return [_tidied(item) for item in data]
    if not isinstance(data, dict):
        return data
    fields = {re.sub("[ -]", "_", str(key).lower()): _tidied(item) for key, item in data.items() if item}
    return fields | ({"role": str(fields["role"]).lower()} if "role" in fields else {})


def path(repo: Repo, name: str) -> Path:
    return repo.path / FOLDER / f"{name}.yaml"


def names(repo: Repo) -> list[str]:
    return sorted(file.stem for file in (repo.path / FOLDER).glob("*.yaml"))


def save(repo: Repo, blueprint: Blueprint) -> Path:
    """Write the blueprint's file, unless `load` would refuse it."""
    text = documents.as_yaml(blueprint)
    parse(text, f"The blueprint {blueprint.name}")
    documents.write(repo, path(repo, blueprint.name), text)
    return path(repo, blueprint.name)


def is_path_of_one(repo: Repo, text: str) -> bool:
    return Path(text).resolve() == path(repo, Path(text).stem).resolve()


def load(repo: Repo, wanted: str | None, command: str = "blueprint") -> Blueprint:
    """The blueprint of this name or path, or else the only one. `command` goes into a refusal."""
    if wanted and is_path_of_one(repo, wanted):
        wanted = Path(wanted).stem
    known = names(repo)
    if not known:
        fix = "harness interview --architect 'What the team is for'"
        raise UsageError("There is no blueprint.", fix, guard="blueprint")
    name = wanted or (known[0] if len(known) == 1 else "")
    if name not in known:
        problem = f"No blueprint is named `{name}`." if name else "Name the blueprint."
        raise UsageError(f"{problem} {did_you_mean(name, known)}", f"harness {command} {known[0]}")
    shown = f"{FOLDER}/{name}.yaml"
    blueprint = parse(files.read_text(path(repo, name), documents.MAX_YAML_BYTES), shown)
    if blueprint.name != name:
        raise UsageError(f"{shown} names itself `{blueprint.name}`.", f"Set `name: {name}` in {shown}.")
    return blueprint


class Manifest(msgspec.Struct, frozen=True, kw_only=True):
    version: int = stored.FORMAT_VERSION
    seed: str
    blueprint: Blueprint
    files: dict[str, str] = {}
    """The checksum of each file as it was written, by its path."""


def active_manifest(repo: Repo) -> Manifest | None:
    file = repo.path / MANIFEST
    return stored.read_json(file, Manifest) if file.exists() else None


def chosen(repo: Repo, name: str | None, command: str) -> Blueprint:
    """The named blueprint's file; without a name, the active harness's or else the only one."""
    manifest = None if name else active_manifest(repo)
    if manifest and manifest.blueprint.name in names(repo):
        name = manifest.blueprint.name
    return load(repo, name, command)


def guidance(repo: Repo) -> dict[str, str]:
    """Prompt text by role; empty with no active harness. Whatever begins keeps its own copy."""
    manifest = active_manifest(repo)
    return {role: _for_role(manifest.blueprint, role) for role in ROLES} if manifest else {}


def _for_role(blueprint: Blueprint, role: str) -> str:
    members = [agent for agent in blueprint.agents if agent.role == role]
    parts = {
        "Your duties": [duty for agent in members for duty in (agent.purpose, *agent.duties)],
        "Recurring work": blueprint.work_units if role in ("interviewer", "planner", "critic") else (),
        "Verification": blueprint.verification,
        "Constraints": blueprint.constraints,
        "Way of working": blueprint.style,
    }
    listed = (f"{label}:\n{bullets(lines)}" for label, lines in parts.items() if lines)
    return "\n".join([f"This repository's harness, {blueprint.name}: {blueprint.goal}", *listed])
