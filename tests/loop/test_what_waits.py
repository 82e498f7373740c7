"""`status`, `list`, the brief, the end of a run and the page give one answer. The agent is scripted."""

import html
import re

import pytest

from support.events import Session
from support.loops import LIMITED, REJECT, RIGHT, WRONG
from support.project import Project

pytestmark = pytest.mark.slow
SESSION = {"CLAUDE_CODE_SESSION_ID": "session-1"}


def page_of(project):
    project.harness("report")
    return project.read(".harness/logs/report.html")


def text_of(markup):
    return " ".join(html.unescape(re.sub("<.*?>", " ", markup)).split())


def agreed(project, ended=None):
    """The stage, the actor and the command, once every view is seen to give the same."""
    status = project.harness("status", "task", "--json").json
    (listed,) = project.harness("list", "--json").json["tasks"]
    step = status["stage"], status["next_by"], status["next"]
    for view in filter(None, (listed, ended)):
        assert (view["stage"], view["next_by"], view["next"]) == step
    by = ", by a person" * (status["next_by"] == "person")
    assert f"Next{by}: {status['next']}" in project.harness("handoff", "task").out
    page = text_of(page_of(project))
    assert f"Next{by} {status['next']} " in page and f"Needs a person {int(bool(by))}" in page
    return step


def test_every_view_agrees_in_every_state(make_loop, tmp_path):
    loop = make_loop("[limits]\nwait_seconds = 0\nretries = 0", implementer=[LIMITED])
    loop.git("clone", "--quiet", "--bare", ".", tmp_path / "remote.git")
    loop.git("remote", "add", "origin", tmp_path / "remote.git")
    loop.git("clone", "--quiet", tmp_path / "remote.git", tmp_path / "second")
    second = Project(tmp_path / "second")

    def elsewhere():
        loop.git("push", "--quiet", "--force", "origin", "harness/task")
        second.git("fetch", "--quiet")
        return agreed(second)

    loop.write({".harness/tasks/task/spec.md": "# Build it\n"})
    assert agreed(loop)[:2] == ("draft", "agent")
    loop.write({".harness/tasks/task/spec.md": "# Build it\n## Scope\n- `src/**`\n"})
    assert agreed(loop) == ("draft", "person", "harness approve task")
    loop.approve()
    assert agreed(loop) == ("approved", "agent", "harness start task")

    assert agreed(loop, loop.loop(code=3)) == ("paused", "person", "harness run task --agent mine")
    assert elsewhere() == ("running", "agent", "harness start task")

    loop.play(implementer=[WRONG])
    blocked = agreed(loop, loop.loop(code=1))
    assert blocked == ("blocked", "person", "harness run task --agent mine --resume")
    page = text_of(page_of(loop))
    assert "src/S1.txt failed" in page and "4 attempts" in page
    assert elsewhere() == ("blocked", "person", "harness resume task")

    loop.play(implementer=[{"say": {"status": "unclear", "question": "Which?"}}])
    reopened = agreed(loop, loop.loop("--resume", code=3))
    assert reopened[:2] == elsewhere()[:2] == ("reopen_required", "person")

    loop.play(implementer=[RIGHT])
    assert agreed(loop, loop.loop("--resume")) == ("ready", "person", "harness finish task")
    assert elsewhere()[0] == "running"

    loop.harness("amend", "task", "--scope", "docs/**")
    assert agreed(loop) == ("waiting", "person", "harness approve task")
    loop.harness("approve", "task")
    loop.harness("ship", "task")
    assert agreed(loop) == elsewhere() == ("in review", "person", "harness ship task")

    loop.git("push", "--quiet", "origin", "harness/task:main")
    loop.harness("ship", "task")
    second.git("pull", "--quiet")
    for clone in (loop, second):
        assert clone.harness("status", "task", "--json").json["stage"] == "completed"
        assert "Needs a person 0" in text_of(page_of(clone))


def test_the_page_says_why_qa_rejected(make_loop):
    loop = make_loop(implementer=[{"write": {"src/S1.txt": "done", "src/n.txt": "COUNT"}}], qa=[REJECT])
    loop.approve(header="Level: standard")
    assert loop.loop(code=1)["stop_reason"] == "review_limit"
    assert "Empty input crashes." in page_of(loop)


def test_the_users_command_is_told_that_a_run_has_ended(make_loop, home):
    loop = make_loop(implementer=[{"say": {"status": "stuck", "summary": "$(touch ran) `touch ran`"}}])
    loop.approve()
    command = """'echo "$HARNESS_STAGE|$HARNESS_NEXT|$HARNESS_MESSAGE" > "$HOME/told"'"""
    Project(home).write({".config/harness/config.toml": f"version = 1\nnotify = {command}\n"})
    loop.loop(code=3)
    stage, step, message = (home / "told").read_text().split("|")
    assert (stage, step) == ("blocked", "harness run task --agent mine --resume")
    assert "$(touch ran)" in message and not (loop.path / "ran").exists()


def test_next_gives_its_instructions_once_and_the_brief_names_the_stories(make_loop):
    loop = make_loop()
    loop.approve(3)
    first = loop.harness("next", env=SESSION).out
    loop.write({"src/S1.txt": "done"})
    second = loop.harness("next", env=SESSION).out
    assert "--stuck" in first and "Scope:" in first
    assert "S2: Part 2" in second and "--stuck" not in second and "Scope:" not in second
    assert "S1 done; S2 under way; S3 to come" in Session(loop).brief()
    assert "--stuck" in loop.harness("next", env={"CLAUDE_CODE_SESSION_ID": "other"}).out


def test_a_session_is_held_for_the_story_in_hand_and_no_later_one(make_loop):
    loop = make_loop()
    loop.approve(3)
    session = Session(loop)
    session.prompt("Do the first story")
    loop.harness("next", env=SESSION)
    session.edit("src/S1.txt", "done")
    assert "harness next task" in session.hold()
    loop.harness("next", env=SESSION)
    session.shell("git log -1")
    assert not session.hold()


def test_without_the_loop_a_later_story_holds_nobody_either(make_loop):
    loop = make_loop()
    loop.approve(2)
    loop.harness("start")
    session = Session(loop)
    session.prompt("Do the first story")
    session.edit("src/S1.txt", "wrong")
    session.shell("harness check")
    held = session.hold()
    assert "S1.1" in held and "S2.1" not in held
    session.edit("src/S1.txt", "done")
    session.shell("harness check")
    assert not session.hold()
