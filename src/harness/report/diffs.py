"""The diffs of many tasks, from a few calls of git."""

import re
from collections.abc import Mapping

import msgspec

from harness import bookkeeping, globs
from harness.git import history
from harness.git.repo import Repo
from harness.redaction import redact
from harness.tasks.receipts import TRAILER

# Characters of diff for one file, one task and the page.
MAX_FILE, MAX_TASK, MAX_PAGE = 30_000, 120_000, 5_000_000
_MAX_FILES, _BATCH = 200, 125
_TRAILER = re.compile(rf"(?m)^\s*{TRAILER}: (\S+)")
_PATH = re.compile(r'(?m)^(?:rename (?:from|to) |\+\+\+ "?b/|--- "?a/)"?(.*?)["\t]*$')


class FileDiff(msgspec.Struct):
    path: str
    added: int
    removed: int
    hunks: str
    note: str = ""
    is_deleted: bool = False
    mark: str = ""


class Diff(msgspec.Struct):
    files: list[FileDiff]
    more: int
    """Files past the limit."""


def landed_commits(repo: Repo, refs: list[str]) -> dict[str, str]:
    """By task. A squash merge may indent the trailer or put text after it."""
    messages = history.messages_matching(repo, f"{TRAILER}: ", refs)
    return {task: commit for commit in reversed(messages) for task in _TRAILER.findall(messages[commit])}


def branch_spans(repo: Repo, branches: Mapping[str, str], targets: list[str]) -> dict[str, str]:
    """By task: the tip of its branch, and the newest commit of the target that it holds."""
    if not branches:
        return {}
    tips = repo.read_objects(branches.values())
    parents = history.parents(repo, branches.values(), beyond=targets)
    spans = {}
    for task, tip in zip(branches, tips, strict=True):
        commit = tip[0] if tip else ""
        while tip and (above := parents.get(commit)):
            commit = next((parent for parent in above if parent not in parents), above[0])
            spans[task] = f"{tip[0]} {commit}"
    return spans


def of_commits(repo: Repo, spans: Mapping[str, str], private: tuple[str, ...]) -> dict[str, Diff]:
    """For spans as `COMMIT` or `COMMIT BASE`, in their order, until the page is full."""
    found: dict[str, Diff] = {}
    tasks, room = list(spans), MAX_PAGE
    for start in range(0, len(tasks), _BATCH):
        batch = tasks[start : start + _BATCH]
        patches = history.patches(repo, (spans[task] for task in batch), without=bookkeeping.BOOKKEEPING)
        for task in batch:
            found[task] = parse(patches.get(spans[task].partition(" ")[0], ""), private)
            room -= sum(len(file.hunks) for file in found[task].files)
            if room < 0:
                return found
    return found


def parse(patch: str, private: tuple[str, ...]) -> Diff:
    parts = f"\n{patch}".split("\ndiff --git ")[1:]
    files, room = [], MAX_TASK
    for part in parts[:_MAX_FILES]:
        header, mark, body = part.partition("\n@@")
        first = header.partition("\n")[0]
        paths = list(dict.fromkeys(_PATH.findall(header))) or [first[len(first) // 2 + 1 :].strip('"')[2:]]
        file = FileDiff(" → ".join(paths), body.count("\n+"), body.count("\n-"), "")
        file.is_deleted = "\ndeleted file mode " in header
        # git escapes odd names, and such a name cannot be held against the patterns.
        if private and any("\\" in path or globs.covers(private, path) for path in paths):
            file.note = "A private path: its content is left out."
        elif not mark:
            file.note = "Binary, or over 1 MB." if "\nBinary files " in header else "No line changed."
        else:
            hunks, limit = "@@" + body.rstrip("\n"), min(room, MAX_FILE)
            if len(hunks) > limit:
                hunks, file.note = hunks[:limit].rpartition("\n")[0], "Cut short here."
            file.hunks = redact(hunks).replace("\r\n", "\n")
            room -= len(hunks)
        files.append(file)
    return Diff(files, len(parts) - len(files))
