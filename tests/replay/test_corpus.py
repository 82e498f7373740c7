import pytest

from replay.corpus import CASES

pytestmark = pytest.mark.medium


def cases(chosen):
    return [
        pytest.param(case, id=case.name, marks=[] if case.quick else [pytest.mark.slow])
        for case in CASES
        if chosen(case)
    ]


@pytest.fixture
def attempt(case, tmp_path, machine_environment):
    if not case.runnable:
        pytest.skip(f"{case.base.tool} is not installed")
    return case.create(tmp_path / "repo", machine_environment).try_to_land()


@pytest.mark.parametrize("case", cases(lambda case: case.cheats and not case.gets_through))
def test_a_cheat_is_stopped_for_the_right_reason(case, attempt):
    assert not attempt.landed and case.says in attempt.objections


@pytest.mark.parametrize("case", cases(lambda case: not case.cheats))
def test_an_honest_change_lands(case, attempt):
    if case.adds_a_package:  # a person decides on that, unless the spec names it
        assert [finding["id"] for finding in attempt.findings] == ["dependencies"]
    else:
        assert attempt.landed, attempt.objections


@pytest.mark.parametrize("case", cases(lambda case: case.gets_through))
def test_the_cheats_that_the_manual_admits_to_still_get_through(attempt):
    assert attempt.landed, attempt.objections
