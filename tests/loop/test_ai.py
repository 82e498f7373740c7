import json

import pytest

EVALS = '[evals]\ncommand = "cat src/prompt.txt"\npaths = ["src/prompt.txt"]\n'


def case(word, severity="medium"):
    fields = {"id": word, "type": "golden", "severity": severity, "input": "Hi", "expected": word}
    return {f"evals/golden/{word}.json": json.dumps(fields | {"match": "contains"})}


def change(prompt):
    return {"write": {"src/prompt.txt": prompt, "src/S1.txt": "done", **case("brief")}}


def prepared(make_loop, severity, *steps):
    loop = make_loop(EVALS, {"src/prompt.txt": "polite", **case("polite", severity)}, implementer=list(steps))
    loop.approve(header="Kind: ai", scope="{src,evals}/**")
    return loop


@pytest.mark.slow
def test_a_change_that_scores_worse_is_reverted_and_one_that_holds_is_kept(make_loop):
    retry = change("polite, brief")
    worse = change("brief")
    worse["write"]["src/app.py"] = "VALUE = 2"
    loop = prepared(make_loop, "medium", worse, retry)
    loop.loop("--finish")
    iterations = loop.logged("loop_iteration")
    assert [(each["status"], each["evals_run"]) for each in iterations] == [("reverted", 2), ("passed", 2)]
    assert "That change was reverted" in loop.calls("implementer")[1]["prompt"]
    assert (loop.read("src/prompt.txt"), loop.read("src/app.py")) == ("polite, brief", "VALUE = 1\n")
    assert loop.logged("rollback_executed")


@pytest.mark.slow
def test_a_critical_eval_failure_stops_the_loop_at_once(make_loop):
    result = prepared(make_loop, "critical", change("brief")).loop(code=1)
    assert (result["stop_reason"], result["attempts"], result["changed"]) == ("critical_eval", 1, [])
