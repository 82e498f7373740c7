"""Files that no commit holds, when their folder or worktree goes."""

import shutil

import pytest

from support.project import Project

TWO = {"src/app.py": "VALUE = 2\n"}


@pytest.fixture
def project(project):
    project.write({".gitignore": "*.db\ndata/\nlib/\ndeps/\n__pycache__/\n", "conf": "A file\n"})
    project.commit()
    return project


def _kept(project):
    """The text of each file that was set aside, by its path in the checkout."""
    logs = project.path / ".harness/logs"
    folders = [*logs.glob("kept/*"), *logs.glob("restored/*")]
    found = ((file, folder) for folder in folders for file in folder.rglob("*") if file.is_file())
    return {file.relative_to(folder).as_posix(): file.read_text() for file, folder in found}


@pytest.mark.parametrize("ending", [["finish"], ["abandon", "--discard"]])
@pytest.mark.medium
def test_ignored_folders_outlive_their_worktree(project, ending):
    work = project.start(worktree=True)
    own = {"data/labels.csv": "By hand\n", "notes/.gitignore": "*\n", "notes/plan.txt": "Mine\n"}
    work.write({**TWO, **own, "src/__pycache__/app.pyc": ""})
    assert f"kept/{work.task}" in project.harness(*ending, work.task).out.replace("\\", "/")
    assert _kept(project) == own


@pytest.mark.slow
def test_only_what_setup_made_goes_without_a_copy(project):
    script = "import os\nos.mkdir('deps')\nopen('deps/plain', 'w')\nopen('deps/patched', 'w')\n"
    project.write({".harness/config.toml": 'version = 1\nsetup = "python make.py"\n', "make.py": script})
    project.commit()
    work = project.start(worktree=True, scope=["**"])
    work.write(TWO)
    assert "deps" not in work.harness("check").out
    own = {"deps/patched": "Mended\n", "deps/added": "Mine\n"}
    work.write(own)
    project.harness("finish", work.task)
    assert _kept(project) == own


@pytest.mark.medium
def test_an_ignored_repository_is_kept_whole(project):
    work = project.start(worktree=True)
    work.write(TWO)
    Project.create(work.path / "data/clone", {"file": "Text\n"})
    project.harness("finish", work.task)
    clone = Project(project.path / ".harness/logs/kept" / work.task / "data/clone")
    assert clone.git("show", "HEAD:file") == "Text"


@pytest.mark.medium
def test_check_names_a_new_ignored_file_in_the_scope(project):
    project.write({"src/old.db": "From before\n"})
    project.start()
    project.write({**TWO, "src/lib/helper.py": "", "elsewhere.db": "", "src/__pycache__/app.pyc": ""})
    assert "Git ignores src/lib/, which" in project.harness("check").out


@pytest.mark.parametrize("command", [["restore"], ["rollback", "--yes"], ["abandon", "--discard"]])
@pytest.mark.medium
def test_ignored_files_outlive_a_folder_that_becomes_a_file_again(project, command):
    project.start()
    project.harness("snapshot")
    project.write({"conf": None})
    project.write({"conf/work.db": "Only copy\n"})
    assert ".harness" in project.harness(*command).text
    assert (project.read("conf"), _kept(project)) == ("A file\n", {"conf/work.db": "Only copy\n"})


@pytest.mark.medium
def test_restore_deletes_nothing_behind_a_link(project, tmp_path):
    project.write({"docs/page.md": "Text\n"})
    project.commit()
    project.start()
    shutil.move(project.path / "docs", tmp_path / "docs")
    (project.path / "docs").symlink_to(tmp_path / "docs")
    project.harness("restore")
    assert project.read("docs/page.md") == (tmp_path / "docs/page.md").read_text() == "Text\n"


@pytest.mark.slow
def test_another_sessions_worktree_is_no_part_of_the_task(project):
    project.start()
    project.git("worktree", "add", "--quiet", ".claude/worktrees/other", "-b", "other")
    other = Project(project.path / ".claude/worktrees/other")
    other.write({"notes.txt": "Draft\n"})
    project.write(TWO)
    assert project.harness("restore", "--json").json["restored"] == []
    project.harness("finish")
    assert other.git("status", "--short", "--branch").splitlines() == ["## other", "?? notes.txt"]
    assert not project.git("ls-tree", "main", ".claude")


@pytest.mark.slow
def test_a_worktree_inside_the_tasks_is_moved_out_first(project):
    work = project.start(worktree=True)
    work.git("worktree", "add", "--quiet", "data/other", "-b", "other")
    work.write({**TWO, "data/other/notes.txt": "Draft\n"})
    project.run(project.harness("finish", work.task, "--json", code=1).findings["worktree"]["fix"])
    project.harness("finish", work.task)
    assert Project(project.path.with_name("repo-other")).git("status", "--short") == "?? notes.txt"


@pytest.mark.parametrize("started", [False, True])
def test_a_file_beside_the_spec_outlives_its_task(project, started):
    task = project.plan()
    project.write({f".harness/tasks/{task}/sketch.txt": "Mine\n"})
    if started:
        project.harness("approve", task)
        project.harness("start", task, "--worktree")
    project.harness("abandon", task)
    assert _kept(project) == {"sketch.txt": "Mine\n"}


@pytest.mark.medium
def test_abandoning_saves_the_lane_of_an_interrupted_run(project):
    task = project.start().task
    lane = Project(project.path.with_name(f"repo-{task}.lane-S1"))
    project.git("worktree", "add", "--quiet", "--detach", lane.path)
    lane.write({**TWO, "work.db": "Only copy\n"})
    hint = project.harness("abandon", "--json").json["notices"][0].partition(": ")[2]
    project.run(f"{hint} --yes")
    assert not lane.path.exists()
    assert (project.read("src/app.py"), _kept(project)) == (TWO["src/app.py"], {"work.db": "Only copy\n"})


@pytest.mark.parametrize("hidden", [False, True])
@pytest.mark.slow
def test_an_env_file_that_no_rule_ignores_stays_out_of_git(project, hidden):
    work = project.start(worktree=True)
    work.write({**TWO, "src/.env": "WORD=private\n"})
    if hidden:  # which makes the harness stage the files in another way
        work.git("update-index", "--assume-unchanged", "README.md")
    blob = work.git("hash-object", "src/.env")
    assert "src/.env may hold secrets" in work.harness("check").text
    for command in ("snapshot", "sync", "finish"):
        work.harness(command)
    project.git("cat-file", "-e", blob, code=1)
    assert _kept(project) == {"src/.env": "WORD=private\n"}


def test_an_env_file_that_was_added_is_part_of_the_work(project):
    project.start()
    project.write({"src/.env": "MODE=plain\n"})
    project.git("add", "src/.env")
    assert project.harness("status", "--json").json["changed"] == ["src/.env"]
