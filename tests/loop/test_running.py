import json
import os
import re
import shlex
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from support.loops import APPROVE, CLASSES, REJECT, RIGHT, WRONG
from support.project import BIN, Project

pytestmark = pytest.mark.medium


@pytest.mark.slow
def test_a_run_ends_ready_for_finish_with_a_checkpoint_a_story(make_loop):
    loop = make_loop()
    loop.approve(3, "Level: standard")
    result = loop.loop()
    assert (result["state"], result["stop_reason"], result["attempts"]) == ("running", "done", 3)
    roles = [call["role"] for call in loop.calls()]
    assert roles == ["implementer", "qa"] * 3 + ["reviewer", "critic"]
    assert Path(result["worktree"]).parent == loop.path.parent
    assert loop.git("log", "--format=%s", "harness/task").count(": Part ") == 3
    assert not (loop.path / "src/S1.txt").exists()
    assert loop.loop()["attempts"] == 3
    assert len(loop.calls()) == len(roles)
    loop.run(result["next"])
    assert loop.read("src/S3.txt") == "done"


@pytest.mark.slow
def test_the_third_repair_escalates_and_each_is_told_the_last_failure(make_loop):
    loop = make_loop(CLASSES, implementer=[WRONG, WRONG, WRONG, RIGHT])
    loop.approve()
    result = loop.harness("run", "--finish", "--json").json
    assert (result["state"], result["attempts"]) == ("completed", 4)
    calls = loop.calls("implementer")
    assert [call["model"] for call in calls] == ["small", "small", "small", "large"]
    assert ["criterion:S1.1" in call["prompt"] for call in calls] == [False, True, True, True]
    assert [(each["from_model"], each["model"]) for each in loop.logged("loop_escalated")] == [
        ("small", "large")
    ]
    assert loop.read("src/S1.txt") == "done"
    loop.harness(*shlex.split(result["lessons"][0])[1:])
    assert "too hard for mine (small)" in loop.harness("memory", "list").out


@pytest.mark.slow
def test_a_prompt_holds_its_own_story_and_memory_and_does_not_grow(make_loop):
    loop = make_loop()
    loop.harness("memory", "add", "The app keeps money in cents", "--cite", "src/app.py")
    loop.commit()
    loop.approve(3)
    loop.loop()
    prompts = [call["prompt"] for call in loop.calls("implementer")]
    assert len({len(prompt) for prompt in prompts}) == 1
    assert "money in cents" in prompts[2]
    assert "Part 3" in prompts[2]
    assert "Part 1" not in prompts[2]


@pytest.mark.slow
def test_a_later_story_that_breaks_an_earlier_one_is_repaired_at_the_end(make_loop):
    loop = make_loop(
        implementer_S2=[{"write": {"src/S2.txt": "done", "src/S1.txt": "broken"}}], implementer_whole=[RIGHT]
    )
    loop.approve(2)
    assert loop.loop("--finish")["attempts"] == 3
    assert "criterion:S1.1" in loop.calls("implementer")[-1]["prompt"]


@pytest.mark.slow
def test_a_rejection_is_repaired_and_reviewed_again(make_loop):
    loop = make_loop(reviewer=[REJECT, APPROVE], implementer_whole=[{"write": {"src/app.py": "VALUE = 2\n"}}])
    loop.approve(header="Level: standard")
    assert loop.loop("--finish")["state"] == "completed"
    assert "Empty input crashes." in loop.calls("implementer")[1]["prompt"]
    assert len(loop.calls("reviewer")) == 2


@pytest.mark.slow
def test_a_review_is_due_after_many_files_even_in_a_basic_task(make_loop):
    loop = make_loop("[limits]\nreview_after_files = 1")
    loop.approve(3)
    loop.loop()
    assert [call["role"] for call in loop.calls()][:4] == [
        "implementer",
        "implementer",
        "reviewer",
        "implementer",
    ]
    assert "src/S1.txt" in loop.calls("reviewer")[0]["prompt"]


@pytest.mark.slow
def test_a_complex_task_ends_with_a_person(make_loop):
    loop = make_loop()
    loop.approve(header="Level: complex", more="## Rollback\n\nRevert it.")
    result = loop.loop("--finish", code=3)
    assert (result["state"], result["stop_reason"]) == ("running", "needs_person")
    assert [call["role"] for call in loop.calls()] == ["implementer", "qa", "reviewer", "reviewer", "critic"]
    loop.run(result["next"])
    assert loop.loop("--finish")["state"] == "completed"
    assert len(loop.calls()) == 5


@pytest.mark.slow
def test_the_critic_adds_a_follow_up_story_and_judges_again(make_loop):
    loop = make_loop(critic=[REJECT, APPROVE])
    loop.approve()
    result = loop.loop()
    assert result["stories"] == {"S1": "done", "F1": "done"}
    assert "Empty input crashes." in loop.calls("implementer")[1]["prompt"]
    assert len(loop.calls("critic")) == 2


@pytest.mark.slow
def test_finished_stories_survive_a_reopening(make_loop):
    gap = {"say": REJECT["say"] | {"gap": "requirement", "question": "Which currency?"}}
    loop = make_loop(critic=[gap, APPROVE])
    loop.approve(2)
    result = loop.loop(code=3)
    assert (result["state"], result["question"]) == ("reopen_required", "Which currency?")
    work, spec = Project(result["worktree"]), ".harness/tasks/task/spec.md"
    work.write({spec: work.read(spec) + "\n### S3: Euros\n\n- Check: `test -f src/S3.txt`\n"})
    loop.harness("approve", "task")
    assert loop.loop()["stop_reason"] == "done"
    assert [call["story"] for call in loop.calls("implementer")] == ["S1", "S2", "S3"]


@pytest.mark.slow
def test_a_fresh_clone_goes_on_after_the_last_checkpoint(make_loop, tmp_path):
    loop = make_loop(implementer_S2=[{"exit": 75}], config="[limits]\nretries = 0")
    loop.approve(2)
    loop.loop(code=3)
    loop.git("clone", "--quiet", ".", str(tmp_path / "clone"))
    clone = type(loop)(tmp_path / "clone")
    assert clone.loop(code=3)["stop_reason"] == "approval_required"
    clone.harness("start", "task", "--worktree", code=None)
    clone.harness("approve", "task")
    loop.play()
    assert clone.loop()["attempts"] == 1
    assert [call["story"] for call in loop.calls("implementer")] == ["S1", "S2", "S2"]


@pytest.mark.slow
def test_a_bug_needs_a_regression_test_and_its_root_cause_is_noted(make_loop):
    fix = RIGHT | {"say": {"status": "done", "cause": "The cache was never cleared."}}
    loop = make_loop(implementer=[fix, {"write": {"tests/test_cache.py": "def test_cleared(): ...\n"}}])
    loop.approve(header="Kind: bug")
    result = loop.loop("--remember", "--finish")
    first, second = loop.calls("implementer")
    assert "Reproduce it first" in first["prompt"]
    assert "regression-test" in second["prompt"]
    assert "Root cause: The cache was never cleared." in loop.read(".harness/archive/task/receipt.json")
    assert result["lessons"] == []
    assert "never cleared" in loop.harness("memory", "list").out


@pytest.mark.parametrize("named", [False, True])
@pytest.mark.slow
def test_the_critic_hears_a_bugs_root_cause_or_that_nobody_named_it(make_loop, named):
    fix = {"write": {"src/S1.txt": "done", "tests/test_cache.py": "def test_cleared(): ...\n"}}
    loop = make_loop(implementer=[fix])
    loop.approve(header="Kind: bug")
    for text in ["Root cause: a stale cache"] * named + [f"A later note, number {n}" for n in range(3)]:
        loop.harness("note", "task", text)
    assert loop.loop("--finish")["state"] == "completed"
    told = "Root cause: a stale cache" if named else "Nobody has named this bug's root cause"
    assert told in loop.calls("critic")[0]["prompt"]


@pytest.mark.slow
def test_the_tokens_of_a_run_are_those_of_its_logged_sessions_reviews_included(make_loop):
    loop = make_loop()
    loop.approve(header="Level: standard")
    total = loop.loop()["tokens"]
    tokens = {each["agent"]: each["token_estimate"] for each in loop.logged("agent_run_finished")}
    assert list(tokens) == ["implementer", "qa", "reviewer", "critic"]
    assert sum(tokens.values()) == total


@pytest.mark.slow
def test_a_reviewer_that_edits_leaves_no_verdict_and_its_edit_is_undone(make_loop):
    loop = make_loop(reviewer=[APPROVE | {"write": {"src/app.py": "spoilt"}}])
    loop.approve(header="Level: standard")
    result = loop.loop(code=1)
    assert (result["stop_reason"], result["changed"]) == ("no_verdict", ["src/S1.txt"])
    assert not list(loop.path.glob(".git/harness/seals/task/verdict-*"))


@pytest.mark.slow
def test_logs_have_every_field_and_no_secret_and_an_unknown_cost_is_null(make_loop):
    secret = "ghp_" + "aB3dE5gH7j" * 3 + "K9mN2p"
    loop = make_loop(
        implementer=[RIGHT | {"say": {"status": "stuck", "summary": f"{secret} has expired"}}, RIGHT]
    )
    loop.approve()
    assert secret not in json.dumps(loop.loop(code=3))
    result = loop.loop("--resume")
    assert result["cost"] is None
    assert result["tokens"] > 0
    fields = """run_id timestamp adapter agent model task spec files_changed commands_run tests_run evals_run
        token_estimate cost_estimate status risk_level approval_status"""
    for event in (
        "loop_started",
        "agent_run_started",
        "agent_run_finished",
        "loop_iteration",
        "loop_stopped",
    ):
        assert set(fields.split()) <= set(loop.logged(event)[-1])
        assert loop.logged(event)[-1]["cost_estimate"] is None
    assert loop.logged("loop_iteration")[-1]["files_changed"] == ["src/S1.txt"]
    for folder in (loop.path / ".harness/logs", loop.path / ".git/harness"):
        assert not [file for file in folder.rglob("*") if file.is_file() and secret in file.read_text()]


def test_piped_output_is_plain_lines(make_loop):
    loop = make_loop(CLASSES)
    loop.approve()
    ran = loop.harness("run")
    assert "S1: implementer, attempt 1, mine (small)\n" in ran.err
    assert "\x1b" not in ran.text
    assert "Next, by a person: harness finish task" in ran.out


def test_a_wrong_agent_is_refused_before_anything_is_made(make_loop):
    loop = make_loop()
    loop.approve()
    assert "Did you mean `mine`?" in loop.harness("run", "--agent", "mien", code=2).err
    assert loop.git("branch", "--list", "harness/*") == ""


@pytest.mark.slow
def test_a_docs_loop_is_shown_stale_documents_and_logs_its_decision(make_loop):
    step = {"write": {"docs/guide.md": "See src/app.py"}, "say": {"cause": "One guide, not two."}}
    loop = make_loop(CLASSES, {"docs/guide.md": "See src/gone.py and src/app.py."}, implementer=[step])
    loop.harness("approve", loop.plan(scope=["docs/**"], flags=["--kind", "docs", "--level", "standard"]))
    result = loop.loop()
    (call,) = loop.calls("implementer")
    assert "- docs/guide.md: src/gone.py\n\n" in call["prompt"]
    assert call["model"] == "small"
    assert "Decision: One guide, not two." in loop.harness("status", result["id"]).out


@pytest.mark.slow
def test_a_terminal_shows_story_attempt_model_spend_and_last_action(make_loop):
    pty = pytest.importorskip("pty")
    waiting = "echo Editing-[b]it; until test -f ../seen; do sleep 0.05; done"
    loop = make_loop(CLASSES, implementer=[RIGHT | {"shell": waiting}])
    loop.approve()
    ours, theirs = pty.openpty()
    env, shown = os.environ | {"TERM": "xterm", "COLUMNS": "120"}, ""
    with subprocess.Popen(
        [BIN / "harness", "run"], cwd=loop.path, env=env, stdin=theirs, stderr=theirs
    ) as child:
        os.close(theirs)
        with suppress(OSError):
            while chunk := os.read(ours, 4096):
                shown += chunk.decode(errors="replace")
                if "Editing-[b]it" in shown:
                    (loop.path.parent / "seen").touch()
    assert child.returncode == 0
    assert re.search(r"S1 +1 +implementer +mine \(small\) +Editing", shown)
    assert "cost unknown" in shown
