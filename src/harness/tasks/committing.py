"""The one commit that a task becomes: its message, its author, and the repository's commit hooks."""

import os
import re
import textwrap
from pathlib import Path

import msgspec
from msgspec.structs import replace

from harness import files, process
from harness.done import records
from harness.done.finding import Finding
from harness.done.work import Work
from harness.git import committing, file_edits, history, listing, trees
from harness.git.history import Authored
from harness.git.repo import OUR_EMAIL, Repo, as_author
from harness.git.trees import Change
from harness.globs import shell_word
from harness.lab.lab import Announce
from harness.locate import REPOSITORY_VARIABLES
from harness.redaction import redact
from harness.tasks import base
from harness.tasks.base import task_files_undone
from harness.tasks.receipts import TRAILER
from harness.tasks.task import Task
from harness.wording import some

_WIDTH = 72


# A formatter fails when it rewrites, and what it wrote may need another formatter in turn.
_ROUNDS = 3
_SHOWN_LINES = 40
_SIGN_OFF = r"(?i)sign(ed)?[- ]?off|\bDCO\b"
# These switch off pre-commit, husky and lefthook, which is a person's choice to make.
_SWITCHES = ("SKIP", "HUSKY", "LEFTHOOK", "LEFTHOOK_EXCLUDE")


class Message(msgspec.Struct, frozen=True):
    text: str
    author: str = ""
    """As `Name <address>`. Empty for the user."""


def remember_options(task: Task, text: str, *, sign_off: bool) -> None:
    """What was given holds for each later try, and for `ship`."""
    if text:
        files.write(_given(task), text)
    if sign_off:
        files.write(_given(task, "sign-off"), "")


def _given(task: Task, option: str = "message") -> Path:
    return records.seals_folder(task.repo, task.id) / option


def landing_message(task: Task, work: Work) -> Message:
    repo = task.repo
    message = _compose(task, work, _landing(task, work))
    signed = [f"Signed-off-by: {repo.identity('COMMITTER')}"] if _given(task, "sign-off").exists() else []
    return Message(_with_task_trailer(repo, task.id, message.text, signed), message.author)


def _with_task_trailer(repo: Repo, task_id: str, text: str, more: list[str] | None = None) -> str:
    return committing.with_trailers(repo, text, [*(more or ()), f"{TRAILER}: {task_id}"])


def squash_message(task: Task, work: Work) -> Message | None:
    """The message of the commit that `sync --rebase` makes. None when only the harness has committed."""
    commits = _landing(task, work)
    return _compose(task, work, commits) if commits else None


def _commits(task: Task) -> list[Authored]:
    """Those that someone else than the harness wrote. Git keeps the author of a commit that is amended."""
    own = base.fork(task).own.items()
    found = history.authored(task.repo, [id for id, node in own if len(node.parents) == 1])
    ours = f"<{OUR_EMAIL}>"
    return [
        replace(each, author=each.committer) if each.author.endswith(ours) else each
        for each in found
        if not each.author.endswith(ours) or not (each.committer.endswith(ours) or _is_checkpoint(task, each))
    ]


def _is_checkpoint(task: Task, commit: Authored) -> bool:
    stories = (story.id for story in task.contract.stories)
    return commit.text.partition(": ")[0] in ("Start", "Work on", "whole", *stories)


def _landing(task: Task, work: Work) -> list[Authored]:
    """Without the commits of which nothing lands."""

    def stays_out(id: str) -> bool:
        paths = trees.compare(task.repo, f"{id}^", id).paths
        return bool(paths) and all(
            path in work.persons.left_out and path not in work.change.paths for path in paths
        )

    return [each for each in _commits(task) if not (work.persons.left_out and stays_out(each.id))]


def left_behind(task: Task, work: Work, *, files_stay: bool) -> list[str]:
    """A notice for each commit whose edits stay out of the work, with the command that makes it again."""
    repo, notices = task.repo, []
    for id in (each.id for each in _commits(task)) if work.persons.left_out else ():
        landing = work.persons.left_out
        changed = (file for file in trees.compare(repo, f"{id}^", id).files if file.path in landing)
        apart = (
            file.path
            for file in changed
            if not listing.is_private_env(file.path)
            and (landing[file.path] == file.old or file_edits.gone(repo, [file], landing[file.path]))
        )
        if paths := list(map(shell_word, apart)):
            (commit,) = history.between(repo, f"{id}^", id)
            patch = f"git diff-tree --patch --binary {commit.short_id} -- {' '.join(paths)}"
            notices.append(
                f'Commit {commit.short_id} "{commit.subject}" is on no branch any more, and its edits of '
                f"{some(paths)} did not land. To commit them again, on the branch where they belong: "
                f"{patch} | git apply {'--cached' if files_stay else '--index'} && "
                f"git commit --reuse-message {commit.short_id}"
            )
    return notices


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


class AfterHooks(msgspec.Struct, frozen=True):
    """The change and its message as the hooks left them."""

    change: Change
    message: Message
    refusal: Finding | None = None


def run_hooks(work: Work, message: Message, branch: str, again: str, announce: Announce) -> AfterHooks:
    """`branch` is where the commit goes, and `again` is the command that was to make it."""
    repo, change = work.repo, work.tested
    hooks = committing.installed_hooks(repo)
    if not hooks or not change.files:
        return AfterHooks(change, message)
    announce(f"Running the commit hooks: {', '.join(hooks)}")
    tree = offered = trees.edit(repo, change.tree, task_files_undone(repo, change))
    with process.scratch() as scratch:
        apart = committing.staged_apart(repo, scratch, change.base, branch, tree)
        present = [file.path for file in change.files if file.new and file.new.mode != trees.SUBMODULE]
        for _ in range(_ROUNDS):
            failure, before = _hook_failure(work, apart, message, "pre-commit"), tree
            tree = committing.staged_with(apart, present)
            if not failure or tree == before:
                break
        rewrites = trees.diff(repo, offered, tree)
        edited = trees.edit(repo, change.tree, {file.path: file.new for file in rewrites})
        change = trees.compare(repo, change.base, edited)
        if failure:
            return AfterHooks(change, message, _hook_refusal("pre-commit", "the change", failure, again))
        file = Path(apart.git_dir, "COMMIT_EDITMSG")
        files.write(file, message.text)
        for name, *more in (("prepare-commit-msg", "message"), ("commit-msg",)):
            if failure := _hook_failure(work, apart, message, name, str(file), *more):
                subject = f'the message "{redact(message.text).splitlines()[0]}"'
                lacks_sign_off = re.search(_SIGN_OFF, failure) and "Signed-off-by:" not in message.text
                fix = f"{again} --signoff" if lacks_sign_off else f'{again} -m "..."'
                return AfterHooks(change, message, _hook_refusal(name, subject, failure, fix))
        text = _with_task_trailer(repo, work.task, os.fsdecode(file.read_bytes()))
    return AfterHooks(change, Message(text, message.author))


def _hook_failure(work: Work, apart: Repo, message: Message, name: str, *arguments: str) -> str:
    """The end of what a hook printed, if it refused."""
    dropped = (*REPOSITORY_VARIABLES, *(_SWITCHES if work.by_agent else ()))
    env = {key: value for key, value in os.environ.items() if key not in dropped}
    env |= {"GIT_EDITOR": ":", **as_author(message.author)}
    output, seconds = Path(apart.git_dir, "output"), work.config.limits.gate_seconds
    done = process.run(
        committing.hook_command(name, *arguments), apart.path, output, seconds=seconds, env=env
    )
    if done.ok:
        return ""
    printed = output.read_text(encoding="utf-8", errors="replace").replace(apart.root, work.repo.root)
    ending = f"It was ended after {done.seconds:.0f} s." if done.stopped else f"Exit code {done.code}."
    return redact("\n".join([*printed.strip().splitlines()[-_SHOWN_LINES:], ending]))


def _hook_refusal(hook: str, subject: str, output: str, fix: str) -> Finding:
    return Finding(
        id=f"hook:{hook}",
        guard="commit-hook",
        reason=f"The repository's {hook} hook refuses {subject}.",
        fix=fix,
        repair="repair what it reports" if hook == "pre-commit" else "",
        failure_class="check",
        actor="agent",
        detail=output,
        waivable=False,
    )
