"""Worktrees, a target that moves, and a finish that is interrupted."""

import os
import random
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil
import pytest

from support.project import BIN, Project

TWO = {"src/app.py": "VALUE = 2\n"}


@pytest.mark.medium
def test_a_worktree_gets_its_includes_and_setup_and_is_removed_at_the_end(project):
    setup = "python -c \\\"open('installed', 'w')\\\""
    project.write(
        {
            ".harness/config.toml": f'version = 1\nsetup = "{setup}"\n',
            ".gitignore": ".env*\ninstalled\n",
            ".worktreeinclude": ".env.test\n",
        }
    )
    project.commit()
    project.write({".env.test": "A=1\n", ".env": "SECRET=1\n"})
    work = project.start(worktree=True, check=["python -c \"open('.env.test'); open('installed')\""])
    assert work.path.parent == project.path.parent
    assert [(work.path / name).exists() for name in (".env.test", "installed", ".env")] == [True, True, False]
    assert project.git("status", "--short") == ""
    work.write({**TWO, ".env.test": "A=2\n"})
    project.write({"README.md": "Mine\n"})

    work.harness("finish")

    assert not work.path.exists()
    assert len(project.git("worktree", "list").splitlines()) == 1
    assert (project.read("src/app.py"), project.git("status", "--short")) == ("VALUE = 2\n", "M README.md")
    assert project.read(f".harness/logs/kept/{work.task}/.env.test") == "A=2\n"


@pytest.mark.slow
def test_two_tasks_finish_without_a_conflict_over_the_harness_files(project):
    first, second = project.start("Same title"), project.start("Same title")
    assert first.path == project.path != second.path
    first.write({"src/one.py": "ONE = 1\n"})
    second.write({"src/two.py": "TWO = 2\n"})
    second.harness("finish")
    first.harness("finish")
    assert project.git("status", "--short", "--branch") == "## main"
    assert sorted(os.listdir(project.path / "src")) == ["app.py", "one.py", "two.py"]
    assert len(os.listdir(project.path / ".harness/archive")) == 2


@pytest.mark.slow
def test_a_merge_that_fails_although_both_sides_pass_is_refused(project):
    work = project.start(worktree=True, check=['python -c "import src.user"'])
    work.write({"src/user.py": "from src.app import VALUE\n"})
    work.harness("check")
    project.write({"src/app.py": "RENAMED = 1\n"})
    tip = project.commit()

    finding = work.harness("finish", "--json", code=1).findings["criterion:C1"]

    assert (finding["fix"], project.git("rev-parse", "main")) == ("harness sync", tip)
    work.harness("sync")
    work.harness("check", code=1)
    work.write({"src/user.py": "from src.app import RENAMED\n"})
    work.harness("finish")


@pytest.mark.slow
def test_a_conflict_is_named_and_its_fix_leads_on(project):
    work = project.start(worktree=True)
    work.write(TWO)
    project.write({"src/app.py": "VALUE = 3\n", "README.md": "Theirs\n"})
    project.commit()
    assert work.harness("finish", "--json", code=1).findings["conflict"]["fix"] == "harness sync"
    fix = work.harness("sync", "--json", code=1).findings["merge"]["fix"]
    work.write({"src/app.py": "VALUE = 5\n"})
    work.harness("check")
    work.run(fix)
    work.harness("finish")
    assert project.read("src/app.py") == "VALUE = 5\n"


@pytest.mark.parametrize("path", ["src/app.py", "src/new.py", "src/ignored.py"])
@pytest.mark.slow
def test_landing_never_overwrites_the_users_uncommitted_work(project, path):
    work = project.start(worktree=True)
    work.write({path: "VALUE = 2\n"})
    work.commit()
    project.write({path: "MINE = 1\n", ".git/info/exclude": "ignored.py\n"})
    fix = work.harness("finish", "--json", code=1).findings["merge"]["fix"]
    assert project.read(path) == "MINE = 1\n"
    project.run(fix)
    work.harness("finish")


@pytest.mark.slow
def test_a_file_that_becomes_a_folder_and_an_executable_land(project):
    work = project.start(worktree=True)
    work.write({"src/app.py": None})
    work.write({"src/app.py/run": "#!/bin/sh\n"})
    (work.path / "src/app.py/run").chmod(0o755)
    work.harness("finish")
    assert os.access(project.path / "src/app.py/run", os.X_OK)
    assert project.git("status", "--short") == ""


@pytest.mark.parametrize("worktree", [False, True])
@pytest.mark.medium
def test_abandoning_work_is_refused_with_the_list_and_then_saves_it(project, worktree):
    work = project.start(worktree=worktree)
    work.write(TWO)
    work.commit("Unmerged step")
    work.write({"src/new.py": "NEW = 1\n"})
    finding = project.harness("abandon", work.task, "--json", code=1).findings["unmerged"]
    assert "Unmerged step" in finding["detail"]
    assert "src/new.py" in finding["detail"]

    told = project.run(finding["fix"]).out

    assert project.git("status", "--short", "--branch") == "## main"
    assert project.harness("list", "--json").json["tasks"] == []
    assert project.harness("status", work.task, "--json").json["state"] == "abandoned"
    project.harness("rollback", told.split("harness rollback ")[1].split()[0], "--yes")
    assert (project.read("src/app.py"), project.read("src/new.py")) == ("VALUE = 2\n", "NEW = 1\n")


@pytest.mark.slow
def test_rollback_shows_the_diff_asks_and_can_be_undone(project):
    project.write({"untracked.txt": "Before\n"})
    project.harness("snapshot")
    project.write({**TWO, "untracked.txt": None, "later.txt": "Later\n"})
    assert "-VALUE = 2" in project.harness("rollback", code=3).err
    assert project.read("src/app.py") == "VALUE = 2\n"
    saved = project.harness("rollback", "--yes", "--json").json["saved"]
    assert project.git("status", "--short") == "?? untracked.txt"
    project.harness("rollback", saved, "--yes")
    assert project.git("status", "--short").splitlines() == ["M src/app.py", "?? later.txt"]


def _finish_at_once(project, count):
    works = [project.start(f"Task {number}", worktree=True) for number in range(count)]
    for number, work in enumerate(works):
        work.write({f"src/part{max(number, 1)}.py": f"PART = {number}\n"})  # the first two conflict
    with ThreadPoolExecutor(count) as pool:
        ended = list(pool.map(lambda work: project.harness("finish", work.task, "--json", code=None), works))
    assert [list(ran.findings) for ran in ended if ran.code] == [["conflict"]]
    assert project.git("rev-list", "--count", "main") == str(count)
    assert project.git("status", "--short") == ""


@pytest.mark.slow
def test_tasks_finishing_at_once_all_land_but_for_a_true_conflict(project):
    _finish_at_once(project, 4)


@pytest.mark.slow
def test_twenty_tasks_finishing_at_once(project):
    _finish_at_once(project, 20)


def _killed_after(project, arguments, seconds, trigger=None):
    """`kill -9` the command and every process under it, git included. Gives whether it was still running."""
    child = subprocess.Popen([BIN / "harness", *arguments], cwd=project.path, stdout=subprocess.DEVNULL)
    while trigger and not trigger.exists() and child.poll() is None:
        time.sleep(0.001)
    time.sleep(seconds)
    alive = child.poll() is None
    with suppress(psutil.Error):
        leader = psutil.Process(child.pid)
        leader.suspend()
        for process in leader.children(recursive=True):
            with suppress(psutil.Error):
                process.kill()
    child.kill()
    child.wait()
    return alive


def _seconds(action):
    began = time.monotonic()
    action()
    return time.monotonic() - began


def _survives_kills(make_project, tmp_path, kills, seed):
    """Half of the kills come at any time, and half once the journal shows that the landing has begun."""
    chance, spans = random.Random(seed), {}
    while kills:
        shutil.rmtree(tmp_path / "kill", ignore_errors=True)
        project = make_project(
            {".harness/config.toml": "version = 1\n", "src/app.py": "", "README.md": ""}, "kill/repo"
        )
        project.write({"README.md": "Mine\n", "mine.txt": "Mine\n"})
        task = project.plan()
        start = ["start", task, *["--worktree"] * chance.randrange(2)]
        for step in (["approve", task], start, ["note", task, "A note"], ["finish", task]):
            if step[0] == "finish":
                work = Project(project.harness("status", task, "--json").json["worktree"])
                work.write({**TWO, "src/new/part.py": "PART = 1\n"})
            if step[0] not in spans:
                spans[step[0]] = _seconds(lambda: project.harness(*step))  # noqa: B023
                continue
            late = step[0] == "finish" and chance.randrange(2)
            journal = project.path / ".git/harness/finish.json" if late else None
            delay = chance.uniform(0, 0.15) if late else chance.uniform(0.3, 1)
            killed = _killed_after(project, step, delay * spans[step[0]], journal)
            kills -= killed and step[0] == "finish"
            project.harness(*step)
        assert project.git("log", "--format=%s", "main").splitlines() == ["Change it", "Begin"]
        assert project.git("status", "--short", "--branch").splitlines() == [
            "## main",
            " M README.md",
            "?? mine.txt",
        ]
        assert (project.read("src/app.py"), project.read("README.md")) == ("VALUE = 2\n", "Mine\n")
        assert project.read("src/new/part.py") == "PART = 1\n"
        assert project.git("branch", "--format=%(refname:short)") == "main"
        assert os.listdir(tmp_path / "kill") == ["repo"]
        assert len(project.git("worktree", "list").splitlines()) == 1
        project.git("fsck", "--no-dangling")


@pytest.mark.slow
def test_kill_9_loses_nothing_and_the_same_command_then_succeeds(make_project, tmp_path):
    _survives_kills(make_project, tmp_path, 4, seed=0)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(1, 11))
def test_two_hundred_kills(make_project, tmp_path, seed):
    _survives_kills(make_project, tmp_path, 20, seed)


@pytest.mark.slow
def test_the_users_edit_is_not_left_on_top_of_a_newer_file_from_the_target(project):
    project.write({"README.md": "Mine\n"})
    here, beside = project.start(), project.start("Other", scope=["README.md"])
    beside.write({"README.md": "Theirs\n"})
    beside.harness("finish")
    here.write(TWO)
    project.run(here.harness("finish", "--json", code=1).findings["merge"]["fix"])
    here.harness("finish")
    assert (project.read("README.md"), project.git("show", "stash:README.md")) == ("Theirs\n", "Mine")


@pytest.mark.slow
def test_a_task_in_another_checkout_is_offered_with_the_stage_that_list_shows(project):
    work = project.start(worktree=True)
    work.write({"src/app.py": "VALUE = 2\n"})
    work.harness("check")
    assert f"{work.task}  ready" in project.harness("list").out
    assert f"{work.task}  (ready)" in project.harness("finish", code=2).err
