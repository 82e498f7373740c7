"""What a person writes beside the agent is never undone, and lands only on their word."""

import pytest

from support.events import Session

pytestmark = pytest.mark.medium

LINES = "".join(f"LINE_{number} = 0\n" for number in range(12))
MINE = {"README.md": "My notes\n"}
AGENT = {"CLAUDE_CODE_SESSION_ID": "session-1", "CLAUDE_CODE_CHILD_SESSION": "1", "CLAUDECODE": "1"}


@pytest.fixture
def project(project):
    project.write({"src/long.py": LINES})
    project.commit()
    return project


def after_a_turn(project, **options):
    """The checkout and its session, once the agent has done the work and stopped."""
    work = project.start(**options)
    session = Session(work)
    session.prompt("Do it")
    session.edit("src/app.py", "VALUE = 2\n")
    session.shell("harness check")
    assert not session.hold()
    return work, session


def set_line(project, number):
    return project.read("src/long.py").replace(f"LINE_{number} = 0", f"LINE_{number} = 1")


def landed(project):
    return project.git("show", "--name-only", "--format=", "main", "--", ":!.harness").split()


@pytest.mark.slow
def test_an_edit_outside_the_scope_stays_in_the_files_and_out_of_the_commit(project):
    _, session = after_a_turn(project)
    project.write(MINE)
    assert "README.md" in session.prompt("Go on")
    assert project.harness("restore", "--json").json["restored"] == []
    assert not session.hold()
    assert "README.md" in project.harness("finish").out
    assert landed(project) == ["src/app.py"]
    assert project.git("status", "--short") == "M README.md"


@pytest.mark.slow
def test_restore_returns_to_the_persons_version(project):
    _, session = after_a_turn(project)
    project.write(MINE)
    session.prompt("Go on")
    session.shell("echo Strayed > README.md")
    assert "[scope]" in session.hold()
    session.shell("harness restore")
    assert project.read("README.md") == MINE["README.md"]


@pytest.mark.slow
def test_an_edit_inside_the_scope_waits_for_the_persons_word(project):
    _, session = after_a_turn(project)
    project.write({"src/long.py": set_line(project, 0)})
    session.prompt("What do you think?")
    assert not session.hold()
    finding = project.harness("finish", "--json", code=1).findings["edits"]
    project.run(finding["fix"], env=AGENT, code=3)
    assert "land with the task" in session.prompt(finding["fix"])
    project.harness("finish")
    assert landed(project) == ["src/app.py", "src/long.py"]


@pytest.mark.slow
def test_mine_keeps_out_only_the_persons_lines_of_a_shared_file(project):
    _, session = after_a_turn(project)
    project.write({"src/long.py": set_line(project, 0)})
    session.prompt("Go on")
    session.edit("src/long.py", set_line(project, 11))
    project.harness("mine", "long.py", cwd="src")
    project.harness("finish")
    assert project.git("show", "main:src/long.py") == LINES.replace("11 = 0", "11 = 1").strip()
    assert "+LINE_0 = 1" in project.git("diff") and "+LINE_11" not in project.git("diff")


@pytest.mark.slow
def test_lines_that_the_agent_has_built_on_cannot_be_kept_out(project):
    _, session = after_a_turn(project)
    project.write({"src/long.py": set_line(project, 0)})
    session.prompt("Go on")
    session.edit("src/long.py", set_line(project, 1))
    project.harness("mine")
    finding = project.harness("finish", "--json", code=1).findings["edits"]
    assert "overlap" in finding["reason"]
    project.run(finding["fix"])
    project.harness("finish")


@pytest.mark.parametrize(
    ("flags", "findings", "changed"),
    [([], [], ["src/app.py"]), (["--not"], ["scope"], None), (["--land"], [], ["README.md", "src/app.py"])],
)
@pytest.mark.slow
def test_an_edit_during_a_turn_is_asked_about(project, flags, findings, changed):
    _, session = after_a_turn(project)
    session.prompt("Think")
    project.write(MINE)
    assert session.shell("harness check").code == 3
    assert not session.hold()
    assert project.harness("restore", "--json").json["restored"] == []
    project.harness("mine", *flags)
    assert list(project.harness("check", "--json", code=None).findings) == findings
    if changed:
        project.harness("finish")
        assert landed(project) == changed
        project.git("stash", "--quiet")
        project.harness("verify", "--base", "main~")


@pytest.mark.slow
def test_an_unclaimed_edit_outside_the_scope_fails_no_gate_for_the_agent(project):
    project.write({".harness/config.toml": 'version = 1\n[gates]\nlint = "! grep Mine README.md"\n'})
    project.commit()
    _, session = after_a_turn(project)
    session.prompt("Think")
    project.write({"README.md": "Mine\n"})
    assert list(session.shell("harness check --json").findings) == ["edits"]
    assert not session.hold()


@pytest.mark.slow
def test_a_person_claims_what_was_taken_for_the_agents(project):
    _, session = after_a_turn(project)
    session.prompt("Go on")
    session.shell("echo Mine > README.md")
    project.harness("mine", "README.md")
    project.harness("finish")
    assert (landed(project), project.read("README.md")) == (["src/app.py"], "Mine\n")


def test_an_edit_after_an_interrupted_turn_is_the_persons(project):
    project.start()
    session = Session(project)
    session.prompt("Do it")
    session.edit("src/app.py", "VALUE = 2\n")
    project.write(MINE)
    session.prompt("No, like this")
    assert project.harness("status", "--json").json["changed"] == ["src/app.py"]


@pytest.mark.parametrize(
    "command",
    [
        "git stash -q && harness status && git stash pop -q",
        "git commit -qam Work",
        "echo X > src/long.py && harness status && git checkout src/long.py",
        "cp src/app.py ../app && echo X > src/app.py && harness status && cp ../app src/app.py",
        "harness sync",
    ],
)
@pytest.mark.slow
def test_what_leaves_the_work_as_it_was_is_no_edit(project, command):
    _, session = after_a_turn(project)
    project.run(command)
    session.prompt("Go on")
    project.harness("finish")


@pytest.mark.slow
def test_an_edit_outlives_the_worktree(project):
    work, _ = after_a_turn(project, worktree=True)
    work.write(MINE)
    project.harness("finish", work.task)
    assert project.read(f".harness/logs/kept/{work.task}/README.md") == MINE["README.md"]


@pytest.mark.slow
def test_an_edit_outlives_the_abandoned_task(project):
    after_a_turn(project)
    project.write({**MINE, "src/long.py": set_line(project, 0)})
    project.harness("abandon", "--discard")
    assert project.git("diff", "--name-only").split() == ["README.md", "src/long.py"]


@pytest.mark.slow
def test_the_loops_agent_is_not_taken_for_the_person(project):
    agent = '[agents.mine]\ncommand = ["sh", "-c", "echo DONE = 1 > src/done.py; harness status"]\n'
    project.write({".harness/config.toml": project.read(".harness/config.toml") + agent})
    project.commit()
    project.start(check=["test -f src/done.py"])
    session = Session(project)
    session.prompt("Hello")
    session.hold()
    assert "S1: done" in project.harness("run", "--agent", "mine", code=None).text
    project.harness("resume")
    project.harness("finish")


def test_an_edit_from_before_the_task_is_asked_about(project):
    project.write({"src/long.py": set_line(project, 0)})
    session = Session(project)
    session.prompt("Plan it")
    session.edit("src/app.py", "VALUE = 2\n")
    project.start()
    assert project.harness("check", "--json", code=3).findings["edits"]["fix"].endswith("--land src/long.py")


@pytest.mark.parametrize(
    "undoing", ["git checkout README.md; rm new.txt", "git stash -u -- README.md new.txt"]
)
def test_restore_brings_back_what_the_agent_has_undone(project, undoing):
    _, session = after_a_turn(project)
    project.write({**MINE, "new.txt": "Mine\n"})
    session.prompt("Go on")
    session.shell(undoing)
    assert "[undone]" in session.hold()
    session.shell("harness restore")
    assert (project.read("README.md"), project.read("new.txt")) == (MINE["README.md"], "Mine\n")
    project.harness("finish")
    assert landed(project) == ["src/app.py"]


def test_the_person_may_take_back_their_own_edit(project):
    _, session = after_a_turn(project)
    project.write({"new.txt": "Mine\n"})
    session.prompt("What now?")
    assert not session.hold()
    (project.path / "new.txt").unlink()
    session.prompt("Go on")
    session.shell("touch scratch && rm scratch && harness check")
    assert not session.hold()


def test_lines_are_kept_out_of_a_version_that_was_never_checked(project):
    session = Session(project.start())
    session.prompt("Do it")
    session.edit("src/long.py", set_line(project, 0))
    assert session.hold()
    assert not session.hold()
    project.write({"src/long.py": set_line(project, 11)})
    project.harness("mine", "src/long.py")
    project.harness("finish")
    assert project.git("show", "main:src/long.py").count("= 1") == 1


@pytest.mark.parametrize("worktree", [False, True])
@pytest.mark.slow
def test_a_commit_outside_the_scope_is_named_with_the_way_to_get_it_back(project, worktree):
    work, _ = after_a_turn(project, worktree=worktree)
    work.write({**MINE, "NOTES.txt": "New\n"})
    commit = work.commit("Write my notes")
    (notice,) = [each for each in work.harness("finish", "--json").json["notices"] if commit[:7] in each]
    project.run(notice.partition("belong: ")[2])
    assert project.git("log", "-1", "--format=%s") == "Write my notes"
    assert landed(project) == ["NOTES.txt", "README.md"]
    assert project.git("status", "--short") == ""


def test_an_agents_rollback_leaves_the_persons_files(project):
    project.harness("snapshot")
    _, session = after_a_turn(project)
    project.write(MINE)
    session.prompt("Drop your attempt")
    assert "README.md" in project.harness("rollback", "--yes", env=AGENT).text
    assert project.git("status", "--short") == "M README.md"


def test_the_message_leaves_out_a_commit_of_which_nothing_lands(project):
    _, session = after_a_turn(project)
    project.write(MINE)
    project.git("commit", "--quiet", "--message", "Closes 7", "README.md")
    session.prompt("Go on")
    project.harness("finish")
    assert "Closes" not in project.git("log", "-1", "main")


def test_work_that_is_amended_into_the_first_commit_keeps_its_message(project):
    project.start().write({"src/app.py": "VALUE = 2\n"})
    project.git("commit", "--quiet", "--all", "--amend", "--signoff", "--message", "feat: two")
    project.harness("finish")
    said = project.git("log", "-1", "--format=%ae %B", "main")
    assert said.startswith(f"{project.git('config', 'user.email')} feat: two")
    assert "Signed-off-by" in said


@pytest.mark.parametrize("before_the_task", [False, True])
def test_an_edit_comes_back_on_top_of_what_was_merged_meanwhile(project, before_the_task):
    mine = {"src/long.py": LINES + "MINE = 1\n"}
    project.write(mine if before_the_task else {})
    _, session = after_a_turn(project, scope=["src/app.py"])
    project.run("git stash -q && git switch -q main")
    project.write({"src/long.py": set_line(project, 0)})
    project.run("git commit -qam Upstream && git switch -q - && git stash pop -q")
    project.write(mine)
    session.prompt("Take in main")
    session.shell("git stash push -q -- src/long.py && harness sync; harness restore")
    assert project.read("src/long.py") == mine["src/long.py"].replace("LINE_0 = 0", "LINE_0 = 1")
    assert session.shell("harness check").code == 0


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.slow
def test_an_env_file_stays_secret_once_the_agent_has_staged_it(project, encoding):
    _, session = after_a_turn(project)
    key = "Zq8xW3vN7pL2" + "kR9tY4mB6cD1"
    (project.path / ".env").write_text(f"API_KEY={key}\n", encoding=encoding)
    session.prompt("The key is in .env")
    session.edit("src/app.py", f"VALUE = '{key}'\n")
    ran = session.shell("git add -A && harness check")
    assert ran.code == 1 and "the value of API_KEY" in ran.text


def test_a_run_leaves_alone_what_was_edited_before_it_with_no_hook_at_work(project):
    agent = 'agents.mine.command = ["sh", "-c", "harness restore; echo VALUE = 2 > src/app.py"]\n'
    project.write({".harness/config.toml": project.read(".harness/config.toml") + agent})
    project.commit()
    project.start().write(MINE)
    project.harness("status")
    project.harness("run", "--agent", "mine", code=None)
    assert (project.read("README.md"), project.read("src/app.py")) == (MINE["README.md"], "VALUE = 2\n")


def test_the_persons_lines_outlive_an_abandoned_task_and_take_back_nothing_of_the_target(project):
    session = Session(project.start())
    session.prompt("Do it")
    session.edit("src/long.py", set_line(project, 0))
    assert session.hold() and not session.hold()
    project.run("git stash -q && git switch -q main")
    project.write({"src/long.py": set_line(project, 5)})
    upstream = project.read("src/long.py")
    project.run("git commit -qam Upstream && git switch -q - && git stash pop -q")
    project.write({"src/long.py": set_line(project, 11)})
    project.harness("mine", "src/long.py")
    project.harness("abandon", "--discard")
    assert project.read("src/long.py") == upstream.replace("LINE_11 = 0", "LINE_11 = 1")


def test_an_edit_that_the_agent_wipes_out_beneath_its_own_comes_back(project):
    _, session = after_a_turn(project)
    project.write({"src/long.py": set_line(project, 0)})
    session.prompt("Go on")
    session.edit("src/long.py", LINES.replace("LINE_9 = 0", "LINE_9 = 1"))
    assert "[undone]" in session.hold()
    session.shell("harness restore; harness check")
    assert all(f"LINE_{number} = 1" in project.read("src/long.py") for number in (0, 9))
    assert "Copies" not in session.send("Stop").get("systemMessage", "")


@pytest.mark.slow
def test_an_edit_that_the_agent_writes_over_stops_nothing_and_is_kept(project):
    _, session = after_a_turn(project)
    project.write({"src/long.py": LINES + "# Add the total here\n"})
    session.prompt("Do what the comment says")
    session.edit("src/long.py", LINES + "TOTAL = 0\n")
    session.shell("harness check")
    assert "rewritten your uncommitted edits of src/long.py" in session.send("Stop")["systemMessage"]
    (copy,) = project.path.glob(".harness/logs/undone/*/src/long.py")
    assert "Add the total" in copy.read_text()


@pytest.mark.slow
def test_an_edit_from_before_the_task_stays_the_persons_when_the_agent_pops_it(project):
    project.write({"src/long.py": set_line(project, 0)})
    earlier = Session(project)
    earlier.prompt("Why?")
    earlier.hold()
    project.git("stash")
    _, session = after_a_turn(project)
    session.prompt("Put my stash back")
    session.shell("git stash pop")
    assert "src/long.py" in project.harness("finish", "--json", code=None).findings["edits"]["reason"]


@pytest.mark.parametrize(("line", "is_clean"), [(5, True), (11, False)])
@pytest.mark.slow
def test_a_shared_file_that_the_target_changes_lands_the_agents_part_and_keeps_the_persons(
    project, line, is_clean
):
    project.git("worktree", "add", "--quiet", "--detach", "../other")
    _, session = after_a_turn(project)
    session.prompt("More")
    session.edit("src/long.py", set_line(project, 0))
    session.hold()
    project.write({"src/long.py": set_line(project, 11)})
    session.prompt("harness mine")
    project.write({"../other/src/long.py": LINES.replace(f"LINE_{line} = 0", f"LINE_{line} = 2")})
    project.run("git commit -qam Theirs && git branch -f main HEAD", cwd="../other")
    if not is_clean:
        project.run(project.harness("finish", "--json", code=1).findings["conflict"]["fix"], code=None)
        project.git("stash")
    project.harness("finish")
    landed_text = project.git("show", "main:src/long.py")
    assert "LINE_0 = 1" in landed_text and f"LINE_{line} = 2" in landed_text
    assert project.read("src/long.py").strip() == landed_text.replace("LINE_11 = 0", "LINE_11 = 1")


@pytest.mark.parametrize("command", ["mv", "cp"])
@pytest.mark.slow
def test_a_file_of_the_persons_does_not_land_unasked_under_another_name(project, command):
    _, session = after_a_turn(project)
    project.write({"src/private.csv": "alice,555\n"})
    session.prompt("harness mine src/private.csv")
    session.shell(f"{command} src/private.csv src/data.csv; harness restore")
    assert "src/data.csv" in project.harness("finish", "--json", code=1).findings["edits"]["reason"]


@pytest.mark.slow
def test_an_edit_that_outlasts_the_task_is_still_the_persons(project):
    _, session = after_a_turn(project, scope=["src/app.py"])
    project.write({"src/long.py": set_line(project, 0)})
    session.prompt("Finish")
    session.shell("git stash -q && git stash pop -q")
    session.shell("harness finish")
    assert landed(project) == ["src/app.py"] and not session.hold()


@pytest.mark.parametrize("is_committed", [False, True])
@pytest.mark.slow
def test_what_the_person_stashed_between_turns_is_theirs_when_the_agent_pops_it(project, is_committed):
    _, session = after_a_turn(project)
    if is_committed:
        project.git("commit", "--all", "--message", "Work")
    project.write({"src/app.py": "VALUE = 2\nMINE = 1\n", "src/scratch.py": "MINE = 2\n"})
    project.git("stash", "--include-untracked")
    session.prompt("Pop my stash")
    session.shell("git stash pop")
    reason = project.harness("finish", "--json", code=None).findings["edits"]["reason"]
    assert "edited src/app.py, src/scratch.py by hand" in reason


@pytest.mark.slow
def test_the_loss_of_one_part_of_an_edit_counts(project):
    _, session = after_a_turn(project)
    project.write({"src/long.py": f"import os\n{LINES}\ndef mine():\n    return os.name\n"})
    session.prompt("Go on")
    session.edit("src/long.py", f"import os\n{LINES}".replace("LINE_5 = 0", "LINE_5 = 1"))
    assert "[undone]" in session.hold()
    session.shell("harness restore")
    assert "def mine" in project.read("src/long.py") and "LINE_5 = 1" in project.read("src/long.py")


@pytest.mark.slow
def test_a_commit_that_lands_is_not_said_to_be_left_behind(project):
    _, session = after_a_turn(project)
    session.prompt("More")
    session.edit("src/long.py", set_line(project, 0))
    session.shell("git commit -qam Work; harness check")
    session.hold()
    project.write({"src/long.py": set_line(project, 11)})
    session.prompt("harness mine")
    assert "did not land" not in project.harness("finish").out
