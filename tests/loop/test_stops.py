import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from support.loops import AGENT, APPROVE, LIMITED, REJECT, RIGHT, WRONG, eventually
from support.project import BIN

pytestmark = pytest.mark.medium

SAME = {"write": {"src/S1.txt": "wrong"}}
BUSY = {"write": {"src/S1.txt": "done", "src/more.txt": "COUNT"}}
STANDARD = "Level: standard"


def saying(**fields):
    return RIGHT | {"say": fields}


def critic(**fields):
    return [{"say": REJECT["say"] | fields}]


# The stop, the task's state, the attempts made, and the case.
CASES = [
    ("repair_limit", "blocked", 4, {"implementer": [WRONG]}),
    ("no_progress", "blocked", 2, {"implementer": [{"say": "All done! <promise>COMPLETE</promise>"}]}),
    ("no_progress", "blocked", 5, {"implementer": [WRONG], "config": "[limits]\nrepair_attempts = 50"}),
    ("repeated_change", "blocked", 3, {"implementer": [SAME]}),
    ("oscillation", "blocked", 3, {"implementer": [SAME, WRONG, SAME]}),
    ("agent_failed", "blocked", 2, {"implementer": [{"exit": 1}]}),
    (
        "agent_timeout",
        "blocked",
        2,
        {"implementer": [{"sleep": 99}], "config": "[limits]\nattempt_seconds = 0.2"},
    ),
    (
        "unrelated_failures",
        "blocked",
        2,
        {
            "implementer": [WRONG, {"write": {"src/app.py": ""}}],
            "config": "[gates]\nlint = 'cat src/*.py | grep -q VALUE'",
        },
    ),
    ("scope_growth", "blocked", 2, {"implementer": [{"write": {"a.txt": ""}}, {"write": {"b.txt": ""}}]}),
    ("scope_growth", "blocked", 1, {"implementer": [{"shell": "harness amend --scope 'lib/**'"}]}),
    ("scope_growth", "blocked", 1, {"critic": critic(stories=[{"title": "More", "paths": ["lib/a.py"]}])}),
    ("review_limit", "blocked", 3, {"implementer": [BUSY], "reviewer": [REJECT], "header": STANDARD}),
    ("review_limit", "blocked", 3, {"implementer": [BUSY], "qa": [REJECT], "header": STANDARD}),
    ("repeated_change", "blocked", 3, {"implementer": [RIGHT], "qa": [REJECT, APPROVE], "header": STANDARD}),
    ("follow_up_limit", "blocked", 4, {"implementer": [BUSY], "critic": [REJECT]}),
    ("no_verdict", "blocked", 1, {"critic": [{"say": "Looks good to me."}]}),
    ("no_verdict", "blocked", 1, {"reviewer": [APPROVE | {"write": {"src/app.py": ""}}], "header": STANDARD}),
    ("time_budget", "blocked", 0, {"config": "[limits]\nrun_seconds = 0.001"}),
    ("token_budget", "blocked", 1, {"implementer": [WRONG], "config": "[limits]\ntokens = 50"}),
    ("stuck", "blocked", 1, {"implementer": [saying(status="stuck", summary="The key has expired.")]}),
    ("stuck", "blocked", 1, {"implementer": [{"shell": "harness note --blocker 'No key'"}]}),
    ("low_confidence", "blocked", 1, {"implementer": [saying(status="done", confidence=0.2)]}),
    ("risky_change", "blocked", 1, {"implementer": [{"write": {"src/auth.py": "OPEN = True"}}]}),
    ("risky_change", "blocked", 1, {"implementer": [{"write": {"src/tidy.sql": "DROP TABLE users;"}}]}),
    (
        "unclear_requirement",
        "reopen_required",
        1,
        {"implementer": [saying(status="unclear", question="Why?")]},
    ),
    (
        "design_gap",
        "reopen_required",
        1,
        {"critic": critic(gap="design", question="Why?", confidence="high")},
    ),
    ("rate_limited", "running", 0, {"implementer": [LIMITED], "config": "[limits]\nwait_seconds = 0.1"}),
]

# The first case of each stop runs by default.
ONCE_EACH = [
    pytest.param(*case, marks=[pytest.mark.slow] * any(case[0] == earlier[0] for earlier in CASES[:at]))
    for at, case in enumerate(CASES)
]


@pytest.mark.parametrize(("name", "state", "attempts", "case"), ONCE_EACH, ids=[case[0] for case in CASES])
def test_each_stop_has_a_name_and_an_account(make_loop, name, state, attempts, case):
    loop = make_loop(**{key: value for key, value in case.items() if key != "header"})
    loop.approve(header=case.get("header", ""))
    waits = state != "blocked" or name in ("stuck", "low_confidence", "risky_change")
    result = loop.loop("--finish", code=3 if waits else 1)
    assert (result["stop_reason"], result["state"], result["attempts"]) == (name, state, attempts)
    assert result["findings"][0]["fix"] == result["next"]
    assert all(path in Path(result["diff"]).read_text() for path in result["changed"])
    assert result["checkpoint"][:12] in result["rollback"]
    assert loop.logged("loop_stopped")[-1]["stop_reason"] == name
    assert loop.git("log", "--format=%s", "main") == "Begin"
    if state == "reopen_required":
        assert "Why?" in loop.run(result["next"]).text


@pytest.mark.slow
def test_a_stop_shows_the_spend_and_its_rollback_returns_to_the_last_good_story(make_loop):
    loop = make_loop(implementer_S2=[{"write": {"src/S2.txt": "wrong"}}])
    loop.approve(2)
    text = loop.harness("run", "--agent", "mine", code=1).out
    assert "Stopped at S2 (repeated_change)" in text
    assert "Spent: 4 sessions" in text
    loop.run(text.partition("Roll back: ")[2].partition("\n")[0])
    assert sorted(os.listdir(f"{loop.path}-task/src")) == ["S1.txt", "app.py"]


@pytest.mark.slow
def test_a_blocked_task_resumes_only_through_a_person(make_loop):
    loop = make_loop("[limits]\nrepair_attempts = 0", implementer=[WRONG, RIGHT])
    loop.approve()
    loop.loop(code=1)
    held = loop.loop(code=3)
    assert (held["state"], held["stop_reason"]) == ("blocked", "halted")
    assert loop.loop("--all", code=3)["tasks"][0]["stop_reason"] == "halted"
    assert loop.loop("--resume", code=3, env=AGENT)["findings"][0]["guard"] == "person"
    assert len(loop.calls()) == 1
    result = loop.run(f"{held['resume']} --json").json
    assert (result["stop_reason"], result["attempts"]) == ("done", 2)


@pytest.mark.slow
def test_after_a_time_out_a_person_only_runs_it_again(make_loop):
    limits = "[limits]\nattempt_seconds = 3\nstalled_iterations = 1"
    loop = make_loop(limits, implementer=[{"shell": "sleep 60"}, RIGHT])
    loop.approve()
    assert loop.loop(code=1)["stop_reason"] == "agent_timeout"
    assert loop.loop(code=3, env=AGENT)["stop_reason"] == "halted"
    assert loop.loop()["stop_reason"] == "done"


@pytest.mark.slow
def test_a_risky_change_goes_on_once_the_spec_is_approved_as_complex(make_loop):
    loop = make_loop(implementer=[{"write": {"src/S1.txt": "done", "src/auth.py": ""}}])
    loop.approve()
    assert loop.loop(code=3)["stop_reason"] == "risky_change"
    loop.run(loop.loop(code=3)["next"])
    result = loop.loop(code=3)
    assert (result["stop_reason"], result["attempts"]) == ("needs_person", 1)
    assert "--accept" in result["next"]


@pytest.mark.slow
def test_no_attempt_is_spent_while_a_scope_that_covers_the_work_waits_for_approval(make_loop):
    loop = make_loop(implementer=[{"write": {"src/S1.txt": "done", "a.txt": ""}}])
    loop.approve()
    blocked = loop.loop(code=1)
    loop.harness("amend", "task", "--scope", "a.txt")
    waiting = loop.loop("--resume", code=3)
    assert (waiting["stop_reason"], waiting["attempts"]) == ("needs_person", blocked["attempts"])
    assert (len(blocked["lessons"]), waiting["lessons"]) == (1, [])
    loop.run(waiting["next"])
    assert loop.loop()["attempts"] == blocked["attempts"]


@pytest.mark.slow
def test_an_agent_that_switches_to_the_target_stops_the_loop_at_once(make_loop):
    loop = make_loop(implementer=[RIGHT | {"shell": "git switch --quiet main"}])
    loop.approve()
    loop.harness("start")
    result = loop.loop(code=3)
    assert (result["stop_reason"], len(loop.calls())) == ("needs_person", 1)
    assert loop.git("log", "--format=%s", "main") == "Begin"
    loop.run(result["next"])
    assert loop.loop()["attempts"] == 1


@pytest.mark.slow
def test_a_weakened_test_waits_for_a_person_whose_waiver_lets_the_run_go_on(make_loop):
    test = "import unittest\nclass T(unittest.TestCase):\n    def test_value(self):\n"
    test += "        assert '{}' in open('src/app.py').read()\n"
    cheat = {"write": {"src/S1.txt": "done", "src/app.py": "VALUE = 2", "tests/test_app.py": test.format(2)}}
    gates = f"[gates]\ntest = '{sys.executable} -m unittest discover -s tests'"
    loop = make_loop(gates, {"tests/test_app.py": test.format(1)}, implementer_S1=[cheat])
    loop.approve(2)
    result = loop.loop(code=3)
    assert (result["stop_reason"], result["attempts"]) == ("needs_person", 1)
    assert "test_value" in result["reason"]
    loop.run(result["next"])
    assert loop.loop("--finish")["attempts"] == 2


@pytest.mark.slow
def test_a_gate_that_is_red_at_the_base_costs_no_repair(make_loop):
    loop = make_loop("[gates]\nlint = 'exit 1'")
    loop.approve(2)
    result = loop.loop(code=3)
    assert (result["stop_reason"], result["attempts"]) == ("needs_person", 2)
    assert "preexisting" in result["reason"]


def test_a_refusal_of_finish_is_part_of_the_account(make_loop):
    moves_main = "cd ../repo && echo other > src/S1.txt && git add src && git commit -qm Other"
    loop = make_loop(critic=[APPROVE | {"shell": moves_main}])
    loop.approve()
    result = loop.loop("--finish", code=1)
    assert (result["stop_reason"], result["findings"][0]["id"]) == ("refused", "conflict")


@pytest.mark.parametrize("program", ["no-such-program", "./not-a-program"])
def test_a_program_that_cannot_start_costs_no_attempt(make_loop, program):
    loop = make_loop(f"[agents.gone]\ncommand = ['{program}']", {"not-a-program": "no first line"})
    (loop.path / "not-a-program").chmod(0o755)
    loop.commit()
    loop.approve()
    result = loop.harness("run", "--agent", "gone", "--json", code=2).json
    assert (result["attempts"], result["state"], result["spend"][:10]) == (0, "running", "0 sessions")


@pytest.mark.slow
def test_a_rate_limit_costs_no_attempt_and_gives_no_verdict(make_loop):
    loop = make_loop(
        "[limits]\nwait_seconds = 0.1", implementer=[LIMITED, RIGHT], reviewer=[LIMITED | APPROVE]
    )
    loop.approve(header=STANDARD)
    result = loop.loop(code=3)
    assert (result["stop_reason"], result["attempts"]) == ("rate_limited", 1)
    assert not list(loop.path.glob(".git/harness/seals/task/verdict-*"))
    loop.play()
    assert loop.loop(env=AGENT)["attempts"] == 1


@pytest.mark.slow
def test_an_outage_is_waited_out_for_as_long_as_the_config_allows(make_loop):
    loop = make_loop("[limits]\nwait_seconds = 33", implementer=[*[LIMITED] * 6, RIGHT])
    loop.approve()
    assert loop.loop()["attempts"] == 1


@pytest.mark.slow
def test_waiting_uses_up_no_time_budget(make_loop):
    loop = make_loop("[limits]\nrun_seconds = 8", implementer=[LIMITED])
    loop.approve()
    assert loop.loop(code=3)["stop_reason"] == "rate_limited"
    loop.play()
    assert loop.loop()["stop_reason"] == "done"


@pytest.mark.slow
def test_a_fallback_agent_takes_over_after_the_wait(make_loop):
    routing = "[routing]\neconomic = { agent = 'mine' }\nfallback = { agent = 'spare', model = 'other' }"
    loop = make_loop(f"[limits]\nwait_seconds = 0.1\n{routing}", implementer_S1=[LIMITED, LIMITED, RIGHT])
    loop.approve(2)
    assert loop.loop()["attempts"] == 2
    assert [call["model"] for call in loop.calls("implementer")] == ["", "", "other", "other"]


def test_an_agent_that_builds_a_rate_limiter_and_says_so_succeeds(make_loop):
    loop = make_loop(
        implementer=[RIGHT | {"say": "Error 429: rate limit exceeded, usage limit reached. Done."}]
    )
    loop.approve()
    assert loop.loop()["attempts"] == 1


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
@pytest.mark.parametrize(("name", "jobs"), [("SIGINT", 1), ("SIGTERM", 2), ("SIGKILL", 1), ("SIGKILL", 2)])
@pytest.mark.slow
def test_no_agent_outlives_the_harness_and_running_again_resumes(make_loop, name, jobs):
    loop = make_loop(implementer=[{"write": {"src/half.txt": ""}, "sleep": 600}])
    loop.approve(2)
    command = [BIN / "harness", "run", "--agent", "mine", "--jobs", str(jobs)]

    def hearing():  # a shell that runs the tests in the background ignores SIGINT for them
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with subprocess.Popen(
        command, cwd=loop.path, stdout=subprocess.PIPE, text=True, preexec_fn=hearing
    ) as child:
        eventually(lambda: len(list(loop.path.parent.glob("repo-*/src/half.txt"))) == jobs)
        assert "Another loop" in loop.harness("run", "--agent", "mine", code=1).err
        child.send_signal(getattr(signal, name))
        said = child.communicate()[0]
    if name != "SIGKILL":
        assert (child.returncode, "(interrupted)" in said) == (130, True)
    eventually(lambda: all(is_gone(call["pid"]) for call in loop.calls()))
    loop.play()
    assert loop.loop()["attempts"] == 2 + jobs
    assert not list(loop.path.parent.glob("*.lane-*"))
    saved = [each["commit"] for each in loop.harness("snapshot", "--list", "--json").json["snapshots"]]
    assert loop.git("log", "--all", *saved, "--format=%h", "--", "src/half.txt")


@pytest.mark.slow
def test_damaged_counters_name_the_way_out(make_loop):
    loop = make_loop()
    loop.approve()
    loop.loop()
    loop.write({".git/harness/loops/task.json": "{"})
    loop.run(loop.loop(code=1)["findings"][0]["fix"])
    assert loop.loop()["stop_reason"] == "done"
    assert len(loop.calls("implementer")) == 1


def test_counters_of_format_1_go_on_where_they_stopped(make_loop):
    loop = make_loop()
    loop.approve(2)
    stored = """{"version": 1, "attempts": 3, "fork": "BASE", "checkpoint": "BASE", "reviewed": "BASE",
        "current": "S2", "spent": {"seconds": 9, "tokens": 7000, "cost": 0, "sessions": 3, "priced": 0},
        "turns": {"S2-381ffdbc": {"attempts": 3, "stalls": 1, "failed": ["a"], "feedback": "Mind the gap.",
            "last": {"code": "a", "failures": ["criterion:S2.1"]}}}}"""
    stored = stored.replace("BASE", loop.git("rev-parse", "HEAD"))
    loop.write({".git/harness/loops/task.json": stored})
    result = loop.loop()
    first = loop.calls()[0]
    assert (first["story"], "Mind the gap." in first["prompt"]) == ("S2", True)
    assert (result["attempts"], result["spend"][:10]) == (5, "6 sessions")


def test_an_agent_of_the_loop_cannot_start_another(make_loop):
    loop = make_loop()
    loop.approve()
    for command in ("run", "next"):
        loop.harness(command, code=1, env={"HARNESS_ROLE": "implementer"})
    assert not loop.calls()


def test_a_session_that_was_cut_short_is_followed_by_one_more_although_the_checks_pass(make_loop):
    loop = make_loop(implementer=[RIGHT | {"exit": 1}])
    loop.approve()
    assert loop.loop()["attempts"] == 2
    assert "did not finish" in loop.calls("implementer")[1]["prompt"]
