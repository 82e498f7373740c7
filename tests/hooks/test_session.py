"""The brief, the stop hook, and what a person types in chat."""

import pytest

from support.events import Session

IS_TWO = 'python -c "from src import app; assert app.VALUE == 2"'


def state(project):
    return project.harness("status", "--json").json["state"]


@pytest.mark.slow
def test_the_brief_follows_the_current_state(project):
    session = Session(project)
    assert "no open task" in session.brief()
    task = project.start("Make it two", check=[IS_TWO], flags=["--goal", "Totals add up"]).task
    project.write({"src/app.py": "VALUE = 3\n"})
    project.harness("check", code=1)
    project.harness("note", "--blocker", "The key has expired")
    project.harness("note", "--next", "Try two")
    brief = session.brief("compact")
    for part in (task, "Totals add up", "src/**", "src/app.py", "criterion:C1", "key has expired", "Try two"):
        assert part in brief
    assert session.brief() == brief

    project.write({"src/app.py": "VALUE = 2\n"})
    assert session.brief().endswith("Next: harness check")
    project.harness("check")
    project.harness("note", "--resolved", "A new key")
    brief = Session(project, "new", host="codex").brief()
    assert brief.endswith("Next: harness finish")
    assert "Try two" not in brief
    assert "expired" not in brief
    assert project.harness("handoff").out.strip() == brief


@pytest.mark.medium
def test_the_brief_stays_under_2_kb(project):
    long = "반올림 " * 300
    project.start(long, scope=[f"src/{'x' * 80}{n}" for n in range(30)], flags=["--goal", "또 " + long])
    project.write({f"stray/{'y' * 80}{n}.py": "" for n in range(60)})
    for kind in ("--blocker", "--decision", "--next"):
        project.harness("note", kind, long)
    brief = Session(project).brief()
    assert len(brief.encode()) < 2048
    assert brief.endswith("Next: harness restore")


@pytest.mark.slow
def test_a_stop_is_held_once_for_each_state_and_three_times_a_prompt(project):
    project.start(check=[IS_TWO])
    session = Session(project)
    session.edit("src/app.py", "VALUE = 3\n")
    assert "harness check" in session.hold()
    assert not session.hold()
    held = []
    for value in (4, 5, 6):
        session.edit("src/app.py", f"VALUE = {value}\n")
        held.append(bool(session.hold()))
    assert held == [True, True, False]

    session.prompt("<task-notification>not a person</task-notification>")
    assert not session.hold()
    session.prompt("Try again")
    project.harness("check", code=1)
    assert "criterion:C1" in session.hold()
    session.edit("src/app.py", "VALUE = 2\n")
    project.harness("check")
    assert not session.hold()


@pytest.mark.medium
def test_another_session_in_the_same_folder_stops_freely(project):
    project.start()
    worker, other = Session(project, "worker"), Session(project, "other")
    other.prompt("What does this do?")
    other.shell()
    worker.edit("src/app.py", "VALUE = 3\n")
    assert not other.hold()
    assert worker.hold()


@pytest.mark.slow
def test_starting_a_task_binds_the_session(project):
    project.plan()
    project.harness("approve")
    project.harness("start", env={"CLAUDECODE": "1", "CLAUDE_CODE_SESSION_ID": "session-1"})
    assert not Session(project).hold()
    project.write({"README.md": "Through sed\n"})
    assert "README.md" in Session(project).hold()


@pytest.mark.slow
def test_an_edit_through_the_shell_is_reported_at_the_end_of_the_turn(project):
    project.start()
    project.write({"src/app.py": "VALUE = 3\n"})
    reader = Session(project, "reader")
    reader.prompt("What is left?")
    reader.shell()
    assert not reader.hold()

    session = Session(project)
    session.prompt("Go on")
    session.shell("echo Strayed > README.md")
    assert "README.md" in session.hold()
    assert project.events("trace")[-1]["tool"] == "Bash"


@pytest.mark.slow
def test_what_only_a_person_can_clear_does_not_hold_the_agent(project):
    project.start(flags=["--criterion", "It looks right"])
    session = Session(project)
    session.edit("src/app.py", "VALUE = 2\n")
    project.harness("check", code=3)
    assert not session.hold()


@pytest.mark.slow
def test_an_unfinished_draft_is_held_once_for_a_self_review(project):
    project.harness("plan", "Vague", env={"CODEX_THREAD_ID": "author"})
    assert not Session(project, "bystander").hold()
    assert "no scope" in Session(project, "author").hold()
    assert not Session(project, "author").hold()

    project.harness("plan", "Sharp", "--scope", "src", "--check", IS_TWO, env={"CODEX_THREAD_ID": "careful"})
    assert not Session(project, "careful").hold()


@pytest.mark.slow
def test_a_whole_message_approves_what_was_shown_and_echoes_it(project):
    task = project.plan(check=[IS_TWO])
    session = Session(project, env={"CLAUDECODE": "1"})
    spec = f".harness/tasks/{task}/spec.md"
    project.write({spec: project.read(spec).replace("src/**", "**")})
    assert "had not been shown" in session.prompt("harness approve")
    assert state(project) == "draft"

    reply = session.send("UserPromptSubmit", prompt=" `Harness approve --start`\n")
    assert "Scope: **" in reply["hookSpecificOutput"]["additionalContext"]
    assert IS_TWO in reply["systemMessage"]
    assert state(project) == "running"
    project.write({"src/app.py": "VALUE = 3\n"})
    assert session.hold()


@pytest.mark.parametrize(
    "prompt",
    [
        "please run harness approve",
        "harness approve?",
        "harness approve\nis what I would type",
        "승인합니다",
        "approved, lgtm",
    ],
)
def test_no_other_wording_changes_anything(project, prompt):
    project.plan()
    Session(project).prompt(prompt)
    assert state(project) == "draft"


def test_a_prompt_under_run_is_never_a_persons(project):
    project.plan()
    Session(project, env={"HARNESS_ROLE": "implementer"}).prompt("harness approve")
    assert state(project) == "draft"


@pytest.mark.slow
def test_a_hint_depends_on_intent_and_state_and_is_given_once(project):
    session = Session(project)
    assert "harness plan" in session.prompt("Implement rounding")
    assert session.prompt("Implement more") == session.prompt("What does the loop do?") == ""
    task = project.start().task
    assert f"task {task} is done" in session.prompt("Is the migration done?")


@pytest.mark.slow
def test_in_chat_a_bare_approve_means_the_draft_that_was_last_shown(project):
    first, second = project.plan("First"), project.plan("Second")
    project.harness("show", first)
    Session(project).prompt("harness approve")
    listed = project.harness("list", "--json").json["tasks"]
    assert {task["id"]: task["state"] for task in listed} == {first: "approved", second: "draft"}


def test_a_capabilitys_contract_comes_with_the_first_edit_under_it(project):
    config = 'version = 1\n[capabilities.money]\npaths = ["src/**"]\ncontract = "money.md"\n'
    project.write({".harness/config.toml": config, "money.md": "Amounts are whole cents.\n"})
    event = {"tool_name": "Edit", "tool_input": {"file_path": "src/app.py"}}
    told = ["whole cents" in str(Session(project).send("PreToolUse", **event)) for _ in range(2)]
    assert told == [True, False]
