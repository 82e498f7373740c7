"""A command that is killed at a chosen step, and what the user does next."""

import re
import sys

import pytest

from support import kills
from support.project import Project

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the kills need a POSIX shell")

TWO = {"src/app.py": "VALUE = 2\n"}


def _kill(project, command, *calls, count=1):
    project.harness(*command, env=kills.environment(project.path.parent, calls, count), code=-9)


@pytest.fixture
def half_finished(project):
    """Its files have reached the checkout of main, but main has not moved."""
    work = project.start(worktree=True)
    work.write({**TWO, "src/risky.py": "RISKY = 1\n"})
    _kill(project, ["finish", work.task], "checkout-index")
    assert project.read("src/risky.py")
    return work


@pytest.mark.slow
def test_a_task_that_is_abandoned_after_half_a_finish_stays_out(project, half_finished):
    project.harness("abandon", half_finished.task, "--discard")
    assert project.git("status", "--short") == ""
    project.start("Next").write(TWO)
    project.harness("finish")
    assert project.git("ls-tree", "--name-only", "main:src") == "app.py"


@pytest.mark.slow
def test_half_a_finish_does_not_become_the_next_tasks_work(project, half_finished):
    project.start("Next")
    assert project.harness("status", "--json").json["changed"] == []


@pytest.mark.medium
def test_work_that_changed_after_half_a_finish_lands_as_it_is_now(project, half_finished):
    half_finished.write({"src/risky.py": None})
    project.harness("finish", half_finished.task)
    assert project.git("ls-tree", "--name-only", "main:src") == "app.py"
    assert project.git("status", "--short") == ""


@pytest.mark.slow
def test_undoing_half_a_finish_leaves_a_later_edit(project, half_finished):
    project.write({"src/app.py": "MINE = 1\n"})
    project.harness("doctor", "--fix", "--no-gates", code=None)
    assert (project.read("src/app.py"), project.git("status", "--short", "src")) == (
        "MINE = 1\n",
        "M src/app.py",
    )


@pytest.mark.slow
def test_edits_after_a_finish_that_had_landed_are_named(project):
    work = project.start(worktree=True)
    work.write(TWO)
    _kill(project, ["finish", work.task], "update-ref -m")
    work.write({"src/later.py": "LATER = 1\n"})
    told = project.harness("finish", work.task).out
    project.run(re.search(r"harness rollback \S+", told)[0] + " --yes")
    assert project.git("status", "--short") == "?? src/later.py"


def test_a_killed_rebase_leaves_the_work_in_the_files(project):
    work = project.start(worktree=True)
    work.write({**TWO, "src/new.py": "NEW = 1\n"})
    project.write({"src/app.py": "VALUE = 3\n"})
    project.commit()
    _kill(work, ["sync", "--rebase"], "reset")
    assert work.read("src/new.py") and "VALUE = 2" in work.read("src/app.py")
    assert "conflict-markers" in work.harness("finish", "--json", code=1).findings


@pytest.mark.parametrize("call", ["checkout-index", "symbolic-ref", "update-ref -d"])
@pytest.mark.slow
def test_a_killed_abandon_names_the_work_when_it_is_run_again(project, call):
    project.write({"README.md": "Mine\n"})
    task = project.start().task
    project.write(TWO)
    _kill(project, ["abandon", task, "--discard"], call)
    assert project.read("README.md") == "Mine\n"
    told = project.harness("abandon", task, "--discard").out
    assert project.git("status", "--short", "--branch").splitlines() == ["## main", " M README.md"]
    project.run(re.search(r"harness rollback \S+", told)[0] + " --yes")
    assert project.read("src/app.py") == TWO["src/app.py"]


def test_a_killed_start_keeps_what_was_written_in_its_worktree(project):
    project.harness("approve", task := project.plan())
    _kill(project, ["start", task, "--worktree"], "worktree add")
    work = Project(project.path.with_name(f"repo-{task}"))
    project.git("worktree", "lock", work.path)  # as git leaves one that it did not complete
    work.write({"mine.txt": "Mine\n"})
    project.harness("start", task, "--worktree")
    assert list(project.path.glob(".harness/logs/kept/**/mine.txt"))
