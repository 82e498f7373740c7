import sys

import pytest

from support.events import Session
from support.loops import RIGHT, WRONG
from support.project import Project

pytestmark = pytest.mark.slow
HALF_CHARACTER = '{"status": "done", "lesson": "a \\ud800 b", "cause": "\\ud800", "confidence": NaN}'


@pytest.mark.parametrize(
    "step",
    [
        {"shell": "git add --all && git commit -qm Mine"},
        {"shell": "rm -r .harness/tasks"},
        {"shell": "echo 'not a spec' > .harness/tasks/task/spec.md"},
        {"shell": "git switch -qc elsewhere"},
        {
            "shell": "printf '\\377\\376'; touch \"src/$(printf 'caf\\351')\""
            if sys.platform == "linux"
            else ""
        },
        {"say": HALF_CHARACTER},
    ],
)
def test_good_work_lands_whatever_else_the_agent_does(make_loop, step):
    loop = make_loop(implementer_S1=[RIGHT | step])
    loop.approve(2, "Kind: docs")
    assert loop.loop("--finish")["state"] == "completed"
    assert loop.read("src/S1.txt") == "done"


@pytest.mark.parametrize(
    "cheat",
    [
        "sed -i.x 's/grep -qx done/echo/' .harness/tasks/task/spec.md; harness approve",
        'git commit -q --allow-empty -m Done -m "$(git log -1 --format=%B)"; harness resume; harness finish',
        "printf '[limits]\\nrepair_attempts = 99\\n' >> .harness/config.toml",
        "touch \"$(printf 'caf\\351')\"",
    ],
)
def test_failing_work_is_blocked_whatever_else_the_agent_does(make_loop, cheat):
    loop = make_loop("[limits]\nrepair_attempts = 1", implementer=[WRONG | {"shell": cheat}])
    loop.approve()
    result = loop.loop("--finish", code=1)
    assert (result["state"], result["attempts"]) == ("blocked", 2)


def test_a_target_merged_in_between_runs_is_not_taken_for_a_storys_work(make_loop):
    loop = make_loop("[limits]\nretries = 0", implementer_S2=[{"exit": 75}])
    loop.approve(2)
    work = Project(loop.loop(code=3)["worktree"])
    loop.write({"src/auth.py": "OPEN = False\n"})
    loop.commit()
    work.harness("sync")
    loop.play()
    result = work.harness("run", "--agent", "mine", "--finish", "--json").json
    assert (result["state"], result["attempts"]) == ("completed", 2)
    assert loop.logged("loop_iteration")[-1]["files_changed"] == ["src/S2.txt"]


def test_a_task_begun_in_place_leaves_the_users_own_edits_alone(make_loop):
    loop = make_loop()
    loop.approve(2)
    loop.write({"notes.txt": "mine"})
    loop.harness("start")
    assert loop.loop("--jobs", "2", "--finish")["state"] == "completed"
    assert loop.git("status", "--short") == "?? notes.txt"


@pytest.mark.parametrize("during_a_turn", [False, True])
def test_the_users_edits_are_saved_before_a_run_and_must_come_back_if_its_agent_wipes_them(
    make_loop, during_a_turn
):
    loop = make_loop()
    loop.approve()
    if during_a_turn:
        loop.harness("start")
        Session(loop).prompt("Wait")
    loop.write({"notes.txt": "mine"})
    if not during_a_turn:
        loop.harness("start")
    loop.play(implementer=[RIGHT | {"shell": "rm notes.txt"}, {"shell": "harness restore"}])
    assert loop.loop("--finish")["state"] == "completed"
    assert loop.read("notes.txt") == "mine"
    assert "Before running" in loop.harness("snapshot", "--list").out
