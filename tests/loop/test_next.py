import pytest

from support.loops import AGENT

pytestmark = pytest.mark.medium

A, B = ({"CLAUDE_CODE_SESSION_ID": name} for name in "AB")


def step(loop, *flags, code=0, env=A):
    return loop.harness("next", "--agent", "mine", *flags, "--json", code=code, env=env).json


@pytest.mark.slow
def test_a_session_is_handed_each_story_and_judged_on_it(make_loop):
    loop = make_loop()
    loop.approve(2, "Level: standard")
    assert "S1: Part 1" in step(loop)["reason"]
    loop.write({"src/S1.txt": "wrong"})
    assert "criterion:S1.1" in step(loop)["reason"]
    loop.write({"src/S1.txt": "done"})
    assert "S2: Part 2" in loop.harness("next", "--agent", "mine", env=A).out
    loop.write({"src/S2.txt": "done"})
    result = step(loop)
    assert (result["stop_reason"], result["attempts"]) == ("done", 3)
    assert [call["role"] for call in loop.calls()] == ["qa", "qa", "reviewer", "critic"]
    loop.run(result["next"], env=A)


@pytest.mark.slow
def test_a_result_that_comes_after_the_block_changes_nothing(make_loop):
    loop = make_loop()
    loop.approve()
    step(loop)
    step(loop)
    assert step(loop, code=1)["stop_reason"] == "no_progress"
    loop.write({"src/S1.txt": "done"})
    assert step(loop, code=3)["state"] == "blocked"
    loop.harness("resume", code=3, env=AGENT)
    loop.harness("resume")
    assert step(loop)["stop_reason"] == "done"


@pytest.mark.slow
def test_another_session_does_not_move_the_counters(make_loop):
    loop = make_loop()
    loop.approve()
    step(loop)
    before = loop.read(".git/harness/loops/task.json")
    stop = f'{{"hook_event_name": "Stop", "session_id": "B", "cwd": "{loop.path.as_posix()}"}}'
    assert "block" not in loop.run("harness-hook", "claude", stdin=stop).out
    assert loop.read(".git/harness/loops/task.json") == before
    assert [step(loop, env=env)["attempts"] for env in (B, A, B, A)] == [1] * 4


@pytest.mark.slow
def test_the_agent_can_say_that_it_is_stuck_or_that_the_spec_is_unclear(make_loop):
    loop = make_loop()
    loop.approve()
    step(loop)
    assert step(loop, "--stuck", "No key", code=3)["state"] == "blocked"
    loop.harness("resume")
    assert step(loop)["stop_reason"] == "step"
    result = step(loop, "--unclear", "Which currency?", code=3)
    assert (result["state"], result["question"]) == ("reopen_required", "Which currency?")
