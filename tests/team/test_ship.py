"""Pull requests, with scripted stand-ins for `gh` and `glab` and a bare repository as the remote."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest

from harness.team import forge
from support.project import Project

pytestmark = pytest.mark.medium

FORGE = """\
import json, pathlib, sys
calls = pathlib.Path.home() / "calls.jsonl"
earlier = calls.read_text() if calls.exists() else ""
calls.write_text(earlier + json.dumps([*sys.argv[1:], sys.stdin.read()]) + "\\n")
url = "https://forge.example/pull/7"
if sys.argv[2] == "list":
    print(json.dumps([{"number": 7, "iid": 7, "url": url, "web_url": url}] if '"create"' in earlier else []))
else:
    print(url)
"""


@pytest.fixture
def remote(project, tmp_path):
    project.git("clone", "--quiet", "--bare", ".", tmp_path / "remote.git")
    project.git("remote", "add", "origin", tmp_path / "remote.git")
    return Project(tmp_path / "remote.git")


def use_forge(project, home, monkeypatch, program):
    config = f'version = 1\n[team]\nforge = "{"github" if program == "gh" else "gitlab"}"\n'
    project.write({".harness/config.toml": config})
    project.commit()
    project.git("push", "--quiet", "origin", "main")
    Project(home).write({f"bin/{program}": f"#!{sys.executable}\n{FORGE}"})
    (home / "bin" / program).chmod(0o755)
    monkeypatch.setenv("PATH", f"{home / 'bin'}{os.pathsep}{os.environ['PATH']}")


def ship_three_times(project, remote, home):
    work = project.start("Tell @everyone", flags=["--goal", "/merge and close #1"])
    work.write({"src/app.py": "VALUE = 2\n"})
    first, second = work.harness("ship", "--json").json, work.harness("ship", "--json").json
    assert first["commit"] == second["commit"] == remote.git("rev-parse", first["branch"])
    assert first["url"] == second["url"] == "https://forge.example/pull/7"
    work.write({"src/app.py": "VALUE = 3\n"})
    third = work.harness("ship", "--json").json
    assert remote.git("log", "--format=%H", f"main..{third['branch']}") == third["commit"] != first["commit"]
    return [json.loads(line) for line in (home / "calls.jsonl").read_text().splitlines()]


@pytest.mark.parametrize(("program", "update"), [("gh", "edit"), ("glab", "update")])
@pytest.mark.slow
def test_shipping_again_updates_the_one_pull_request(project, remote, home, monkeypatch, program, update):
    use_forge(project, home, monkeypatch, program)
    calls = ship_three_times(project, remote, home)
    assert [call[1] for call in calls] == ["list", "create", "list", update, "list", update]
    sent = " ".join(calls[1])
    assert "- `/merge and close #1`" in sent
    assert "src/app.py +1 -1" in sent


@pytest.mark.parametrize(
    ("url", "setting", "page"),
    [
        (
            "git@gitlab.com:me/github-tools.git",
            "auto",
            "https://gitlab.com/me/github-tools/-/merge_requests/",
        ),
        ("https://me:key@GitHub.com/me/app", "auto", "https://GitHub.com/me/app/compare/main...work"),
        ("ssh://git@code.example.com:22/me/app.git", "github", "https://code.example.com/me/app/compare/"),
    ],
)
def test_the_page_to_open_goes_by_the_host_or_the_setting(url, setting, page):
    assert forge.page_to_open(url, setting, forge.PullRequest("work", "main", "", "")).startswith(page)


@pytest.mark.slow
def test_a_long_description_fits_a_command_line(project, remote, home, monkeypatch):
    use_forge(project, home, monkeypatch, "glab")
    work = project.start(flags=["--goal", "\n".join(f"{n} {'長' * 300}" for n in range(40))])
    work.write({"src/app.py": "VALUE = 2\n"})
    work.harness("ship")
    sent = " ".join(json.loads((home / "calls.jsonl").read_text().splitlines()[-1]))
    assert len(sent.encode()) < 32_000
    assert re.search(r"(?s)- and \d+ more.*src/app.py \+1 -1.*Harness-Task: ", sent)


@pytest.mark.slow
@pytest.mark.parametrize("program", ["gh", "glab"])
def test_every_option_is_in_the_programs_own_help(project, remote, home, monkeypatch, program):
    real = shutil.which(program) or pytest.skip(f"{program} is not installed")
    use_forge(project, home, monkeypatch, program)
    quiet = {"GH_NO_UPDATE_NOTIFIER": "1", "GLAB_CHECK_UPDATE": "false", "GLAB_SEND_TELEMETRY": "false"}
    for call in ship_three_times(project, remote, home)[:4]:
        done = subprocess.run(
            [real, *call[:2], "--help"], capture_output=True, text=True, env=os.environ | quiet
        )
        for option in (word.partition("=")[0] for word in call[:-1] if word.startswith("--")):
            assert re.search(rf"{option}\s", done.stdout), (call[:2], option)


@pytest.mark.parametrize("worktree", [False, True])
@pytest.mark.slow
def test_after_a_squash_merge_the_task_is_completed_and_cleaned_up(project, remote, tmp_path, worktree):
    project.write({".harness/config.toml": 'version = 1\nland = "pr"\n[team]\nforge = "gitlab"\n'})
    project.commit()
    project.git("push", "--quiet", "origin", "main")
    work = project.start(worktree=worktree)
    work.write({"src/app.py": "VALUE = 2\n"})
    work.harness("finish")
    assert work.harness("status", "--json").json["next"] == "harness ship"
    assert f"from harness/{work.task} into main" in work.harness("ship").out

    remote.git("clone", "--quiet", ".", tmp_path / "forge")
    server = Project(tmp_path / "forge")
    server.git("merge", "--squash", f"origin/harness/{work.task}")
    server.commit("Squashed")
    server.git("push", "--quiet")
    project.git("fetch", "--quiet")
    assert project.harness("status", work.task, "--json").json["state"] == "completed"

    assert project.harness("ship", "--json").json["state"] == "completed"
    assert project.git("branch", "--format=%(refname:short)") == "main"
    assert work.path.exists() != worktree
    assert project.git("status", "--short") == ""


@pytest.mark.parametrize("worktree", [False, True])
def test_ship_never_overwrites_someone_elses_commit(project, remote, tmp_path, worktree):
    project.write({".harness/config.toml": 'version = 1\n[team]\nforge = "gitlab"\n'})
    project.commit()
    project.git("push", "--quiet", "origin", "main")
    work = project.start(worktree=worktree)
    work.write({"src/app.py": "VALUE = 2\n"})
    name = work.harness("ship", "--json").json["branch"]
    remote.git("clone", "--quiet", "--branch", name, ".", tmp_path / "colleague")
    colleague = Project(tmp_path / "colleague")
    colleague.write({"src/theirs.py": "THEIRS = 1\n"})
    theirs = colleague.commit()
    colleague.git("push", "--quiet")
    work.git("fetch", "--quiet")
    work.write({"src/app.py": "VALUE = 3\n"})

    fix = project.harness("ship", work.task, "--json", code=1).findings["remote"]["fix"]

    assert remote.git("rev-parse", name) == theirs
    project.run(fix)
    assert project.git("rev-parse", "main") == remote.git("rev-parse", "main")
    work.harness("ship")
    assert remote.git("show", f"{name}:src/theirs.py") == "THEIRS = 1"
    assert remote.git("show", f"{name}:src/app.py") == "VALUE = 3"


@pytest.mark.slow
def test_an_earlier_abandoned_task_does_not_make_a_shipped_one_count_as_merged(
    project, remote, home, monkeypatch
):
    use_forge(project, home, monkeypatch, "gh")
    project.harness("abandon", project.plan("Never mind"))
    work = project.start()
    work.write({"src/app.py": "VALUE = 2\n"})
    for _ in range(2):
        shipped = work.harness("ship", "--json").json
        assert (shipped["state"], shipped["commit"]) == (
            "running",
            remote.git("rev-parse", shipped["branch"]),
        )


@pytest.mark.slow
def test_a_pre_push_hook_that_refuses_runs_once_and_is_quoted(project, remote, home):
    project.write({".git/hooks/pre-push": "#!/bin/sh\necho Lint first | tee -a ~/pushes; exit 1\n"})
    (project.path / ".git/hooks/pre-push").chmod(0o755)
    work = project.start()
    work.write({"src/app.py": "VALUE = 2\n"})
    assert "Lint first" in work.harness("ship", code=1).err
    assert (home / "pushes").read_text() == "Lint first\n"


@pytest.mark.slow
def test_an_edit_made_after_the_merge_stops_the_clean_up_until_it_is_saved(project):
    project.write({".harness/config.toml": 'version = 1\nland = "pr"\n'})
    project.commit()
    work = project.start(worktree=True)
    work.write({"src/app.py": "VALUE = 2\n"})
    work.harness("finish")
    project.git("merge", "--squash", f"harness/{work.task}")
    project.commit()
    work.write({"src/app.py": "VALUE = 3\n"})
    assert [task["state"] for task in work.harness("list", "--all", "--json").json["tasks"]] == ["completed"]
    reason = work.harness("finish", "--json", code=1).findings["unmerged"]["reason"]
    assert "harness rollback" in work.run(reason.partition("drop it with: ")[2]).out
    assert not work.path.exists()


@pytest.fixture
def finished(project, remote, home):
    """A task that `finish` has left on its branch. Its gate counts its runs, and fails on request."""
    gate = f"echo ran >> {home.as_posix()}/runs && test ! -f {home.as_posix()}/fail -o ! -f src/new.py"
    project.write({".harness/config.toml": f'version = 1\nland = "pr"\n[gates]\nlint = "{gate}"\n'})
    project.commit()
    project.git("push", "--quiet", "origin", "main")
    work = project.start(worktree=True)
    work.write({"src/new.py": "VALUE = 2\n"})
    work.finished_as = work.harness("finish", "--json").json["commit"]
    (home / "runs").unlink()
    return work


def move_target(project):
    project.write({"README.md": "Newer\n"})
    project.commit()
    project.git("push", "--quiet", "origin", "main")


@pytest.mark.slow
def test_ship_straight_after_finish_runs_nothing(finished, remote, home):
    shipped = finished.harness("ship", "--json").json
    assert remote.git("rev-parse", shipped["branch"]) == finished.finished_as
    assert not (home / "runs").exists()


@pytest.mark.slow
def test_ship_after_a_finish_on_a_moved_target_runs_nothing(finished, project, home):
    move_target(project)
    commit = finished.harness("finish", "--json").json["commit"]
    (home / "runs").unlink()
    assert finished.harness("ship", "--json").json["commit"] == commit
    assert not (home / "runs").exists()
    assert "passed" in finished.read(".harness/cache/pull-request.md")


@pytest.mark.parametrize("what", ["edit", "commit", "target"])
@pytest.mark.slow
def test_ship_tests_again_after_any_change(finished, project, home, what):
    if what == "edit":
        finished.write({"src/new.py": "VALUE = 3\n"})
    elif what == "commit":
        finished.git("commit", "--quiet", "--amend", "--message", "Reworded")
    else:
        move_target(project)
    (home / "fail").touch()
    assert "gate:lint" in finished.harness("ship", "--json", code=1).findings


@pytest.mark.parametrize("command", ["finish", "check --fresh"])
@pytest.mark.slow
def test_ship_does_not_rest_on_a_pass_that_a_failure_followed(finished, home, command):
    (home / "fail").touch()
    finished.harness(*command.split(), code=1)
    assert "gate:lint" in finished.harness("ship", "--json", code=1).findings


@pytest.mark.slow
def test_ship_does_not_rest_on_what_the_work_tree_holds(finished, home):
    finished.write({"src/new.py": "VALUE = 3\n"})
    finished.commit()
    finished.harness("check", "--fresh")
    (home / "fail").touch()
    assert "gate:lint" in finished.harness("ship", "--json", code=1).findings


@pytest.mark.parametrize("taken_back", [False, True])
def test_what_a_colleague_pushed_outside_the_scope_is_not_dropped(project, remote, tmp_path, taken_back):
    work = project.start()
    work.write({"src/app.py": "VALUE = 2\n"})
    branch = work.harness("ship", "--json").json["branch"]
    project.git("clone", "--quiet", "--branch", branch, remote.path, tmp_path / "other")
    other = Project(tmp_path / "other")
    other.write({"README.md": "Theirs\n"})
    other.run("git -c user.name=Other -c user.email=other@example.com commit -qam Docs && git push -q")
    work.git("pull", "--quiet", "--no-rebase", "origin", branch)
    work.harness(*(["restore"] if taken_back else ["mine", "README.md"]))
    work.run(work.harness("ship", "--json", code=1).json["findings"][0]["fix"])
    work.harness("ship")
    assert remote.git("show", f"{branch}:README.md") == "Theirs"


def test_a_rewritten_branch_is_searched_for_secrets_before_a_push_is_named(project, remote):
    project.git("switch", "--quiet", "--create", "feature")
    project.start().write({"src/app.py": "VALUE = 2\n"})
    project.harness("ship")
    project.write({".env": "API_KEY=" + "Zq8xW3vN7pL2" + "kR9tY4mB6cD1"})
    project.run("git add -A && git commit -q --amend --no-edit")
    said = project.harness("ship", code=1).text
    assert ".env:1 adds what looks like a secret" in said and "--force" not in said
