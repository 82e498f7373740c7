"""What people and agents do with git in the middle of a task."""

import shutil

import pytest

from support.project import Project

pytestmark = pytest.mark.medium

TWO = {"src/app.py": "VALUE = 2\n"}


@pytest.fixture
def project(project):
    project.write({".gitignore": "*.local\n", "src/other.py": "OTHER = 1\n"})
    project.commit()
    return project


def _on_main(project, files):
    project.git("worktree", "add", "--quiet", "../elsewhere", "main")
    elsewhere = Project(project.path.parent / "elsewhere")
    elsewhere.write(files)
    elsewhere.git("add", "--force", *files)
    elsewhere.commit("Theirs")
    project.git("worktree", "remove", "../elsewhere")


def _follow_fix(project, *command, code, finding=None):
    findings = project.harness(*command, "--json", code=code).findings
    assert finding is None or list(findings) == [finding]
    project.run(next(iter(findings.values()))["fix"])


def _landed(project):
    names = project.git("show", "--name-only", "--format=", "main").split()
    return [name for name in names if not name.startswith(".harness/")]


@pytest.mark.parametrize(
    ("leaving", "code"), [("git switch -q main", 3), ("git reset -q --hard main && git switch -qc other", 1)]
)
def test_a_run_commits_nothing_where_its_agent_has_switched_to(project, leaving, code):
    agent = f'[agents.mine]\ncommand = ["sh", "-c", "{leaving}; echo VALUE = 2 > src/app.py"]\n'
    project.write({".harness/config.toml": project.read(".harness/config.toml") + agent})
    before = project.commit()
    project.start(check=["git grep -q 2 src/app.py"])
    assert "switch --merge harness/" in project.harness("run", "--agent", "mine", code=code).text
    assert project.git("rev-parse", "main") == project.git("rev-parse", "HEAD") == before


def test_a_copy_of_the_repository_leaves_the_original_alone(project, tmp_path):
    work, before = project.start(worktree=True), project.git("rev-parse", "main")
    work.write(TWO)
    copy = Project(shutil.copytree(project.path, tmp_path / "copy"))
    assert "not started here" in copy.harness("finish", work.task, code=1).err
    assert project.git("rev-parse", "main") == before and work.read("src/app.py") == TWO["src/app.py"]


@pytest.mark.slow
def test_a_moved_repository_keeps_its_tasks(project, tmp_path):
    here = project.start("In place").task
    project.git("switch", "--quiet", "--create", "mine")
    work = project.start("Beside", worktree=True)
    moved = Project(project.path.rename(tmp_path / "moved"))
    assert "git worktree repair" in work.harness("status", code=2).err
    _follow_fix(moved, "list", code=2)
    assert [each.harness("status", "--json").json["id"] for each in (moved, work)] == [here, work.task]


def test_a_sparse_checkout_is_told_what_it_lacks(project):
    project.git("sparse-checkout", "set", "src")
    _follow_fix(project, "status", code=2)
    project.harness("status")


@pytest.mark.slow
def test_rollback_keeps_what_came_from_the_target(project):
    project.start()
    project.write(TWO)
    project.harness("snapshot")
    project.write({"src/app.py": "BROKEN\n"})
    _on_main(project, {"src/other.py": "OTHER = 2\n"})
    project.harness("sync")
    project.harness("rollback", "--yes")
    project.harness("finish")
    assert _landed(project) == ["src/app.py"] and project.read("src/app.py") == TWO["src/app.py"]


@pytest.mark.slow
def test_abandoned_work_comes_back_on_top_of_a_newer_target(project):
    project.start()
    project.write(TWO)
    hint = project.harness("abandon", "--discard", "--json").json["notices"][0].partition(": ")[2]
    project.write({"src/other.py": "OTHER = 2\n"})
    project.commit()
    project.run(f"{hint} --yes")
    assert project.git("status", "--short") == "M src/app.py"


@pytest.mark.parametrize("waived", [False, True])
def test_a_commit_that_the_target_dropped_returns_only_by_a_persons_word(project, waived):
    project.write({".harness/config.toml": 'version = 1\n[agents.mine]\ncommand = ["false"]\n'})
    project.commit()
    project.harness("approve", project.plan())
    project.write({"src/oops.py": "OOPS = 1\n"})
    project.commit("Oops")
    project.harness("start")
    project.write(TWO)
    project.git("branch", "--force", "main", "main~")
    _on_main(project, {"README.md": "Newer\n"})
    for command in (["check"], ["sync"], ["run", "--agent", "mine"]):
        assert "Oops" in project.harness(*command, code=3).text
    project.git("merge", "--quiet", "--no-commit", "main")
    project.write({"src/app.py": "VALUE = 3\n"})  # only the merge commit holds this
    project.commit()
    if waived:
        project.harness("waive", "base", "--reason", "It belongs here")
    else:
        _follow_fix(project, "finish", code=3, finding="base")
    project.harness("finish")
    assert _landed(project) == ["src/app.py", "src/oops.py"][: 1 + waived]
    assert project.read("src/app.py") == "VALUE = 3\n"


@pytest.mark.slow
def test_a_reworded_commit_of_the_target_needs_no_person(project):
    project.write({"README.md": "Newer\n"})
    project.commit()
    work = project.start(worktree=True)
    work.write(TWO)
    project.git("commit", "--quiet", "--amend", "--message", "Better words")
    assert work.harness("status", "--json").json["changed"] == ["src/app.py"]
    work.harness("finish")
    assert _landed(project) == ["src/app.py"]


@pytest.mark.parametrize("resolved", [False, True])
@pytest.mark.slow
def test_rollback_past_a_conflict_takes_nothing_from_the_target(project, resolved):
    project.start()
    project.write(TWO)
    project.harness("snapshot")
    _on_main(project, {"src/app.py": "VALUE = 3\n", "src/new.py": "NEW = 1\n"})
    project.harness("sync", code=1)
    project.write({"src/app.py": "VALUE = 5\n"})
    if resolved:
        project.commit()
    assert project.harness("rollback", "--yes", "--json").json["conflicts"] == ["src/app.py"]
    assert "VALUE = 3" in project.read("src/app.py") and project.read("src/new.py")
    assert "conflict-markers" in project.harness("check", "--json", code=1).findings


@pytest.mark.parametrize(("worktree", "remote"), [(False, "origin"), (True, "upstream")])
@pytest.mark.slow
def test_commits_pulled_past_the_local_target_are_not_the_tasks(project, tmp_path, worktree, remote):
    project.git("clone", "--quiet", "--origin", remote, ".", tmp_path / "clone")
    clone = Project((tmp_path / "clone").resolve())
    work = clone.start(worktree=worktree)
    work.write(TWO)
    work.commit()
    project.write({"README.md": "Newer\n", "src/other.py": "OTHER = 2\n"})
    project.commit()
    work.git("pull", "--quiet", "--rebase", remote, "main")
    _follow_fix(work, "restore", code=3, finding="base")
    work.harness("finish")
    assert _landed(clone) == ["src/app.py"]


def test_a_link_to_a_file_that_does_not_land_is_refused(project):
    project.start()
    project.write({"src/impl.local": "VALUE = 2\n"})
    (project.path / "src/impl.py").symlink_to(project.path / "src/impl.local")
    assert list(project.harness("finish", "--json", code=1).findings) == ["symlink"]
    (project.path / "src/impl.py").unlink()
    (project.path / "src/impl.py").symlink_to("../README.md")
    (project.path / "src/dangling").symlink_to("../../nowhere")
    project.harness("finish")


@pytest.mark.slow
def test_sync_and_start_do_not_overwrite_an_ignored_file(project):
    project.start()
    project.write({"my.local": "Precious\n"})
    _on_main(project, {"my.local": "Theirs\n"})
    assert "my.local" in project.harness("sync", code=1).err
    project.git("switch", "--quiet", "--create", "older", "main~")
    project.harness("approve", later := project.plan("Later"))
    project.harness("start", later, "--from", "main", code=1)
    assert project.read("my.local") == "Precious\n"


def test_an_ignored_file_alone_in_its_folder_outlives_the_worktree(project):
    work = project.start(worktree=True)
    work.write({**TWO, "src/cfg/my.local": "Precious\n", ".venv/.gitignore": "*\n", ".venv/pyvenv.cfg": ""})
    project.harness("finish", work.task)
    kept = project.path / ".harness/logs/kept" / work.task
    assert [file.relative_to(kept).as_posix() for file in kept.rglob("*.*")] == ["src/cfg/my.local"]


def test_restore_leaves_the_files_that_a_stray_edit_stopped_ignoring(project):
    project.write({"my.local": "Precious\n"})
    project.start()
    project.write({".gitignore": "", "README.md": "Stray\n"})
    assert project.harness("restore", "--json").json["restored"] == [".gitignore", "README.md"]
    assert project.read("my.local") == "Precious\n"


@pytest.mark.slow
def test_a_person_moves_a_task_to_its_renamed_target(project):
    work = project.start(worktree=True)
    work.write(TWO)
    project.git("branch", "--move", "main", "trunk")
    assert "set `target`" in work.harness("check", code=2).err
    project.write({".harness/config.toml": project.read(".harness/config.toml").replace("main", "trunk")})
    project.commit()
    _follow_fix(work, "check", code=2)
    work.harness("finish")
    assert project.git("show", "trunk:src/app.py") == "VALUE = 2"


def test_work_on_another_branch_is_led_to_its_pull_request(project):
    project.write({".harness/config.toml": 'version = 1\nland = "pr"\n'})
    project.commit()
    task = project.start().task
    project.git("switch", "--quiet", "--create", "mine")
    project.write(TWO)
    project.commit()
    _follow_fix(project, "finish", code=1)
    assert project.harness("finish", "--json").json["branch"] == f"harness/{task}"


@pytest.mark.slow
def test_a_branch_that_outlives_its_finish_does_not_land_again(project):
    task = project.start().task
    project.write({"src/more.py": "MORE = 1\n"})
    project.commit()
    project.git("switch", "--quiet", "--create", "other", "HEAD~")
    project.write(TWO)
    assert "is kept" in project.harness("finish").out
    project.git("switch", "--quiet", f"harness/{task}")
    assert project.harness("status", "--json").json["state"] == "completed"
    assert list(project.harness("finish", "--json", code=1).findings) == ["unmerged"]


def test_switching_to_the_target_during_a_finish_leaves_nothing_staged(project):
    project.start(check=[f"git -C {project.path.as_posix()} switch --quiet main"])
    project.write(TWO)
    project.harness("finish")
    assert project.git("status", "--short") == "" and _landed(project) == ["src/app.py"]


@pytest.mark.slow
def test_an_abandoned_task_does_not_end_another_that_waits_for_its_merge(project):
    project.write({".harness/config.toml": 'version = 1\nland = "pr"\n'})
    project.commit()
    project.harness("abandon", project.plan("Dropped"))
    project.start()
    project.write(TWO)
    project.harness("finish")
    state = project.harness("status", "--json").json
    assert (state["state"], state["next"]) == ("running", "harness ship")


def test_sync_fetches_a_target_that_is_on_a_remote(project, tmp_path):
    project.write({".harness/config.toml": 'version = 1\nland = "pr"\n'})
    project.commit()
    project.git("clone", "--quiet", ".", tmp_path / "clone")
    work = Project(tmp_path / "clone").start()
    project.write({"src/other.py": "OTHER = 2\n"})
    project.commit()
    work.harness("sync")
    assert work.read("src/other.py") == "OTHER = 2\n"


@pytest.mark.parametrize("ahead", [["local"], ["remote"], ["local", "remote"]])
@pytest.mark.slow
def test_a_task_that_was_tested_against_the_remote_lands_on_the_local_target(project, tmp_path, ahead):
    project.git("clone", "--quiet", ".", tmp_path / "clone")
    clone = Project((tmp_path / "clone").resolve())
    work = clone.start(worktree=True)
    work.write(TWO)
    work.harness("ship")
    for name in ahead:
        side = clone if name == "local" else project
        side.write({f"{name}.txt": "More\n"})
        side.commit()
    clone.git("fetch", "--quiet")
    if len(ahead) == 2:
        _follow_fix(work, "finish", code=1, finding="merge")
    work.harness("finish")
    assert _landed(clone) == ["src/app.py"] and all(clone.read(f"{name}.txt") for name in ahead)


def _start_on_a_dropped_commit(project):
    project.write({"src/oops.py": "OOPS = 1\n"})
    project.commit("Oops")
    project.start()
    project.write(TWO)
    project.git("branch", "--force", "main", "main~")


def _reword_main(project):
    project.git("branch", "-f", "main", project.git("commit-tree", "-p", "main~", "-m", "New", "main^{tree}"))


@pytest.mark.slow
def test_rebasing_a_blocked_task_leaves_out_a_dropped_commit(project):
    project.write({".harness/config.toml": 'version = 1\n[agents.mine]\ncommand = ["true"]\n'})
    project.write({"src/oops.py": ""})
    project.commit()
    project.write({"src/oops.py": "OOPS = 1\n"})
    project.commit("Oops")
    project.start(check=["exit 1"])
    project.harness("run", "--agent", "mine", code=1)
    project.git("branch", "--force", "main", "main~")
    project.harness("sync", code=3)
    project.harness("sync", "--rebase")
    assert not project.read("src/oops.py")


def test_the_commit_that_was_cloned_can_be_dropped_too(project, tmp_path):
    project.write({".harness/config.toml": 'version = 1\nland = "pr"\n'})
    project.commit()
    project.write({"src/oops.py": "OOPS = 1\n"})
    project.commit("Oops")
    project.git("clone", "--quiet", ".", tmp_path / "clone")
    work = Project(tmp_path / "clone").start()
    project.git("reset", "--quiet", "--hard", "HEAD~")
    assert "Oops" in work.harness("sync", code=3).text


def test_rollback_does_not_bring_a_dropped_commit_back(project):
    _start_on_a_dropped_commit(project)
    project.harness("sync", "--rebase")
    project.write({"src/app.py": "VALUE = 9\n"})
    project.harness("rollback", "--yes")
    project.harness("finish")
    assert _landed(project) == ["src/app.py"] and project.read("src/app.py") == TWO["src/app.py"]


def test_a_rebase_keeps_an_ignored_file_that_a_dropped_commit_untracked(project):
    project.write({"my.local": "Shared\n"})
    project.git("add", "--force", "my.local")
    project.commit()
    project.git("rm", "--quiet", "--cached", "my.local")
    project.commit()
    project.write({"my.local": "Mine\n"})
    project.start()
    project.git("branch", "--force", "main", "main~")
    project.harness("sync", "--rebase", code=1)
    assert project.read("my.local") == "Mine\n"


@pytest.mark.slow
def test_a_rebase_holds_open_a_conflict_that_has_no_markers(project):
    project.start()
    project.write({**TWO, "src/logo.bin": "\0ours"})
    _on_main(project, {"src/logo.bin": "\0theirs"})
    project.harness("sync", "--rebase", code=1)
    project.harness("finish", code=1)
    project.write({"src/logo.bin": "\0both"})
    project.harness("finish")
    assert _landed(project) == ["src/app.py", "src/logo.bin"]


@pytest.mark.slow
def test_the_users_edit_on_a_reworded_commit_stays_theirs(project):
    project.write({"README.md": "Newer\n"})
    project.commit()
    project.write({"README.md": "Newer\nMine\n"})
    project.start()
    project.write(TWO)
    _reword_main(project)
    project.harness("sync")
    project.harness("finish")
    assert _landed(project) == ["src/app.py"] and project.read("README.md") == "Newer\nMine\n"


def test_a_run_spends_nothing_on_a_dropped_commit(project):
    project.write({".harness/config.toml": 'version = 1\n[agents.mine]\ncommand = ["true"]\n'})
    project.commit()
    _start_on_a_dropped_commit(project)
    assert "harness sync --rebase" in project.harness("run", "--agent", "mine", code=3).text


def test_sync_fetches_from_the_targets_own_upstream(project, tmp_path):
    project.write({".harness/config.toml": 'version = 1\nland = "pr"\n'})
    project.commit()
    project.git("clone", "--quiet", "--origin", "upstream", ".", tmp_path / "clone")
    work = Project(tmp_path / "clone").start()
    project.write({"src/other.py": "OTHER = 2\n"})
    project.commit()
    work.harness("sync")
    assert work.read("src/other.py") == "OTHER = 2\n"


def test_restore_on_a_halted_task_does_not_take_the_targets_commits_for_strays(project):
    project.write({"README.md": "Newer\n"})
    project.commit()
    task = project.start().task
    project.git("branch", "--force", "main", "main~")
    halt = '{"record": "halt", "version": 1, "at": "2999-01-01", "state": "blocked", "reason": "Stuck"}'
    project.write({f".harness/tasks/{task}/halt-stuck.json": halt})
    assert list(project.harness("restore", "--json", code=3).findings) == ["base"]
    assert project.read("README.md") == "Newer\n"
