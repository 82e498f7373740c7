"""`start`: choosing where an approved task begins and lands, and giving it its branch and its checkout."""

import shutil
from pathlib import Path

import msgspec

from harness import events, files, globs
from harness.bookkeeping import TASKS
from harness.done import records
from harness.done.records import Approval, Base, Start
from harness.errors import HarnessError, UsageError, WaitingError, did_you_mean
from harness.git import checkouts, listing, refs, trees, worktree
from harness.git.repo import GitError, Repo
from harness.git.trees import Entry
from harness.globs import shell_word
from harness.lab.installing import prepare_worktree
from harness.locate import BRANCH_PREFIX, CONFIG
from harness.tasks import (
    cleanup,
    edit_record,
    git_state,
    lookup,
    person,
    planning,
    receipts,
    snapshots,
    standing,
    syncing,
    target,
)
from harness.tasks.checking import refusing_failed_setup
from harness.tasks.task import Task

BRANCH_MADE = "harness start"


class Wish(msgspec.Struct, frozen=True):
    """What `start` was asked for."""

    source: str = ""
    branch: str = ""
    take_commits: bool = False


def start(
    repo: Repo, task: Task, *, in_worktree: bool = False, run_setup: bool = True, wish: Wish | None = None
) -> Task:
    """Start `task` from `repo`, or take it up again. Running it twice is safe."""
    if task.ended:
        raise HarnessError(f"Task {task.id} is {task.state}.", "harness list", guard="plan-status")
    if not task.running and not task.approved_here:
        events.log(repo, "human_approval_required", task=task.id)
        raise WaitingError(
            f"Task {task.id} is not approved.", f"harness approve {task.id}", guard="plan-status"
        )
    begun = records.seals_folder(repo, task.id) / "starting"
    if task.running and wish:
        repo.require_writable(f"harness start {task.id}")
        records.add(task.repo, task.id, _moved_base(repo, task, wish))
        task = task.reloaded()
    if task.ref or not task.running or begun.exists():
        repo.require_writable(f"harness start {task.id}{' --worktree' if in_worktree else ''}")
        if begun.exists():
            task = _after_interruption(repo, task, begun)
        files.write(begun, "")
        planned_in = repo if task.ref or task.running else task.repo
        if planned_in.root != repo.root:
            shutil.copytree(task.folder, repo.path / TASKS / task.id, dirs_exist_ok=True)
            task = Task(repo, task.id)
        if task.ref or not task.running:
            base = None if task.running else _base_for(repo, task, wish or Wish())
            strict = task.trunk.config.hooks.profile == "strict"
            task = _check_out(repo, task, base, in_worktree or strict or _is_taken(repo, base))
        for each in task.sealed_of(Base)[-1:] if task.folder.is_dir() else ():
            records.write(task.repo, task.id, each)
        syncing.advance(task.repo, _with_files(task, "HEAD"), f"Start: {task.contract.title}")
        for holder in (repo, planned_in):
            _move_draft(holder, task)
        edit_record.begin(task.repo, task.id)
        begun.unlink()
    planning.bind_session(task)
    if task.repo.root != task.repo.main_root:
        _provision(repo, task, run_setup)
    return task.reloaded()


def worktree_folder(repo: Repo, task_id: str) -> Path:
    """Beside the repository: test runners and linters trip over a nested one."""
    main = Path(repo.main_root)
    return main.with_name(f"{main.name}-{task_id}")


def _after_interruption(repo: Repo, task: Task, begun: Path) -> Task:
    """Clear away what a killed `start` left. Git marks a worktree as locked until it is whole."""
    git_state.drop_dead_locks(repo, begun, [task.branch])
    folder = worktree_folder(repo, task.id)
    registration = Path(repo.common_dir, "worktrees", folder.name)
    if registration.exists() and (
        (registration / "locked").exists() or not (registration / "gitdir").exists()
    ):
        files.remove(folder / ".git")
        shutil.rmtree(registration, ignore_errors=True)
    return lookup.resolve(repo, task.id, "start")


def _is_taken(repo: Repo, base: Base | None) -> bool:
    """Whether another task needs this checkout. One that is finished makes way for the next of its stack."""
    here = lookup.current(repo)
    if here and base and base.onto[:1] == (here.branch,) and here.receipt:
        return standing.of(repo, here, trees_needed=False).change.diff_id != here.receipt.diff
    return here is not None


def _check_out(repo: Repo, task: Task, base: Base | None, beside: bool) -> Task:
    """`base` is given for a task that has no branch yet."""
    if repo.commit_id(f"refs/heads/{BRANCH_PREFIX.rstrip('/')}"):
        reason = f"Git cannot make the branch {task.branch} while there is one named `harness`."
        raise HarnessError(reason, "git branch --move harness harness-setup", guard="git")
    git_state.require_not_rebasing(repo, task.branch)
    # A worktree that was deleted by hand still holds the branch, and is made again.
    lost = checkouts.vanished_worktrees(repo, BRANCH_PREFIX).get(task.branch)
    beside = beside or bool(lost)
    folder = worktree_folder(repo, task.id) if beside else repo.path
    if beside and (folder / ".git").exists():
        reason = f"The task's worktree {folder} has left its branch."
        fix = f"git -C {globs.shell_word(str(folder))} switch --merge {task.branch}"
        raise HarnessError(reason, fix, guard="worktree")
    if lost or (beside and folder.exists()):
        cleanup.remove_worktree(repo, Path(lost or folder), task.id)
    if not beside:
        git_state.require_no_operation(repo)
    hidden = () if beside else tuple(worktree.scan(repo).overlooked)
    left_alone = {} if beside else _users_edits(repo, task, hidden)
    begun = Start(by=person.name(repo), root=str(folder), left_alone=left_alone, overlooked=hidden)
    records.seal(repo, task.id, begun)
    exists = task.ref.startswith("refs/heads/")
    point = (base.taken or base.commit) if base else task.ref
    if base:
        records.seal(repo, task.id, base)
    if beside and not exists:
        if base:
            point = repo.commit(_with_files(task, point), [point], f"Start: {task.contract.title}")
        refs.move(repo, f"refs/heads/{task.branch}", point, expected="", reason="harness start")
    try:
        if beside:
            checkouts.add_worktree(repo, folder, task.branch)
        elif exists:
            checkouts.switch(repo, task.branch)
        else:
            checkouts.switch_to_new(repo, task.branch, point)
    except GitError as error:
        if task.branch not in repo.worktrees():  # else only the user's post-checkout hook failed
            fix = error.fix if beside else f"harness start {task.id} --worktree"
            if beside and not exists:
                refs.delete(repo, f"refs/heads/{task.branch}", expected=point)
                if task.trunk.config.hooks.profile != "strict" and lookup.current(repo) is None:
                    fix = f"harness start {task.id}"
            raise HarnessError(error.reason, fix, guard="worktree") from None
    events.log(repo, "task_started", task=task.id, branch=task.branch, worktree=str(folder))
    return Task(Repo.at(folder), task.id, running=True)


def _move_draft(repo: Repo, task: Task) -> None:
    """A started task's files live on its branch, so the draft goes from the checkout that it was made in."""
    if task.repo.root != repo.root:
        names = listing.untracked_or_ignored(repo, f"{TASKS}/{task.id}")
        stored = {path: data for path in names if (data := task.repo.read("HEAD", path)) is not None}
        # By lines, because `core.autocrlf` changes their ends on the way through the worktree.
        moved = (p for p in stored if stored[p].splitlines() == (repo.path / p).read_bytes().splitlines())
        worktree.put(repo, dict.fromkeys(moved))


def _users_edits(repo: Repo, task: Task, hidden: tuple[str, ...]) -> dict[str, Entry | None]:
    """Uncommitted edits in the scope become the task's, if git shows them. The others stay the user's."""
    listing.note_ignored(repo, task.id)
    tree = worktree.snapshot(repo, without=filter(listing.is_env_file, listing.untracked(repo)))
    edits = trees.compare(repo, "HEAD", tree).files
    if edits or not repo.branch:  # a detached HEAD's commits are on no branch
        snapshots.take(repo, f"Before starting {task.id}", tree)
    scope = task.contract.scope
    left_alone = {f.path: f.new for f in edits if f.path in hidden or not globs.covers(scope, f.path)}
    if not task.running:
        taken = [file for file in edits if file.path not in left_alone]
        edit_record.carry_over(repo, task.id, list(edits), taken)
    return left_alone


def _with_files(task: Task, commit: str) -> str:
    """The commit's tree with the spec and its approval, so that a clone of the branch can go on."""
    task, contents = task.reloaded(), {}
    if task.folder.is_dir() and not task.receipt:
        bases = {records.file_name(each): records.encode(each) for each in task.sealed_of(Base)[-1:]}
        contents = task.files | bases
    added = {f"{TASKS}/{task.id}/{name}": trees.store(task.repo, data) for name, data in contents.items()}
    return trees.edit(task.repo, f"{commit}^{{tree}}", added)


def _provision(repo: Repo, task: Task, run_setup: bool) -> None:
    done = Path(task.repo.git_dir, "harness-set-up")
    if done.exists() or not task.repo.writable:
        return
    if run_setup and (task.repo.path / ".gitmodules").exists():
        checkouts.fill_submodules(task.repo)
    with refusing_failed_setup(
        task.id, f"harness start {task.id}", worktree=task.repo.root, branch=task.branch
    ):
        prepare_worktree(Repo.at(repo.main_root), task.repo.path, task.target.config, run_setup=run_setup)
    listing.note_ignored(task.repo, task.id)
    edit_record.begin(task.repo, task.id)  # `setup` may have rewritten a lock file
    done.touch()


def _base_for(repo: Repo, task: Task, wish: Wish) -> Base:
    """The base of a task that starts from the checkout `repo`. It makes the branch that was asked for."""
    trunk = task.trunk
    if any(approval.shared for approval in task.sealed_of(Approval)):
        return Base(by=person.name(repo), commit=trunk.tip)
    if wish.source:
        onto, commit = _named_source(repo, task, wish)
    else:
        onto, commit = () if wish.take_commits else _usual_branches(repo, task), ""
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


def _moved_base(repo: Repo, task: Task, wish: Wish) -> Base:
    """The new base of a task that is under way, and is to land on another branch."""
    if wish.take_commits:
        raise UsageError(f"Task {task.id} has its branch already.", f"harness start {task.id}", guard="git")
    chosen = _base_for(repo, task, msgspec.structs.replace(wish, source=wish.source or task.target.name))
    old = task.base or chosen
    return msgspec.structs.replace(chosen, commit=old.commit, taken=old.taken)


def is_finished(task: Task) -> bool:
    """Whether its branch is the one commit that waits for a merge."""
    return receipts.task_of(task.repo, task.ref or f"refs/heads/{task.branch}") == task.id


def _usual_branches(repo: Repo, task: Task) -> tuple[str, ...]:
    """The current branch. A task that is still being worked on gets a neighbour, and no stack."""
    if here := lookup.current(repo):
        return (here.branch, *here.onto) if is_finished(here) else here.onto
    is_own = repo.branch not in ("", task.trunk.name) and repo.commit_id("HEAD")
    return (repo.branch,) if is_own else ()


def _named_source(repo: Repo, task: Task, wish: Wish) -> tuple[tuple[str, ...], str]:
    """The branches to land on, and the commit to begin at where that is not the tip of the first."""
    source, trunk = wish.source, task.trunk
    if source == trunk.name:
        return (), ""
    if not target.task_of_branch(source) and repo.commit_id(f"refs/heads/{source}"):
        return (source,), ""
    if parent := _parent_task(repo, task, source):
        return (parent.branch, *parent.onto), ""
    if holder := _landed_on(repo, trunk, source):
        return () if holder == trunk.name else (holder,), ""
    remote, _, name = source.partition("/")
    if remote not in refs.remote_names(repo):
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


def _parent_task(repo: Repo, task: Task, source: str) -> Task | None:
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
        syncing.checkpoint(parent, f"Work on: {parent.contract.title}")
    return parent


def _landed_on(repo: Repo, trunk: target.Target, source: str) -> str:
    """The branch that holds a finished task of that name."""
    named = [each for each in lookup.ended_tasks(repo) if each.id.startswith(source)]
    if len(named) != 1 or named[0].state != "completed" or repo.commit_id(source):
        return ""
    branches = dict.fromkeys([trunk.name, receipts.sent_from(repo, named[0].id), *refs.branches(repo)])
    tips = {name: trunk.ref if name == trunk.name else f"refs/heads/{name}" for name in branches if name}
    holders = [name for name, ref in tips.items() if receipts.finishing_commits(repo, [ref], named[0].id)]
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
