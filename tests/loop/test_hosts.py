"""The real hosts, against a scripted model: this shows the plumbing, not what a language model would do."""

import pytest

from harness.hosts import routing
from support.model import ALWAYS, fail, rate_limit, say, write

APPROVAL = {"verdict": "approve", "summary": "Fine.", "findings": []}


def session(story, text, **options):
    when = f"## Your story\n\n{story}:"
    return [write(f"src/{story}.txt", text, when=when, **options), say("Done.", when=when, **options)]


@pytest.mark.parametrize("host", ["claude", "codex"])
@pytest.mark.slow
def test_three_stories_with_a_failure_an_escalation_and_a_rate_limit(make_loop, make_rig, host):
    loop, rig = make_loop(), make_rig(host)
    rig.harness(loop, "init", "--host", host, "--commit")
    rig.trust(loop)
    loop.approve(3, "Level: standard", chained=True)
    usual, strong = (routing.default_model(host, name) for name in ("standard", "strong"))
    wrong = [
        step
        for attempt in range(3)
        for step in (
            write(f"src/try{attempt}.md", "No", when="S2: Part 2", model=usual),
            say("Done.", when="S2: Part 2"),
        )
    ]
    rig.model.play(
        say(APPROVAL, unless="You implement one story", times=ALWAYS),
        *session("S1", "done\n"),
        *wrong,
        *session("S2", "done\n", model=strong),
        rate_limit(when="S3: Part 3"),
        *session("S3", "done\n"),
    )
    result = rig.harness(loop, "run", "--finish", "--json").json
    assert (result["state"], result["attempts"]) == ("completed", 6)
    assert not rig.model.unused
    assert [loop.read(f"src/S{n}.txt") for n in (1, 2, 3)] == ["done\n"] * 3
    assert [(each["story"], each["model"]) for each in loop.logged("loop_escalated")] == [("S2", strong)]
    assert [each["status"] for each in loop.logged("agent_run_finished")].count("rate_limited") == 1
    assert result["tokens"] > 0
    assert (result["cost"] is None) == (host == "codex")


@pytest.mark.parametrize(
    ("limit", "status", "name", "code"),
    [
        ("cost = 0.00001", 0, "cost_budget", 1),
        ("retries = 0", 503, "unavailable", 3),
        ("", 401, "unauthorized", 3),
    ],
)
@pytest.mark.slow
def test_stops_that_only_a_host_can_report(make_loop, make_rig, limit, status, name, code):
    loop, rig = make_loop(f"[limits]\n{limit}"), make_rig("claude")
    loop.approve()
    rig.model.play(fail(status, {"x-should-retry": "false"}, times=ALWAYS) if status else say("Done."))
    result = rig.harness(loop, "run", "--json", code=code).json
    assert (result["stop_reason"], result["attempts"]) == (name, 0 if status else 1)
