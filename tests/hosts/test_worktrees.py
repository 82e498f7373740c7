"""Tasks and subagents in the worktrees that hosts make."""

import re

import pytest

from support.events import Session
from support.model import later, say, shell, tool, write
from support.project import Project

CHECK = "grep -q 2 src/app.py"
claude = pytest.mark.parametrize("host", ["claude"])


def hosts_worktree(project, start="main", flags=("-b", "worktree-w")):
    project.git("worktree", "add", "--quiet", *flags, ".claude/worktrees/w", start)
    return Project(project.path / ".claude/worktrees/w")


def subagent_answer(project, apart, path):
    session = Session(apart, env={"CLAUDE_PROJECT_DIR": str(project.path)})
    given = {"tool_name": "Write", "tool_input": {"file_path": str(apart.path / path)}, "agent_id": "a1"}
    answer = session.send("PreToolUse", **given).get("hookSpecificOutput", {})
    return answer.get("permissionDecisionReason", ""), answer.get("additionalContext", "")


@pytest.mark.parametrize("flags", [("-b", "worktree-w"), pytest.param(["--detach"], marks=pytest.mark.slow)])
def test_a_task_that_is_not_committed_starts_in_a_host_s_worktree(project, flags):
    task = project.plan()
    project.harness("approve")
    apart = hosts_worktree(project, flags=flags)
    session = Session(apart)
    assert f"harness start {task}" in session.brief()

    apart.run(session.denial("src/app.py").partition("Next: ")[2])

    assert apart.harness("status", "--json").json["worktree"] == str(apart.path)
    assert not (project.path / ".harness/tasks" / task).exists()
    assert project.git("branch", "--show-current") == "main"
    assert "[contract-scope]" in session.denial("README.md")


def test_a_draft_of_a_host_s_worktree_is_approved_from_the_main_checkout(project):
    apart = hosts_worktree(project)
    project.harness("approve", apart.plan())
    assert apart.harness("status", "--json").json["state"] == "approved"


def test_chat_starts_the_main_checkout_s_draft_where_the_session_stands(project):
    task, apart = project.plan(), hosts_worktree(project)
    apart.harness("amend", task, "--check", CHECK, env={"CLAUDE_CODE_SESSION_ID": "session-1"})
    Session(apart).prompt("harness approve --start")
    assert project.harness("status", task, "--json").json["worktree"] == str(apart.path)


def test_a_bare_start_takes_no_task_from_elsewhere_while_there_is_one_here(project):
    work = project.start(worktree=True)
    project.harness("approve", project.plan("Another"))
    assert work.harness("start", "--json").json["id"] == work.task


@pytest.mark.parametrize("bound", [False, True])
def test_an_isolated_subagent_works_under_its_session_s_task(project, bound):
    project.start()
    if bound:
        Session(project).edit("src/first.py", "FIRST = 1\n")
    apart = hosts_worktree(project)

    denial, context = subagent_answer(project, apart, "src/auth/token.py")

    assert (denial, f"in {project.path} is checked" in context) == ("", True)
    assert "[contract-scope]" in subagent_answer(project, apart, "README.md")[0]
    assert not Session(project).denial("src/app.py")


def test_a_subagent_that_shares_its_session_s_folder_is_not_isolated(project):
    apart = hosts_worktree(project)
    Session(project).edit(project.start().path / "src/first.py", "FIRST = 1\n")
    assert "[worktree]" in subagent_answer(apart, apart, "src/app.py")[0]


@claude
@pytest.mark.slow
def test_claude_finishes_an_uncommitted_task_in_its_own_worktree(rig, repo, host):
    task = repo.plan(check=[CHECK])
    repo.harness("approve")
    edit = {"path": "src/app.py", "content": "VALUE = 2\n"}
    steps = write(**edit), shell("harness start"), write(**edit), shell("harness check")

    rig.chat(repo, host, "Go on.", *steps, flags=["--worktree", "w"])

    assert [each["guard"] for each in repo.events("guards")] == ["plan-status"]
    assert repo.read("src/app.py") == "VALUE = 1\n"
    done = repo.harness("finish", task, "--json").json
    assert repo.git("show", f"{done['commit']}:src/app.py") == "VALUE = 2"


@claude
@pytest.mark.slow
def test_the_work_of_claude_s_isolated_subagent_lands_with_the_task(rig, repo, host):
    repo.start(check=[CHECK])
    spawn = {
        "subagent_type": "general-purpose",
        "description": "Help",
        "prompt": "Begin.",
        "isolation": "worktree",
    }
    inner = [write(path, "VALUE = 2\n", unless="Delegate.") for path in ("README.md", "src/app.py")]

    def bring(call):
        folder = re.search("<worktreePath>(.*?)<", call.text)[1]
        return shell(f"git -C {folder} diff | git apply && harness check")

    own = write("src/first.py", "", when="Delegate."), tool("Agent", spawn, when="Delegate.")
    rig.chat(
        repo,
        host,
        "Delegate.",
        *own,
        *inner,
        say("Done.", unless="Delegate."),
        later(bring, when="<worktreePath>"),
    )

    assert [each["path"] for each in repo.events("guards") if "path" in each] == ["README.md"]
    repo.harness("finish")
    assert (repo.git("show", "main:src/app.py"), repo.read("README.md")) == ("VALUE = 2", "A project\n")
