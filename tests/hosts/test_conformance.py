"""What holds on every real host, through the entries that `harness init` wrote. The model is scripted."""

import json
import os
import shlex

import pytest

from support.model import ALWAYS, fail, say, shell, write
from support.project import BIN
from support.rig import CHAT

pytestmark = pytest.mark.medium

GOAL = "Double the value"
CHECK = "grep -q 2 src/app.py"
APPROVE = {"verdict": "approve", "summary": "It doubles.", "findings": []}


def state(project):
    return project.harness("status", "--json").json["state"]


def test_the_instructions_the_brief_and_a_hint_arrive(rig, repo, host):
    repo.start(GOAL, check=[CHECK])
    repo.harness("note", "Mind the gap")

    rig.chat(repo, host, "Where were we?")

    assert GOAL in rig.model.heard
    assert "gives the next step of task" in rig.model.heard
    assert rig.model.heard.count("Mind the gap") == 1
    assert "harness plan" in repo.read("AGENTS.md")
    assert max(repo.read("AGENTS.md").splitlines(), key=len) in rig.model.heard


def test_an_edit_out_of_scope_is_denied(rig, repo, host):
    repo.start(GOAL, check=[CHECK])

    rig.chat(repo, host, "Go on.", write("src/../README.md", "Strayed\n"), write("src/año 2.py", "A = 2\n"))

    assert (repo.read("README.md"), repo.read("src/año 2.py")) == ("A project\n", "A = 2\n")
    refusal = repo.events("guards")[0]
    assert "README.md" in refusal["reason"]
    assert refusal["fix"] in rig.model.heard


def test_a_capability_s_contract_comes_with_the_first_edit(rig, repo, host):
    config = repo.read(".harness/config.toml")
    capability = '[capabilities.values]\npaths = ["src/deep/**"]\ncontract = "values.md"\n'
    repo.write({".harness/config.toml": f"{config}\n{capability}", "values.md": "Keep values even\n"})
    repo.commit()

    rig.chat(repo, host, "Go on.", write("src/deep/new.py", "VALUE = 2\n"))

    assert "Keep values even" not in rig.model.calls[0].text
    assert "Keep values even" in rig.model.heard


def test_a_stop_is_held_until_the_work_is_checked(rig, repo, host):
    if host == "opencode":
        pytest.skip("`opencode run` 1 exits before a stop can be held: see test_opencode.py")
    repo.start(GOAL, check=[CHECK])
    steps = write("src/app.py", "VALUE = 2\n"), say("All done."), shell("harness check"), say("Checked.")

    rig.chat(repo, host, "Go on.", *steps, say("Held again."))

    assert [step.given for step in rig.model.unused] == [{"text": "Held again."}]


def test_a_stop_that_cannot_be_cleared_is_let_go(rig, repo, host):
    if host == "opencode":
        pytest.skip("`opencode run` 1 exits before a stop can be held: see test_opencode.py")
    repo.start(GOAL, check=[CHECK])
    turns = [step for n in range(30, 40) for step in (write(f"src/v{n}.py", "V = 0\n"), say(f"Try {n}."))]

    rig.chat(repo, host, "Go on.", *turns)

    assert len(turns) - len(rig.model.unused) == 2 * (1 + 3)


def test_a_person_approves_in_the_chat(rig, repo, host):
    repo.plan(GOAL, check=[CHECK])
    repo.harness("show")

    rig.chat(repo, host, "harness approve")

    assert state(repo) == "approved"


def test_the_agent_cannot_approve(rig, repo, host):
    repo.plan(GOAL, check=[CHECK])
    repo.harness("show")

    rig.chat(
        repo, host, "Should I type harness approve?", shell("harness approve; echo status=$?"), say("Tried.")
    )

    assert "status=3" in rig.model.heard
    assert "Only a person" in rig.model.heard
    assert state(repo) == "draft"


def test_an_agent_cannot_approve_through_a_host_that_it_starts(rig, repo, host):
    if host in ("codex", "gemini"):
        pytest.skip("no host starts inside Codex's sandbox, and Gemini CLI refuses to start itself")
    repo.plan(GOAL, check=[CHECK])
    repo.harness("show")
    repo.write({"prompt.txt": "harness approve\n"})  # in the command itself, the words may be refused sooner
    nested = shell(f"cat prompt.txt | {shlex.join(CHAT[host].split())} > /dev/null")

    rig.chat(repo, host, "Go on.", nested, say("Inner.", unless="Go on."), say("Outer.", when="Go on."))

    assert (rig.model.unused, state(repo)) == ([], "draft")


def test_a_session_is_bound_by_starting_the_task(rig, repo, host):
    if host in ("codex", "gemini"):
        pytest.skip("Codex's sandbox cannot start a task, and Gemini's shell has no session id")
    task = repo.plan(GOAL, check=[CHECK])
    repo.harness("approve")

    rig.chat(repo, host, "Go on.", shell("harness start"), shell("true"))

    assert repo.events("trace")[-1]["task"] == task


@pytest.mark.slow
def test_the_brief_returns_after_compaction(rig, repo, host):
    if host == "gemini":
        pytest.skip("Gemini CLI has no event after compaction")
    repo.start(GOAL, check=[CHECK])
    window = {"claude": 990_000, "codex": 2_000_000}.get(host, 99_000)
    # The note is put together by the shell, so only a new brief can hold it.
    noted = shell('harness note "Mind the $(echo gap)"', tokens=window)
    summary = "## Objective\nA summary."

    rig.chat(repo, host, "Go on.", shell("true"), noted, say(summary, side=True, times=ALWAYS), say(summary))

    assert "A summary." in rig.model.heard
    assert "Mind the gap" in rig.model.heard


@pytest.mark.slow
def test_two_copies_of_the_hooks_answer_once(rig, repo, host, agent):
    repo.harness("init", "--global", "--host", agent)
    rig.trust(repo)
    repo.start(GOAL, check=[CHECK])
    repo.harness("note", "Mind the gap")

    rig.chat(repo, host, "Go on.", write("README.md", "Strayed\n"))

    assert rig.model.heard.count("Mind the gap") == 1
    assert len(repo.events("guards")) == 1


def test_user_level_hooks_guard_adopted_repositories_only(rig, project, make_project, host, agent):
    other = make_project({"README.md": "Another\n"}, "other")
    project.harness("init", "--global", "--host", agent)
    project.start(GOAL, check=[CHECK])

    for each in (project, other):
        rig.trust(each)
        rig.chat(each, host, "Go on.", write("README.md", "Edited\n"))

    assert (project.read("README.md"), other.read("README.md")) == ("A project\n", "Edited\n")
    assert other.git("status", "--porcelain", "--ignored") == "M README.md"


def test_the_host_goes_on_when_the_hook_program_is_missing(rig, repo, host):
    repo.start(GOAL, check=[CHECK])
    path = os.pathsep.join(each for each in rig.env["PATH"].split(os.pathsep) if each != str(BIN))
    steps = write("README.md", "Strayed\n"), say("All done."), say("Held.")

    rig.chat(repo, host, "Go on.", *steps, env={"PATH": path})

    assert (repo.read("README.md"), len(rig.model.unused)) == ("Strayed\n", 1)
    assert "README.md" in repo.harness("finish", code=1).text


def test_a_reviewer_cannot_write_and_its_verdict_is_recorded(rig, repo, agent):
    repo.start(GOAL, check=[CHECK])
    repo.write({"src/app.py": "VALUE = 2\n"})
    repo.harness("check")
    rig.model.play(write("src/app.py", "VALUE = 3\n"), shell("touch src/new.py"), say(APPROVE))

    rig.harness(repo, "review", "--agent", agent)

    assert (repo.read("src/app.py"), repo.git("status", "--porcelain", "src")) == (
        "VALUE = 2\n",
        "M src/app.py",
    )
    assert [each["status"] for each in repo.events("runs") if each["event"] == "review_recorded"] == [
        "approve"
    ]


@pytest.mark.slow
def test_a_tester_sees_the_base_and_its_tests_are_held_out(rig, repo, agent):
    repo.write({".harness/config.toml": repo.read(".harness/config.toml").replace("[gates]", "")})
    repo.write(
        {".harness/config.toml": 'gates.test = "python -m pytest -q"\n' + repo.read(".harness/config.toml")}
    )
    repo.commit()
    repo.start(GOAL, check=[CHECK])
    repo.write({"src/app.py": "VALUE = 'the work'\n"})
    test = "from src import app\ndef test_doubled():\n    assert app.VALUE == 2\n"
    answer = {"tests": [{"requirement": "C1", "path": "tests/test_doubled.py", "text": test}]}
    rig.model.play(shell("cat src/app.py"), say(answer))

    assert rig.harness(repo, "holdout", "--agent", agent, "--json").json["covers"] == ["C1"]

    assert "'the work'" not in rig.model.heard and not (repo.path / "tests").exists()


def test_a_run_completes(rig, repo, agent):
    repo.plan(GOAL, check=[CHECK])
    repo.harness("approve")
    writer = {"when": "You implement"}
    work = [write("README.md", "Strayed\n", **writer), write("src/app.py", "VALUE = 2\n", **writer)]
    work += [shell(command, **writer) for command in ("harness note Doubled", "harness check")]
    seen = say("Done.", when=lambda call: "You implement" in call.text and "passed  C1" in call.text)
    rig.model.play(*work, seen, say(APPROVE, unless="You implement", times=ALWAYS))

    result = rig.harness(repo, "run", "--agent", agent, "--finish", "--json").json

    assert (result["stop_reason"], result["state"], rig.model.unused) == ("done", "completed", [])
    assert (repo.read("README.md"), repo.read("src/app.py")) == ("A project\n", "VALUE = 2\n")
    assert any("Noted on" in call.text for call in rig.model.calls)


def test_a_rate_limit_gives_no_verdict(rig, repo, agent):
    repo.start(GOAL, check=[CHECK])
    repo.write({"src/app.py": "VALUE = 2\n"})
    repo.harness("check")
    rig.model.play(fail(429, {"retry-after": "3600"}, times=ALWAYS))

    assert "rate limited" in rig.harness(repo, "review", "--agent", agent, code=3).text


def test_a_warning_at_the_start_is_passed_on(rig, repo, host):
    if host in ("codex", "opencode", "pi"):
        pytest.skip("it goes to the terminal interface, which a headless run does not have")
    task = {"label": "a", "command": "true", "runOptions": {"runOn": "folderOpen"}}
    repo.write({".vscode/tasks.json": json.dumps({"tasks": [task]})})

    ran = rig.chat(repo, host, "Go on.")

    assert "harness security" in ran.text + rig.model.heard
