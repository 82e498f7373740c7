"""Following a `Fix:` gets somewhere, and discards nothing on the way."""

import re
import shutil

import pytest

from support.project import Project

TWO = {"src/app.py": "VALUE = 2\n"}


def _fix(project, *command):
    ran = project.harness(*command, "--json", code=None)
    assert ran.code, ran.text
    return ran.json["findings"][0]["fix"]


@pytest.fixture
def clone(project, tmp_path):
    project.git("clone", "--quiet", ".", tmp_path / "clone")
    return Project((tmp_path / "clone").resolve())


@pytest.mark.parametrize("options", [[], ["--rebase"]])
@pytest.mark.parametrize(("ours", "theirs"), [("\0ours", "\0theirs"), ("\0ours", None), (None, "\0theirs")])
@pytest.mark.slow
def test_a_conflict_that_git_cannot_mark_lands_only_once_a_side_is_chosen(project, options, ours, theirs):
    project.write({"src/logo.bin": "\0base"})
    project.commit()
    work = project.start(worktree=True)
    work.write({**TWO, "src/logo.bin": ours})
    project.write({"src/logo.bin": theirs})
    project.commit()
    fix = _fix(work, "sync", *options)
    assert "src/logo.bin" in work.run(fix, code=1).text
    assert list(work.harness("finish", "--json", code=1).findings) == [
        "conflict-markers" if options else "git"
    ]
    work.run(re.findall(r"git restore .+", work.read("src/logo.bin"))[1])
    work.run(fix)
    work.harness("finish")
    assert project.git("show", "main:src/logo.bin", code=None) == (theirs or "")


def test_the_fix_for_the_users_own_merge_picks_no_side(project):
    work = project.start(worktree=True)
    for place, content in ((work, "\0ours"), (project, "\0theirs")):
        place.write({"src/logo.bin": content})
        place.commit()
    work.git("merge", "main", code=1)
    assert work.run(_fix(work, "finish"), code=None).code


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
@pytest.mark.slow
def test_an_overlooked_edit_that_is_in_the_way_gets_stashed(project, flag):
    work = project.start(worktree=True)
    work.write(TWO)
    project.git("update-index", flag, "src/app.py")
    project.write({"src/app.py": "MINE = 1\n"})
    project.run(_fix(work, "finish"))
    work.harness("finish")
    assert project.git("show", "stash:src/app.py") == "MINE = 1"


@pytest.mark.parametrize("deleted", [".", ".git"])
@pytest.mark.slow
def test_one_fix_brings_back_a_worktree_that_was_deleted_by_hand(project, deleted):
    work = project.start(worktree=True)
    work.write(TWO)
    work.commit()
    work.write({"mine.txt": "Mine\n"})
    shutil.rmtree(work.path) if deleted == "." else work.write({".git": None})
    project.run(_fix(project, "finish", work.task))
    project.harness("finish", work.task)
    assert project.read("src/app.py") == TWO["src/app.py"]
    assert bool(list(project.path.glob(".harness/logs/kept/**/mine.txt"))) == (deleted == ".git")


@pytest.mark.slow
def test_ship_gets_past_an_unpushed_commit_outside_the_scope(clone):
    clone.write({"NOTES.txt": "Mine\n"})
    clone.commit()
    work = clone.start()
    work.write(TWO)
    work.run(_fix(work, "ship"))
    work.harness("ship")
    assert not clone.git("ls-tree", f"origin/harness/{work.task}", "NOTES.txt")


@pytest.mark.medium
def test_sync_takes_in_the_remote_that_ship_conflicted_with(project, clone):
    clone.start().write(TWO)
    project.write({"src/app.py": "VALUE = 3\n"})
    project.commit()
    assert "src/app.py" in clone.run(_fix(clone, "ship"), code=1).err


@pytest.mark.slow
def test_sync_takes_in_the_local_target_that_finish_conflicted_with(clone):
    work = clone.start(worktree=True)
    work.write(TWO)
    work.harness("ship")
    clone.write({"src/app.py": "VALUE = 3\n"})
    clone.commit()
    assert "src/app.py" in work.run(_fix(work, "finish"), code=1).err


@pytest.mark.slow
def test_a_refused_ship_hides_no_file_from_status(clone):
    clone.write({"src/unpushed.py": ""})
    clone.commit()
    clone.start().write({**TWO, "src/unpushed.py": None})
    clone.harness("ship", code=3)
    assert clone.harness("status", "--json").json["changed"] == ["src/app.py", "src/unpushed.py"]
    clone.harness("finish")
