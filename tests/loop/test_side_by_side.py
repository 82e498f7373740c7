from pathlib import Path

import pytest

from support.loops import WRONG

pytestmark = pytest.mark.medium


def meeting(count, **files):
    """Ends only once `count` agents are at work, which shows that they run side by side."""
    wait = f"touch ../here-$$; until test $(ls ../here-* | wc -l) -ge {count}; do sleep 0.05; done"
    return [{"shell": wait, "write": {f"src/{name}.txt": text for name, text in files.items()}}]


@pytest.mark.slow
def test_independent_stories_run_side_by_side_and_a_dependent_one_sees_their_work(make_loop):
    script = {f"implementer_S{n}": meeting(3, **{f"S{n}": "done"}) for n in (1, 2, 3)}
    loop = make_loop(
        "[limits]\nattempt_seconds = 60", **script, implementer_S4=[{"shell": "cp src/S3.txt src/S4.txt"}]
    )
    loop.approve(4)
    spec = ".harness/tasks/task/spec.md"
    loop.write({spec: loop.read(spec) + "\nDepends on: S1, S3\n"})
    loop.harness("approve")
    assert loop.loop("--jobs", "4", "--finish")["attempts"] == 4
    assert {each["status"] for each in loop.logged("agent_run_finished")} == {"finished"}
    assert len({call["folder"] for call in loop.calls("implementer")}) == 4
    assert loop.git("worktree", "list").count("\n") == 0
    assert loop.read("src/S4.txt") == "done"


@pytest.mark.slow
def test_a_story_that_conflicts_is_done_again_on_top_of_the_other(make_loop):
    script = {
        f"implementer_S{n}": [{"write": {f"src/S{n}.txt": "done"}, "shell": f"echo {n} >> src/app.py"}]
        for n in (1, 2)
    }
    loop = make_loop(**script)
    loop.approve(2)
    assert loop.loop("--jobs", "2", "--finish")["attempts"] == 3
    assert sorted(loop.read("src/app.py").splitlines()) == ["1", "2", "VALUE = 1"]


@pytest.mark.slow
def test_a_lane_that_stops_leaves_its_work_in_the_task_and_the_others_are_kept(make_loop):
    stuck = meeting(2, S2="half")[0] | {"shell": meeting(2)[0]["shell"] + "; harness note --blocker 'No key'"}
    loop = make_loop(implementer_S1=meeting(2, S1="done"), implementer_S2=[stuck])
    loop.approve(2)
    result = loop.loop("--jobs", "2", code=3)
    assert (result["stop_reason"], result["story"]) == ("stuck", "S2")
    assert result["stories"] == {"S1": "done", "S2": "open"}
    assert Path(result["worktree"], "src/S2.txt").read_text() == "half"
    loop.play()
    assert loop.loop("--jobs", "2", "--resume")["attempts"] == 3


@pytest.mark.slow
def test_all_runs_tasks_side_by_side_and_one_that_fails_holds_up_no_other(make_loop):
    own = "touch src/$(basename $PWD).md; case $PWD in *-bad) ;; *) echo done > src/S1.txt;; esac"
    step = WRONG | {"shell": f"{meeting(3)[0]['shell']}; {own}"}
    loop = make_loop("[limits]\nrepair_attempts = 0\nattempt_seconds = 60", implementer=[step])
    for name in ("bad", "one", "two"):
        loop.approve(name=name)
    loop.plan("Only a draft")
    results = loop.loop("--all", "--jobs", "3", "--finish", code=1)["tasks"]
    assert {each["id"]: each["state"] for each in results} == {
        "bad": "blocked",
        "one": "completed",
        "two": "completed",
    }
    assert (loop.path / "src/repo-two.md").exists()


@pytest.mark.slow
def test_all_takes_a_task_from_the_teams_queue_and_pushes_it(make_loop, tmp_path):
    loop = make_loop()
    loop.approve()
    loop.commit()
    loop.git("clone", "--quiet", "--bare", ".", str(tmp_path / "shared.git"))
    loop.git("clone", "--quiet", str(tmp_path / "shared.git"), str(tmp_path / "worker"))
    (result,) = type(loop)(tmp_path / "worker").loop("--all", "--finish")["tasks"]
    assert result["state"] == "completed"
    assert loop.git("-C", str(tmp_path / "shared.git"), "show", "main:src/S1.txt") == "done"


@pytest.mark.slow
def test_ignored_files_outlive_their_lane(make_loop):
    results = "mkdir -p out; echo '*' > out/.gitignore; echo $PWD > out/result.txt"
    script = {f"implementer_S{n}": [{"write": {f"src/S{n}.txt": "done"}, "shell": results}] for n in (1, 2)}
    loop = make_loop(**script)
    loop.approve(2)
    loop.loop("--jobs", "2")
    kept = (loop.path / ".harness/logs/kept").rglob("result.txt")
    assert sorted(file.read_text().strip()[-2:] for file in kept) == ["S1", "S2"]
