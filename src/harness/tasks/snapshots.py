"""Saved states of a work tree, untracked files included.

Each is a commit that only a reflog holds, as with a stash, so no push or clone carries it. The ref itself
points to an empty marker, which names that commit and the last day of its life.
"""

import os
import re
import time
from collections.abc import Callable
from contextlib import suppress

import msgspec

from harness import events
from harness.errors import UsageError
from harness.git import history, refs, trees, worktree
from harness.git.repo import GitError, Repo
from harness.git.trees import Change

DAYS = 30  # as long as git, by default, keeps such an entry of a reflog
_REFS = "refs/harness/saved/"
_PINNED = "refs/harness/snapshots/"  # these point to the commit itself, as all did in earlier versions
_MARKER = re.compile(r"([0-9a-f]+) until (\S+)")


class Snapshot(msgspec.Struct, frozen=True):
    id: str
    label: str
    checkout: str
    commit: str
    until: str
    """Its last day. Empty while it is pinned."""


def take(repo: Repo, label: str, tree: str = "", head: str = "HEAD") -> Snapshot:
    """Save a tree, or else the files. `head` becomes the parent, so that its commits stay reachable too."""
    repo.require_writable("harness snapshot")
    seconds, fraction = divmod(time.time_ns(), 10**9)
    name = (
        f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime(seconds))}-{fraction // 10**6:03}{os.urandom(1).hex()}"
    )
    label, parents = " ".join(label.split()), filter(None, [repo.commit_id(head)])
    commit = repo.commit(tree or worktree.snapshot(repo), parents, f"{label}\n\n{repo.root}")
    until = _keep(repo, name, commit)
    events.log(repo, "rollback_created", snapshot=name, label=label)
    return Snapshot(name, label, repo.root, commit, until)


def _keep(repo: Repo, name: str, commit: str) -> str:
    until = _day(DAYS - 1)
    marker = repo.commit(trees.stored_empty_tree(repo), [], f"{commit} until {until}")
    refs.hold_in_log(repo, _REFS + name, commit, marker)
    return until


def _day(ahead: int) -> str:
    return time.strftime("%Y-%m-%d", time.gmtime(time.time() + ahead * 24 * 3600))


def _recorded(repo: Repo) -> dict[str, tuple[str, str]]:
    """The commit and the last day of each, by name."""
    found = {}
    for name, tip in (refs.tips(repo, _REFS) | refs.tips(repo, _PINNED)).items():
        marker = _MARKER.fullmatch(tip.subject) if not tip.body else None
        found[name] = (marker[1], marker[2]) if marker else (tip.commit, "")
    return found


def saved(repo: Repo) -> list[Snapshot]:
    """The snapshots that git has not pruned, newest first."""
    recorded = sorted(_recorded(repo).items(), reverse=True)
    messages = history.messages(repo, [commit for _, (commit, _) in recorded])
    return [
        Snapshot(name, *messages[commit], commit, until)
        for name, (commit, until) in recorded
        if commit in messages
    ]


def expire(repo: Repo, report: Callable[[str], None]) -> None:
    """Drop those whose life is over. The life of a pinned one begins now, and the user is told."""
    unpinned = []
    for name, (commit, until) in _recorded(repo).items():
        with suppress(GitError):  # another command is at the same work
            if not until:
                unpinned.append(_keep(repo, name, commit))
                refs.delete(repo, _PINNED + name)
            elif until < _day(0):
                refs.delete(repo, _REFS + name)
    if unpinned:
        report(
            f"Snapshots are kept for {DAYS} days, so {len(unpinned)} earlier ones go after {unpinned[0]}. "
            "Some may hold the only copy of abandoned work. To see them: harness snapshot --list"
        )


def find(repo: Repo, wanted: str | None) -> str:
    """The commit of a snapshot, or any other. By default, this checkout's newest snapshot."""
    if wanted is None:
        found = [each for each in saved(repo) if each.checkout == repo.root][:1]
    else:
        found = [each for each in saved(repo) if each.id.startswith(wanted)]
    if len(found) == 1:
        return found[0].commit
    if wanted and not found and (commit := repo.commit_id(wanted)):
        return commit
    problem = (
        f"`{wanted}` names no single snapshot or commit." if wanted else "This checkout has no snapshot."
    )
    raise UsageError(problem, "harness snapshot --list", guard="rollback")


def name_of(repo: Repo, commit: str) -> str:
    """The id of its snapshot, or else the commit itself."""
    return next((name for name, (held, _) in _recorded(repo).items() if held == commit), commit)


def undoing(repo: Repo, revision: str) -> Change:
    """What a rollback to `revision` would do to the work tree."""
    return trees.compare(repo, worktree.snapshot(repo), revision)


def carried_forward(repo: Repo, commit: str, base: str, began: str) -> tuple[str, list[str]]:
    """A task's old state with what has come from the target since, and the paths where the two conflict.

    `began` is what that state built on, if the task is still under way.
    """
    if began:
        return trees.merge_from(repo, began, commit, base)
    saved_on = repo.commit_id(f"{commit}^") if name_of(repo, commit) != commit else commit
    of_a_task = saved_on and not repo.is_ancestor(saved_on, "HEAD")
    if not of_a_task or repo.is_ancestor(base, commit) or not repo.merge_base(base, commit):
        return commit, []
    return trees.merge(repo, commit, base)


def roll_back(repo: Repo, change: Change, report: Callable[[str], None], revision: str = "") -> Snapshot:
    """Apply `undoing`'s change to the files. Commits and task records stay, and it can itself be undone."""
    name = name_of(repo, revision or change.tree)
    # A file that is ignored now but is in the snapshot would be overwritten without having been saved.
    hidden = [file.path for file in change.files if not file.old and os.path.isfile(repo.path / file.path)]
    kept = {path: trees.store(repo, (repo.path / path).read_bytes()) for path in hidden}
    before = take(repo, f"Before the rollback to {name}", trees.edit(repo, worktree.snapshot(repo), kept))
    for notice in worktree.put(repo, {file.path: file.new for file in change.files}):
        report(notice)
    events.log(repo, "rollback_executed", snapshot=name, saved=before.id, files_changed=change.paths[:200])
    return before
