"""Making and removing checkouts, and taking one to another commit as a person's own git commands do."""

import os
import re
import shlex
import shutil
from pathlib import Path

from harness.errors import HarnessError
from harness.files import StrPath
from harness.git import listing, refs
from harness.git.repo import OUR_IDENTITY, GitError, Repo, call, nul_split
from harness.globs import shell_word

_PLAIN_MERGE = ("--quiet", "--ff", "--no-verify", "--no-autostash", "--no-gpg-sign", "--no-verify-signatures")

_FILTER_SETTING = r"^filter\..+\.(clean|smudge|process|required)$"
_SHARES_ITS_OWN = "lfs"  # it uses the common git folder, and an export is told where that is


def knows_author(folder: Path) -> bool:
    """Whether git could commit in a repository made in `folder`."""
    return call(folder, "var", "GIT_AUTHOR_IDENT").returncode == 0


def create(folder: Path) -> Repo:
    """A new repository, on the user's default branch or else on `main`."""
    branch = call(folder, "config", "init.defaultBranch").stdout.decode().strip() or "main"
    call(folder, "init", "--quiet", "--initial-branch", branch)
    return Repo.at(folder)


def clone(repo: Repo, folder: Path, branch: str, commit: str) -> Repo:
    """A clone that borrows the objects of `repo`, with `branch` checked out at `commit`."""
    repo.git("clone", "--quiet", "--shared", "--no-checkout", "--template=", repo.common_dir, str(folder))
    made = Repo.at(folder)
    made.git("switch", "--quiet", "--force-create", branch, commit)
    return made


def add_worktree(repo: Repo, folder: Path, revision: str, *, detach: bool = False) -> None:
    """Make a worktree, also in place of one that was deleted by hand."""
    add = ("worktree", "add", "--quiet", "--force", *(["--detach"] if detach else []))
    if not (keys := filter_key_folders(repo)):
        repo.git(*add, str(folder), revision)
        return
    # Git's own steps, with room between them for the keys. The lock marks a worktree that is not whole.
    repo.git(*add, "--no-checkout", "--lock", str(folder), revision)
    made = Repo.at(folder)
    try:
        share_filter_keys(keys, made)
        made.git("reset", "--quiet", "--hard", "--no-recurse-submodules")
    except (GitError, OSError):
        repo.call("worktree", "remove", "--force", "--force", str(folder))
        raise
    repo.git("worktree", "unlock", str(folder))
    made.git("hook", "run", "--ignore-missing", "post-checkout", "--", "0" * len(made.head), made.head, "1")


def forget_worktree(repo: Repo, folder: StrPath) -> None:
    """Free the branch of a worktree whose folder is gone. It never removes a file."""
    if not os.path.lexists(folder):
        repo.call("worktree", "remove", "--force", "--force", str(folder))


def vanished_worktrees(repo: Repo, branch_prefix: str) -> dict[str, str]:
    """The folder of each branch whose worktree is gone. A locked one may be on a drive that is away."""
    listed = "\0".join(repo.fields("worktree", "list", "--porcelain", "-z"))
    branch = f"refs/heads/({re.escape(branch_prefix)}[^\0]+)"
    found = re.findall(f"worktree ([^\0]+)\0HEAD \\w+\0branch {branch}\0prunable", listed)
    return {name: folder for folder, name in found}


def fill_submodules(repo: Repo) -> None:
    repo.git("submodule", "--quiet", "update", "--init", "--recursive")


def switch(repo: Repo, branch: str) -> None:
    repo.git("switch", "--quiet", "--no-overwrite-ignore", branch)


def switch_to_new(repo: Repo, branch: str, start: str) -> None:
    repo.git("switch", "--quiet", "--no-overwrite-ignore", "--no-track", "-c", branch, start)


def commit_everything(repo: Repo, message: str) -> None:
    """Commit all files as the user, with their hooks."""
    repo.git("add", "--all")
    repo.git("commit", "--quiet", "--message", message)


def fast_forward(repo: Repo, commit: str) -> None:
    repo.git("merge", "--quiet", "--ff-only", "--no-overwrite-ignore", commit)


def reset(repo: Repo, commit: str) -> None:
    """Move the branch and its files. Uncommitted edits stay, and git refuses where they could not."""
    repo.git("reset", "--quiet", "--keep", commit)


def merge(repo: Repo, commit: str, message: str) -> list[str]:
    """Merge a commit in. Gives the paths that conflict; with any, the merge stays open."""
    done = repo.call("merge", *_PLAIN_MERGE, "-m", message, commit, env=OUR_IDENTITY)
    conflicts = listing.unmerged(repo)
    if done.returncode and not conflicts:
        reason = done.stderr.decode(errors="replace").strip()
        raise HarnessError(reason, f"git -C {shell_word(repo.root)} stash --include-untracked", guard="git")
    return conflicts


def open_merge_subject(repo: Repo) -> str:
    """The first line of the message of the merge that is in progress; empty when there is none."""
    message = Path(repo.git_dir, "MERGE_MSG")
    is_open = Path(repo.git_dir, "MERGE_HEAD").exists() and message.exists()
    return os.fsdecode(message.read_bytes()).partition("\n")[0] if is_open else ""


def commit_merge(repo: Repo) -> None:
    """Commit what is staged as the merge that is in progress, with no hook run."""
    head, subject = repo.head, open_merge_subject(repo)
    commit = repo.commit(repo.git("write-tree"), [head, "MERGE_HEAD"], subject)
    refs.move(repo, "HEAD", commit, expected=head, reason=f"harness: {subject}")
    repo.git("merge", "--quit")


def _filter_settings(repo: Repo) -> list[tuple[str, str, str]]:
    """The filter's name, the key and the value of each."""
    rows = (
        row.partition("\n")
        for row in nul_split(repo.call("config", "-z", "--get-regexp", _FILTER_SETTING).stdout)
    )
    found = [
        (key.removeprefix("filter.").rpartition("."), value if has else "true") for key, has, value in rows
    ]
    return [(name, key, value) for (name, _, key), value in found]


def filters_running_in(repo: Repo) -> str:
    """Config for another repository, whose filters then run in `repo` and find there what they need."""
    folder = shlex.quote(repo.path.as_posix()).replace("%", "%%")
    moved = f"unset GIT_DIR GIT_WORK_TREE; cd {folder} || exit; "
    sections = []
    for name, key, value in _filter_settings(repo):
        is_command = value and key != "required" and name != _SHARES_ITS_OWN
        sections.append(
            f"[filter {_quoted(name)}]\n{key} = {_quoted(moved + value if is_command else value)}\n"
        )
    return "".join(sections)


def _quoted(text: str) -> str:
    return '"' + re.sub(r'["\\]', r"\\\g<0>", text).replace("\n", r"\n") + '"'


def filter_key_folders(repo: Repo) -> list[Path]:
    """The folders in `.git` that are named for a filter. `git-crypt` also serves `git-crypt-KEY`."""
    names = {f"{name}-" for name, _, _ in _filter_settings(repo) if name != _SHARES_ITS_OWN}
    entries = Path(repo.git_dir).iterdir() if names else ()
    return [
        each for each in entries if each.is_dir() and any(name.startswith(f"{each.name}-") for name in names)
    ]


def share_filter_keys(folders: list[Path], worktree: Repo) -> None:
    """Give a worktree the keys, by links where possible, so that no copy outlives the user's."""
    for folder in folders:
        place = Path(worktree.git_dir, folder.name)
        if not place.exists():
            try:
                place.symlink_to(folder.resolve(), target_is_directory=True)
            except OSError:
                shutil.copytree(folder, place)
