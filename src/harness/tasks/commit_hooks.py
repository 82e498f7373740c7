"""The repository's commit hooks have their say on the commit that is to land, before it is tested."""

import os
import re
from pathlib import Path

import msgspec

from harness import files, process
from harness.done.finding import Finding
from harness.done.work import Work
from harness.git import committing, trees
from harness.git.repo import Repo, as_author
from harness.git.trees import Change
from harness.lab.lab import Announce
from harness.locate import REPOSITORY_VARIABLES
from harness.redaction import redact
from harness.tasks import messages
from harness.tasks.merging import task_files_undone
from harness.tasks.messages import Message

# A formatter fails when it rewrites, and what it wrote may need another formatter in turn.
_ROUNDS = 3
_SHOWN_LINES = 40
_SIGN_OFF = r"(?i)sign(ed)?[- ]?off|\bDCO\b"
# These switch off pre-commit, husky and lefthook, which is a person's choice to make.
_SWITCHES = ("SKIP", "HUSKY", "LEFTHOOK", "LEFTHOOK_EXCLUDE")


class Said(msgspec.Struct, frozen=True):
    """The change and its message as the hooks left them."""

    change: Change
    message: Message
    refusal: Finding | None = None


def run(work: Work, message: Message, branch: str, again: str, announce: Announce) -> Said:
    """`branch` is where the commit goes, and `again` is the command that was to make it."""
    repo, change = work.repo, work.tested
    hooks = committing.installed_hooks(repo)
    if not hooks or not change.files:
        return Said(change, message)
    announce(f"Running the commit hooks: {', '.join(hooks)}")
    tree = offered = trees.edit(repo, change.tree, task_files_undone(repo, change))
    with process.scratch() as scratch:
        apart = committing.staged_apart(repo, scratch, change.base, branch, tree)
        present = [file.path for file in change.files if file.new and file.new.mode != trees.SUBMODULE]
        for _ in range(_ROUNDS):
            failure, before = _failure(work, apart, message, "pre-commit"), tree
            tree = committing.staged_with(apart, present)
            if not failure or tree == before:
                break
        rewrites = trees.diff(repo, offered, tree)
        edited = trees.edit(repo, change.tree, {file.path: file.new for file in rewrites})
        change = trees.compare(repo, change.base, edited)
        if failure:
            return Said(change, message, _refusal("pre-commit", "the change", failure, again))
        file = Path(apart.git_dir, "COMMIT_EDITMSG")
        files.write(file, message.text)
        for name, *more in (("prepare-commit-msg", "message"), ("commit-msg",)):
            if failure := _failure(work, apart, message, name, str(file), *more):
                subject = f'the message "{message.text.splitlines()[0]}"'
                lacks_sign_off = re.search(_SIGN_OFF, failure) and "Signed-off-by:" not in message.text
                fix = f"{again} --signoff" if lacks_sign_off else f'{again} -m "..."'
                return Said(change, message, _refusal(name, subject, failure, fix))
        text = messages.naming(repo, work.task, os.fsdecode(file.read_bytes()))
    return Said(change, Message(text, message.author))


def _failure(work: Work, apart: Repo, message: Message, name: str, *arguments: str) -> str:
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


def _refusal(hook: str, subject: str, output: str, fix: str) -> Finding:
    return Finding(
        id=f"hook:{hook}",
        guard="commit-hook",
        reason=f"The repository's {hook} hook refuses {subject}.",
        fix=fix,
        repair="repair what it reports" * (hook == "pre-commit"),
        failure_class="check",
        actor="agent",
        detail=output,
        waivable=False,
    )
