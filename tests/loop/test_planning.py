import pytest

from support.loops import AGENT, CLASSES

SPEC = "# Add a part\n\n{}\n\n## Scope\n\n- `src/**`\n\n## Criteria\n\n- Check: `test -f src/S1.txt`\n"


def answer(header=""):
    return {"say": f"Here it is.\n\n```markdown\n{SPEC.format(header)}```\nAnything else?"}


@pytest.mark.slow
def test_a_goal_is_planned_and_waits_for_approval(make_loop):
    loop = make_loop(planner=[answer() | {"write": {"src/app.py": "spoilt"}}])
    result = loop.loop("Add a part", code=3)
    assert (result["state"], result["stop_reason"]) == ("draft", "approval_required")
    assert result["tokens"] > 0
    assert [call["role"] for call in loop.calls()] == ["planner"]
    assert loop.read("src/app.py") == "VALUE = 1\n"
    assert loop.events("approvals")[-1]["event"] == "human_approval_required"
    loop.run(result["next"])
    assert loop.loop()["spend"].startswith("3 sessions")


@pytest.mark.slow
def test_the_same_goal_again_takes_up_its_task_even_if_it_is_one_word(make_loop):
    loop = make_loop(planner=[answer()])
    drafted = loop.loop("Refactor", code=3)
    result = loop.loop("Refactor", "--approve")
    assert (result["id"], result["stop_reason"]) == (drafted["id"], "done")
    assert len(loop.calls("planner")) == 1
    assert loop.logged("loop_iteration")[0]["adapter"] == "mine"


@pytest.mark.slow
def test_advance_approval_takes_a_goal_to_the_target(make_loop):
    broken = {"say": "# Add a part\n\nNo scope here."}
    loop = make_loop(planner=[broken, answer("Level: standard")])
    assert loop.loop("부품을추가", "--approve", "--finish")["state"] == "completed"
    assert "The spec has no scope." in loop.calls("planner")[1]["prompt"]


@pytest.mark.slow
def test_a_planner_may_write_its_draft_with_the_plan_command(make_loop):
    loop = make_loop(
        planner=[{"shell": "harness plan 'Add a part' --scope 'src/**' --check 'ls src/S1.txt'"}]
    )
    assert loop.loop("Add a part", "--approve")["stop_reason"] == "done"


def test_advance_approval_never_covers_a_complex_spec(make_loop):
    risky = {"say": SPEC.format("").replace("src/**", "src/auth/**")}
    loop = make_loop(planner=[answer("Level: complex\n\n## Rollback\n\nRevert."), risky])
    for goal in ("Add a part", "Add a login"):
        assert loop.loop(goal, "--approve", code=3)["state"] == "draft"
    assert not loop.calls("implementer")


def test_a_rate_limited_planner_names_the_command_that_goes_on(make_loop):
    loop = make_loop("[limits]\nretries = 0", planner=[{"exit": 75}, answer()])
    paused = loop.loop("Add a part", code=3)
    assert paused["stop_reason"] == "rate_limited"
    assert loop.run(f"{paused['next']} --json", code=3).json["state"] == "draft"


def test_advance_approval_never_covers_a_check_that_cannot_fail(make_loop):
    loop = make_loop(planner=[{"say": SPEC.format("").replace("S1.txt", "S1.txt || true")}])
    result = loop.loop("Add a part", "--approve", "--finish", code=3)
    assert (result["state"], result["resume"].split()[3:]) == ("draft", ["--agent", "mine", "--finish"])
    assert not loop.calls("implementer")


def test_only_a_person_approves_in_advance(make_loop):
    loop = make_loop()
    assert loop.loop("Add a part", "--approve", code=3, env=AGENT)["findings"][0]["guard"] == "person"
    assert not loop.calls()


def test_a_planner_that_gives_no_spec_escalates_and_then_stops(make_loop):
    loop = make_loop(CLASSES, planner=[{"say": "I would rather not."}])
    assert loop.loop("Add a part", code=1)["stop_reason"] == "no_plan"
    assert [call["model"] for call in loop.calls()] == ["small", "small", "small", "large"]


@pytest.mark.medium
def test_a_spec_file_is_run_and_a_mistyped_name_is_not_taken_for_a_goal(make_loop):
    loop = make_loop(files={"my spec.md": SPEC.format("")})
    for wrong in ("tsak", "missing.yaml", " "):
        loop.harness("run", wrong, "--agent", "mine", code=2)
    assert not loop.calls()
    assert loop.loop("my spec.md", "--approve")["stop_reason"] == "done"


def test_a_planner_may_end_its_lines_as_windows_does(make_loop):
    loop = make_loop(planner=[{"say": answer()["say"].replace("\n", "\r\n")}])
    assert loop.read(loop.loop("Add a part", code=3)["spec"]) == SPEC.format("")
