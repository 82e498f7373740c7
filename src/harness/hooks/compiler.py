"""Builds the hooks' policy with the whole core loaded. It runs only when a source has changed."""

import os
from typing import TYPE_CHECKING

from harness.bookkeeping import TASKS
from harness.config import Config
from harness.context.contracts import contracts_of
from harness.done import records
from harness.ecosystems import registry
from harness.errors import UsageError
from harness.git.repo import Repo
from harness.locate import CONFIG, Checkout
from harness.setup.user_folders import config_home
from harness.tasks import lookup, target
from harness.tasks.task import Task

if TYPE_CHECKING:
    from harness.hooks.policy import Rules, TaskPolicy


def compiled(checkout: Checkout) -> "Rules":
    repo = Repo(checkout.root, checkout.git_dir)
    task = lookup.current(repo)
    if task and lookup.landed(task):
        task = None
    config = (task.trunk if task else target.without_task(repo)).config
    waiting = [] if task else lookup.waiting_tasks(repo)
    return {
        "task": _task_policy(task) if task else None,
        "waiting": [_task_policy(each) for each in waiting],
        "always_plan": config.plan == "always" or config.hooks.profile == "strict",
        "profile": config.hooks.profile,
        "remote": config.team.remote,
        "checkpoint_files": config.hooks.checkpoint_files,
        "rules": {area: list(entries) for area, entries in config.risk.rules.items()},
        "ordinary": list(config.risk.ordinary),
        "tests": (registry.TESTS, list(config.replay.tests)),
        "prompts": list(config.evals.paths),
        "capabilities": _capabilities(repo, config),
        "ignore_files": [os.path.join(repo.common_dir, "info", "exclude"), _users_ignore_file(repo)],
    }


def sources(checkout: Checkout) -> list[str]:
    """The files whose change makes the policy stale."""
    repo = Repo(checkout.root, checkout.git_dir)
    task = lookup.current(repo)
    shared = [
        os.path.join(repo.common_dir, name)
        for name in ("packed-refs", "reftable/tables.list", "refs/heads/harness", "harness/abandoned")
    ]
    goal = task.trunk if task else target.without_task(repo)
    refs = [os.path.join(repo.common_dir, ref) for ref in (f"refs/heads/{goal.name}", goal.ref)]
    folder = repo.path / TASKS
    ids = [task.id] if task else sorted(os.listdir(folder)) if folder.is_dir() else []
    per_task = [
        path
        for each in ids
        for path in (folder / each, folder / each / "spec.md", records.seals_folder(repo, each))
    ]
    own = [repo.path / CONFIG, folder, os.path.join(repo.git_dir, "reftable", "tables.list")]
    own += [repo.path / each.contract for each in goal.config.capabilities.values() if each.contract]
    return list(map(str, (*shared, *refs, *own, *per_task)))


def _task_policy(task: Task) -> "TaskPolicy":
    state = task.state if task.approved_here or not task.running else "draft"
    try:
        scope = list(task.contract.scope)
    except UsageError:  # a draft that is halfway through an edit
        scope = []
    return {"id": task.id, "state": state, "scope": scope}


def _capabilities(repo: Repo, config: Config) -> list[tuple[str, list[str], str]]:
    if not config.capabilities:
        return []
    return [(each.name, list(each.paths), each.text) for each in contracts_of(repo, config)]


def _users_ignore_file(repo: Repo) -> str:
    default = os.path.join(config_home(), "git", "ignore")
    return repo.setting("core.excludesFile", "path") or default
