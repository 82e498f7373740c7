"""The message and the author of the one commit that a task becomes."""

import textwrap
from pathlib import Path

import msgspec

from harness import files
from harness.done import records
from harness.done.work import Work
from harness.git import committing, history, trees
from harness.git.history import Authored
from harness.git.repo import OUR_EMAIL, Repo
from harness.redaction import redact
from harness.tasks import base
from harness.tasks.receipts import TRAILER
from harness.tasks.task import Task

_WIDTH = 72


class Message(msgspec.Struct, frozen=True):
    text: str
    author: str = ""
    """As `Name <address>`. Empty for the user."""


def remember(task: Task, text: str, *, sign_off: bool) -> None:
    """What was given holds for each later try, and for `ship`."""
    if text:
        files.write(_given(task), text)
    if sign_off:
        files.write(_given(task, "sign-off"), "")


def _given(task: Task, option: str = "message") -> Path:
    return records.seals_folder(task.repo, task.id) / option


def for_landing(task: Task, work: Work) -> Message:
    repo = task.repo
    message = _compose(task, work, _commits(task))
    signed = [f"Signed-off-by: {repo.identity('COMMITTER')}"] if _given(task, "sign-off").exists() else []
    return Message(naming(repo, task.id, message.text, signed), message.author)


def naming(repo: Repo, task_id: str, text: str, more: list[str] | None = None) -> str:
    """With the trailer that names the task."""
    return committing.with_trailers(repo, text, [*(more or ()), f"{TRAILER}: {task_id}"])


def of_commits(task: Task, work: Work) -> Message | None:
    """For a squash that is no finish. None when only the harness has committed."""
    commits = _commits(task)
    return _compose(task, work, commits) if commits else None


def _commits(task: Task) -> list[Authored]:
    own = base.fork(task).own.items()
    written = [id for id, node in own if node.author_email != OUR_EMAIL and len(node.parents) == 1]
    return history.authored(task.repo, written)


def _compose(task: Task, work: Work, commits: list[Authored]) -> Message:
    repo = task.repo
    if not commits:
        return Message(_text(task, commits, is_whole=False))
    committed = trees.compare(repo, f"{commits[0].id}^", commits[-1].id)
    is_whole = committed.diff_id == work.change.diff_id
    authors = [each.author for each in commits] + ([] if is_whole else [repo.identity("AUTHOR")])
    first, *others = dict.fromkeys(authors)
    trailers = [line for each in commits for line in each.trailers if not line.startswith(f"{TRAILER}:")]
    trailers = [*map(redact, trailers), *(f"Co-authored-by: {each}" for each in others)]
    return Message(committing.with_trailers(repo, _text(task, commits, is_whole=is_whole), trailers), first)


def _text(task: Task, commits: list[Authored], *, is_whole: bool) -> str:
    if _given(task).is_file():
        return files.read_text(_given(task))
    contract = task.contract
    finishes = [each for each in commits if f"{TRAILER}: {task.id}" in each.trailers]
    if finishes and task.receipt and task.receipt.contract == contract.hash:
        return finishes[-1].text
    written = [each.text for each in commits if each not in finishes]
    if is_whole and len(commits) == len(written) == 1:
        return redact(written[0])
    parts = [contract.title, _wrapped(contract.goal) if contract.goal != contract.title else ""]
    for subject, *body in (text.split("\n\n") for text in written):
        parts += body if subject == contract.title else [f"* {subject}", *body]
    return redact("\n\n".join(dict.fromkeys(filter(None, parts))))


def _wrapped(prose: str) -> str:
    """Linters of messages refuse long lines."""
    rows = (
        textwrap.fill(line, _WIDTH, break_long_words=False, break_on_hyphens=False)
        for line in prose.split("\n")
    )
    return "\n".join(rows)
