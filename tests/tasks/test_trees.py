"""Our quick ways to take and edit trees, held against git's own."""

import os
import random
import shutil

import pytest

from harness.git import repo as git
from harness.git import trees, worktree
from harness.git.repo import Repo
from support.project import Project

pytestmark = pytest.mark.medium

NAMES = ("a", "b c", "é", "d/a", "d/e/f", "ignored")


def _disturb(project, chance, hiding):
    path = project.path / chance.choice((*NAMES, "d"))
    actions = ["write", "write", "delete", "link", "mode", "stage", "unstage", "intend"]
    action = chance.choice([*actions, "hide"] if hiding else actions)
    if action in ("stage", "unstage", "intend"):
        command = {"stage": ["add"], "unstage": ["rm", "-r", "--cached"], "intend": ["add", "-N"]}[action]
        project.git(*command, "--", path, code=None)
    elif action == "hide":
        project.git("update-index", chance.choice(["--assume-unchanged", "--skip-worktree"]), path, code=None)
    elif action == "mode":
        if path.is_file():
            path.chmod(0o755)
    elif not any(folder.is_symlink() or folder.is_file() for folder in path.parents):
        shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink(missing_ok=True)
        path.parent.mkdir(parents=True, exist_ok=True)
        if action == "write":
            path.write_bytes(chance.choice([b"one\n", b"one\r\n", b"two\n", b""]))
        elif action == "link":
            path.symlink_to("elsewhere")


def _added_by_git(project, index):
    shutil.copy2(project.path / ".git/index", index)
    env = {"GIT_INDEX_FILE": str(index)}
    rows = project.git("ls-files", "-v", "-z", env=env).split("\0")[:-1]
    there = [row[2:] for row in rows if row[0] not in "sS" or os.path.lexists(project.path / row[2:])]
    for option in ("--no-assume-unchanged", "--no-skip-worktree"):
        project.git("update-index", option, "--", *there, env=env)
    project.git("add", "--all", env=env)
    return project.git("write-tree", env=env)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("hiding", [False, True])
def test_the_snapshot_and_the_quick_diff_agree_with_git(make_project, tmp_path, seed, hiding):
    project = make_project(
        {**dict.fromkeys(NAMES, "one\n"), ".gitignore": "ignored\n", ".gitattributes": "* text=auto\n"}
    )
    chance, repo = random.Random(seed), Repo.at(project.path)
    for _ in range(25):
        _disturb(project, chance, hiding)
        quick, tree = worktree.changes_since(repo, "HEAD"), worktree.snapshot(repo)
        assert tree == _added_by_git(project, tmp_path / "index")
        assert quick == trees.diff(repo, "HEAD", tree)


@pytest.mark.parametrize("algorithm", ["sha1", "sha256"])
def test_an_edited_tree_is_the_one_that_git_would_write(tmp_path, algorithm):
    project = Project(tmp_path)
    project.git("init", "--quiet", f"--object-format={algorithm}")
    chance, repo, env = random.Random(1), Repo.at(tmp_path), {"GIT_INDEX_FILE": str(tmp_path / "index")}
    blob, tree = trees.store(repo, b"text").id, repo.git("write-tree", env=env)
    choices = [None, None, *(trees.Entry(mode, blob) for mode in ("100644", "100755", "120000"))]
    choices.append(trees.Entry(trees.SUBMODULE, "1" * len(blob)))
    for _ in range(60):
        changes = {}
        for _ in range(chance.randint(1, 4)):
            path = "/".join(chance.choices(["a", "a.b", "a0", "é", "x\ny"], k=chance.randint(1, 3)))
            nested = (
                f"{path}/".startswith(f"{p}/") or p.startswith(f"{path}/") for p in changes if changes[p]
            )
            changes[path] = None if any(nested) else chance.choice(choices)
        tree = trees.edit(repo, tree, changes)
        repo.git(
            "update-index", "-z", "--index-info", stdin=worktree.index_info(changes.items(), repo), env=env
        )
        assert tree == repo.git("write-tree", env=env)


def test_a_stalled_remote_is_given_up_on(project, monkeypatch):
    monkeypatch.setattr(git, "REMOTE_SECONDS", 1)
    done = git.call(project.path, "ls-remote", "--upload-pack", "read -r line #", ".")
    assert (done.returncode, done.stderr) == (1, b"no answer in 1 seconds")


def test_a_digest_stays_as_it_is_in_existing_records():
    file = trees.FileChange('café 😀/\udcff\n"', None, trees.Entry("100644", "abc"))
    assert trees.digest("base", (file,), {"b": 1.5, "a": [True, None], 3: b"x"}) == "3ee333c351f753306bf0768e"
