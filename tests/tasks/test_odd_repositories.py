"""Repositories and machines in states that users get into: a clear message, and nothing lost."""

import json
import shlex
import shutil
import subprocess

import pytest

from support.events import Session
from support.project import Project

TWO = {"src/app.py": "VALUE = 2\n"}


def test_outside_a_repository_and_before_init(make_project, tmp_path):
    assert "not in a git repository" in Project(tmp_path).harness("status", code=2).err
    project = make_project({"a": ""})
    assert "harness init" in project.harness("plan", "It", code=2).err
    assert project.git("status", "--short", "--ignored") == ""


@pytest.mark.medium
def test_an_empty_repository_is_led_to_its_first_task(tmp_path):
    project = Project(tmp_path)
    project.git("init", "--quiet", "--initial-branch=trunk")
    project.harness("init")
    assert "no open task" in Session(project).brief()
    assert "no commit yet" in project.harness("check", code=2).err
    project.plan()
    project.harness("approve")
    project.run(project.harness("start", "--json", code=1).findings["config"]["fix"])
    project.harness("start")
    project.write(TWO)
    project.harness("finish")
    assert project.git("show", "trunk:src/app.py") == "VALUE = 2"


@pytest.mark.medium
def test_a_detached_head_starts_a_task_and_keeps_it(project):
    project.git("switch", "--quiet", "--detach")
    task = project.start().task
    project.write(TWO)
    project.commit()
    project.git("switch", "--quiet", "--detach")
    assert project.harness("status", "--json").json["id"] == task
    project.harness("finish")
    assert (project.git("status", "--short", "--branch"), project.read("src/app.py")) == (
        "## main",
        "VALUE = 2\n",
    )


def test_commits_on_a_detached_head_are_not_left_behind_by_start(project):
    project.git("switch", "--quiet", "--detach")
    project.write({"README.md": "Mine\n"})
    mine, task = project.commit(), project.plan()
    project.harness("approve", task)
    assert f"30 days. To keep it for good: git branch NAME {mine[:12]}" in project.harness("start").out
    saved = [each["commit"] for each in project.harness("snapshot", "--list", "--json").json["snapshots"]]
    assert mine in project.git("rev-list", "--all", *saved)


@pytest.mark.medium
def test_a_shallow_clone_lands_a_task(project, tmp_path):
    project.commit()
    project.git("clone", "--quiet", "--depth=1", project.path.as_uri(), tmp_path / "shallow")
    work = Project(tmp_path / "shallow").start(worktree=True)
    work.write(TWO)
    work.harness("finish")
    assert Project(tmp_path / "shallow").read("src/app.py") == "VALUE = 2\n"


@pytest.mark.parametrize("worktree", [False, True])
@pytest.mark.slow
def test_a_submodule_is_tested_guarded_and_kept(project, make_project, home, worktree):
    library = make_project({"lib.txt": "Library\n"}, "library")
    project.git("config", "--global", "protocol.file.allow", "always")
    project.git("submodule", "--quiet", "add", library.path, "vendor/lib")
    project.commit()
    check = "python -c \"open('vendor/lib/lib.txt')\""
    work = project.start(worktree=worktree, scope=["src", "vendor/lib/new.txt"], check=[check])
    assert work.read("vendor/lib/lib.txt") == "Library\n"
    assert "vendor/lib/lib.txt" in Session(work).denial("vendor/lib/lib.txt")
    work.write({**TWO, "vendor/lib/lib.txt": "Edited\n"})
    assert "vendor/lib" in work.harness("finish", code=1).err
    work.write({"vendor/lib/lib.txt": "Library\n"})
    work.harness("finish")
    assert project.git("status", "--short") == ""


@pytest.mark.slow
def test_a_rebase_in_progress_is_named(project):
    work = project.start(worktree=True)
    work.write(TWO)
    work.commit()
    project.write({"src/app.py": "VALUE = 3\n"})
    project.commit()
    work.git("rebase", "main", code=1)
    assert work.harness("status", "--json").json["id"] == work.task
    assert work.harness("finish", "--json", code=1).findings["git"]["fix"] == "git rebase --continue"
    assert project.harness("finish", work.task, code=1)
    work.git("rebase", "--abort")
    assert work.read("src/app.py") == "VALUE = 2\n"


@pytest.mark.parametrize("worktree", [False, True])
@pytest.mark.slow
def test_the_users_git_hooks_and_settings_do_not_derail_a_task(project, worktree):
    for name in ("pre-commit", "commit-msg", "post-checkout"):
        project.write({f".git/hooks/{name}": "#!/bin/sh\necho No >&2\nexit 1\n"})
        (project.path / ".git/hooks" / name).chmod(0o755)
    settings = {"status.showUntrackedFiles": "no", "diff.noprefix": "true", "color.ui": "always"}
    for key, value in (settings | {"core.autocrlf": "true", "diff.external": "false"}).items():
        project.git("config", key, value)
    work = project.start(worktree=worktree)
    work.write({"src/new.py": "NEW = 1\r\n"})
    work.harness("check")
    assert work.harness("status", "--json").json["next"] == "harness finish"
    assert list(work.harness("finish", "--json", code=1).findings) == ["hook:pre-commit"]
    work.harness("finish", "--no-verify")
    assert project.run("git", "cat-file", "blob", "main:src/new.py").out == "NEW = 1\n"


@pytest.mark.medium
def test_a_git_hook_that_refuses_the_landing_leaves_everything_as_it_was(project):
    work = project.start(worktree=True)
    work.write(TWO)
    hook = project.path / ".git/hooks/reference-transaction"
    project.write({hook: "#!/bin/sh\nif grep -q refs/heads/main; then echo Frozen >&2; exit 1; fi\n"})
    hook.chmod(0o755)
    assert "Frozen" in work.harness("finish", code=1).err
    assert project.git("status", "--short") == ""
    hook.unlink()
    work.harness("finish")


def in_own_mounts(project, script):
    """Run a shell script that may mount things, in a namespace that ends with it."""
    if not shutil.which("unshare") or subprocess.run(["unshare", "-rm", "true"]).returncode:
        pytest.skip("needs a mount namespace")
    return project.run("unshare", "-rm", "sh", "-c", script, code=None)


@pytest.mark.slow
def test_a_read_only_folder_still_shows_and_guards_the_task(project):
    task = project.start().task
    project.write(TWO)
    event = {"hook_event_name": "PreToolUse", "tool_name": "Edit", "tool_input": {"file_path": "README.md"}}
    ran = in_own_mounts(
        project,
        'mount --bind . . && cd "$PWD" && mount -o remount,bind,ro . && harness status; harness note Hello; '
        f"harness finish; echo {shlex.quote(json.dumps(event))} | harness-hook claude",
    )
    assert f"{task}: Change it (running" in ran.out
    assert "contract-scope" in ran.out
    assert "Read-only file system" in ran.err
    assert "Traceback" not in ran.err


@pytest.mark.slow
def test_a_full_disk_is_named_and_the_same_command_then_succeeds(project, tmp_path):
    project.start()
    project.write(TWO)
    (tmp_path / "small").mkdir()
    ran = in_own_mounts(
        project,
        "mount -t tmpfs -o size=4m none ../small && cp -a . ../small/repo && cd ../small/repo && "
        "for free in 0 8 24 40 56 72; do cat /dev/zero > ../filler 2>/dev/null; "
        "truncate -s -${free}K ../filler; "
        "harness finish && break; done; rm ../filler; "
        "harness finish && git status --short --branch && cat src/app.py",
    )
    assert "No space left on device" in ran.err
    assert "Traceback" not in ran.err
    assert ran.out.endswith("## main\nVALUE = 2\n"), ran.text


def test_input_past_a_limit_is_refused(project):
    task = project.plan()
    project.write({f".harness/tasks/{task}/spec.md": "# Big\n" + "- line\n" * 200_000})
    assert "over the limit of 1,024 KB" in project.harness("approve", code=2).err
    assert "4,000 characters" in project.harness("note", "x" * 5000, code=2).err


def test_a_clone_finds_the_target_on_a_remote_of_any_name(project, tmp_path):
    task = project.start().task
    project.git("clone", "--quiet", "--origin", "upstream", ".", tmp_path / "clone")
    assert Project(tmp_path / "clone").harness("status", "--json").json["next"] == f"harness approve {task}"


@pytest.mark.parametrize("flags", [[], ["--worktree"]])
def test_a_branch_named_harness_is_moved_out_of_the_way(project, flags):
    project.git("branch", "harness")
    project.harness("approve", project.plan())
    project.run(project.harness("start", *flags, "--json", code=1).findings["git"]["fix"])
    project.harness("start", *flags)


@pytest.mark.slow
def test_a_name_that_a_shell_would_run_is_no_task(project):
    task = project.start().task
    project.git("branch", "harness/$(date)")
    project.git("switch", "--quiet", "main")
    project.write({".harness/tasks/a;date/spec.md": "# Mine\n", ".harness/tasks/JIRA_12/spec.md": "# Mine\n"})
    assert [each["id"] for each in project.harness("list", "--json").json["tasks"]] == ["JIRA_12", task]
    project.write({".harness/tasks/JIRA_12/spec.md": None})
    assert ".harness/tasks/a;date is not read as a task" in project.harness("status").out


@pytest.mark.parametrize("command", ["resume", "approve"])
@pytest.mark.slow
def test_a_halt_from_a_clock_that_is_ahead_can_be_lifted(project, command):
    work = project.start()
    for name, at in (("ahead", "2999-01-01T00:00:00.000000Z"), ("later", "2998-01-01T00:00:00.000000Z")):
        halt = {"record": "halt", "version": 1, "at": at, "state": "blocked", "reason": "Stuck"}
        work.write({f".harness/tasks/{work.task}/halt-{name}.json": json.dumps(halt)})
        assert work.harness("status", "--json").json["state"] == "blocked"
        assert work.harness(command, "--json").json["state"] == "running"


@pytest.mark.medium
def test_with_no_git_identity_only_finish_stops_and_says_how_to_get_one(project, home):
    work = project.start(worktree=True)
    project.write({"README.md": "Newer\n"})
    project.commit()
    (home / ".gitconfig").write_text("[user]\nuseConfigOnly = true\n")
    work.write(TWO)
    work.harness("sync")
    work.run(work.harness("finish", "--json", code=1).findings["git"]["fix"])
    work.harness("finish")


@pytest.mark.slow
def test_a_draft_moves_to_its_worktree_when_git_converts_line_ends(project):
    project.git("config", "core.autocrlf", "true")
    work = project.start(worktree=True)
    assert project.git("status", "--porcelain") == ""
    assert (work.path / ".harness/tasks" / work.task / "spec.md").exists()
