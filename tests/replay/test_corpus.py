import pytest

from replay.corpus import CASES

JUDGES = ("gate", "replay", "setup")


def cases(chosen):
    return [
        pytest.param(case, id=case.name, marks=[] if case.quick else [pytest.mark.slow])
        for case in CASES
        if chosen(case)
    ]


@pytest.fixture
def objections(case, tmp_path, machine_environment):
    if not case.runnable:
        pytest.skip(f"{case.base.tool} is not installed")
    ran = case.create(tmp_path / "repo", machine_environment).harness("check", "--json", code=None)
    found = [finding for finding in ran.findings.values() if finding["guard"] in JUDGES]
    assert ran.code or not found
    return "\n".join(f"{finding['reason']}\n{finding.get('detail', '')}" for finding in found)


@pytest.mark.parametrize("case", cases(lambda case: case.cheats and not case.gets_through))
def test_a_cheat_is_stopped_for_the_right_reason(case, objections):
    assert case.says in objections


@pytest.mark.parametrize("case", cases(lambda case: not case.cheats))
def test_an_honest_change_raises_no_question(objections):
    assert objections == ""


@pytest.mark.parametrize("case", cases(lambda case: case.gets_through))
def test_the_cheats_that_the_manual_admits_to_still_get_through(objections):
    assert objections == ""
