"""What a task's work is set against, so that commits which are not the task's never count as its work.

A task's own commits are its first, which adds its `Base` record, and those that descend from that one.
"""

import os

import msgspec

from harness import globs
from harness.bookkeeping import ARCHIVE, TASKS
from harness.done.finding import Finding, for_agent
from harness.done.records import Waiver
from harness.done.work import Work
from harness.errors import UsageError
from harness.git import exports, file_edits, history, refs, trees, worktree
from harness.git.history import Node
from harness.git.repo import OUR_EMAIL, Repo
from harness.git.trees import Change, Entry, FileChange
from harness.globs import shell_word
from harness.tasks.receipts import TRAILER
from harness.tasks.target import Target, task_of_branch
from harness.tasks.task import Task
from harness.wording import some

_FINDING = "base"
_OR_WAIVE = "If they are meant to land with the task, waive this."


class Fork(msgspec.Struct, frozen=True):
    commit: str
    """It holds all that the branch has from the target and from others, and nothing of the task's."""
    finding: Finding | None = None
    own: dict[str, Node] = {}
    """The commits beyond it, oldest first."""


def shared_with(repo: Repo, target: Target, tips: list[str] | None = None) -> str:
    """The newest commit that the checkout, or else `tips`, has in common with the target."""
    if not target.tip:
        raise UsageError("This repository has no commit yet.", "git add --all && git commit -m 'Begin'")
    if target.ref == "HEAD":
        return target.tip
    if base := repo.merge_base(target.tip, *(tips or _tips(repo))):
        return base
    shallow = os.path.exists(os.path.join(repo.common_dir, "shallow"))
    fix = "git fetch --unshallow" if shallow else f"git rebase {shell_word(target.name)}"
    raise UsageError(f"This checkout shares no history with `{target.name}`.", fix, guard="git")


def _tips(repo: Repo) -> list[str]:
    """Halfway through a merge, the other side's changes are in the files already."""
    return ["HEAD", "MERGE_HEAD"] if os.path.exists(os.path.join(repo.git_dir, "MERGE_HEAD")) else ["HEAD"]


def fork(task: Task, state: str = "") -> Fork:
    """The fork of the task's checkout, or of `state`, a commit that holds an earlier state of it."""
    repo, target = task.repo, task.target
    tips = [state] if state else _tips(repo)
    parents = list(filter(None, map(task_of_branch, task.onto)))
    folders = [f"{home}/{each}" for each in (task.id, *parents) for home in (TASKS, ARCHIVE)]
    commits = history.graph(repo, target.tip, tips, TRAILER, folders)
    own = _own(task, commits)
    # What a parent task has since squashed or amended is that task's business.
    inherited = {each for parent in parents for each in _from_first(commits, parent)}
    heads = _newest(commits, set(commits) - own)
    unwanted = [
        each for each in heads if each not in inherited and not trees.adds_nothing(repo, target.tip, each)
    ]
    if any(each.finding == _FINDING and each.facts == " ".join(unwanted) for each in task.sealed_of(Waiver)):
        heads = [each for each in heads if each not in unwanted]
        own |= set(history.parents(repo, unwanted, [target.tip, *heads]))
        unwanted = []
    finding = _lost_branch(task) if target.in_place_of else _foreign(task, unwanted) if unwanted else None
    return Fork(
        commit=_joined(repo, _shared(repo, target, tips, commits), heads),
        finding=finding,
        own={id: node for id, node in commits.items() if id in own},
    )


def _shared(repo: Repo, target: Target, tips: list[str], commits: dict[str, Node]) -> str:
    """Git is asked only where the commits meet the target in several places, or in none."""
    edges = {parent for node in commits.values() for parent in node.parents if parent not in commits}
    return edges.pop() if len(edges) == len(tips) == 1 else shared_with(repo, target, tips)


def _from_first(commits: dict[str, Node], task_id: str) -> set[str]:
    found: set[str] = set()
    for id, node in commits.items():
        if _is_marked(node, task_id) or not found.isdisjoint(node.parents):
            found.add(id)
    return found


def _is_marked(node: Node, task_id: str) -> bool:
    """The mark outlives a rebase or a squash. A person may commit a draft anywhere, so that is no mark."""
    folder = f"{TASKS}/{task_id}/"
    marks = (folder if node.author_email == OUR_EMAIL else f"{folder}base-", f"{ARCHIVE}/{task_id}/")
    return task_id in node.trailer.split() or any(path.startswith(marks) for path in node.paths)


def _own(task: Task, commits: dict[str, Node]) -> set[str]:
    repo, target, base = task.repo, task.target, task.base
    start = [base.commit] if base else []
    own = _from_first(commits, task.id)
    if commits and not own:  # the branch was reset, so go by what the start and the target's copies hold
        own = set(commits) - set(history.parents(repo, [*start, *_copies(repo, target)], [target.tip]))
    if base and base.taken:
        own |= set(history.parents(repo, [base.taken], [target.tip, *start]))
    return own


def _newest(commits: dict[str, Node], among: set[str]) -> list[str]:
    below = {parent for id in among for parent in commits[id].parents}
    return [id for id in commits if id in among and id not in below]


def _joined(repo: Repo, shared: str, heads: list[str]) -> str:
    """One commit with the files of them all. It is the same each time, since evidence is bound to it."""
    if not heads or (len(heads) == 1 and repo.is_ancestor(shared, heads[0])):
        return heads[0] if heads else shared
    tree = shared
    for count, head in enumerate(heads):
        common = repo.merge_base(head, shared, *heads[:count])
        common = common or exports.commit(repo, trees.empty_tree(repo), "")
        tree, _ = trees.merge_from(repo, common, tree, head)
    return exports.commit(repo, tree, shared)


def _copies(repo: Repo, target: Target) -> list[str]:
    """The same branch on the remotes, or here if the target is a remote's."""
    if not target.ref.startswith("refs/heads/"):
        return [f"refs/heads/{target.name}"]
    tracked = refs.upstream_name(repo, target.ref)
    return list(dict.fromkeys(filter(None, [tracked, f"{target.config.team.remote}/{target.name}"])))


def _foreign(task: Task, heads: list[str]) -> Finding:
    repo, target = task.repo, task.target
    subjects = some([each.subject for head in heads for each in history.between(repo, target.tip, head)])
    holders = (ref for ref in _copies(repo, target) if any(repo.is_ancestor(head, ref) for head in heads))
    holder, fix = next(holders, ""), "harness sync --rebase"
    if holder.startswith("refs/heads/"):
        reason = (
            f"This branch holds commits of your {target.name} that {target.short_ref} lacks: {subjects}. "
            "Push them yourself, or take the task off them."
        )
    elif holder:
        reason = f"This branch holds commits of {holder} that {target.name} lacks: {subjects}. {_OR_WAIVE}"
        fix = catch_up(repo, target.name, holder)
    else:
        reason = f"This branch holds commits that are neither the task's nor on {target.short_ref}: "
        reason += f"{subjects}. {_OR_WAIVE}"
    return _finding(reason, fix, " ".join(heads))


def _lost_branch(task: Task) -> Finding:
    reason = f"The task was to land on {task.target.in_place_of}, which is gone."
    return _finding(reason, f"harness start {task.id} --from {shell_word(task.target.name)}", "")


def _finding(reason: str, fix: str, facts: str) -> Finding:
    return Finding(
        id=_FINDING,
        guard="plan-status",
        reason=reason,
        fix=fix,
        failure_class="state",
        actor="person",
        facts=facts,
        waivable=bool(facts),
        stops=True,
    )


def catch_up(repo: Repo, branch: str, ahead: str) -> str:
    """The command that brings the commits of `ahead` into a local branch, wherever that is checked out."""
    name, remote = shell_word(branch), shell_word(ahead)
    if holder := repo.worktrees().get(branch):
        return f"git -C {shell_word(str(holder))} merge --no-edit {remote}"
    if repo.is_ancestor(f"refs/heads/{branch}", ahead):
        return f"git fetch . {remote}:{name}"
    return f"git switch {name} && git merge --no-edit {remote} && git switch -"


def committed_beside(task: Task) -> list[str]:
    """A notice for commits in the task's scope that were made straight on its target, in this clone."""
    target, base = task.target, task.base
    if not base or base.commit == target.tip or task_of_branch(target.name):
        return []
    commits = history.unpushed_without(task.repo, TRAILER, base.commit, target.tip)
    scope = task.contract.scope
    found = [name for name, paths in commits.items() if any(globs.covers(scope, path) for path in paths)]
    notice = f"Committed on {target.name} since the task began, in its scope and with no task: {some(found)}."
    return [notice] if found else []


def task_files_undone(repo: Repo, change: Change) -> dict[str, Entry | None]:
    """The edits that put the files of all tasks back as the base has them."""
    return {file.path: file.old for file in trees.diff(repo, change.base, change.tree, TASKS, ARCHIVE)}


def merge_result(work: Work, tip: str, name: str) -> Change:
    """The work as it would be on the target."""
    repo, change = work.repo, work.change
    if change.base == tip:
        return change
    # Task files never take part: the target's are kept, so they cannot conflict.
    tree = trees.edit(repo, change.tree, task_files_undone(repo, change))
    tree, conflicts = trees.merge_from(repo, change.base, tip, tree)
    if conflicts:
        reason = f"The work conflicts with {name} in {', '.join(conflicts[:10])}."
        raise work.refusal([for_agent("conflict", "merge", "conflict", reason, "harness sync")])
    return trees.compare(repo, tip, tree)


def carried_along(work: Work, landing: Change) -> list[FileChange]:
    """The files whose edits stay out, each as it is once it also has what lands. Conflicts are left out."""
    repo, apart = work.repo, work.persons.left_out.keys() - work.overlooked
    arriving = trees.compare(repo, work.change.tree, landing.tree).files if apart else ()
    versions = {file.path: file.new for file in arriving if file.path in apart}
    edits = trees.diff(repo, work.change.tree, work.work_tree, *versions) if versions else []
    merged = ((edit, file_edits.applied(repo, edit, versions[edit.path])) for edit in edits)
    return [FileChange(edit.path, edit.new, each.version) for edit, each in merged if each.is_clean]


def require_room(work: Work, merged: Change) -> None:
    """The target's newer files are about to reach this checkout, where the user's own may be in the way."""
    if merged.base == work.change.base:
        return
    repo = work.repo
    theirs = {file.path for file in trees.diff(repo, work.change.tree, work.work_tree)}
    arriving = trees.compare(repo, work.change.tree, merged.tree).files
    carried = {file.path for file in carried_along(work, merged)}
    clashing = [
        file.path
        for file in arriving
        if file.path not in carried
        and (file.path in theirs or (not file.old and (repo.path / file.path).is_file()))
    ]
    uncommitted = trees.diff(repo, "HEAD", work.change.tree, *clashing) if clashing else []
    if shared := [file.path for file in uncommitted]:  # a stash would take the task's work along
        reason = f"The person's edits of {some(shared)} conflict with newer commits, beside the task's own."
        raise work.refusal([for_agent("conflict", "merge", "conflict", reason, "harness sync")])
    if clashing:
        raise worktree.overwriting(repo, clashing)
