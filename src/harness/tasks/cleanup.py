"""Removing worktrees, drafts and what has outlived its time, without losing anything of the user's."""

import filecmp
import os
import re
import shutil
import stat
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from harness import events, files, folders, globs, kept
from harness.bookkeeping import TASKS
from harness.done import records
from harness.errors import HarnessError
from harness.git import checkouts, history, listing, trees, worktree
from harness.git.repo import Repo
from harness.git.trees import SUBMODULE, FileChange
from harness.lab import homes, installing
from harness.tasks import snapshots

# A tool leaves one of these in a folder that it can make again: a cache, or a Python environment.
_DISPOSABLE = ("CACHEDIR.TAG", "pyvenv.cfg")

_DAY = 24 * 3600
_EXPORT_DAYS, _OUTPUT_DAYS, _EVENT_DAYS = 7, 30, 365
_OUTPUT_FOLDERS = ("gates", "sessions", "reviews", "interviews")
_EVENT_DAY = re.compile(rb'"timestamp": ?"(\d{4}-\d\d-\d\d)')


def is_ours(repo: Repo, root: str, task_id: str) -> bool:
    """Whether `root` is a worktree that `start` made. Any other is the user's to remove."""
    return Path(root).name.endswith(f"-{task_id}") and not (Path(root) / ".git").is_dir()


def remove_worktree(
    repo: Repo, folder: Path, task_id: str, persons: Iterable[str] = ()
) -> tuple[Repo, list[str]]:
    """The one way in which a worktree goes. A caller first saves what a snapshot can hold.

    The files in `persons` are kept for good, since a snapshot is not.

    Gives a checkout that still exists, and notices.
    """
    main = Repo.at(repo.main_root)
    notices = []
    if main.root == str(folder):  # a bare repository: there is nowhere else to stand
        return repo, [f"Remove the worktree from elsewhere: git worktree remove {folder}"]
    if Path.cwd().is_relative_to(folder):
        os.chdir(main.root)
        notices.append(f"The worktree is gone. Go on in: cd {main.root}")
    aside = kept.folder(main.root, task_id)
    # Renamed first, so that a crash never leaves half a checkout under the old name.
    doomed = folder.with_name(f".{folder.name}.removed")
    folders.delete(doomed)
    try:
        if (folder / ".git").exists():
            _move_logs(folder, main)
            edited = (path for path in persons if (folder / path).is_file())
            kept.move(folder, [*_unsaved(Repo.at(folder), main.path), *edited], aside)
            folder.rename(doomed)
        elif folder.exists() and task_id in folder.name:  # git can no longer say what in it is saved
            kept.move(folder.parent, [folder.name], aside)
    except OSError as error:  # on Windows, while a terminal stands in it
        notices = [f"Could not remove {folder}: {error.strerror}. Delete it once you have what you need."]
    homes.remove(folder)
    with suppress(OSError):
        folders.delete(doomed)
    checkouts.forget_worktree(main, folder)
    if aside.exists():
        notices.append(f"Files of the worktree that no commit holds are kept in {aside}.")
    return main, notices


def _move_logs(folder: Path, main: Repo) -> None:
    ours, theirs = folder / ".harness/logs", Path(files.ignored_folder(main.root, "logs"))
    for log in ours.glob("*.jsonl"):
        events.append(str(theirs / log.name), log.read_bytes())
        log.unlink()
    for copies in (ours / "restored", ours / "kept"):
        kept.move(copies, os.listdir(copies) if copies.is_dir() else [], theirs / copies.name)


def _unsaved(repo: Repo, twin: Path) -> Iterator[str]:
    """What no snapshot holds, but for what `setup` made, caches, and files that `twin` has too."""
    for path, entry in trees.entries(repo, worktree.snapshot(repo)).items():
        if entry.mode == SUBMODULE and (repo.path / path / ".git").exists():
            inner = Repo.at(repo.path / path)
            if Path(inner.git_dir).is_relative_to(repo.git_dir) and not listing.uncommitted(inner):
                yield from (f"{path}/{each}" for each in _unsaved(inner, twin / path))
            else:
                yield path
    made = installing.made_by_setup(repo)
    # A folder that ignores itself is listed by its entries.
    pending = [each.rstrip("/") for each in listing.ignored(repo)]
    pending = [path for path in pending if not _is_disposable((repo.path / path).parent, repo.path)]
    while pending:
        path = pending.pop()
        if f"{path}/".startswith((".harness/cache/", ".harness/logs/")):
            continue
        place = repo.path / path
        status = place.lstat()
        if not stat.S_ISDIR(status.st_mode):
            if made.get(path) != installing.version(status) and not _is_copy(place, twin / path):
                yield path
        elif (place / ".git").exists() and f"{path}/.git/HEAD" not in made:
            yield path  # a repository is only of use whole
        elif not _is_disposable(place, repo.path):
            pending += (f"{path}/{name}" for name in os.listdir(place))


def _is_copy(file: Path, other: Path) -> bool:
    """Whether two files are equal. One behind a link is no copy, since that may lead back to the worktree."""
    plain = file.is_file() and other.is_file() and other.resolve() == other
    return plain and filecmp.cmp(file, other, shallow=False)


def _is_disposable(folder: Path, root: Path) -> bool:
    marked = folder != root and any((folder / mark).exists() for mark in _DISPOSABLE)
    return marked or folder.name == "__pycache__"


def other_drafts(repo: Repo, task_id: str, base: str, tree: str) -> list[FileChange]:
    """What a task's checkout holds of other tasks, committed there or not. It never lands."""
    files_of_tasks = trees.diff(repo, base, tree, TASKS)
    return [file for file in files_of_tasks if file.new and not file.path.startswith(f"{TASKS}/{task_id}/")]


def keep_drafts(repo: Repo, drafts: list[FileChange], task_id: str) -> list[str]:
    """Put them in the checkout that lives on; or aside, where that has an edit of its own."""
    there = trees.entries(repo, worktree.snapshot(repo), TASKS) if drafts else {}
    clashing = [file for file in drafts if there.get(file.path) not in (None, file.old, file.new)]
    worktree.put(repo, {file.path: file.new for file in drafts if file not in clashing})
    worktree.put(repo, {f".harness/logs/kept/{task_id}/{file.path}": file.new for file in clashing})
    return [f"Another version of {file.path} is kept in .harness/logs/kept/{task_id}." for file in clashing]


def remove_draft(repo: Repo, task_id: str) -> list[str]:
    """Remove a task's folder once its spec and records are stored elsewhere. Other files in it are kept."""
    folder, aside = repo.path / TASKS / task_id, kept.folder(repo.root, task_id)
    names = os.listdir(folder) if folder.is_dir() else []
    others = [name for name in names if not re.fullmatch(r"spec\.md|[a-z]+-[0-9a-f]{10}\.json", name)]
    kept.move(folder, others, aside)
    folders.delete(folder)
    with suppress(OSError):
        folder.parent.rmdir()
    return [f"Other files of the task's folder are kept in {aside}."] if others else []


def forget(repo: Repo, task_id: str) -> None:
    shutil.rmtree(records.seals_folder(repo, task_id), ignore_errors=True)
    for counters in (repo.local_state / "loops").glob(f"{task_id}.json"):
        files.remove(counters)


def _nested_repos(repo: Repo, base: str) -> list[str]:
    changed = listing.differing_from(repo, base)
    untracked = listing.untracked(repo)
    paths = (*changed, *(path.rstrip("/") for path in untracked if path.endswith("/")))
    return [
        path for path in paths if (repo.path / path / ".git").exists() and not listing.is_worktree(repo, path)
    ]


def require_nested_repos_settled(repo: Repo, task: str, base: str, scope: Sequence[str]) -> None:
    """Refuse while a nested repository has work that would be lost. Those that are the user's stay put."""
    for other in map(Path, repo.checkouts if is_ours(repo, repo.root, task) else ()):
        if repo.path in other.parents and other.exists():
            places = (other, repo.path.with_name(f"{Path(repo.main_root).name}-{other.name}"))
            move = " ".join(globs.shell_word(str(each)) for each in places)
            reason = f"The worktree {other} lies inside the task's, which is about to be removed."
            raise HarnessError(reason, f"git worktree move {move}", guard="worktree")
    ours = scope if repo.root == repo.main_root else ["**"]
    for path in _nested_repos(repo, base):
        if not globs.covers(ours, path) and not any(entry.startswith(f"{path}/") for entry in ours):
            continue
        inner, where = Repo.at(repo.path / path), globs.shell_word(str(repo.path / path))
        if not listing.is_submodule(repo, path):
            reason = f"{path} is a git repository of its own, so its files would not land."
            raise HarnessError(reason, f"harness restore {task}", guard="git")
        if listing.uncommitted(inner):
            reason = f"The submodule {path} has uncommitted edits. Commit and push them, or undo them."
            raise HarnessError(reason, f"git -C {where} stash --include-untracked", guard="git")
        if history.has_unpushed_commits(inner):
            fix = f"git -C {where} push origin HEAD:refs/heads/{repo.branch}"
            raise HarnessError(f"The submodule {path} is at a commit that is not pushed.", fix, guard="git")


def flatten_nested_repos(repo: Repo, base: str, copies: Path, theirs: Collection[str]) -> list[str]:
    """Make stray repositories plain folders, by moving their `.git` to `copies`."""
    paths = [path for path in _nested_repos(repo, base) if path not in theirs]
    paths = [path for path in paths if not listing.is_submodule(repo, path)]
    paths = [path for path in paths if not trees.entries(repo, base, path, recursive=False)]
    kept.move(repo.path, [f"{path}/.git" for path in paths], copies)
    if repo.writable:
        worktree.stage(repo, dict.fromkeys(paths))
    return paths


def remove_expired(repo: Repo, report: Callable[[str], None]) -> None:
    now = time.time()
    if repo.writable:
        snapshots.expire(repo, report)
    with suppress(OSError, HarnessError):  # a sandbox may keep us out, and a later command tries again
        homes.remove_unused(now - _EXPORT_DAYS * _DAY)
    for root in {repo.root, repo.main_root}:
        logs = Path(root, ".harness", "logs")
        with suppress(OSError):
            for file in (file for name in _OUTPUT_FOLDERS for file in (logs / name).glob("*")):
                if file.stat().st_mtime < now - _OUTPUT_DAYS * _DAY:
                    files.remove(file)
            for stream in logs.glob("*.jsonl"):
                _trim(stream, now - _EVENT_DAYS * _DAY)


def _trim(stream: Path, oldest: float) -> None:
    """Drop old events, and a month more than is due, since each rewrite could cost a line being added."""
    with stream.open("rb") as lines:
        if not _is_before(lines.readline(1000), oldest):
            return
        lines.seek(0)
        kept = b"".join(line for line in lines if not _is_before(line, oldest + 30 * _DAY))
    files.write(stream, kept)


def _is_before(line: bytes, moment: float) -> bool:
    day = _EVENT_DAY.search(line)
    return day is not None and day[1].decode() < time.strftime("%Y-%m-%d", time.gmtime(moment))
