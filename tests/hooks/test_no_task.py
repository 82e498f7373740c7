"""With no task, a turn that has changed code is held until the change has passed."""

import time

import pytest

from support.events import Session

GATE = 'version = 1\nsource = ["src/**"]\n[gates]\nlint = "! grep -r BROKEN src"\n'


@pytest.fixture
def project(project):
    project.write({".harness/config.toml": GATE})
    project.commit()
    return project


@pytest.fixture
def session(project):
    session = Session(project)
    session.prompt("Fix it")
    return session


def changed(project):
    """What `check` would hold the agent to."""
    return project.harness("review", "--card", "--json").out


@pytest.mark.slow
def test_a_change_is_held_until_it_passes(project, session):
    session.edit("src/app.py", "BROKEN = 1\n")
    assert "harness check" in session.hold()
    session.edit("src/app.py", "BROKEN = 2\n")
    assert session.shell("harness check").code == 1
    assert "gate:lint" in session.hold()
    session.edit("src/app.py", "VALUE = 2\n")
    assert session.shell("harness check").code == 0
    assert not session.hold()


@pytest.mark.parametrize(
    "command",
    ["echo VALUE = 2 > src/app.py", "rm src/app.py", "echo A = 2 > src/app.py && git commit -qam Fix"],
)
def test_a_change_through_the_shell_is_held(session, command):
    session.shell(command)
    assert "harness check" in session.hold()


def test_a_commit_of_what_has_passed_is_not_held(session):
    session.edit("src/app.py", "VALUE = 2\n")
    session.shell("harness check && git commit -qam Fix")
    assert not session.hold()


@pytest.mark.parametrize("command", ["git log -1", "echo More >> README.md", "git switch -qc other"])
def test_a_turn_that_changes_no_code_is_not_held(project, command):
    project.write({"src/app.py": "BROKEN = 1\n"})
    session = Session(project)
    session.prompt("What does this do?")
    session.shell(command)
    assert not session.hold()


def test_a_question_after_an_unchecked_turn_is_not_held(session):
    session.edit("src/app.py", "VALUE = 2\n")
    session.prompt("Stop. Why that?")
    session.shell()
    assert not session.hold()


def test_past_the_limit_the_person_is_told(session):
    session.edit("src/app.py", "VALUE = 2\n")
    assert session.hold()
    reply = session.send("Stop")
    assert "decision" not in reply and "not done (unchecked)" in reply["systemMessage"]


def test_another_session_is_not_held_for_it(project, session):
    reader = Session(project, "reader")
    reader.prompt("Explain")
    reader.shell()
    session.edit("src/app.py", "VALUE = 2\n")
    assert not reader.hold()


@pytest.mark.parametrize(("kind", "later"), [("subagent", False), ("shell", True)])
def test_a_turn_that_waits_for_a_job_is_not_held_but_a_server_is_no_excuse(session, kind, later):
    jobs = [{"id": "1", "type": kind, "status": "running"}]
    session.edit("src/app.py", "VALUE = 2\n")
    assert not session.hold(background_tasks=jobs)
    session.prompt("<task-notification>Another one has ended</task-notification>")
    assert bool(session.hold(background_tasks=jobs)) == later


@pytest.mark.medium
def test_the_agent_does_not_answer_for_the_persons_commits_or_files(project):
    project.git("switch", "--quiet", "--create", "mine")
    project.write({"src/committed.py": "A = 1\n"})
    project.commit()
    project.write({"src/begun.py": "B = 1\n"})
    session = Session(project)
    session.prompt("Fix it")
    session.edit("src/app.py", "VALUE = 2\n")
    during = changed(project)
    assert "src/app.py" in during and "committed.py" not in during and "begun.py" not in during
    session.shell("harness check")
    assert not session.hold()
    assert all(name in changed(project) for name in ("app.py", "committed.py", "begun.py"))


@pytest.mark.slow
def test_begun_work_becomes_a_task_with_its_scope_from_the_diff(project, session):
    session.edit("src/app.py", "VALUE = 2\n")
    session.edit("src/more.py", "MORE = 1\n")
    task = project.plan(scope=[])
    assert project.harness("status", "--json").json["scope"] == ["src/app.py", "src/more.py"]
    project.harness("approve", task)
    assert "now part of the work: src/app.py, src/more.py" in project.harness("start").out
    project.harness("finish")
    assert project.git("show", "main:src/more.py") == "MORE = 1"


def refusal_of_an_edit(session, path):
    reply = session.send("PreToolUse", tool_name="Write", tool_input={"file_path": path, "content": ""})
    return reply.get("hookSpecificOutput", {}).get("permissionDecisionReason", "")


def test_the_task_that_a_refusal_suggests_takes_in_the_begun_files(project, session):
    for name in "abc":
        session.edit(f"src/{name}.py", "A = 1\n")
    scope = "".join(f" --scope src/{name}.py" for name in "abcd")
    assert refusal_of_an_edit(session, str(project.path / "src/d.py")).endswith(scope)
    session.shell("rm src/a.py")
    assert not refusal_of_an_edit(session, str(project.path / "src/d.py"))


@pytest.mark.slow
def test_begun_work_that_a_task_leaves_out_is_named(project, session):
    session.edit("src/early.py", "A = 1\n")
    task = project.plan(scope=["src/app.py"])
    project.harness("approve", task)
    assert "outside its scope, so neither checked nor landed: src/early.py" in project.harness("start").out
    session.edit("src/app.py", "VALUE = 2\n")
    for command in ("check", "finish"):
        assert "src/early.py" in project.harness(command).out


@pytest.mark.slow
def test_a_commit_that_did_not_pass_is_still_the_agents_in_the_next_turn(session):
    session.shell("echo BROKEN = 1 > src/app.py && git commit -qam Fix")
    assert session.hold() and not session.hold()
    session.prompt("Why?")
    assert not session.hold()
    session.prompt("One more thing")
    session.edit("src/more.py", "MORE = 1\n")
    assert session.shell("harness check").code == 1


@pytest.mark.slow
def test_a_failure_among_the_persons_edits_is_not_the_agents_to_repair(project):
    project.write({"src/half.py": "BROKEN = 1\n"})
    session = Session(project)
    session.prompt("Fix it")
    session.edit("src/app.py", "VALUE = 2\n")
    said = session.shell("harness check")
    assert said.code == 3 and "uncommitted edits of src/half.py" in said.err and "Repair" not in said.err
    assert not session.hold()


@pytest.mark.parametrize("path", ["package.json", "prompts/system.md"])
@pytest.mark.slow
def test_a_snapshot_comes_before_the_first_edit_of_dependencies_or_a_prompt(project, session, path):
    session.edit("src/app.py", "VALUE = 2\n")
    for text in ("{}", "{ }"):
        session.edit(path, text)
    assert project.harness("snapshot", "--list").out.count("Before the first edit") == 1


def test_the_brief_can_be_written_to_a_file(project):
    project.harness("handoff", "-o", "brief.txt")
    assert project.read("brief.txt") == project.harness("handoff").out


def test_the_work_of_an_interrupted_turn_is_held_when_the_agent_goes_on(session):
    session.edit("src/app.py", "BROKEN = 1\n")
    session.prompt("Go on")
    session.shell("echo More >> README.md")
    assert "harness check" in session.hold()


def test_a_question_after_an_interruption_only_tells_the_person(session):
    session.edit("src/app.py", "BROKEN = 1\n")
    session.prompt("What are you doing?")
    reply = session.send("Stop")
    assert "reason" not in reply
    assert "harness check" in reply["systemMessage"]


@pytest.mark.medium
def test_the_persons_edit_stays_theirs_through_the_agents_stash(project, session):
    assert not session.hold()
    project.write({"src/app.py": "BROKEN = 1\n"})
    session.prompt("Does it pass without my edit?")
    session.shell("git stash -q && harness check; git stash pop -q")
    assert not session.hold()


def test_the_person_is_told_what_only_they_can_clear(session):
    session.shell("echo left-pad==1.0 > requirements.txt && echo VALUE = 2 > src/app.py; harness check")
    reply = session.send("Stop")
    assert "reason" not in reply
    assert "waits for you" in reply["systemMessage"]


@pytest.mark.medium
def test_the_persons_check_shows_what_the_agent_committed_and_left_failing(project, session):
    session.shell("echo BROKEN = 1 > src/app.py && git commit -qam Fix")
    assert session.hold()
    assert not session.hold()
    assert project.harness("check", "--json", code=1).findings["gate:lint"]["actor"] == "agent"


BREAK = "echo BROKEN = 1 > src/app.py && git commit -qam Fix"


@pytest.fixture
def diverged(project):
    """On `mine`, which `main` and `clash` have left. Each of the three has a commit of the person's."""
    for branch, path in (("clash", "src/mine.py"), ("mine", "src/mine.py"), ("main", "src/theirs.py")):
        project.git("switch", "--quiet", "--force-create", branch, "main")
        project.write({path: f"NAME = {branch!r}\n"})
        project.commit()
    project.git("switch", "--quiet", "mine")
    project.git("reflog", "expire", "--expire=now", "HEAD")
    project.git("commit", "--quiet", "--allow-empty", "--message", "Begin")
    session = Session(project)
    session.prompt("Fix it")
    return session


@pytest.mark.medium
@pytest.mark.parametrize(
    "then",
    [
        "git rebase -q main",
        "git merge -q --no-edit main",
        "git pull -q --rebase . main",
        "git stash -q; git reset -q; git switch -qc other",
        "git switch -q main && git merge -q --no-edit mine",
        "git rebase -q clash; git rebase --abort",
    ],
)
def test_a_commit_stays_the_agents_however_it_then_moves_the_branch(project, diverged, then):
    diverged.shell(f"{BREAK} && {then}")
    assert diverged.shell("harness check").code == 1
    assert "app.py" in (card := changed(project)) and "theirs.py" not in card and "mine.py" not in card
    assert diverged.hold()


@pytest.mark.medium
@pytest.mark.parametrize(
    "command", ["git rebase -q main", "git merge -q --no-edit main", "git switch -q main"]
)
def test_the_commits_of_others_do_not_become_the_agents(diverged, command):
    diverged.shell(command)
    assert not diverged.hold()


@pytest.mark.medium
@pytest.mark.parametrize("how", ["merge", "rebase", "cherry-pick"])
def test_the_resolution_of_a_conflict_is_the_agents(diverged, how):
    diverged.shell(f"git {how} clash")
    diverged.edit("src/mine.py", "BROKEN = 1\n")
    diverged.shell(f"git add src && GIT_EDITOR=true git {how} --continue")
    assert diverged.shell("harness check").code == 1
    assert diverged.hold()


@pytest.mark.medium
def test_a_side_branch_that_the_agent_merges_is_its_own(session):
    session.shell(f"git switch -qc side && {BREAK} && git switch -q main && git merge -q side")
    assert session.shell("harness check").code == 1


@pytest.mark.medium
def test_the_agent_does_not_answer_for_the_persons_lines_in_a_file_that_both_edit(project, session):
    assert not session.hold()
    stub = "\n\ndef later():\n    raise NotImplementedError\n"
    project.write({"src/app.py": f"VALUE = 1\n{stub}"})
    session.prompt("Raise the value")
    session.edit("src/app.py", f"VALUE = 2\n{stub}")
    assert session.shell("harness check").code == 0
    assert not session.hold()


@pytest.mark.slow
def test_the_persons_uncommitted_test_is_replayed(project, session):
    test = "import unittest, src.app\nclass T(unittest.TestCase):\n"
    test += "    def test_it(self): assert src.app.VALUE == {}\n"
    gate = 'test = "python -m unittest discover tests"\n'
    project.write({".harness/config.toml": GATE + gate, "tests/test_app.py": test.format("src.app.VALUE")})
    project.commit()
    session.hold()
    project.write({"tests/test_new.py": test.format(2)})
    session.prompt("Make my test pass")
    session.edit("src/app.py", "VALUE = 3\n")
    session.edit("tests/test_new.py", test.format(3))
    said = session.shell("harness check")
    assert said.code == 3 and "the new code does not make it pass" in said.err


KEY = "Zq8xW3vN7pL2" + "kR9tY4mB6cD1"


@pytest.mark.medium
@pytest.mark.parametrize("afterwards", ["true", "git rm -q --cached .env && git commit -qm Out"])
def test_a_secret_of_the_persons_that_the_agent_commits_holds_the_turn(project, afterwards):
    project.write({".env": f"API_KEY={KEY}\n"})
    session = Session(project)
    session.prompt("Commit it all")
    session.shell(f"git add -A && git commit -qm All && {afterwards}")
    said = session.hold()
    assert ".env:1 adds what looks like a secret" in said and KEY not in said
    session.shell("git reset -q HEAD@{1}" if afterwards == "true" else "git reset -q HEAD~2")
    assert session.shell("harness check").code == 0


@pytest.mark.medium
@pytest.mark.parametrize(
    "undoing",
    [
        "git checkout .",
        "echo OTHER = 1 > src/app.py; harness check",
        "rm src/app.py; git checkout . && git clean -qf src",
    ],
)
def test_the_person_is_told_of_an_edit_that_the_agent_has_undone_and_gets_a_copy(project, undoing):
    project.write({"src/app.py": "MINE = 1\n"})
    session = Session(project)
    session.prompt("Tidy up")
    session.shell(undoing)
    assert "undone or rewritten your uncommitted edits of src/app.py" in session.send("Stop")["systemMessage"]
    assert [each.read_text() for each in project.path.glob(".harness/logs/undone/*/src/app.py")] == [
        "MINE = 1\n"
    ]
    session.prompt("Go on")
    session.shell("git checkout .")
    assert not session.send("Stop")


@pytest.mark.medium
def test_an_edit_of_the_persons_that_the_agent_commits_is_no_loss(project):
    project.write({"src/app.py": "MINE = 1\n"})
    session = Session(project)
    session.prompt("Commit it")
    session.shell("git commit -qam Mine")
    assert not session.send("Stop")


@pytest.mark.medium
def test_the_person_is_told_when_a_later_turn_commits_what_has_not_passed(session):
    session.edit("src/app.py", "BROKEN = 1\n")
    assert session.hold() and not session.hold()
    session.prompt("Commit")
    session.shell("git commit -qam Broken")
    assert "the committed change is not done" in session.send("Stop")["systemMessage"]


@pytest.mark.medium
def test_an_interrupted_edit_stays_the_agents_when_the_person_stashes_and_pops_it(project, session):
    session.edit("src/app.py", "BROKEN = 1\n")
    project.run("git stash -q && git stash pop -q")
    session.prompt("Continue")
    session.edit("src/more.py", "MORE = 1\n")
    assert session.shell("harness check").code == 1


@pytest.mark.medium
def test_a_hold_for_want_of_a_check_leaves_one_for_what_the_check_finds(session):
    session.edit("src/app.py", "BROKEN = 1\n")
    assert "[unchecked]" in session.hold()
    session.shell("harness check")
    assert "[gate:lint]" in session.hold() and not session.hold()


@pytest.mark.slow
def test_a_formatted_edit_of_the_persons_is_no_loss(project):
    project.write({"src/app.py": "VALUE = 1\nMINE=['a','b']\n"})
    session = Session(project)
    session.prompt("Format it")
    session.edit("src/app.py", 'VALUE = 1\nMINE = [\n    "a",\n    "b",\n]\n')
    session.shell("harness check")
    assert not session.send("Stop")


@pytest.fixture
def broken_during_the_turn(project, session):
    session.edit("src/more.py", "MORE = 1\n")
    time.sleep(0.02)  # the clock that stamps files is coarse
    project.write({"src/app.py": "BROKEN = 1\n"})
    time.sleep(0.02)
    session.shell("harness check")
    return session


@pytest.mark.medium
def test_the_person_is_asked_about_a_failing_edit_of_nobodys_and_can_claim_it(broken_during_the_turn):
    session = broken_during_the_turn
    assert "src/app.py changed while no tool of the agent's ran" in session.hold()
    assert "harness mine src/app.py" in session.send("Stop")["systemMessage"]
    assert "are yours" in session.prompt("harness mine")
    session.edit("src/more.py", "MORE = 2\n")
    assert "the person's uncommitted edits of src/app.py" in session.shell("harness check").text


@pytest.mark.slow
def test_an_edit_of_nobodys_that_the_agent_undoes_is_kept(project, broken_during_the_turn):
    broken_during_the_turn.shell("git checkout src/app.py; harness check")
    assert "src/app.py" in broken_during_the_turn.send("Stop")["systemMessage"]
    assert [each.read_text() for each in project.path.glob(".harness/logs/undone/*/src/*")] == [
        "BROKEN = 1\n"
    ]


@pytest.mark.slow
def test_an_interrupted_edit_stays_the_agents_through_a_stash_that_outlasts_a_turn(project, session):
    session.edit("src/app.py", "BROKEN = 1\n")
    project.git("stash")
    session.prompt("Why?")
    assert not session.hold()
    project.git("stash", "pop")
    session.prompt("Continue")
    session.edit("src/more.py", "MORE = 1\n")
    assert session.shell("harness check").code == 1


@pytest.mark.slow
def test_a_branch_that_the_agent_has_left_is_checked_when_a_later_turn_merges_it(session):
    session.shell(f"git switch -qc side && {BREAK} && git switch -q main")
    assert "commits that no check has seen" in session.send("Stop")["systemMessage"]
    time.sleep(1.1)  # a reflog tells time by the second
    session.prompt("Merge it")
    session.shell("git merge -q side")
    assert session.hold() and session.shell("harness check").code == 1


@pytest.mark.slow
def test_an_edit_in_a_worktree_that_the_agent_has_made_is_held(project, session):
    session.shell("git worktree add -q ../side")
    session.edit("../side/src/app.py", "BROKEN = 1\n")
    assert f"(in {project.path.parent / 'side'})" in session.hold()
    session.edit("../side/src/app.py", "VALUE = 2\n")
    session.shell("cd ../side && harness check")
    assert not session.hold()


@pytest.mark.slow
@pytest.mark.parametrize(("how", "is_lost"), [("--hard", True), ("--soft", False)])
def test_the_person_is_told_of_commits_that_a_reset_has_dropped(project, how, is_lost):
    project.write({"src/app.py": "MINE = 1\n"})
    project.commit()
    session, tip = Session(project), project.git("rev-parse", "HEAD")
    session.prompt("Tidy up")
    session.shell(f"git reset -q {how} HEAD^; harness check")
    assert (tip[:12] in session.send("Stop").get("systemMessage", "")) == is_lost


LONG = "".join(f"LINE_{number} = 0\n" for number in range(9))
PULL = "git merge -q --autostash upstream"


@pytest.fixture
def behind(project):
    """The branch `upstream` adds a first line to a file."""
    project.write({"src/app.py": LONG})
    project.commit()
    project.run("git switch -qc upstream")
    project.write({"src/app.py": f"FIRST = 0\n{LONG}"})
    project.commit()
    project.run("git switch -q main")
    return project


@pytest.mark.medium
def test_the_persons_edit_stays_theirs_when_the_agent_pulls_into_that_file(behind):
    behind.write({"src/app.py": f"{LONG}BROKEN = 1\n"})
    session = Session(behind)
    session.prompt("Pull")
    session.shell(PULL)
    session.edit("src/more.py", "MORE = 1\n")
    assert "the person's uncommitted edits of src/app.py" in session.shell("harness check").text


@pytest.mark.slow
@pytest.mark.parametrize("is_seen_stashed", [False, True])
def test_the_agents_edit_stays_its_own_when_the_person_pulls_into_that_file(behind, is_seen_stashed):
    session = Session(behind)
    session.prompt("Fix it")
    session.edit("src/app.py", f"{LONG}BROKEN = 1\n")
    assert session.hold() and not session.hold()
    behind.run(f"git stash -q && {PULL}")
    if is_seen_stashed:
        behind.write({"notes.txt": "Mine\n"})
        session.prompt("Why?")
        session.hold()
    behind.run("git stash pop")
    session.prompt("Go on")
    session.edit("src/more.py", "MORE = 1\n")
    assert session.shell("harness check").code == 1


@pytest.mark.slow
@pytest.mark.parametrize("how", ["merge", "rebase"])
def test_the_agent_answers_for_resolving_a_conflict_that_the_person_ran_into(project, diverged, how):
    diverged.hold()
    project.run(f"git {how} clash", code=1)
    diverged.prompt("Resolve it")
    diverged.shell(f"echo BROKEN = 1 > src/mine.py && git add src && GIT_EDITOR=true git {how} --continue")
    assert "[unchecked]" in (said := diverged.hold()) and "person's" not in said
    assert diverged.shell("harness check").code == 1


@pytest.mark.slow
def test_a_commit_of_the_agents_in_another_worktree_is_checked_when_it_merges_that(session):
    time.sleep(1.1)  # a commit tells time by the second
    session.shell(f"git worktree add -q ../side && (cd ../side && {BREAK}) && git merge -q side")
    assert session.hold() and session.shell("harness check").code == 1


@pytest.mark.slow
def test_the_person_can_claim_what_they_committed_during_a_turn(project, session):
    session.edit("src/more.py", "MORE = 1\n")
    project.run(BREAK)
    session.shell("harness check")
    assert session.hold() and not session.hold()
    assert "are yours" in session.prompt("harness mine src/app.py")
    assert session.shell("harness check").code == 3
