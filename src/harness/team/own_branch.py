"""Sending a person's own branch, on which tasks have landed. Its commits are never replaced."""

import msgspec

from harness.bookkeeping import ARCHIVE
from harness.done.work import Work
from harness.errors import HarnessError
from harness.git import history, refs, trees
from harness.git.refs import Remote
from harness.git.repo import Repo
from harness.globs import shell_word
from harness.lab.lab import Announce
from harness.tasks import lookup, receipts, starting
from harness.tasks.target import Target, task_of_branch
from harness.tasks.task import Task
from harness.team import branch_checks
from harness.wording import some


class Sent(msgspec.Struct, frozen=True):
    commit: str
    title: str
    into: str
    """The branch that its pull request is against."""
    tasks: list[Task]
    """Oldest first."""
    others: list[str]
    """The subjects of the person's own commits."""
    checked: Work | None
    """What was run on the commit, unless a finish had tested it."""


def holding(remote: Remote, trunk: Target, task: Task | None) -> str:
    """The branch on which that task has landed, or with none any task, if the remote's target lacks it.

    The current branch comes first, and only a named task is looked for on others.
    """
    repo = remote.repo
    others = refs.branches(repo) if task and receipts.made_here(repo, task.id) else []
    for name in dict.fromkeys([repo.branch, *others]):
        if name not in ("", trunk.name) and not task_of_branch(name):
            ids = [each.id for each in _tasks(remote, trunk.name, name)]
            if ids and (task is None or task.id in ids):
                return name
    return ""


def _finishes(repo: Repo, shared: str, name: str) -> dict[str, str]:
    """The commit of each task that the branch has and `shared` lacks, oldest first.

    A new message drops the trailer. The receipt then tells, or where git ignores that, the reflog.
    """
    ref = f"refs/heads/{name}"
    if not (fork := repo.merge_base(shared, ref)):
        return {}
    added = {file.path for file in trees.diff(repo, fork, ref, ARCHIVE) if not file.old}
    gone = [*history.former_tips(repo, ref), f"^{ref}", f"^{shared}"]
    replaced = list(history.messages_matching(repo, f"^{receipts.TRAILER}: ", gone))
    earlier = history.graph(repo, shared, replaced, receipts.TRAILER, []) if replaced else {}
    found: dict[str, str] = {}
    for commit, node in history.graph(repo, shared, [ref], receipts.TRAILER, []).items():
        archived = [
            path.split("/")[2] for path in node.paths if path in added and path.endswith(receipts.FILE)
        ]
        amended = [
            each.trailer
            for each in earlier.values()
            if each.parents == node.parents and set(each.paths) & set(node.paths)
        ]
        for task_id in node.trailer.split() or archived or " ".join(amended).split():
            found.setdefault(task_id, commit)
    return found


def _tasks(remote: Remote, into: str, name: str) -> list[Task]:
    repo = remote.repo
    ids = _finishes(repo, remote.tracking(into), name)
    ended = {task.id: task for task in lookup.ended_tasks(repo)} if ids else {}
    found = (
        ended.get(each) or Task(repo, each, ended=True, ref=f"refs/heads/{name}")
        for each in filter(lookup.is_id, ids)
    )
    return [task for task in found if task.receipt and task.receipt.outcome == "completed"]


def merged_task(remote: Remote, trunk: Target, name: str) -> str:
    """The branch's newest task, if the remote's target has all that the branch does."""
    tip = remote.repo.commit_id(f"refs/heads/{name}") or ""
    tasks = _tasks(remote, trunk.name, name)
    return tasks[-1].id if tasks and _squashed(remote, trunk, name, tip) == tip else ""


def _squashed(remote: Remote, trunk: Target, name: str, tip: str) -> str:
    """The newest commit of a branch that has reached the remote's target as another commit, with a task."""
    repo, shared = remote.repo, remote.tracking(trunk.name)
    fork = repo.merge_base(shared, tip)
    if not fork or fork == repo.commit_id(shared):
        return ""
    landed = _finishes(repo, shared, name)
    # What the target has changed since the merge would hide it.
    merges = [history.last_to_change(repo, fork, shared, f"{ARCHIVE}/{id}") for id in landed]
    finishes = set(landed.values())
    for commit in history.between(repo, shared, tip, topological=True):
        if not finishes or trees.adds_nothing(repo, fork, commit.id):
            break
        if any(trees.adds_nothing(repo, each, commit.id) for each in filter(None, [*merges, shared])):
            return commit.id
        finishes.discard(commit.id)
    return ""


def _taking_off(remote: Remote, trunk: Target, name: str, commit: str) -> str:
    """The command that moves a branch from `commit` to the remote's target."""
    repo, branch, shared = remote.repo, shell_word(name), shell_word(f"{remote.name}/{trunk.name}")
    rebase = f"rebase --autostash --onto {shared} {commit[:12]}"
    if holder := repo.worktrees().get(name):
        return f"git -C {shell_word(str(holder))} {rebase}"
    if repo.commit_id(f"refs/heads/{name}") == commit:
        return f"git branch --force --no-track {branch} {shared}"
    apart = shell_word(str(repo.cache / "rebase"))  # the task's checkout has work in it
    return f"git worktree add {apart} {branch} && git -C {apart} {rebase} && git worktree remove {apart}"


class _PushByHand(HarnessError):
    """Its fix has the person push."""


def require_sendable(remote: Remote, trunk: Target, name: str, tip: str, announce: Announce) -> str:
    """Refuse a branch that cannot be pushed as it is. Gives the remote's commit for it, if any."""
    there = remote.tip(f"refs/heads/{name}")
    try:
        _require_plain_push(remote, trunk, name, tip, there)
    except _PushByHand:  # nothing would check what the person then sends
        tasks = _tasks(remote, trunk.name, name)
        branch_checks.require_passing(remote, trunk, name, tip, there, tasks, announce)
        raise
    return there


def _require_plain_push(remote: Remote, trunk: Target, name: str, tip: str, there: str) -> None:
    repo = remote.repo
    holder = repo.worktrees().get(name)
    git = f"git -C {shell_word(str(holder))}" if holder else "git"
    if there and not repo.is_ancestor(there, tip):
        branch = shell_word(name)
        if history.has_held(repo, f"refs/heads/{name}", there):
            reason = f"You have rewritten {name} since it was pushed. Only you replace its commits."
            raise _PushByHand(reason, f"git push --force-with-lease {remote.name} {branch}", guard="remote")
        pull = f"{git} pull --no-rebase --no-edit --autostash {remote.name} {branch}"
        if not holder:
            remote.fetch_branch(name)
            is_behind = repo.is_ancestor(tip, there)
            switch = f"git switch {branch} && {pull} && git switch -"
            pull = f"git fetch {remote.name} {branch}:{branch}" if is_behind else switch
        raise HarnessError(f"{remote.name} has commits on {name} that yours lacks.", pull, guard="remote")
    if merged := _squashed(remote, trunk, name, tip):
        reason = f"{name} builds on commits that were merged into {trunk.name} as others. Take it off them."
        fix = _taking_off(remote, trunk, name, merged)
        if there:
            push = f"git push --force-with-lease {remote.name} {shell_word(name)}"
            raise _PushByHand(reason, f"{fix} && {push}", guard="remote")
        raise HarnessError(reason, fix, guard="remote")
    _require_nothing_unpushed(remote, trunk, name, tip, there)


def _require_nothing_unpushed(remote: Remote, trunk: Target, name: str, tip: str, there: str) -> None:
    """A branch that `start` made takes the local target's commits along, also those dropped there since."""
    repo, ours = remote.repo, f"refs/heads/{trunk.name}"
    local = repo.merge_base(ours, tip) or ""
    began = history.made_at(repo, f"refs/heads/{name}", starting.BRANCH_MADE)
    is_dropped = (
        began
        and repo.is_ancestor(began, tip)
        and not repo.is_ancestor(began, ours)
        and history.has_held(repo, ours, began)
    )
    top = began if is_dropped else local
    commits = history.between(repo, remote.tracking(trunk.name), top) if top else []
    if unpushed := [each.subject for each in commits if not (there and repo.is_ancestor(each.id, there))]:
        reason = f"{name} holds commits of your {trunk.name} that {remote.name} lacks: {some(unpushed)}."
        push = f"git push {remote.name} {shell_word(name if is_dropped else trunk.name)}"
        rebase = _taking_off(remote, trunk, name, top)
        if is_dropped:
            reason += f" You have dropped them there. To send them all the same: {push}"
            raise HarnessError(reason, rebase, guard="remote")
        raise _PushByHand(f"{reason} Push them yourself, or leave them out: {rebase}", push, guard="remote")


def push(remote: Remote, trunk: Target, name: str, announce: Announce) -> Sent:
    repo, ref = remote.repo, f"refs/heads/{name}"
    tip = repo.commit_id(ref) or ""
    there, held = require_sendable(remote, trunk, name, tip, announce), _tasks(remote, trunk.name, name)
    checked = branch_checks.require_passing(remote, trunk, name, tip, there, held, announce)
    if repo.commit_id(ref) != tip:
        raise HarnessError(f"{name} moved while the checks ran.", "harness ship", guard="evidence")
    if not remote.swap({ref: (there, tip)}):
        raise HarnessError(f"{name} has moved on {remote.name}.", "harness ship", guard="remote")
    into = _parent(remote, name, held) or trunk.name
    shared, tasks = remote.tracking(into), _tasks(remote, into, name)
    for task in tasks:
        receipts.record_sending(repo, task.id, name)
    commits, finishes = history.between(repo, shared, tip), _finishes(repo, shared, name).values()
    title = next(each.subject for each in reversed(commits) if each.id in finishes)
    others = [each.subject for each in commits if each.id not in finishes]
    return Sent(tip, title, into, tasks, others, checked)


def _parent(remote: Remote, name: str, tasks: list[Task]) -> str:
    """The branch that it is stacked on: one of its tasks was sent from there, and still waits."""
    senders = (receipts.sent_from(remote.repo, task.id) for task in reversed(tasks))
    for branch in dict.fromkeys(senders):
        if branch not in ("", name) and remote.tip(f"refs/heads/{branch}"):
            remote.fetch_branch(branch)
            if _tasks(remote, branch, name):
                return branch
    return ""
