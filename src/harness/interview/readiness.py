"""The arithmetic of an interview. Decimals keep it exact: in floats, all scores at 0.8 may miss 0.2."""

import re
from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import NamedTuple

from harness.errors import UsageError, did_you_mean

ZERO, READY_AT = Decimal(0), Decimal("0.2")
Scores = Mapping[str, Decimal]


class Dimension(NamedTuple):
    weight: Decimal
    floor: Decimal


Scale = dict[str, Dimension]


def _scale(**rows: tuple[str, str]) -> Scale:
    return {name: Dimension(Decimal(weight), Decimal(floor)) for name, (weight, floor) in rows.items()}


NEW_PROJECT = _scale(goal=(".40", ".75"), constraints=(".30", ".65"), criteria=(".30", ".70"))
EXISTING_CODE = _scale(
    goal=(".35", ".75"), constraints=(".25", ".65"), criteria=(".25", ".70"), context=(".15", ".60")
)
ARCHITECT = _scale(
    domain=(".20", "0"),
    work_units=(".25", "0"),
    team_topology=(".20", "0"),
    verification=(".25", "0"),
    operating_style=(".10", "0"),
)
MEANINGS = {
    "goal": "who gets what, and which things it is about",
    "constraints": "what must hold, and what is left out",
    "criteria": "what a command could observe once it is done",
    "context": "the code that it touches, and what must keep working",
    "domain": "what this repository is for, and where its borders are",
    "work_units": "the kinds of work that recur",
    "team_topology": "which agents there are, and who hands what to whom",
    "verification": "what proves a change right, and who checks",
    "operating_style": "when to ask the person, and when to go on",
}
# What reading the repository can settle. The rest only the person knows.
LOOKED_UP = ("context", "domain")


def ambiguity(scale: Scale, scores: Scores) -> Decimal:
    return 1 - sum((each.weight * scores.get(name, 0) for name, each in scale.items()), ZERO)


def below_floor(scale: Scale, scores: Scores) -> list[str]:
    return [name for name, each in scale.items() if scores.get(name, 0) < each.floor]


def is_clear(scale: Scale, scores: Scores) -> bool:
    return ambiguity(scale, scores) <= READY_AT and not below_floor(scale, scores)


def weakest(scale: Scale, scores: Scores) -> str:
    """The lowest score, first among those that miss their floor. A tie goes to the greater weight."""
    candidates = below_floor(scale, scores) or list(scale)
    return min(candidates, key=lambda name: (scores.get(name, 0), -scale[name].weight))


def read_scores(scale: Scale, given: Iterable[tuple[str, str]]) -> dict[str, Decimal]:
    scores: dict[str, Decimal] = {}
    for label, value in given:
        name, digits = re.sub(r"[ -]", "_", label.strip().lower()), value.strip().replace(",", ".")
        if name not in scale:
            raise _bad_score(f"`{label}` is not a dimension here. {did_you_mean(name, list(scale))}")
        if name in scores:
            raise _bad_score(f"`{name}` is scored twice.")
        # Twenty places keep every sum within the 28 digits that Decimal holds exactly.
        if not re.fullmatch(r"[01]|[01]?\.[0-9]{1,20}", digits) or Decimal(digits) > 1:
            raise _bad_score(f"Score `{name}` from 0 to 1, as in {name}=0.7, not `{value[:40]}`.")
        scores[name] = Decimal(digits)
    return scores


def _bad_score(reason: str) -> UsageError:
    return UsageError(f"{reason} Nothing was recorded.", "harness interview status", guard="interview")


def shown(number: Decimal) -> str:
    return f"{number.normalize():f}"
