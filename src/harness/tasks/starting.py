"""Giving an approved task its branch, in place or in a worktree beside the repository."""

import shutil
from pathlib import Path

import msgspec

from harness import events, globs, trees, worktree
from harness.errors import HarnessError, WaitingError
from harness.gates.finding import Refusal
from harness.gates.provision import prepare_worktree
from harness.git import GitError, Repo
from harness.locate import CONFIG
from harness.tasks import branch, lookup, person, planning, records, snapshots
from harness.tasks.records import Start
from harness.tasks.task import Task
from harness.trees import TASKS, Entry


def start(repo: Repo, task: Task, *, in_worktree: bool = False, run_setup: bool = True) -> Task:
    """Start `task` from `repo`, or take it up again. Running it twice is safe."""
    if task.ended:
        raise HarnessError(f"Task {task.id} is {task.state}.", "harness list", guard="plan-status")
    if not task.running and not task.approved_here:
        events.log(repo, "human_approval_required", task=task.id)
        raise WaitingError(
            f"Task {task.id} is not approved.", f"harness approve {task.id}", guard="plan-status"
        )
    if task.ref or not task.running:
        repo.require_writable(f"harness start {task.id}" + " --worktree" * in_worktree)
        strict = task.target.config.hooks.profile == "strict"
        task = _check_out(repo, task, in_worktree or strict or lookup.current(repo) is not None)
    if task.repo.writable:
        _commit_files(task)
    planning.bind_session(task)
    if task.repo.root != task.repo.main_root:
        _provision(repo, task, run_setup)
    return task.reloaded()


def worktree_folder(repo: Repo, task_id: str) -> Path:
    """Beside the repository: test runners and linters trip over a nested one."""
    main = Path(repo.main_root)
    return main.with_name(f"{main.name}-{task_id}")


def _check_out(repo: Repo, task: Task, beside: bool) -> Task:
    target = task.target
    if repo.read(target.tip, CONFIG) is None:
        reason = f"Tasks start from {target.ref}, which does not have {CONFIG} yet."
        raise HarnessError(reason, f"git push {target.config.team.remote} {target.name}", guard="config")
    exists = task.ref.startswith("refs/heads/")
    point = task.ref or target.tip
    folder = worktree_folder(repo, task.id) if beside else repo.path
    if not beside:
        branch.require_no_operation(repo)
    left_alone = {} if beside else _users_edits(repo, task)
    records.seal(repo, task.id, Start(by=person.name(repo), root=str(folder), left_alone=left_alone))
    if beside:
        repo.git("worktree", "prune")
        where = [str(folder), task.branch] if exists else ["-b", task.branch, str(folder), point]
        repo.git("worktree", "add", "--quiet", *where)
    else:
        try:
            repo.git("switch", "--quiet", *([task.branch] if exists else ["--create", task.branch, point]))
        except GitError as error:
            if repo.branch != task.branch:  # else only the user's post-checkout hook failed
                raise HarnessError(
                    error.reason, f"harness start {task.id} --worktree", guard="worktree"
                ) from None
    started = Task(Repo.at(folder), task.id, running=True)
    if beside and not task.ref:
        shutil.copytree(task.folder, started.folder, dirs_exist_ok=True)
        _commit_files(started)
        untracked = repo.fields("ls-files", "--others", "-z", "--", f"{TASKS}/{task.id}")
        worktree.put(repo, dict.fromkeys(untracked))
    events.log(repo, "task_started", task=task.id, branch=task.branch, worktree=str(folder))
    return started


def _users_edits(repo: Repo, task: Task) -> dict[str, Entry | None]:
    """Uncommitted edits in the scope become the task's. The others stay the user's."""
    tree = trees.snapshot(repo)
    edits = trees.compare(repo, "HEAD", tree).files
    if edits:
        snapshots.take(repo, f"Before starting {task.id}", tree)
    return {file.path: file.new for file in edits if not globs.covers(task.contract.scope, file.path)}


def _commit_files(task: Task) -> None:
    """Put the spec and its approval on the branch, so that a clone of it can go on."""
    repo, prefix = task.repo, f"{TASKS}/{task.id}"
    if task.folder.is_dir() and not trees.entries(repo, "HEAD", prefix):
        added = {f"{prefix}/{name}": trees.store(repo, data) for name, data in task.reloaded().files.items()}
        branch.advance(repo, trees.edit(repo, "HEAD", added), f"Start: {task.contract.title}")


def _provision(repo: Repo, task: Task, run_setup: bool) -> None:
    done = Path(task.repo.git_dir, "harness-set-up")
    if done.exists() or not task.repo.writable:
        return
    failure = prepare_worktree(
        Repo.at(repo.main_root), task.repo.path, task.target.config, run_setup=run_setup
    )
    if failure:
        retry = msgspec.structs.replace(failure, fix=f"harness start {task.id}")
        raise Refusal([retry], id=task.id, worktree=task.repo.root, branch=task.branch)
    if run_setup:
        done.touch()
