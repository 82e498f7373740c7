"""What git has left half done in a checkout: a rebase, a merge, the lock files of a crash."""

import os
import re
import time
from pathlib import Path

from harness import files
from harness.errors import HarnessError
from harness.git import checkouts, listing
from harness.git.repo import Repo
from harness.globs import shell_word
from harness.locate import BRANCH_PREFIX, find_checkout
from harness.wording import some

_STEP_SECONDS = 20
_GRACE_SECONDS = 2
_OPERATIONS = {
    "rebase-merge": ("rebase", "rebase --continue"),
    "rebase-apply": ("rebase", "rebase --continue"),
    "MERGE_HEAD": ("merge", "commit --all --no-edit"),
    "CHERRY_PICK_HEAD": ("cherry-pick", "cherry-pick --continue"),
    "REVERT_HEAD": ("revert", "revert --continue"),
    "BISECT_LOG": ("bisect", "bisect reset"),
}


def task_being_synced(repo: Repo) -> str:
    """The task whose `sync` has stopped at a conflict in this checkout, if any."""
    found = re.fullmatch(rf"Merge \S+ into {BRANCH_PREFIX}(\S+)", checkouts.open_merge_subject(repo))
    return found[1] if found else ""


def is_merging(repo: Repo) -> bool:
    """Whether a merge, a rebase or the like has stopped halfway."""
    markers = (marker for marker, (name, _) in _OPERATIONS.items() if name != "bisect")
    return any(os.path.exists(os.path.join(repo.git_dir, marker)) for marker in markers)


def require_no_operation(repo: Repo, subject: str = "") -> None:
    if task := task_being_synced(repo):
        reason = f"A merge is in progress in {repo.root}. Resolve its conflicts, if any are left."
        raise HarnessError(reason, f"harness sync {task}", guard="git")
    in_tables = os.path.isdir(os.path.join(repo.git_dir, "reftable"))  # there, two of the markers are refs
    for marker, (name, step) in _OPERATIONS.items():
        as_ref = in_tables and name in ("cherry-pick", "revert") and repo.commit_id(marker)
        if as_ref or os.path.exists(os.path.join(repo.git_dir, marker)):
            reason = f"A {name}{subject} is in progress in {repo.root}. Complete it first."
            if unmerged := listing.unmerged(repo):
                reason += f" Resolve the conflicts in {some(unmerged, 10)}, and `git add` each."
                # With `--all`, a file that has no markers would keep one side unseen.
                step = step.replace(" --all", "")
            here = find_checkout(os.getcwd())
            git = "git" if here and here.root == repo.root else f"git -C {shell_word(repo.root)}"
            raise HarnessError(reason, f"{git} {step}", guard="git")


def require_not_rebasing(repo: Repo, name: str) -> None:
    """A rebase detaches its checkout, and would drop whatever lands on its branch meanwhile."""
    for checkout in filter(None, map(find_checkout, repo.checkouts)):
        for file in Path(checkout.git_dir).glob("rebase-*/head-name"):
            if file.read_bytes().strip() == os.fsencode(f"refs/heads/{name}"):
                require_no_operation(Repo.at(checkout.root), f" of {name}")


def drop_dead_locks(repo: Repo, journal: Path, branches: list[str]) -> None:
    """Remove the lock files of a git that died with the command that wrote `journal`."""
    common, begun = Path(repo.common_dir), journal.stat().st_mtime_ns
    locks = [
        each / name for each in (common, *common.glob("worktrees/*")) for name in ("index.lock", "HEAD.lock")
    ]
    locks += [common / f"refs/heads/{name}.lock" for name in branches]
    locks += [common / "packed-refs.lock", common / "packed-refs.new"]
    # Only those made while it ran: the user's `git commit` holds one for as long as its editor is open.
    ours = [
        lock for lock in locks if (made := files.stamp(lock)) and 0 <= made[0] - begun < _STEP_SECONDS * 10**9
    ]
    deadline = time.monotonic() + _GRACE_SECONDS  # a living git lets go of its own
    while any(lock.exists() for lock in ours) and time.monotonic() < deadline:
        time.sleep(0.02)
    for lock in ours:
        files.remove(lock)
