"""The branch that work lands on, and the config there, which is what judges the work."""

from contextlib import suppress

import msgspec

from harness import config as configuration
from harness import files
from harness.config import Config
from harness.errors import HarnessError, UsageError, did_you_mean
from harness.git import refs
from harness.git.repo import Repo
from harness.globs import shell_word
from harness.locate import BRANCH_PREFIX, CONFIG
from harness.tasks import receipts


class Target(msgspec.Struct, frozen=True):
    name: str
    ref: str
    """What work is tested against: the branch, or with `land = "pr"` its upstream."""
    tip: str
    config: Config
    """Always that of the repository's target, also for work that lands on another branch."""
    in_place_of: str = ""
    """The branch that the work was to land on, if that is gone."""

    @property
    def short_ref(self) -> str:
        return self.ref.split("/", 2)[-1]


class Missing(UsageError):
    """The target branch does not exist."""


def successor(repo: Repo, name: str) -> str:
    """The one branch whose config names it as the target, once `name` is gone; else empty."""
    if repo.commit_id(f"refs/heads/{name}"):
        return ""
    branches = [each for each in refs.branches(repo) if not each.startswith(BRANCH_PREFIX)]
    heirs = []
    for each, blob in zip(
        branches, repo.read_objects(f"refs/heads/{b}:{CONFIG}" for b in branches), strict=True
    ):
        with suppress(UsageError):
            if blob and configuration.parse(files.decode(blob[1], CONFIG)).target == each:
                heirs.append(each)
    return heirs[0] if len(heirs) == 1 else ""


def named(repo: Repo, name: str, *, upstream: bool = False) -> Target:
    target = _committed(repo, name, upstream)
    if target is None:
        raise HarnessError(
            f"{CONFIG} is not committed on `{name}`, and only that copy judges a task.",
            "harness init --commit",
            guard="config",
        )
    return target


def task_of_branch(name: str) -> str:
    """The id of the task that a branch belongs to; empty for any other branch."""
    return name.removeprefix(BRANCH_PREFIX) if name.startswith(BRANCH_PREFIX) else ""


def along(repo: Repo, trunk: Target, branches: tuple[str, ...]) -> Target:
    """The first of `branches`, or what has taken its place: a task's branch gives way once the task lands."""
    if not branches:
        return trunk
    name, below = branches[0], along(repo, trunk, branches[1:])
    if parent := task_of_branch(name):
        for each in (below, _upstream(repo, below)):
            if receipts.landed_on(repo, [parent], [each.ref]):
                return each
    if not (parent and receipts.folder(repo, "abandoned", parent).is_dir()):
        for ref in (f"refs/heads/{name}", f"refs/remotes/{trunk.config.team.remote}/{name}"):
            if tip := repo.commit_id(ref):
                return Target(name, ref, tip, trunk.config)
    return msgspec.structs.replace(below, in_place_of=name)


def without_task(repo: Repo) -> Target:
    """The target for work with no task. On that branch the work tree's config counts, so it can be tried."""
    local = configuration.in_work_tree(repo)
    if repo.branch != local.target and (target := _committed(repo, local.target)):
        return target
    return Target(local.target, "HEAD", repo.commit_id("HEAD") or "", local)


def _committed(repo: Repo, name: str, upstream: bool = False) -> Target | None:
    ref = f"refs/heads/{name}"
    commit, blob = repo.read_objects([ref, f"{ref}:{CONFIG}"])
    if commit is None:  # a clone of a task's branch has the target only as a remote branch
        remote = _remote(repo)
        ref = f"refs/remotes/{remote}/{name}"
        commit, blob = repo.read_objects([ref, f"{ref}:{CONFIG}"])
        if commit is None and (branches := refs.branches(repo)):
            fetch = f"git fetch {shell_word(remote)} {shell_word(f'{name}:{name}')}"
            raise Missing(
                f"The target branch `{name}` does not exist here. {did_you_mean(name, branches[:20])}",
                f"On the right branch, set `target` in {CONFIG} and commit it. Or run: {fetch}",
                guard="config",
            )
    if commit is None or blob is None:
        return None
    where = f"{name}:{CONFIG}"
    config = configuration.parse(files.decode(blob[1], where), where)
    local = Target(name, ref, commit[0], config)
    return _upstream(repo, local) if upstream or config.land == "pr" else local


def _remote(repo: Repo) -> str:
    """The remote that has the target. `team.remote` would come from the work, which cannot pick its judge."""
    names = refs.remote_names(repo)
    return names[0] if len(names) == 1 else "origin"


def _upstream(repo: Repo, local: Target) -> Target:
    ref = f"refs/remotes/{local.config.team.remote}/{local.name}"
    ref = refs.upstream(repo, local.name) or ref
    tip = repo.commit_id(ref)
    if tip is None:
        return local
    config = configuration.at(repo, ref) or local.config
    return Target(local.name, ref, tip, msgspec.structs.replace(config, land=local.config.land))
