"""The quick diff that `status` and the stop hook use must name the same code as the snapshot of `check`."""

import random
import shutil

import pytest

from harness import trees
from harness.git import Repo

NAMES = ("a", "b c", "é", "d/a", "d/e/f", "ignored")


def _disturb(project, chance):
    path = project.path / chance.choice((*NAMES, "d"))
    action = chance.choice(["write", "write", "delete", "link", "mode", "stage", "unstage", "intend", "hide"])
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


@pytest.mark.parametrize("seed", range(4))
def test_the_quick_diff_agrees_with_the_snapshot(make_project, seed):
    project = make_project(
        {**dict.fromkeys(NAMES, "one\n"), ".gitignore": "ignored\n", ".gitattributes": "* text=auto\n"}
    )
    chance, repo = random.Random(seed), Repo.at(project.path)
    for _ in range(25):
        _disturb(project, chance)
        assert trees.diff_work_tree(repo, "HEAD") == trees.diff(repo, "HEAD", trees.snapshot(repo))
