from decimal import Decimal
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.errors import UsageError
from harness.interview import readiness
from harness.interview.readiness import ARCHITECT, EXISTING_CODE, NEW_PROJECT

# The published weights and floors, in hundredths.
RULES = [
    (NEW_PROJECT, {"goal": (40, 75), "constraints": (30, 65), "criteria": (30, 70)}),
    (EXISTING_CODE, {"goal": (35, 75), "constraints": (25, 65), "criteria": (25, 70), "context": (15, 60)}),
    (
        ARCHITECT,
        {
            "domain": (20, 0),
            "work_units": (25, 0),
            "team_topology": (20, 0),
            "verification": (25, 0),
            "operating_style": (10, 0),
        },
    ),
]


@pytest.mark.parametrize("scale", [NEW_PROJECT, EXISTING_CODE, ARCHITECT])
def test_all_scores_at_point_eight_are_ready_and_a_hair_less_is_not(scale):
    scores = readiness.read_scores(scale, [(name, "0.8") for name in scale])
    assert readiness.ambiguity(scale, scores) == Decimal("0.2")
    assert readiness.is_clear(scale, scores)
    for name in scale:
        assert not readiness.is_clear(
            scale, scores | readiness.read_scores(scale, [(name, "0.7" + "9" * 19)])
        )


@given(st.sampled_from(RULES), st.lists(st.integers(55, 100), min_size=5, max_size=5))
def test_readiness_agrees_with_whole_number_arithmetic(rules, hundredths):
    scale, table = rules
    points = dict(zip(table, hundredths, strict=False))
    scores = {name: Decimal(value) / 100 for name, value in points.items()}
    clarity = sum(table[name][0] * value for name, value in points.items())
    assert Fraction(readiness.ambiguity(scale, scores)) == Fraction(10_000 - clarity, 10_000)
    floors_hold = all(value >= table[name][1] for name, value in points.items())
    assert readiness.is_clear(scale, scores) == (clarity >= 8000 and floors_hold)


@pytest.mark.parametrize(("name", "floor"), [(name, row[1]) for name, row in RULES[1][1].items()])
def test_each_floor_holds_exactly_however_good_the_rest(name, floor):
    perfect = dict.fromkeys(EXISTING_CODE, Decimal(1))
    assert readiness.is_clear(EXISTING_CODE, perfect | {name: Decimal(floor) / 100})
    assert not readiness.is_clear(EXISTING_CODE, perfect | {name: Decimal(floor - 1) / 100})


def test_a_dimension_under_its_floor_is_weaker_than_a_lower_one_above_it():
    given = [("goal", "0.7"), ("constraints", "1"), ("criteria", "1"), ("context", "0.65")]
    assert readiness.weakest(EXISTING_CODE, readiness.read_scores(EXISTING_CODE, given)) == "goal"


@pytest.mark.parametrize("value", ["1.01", "-0.1", "nan", "inf", "80", "1e-9999999", "", "high", "٠.٨"])
def test_a_score_out_of_range_is_refused(value):
    with pytest.raises(UsageError, match="from 0 to 1"):
        readiness.read_scores(NEW_PROJECT, [("goal", value)])


def test_a_score_may_have_a_decimal_comma_and_a_name_in_any_spelling():
    assert readiness.read_scores(ARCHITECT, [("Work units", "0,8")]) == {"work_units": Decimal("0.8")}
