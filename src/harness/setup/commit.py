"""Committing what the harness installed, and none of the user's other edits, even in the same files."""

import os
import tempfile
from collections.abc import Callable
from pathlib import Path

from harness import trees
from harness.config import Config
from harness.errors import HarnessError
from harness.git import Repo, nul_joined
from harness.locate import CONFIG, find_checkout
from harness.setup import layout
from harness.setup.adopt import Adoption
from harness.setup.changes import decoded, encoded, peek
from harness.setup.pieces import UnusableError, WholeFile

_MESSAGE = "chore: set up the harness\n"
_UNDER_WAY = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply")
Edits = dict[str, Callable[[str], str]]


def edits_of(repo: Repo, adoption: Adoption) -> tuple[Edits, list[str]]:
    """How to change each committed file, and the files that git ignores and so stay out."""
    left = {change.path for change in adoption.changes if change.outcome != "done"}
    real = {path.resolve(): piece for path, piece in adoption.pieces.items() if path not in left}
    folders = [folder for host in adoption.hosts for folder in layout.skill_folders(host)]
    gone = repo.fields("ls-files", "-z", "--deleted", "--", *folders)  # among them, what `update` retired
    edits: Edits = dict.fromkeys(gone, WholeFile("", "").removed)
    for path, piece in real.items():
        if (
            holder := find_checkout(str(path))
        ) and holder.root == repo.root:  # not in dotfiles or a submodule
            edits[path.relative_to(repo.path).as_posix()] = piece.added
    asked = repo.call(
        "check-ignore", "-z", "--stdin", stdin=nul_joined(edits), env={"GIT_LITERAL_PATHSPECS": "0"}
    )
    ignored = os.fsdecode(asked.stdout).split("\0")[:-1]
    config = peek(repo.path / CONFIG).replace("\r\n", "\n")
    kept = {name: edit for name, edit in edits.items() if name not in ignored}
    return kept | {CONFIG: lambda _: config}, ignored


def branches_behind(repo: Repo, edits: Edits, config: Config) -> list[str]:
    """Where a commit is due: this branch, and the target while it has no config, since that judges tasks."""
    due = [repo.branch or "HEAD"] if _edited(repo, "HEAD", edits) else []
    ref = f"refs/heads/{config.target}"
    if config.target != repo.branch and repo.commit_id(ref) and repo.read(ref, CONFIG) is None:
        due.append(config.target)
    return due


def commit(repo: Repo, edits: Edits, branches: list[str]) -> None:
    repo.require_writable("harness init --commit")
    if any(Path(repo.git_dir, name).exists() for name in _UNDER_WAY):
        reason = "The files are written, but a merge or rebase is under way. Finish it, then commit them."
        raise HarnessError(reason, "harness init --commit", guard="setup")
    made: dict[str | None, str] = {}  # branches at one commit stay together
    for branch in branches:
        here = branch in (repo.branch, "HEAD")
        ref = "HEAD" if here else f"refs/heads/{branch}"
        parent = repo.commit_id(ref)
        if parent not in made:
            base = parent or trees.empty_tree(repo)
            tree = trees.edit(repo, base, _stored(repo, base, _edited(repo, base, edits)))
            made[parent] = repo.commit(tree, filter(None, [parent]), _MESSAGE, publish=True)
        if here:  # first, so that a crash leaves our files staged and not a staged revert
            staged = _stored(repo, repo.git("write-tree"), _edited(repo, "", edits))
            repo.git("update-index", "-z", "--index-info", stdin=trees.index_info(staged.items(), repo))
            repo.call("update-index", "-q", "--refresh")
        if not here and (folder := repo.worktrees().get(branch)):
            Repo.at(folder).git("merge", "--quiet", "--ff-only", made[parent])
        else:
            repo.git("update-ref", "-m", "harness init", ref, made[parent], parent or "")


def _edited(repo: Repo, revision: str, edits: Edits) -> dict[str, str]:
    """The files that our edits change in a commit, or with no revision in the index."""
    changed = {}
    for name, found in zip(edits, repo.read_objects(f"{revision}:{name}" for name in edits), strict=True):
        before = decoded(found[1]) if found else ""
        try:
            after = edits[name](before)
        except UnusableError:  # the repair is not committed yet, and is the user's to commit
            continue
        if after.replace("\r\n", "\n") != before.replace("\r\n", "\n"):
            changed[name] = after
    return changed


def _stored(repo: Repo, tree: str, texts: dict[str, str]) -> dict[str, trees.Entry | None]:
    modes = {name: entry.mode for name, entry in trees.entries(repo, tree, *texts).items()} if texts else {}
    with tempfile.TemporaryDirectory() as scratch:  # one call for all: there are dozens of skills
        copies = [Path(scratch, str(number)) for number in range(len(texts))]
        for copy, text in zip(copies, texts.values(), strict=True):
            copy.write_bytes(encoded(text))
        ids = repo.git("hash-object", "-w", "--no-filters", "--", *map(str, copies)).split()
    return {
        name: trees.Entry(modes.get(name, "100644"), blob) if texts[name] else None
        for name, blob in zip(texts, ids, strict=True)
        if modes.get(name) != trees.SYMLINK
    }
