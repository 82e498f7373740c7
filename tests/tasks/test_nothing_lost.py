"""Work that lies where a diff does not look."""

import os
import subprocess

import pytest

pytestmark = pytest.mark.medium

TWO = {"src/app.py": "VALUE = 2\n"}


@pytest.mark.parametrize("worktree", [False, True])
@pytest.mark.parametrize("ending", [["finish"], ["abandon", "--discard"]])
def test_other_drafts_and_the_users_edits_outlive_a_commit_of_everything(project, worktree, ending):
    project.write({"README.md": "Mine\n"})
    work = project.start(worktree=worktree)
    later = work.plan("Later")
    work.harness("approve", later)
    work.write(TWO)
    work.commit()
    project.harness(*ending, work.task)
    assert [(t["id"], t["state"]) for t in project.harness("list", "--json").json["tasks"]] == [
        (later, "approved")
    ]
    assert project.git("status", "--short").splitlines() == ["M README.md", "?? .harness/tasks/"]


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
@pytest.mark.slow
def test_an_edit_that_git_is_told_to_overlook_is_still_an_edit(project, flag):
    work = project.start(worktree=True)
    work.git("update-index", flag, "src/app.py", "README.md")
    work.write({**TWO, "README.md": "Hidden\n"})
    assert list(work.harness("check", "--json", code=1).findings) == ["scope", "overlooked"]
    work.harness("restore")
    assert list(work.harness("check", "--json", code=3).findings) == ["overlooked"]
    work.harness("waive", "overlooked", "--reason", "It is meant to land")
    project.git("update-index", flag, "src/app.py")
    project.write({"src/app.py": "MINE = 1\n"})
    assert "src/app.py" in work.harness("finish", code=1).err
    project.write({"src/app.py": "VALUE = 1\n"})
    work.harness("finish")
    assert project.git("show", "main:src/app.py") == "VALUE = 2"


def test_a_sparse_checkout_lands_without_deleting_what_it_leaves_out(project):
    project.write({"docs/page.md": "Text\n"})
    project.commit()
    project.git("sparse-checkout", "set", "src", ".harness")
    project.start()
    project.write(TWO)
    project.harness("finish")
    assert project.git("show", "main:docs/page.md") == "Text"


@pytest.mark.slow
def test_nothing_lands_on_a_target_that_is_being_rebased(project):
    work = project.start(worktree=True)
    work.write(TWO)
    project.commit()
    project.git("rebase", "--exec", "false", "HEAD~1", code=1)
    assert "rebase of main" in work.harness("finish", code=1).err
    project.git("rebase", "--abort")
    work.harness("finish")


@pytest.mark.parametrize("path", ["src/lib", "stray"])
@pytest.mark.slow
def test_the_fixes_for_a_nested_repository_lead_to_a_merge(project, path):
    work = project.start(worktree=True)
    work.write({**TWO, f"{path}/code.py": "CODE = 1\n"})
    work.git("init", "--quiet", path)
    for _ in range(2):  # first it has no commit; then its files would not land
        work.run(work.harness("finish", "--json", code=1).json["findings"][0]["fix"])
    work.harness("finish")
    assert (project.path / path / "code.py").exists() == path.startswith("src")
    assert list(project.path.glob(f".harness/logs/restored/*/{path}/.git/HEAD"))


def test_conflict_markers_do_not_land(project):
    work = project.start(worktree=True)
    work.write(TWO)
    project.write({"src/app.py": "VALUE = 3\n"})
    project.commit()
    work.harness("sync", code=1)
    work.commit()
    assert list(work.harness("finish", "--json", code=1).findings) == ["conflict-markers"]


@pytest.mark.parametrize("start", ["VALUE = ", "\0"])
@pytest.mark.slow
def test_the_fix_of_a_conflict_commits_only_its_resolution(project, start):
    project.write({"README.md": "Mine\n"})
    work = project.start()
    work.write({"src/app.py": f"{start}2\n"})
    work.git("worktree", "add", "--quiet", "../other", "main")
    (work.path / "../other/src/app.py").write_text(f"{start}3\n")
    work.git("-C", "../other", "commit", "--quiet", "--all", "--message", "Theirs")
    fixes = [work.harness(each, "--json", code=1).json["findings"][0]["fix"] for each in ("sync", "finish")]
    head = work.git("rev-parse", "HEAD")
    for fix in fixes:
        assert "src/app.py" in work.run(fix, code=1).text
    assert work.git("rev-parse", "HEAD") == head
    work.write({"src/app.py": "VALUE = 5\n"})
    work.run(fixes[0])
    assert work.git("rev-parse", "HEAD^2") == work.git("rev-parse", "main")
    assert work.git("show", "HEAD:src/app.py") == "VALUE = 5"
    assert work.git("status", "--porcelain") == "M README.md"


def test_the_memory_folder_carries_neither_code_nor_secrets(project):
    project.start()
    token = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
    project.write({**TWO, ".harness/memory/run.py": "", ".harness/memory/key.md": f"Use {token}\n"})
    found = project.harness("finish", "--json", code=1).findings
    assert sorted(name.partition(":")[0] for name in found) == ["scope", "secret"]


@pytest.mark.slow
def test_fixes_work_from_another_checkout(project):
    work = project.start(worktree=True)
    work.write({**TWO, "README.md": "Stray\n"})
    project.run(project.harness("check", work.task, "--json", code=1).findings["scope"]["fix"])
    for _ in ("check", "finish"):
        project.run(project.harness("status", work.task, "--json").json["next"])
    assert project.read("src/app.py") == "VALUE = 2\n"


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="no named pipes here")
def test_a_pipe_named_as_the_output_is_written_to_and_not_replaced(project, tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    with (tmp_path / "page").open("wb") as page, subprocess.Popen(["cat", pipe], stdout=page) as reader:
        project.harness("report", "--output", pipe)
        if not pipe.is_fifo():
            reader.kill()
    assert pipe.is_fifo() and "</html>" in (tmp_path / "page").read_text(encoding="utf-8")


@pytest.mark.parametrize("ending", [["finish"], ["abandon", "--discard"]])
def test_edits_that_only_the_index_holds_are_kept(project, ending):
    project.write({"README.md": "Staged\n", "draft.md": "Staged\n"})
    project.run("git add README.md draft.md && rm draft.md && git restore --source=HEAD README.md")
    project.start().write(TWO)
    project.harness("sync", "--rebase")
    assert "README.md, draft.md" in project.harness(*ending).text.replace(" and ", ", ")
    assert [each.read_text() for each in project.path.glob(".harness/logs/kept/*/*.md")] == ["Staged\n"] * 2


def test_a_rebase_leaves_a_partly_staged_file_as_it_was_and_git_sound(project):
    project.write({"README.md": "Staged\n"})
    project.git("add", "README.md")
    project.write({"README.md": "Later\n"})
    project.start().write(TWO)
    project.harness("sync", "--rebase")
    assert (project.git("show", ":README.md"), project.read("README.md")) == ("Staged", "Later\n")
    project.git("fsck")
