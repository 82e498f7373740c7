"""A checkout's files: taking them as a tree, and putting others there. Each step is safe to repeat."""

import os
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import gettempdir
from typing import NamedTuple

from harness import files, kept
from harness.errors import HarnessError
from harness.git import listing, spawn, trees
from harness.git.repo import PATTERNS, GitError, Repo, nul_joined
from harness.git.trees import SUBMODULE, Entry, FileChange, diff_index, empty_tree
from harness.globs import shell_word
from harness.wording import some

# Else glibc gives zlib's buffers back after each stored file, which takes half of git's time.
_ROOMY_HEAP = {"MALLOC_TOP_PAD_": str(2**20)}


def put(repo: Repo, files: Mapping[str, Entry | None], aside: Path | None = None) -> list[str]:
    """Write or delete files in the work tree, and give notices. The index is left alone.

    A caller can save what a snapshot holds. All else that is in the way is moved `aside`.
    """
    for path in (path for path, entry in files.items() if entry is None):
        _delete(repo, path)
    wanted = [(path, entry) for path, entry in files.items() if entry and entry.mode != SUBMODULE]
    if not wanted:
        return []
    notices = []
    if in_the_way := _in_the_way(repo, [path for path, _ in wanted]):
        aside = aside or kept.folder(repo.root)
        kept.move(repo.path, in_the_way, aside)
        notices.append(f"What was in the way is kept in {aside}: {some(in_the_way)}.")
    with private_index(repo) as env:
        repo.git("update-index", "-z", "--index-info", stdin=index_info(wanted, repo), env=env)
        repo.git("checkout-index", "--all", "--force", env=env)
    return notices


def _in_the_way(repo: Repo, paths: list[str]) -> list[str]:
    """Ignored files at these paths, folders where a file must go, and files where a folder must."""
    found, present = set(), []
    for path in paths:
        blocker = _first_file(repo, path)
        if blocker == path:
            present.append(path)
        elif blocker or (os.path.isdir(repo.path / path) and os.listdir(repo.path / path)):
            found.add(blocker or path)
    return sorted(found.union(listing.ignored_among(repo, present) if present else ()))


def stage(repo: Repo, files: Mapping[str, Entry | None]) -> None:
    if files:
        repo.git("update-index", "-z", "--index-info", stdin=index_info(files.items(), repo))
        repo.call("update-index", "-q", "--refresh")  # exits 1 when the user has edits of their own


def only_staged(repo: Repo, work_tree: str) -> dict[str, Entry]:
    """The versions in the index that are neither committed nor in the files."""
    staged = {file.path: file.new for file in diff_index(repo, "HEAD") if file.new}
    differing = {file.path for file in diff_index(repo, work_tree)} if staged else set()
    return {path: entry for path, entry in staged.items() if path in differing and entry.mode != SUBMODULE}


def keep_only_staged(repo: Repo, work_tree: str, superseded: Iterable[str] = ()) -> list[str]:
    """Before the index is reset: no snapshot holds these. Gives notices."""
    staged = only_staged(repo, work_tree)
    for path in superseded:
        staged.pop(path, None)
    if not staged:
        return []
    folder = kept.folder(repo.main_root)
    copy_out(repo, staged, folder)
    return [f"Only git's index held edits of {some(list(staged))}. They are kept in {folder}"]


def copy_out(repo: Repo, versions: Mapping[str, Entry], folder: Path) -> list[str]:
    """Write these versions under a folder, and give the paths of those that git still has."""
    stored = zip(versions, repo.read_objects(each.id for each in versions.values()), strict=True)
    contents = {path: found[1] for path, found in stored if found}
    for path, content in contents.items():
        files.write(folder / path, content)
    return list(contents)


def at_risk(repo: Repo, files: Mapping[str, Entry | None]) -> list[str]:
    """The user's uncommitted work, ignored files included, that `put` and `stage` would overwrite."""
    edited = {file.path: file.new for file in trees.diff(repo, "HEAD", snapshot(repo))}
    staged = [file.path for file in trees.diff_index(repo, "HEAD")]
    tracked = trees.entries(repo, "HEAD") if any(files.values()) else {}
    risky = {path for path in (*edited, *staged) if path in files and edited.get(path, ...) != files[path]}
    for path in (
        path for path, entry in files.items() if entry and path not in tracked and path not in edited
    ):
        blocker = _first_file(repo, path)
        if blocker and files.get(blocker, ...) is not None and (blocker in edited or blocker not in tracked):
            risky.add(blocker)
        elif os.path.isdir(repo.path / path):  # a folder that becomes a file
            risky.update(listing.untracked_or_ignored(repo, path))
    return sorted(risky)


def overwriting(repo: Repo, paths: list[str]) -> HarnessError:
    git = f"git -C {shell_word(repo.root)}"
    # `git stash` passes over a file that git was told to overlook.
    hidden = " ".join(shell_word(path) for path in scan(repo).overlooked if path in paths)
    flags = ("--no-assume-unchanged", "--no-skip-worktree") if hidden else ()
    steps = [f"{git} update-index {flag} -- {hidden}" for flag in flags]
    return HarnessError(
        f"This would overwrite uncommitted work in {repo.root}: {some(paths, 20)}. "
        "Stash it, and afterwards run `git stash pop`.",
        " && ".join([*steps, f"{git} stash push --all -- {' '.join(map(shell_word, paths))}"]),
        guard="merge",
    )


def _with_parents(path: str) -> list[str]:
    names = path.split("/")
    return ["/".join(names[:count]) for count in range(1, len(names) + 1)]


def _first_file(repo: Repo, path: str) -> str:
    """The file or link that is at `path` or on the way to it, if there is one."""
    places = ((each, repo.path / each) for each in _with_parents(path))
    return next((each for each, place in places if os.path.islink(place) or os.path.isfile(place)), "")


def _delete(repo: Repo, path: str) -> None:
    if (found := _first_file(repo, path)) == path:
        os.unlink(repo.path / path)
    elif found:  # what lies behind a link is not the checkout's
        return
    with suppress(OSError):  # stops at the first folder that is not empty
        for folder in reversed(_with_parents(path)):
            if os.path.lexists(repo.path / folder):
                os.rmdir(repo.path / folder)


@contextmanager
def private_index(repo: Repo) -> Iterator[dict[str, str]]:
    """The environment for an index of our own, so that the user's stays as it is."""
    folder = repo.git_dir if repo.writable else gettempdir()
    index = os.path.join(folder, f"harness-index-{os.urandom(6).hex()}")
    try:
        yield {"GIT_INDEX_FILE": index} | _ROOMY_HEAP
    finally:
        files.remove(index)


class Scan(NamedTuple):
    status: list[str]
    overlooked: list[str]
    """The files that are marked `skip-worktree` or `assume-unchanged`."""


def scan(repo: Repo) -> Scan:
    status, flags = spawn.scan(repo)
    return Scan(status, _hidden(repo, flags))


@contextmanager
def _work_tree_index(
    repo: Repo, seen: Scan | None, *options: str, without: Iterable[str] = ()
) -> Iterator[dict[str, str]]:
    """The environment for an index that holds what `git add --all` would, with no edit hidden from it."""
    with private_index(repo) as env:
        status, hidden = seen or scan(repo)
        real_index = os.path.join(repo.git_dir, "index")
        if os.path.exists(real_index):
            # Its times spare git from reading unchanged files; `copy2` keeps the racy-git check right.
            shutil.copy2(real_index, env["GIT_INDEX_FILE"])
        for option in ("--no-assume-unchanged", "--no-skip-worktree") if hidden else ():
            repo.git("update-index", option, "-z", "--stdin", stdin=nul_joined(hidden), env=env)
        left_out = {*listing.as_if_ignored(repo, status), *without}
        edited = [entry[3:].rstrip("/") for entry in status if entry[1] != " " and entry[3:] not in left_out]
        update = ("update-index", *options, "--add", "--remove", "--replace", "-z", "--stdin")
        if hidden or (edited and repo.call(*update, stdin=nul_joined(edited), env=env).returncode):
            _add_all(repo, env, left_out)  # slower, but it also copes with a folder that became a symlink
        yield env


def _hidden(repo: Repo, flags: str) -> list[str]:
    """Files whose edits git was told to overlook. Those that a sparse checkout leaves out are not edits."""
    flagged = re.findall(r"\0([a-zS]) ([^\0]+)", f"\0{flags}")
    return [path for flag, path in flagged if flag not in "sS" or os.path.lexists(repo.path / path)]


def _add_all(repo: Repo, env: dict[str, str], left_out: set[str]) -> None:
    excluded = (f":(exclude,literal){path}" for path in left_out)
    try:
        repo.git("add", "--all", "--", *excluded, env=env | PATTERNS)
    except GitError as error:
        if not (empty := re.search(r"'(.+)/' does not have a commit", error.reason)):
            raise
        fix = f"git -C {shell_word(str(repo.path / empty[1]))} commit --allow-empty --message Begin"
        raise GitError(f"{empty[1]} is a git repository with no commit.", fix, guard="git") from None


def snapshot(repo: Repo, seen: Scan | None = None, without: Iterable[str] = ()) -> str:
    """The work tree as a git tree, with the untracked files that are neither ignored nor in `without`."""
    with _work_tree_index(repo, seen, without=without) as env:
        return repo.git("write-tree", env=env)


def staged_tree(repo: Repo) -> str:
    return repo.git("write-tree")


def changes_since(repo: Repo, base: str, seen: Scan | None = None) -> list[FileChange]:
    """The same as a diff with a `snapshot`, but quicker, since it stores the files and no tree."""
    with _work_tree_index(repo, seen, *([] if repo.writable else ["--info-only"])) as env:
        return diff_index(repo, base, env)


def index_info(changes: Iterable[tuple[str, Entry | None]], repo: Repo) -> bytes:
    """Input for `update-index --index-info`. Removals come first, for a file that becomes a folder."""
    ordered = sorted(changes, key=lambda change: change[1] is not None)
    any_id = next((entry.id for _, entry in ordered if entry), None) or empty_tree(repo)
    return nul_joined(f"{e.mode} {e.id}\t{path}" if e else f"0 {any_id}\t{path}" for path, e in ordered)
