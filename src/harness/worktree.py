"""Putting given files into a checkout. Each function can be run again after a crash."""

import os
from collections.abc import Mapping
from contextlib import suppress

from harness import trees
from harness.errors import HarnessError
from harness.git import Repo
from harness.globs import shell_word
from harness.trees import SUBMODULE, Entry
from harness.wording import some


def put(repo: Repo, files: Mapping[str, Entry | None]) -> None:
    """Write or delete files in the work tree, whatever they hold now. The index is left alone."""
    for path in (path for path, entry in files.items() if entry is None):
        _delete(repo, path)
    wanted = [(path, entry) for path, entry in files.items() if entry and entry.mode != SUBMODULE]
    if wanted:
        with trees.private_index(repo) as env:
            repo.git("update-index", "-z", "--index-info", stdin=trees.index_info(wanted, repo), env=env)
            repo.git("checkout-index", "--all", "--force", env=env)


def stage(repo: Repo, files: Mapping[str, Entry | None]) -> None:
    if files:
        repo.git("update-index", "-z", "--index-info", stdin=trees.index_info(files.items(), repo))
        repo.call("update-index", "-q", "--refresh")  # exits 1 when the user has edits of their own


def at_risk(repo: Repo, files: Mapping[str, Entry | None]) -> list[str]:
    """The user's uncommitted work, ignored files included, that `put` and `stage` would overwrite."""
    edited = {file.path: file.new for file in trees.diff(repo, "HEAD", trees.snapshot(repo))}
    staged = [file.path for file in trees.diff_index(repo, "HEAD")]
    tracked = trees.entries(repo, "HEAD") if any(files.values()) else {}
    risky = {path for path in (*edited, *staged) if path in files and edited.get(path, ...) != files[path]}
    for path in (
        path for path, entry in files.items() if entry and path not in tracked and path not in edited
    ):
        blocker = next(filter(lambda each: _is_file(repo, each), _with_parents(path)), None)
        if blocker and files.get(blocker, ...) is not None:
            risky.add(blocker)
        elif os.path.isdir(repo.path / path):  # a folder that becomes a file
            inside = repo.fields("ls-files", "--others", "-z", "--", path)
            risky.update(inside)
    return sorted(risky)


def overwriting(repo: Repo, paths: list[str]) -> HarnessError:
    return HarnessError(
        f"This would overwrite uncommitted work in {repo.root}: {some(paths, 20)}.",
        f"git -C {shell_word(repo.root)} stash push --all -- {' '.join(map(shell_word, paths))}",
        guard="merge",
    )


def _with_parents(path: str) -> list[str]:
    names = path.split("/")
    return ["/".join(names[:count]) for count in range(1, len(names) + 1)]


def _is_file(repo: Repo, path: str) -> bool:
    return os.path.islink(repo.path / path) or os.path.isfile(repo.path / path)


def _delete(repo: Repo, path: str) -> None:
    if _is_file(repo, path):
        os.unlink(repo.path / path)
    with suppress(OSError):  # stops at the first folder that is not empty
        for folder in reversed(_with_parents(path)):
            if os.path.lexists(repo.path / folder):
                os.rmdir(repo.path / folder)
