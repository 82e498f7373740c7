"""harness-js: a harness seed with its blueprint page."""

import re
from pathlib import Path
from typing import Any

import msgspec

from harness.importers import data, outline, work
from harness.importers.readers import harness_js
from harness.interview import blueprints

_ROLES = {"review": "reviewer", "qa": "qa", "critic": "critic", "plan": "planner"}


class _Member(msgspec.Struct):
    name: str
    role: str = ""
    purpose: str = ""
    responsibilities: list[Any] = []


class _Named(msgspec.Struct):
    slug: str


class _HarnessSeed(msgspec.Struct):
    harness_goal: str
    generation_targets: _Named
    work_units: list[Any] = []
    agents: list[_Member] = []
    skills: list[_Member] = []
    verification: dict[str, Any] = {}


def blueprint(origin: work.Origin, path: Path) -> work.Reading:
    seed = data.from_yaml(path, _HarnessSeed)
    folder = origin.root / ".harness"
    slug = work.checked_name(seed.generation_targets.slug, path)
    page = outline.read(folder / "harness-blueprints" / f"{slug}.md")
    verification = [line for each in seed.verification.values() for line in data.lines(each)]
    fields = {
        "name": name_in(path),
        "goal": data.words(seed.harness_goal),
        "work_units": data.lines(seed.work_units),
        "agents": [_member(each, path, "duties") | {"role": _role(each.name)} for each in seed.agents],
        "skills": [_member(each, path, "steps") for each in seed.skills],
        "protocol": page.take("team topology|orchestration protocol").lines(),
        "verification": list(dict.fromkeys(verification)),
        "style": page.take("user operating style").lines(),
        "constraints": page.take("constraints").lines(),
    }
    marker = folder / "active-harness.json"
    active = marker.is_file() and data.from_json(marker, _Named).slug == slug
    try:
        yield work.Blueprint(msgspec.convert(fields, blueprints.Blueprint), active)
    except msgspec.ValidationError as error:
        yield work.LeftOut(f"The blueprint {slug}", f"It does not fit a blueprint here: {error}.")
    if (folder / "generated-harness" / slug).is_dir():
        yield work.LeftOut(
            "Its generated agents and skills", "`harness scaffold` makes them where each host looks."
        )


def name_in(path: Path) -> str:
    """The name that a harness seed's blueprint gets. Those that begin with `harness` are taken here."""
    slug = data.from_yaml(path, _HarnessSeed).generation_targets.slug
    return harness_js.slug(re.sub(r"(?i)^harness(?![a-z0-9])", "team", slug), path, blueprints.MAX_NAME)


def _member(member: _Member, path: Path, details_key: str) -> dict[str, Any]:
    purpose = data.words(member.role or member.purpose or member.name)
    details = data.lines(member.responsibilities)
    if len(purpose) > blueprints.MAX_PURPOSE:
        purpose, details = purpose[: blueprints.MAX_PURPOSE], [purpose, *details]
    name = harness_js.slug(member.name, path, blueprints.MAX_NAME)
    return {"name": name, "purpose": purpose, details_key: details}


def _role(agent: str) -> str:
    named = (role for word, role in _ROLES.items() if re.search(rf"\b{word}(er)?\b", agent))
    return next(named, "implementer")
