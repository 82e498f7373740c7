"""Logs hold no secret however a run ends, and what the harness leaves behind has a bounded life."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from support.held import run_above
from support.loops import eventually
from support.project import BIN, Project

SECRETS = ["Zq81xkkP0aa", "correcthorse", "two words!", "p4ss-w0rd", "db.corp.internal"]
ENV = """\
DB_PASS=Zq81xkkP0aa
export ADMIN_PASSWORD=correcthorse # the usual one
GREETING="two words!"
DATABASE_URL='postgres://app:p4ss-w0rd@db/app'
DB_HOST=db.corp.internal
MODE=development
"""
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX shell and file modes")


def configure(project, settings):
    files = {".gitignore": ".env\n", ".worktreeinclude": ".env\n", ".env": ENV}
    project.write(files | {".harness/config.toml": f'version = 1\nsource = ["src/**"]\n{settings}\n'})
    project.commit()


def kept(*folders):
    found = (file for folder in folders for file in Path(folder).rglob("*") if file.is_file())
    return "".join(file.read_text(errors="replace") for file in found)


def make_old(path, days):
    os.utime(path, (time.time() - days * 24 * 3600,) * 2)


@posix
@pytest.mark.parametrize("settings", ['setup = "{}"\n[gates]\nlint = "true"', '[gates]\nlint = "{}"'])
def test_values_of_an_included_file_reach_no_log_or_finding(project, settings):
    configure(project, settings.format("cat .env; exit 1"))
    project.write({"src/app.py": "VALUE = 2\n"})
    said = project.harness("check", "--json", code=None).text
    assert "MODE=development" in said
    assert [each for each in SECRETS if each in said + kept(project.path / ".harness")] == []


@pytest.mark.medium
def test_a_value_that_a_note_quotes_does_not_land(project):
    configure(project, "")
    project.start()
    project.write({"src/app.py": "VALUE = 2\n"})
    project.harness("note", f"I logged in with {SECRETS[0]}")
    project.harness("finish")
    assert "I logged in with [redacted]" in project.git("log", "--patch", "main")


@posix
def test_logs_that_others_could_read_become_private(project):
    project.write({".harness/logs/.gitignore": "*\n"})
    (project.path / ".harness/logs").chmod(0o755)
    project.start()
    project.harness("check", code=None)
    for name in ("logs", "cache"):
        assert (project.path / ".harness" / name).stat().st_mode & 0o077 == 0


@posix
@pytest.mark.parametrize("runs", ["setup", "gate", "agent"])
def test_a_killed_run_leaves_no_unmasked_output(project, tmp_path, runs):
    line = f"sed s/^/printed:/ .env; echo $$ > {tmp_path}/pid; touch {tmp_path}/begun; sleep 60"
    settings = {
        "setup": f'setup = "{line}"',
        "gate": f'[gates]\nlint = "{line}"',
        "agent": f'[agents.mine]\ncommand = ["sh", "-c", "{line}"]',
    }
    configure(project, settings[runs])
    project.start(check=["test -f src/done"])
    command = ["run", "--agent", "mine"] if runs == "agent" else ["check"]
    logs, temporary = project.path / ".harness/logs", Path(os.environ["TMPDIR"])
    with subprocess.Popen([BIN / "harness", *command], cwd=project.path) as child:
        try:
            eventually((tmp_path / "begun").exists)
            if runs == "agent":
                eventually(lambda: "printed:MODE=development" in kept(logs))
            else:  # a check outlives its caller, so it is the run itself that must die
                run_above(psutil.Process(int((tmp_path / "pid").read_text()))).kill()
        finally:
            child.kill()
    eventually(lambda: not list(temporary.glob("harness-scratch-*")))
    assert "printed:DB_PASS=Zq81" not in kept(temporary)
    assert [each for each in SECRETS if each in kept(logs)] == []


@pytest.mark.parametrize(("private", "shown"), [('["notes/**"]', False), ("[]", True)])
@pytest.mark.slow
def test_the_report_embeds_no_output_where_a_path_is_private(project, private, shown):
    project.write({"notes/plan.txt": "The merger is on\n"})
    configure(project, f"private = {private}")
    project.start(check=["cat notes/plan.txt; exit 1"])
    project.write({"src/app.py": "VALUE = 2\n"})
    project.harness("check", code=1)
    project.harness("report")
    assert ("The merger is on" in project.read(".harness/logs/report.html")) == shown


def mirrored(project, tmp_path):
    project.git("init", "--quiet", "--bare", tmp_path / "mirror.git")
    project.git("push", "--quiet", "--mirror", tmp_path / "mirror.git")
    return Project(tmp_path / "mirror.git").git("rev-list", "--objects", "--all")


def listed(project):
    return project.harness("snapshot", "--list", "--json").json["snapshots"]


def test_a_snapshot_outlives_gc_but_goes_with_no_mirror(project, tmp_path):
    project.git("config", "core.logAllRefUpdates", "false")
    project.write({"mine.txt": "Mine\n"})
    project.harness("snapshot")
    project.write({"mine.txt": None})
    project.git("gc", "--quiet", "--prune=now")
    assert "mine.txt" not in mirrored(project, tmp_path)
    project.harness("rollback", "--yes")
    assert project.read("mine.txt") == "Mine\n"


def test_a_snapshot_that_git_has_pruned_is_not_listed(project):
    project.write({"mine.txt": "Mine\n"})
    project.harness("snapshot")
    project.git("reflog", "expire", "--expire=now", "--all")
    project.git("prune")
    assert listed(project) == []


def test_a_pinned_snapshot_of_an_earlier_version_is_given_a_life(project, tmp_path):
    name = "20200101-000000-000aa"
    project.write({"mine.txt": "Mine\n"})
    commit = project.commit(f"Before ending it\n\n{project.path}")
    project.git("update-ref", f"refs/harness/snapshots/{name}", commit)
    project.git("reset", "--hard", "HEAD~")
    assert f"rollback {name} --yes" in project.harness("rollback", code=3).err
    told = project.harness("snapshot", "--list").err
    (snapshot,) = listed(project)
    assert (snapshot["id"], snapshot["label"]) == (name, "Before ending it")
    assert snapshot["until"] > time.strftime("%Y-%m-%d")
    assert snapshot["until"] in told
    assert "mine.txt" not in mirrored(project, tmp_path)
    project.harness("rollback", "--yes")
    assert project.read("mine.txt") == "Mine\n"


@pytest.mark.slow
def test_abandoned_work_goes_only_after_the_day_that_was_stated(project):
    project.start()
    project.write({"src/new.py": "NEW = 1\n"})
    told = project.harness("abandon", "--discard").text
    (snapshot,) = listed(project)
    assert f"until {snapshot['until']}" in told
    ref = f"refs/harness/saved/{snapshot['id']}"
    for last_day, left in ((time.strftime("%Y-%m-%d", time.gmtime(time.time() + 60)), 1), ("2020-01-01", 0)):
        marker = project.git("commit-tree", f"{ref}^{{tree}}", "-m", f"{snapshot['commit']} until {last_day}")
        project.git("update-ref", ref, marker)
        assert len(listed(project)) == left
    project.git("gc", "--quiet", "--prune=now")
    project.git("cat-file", "-e", snapshot["commit"], code=1)


def test_old_logs_go_but_copies_of_the_users_files_stay(project):
    events = [{"timestamp": f"{year}-01-01T00:00:00Z", "event": "task_started"} for year in (2020, 2999)]
    logs = Project(project.path / ".harness/logs")
    old = ["gates/old.log", "sessions/old.log", "kept/task/.env", "restored/1/notes.txt"]
    logs.write(dict.fromkeys([*old, "gates/new.log", ".gitignore"], "*\n"))
    logs.write({"runs.jsonl": "".join(f"{json.dumps(event)}\n" for event in events)})
    for name in old:
        make_old(logs.path / name, 31)
    project.harness("check")
    assert [name for name in [*old, "gates/new.log"] if (logs.path / name).exists()] == [
        *old[2:],
        "gates/new.log",
    ]
    assert project.events("runs") == events[1:]


@pytest.mark.parametrize(("days", "stays"), [(6, True), (8, False)])
def test_an_export_goes_when_it_has_not_been_used_for_a_week(project, days, stays):
    configure(project, '[gates]\nlint = "exit 0"')
    project.write({"src/app.py": "VALUE = 2\n"})
    project.harness("check")
    (copy,) = Path(os.environ["TMPDIR"]).glob("harness*/*/tree/*/.env")
    make_old(copy.parents[2], days)
    project.harness("snapshot", "--list")
    assert copy.exists() == stays
