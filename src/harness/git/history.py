"""Questions about commits: which lie between two, what they say, and where a branch has been."""

import os
import re
from collections.abc import Iterable, Sequence

import msgspec

from harness.git import trees
from harness.git.repo import PATTERNS, Repo
from harness.git.trees import Entry, FileChange
from harness.redaction import redact

_EDITED_FILE = r":(100\d+) (\d+) (\w+) (\w+) (?:[MD]|R\d+\0[^\0]+)\0([^\0]+)"
_REFLOG_ENTRIES = 200
_COMMIT_LINE = re.compile(r"\n([0-9a-f]{40,64})(?=\n)")


class Commit(msgspec.Struct, frozen=True):
    id: str
    short_id: str
    author_email: str
    subject: str
    """For showing, so its secrets are masked."""


def between(repo: Repo, old: str, new: str, *, outside: str = "", topological: bool = False) -> list[Commit]:
    """The commits of `new` that `old` lacks, newest first; or only those that change more than a folder."""
    order = ["--topo-order"] if topological else []
    paths = [f":(exclude){outside}"] if outside else []
    layout = "--format=%H%n%h%n%ae%n%s"
    rows = repo.fields("log", "-z", *order, layout, f"{old}..{new}", "--", *paths, env=PATTERNS)
    split = (row.split("\n", 3) for row in rows)
    return [Commit(id, short_id, email, redact(subject)) for id, short_id, email, subject in split]


class Node(msgspec.Struct, frozen=True):
    parents: list[str]
    author_email: str
    trailer: str
    paths: list[str]


def graph(repo: Repo, old: str, tips: Sequence[str], key: str, folders: Sequence[str]) -> dict[str, Node]:
    """The commits that `old` lacks, oldest first, each with one trailer and what it changes in `folders`."""
    layout = f"--format=%x01%H%x02%P%x02%ae%x02%(trailers:key={key},valueonly,separator=%x20)%x02"
    whole = ("--full-history", "--sparse", "--no-follow", "--no-renames", "--topo-order", "--reverse")
    log = repo.git("log", *whole, "--name-only", layout, *tips, f"^{old}", "--", *folders)
    rows = (row.split("\x02") for row in log.split("\x01")[1:])
    return {id: Node(up.split(), email, value, paths.split()) for id, up, email, value, paths in rows}


class Authored(msgspec.Struct, frozen=True):
    id: str
    author: str
    committer: str
    """Both as `Name <address>`."""
    text: str
    """The message without its trailers."""
    trailers: list[str]


def authored(repo: Repo, commits: Sequence[str]) -> list[Authored]:
    layout = "--format=%H%x00%an <%ae>%x00%cn <%ce>%x00%B%x00%(trailers:only=false)%x00%(trailers:unfold)"
    wanted = "\n".join(commits).encode()
    fields = repo.fields("log", "-z", "--no-walk=unsorted", layout, "--stdin", stdin=wanted) if wanted else []
    rows = (fields[at : at + 6] for at in range(0, len(fields), 6))
    return [
        Authored(
            id, author, committer, text.strip().removesuffix(block.strip()).strip(), trailers.splitlines()
        )
        for id, author, committer, text, block, trailers in rows
    ]


def unpushed_without(repo: Repo, key: str, old: str, new: str) -> dict[str, list[str]]:
    """The paths of each commit, as `ID SUBJECT`, that is on no remote and lacks a trailer. No merges."""
    which = ("--no-merges", "--invert-grep", f"--grep=^{key}: ", f"{old}..{new}", "--not", "--remotes")
    log = repo.ask("log", "--name-only", "--no-renames", "--format=%x01%h %s", *which, "--") or ""
    rows = (row.split("\n") for row in log.split("\x01")[1:])
    return {redact(name): list(filter(None, paths)) for name, *paths in rows}


def trailer(repo: Repo, key: str, commit: str) -> str:
    """The value of a commit's trailer; empty when it has none, or does not exist."""
    return repo.ask("log", "-1", _trailer_format(key), commit) or ""


def trailers_between(repo: Repo, key: str, old: str, new: str) -> list[str]:
    return repo.git("log", _trailer_format(key), f"{old}..{new}").split()


def _trailer_format(key: str) -> str:
    return f"--format=%(trailers:key={key},valueonly)"


def messages_matching(repo: Repo, pattern: str, tips: Iterable[str]) -> dict[str, str]:
    """The matching messages by commit, newest first. A tip that does not exist is passed over."""
    rows = repo.fields("log", "-z", "--ignore-missing", "--format=%H %B", f"--grep={pattern}", *tips, "--")
    return {commit: message for commit, _, message in (row.partition(" ") for row in rows)}


def messages(repo: Repo, commits: Sequence[str]) -> dict[str, tuple[str, str]]:
    """The first paragraph and the rest of each message. A commit that git lacks is left out."""
    found = filter(None, repo.read_objects(commits))
    parts = {commit: f"{os.fsdecode(raw)}\n\n".split("\n\n", 2) for commit, raw in found}
    return {commit: (subject.strip(), body.strip("\n")) for commit, (_, subject, body) in parts.items()}


def parents(repo: Repo, tips: Iterable[str], beyond: Iterable[str]) -> dict[str, list[str]]:
    """The parents of each commit that some tip holds and none of `beyond` does."""
    wanted = "\n".join([*tips, *(f"^{ref}" for ref in beyond)])
    rows = repo.git("rev-list", "--parents", "--ignore-missing", "--stdin", stdin=f"{wanted}\n".encode())
    return {commit: rest for commit, *rest in map(str.split, rows.splitlines())}


def patches(repo: Repo, spans: Iterable[str], without: Sequence[str]) -> dict[str, str]:
    """The diff of each span, given as `COMMIT` or `COMMIT BASE`. A file over 1 MB counts as binary."""
    output = repo.git_bytes(
        *("-c", "core.bigFileThreshold=1m", "diff-tree", "--stdin", "--always", "-r", "-M", "-p"),
        *("--no-ext-diff", "--no-textconv", "--diff-merges=first-parent", "--format=%H", "--"),
        *(f":(exclude){folder}" for folder in without),
        stdin="".join(f"{span}\n" for span in spans).encode(),
        env=PATTERNS,
    )
    _, *parts = _COMMIT_LINE.split("\n" + output.decode(errors="replace"))
    return dict(zip(parts[::2], parts[1::2], strict=True))


def former_tips(repo: Repo, ref: str) -> list[str]:
    """Where the reflog says that `ref` has lately stood, newest first."""
    return (repo.ask("rev-list", "--walk-reflogs", f"--max-count={_REFLOG_ENTRIES}", ref, "--") or "").split()


def made_at(repo: Repo, ref: str, reason: str) -> str:
    """Where a branch began, if its reflog gives that reason for it."""
    oldest = (repo.ask("log", "--walk-reflogs", "--format=%H %gs", ref, "--") or "").rpartition("\n")[2]
    commit, _, how = oldest.partition(" ")
    return commit if how == reason else ""


class Move(msgspec.Struct, frozen=True):
    """An entry of HEAD's reflog."""

    to: str
    parents: list[str]
    action: str
    """Such as `commit (amend)`, `checkout` or `pull --rebase (start)`."""
    is_fast_forward: bool
    seconds: int


def moves_of_head(repo: Repo) -> list[Move]:
    """Newest first."""
    layout = ("--date=unix", "--format=%H%x02%P%x02%gd%x02%gs")
    log = repo.ask("log", "--walk-reflogs", f"--max-count={_REFLOG_ENTRIES}", *layout, "HEAD", "--") or ""
    rows = (line.split("\x02", 3) for line in log.split("\n") if line)
    return [
        Move(to, parents.split(), how.partition(": ")[0], ": Fast-forward" in how, int(when.strip("HEAD@{}")))
        for to, parents, when, how in rows
    ]


def has_patch(repo: Repo, ref: str, commit: str) -> bool:
    """Whether `ref` holds the commit or one with the same diff, whatever has changed since."""
    return not repo.git("cherry", ref, commit, f"{commit}^").startswith("+")


def has_held(repo: Repo, ref: str, commit: str) -> bool:
    """Whether `commit` was lately part of `ref`, even if it has been rewritten since."""
    return repo.ask("rev-list", "-1", commit, "--not", *former_tips(repo, ref)) == ""


def made_here_after(repo: Repo, tip: str, seconds: int, *, without: str) -> list[tuple[str, str]]:
    """The unpushed commits that lead straight to `tip` and are newer than that, newest first.

    Each comes with its first parent. One whose message holds `without` ends them.
    """
    layout = ("-z", "--first-parent", "--format=%H %P%n%B", f"--max-age={seconds + 1}")
    found = []
    for row in repo.fields("log", *layout, tip, "--not", "--remotes", "--"):
        commit, *parents = row.partition("\n")[0].split()
        if without in row or len(parents) != 1:
            break
        found.append((commit, parents[0]))
    return found


def newest_stash(repo: Repo, since: int) -> list[FileChange]:
    """Its edits and its untracked files. Empty if it is older than that second."""
    seconds, *parents = (repo.ask("log", "-1", "--format=%ct %P", "refs/stash", "--") or "0").split()
    if int(seconds) < since or not parents:
        return []
    untracked = trees.entries(repo, parents[2]) if len(parents) > 2 else {}
    added = (FileChange(path, None, entry) for path, entry in untracked.items())
    return [*trees.diff(repo, parents[0], "refs/stash"), *added]


def is_on_a_ref(repo: Repo, commit: str) -> bool:
    return not repo.ask("rev-list", "-1", commit, "--not", "HEAD", "--branches", "--remotes", "--tags")


def has_unpushed_commits(repo: Repo) -> bool:
    """Whether HEAD holds a commit that no remote branch or tag does."""
    return bool(repo.ask("rev-list", "-1", "HEAD", "--not", "--remotes", "--tags"))


def edited_files(repo: Repo, tip: str, commits: int) -> list[FileChange]:
    """The plain files that the last commits of a branch changed, renamed or deleted, newest first."""
    options = ("-z", "--raw", "--no-abbrev", "--format=", "--first-parent", "-m", "-M", "--no-follow")
    log = repo.call("-c", "log.showRoot=false", "log", *options, f"--max-count={commits}", tip, "--")
    rows = re.findall(_EDITED_FILE, log.stdout.decode(errors="replace"))
    return [
        FileChange(path, Entry(old_mode, old), Entry(new_mode, new) if int(new_mode) else None)
        for old_mode, new_mode, old, new, path in rows
    ]


def last_to_change(repo: Repo, old: str, new: str, path: str) -> str:
    """The newest commit that `new` has beyond `old` and that changes the path; empty when none does."""
    return repo.git("rev-list", "-1", f"{old}..{new}", "--", path)


def is_exactly(repo: Repo, commit: str, tree: str, parent: str, message: str) -> bool:
    return repo.git("log", "-1", "--format=%T %P%n%B", commit) == f"{tree} {parent}\n{message}"
