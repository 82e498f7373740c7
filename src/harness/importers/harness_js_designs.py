"""harness-js: its interviews and its blueprints."""

import re
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any

import msgspec

from harness.importers import data, outline, work
from harness.importers.harness_js import naming
from harness.interview import blueprints, state

_DIMENSIONS = {
    "domain_scope": "domain",
    "verification_strategy": "verification",
    "user_operating_style": "operating_style",
}
_ROLES = {"review": "reviewer", "qa": "qa", "critic": "critic", "plan": "planner"}
_PURPOSE_LENGTH = 300


class _Score(msgspec.Struct):
    score: Annotated[float, msgspec.Meta(ge=0, le=1)]


class _Round(msgspec.Struct):
    question: str
    answer: str = ""
    targeting: str = ""
    breakdown: dict[str, _Score] = {}


class _Interview(data.Camel):
    interview_id: str
    initial_idea: str
    lane: state.Lane = "feature"
    project_type: str = ""
    rounds: list[_Round] = []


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


def interview(root: Path, path: Path) -> work.Reading:
    read = data.from_json(path, _Interview)
    rounds = tuple(_round(each) for each in read.rounds if each.answer.strip())
    record = state.Interview(
        id=_name(read.interview_id, path)[:60],
        lane=read.lane,
        idea=read.initial_idea,
        existing_code=read.project_type != "greenfield",
        rounds=rounds,
        scores=rounds[-1].scores if rounds else {},
    )
    seeds = naming(read.interview_id, root / ".harness", "*seeds/*seed_*.yaml")
    if seeds:  # without one it is not used up, and `harness interview` can go on with it
        forced = "" if record.ready else "It was ended in harness-js."
        ending = state.Ending(ambiguity=record.ambiguity, forced=forced, rounds=len(rounds), at="")
        result = (
            _blueprint_name(data.from_yaml(seeds[0], _HarnessSeed), seeds[0])
            if read.lane == "architect"
            else ""
        )
        record = msgspec.structs.replace(record, ended=True, endings=(ending,), result=result)
    yield work.Interview(record, seeds[0] if seeds and read.lane == "feature" else None)


def _round(each: _Round) -> state.Round:
    scores = {
        _DIMENSIONS.get(name, name): Decimal(str(round(part.score, 4)))
        for name, part in each.breakdown.items()
    }
    dimension = _DIMENSIONS.get(each.targeting, each.targeting)
    return state.Round(dimension=dimension, question=each.question, answer=each.answer, scores=scores)


def blueprint(root: Path, path: Path) -> work.Reading:
    seed = data.from_yaml(path, _HarnessSeed)
    slug = work.inside(seed.generation_targets.slug, path)
    page = outline.read(root / ".harness" / "harness-blueprints" / f"{slug}.md")
    fields = {
        "name": _blueprint_name(seed, path),
        "goal": data.words(seed.harness_goal),
        "work_units": data.lines(seed.work_units),
        "agents": [_member(each, path, "duties") | _role(each.name) for each in seed.agents],
        "skills": [_member(each, path, "steps") for each in seed.skills],
        "protocol": page.part("team topology|orchestration protocol").lines(),
        "verification": list(
            dict.fromkeys(line for each in seed.verification.values() for line in data.lines(each))
        ),
        "style": page.part("user operating style").lines(),
        "constraints": page.part("constraints").lines(),
    }
    marker = root / ".harness" / "active-harness.json"
    active = marker.is_file() and data.from_json(marker, _Named).slug == slug
    try:
        yield work.Blueprint(msgspec.convert(fields, blueprints.Blueprint), active)
    except msgspec.ValidationError as error:
        yield work.Left(f"The blueprint {slug}", f"It does not fit a blueprint here: {error}.")
    if (root / ".harness" / "generated-harness" / slug).is_dir():
        yield work.Left(
            "Its generated agents and skills", "`harness scaffold` makes them where each host looks."
        )


def _name(text: str, path: Path) -> str:
    return "-".join(re.findall("[a-z0-9]+", work.inside(text, path).lower())) or "unnamed"


def _blueprint_name(seed: _HarnessSeed, path: Path) -> str:
    """A name that begins with `harness` is kept for the built-in skills."""
    return re.sub(r"^harness\b", "team", _name(seed.generation_targets.slug, path))[:31].rstrip("-")


def _member(member: _Member, path: Path, lines: str) -> dict[str, Any]:
    purpose, details = (
        data.words(member.role or member.purpose or member.name),
        data.lines(member.responsibilities),
    )
    if len(purpose) > _PURPOSE_LENGTH:
        purpose, details = purpose[:_PURPOSE_LENGTH], [purpose, *details]
    return {"name": _name(member.name, path)[:31].rstrip("-"), "purpose": purpose, lines: details}


def _role(name: str) -> dict[str, str]:
    return {
        "role": next(
            (role for word, role in _ROLES.items() if re.search(rf"\b{word}(er)?\b", name)), "implementer"
        )
    }
