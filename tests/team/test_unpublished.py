"""What is the user's own, or a secret, neither lands nor reaches a remote unasked."""

import json
import sys

import pytest

from support.project import Project

pytestmark = pytest.mark.medium

TWO = {"src/app.py": "VALUE = 2\n"}
LOCAL = {"src/settings.py": "HOST = 'mine'\n"}
TOKEN = "ghp_" + "9fK2mQ7xL4vB8nR1tY6wZ3cH5jD0sA2eU7gP"
FLAGS = ["--assume-unchanged", "--skip-worktree"]


@pytest.fixture
def remote(project, tmp_path):
    project.write({".harness/config.toml": 'version = 1\n[team]\nforge = "gitlab"\n'})
    project.commit()
    project.git("clone", "--quiet", "--bare", ".", tmp_path / "remote.git")
    project.git("remote", "add", "origin", tmp_path / "remote.git")
    return Project(tmp_path / "remote.git")


def start_with_local_settings(project, flag):
    project.write({"src/settings.py": "HOST = ''\n"})
    project.commit()
    project.git("update-index", flag, "src/settings.py")
    project.write(LOCAL)
    project.start()
    project.write(TWO)


@pytest.mark.parametrize("flag", FLAGS)
@pytest.mark.slow
def test_an_overlooked_edit_from_before_the_task_stays_local(project, flag):
    start_with_local_settings(project, flag)
    project.harness("sync")
    project.harness("finish")
    assert "mine" not in project.git("log", "--patch", "main")
    assert project.read("src/settings.py") == LOCAL["src/settings.py"]
    assert project.git("status", "--short") == ""


@pytest.mark.parametrize("flag", FLAGS)
def test_an_overlooked_file_that_changes_waits_for_a_person_even_once_unmarked(project, flag):
    start_with_local_settings(project, flag)
    project.write({"src/settings.py": "HOST = 'mine'\nPORT = 1\n"})
    project.git("update-index", flag.replace("--", "--no-"), "src/settings.py")
    assert list(project.harness("finish", "--json", code=3).findings) == ["overlooked"]


@pytest.mark.slow
def test_a_checkpoint_does_not_take_in_an_overlooked_edit(project):
    project.start()
    project.git("update-index", "--skip-worktree", "src/app.py")
    project.write(TWO)
    project.harness("sync")
    assert project.git("show", "HEAD:src/app.py") == "VALUE = 1"
    assert list(project.harness("finish", "--json", code=3).findings) == ["overlooked"]


@pytest.mark.parametrize("path", ["src/wip.py", "NOTES.txt"])
@pytest.mark.parametrize("history", ["before the start", "synced in", "dropped since"])
@pytest.mark.slow
def test_ship_sends_no_unpushed_commit_of_the_target(project, remote, path, history):
    work = project.start(worktree=True) if history == "synced in" else None
    project.write({path: "private\n"})
    project.commit("Do not push")
    work = work or project.start(worktree=True)
    work.harness("sync")
    work.write(TWO)
    if history == "dropped since":
        project.git("reset", "--hard", "HEAD~")
    (finding,) = work.harness("ship", "--json", code=3).findings.values()
    assert "Do not push" in finding["reason"]
    work.run(finding["fix"])
    branch = work.harness("ship", "--json").json["branch"]
    assert remote.git("show", f"{branch}:src/app.py") == "VALUE = 2"
    assert path not in remote.git("log", "--all", "--name-only")


@pytest.mark.slow
def test_ship_goes_on_once_the_person_has_pushed_the_target(project, remote):
    project.write({"NOTES.txt": "Mine\n"})
    project.commit("Mine")
    project.start()
    project.write(TWO)
    project.harness("ship", code=3)
    project.git("push", "--quiet", "origin", "main")
    project.harness("ship")


@pytest.mark.parametrize("part", ["title", "goal", "check"])
@pytest.mark.slow
def test_a_secret_in_the_spec_does_not_land_until_it_is_edited_out(project, part):
    title = f"Use {TOKEN}" if part == "title" else "Change it"
    check = f"echo {TOKEN}" if part == "check" else "exit 0"
    work = project.start(title, check=[check], flags=["--goal", TOKEN if part == "goal" else "Work."])
    project.write(TWO)
    (finding,) = project.harness("finish", "--json", code=3).findings.values()
    assert "spec.md:" in finding["reason"]
    spec = f".harness/tasks/{work.task}/spec.md"
    project.write({spec: project.read(spec).replace(TOKEN, "the token")})
    project.run(finding["fix"])
    project.harness("finish")
    assert TOKEN[4:16].lower() not in project.git("log", "--patch", "main").lower()


@pytest.mark.slow
def test_a_secret_in_a_record_lands_masked(project):
    work = project.start()
    project.write({**TWO, "README.md": "Changed\n"})
    note = {"record": "note", "kind": "note", "text": f"By hand: {TOKEN}"}
    project.write({f".harness/tasks/{work.task}/note-1.json": json.dumps(note)})
    project.harness("check", code=1)
    project.harness("waive", "scope", "--reason", f"It needs {TOKEN}")
    project.harness("review", "--accept", "--reason", f"Tried with {TOKEN}")
    project.harness("finish")
    landed = project.git("log", "--patch", "main")
    assert TOKEN not in landed
    assert landed.count("[redacted]") == 3


def test_a_secret_in_the_commit_message_is_refused(project):
    project.start()
    project.write(TWO)
    assert "secret" in project.harness("finish", "--message", f"Use {TOKEN}", code=1).err


@pytest.mark.parametrize(
    "then",
    [
        "",
        "git add . && git commit -qm Try && rm src/key.py",
        f"echo > src/key.py && git add . && git commit -qm Try -m {TOKEN}",
    ],
)
def test_a_worker_pushes_no_commit_that_holds_a_secret(project, remote, tmp_path, then):
    script = f"import os; open('src/key.py', 'w').write('KEY = \"{TOKEN}\"'); os.system({then!r})"
    (tmp_path / "agent.py").write_text(script)
    command = json.dumps([sys.executable, str(tmp_path / "agent.py")])
    project.write({".harness/config.toml": f"version = 1\n[agents.mine]\ncommand = {command}\n"})
    project.harness("approve", project.plan(check=["test -f src/done"]))
    project.commit()
    project.git("push", "--quiet", "origin", "main")
    remote.git("clone", "--quiet", ".", tmp_path / "worker")
    ran = Project(tmp_path / "worker").harness("run", "--all", "--finish", "--agent", "mine", code=1)
    assert "was not pushed" in ran.text
    assert TOKEN not in remote.git("log", "--all", "--patch")
    assert "settled" in remote.git("log", "--all", "--format=%s")


@pytest.mark.parametrize("ending", [["abandon", "--discard"], ["sync", "--rebase"]])
def test_an_overlooked_edit_stays_overlooked(project, ending):
    start_with_local_settings(project, "--skip-worktree")
    project.harness(*ending)
    assert project.read("src/settings.py") == LOCAL["src/settings.py"]
    assert "settings" not in project.git("status", "--short")


LIVE = "Zq8vN2" + "xLp4Rt7Kw9"


@pytest.mark.parametrize("message", [f"Try {TOKEN}", f"Try\n\nWith GH_TOKEN={TOKEN}", f"Try {LIVE}"])
@pytest.mark.slow
def test_ship_pushes_no_message_of_the_persons_branch_that_holds_a_secret(project, remote, message):
    project.git("switch", "--quiet", "--create", "mine")
    project.write({"notes.txt": "Tried\n"})
    project.commit(message)
    project.write({".env": f"API_KEY={LIVE}\n"})
    project.start()
    project.write(TWO)
    ran = project.harness("ship", "--json", code=1)
    (finding,) = ran.findings.values()
    assert "The message of" in finding["reason"]
    assert TOKEN not in ran.text and LIVE not in ran.text
    assert "mine" not in remote.git("branch")
    reword = {"GIT_SEQUENCE_EDITOR": "sed -i.old 1s/pick/reword/", "GIT_EDITOR": "echo Try >"}
    project.run(finding["fix"], env=reword)
    assert "no task: Try." in project.harness("ship").out


@pytest.mark.parametrize("secret", [TOKEN, LIVE])
@pytest.mark.slow
def test_a_subject_that_the_person_pushed_is_shown_masked(project, remote, secret):
    project.git("switch", "--quiet", "--create", "mine")
    project.commit(f"Try {secret}")
    project.git("push", "--quiet", "origin", "mine")
    project.write({".env": f"API_KEY={LIVE}\n"})
    project.start()
    project.write(TWO)
    project.harness("finish")
    assert "no task: Try [redacted]." in project.harness("ship").out


@pytest.mark.parametrize("secret", [TOKEN, LIVE])
@pytest.mark.slow
def test_ship_pushes_no_secret_that_was_amended_into_its_commit(project, remote, secret):
    project.write({".env": f"API_KEY={LIVE}\n"})
    project.start()
    project.write(TWO)
    project.harness("ship")
    message = project.git("log", "-1", "--format=%B").replace("Change it", f"Use {secret}")
    project.git("commit", "--quiet", "--amend", "--message", message)
    project.run(project.harness("ship", "--json", code=1).findings["secrets"]["fix"])
    assert secret not in remote.git("log", "--all")


@pytest.mark.slow
def test_a_secret_in_a_squashed_message_is_shipped_masked(project, remote):
    project.start()
    project.write(TWO)
    project.commit(f"Use {TOKEN}")
    assert "Use [redacted]" in project.harness("abandon", code=1).err
    assert TOKEN not in project.harness("ship").text + remote.git("log", "--all")


def test_an_env_file_that_was_committed_and_removed_again_is_not_pushed(project, remote):
    project.git("switch", "--quiet", "--create", "mine")
    project.write({".env": f"SESSION_SIGNING={TOKEN[4:]}\n"})
    project.commit()
    project.git("rm", "--quiet", ".env")
    project.commit()
    project.start().write(TWO)
    assert ".env:1 adds what looks like a secret" in project.harness("ship", code=1).text
    assert "mine" not in remote.git("branch")
