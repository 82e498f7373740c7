"""Undoing the changes outside a task's scope."""

import os
import shutil
from pathlib import Path

from harness import kept
from harness.checks import scope
from harness.checks.persons_edits import UNDONE
from harness.git import listing, worktree
from harness.git.repo import Repo
from harness.git.trees import Entry
from harness.tasks import cleanup, edit_record, standing
from harness.tasks.task import Task


def restore(repo: Repo, task: Task | None) -> tuple[list[str], Path]:
    """Undo the changes outside the scope. Gives their paths, and the folder that keeps a copy of each."""
    copies = kept.folder(repo.root, kind="restored")
    theirs = standing.of(repo, task, trees_needed=False).persons.theirs
    flattened = cleanup.flatten_nested_repos(repo, task.target.tip, copies, theirs) if task else []
    wanted = _as_they_were(repo, task, theirs)
    # Ignore rules go first: without them, the user's own ignored files look like strays.
    if rules := {path: entry for path, entry in wanted.items() if os.path.basename(path) == ".gitignore"}:
        _put_back(repo, rules, copies)
        wanted = {path: old for path, old in _as_they_were(repo, task, theirs).items() if path not in rules}
    private = listing.ignored_at_start(repo, [path for path, entry in wanted.items() if entry is None])
    worktree.stage(repo, dict.fromkeys(private))  # they are the user's, so only git lets go of them
    _put_back(repo, {path: entry for path, entry in wanted.items() if path not in private}, copies)
    if task:
        edit_record.begin(repo, task.id)
    return [*(f"{path}/.git" for path in flattened), *rules, *wanted], copies


def _as_they_were(repo: Repo, task: Task | None, theirs: dict[str, Entry | None]) -> dict[str, Entry | None]:
    work = standing.of(repo, task)
    if work.wrong_base:
        raise work.refusal([work.wrong_base])
    stray = set(scope.strays(work))
    undone = work.persons.undone if any(each.id == UNDONE for each in work.findings) else {}
    strays = (file for file in work.change.files if file.path in stray)
    return {file.path: theirs.get(file.path, file.old) for file in strays} | undone


def _put_back(repo: Repo, wanted: dict[str, Entry | None], copies: Path) -> None:
    for path in wanted:
        file = repo.path / path
        # A folder that became a link is copied as that link, and nothing is read or written through it.
        if (file.is_symlink() or file.is_file()) and file.parent.resolve() == file.parent:
            (copies / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(file, copies / path, follow_symlinks=False)
    worktree.put(repo, wanted, copies)
