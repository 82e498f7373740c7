"""Content filters such as git-crypt, which keep their keys in the git folder of the user's checkout."""

import re
import shlex
import shutil
from pathlib import Path

from harness.git.repo import Repo, nul_split

_SETTING = r"^filter\..+\.(clean|smudge|process|required)$"
_SHARES_ITS_OWN = "lfs"  # it uses the common git folder, and an export is told where that is


def _settings(repo: Repo) -> list[tuple[str, str, str]]:
    """The filter's name, the key and the value of each."""
    rows = (
        row.partition("\n") for row in nul_split(repo.call("config", "-z", "--get-regexp", _SETTING).stdout)
    )
    found = [
        (key.removeprefix("filter.").rpartition("."), value if has else "true") for key, has, value in rows
    ]
    return [(name, key, value) for (name, _, key), value in found]


def run_in(repo: Repo) -> str:
    """Config for another repository, whose filters then run in `repo` and find there what they need."""
    folder = shlex.quote(repo.path.as_posix()).replace("%", "%%")
    moved = f"unset GIT_DIR GIT_WORK_TREE; cd {folder} || exit; "
    sections = []
    for name, key, value in _settings(repo):
        is_command = value and key != "required" and name != _SHARES_ITS_OWN
        sections.append(
            f"[filter {_quoted(name)}]\n{key} = {_quoted(moved + value if is_command else value)}\n"
        )
    return "".join(sections)


def _quoted(text: str) -> str:
    return '"' + re.sub(r'["\\]', r"\\\g<0>", text).replace("\n", r"\n") + '"'


def key_folders(repo: Repo) -> list[Path]:
    """Those of its git folder that are named for a filter: `git-crypt` also serves `git-crypt-KEY`."""
    names = {f"{name}-" for name, _, _ in _settings(repo) if name != _SHARES_ITS_OWN}
    entries = Path(repo.git_dir).iterdir() if names else ()
    return [
        each for each in entries if each.is_dir() and any(name.startswith(f"{each.name}-") for name in names)
    ]


def share(folders: list[Path], worktree: Repo) -> None:
    """By links where the system has them, so that no copy of a key outlives the user's."""
    for folder in folders:
        place = Path(worktree.git_dir, folder.name)
        if not place.exists():
            try:
                place.symlink_to(folder.resolve(), target_is_directory=True)
            except OSError:
                shutil.copytree(folder, place)
