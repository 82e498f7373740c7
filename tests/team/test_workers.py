"""Several clones work through one queue on a bare remote, with a scripted command agent."""

import json
import signal
import subprocess
import sys
import time

import pytest

from harness.git.refs import Remote
from harness.git.repo import Repo
from harness.team.queue import Claim, read_leases
from support.loops import eventually
from support.model import ALWAYS, fail
from support.project import BIN, Project
from support.rig import installed_host, make_rig  # noqa: F401

pytestmark = pytest.mark.medium

AGENT = """\
import os, pathlib, re, sys, time
prompt, here = sys.stdin.read(), pathlib.Path(__file__).parent
if os.environ["HARNESS_ROLE"] != "implementer":
    print('{"verdict": "approve", "summary": "Fine.", "findings": []}')
    sys.exit()
if os.environ.get("CRASH"):
    sys.exit("Out of money")
name = re.search(r"src/(part\\d+)", prompt)[1]
with open(here / "attempts", "a") as log:
    log.write(name + "\\n")
if os.environ.get("HANG"):
    (here / "hanging").write_text(name)
    time.sleep(120)
if not os.environ.get("IDLE"):
    pathlib.Path("src", name).write_text("done\\n")
"""


class Team:
    def __init__(self, project, folder, tasks, lease=60):
        self.project, self.folder = project, folder
        (folder / "agent.py").write_text(AGENT)
        command = json.dumps([sys.executable, str(folder / "agent.py")])
        team = f"[team]\nforge = 'gitlab'\nlease_seconds = {lease}"
        settings = f"version = 1\n{team}\n[agents.mine]\ncommand = {command}\n"
        project.write({".harness/config.toml": settings})
        self.ids = [self.approve(number) for number in range(tasks)]
        project.commit("Queue the tasks")
        project.git("clone", "--quiet", "--bare", ".", folder / "remote.git")
        project.git("remote", "add", "origin", folder / "remote.git")
        self.remote = Project(folder / "remote.git")

    def approve(self, number):
        task = self.project.plan(f"Part {number}", check=[f"grep -q done src/part{number}"])
        self.project.harness("approve", task)
        return task

    def clone(self, name):
        self.remote.git("clone", "--quiet", ".", self.folder / name)
        return Project(self.folder / name)

    def worker(self, name, *before):
        command = [*before, BIN / "harness", "run", "--all", "--finish", "--agent", "mine"]
        with open(self.folder / f"{name}.log", "w") as log:
            return subprocess.Popen(command, cwd=self.clone(name).path, stdout=log, stderr=log)

    def attempts(self):
        file = self.folder / "attempts"
        return sorted(file.read_text().split()) if file.exists() else []

    def landed(self):
        return sorted(
            self.remote.git("log", "--format=%(trailers:key=Harness-Task,valueonly)", "main").split()
        )


def _each_lands_once(project, folder, workers, tasks, lease):
    team = Team(project, folder, tasks, lease)
    doomed = team.worker("doomed", "env", "HANG=1")
    while not (folder / "hanging").exists():
        assert doomed.poll() is None, (folder / "doomed.log").read_text()
        time.sleep(0.05)
    others = {f"worker{number}": team.worker(f"worker{number}") for number in range(workers - 1)}
    doomed.kill()
    doomed.wait()

    for name, worker in others.items():
        assert worker.wait(1500) == 0, (folder / f"{name}.log").read_text()

    assert team.landed() == sorted(team.ids)
    assert team.attempts() == sorted([*(f"part{n}" for n in range(tasks)), (folder / "hanging").read_text()])
    assert team.remote.git("for-each-ref", "--format=%(refname)") == "refs/heads/main"
    assert team.remote.git("ls-tree", "main", ".harness/tasks") == ""


@pytest.mark.slow
def test_workers_finish_each_task_once_although_one_is_killed(project, tmp_path):
    _each_lands_once(project, tmp_path, workers=3, tasks=3, lease=12)


@pytest.mark.slow
def test_four_clones_finish_forty_tasks(project, tmp_path):
    _each_lands_once(project, tmp_path, workers=4, tasks=40, lease=30)


def test_a_branch_cannot_approve_itself(project, tmp_path):
    team = Team(project, tmp_path, tasks=0)
    task = team.approve(1)
    project.harness("start")
    project.git("push", "--quiet", "origin", f"harness/{task}")
    assert team.worker("worker").wait(120) == 0
    assert (team.attempts(), team.landed()) == ([], [])


def test_a_blocked_task_is_handed_to_a_person_and_not_paid_for_again(project, tmp_path):
    team = Team(project, tmp_path, tasks=1)
    assert team.worker("idle", "env", "IDLE=1").wait(120) != 0
    spent = team.attempts()
    assert team.worker("second").wait(120) == 0
    assert (team.attempts(), team.landed()) == (spent, [])
    assert team.clone("person").harness("status", team.ids[0], "--json").json["state"] == "blocked"


def test_a_worker_without_its_agent_leaves_the_tasks_to_others(project, tmp_path):
    team = Team(project, tmp_path, tasks=2)
    (result,) = team.clone("unfit").harness("run", "--all", "--agent", "mien", "--json", code=2).json["tasks"]
    assert "Did you mean `mine`?" in result["reason"]
    assert team.remote.git("for-each-ref", "--format=%(refname)") == "refs/heads/main"


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_a_worker_that_waits_for_another_says_so_and_can_be_interrupted(project, tmp_path):
    team = Team(project, tmp_path, tasks=1, lease=3000)
    other = Claim(Remote(Repo.at(project.path), "origin"), team.ids[0], 3000)
    assert other.take("")
    worker = team.worker("waiting")
    try:
        eventually(lambda: "Other workers hold" in (tmp_path / "waiting.log").read_text())
        worker.send_signal(signal.SIGTERM)
        assert worker.wait(60) == 130
    finally:
        worker.kill()
        other.release()


def test_a_worker_that_has_lost_its_claim_pushes_nothing(project, tmp_path):
    team = Team(project, tmp_path, tasks=0)
    slow, quick = (Remote(Repo.at(team.clone(name).path), "origin") for name in "ab")
    first, second = Claim(slow, "task", 600), Claim(quick, "task", 600)
    assert first.take("")
    assert not Claim(quick, "task", 600).take("")
    assert second.take(read_leases(quick)["task"][0])

    before = team.remote.git("rev-parse", "main")
    assert not first.settle({"refs/heads/main": (before, Project(slow.repo.path).commit())}, "")
    first.release()

    assert (team.remote.git("rev-parse", "main"), second.is_ours()) == (before, True)
    second.release()


@pytest.mark.skipif(sys.platform == "win32", reason="the remote's hook is a shell script")
@pytest.mark.parametrize("refused", ["refs/heads/main", "refs/heads/"])
@pytest.mark.slow
def test_finished_work_survives_a_protected_branch(project, tmp_path, refused):
    team = Team(project, tmp_path, tasks=1)
    team.remote.write(
        {"hooks/pre-receive": f"#!/bin/sh\nif grep -q {refused}; then echo Protected; exit 1; fi\n"}
    )
    (team.remote.path / "hooks/pre-receive").chmod(0o755)
    worker, branch = team.clone("worker"), f"harness/{team.ids[0]}"

    ran = worker.harness("run", "--all", "--finish", "--agent", "mine", "--json", code=None)

    (result,) = ran.json["tasks"]
    if refused == "refs/heads/":
        assert (ran.code, f"only in {result['worktree']}" in result["reason"]) == (1, True)
        (team.remote.path / "hooks/pre-receive").unlink()
        worker.run(result["next"])
    else:
        assert (ran.code, f"main refused the push. It is pushed as {branch}" in result["reason"]) == (0, True)
        assert team.worker("second").wait(120) == 0
    assert team.remote.git("show", f"{branch}:src/part0") == "done"
    assert (team.attempts(), team.landed()) == (["part0"], [])


@pytest.mark.slow
def test_a_worker_whose_agent_only_crashes_blocks_no_task(project, tmp_path):
    team = Team(project, tmp_path, tasks=3)
    worker, command = team.clone("worker"), ["run", "--all", "--finish", "--agent", "mine", "--json"]

    results = worker.harness(*command, env={"CRASH": "1"}, code=1).json["tasks"]

    assert [(each["state"], "Out of money" in each["reason"]) for each in results] == [("approved", True)] * 2
    assert team.remote.git("for-each-ref", "--format=%(refname)") == "refs/heads/main"
    worker.harness(*command)
    assert team.landed() == sorted(team.ids)


@pytest.mark.slow
def test_a_worker_with_an_empty_balance_leaves_the_queue_as_it_was(project, tmp_path, make_rig):  # noqa: F811
    team, rig = Team(project, tmp_path, tasks=2), make_rig("claude")
    error = {"type": "invalid_request_error", "message": "Your credit balance is too low to access the API."}
    rig.model.play(fail(400, error=error, times=ALWAYS))

    ran = rig.harness(team.clone("worker"), "run", "--all", "--agent", "claude", "--json", code=3)

    assert [(each["stop_reason"], each["attempts"]) for each in ran.json["tasks"]] == [("unauthorized", 0)]
    assert team.remote.git("for-each-ref", "--format=%(refname)") == "refs/heads/main"
