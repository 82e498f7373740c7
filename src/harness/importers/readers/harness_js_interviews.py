"""harness-js: its feature and architect interviews."""

from decimal import Decimal
from pathlib import Path
from typing import Annotated

import msgspec

from harness.importers import data, work
from harness.importers.readers import harness_js, harness_js_blueprints
from harness.interview import state

_DIMENSIONS = {
    "domain_scope": "domain",
    "verification_strategy": "verification",
    "user_operating_style": "operating_style",
}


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
        id=harness_js.slug(read.interview_id, path, 60),
        lane=read.lane,
        idea=read.initial_idea,
        existing_code=read.project_type != "greenfield",
        rounds=rounds,
        scores=rounds[-1].scores if rounds else {},
    )
    seeds = harness_js.files_naming(read.interview_id, origin, "*seeds/*seed_*.yaml")
    if not seeds:  # it has led to nothing yet, so `harness interview` can go on with it
        yield work.Interview(record)
    elif read.lane == "architect":
        yield work.Interview(_ended(record, harness_js_blueprints.name_in(seeds[0])))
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
