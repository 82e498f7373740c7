"""Sending a person's own branch, on which tasks have landed. Its commits are never replaced."""

import msgspec

from harness.errors import HarnessError
from harness.git import history
from harness.git.remotes import Remote
from harness.globs import shell_word
from harness.tasks import lookup, receipts
from harness.tasks.target import Target, task_of_branch
from harness.tasks.task import Task
from harness.wording import some


class Sent(msgspec.Struct, frozen=True):
    commit: str
    title: str
    tasks: list[Task]
    """Oldest first."""
    others: list[str]
    """The subjects of the person's own commits."""


def holding(remote: Remote, trunk: Target, task: Task | None) -> str:
    """The current branch, if it has that task, or any, landed on it and the remote's target lacks it."""
    name = remote.repo.branch
    if name in ("", trunk.name) or task_of_branch(name):
        return ""
    ids = [each.id for each in _tasks(remote, trunk, "HEAD")]
    return name if ids and (task is None or task.id in ids) else ""


def _tasks(remote: Remote, trunk: Target, tip: str) -> list[Task]:
    repo = remote.repo
    ids = history.trailers_between(repo, receipts.TRAILER, remote.tracking(trunk.name), tip)
    ended = {task.id: task for task in lookup.ended_tasks(repo)} if ids else {}
    found = (
        ended.get(each) or Task(repo, each, ended=True, ref=tip) for each in dict.fromkeys(reversed(ids))
    )
    return [task for task in found if lookup.is_id(task.id) and task.receipt]


def require_sendable(remote: Remote, trunk: Target, name: str, tip: str) -> str:
    """Gives the commit that the remote has for the branch, if any."""
    repo, shared = remote.repo, remote.tracking(trunk.name)
    there = remote.tip(f"refs/heads/{name}")
    holder = repo.worktrees().get(name)
    git = f"git -C {shell_word(str(holder))}" if holder else "git"
    if there and not repo.is_ancestor(there, tip):
        branch = shell_word(name)
        if history.has_held(repo, f"refs/heads/{name}", there):
            reason = f"You have rewritten {name} since it was pushed. Only you replace its commits."
            raise HarnessError(reason, f"git push --force-with-lease {remote.name} {branch}", guard="remote")
        pull = f"{git} pull --no-rebase --no-edit --autostash {remote.name} {branch}"
        if not holder:
            remote.fetch_branch(name)
            is_behind = repo.is_ancestor(tip, there)
            switch = f"git switch {branch} && {pull} && git switch -"
            pull = f"git fetch {remote.name} {branch}:{branch}" if is_behind else switch
        raise HarnessError(f"{remote.name} has commits on {name} that yours lacks.", pull, guard="remote")
    local = repo.merge_base(f"refs/heads/{trunk.name}", tip)
    commits = history.between(repo, shared, local) if local else []
    if unpushed := [each.subject for each in commits if not (there and repo.is_ancestor(each.id, there))]:
        reason = f"{name} holds commits of your {trunk.name} that {remote.name} lacks: {some(unpushed)}."
        raise HarnessError(
            f"{reason} Push them yourself.", f"git push {remote.name} {trunk.name}", guard="remote"
        )
    return there


def push(remote: Remote, trunk: Target, name: str) -> Sent:
    repo, ref = remote.repo, f"refs/heads/{name}"
    tip = repo.commit_id(ref) or ""
    if not remote.swap({ref: (require_sendable(remote, trunk, name, tip), tip)}):
        raise HarnessError(f"{name} has moved on {remote.name}.", "harness ship", guard="remote")
    shared = remote.tracking(trunk.name)
    commits = history.between(repo, shared, tip)
    finishes = history.messages_matching(repo, f"^{receipts.TRAILER}: ", [tip, f"^{shared}"])
    title = next(each.subject for each in reversed(commits) if each.id in finishes)
    others = [each.subject for each in commits if each.id not in finishes]
    return Sent(tip, title, _tasks(remote, trunk, tip), others)
