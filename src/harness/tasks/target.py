"""The branch that work lands on, and the config there, which is what judges the work."""

import msgspec

from harness import config as configuration
from harness import files
from harness.config import Config
from harness.errors import HarnessError, UsageError, did_you_mean
from harness.git import Repo
from harness.locate import CONFIG


class Target(msgspec.Struct, frozen=True):
    name: str
    ref: str
    """What work is tested against: the branch, or with `land = "pr"` its upstream."""
    tip: str
    config: Config


def named(repo: Repo, name: str, *, upstream: bool = False) -> Target:
    target = _committed(repo, name, upstream)
    if target is None:
        raise HarnessError(
            f"{CONFIG} is not committed on `{name}`, and only that copy judges a task.",
            "harness init --commit",
            guard="config",
        )
    return target


def without_task(repo: Repo) -> Target:
    """On the target itself the work tree's config counts, so that a person can try a change to it."""
    local = configuration.in_work_tree(repo)
    if repo.branch != local.target and (target := _committed(repo, local.target)):
        return target
    return Target(local.target, "HEAD", repo.commit_id("HEAD") or "", local)


def _committed(repo: Repo, name: str, upstream: bool = False) -> Target | None:
    # A clone of a task's branch has the target only as a remote branch.
    refs = (f"refs/heads/{name}", f"refs/remotes/origin/{name}")
    found = repo.read_objects([f"{ref}{part}" for ref in refs for part in ("", f":{CONFIG}")])
    for ref, commit, blob in zip(refs, found[::2], found[1::2], strict=True):
        if commit is None:
            continue
        if blob is None:
            return None
        where = f"{name}:{CONFIG}"
        config = configuration.parse(files.decode(blob[1], where), where)
        local = Target(name, ref, commit[0], config)
        return _upstream(repo, local) if upstream or config.land == "pr" else local
    branches = repo.git("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads").split()
    if not branches:
        return None
    raise UsageError(
        f"The target branch `{name}` does not exist here. {did_you_mean(name, branches[:20])}",
        f"Set `target` in {CONFIG}, or run: git fetch origin {name}:{name}",
        guard="config",
    )


def _upstream(repo: Repo, local: Target) -> Target:
    ref = f"refs/remotes/{local.config.team.remote}/{local.name}"
    ref = repo.ask("rev-parse", "--symbolic-full-name", f"{local.name}@{{upstream}}") or ref
    tip = repo.commit_id(ref)
    if tip is None:
        return local
    config = configuration.at(repo, ref) or local.config
    return Target(local.name, ref, tip, msgspec.structs.replace(config, land=local.config.land))
