"""harness-js: the spec and the runs around a seed, its blueprints and its interviews."""

import re
from decimal import Decimal
from functools import cache
from pathlib import Path
from typing import Annotated, Any

import msgspec

from harness.importers import data, outline, work
from harness.importers.work import Criterion, Draft, LeftOut, Origin, Reading, Story
from harness.interview import blueprints, state

_ROLES = {"review": "reviewer", "qa": "qa", "critic": "critic", "plan": "planner"}

_DIMENSIONS = {
    "domain_scope": "domain",
    "verification_strategy": "verification",
    "user_operating_style": "operating_style",
}


class _Story(data.Camel):
    title: str
    acceptance_criteria: list[str] = []
    verification_commands: list[str] = []
    verification_focus: list[str] = []
    expected_artifacts: list[str] = []
    passes: bool = False


class _Run(data.Camel):
    stories: list[_Story]
    goal: str = ""
    source_seed_id: str = ""


def add_spec_and_runs(draft: Draft, origin: Origin, seed_id: str) -> None:
    """Add to a seed's draft what only its spec and its runs hold."""
    for path in _files_naming(seed_id, origin, "specs/*.md"):
        spec = outline.read(path)
        draft.title = spec.title("spec", draft.title)
        outline.add_usual(draft, spec)
        known = [story.title for story in draft.stories]
        added = [each for each in spec.take("acceptance criteria").criteria() if each.text not in known]
        draft.stories += [Story(each.text, [each]) for each in added]
        spec.take("metadata|goal")  # the seed has these
        draft.notes += spec.untaken_lines()
    runs = [data.from_json(path, _Run) for path in _files_naming(seed_id, origin, "runs/*/prd.json")]
    if stories := _stories(runs):
        # A run splits some criteria into several stories. The whole sentence is kept too.
        told = {each.text for story in stories for each in story.criteria}
        whole = [each for story in draft.stories for each in story.criteria if each.text not in told]
        draft.stories = work.with_final_story("The seed's other criteria", whole, stories)


def lone_run(origin: Origin, path: Path) -> Reading:
    """A run is a task of its own only when its seed is gone."""
    run = data.from_json(path, _Run)
    if not run.source_seed_id or not _files_naming(run.source_seed_id, origin, "seeds/seed_*.yaml"):
        draft = Draft(run.goal or path.parent.name, run.goal, stories=_stories([run]))
        yield work.not_empty(draft, path)
    yield LeftOut(
        "The run's attempts, verdicts and hand-over notes", "They are claims; the checks run afresh."
    )


def _files_naming(some_id: str, origin: Origin, pattern: str) -> list[Path]:
    """The files under `.harness/` that hold an id, which is all that ties its records together."""
    return _files_by_word(origin, pattern).get(some_id.encode(), [])


@cache
def _files_by_word(origin: Origin, pattern: str) -> dict[bytes, list[Path]]:
    index: dict[bytes, list[Path]] = {}
    for path in sorted((origin.root / ".harness").glob(pattern)):
        for word in set(re.findall(rb"[\w-]+", path.read_bytes())):
            index.setdefault(word, []).append(path)
    return index


def _slug(name: str, path: Path, length: int) -> str:
    words = re.findall("[a-z0-9]+", work.checked_name(name, path).lower())
    return "-".join(words)[:length].rstrip("-") or "unnamed"


def _stories(runs: list[_Run]) -> list[Story]:
    stories = []
    for each in {story.title: story for run in runs for story in run.stories}.values():
        # Its commands are the repository's general ones, so they do not prove the sentences.
        criteria = [Criterion(text) for text in each.acceptance_criteria or [each.title]]
        criteria += map(work.command_passes, each.verification_commands)
        notes = [f"Expected: {text}" for text in each.expected_artifacts] + each.verification_focus
        stories.append(Story(each.title, criteria, notes, claimed=each.passes))
    return work.in_order(stories)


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
        "name": _blueprint_name(path),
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


def _blueprint_name(path: Path) -> str:
    """The name that a harness seed's blueprint gets. Those that begin with `harness` are taken here."""
    slug = data.from_yaml(path, _HarnessSeed).generation_targets.slug
    return _slug(re.sub(r"(?i)^harness(?![a-z0-9])", "team", slug), path, blueprints.MAX_NAME)


def _member(member: _Member, path: Path, details_key: str) -> dict[str, Any]:
    purpose = data.words(member.role or member.purpose or member.name)
    details = data.lines(member.responsibilities)
    if len(purpose) > blueprints.MAX_PURPOSE:
        purpose, details = purpose[: blueprints.MAX_PURPOSE], [purpose, *details]
    name = _slug(member.name, path, blueprints.MAX_NAME)
    return {"name": name, "purpose": purpose, details_key: details}


def _role(agent: str) -> str:
    named = (role for word, role in _ROLES.items() if re.search(rf"\b{word}(er)?\b", agent))
    return next(named, "implementer")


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


def interview(origin: work.Origin, path: Path) -> work.Reading:
    read = data.from_json(path, _Interview)
    rounds = tuple(_round(each) for each in read.rounds if each.answer.strip())
    record = state.Interview(
        id=_slug(read.interview_id, path, 60),
        lane=read.lane,
        idea=read.initial_idea,
        existing_code=read.project_type != "greenfield",
        rounds=rounds,
        scores=rounds[-1].scores if rounds else {},
    )
    seeds = _files_naming(read.interview_id, origin, "*seeds/*seed_*.yaml")
    if not seeds:  # it has led to nothing yet, so `harness interview` can go on with it
        yield work.Interview(record)
    elif read.lane == "architect":
        yield work.Interview(_ended(record, _blueprint_name(seeds[0])))
    else:
        yield work.Interview(_ended(record, ""), seeds[0])


def _ended(record: state.Interview, result: str) -> state.Interview:
    forced = "" if record.ready else "It was ended in harness-js."
    ending = state.Ending(ambiguity=record.ambiguity, forced=forced, rounds=len(record.rounds), at="")
    return msgspec.structs.replace(record, ended=True, endings=(ending,), result=result)


def _round(each: _Round) -> state.Round:
    scores = {
        _DIMENSIONS.get(name, name): Decimal(str(round(part.score, 4)))
        for name, part in each.breakdown.items()
    }
    dimension = _DIMENSIONS.get(each.targeting, each.targeting)
    return state.Round(dimension=dimension, question=each.question, answer=each.answer, scores=scores)
