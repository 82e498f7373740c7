"""Choosing where a task begins, and the branch that it lands on."""

import msgspec

from harness.done.records import Approval, Base
from harness.errors import HarnessError, UsageError, did_you_mean
from harness.git import history, refs, remotes
from harness.git.repo import Repo
from harness.globs import shell_word
from harness.locate import BRANCH_PREFIX, CONFIG
from harness.tasks import branch, endings, lookup, person, receipts, target
from harness.tasks.task import Task

BRANCH_MADE = "harness start"


class Wish(msgspec.Struct, frozen=True):
    """What `start` was asked for."""

    source: str = ""
    branch: str = ""
    take_commits: bool = False


def base_for(repo: Repo, task: Task, wish: Wish) -> Base:
    """For a task that starts from the checkout `repo`. It makes the branch that was asked for."""
    trunk = task.trunk
    if any(approval.shared for approval in task.sealed_of(Approval)):
        return Base(by=person.name(repo), commit=trunk.tip)
    if wish.source:
        onto, commit = _named(repo, task, wish)
    else:
        onto, commit = () if wish.take_commits else _usual(repo, task), ""
    goal = target.along(repo, trunk, onto)
    commit, taken = commit or goal.tip, ""
    if wish.take_commits:
        if here := lookup.current(repo):
            reason = f"These commits are the work of task {here.id}."
            raise UsageError(reason, f"harness start {task.id} --from {here.id}", guard="git")
        taken = repo.head
        commit = repo.merge_base(commit, taken) or commit
    _require_config(repo, task, taken or commit)
    if wish.branch:
        _make_branch(repo, task, wish.branch, commit, goal)
        onto = (wish.branch, *(each for each in onto if each != wish.branch))
    return Base(by=person.name(repo), commit=commit, onto=onto, taken=taken)


def moved(repo: Repo, task: Task, wish: Wish) -> Base:
    """For a task that is under way, and is to land on another branch."""
    if wish.take_commits:
        raise UsageError(f"Task {task.id} has its branch already.", f"harness start {task.id}", guard="git")
    chosen = base_for(repo, task, msgspec.structs.replace(wish, source=wish.source or task.target.name))
    old = task.base or chosen
    return msgspec.structs.replace(chosen, commit=old.commit, taken=old.taken)


def is_finished(task: Task) -> bool:
    """Whether its branch is the one commit that waits for a merge."""
    return receipts.task_of(task.repo, task.ref or f"refs/heads/{task.branch}") == task.id


def _usual(repo: Repo, task: Task) -> tuple[str, ...]:
    """The current branch. A task that is still being worked on gets a neighbour, and no stack."""
    if here := lookup.current(repo):
        return (here.branch, *here.onto) if is_finished(here) else here.onto
    is_own = repo.branch not in ("", task.trunk.name) and repo.commit_id("HEAD")
    return (repo.branch,) if is_own else ()


def _named(repo: Repo, task: Task, wish: Wish) -> tuple[tuple[str, ...], str]:
    """The branches to land on, and the commit to begin at where that is not the tip of the first."""
    source, trunk = wish.source, task.trunk
    if source == trunk.name:
        return (), ""
    if not target.task_of_branch(source) and repo.commit_id(f"refs/heads/{source}"):
        return (source,), ""
    if parent := _parent(repo, task, source):
        return (parent.branch, *parent.onto), ""
    if holder := _landed_on(repo, trunk, source):
        return () if holder == trunk.name else (holder,), ""
    remote, _, name = source.partition("/")
    if remote not in remotes.names(repo):
        remote, name = trunk.config.team.remote, source
    commit = repo.commit_id(f"refs/remotes/{remote}/{name}") if name != "HEAD" else None
    if commit and name != trunk.name and not wish.branch:
        if not repo.commit_id(f"refs/heads/{name}"):
            refs.follow(repo, name, f"refs/remotes/{remote}/{name}")
        return (name,), commit
    if not (commit := commit or repo.commit_id(source)):
        hint = did_you_mean(source, refs.branches(repo)[:20])
        raise UsageError(
            f"`{source}` is no branch, commit or open task here. {hint}", "git fetch", guard="git"
        )
    if not wish.branch and name != trunk.name and not repo.is_ancestor(commit, trunk.tip):
        reason = f"`{source}` is no branch, and {trunk.name} lacks it. Name a branch for the work to land on."
        raise UsageError(reason, f"harness start {task.id} --from {shell_word(source)} --branch NAME")
    return (), commit


def _parent(repo: Repo, task: Task, source: str) -> Task | None:
    wanted = source.removeprefix(BRANCH_PREFIX)
    found = [each for each in lookup.open_tasks(repo) if each.id.startswith(wanted)]
    if not found:
        return None
    parent = lookup.resolve(repo, wanted, f"start {task.id} --from")
    if parent.id == task.id or task.branch in parent.onto:
        raise UsageError("A task cannot build on itself.", f"harness start {task.id}", guard="git")
    if not parent.running:
        raise HarnessError(f"Task {parent.id} has no work yet.", f"harness start {parent.id}", guard="git")
    if not parent.ref and not is_finished(parent):
        branch.checkpoint(parent, f"Work on: {parent.contract.title}")
    return parent


def _landed_on(repo: Repo, trunk: target.Target, source: str) -> str:
    """The branch that holds a finished task of that name."""
    named = [each for each in lookup.ended_tasks(repo) if each.id.startswith(source)]
    if len(named) != 1 or named[0].state != "completed" or repo.commit_id(source):
        return ""
    branches = dict.fromkeys([trunk.name, endings.sent_from(repo, named[0].id), *refs.branches(repo)])
    pattern = f"^{receipts.TRAILER}: {named[0].id}[[:space:]]*$"
    tips = {name: trunk.ref if name == trunk.name else f"refs/heads/{name}" for name in branches if name}
    holders = [name for name, ref in tips.items() if history.messages_matching(repo, pattern, [ref])]
    return holders[0] if holders and not target.task_of_branch(holders[0]) else trunk.name


def _require_config(repo: Repo, task: Task, commit: str) -> None:
    trunk = task.trunk
    if repo.read(trunk.tip, CONFIG) is None:
        reason = f"Tasks are judged by {trunk.ref}, which does not have {CONFIG} yet."
        raise HarnessError(reason, f"git push {trunk.config.team.remote} {trunk.name}", guard="config")
    if commit != trunk.tip and repo.read(commit, CONFIG) is None:
        reason = f"The task would begin at {commit[:10]}, which does not have {CONFIG}."
        raise HarnessError(reason, f"On that branch: git merge {shell_word(trunk.name)}", guard="config")


def _make_branch(repo: Repo, task: Task, name: str, commit: str, goal: target.Target) -> None:
    again = f"harness start {task.id}"
    if target.task_of_branch(goal.name):
        raise UsageError(f"A stacked task is sent from its own branch, {task.branch}.", again, guard="git")
    if target.task_of_branch(name) or name == task.trunk.name or not refs.is_branch_name(repo, name):
        raise UsageError(f"`{name}` cannot be the name of a new branch.", f"{again} --branch NAME")
    there = repo.commit_id(f"refs/heads/{name}")
    if there and there != commit:
        raise UsageError(f"The branch {name} exists.", f"{again} --from {shell_word(name)}", guard="git")
    refs.move(repo, f"refs/heads/{name}", commit, expected=there or "", reason=BRANCH_MADE)
