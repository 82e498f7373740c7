"""Putting a blueprint's files where the hosts find them. Only a file that is as we wrote it is replaced."""

import hashlib
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec
from jinja2 import Environment, StrictUndefined

from harness import assets, events, files, hosts
from harness.done.records import encode
from harness.errors import UsageError
from harness.git.repo import Repo
from harness.interview import blueprints, documents, seeds, skills, stored
from harness.interview.blueprints import MANIFEST, MAX_PURPOSE, Blueprint, Manifest

CHECKLIST = "validation-checklist.md"
_REFERENCES = ("artifact-contracts.md", "handoff-protocol.md", "verification-policy.md")


class Step(msgspec.Struct, frozen=True):
    path: str
    action: Literal["write", "remove", "same", "keep"]
    """`keep`: the user wrote or edited it."""


def scaffold(
    repo: Repo, blueprint: Blueprint | None, host_names: Sequence[str], *, dry_run: bool = False
) -> list[Step]:
    """Make `blueprint` the active harness, in place of the last. None leaves no harness active."""
    earlier = blueprints.active_manifest(repo)
    written = _only_in_host_folders(earlier.files if earlier else {})
    # Release 0.1.0 scaffolded the reviewer too, which `init` and `update` now look after.
    written = {path: checksum for path, checksum in written.items() if Path(path).stem != "harness-reviewer"}
    wanted = render(blueprint, host_names) if blueprint else {}
    steps = _steps(repo, wanted, written)
    if dry_run:
        return steps
    seed = seeds.of_blueprint(repo, blueprint).relative_to(repo.path).as_posix() if blueprint else ""
    _apply(repo, steps, wanted)
    if blueprint is None:
        files.remove(repo.path / MANIFEST)
        return steps
    ours = {s.path: _checksum(wanted[s.path].encode()) for s in steps if s.action in ("write", "same")}
    edited = {s.path: written[s.path] for s in steps if s.action == "keep" and s.path in written}
    if blueprint.name not in blueprints.names(repo):  # it came as a seed
        blueprints.save(repo, blueprint)
    manifest = Manifest(seed=seed, blueprint=blueprint, files=dict(sorted((ours | edited).items())))
    documents.write(repo, repo.path / MANIFEST, encode(manifest))
    events.log(repo, "harness_activated", name=blueprint.name, seed=seed)
    return steps


def _apply(repo: Repo, steps: list[Step], wanted: dict[str, str]) -> None:
    for step in steps:
        if step.action == "write":
            files.write(repo.path / step.path, wanted[step.path])
        elif step.action == "remove":
            files.remove(repo.path / step.path)
            with suppress(OSError):
                os.removedirs((repo.path / step.path).parent)


def _only_in_host_folders(written: dict[str, str]) -> dict[str, str]:
    """A manifest comes with a clone, and must not get us to remove anything but agents and skills."""
    wirings = [hosts.load(name).WIRING for name in hosts.NAMES]
    folders = tuple(f"{folder}/" for each in wirings for folder in (each.skills, each.agents) if folder)
    for path in written:
        if not path.startswith(folders) or ".." in path or not path.isprintable():
            reason = f"{MANIFEST} lists `{path}`, which is in no host's folder."
            raise UsageError(reason, f"Restore {MANIFEST} from git, or delete it.", guard="path")
    return written


def _steps(repo: Repo, wanted: dict[str, str], written: dict[str, str]) -> list[Step]:
    steps: dict[str, Step] = {}  # by real path: one host's folder may be a link to another's
    as_written = {os.path.realpath(repo.path / path): checksum for path, checksum in written.items()}
    for path in dict.fromkeys([*wanted, *written]):
        file = repo.path / path
        stored.require_inside(repo, file.parent)
        real, present = os.path.realpath(file), _checksum_on_disk(file)
        if path in wanted and present == _checksum(wanted[path].encode()):
            step = Step(path, "same")
        elif present is None or present == as_written.get(real):
            step = Step(path, "write" if path in wanted else "remove")
        else:
            step = Step(path, "keep")
        steps.setdefault(real, step)
    return list(steps.values())


def _checksum_on_disk(file: Path) -> str | None:
    """None when nothing is there. A folder or a link gets a value that matches no file of ours."""
    if not os.path.lexists(file):
        return None
    return _checksum(file.read_bytes()) if file.is_file() and not file.is_symlink() else "other"


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()[:24]


def render(blueprint: Blueprint, host_names: Sequence[str]) -> dict[str, str]:
    """Text by path from the repository's root."""
    found: dict[str, str] = {}
    for host in host_names:
        found |= _for_host(blueprint, host)
    return found


def _for_host(blueprint: Blueprint, host: str) -> dict[str, str]:
    templates = Environment(
        undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True, finalize=_inert
    )
    folder = hosts.load(host).WIRING.skills
    home = f"{folder}/{blueprint.name}"

    def filled(template: str, **values: object) -> str:
        text = assets.text(f"scaffold/{template}")
        return templates.from_string(text).render(harness=blueprint, home=home, **values)

    def skill(name: str, purpose: str, body: str) -> dict[str, str]:
        fields: dict[str, object] = {"name": name, "description": " ".join(purpose.split())[:MAX_PURPOSE]}
        return {f"{folder}/{name}/SKILL.md": skills.page(fields, body)}

    found = skill(blueprint.name, f"Lead this repository's team: {blueprint.goal}", filled("team.md"))
    found[f"{home}/{CHECKLIST}"] = filled(CHECKLIST)
    found |= {f"{home}/references/{name}": filled(name) for name in _REFERENCES}
    for each in blueprint.skills:
        found |= skill(f"{blueprint.name}-{each.name}", each.purpose, filled("skill.md", skill=each))
    for agent in blueprint.agents:
        # The verdict that counts is harness-reviewer's, so a team's own reviewer inspects and advises.
        base = "qa" if agent.role == "reviewer" else agent.role
        body = f"{skills.role_text(base)}\n{filled('agent.md', agent=agent)}"
        name, purpose = f"{blueprint.name}-{agent.name}", " ".join(agent.purpose.split())
        found |= skills.agent_file(host, name, purpose, body, edits=agent.role == "implementer")
    return found


def _inert(value: object) -> str:
    """One line, without the mark by which Claude Code runs a command as it loads a skill."""
    return " ".join(str(value).split()).replace("!`", "! `").replace("`!", "` !")
