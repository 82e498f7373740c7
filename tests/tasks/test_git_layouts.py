"""Bare clones, reftable, content filters and a git that is too old."""

import os
import shutil
import subprocess
import sys

import pytest

from harness.locate import find_checkout
from support.events import Session
from support.project import Project

TWO = {"src/app.py": "VALUE = 2\n"}
CONFIG = ".harness/config.toml"
# It turns letters round, and like git-crypt fails without a key in the checkout's own git folder.
CIPHER = 'test -f "$(git rev-parse --git-dir)/{key}" && tr a-z n-za-m # %f'
posix = pytest.mark.skipif(sys.platform == "win32", reason="the filter is a POSIX shell command")


@pytest.fixture(params=["app.git", pytest.param("app/.git", marks=pytest.mark.slow)])
def trunk(project, tmp_path, request):
    """The worktree of `main` in a bare clone."""
    project.write({CONFIG: 'version = 1\nsetup = "echo made > made.txt"\n', ".gitignore": "made.txt\n"})
    project.commit()
    project.git("clone", "--quiet", "--bare", ".", tmp_path / request.param)
    Project(tmp_path / request.param).git("worktree", "add", "--quiet", tmp_path / "app/main", "main")
    return Project(tmp_path.resolve() / "app/main")


@pytest.mark.medium
def test_in_a_bare_clone_a_task_s_worktree_is_set_up_and_goes_with_the_task(trunk):
    work = trunk.start(worktree=True)
    assert (work.path.parent, work.read("made.txt")) == (trunk.path.parent, "made\n")
    work.write(TWO)
    work.harness("finish")
    assert (trunk.read("src/app.py"), trunk.git("status", "--short")) == ("VALUE = 2\n", "")
    assert set(os.listdir(trunk.path.parent)) - {".git"} == {"main"}
    assert "task_finished" in [each["event"] for each in trunk.events("runs")]


def test_in_a_bare_clone_a_session_follows_its_task_to_another_worktree(trunk):
    work = trunk.start(worktree=True)
    Session(work).edit("src/app.py", "VALUE = 2\n")
    assert "[worktree]" in Session(trunk).denial("src/app.py")


@pytest.fixture(scope="session")
def git_release(tmp_path_factory, machine_environment):
    def install(wanted):
        if not shutil.which("micromamba", path=machine_environment["PATH"]):
            pytest.skip("other releases of git are installed from conda-forge, with micromamba")
        folder = tmp_path_factory.getbasetemp() / f"git-{wanted[-4:]}"
        if not folder.exists():
            command = ["micromamba", "create", "-yqp", folder, "-c", "conda-forge", f"git{wanted}"]
            subprocess.run(command, env=machine_environment, check=True)
        return f"{folder / 'bin'}{os.pathsep}{os.environ['PATH']}"

    return install


@pytest.fixture
def with_reftable(git_release, monkeypatch):
    monkeypatch.setenv("PATH", git_release(">=2.46"))
    monkeypatch.setenv("GIT_DEFAULT_REF_FORMAT", "reftable")


@pytest.mark.parametrize("algorithm", ["sha1", "sha256"])
@pytest.mark.slow
def test_head_is_read_from_reftables_as_git_reads_it(with_reftable, make_project, monkeypatch, algorithm):
    monkeypatch.setenv("GIT_DEFAULT_HASH", algorithm)
    project = make_project({"a": ""})
    many = "".join(f"create refs/heads/b{number} HEAD\n" for number in range(3000))
    steps = [
        f"git switch -c {'long-' * 40}ñ",
        "git update-ref AUTO_MERGE HEAD && git symbolic-ref HEAC_HEAD refs/heads/main && git switch main",
        "git update-ref --stdin",
        "git switch --detach",
        "git switch b7 && git pack-refs --all",
        "git update-ref CHERRY_PICK_HEAD HEAD && git update-ref -d AUTO_MERGE",
        "git reflog expire --expire=all --all",
    ]
    for step in steps:
        project.run(step, stdin=many)
        assert find_checkout(str(project.path)).head_ref == project.git(
            "symbolic-ref", "-q", "HEAD", code=None
        )
    assert (project.path / ".git/reftable").is_dir()


@pytest.mark.slow
def test_the_guards_hold_with_reftable(with_reftable, project):
    work = project.start(worktree=True)
    assert "[worktree]" in Session(work).denial(project.path / "src/app.py")
    config = work.read(CONFIG)
    work.write({CONFIG: None})
    assert "[contract-scope]" in Session(work).denial("README.md")
    work.write({CONFIG: config, **TWO})
    work.harness("finish")
    assert project.read("src/app.py") == "VALUE = 2\n"


@pytest.mark.slow
def test_a_revert_in_progress_is_named_with_reftable(with_reftable, project):
    project.start()
    project.write(TWO)
    project.git("revert", "--no-commit", project.commit())
    assert project.harness("sync", "--json", code=1).findings["git"]["fix"] == "git revert --continue"


@pytest.mark.slow
def test_a_git_that_is_too_old_is_named(git_release, project):
    project.start()
    other = project.plan("Another")
    project.harness("approve", other)
    for command in ("status", "check", "finish", f"start {other}", "doctor"):
        said = project.harness(*command.split(), env={"PATH": git_release("=2.34")}, code=None)
        assert said.code and "Install git 2.38" in said.text and "usage:" not in said.text, said.text


def encrypt(project, key):
    project.write({f".git/{key}": "", ".gitattributes": "conf.txt filter=cipher\n", "conf.txt": "plain\n"})
    for name in ("clean", "smudge"):
        project.git("config", f"filter.cipher.{name}", CIPHER.format(key=key))
    project.git("config", "filter.cipher.required", "true")
    project.commit()


def land_a_change_to_the_secret(project, worktree):
    work = project.start(scope=["conf.txt"], check=["grep -qx newer conf.txt"], worktree=worktree)
    assert work.read("conf.txt") == "plain\n"
    work.write({"conf.txt": "newer\n"})
    work.harness("finish")
    assert (project.read("conf.txt"), project.git("status", "--short")) == ("newer\n", "")
    assert "newer" not in project.git("cat-file", "blob", "main:conf.txt")


@posix
@pytest.mark.slow
def test_a_filter_s_key_serves_the_worktree_and_the_checks(project):
    encrypt(project, "cipher/key")
    land_a_change_to_the_secret(project, worktree=True)
    assert (project.path / ".git/cipher/key").exists()


@pytest.mark.parametrize("worktree", [False, True])
@pytest.mark.slow
def test_a_task_lands_under_git_crypt(project, worktree):
    if not shutil.which("git-crypt"):
        pytest.skip("git-crypt is not installed")
    project.git("crypt", "init")
    project.write({".gitattributes": "conf.txt filter=git-crypt diff=git-crypt\n", "conf.txt": "plain\n"})
    project.commit()
    land_a_change_to_the_secret(project, worktree)


@pytest.mark.slow
def test_gates_see_large_files_where_lfs_is_installed_for_this_clone_only(project):
    if not shutil.which("git-lfs"):
        pytest.skip("git-lfs is not installed")
    project.git("lfs", "install", "--local")
    project.write({".gitattributes": "*.bin filter=lfs -text\n", "model.bin": "weights\n"})
    project.commit()
    assert "oid sha256" in project.git("cat-file", "blob", "main:model.bin")
    work = project.start(check=["grep -qx weights model.bin"])
    work.write(TWO)
    work.harness("finish")


@posix
def test_a_filter_that_fails_in_a_worktree_leaves_the_task_to_start_in_place(project):
    encrypt(project, "key")
    project.harness("approve", project.plan())
    project.run(project.harness("start", "--worktree", "--json", code=1).findings["worktree"]["fix"])
    assert project.harness("status", "--json").json["worktree"] == str(project.path)
