"""The commit that the work builds on, and commits beyond it that are the target's and not the task's."""

import os

from harness.errors import UsageError
from harness.gates.finding import Finding
from harness.git import Repo
from harness.globs import shell_word
from harness.spawn import Query
from harness.tasks.target import Target
from harness.trees import TASKS
from harness.wording import some


def base_of_work(repo: Repo, target: Target) -> str:
    if not target.tip:
        raise UsageError("This repository has no commit yet.", "git add --all && git commit -m 'Begin'")
    if target.ref == "HEAD":
        return target.tip
    # Halfway through a merge of the target, the target's changes are in the work tree but are not the task's.
    merging = ["MERGE_HEAD"] * os.path.exists(os.path.join(repo.git_dir, "MERGE_HEAD"))
    if base := repo.ask("merge-base", target.tip, "HEAD", *merging):
        return base
    shallow = os.path.exists(os.path.join(repo.common_dir, "shallow"))
    fix = "git fetch --unshallow" if shallow else f"git rebase {shell_word(target.name)}"
    raise UsageError(f"This checkout shares no history with `{target.name}`.", fix, guard="git")


def foreign_commits(repo: Repo, target: Target, task: str, base: str) -> Finding | None:
    """They would be checked and landed as the task's work."""
    fork = Query(repo, "merge-base", "--fork-point", target.ref, "HEAD")
    upstream = f"refs/remotes/{target.config.team.remote}/{target.name}"
    pulled = repo.ask("merge-base", "HEAD", target.tip, upstream) if target.ref != upstream else None
    dropped = fork.output().strip()
    name, here = shell_word(target.name), f"git -C {shell_word(repo.root)}"
    if pulled and (subjects := _beyond(repo, pulled, base, task)):
        remote = shell_word(upstream.removeprefix("refs/remotes/"))
        reason = f"This branch holds commits of {remote} that {target.name} lacks: {some(subjects)}."
        return _finding(reason, _catch_up(repo, target, remote), pulled)
    if dropped and (subjects := _beyond(repo, dropped, base, task)):
        reason = f"This branch holds commits that {target.name} has dropped or rewritten: {some(subjects)}."
        onto = name if target.ref.startswith("refs/heads/") else shell_word(target.ref)
        return _finding(reason, f"{here} rebase --autostash --onto {onto} {dropped[:12]}", dropped)
    return None


def _beyond(repo: Repo, commit: str, base: str, task: str) -> list[str]:
    """The subjects of what `commit` has over `base`; none when that is the task's own branch."""
    if commit == base or repo.git("rev-list", "-1", f"{base}..{commit}", "--", f"{TASKS}/{task}"):
        return []
    return repo.fields("log", "-z", "--format=%s", f"{base}..{commit}")


def _catch_up(repo: Repo, target: Target, remote: str) -> str:
    name = shell_word(target.name)
    if holder := repo.worktrees().get(target.name):
        return f"git -C {shell_word(str(holder))} merge --no-edit {remote}"
    if repo.call("merge-base", "--is-ancestor", target.tip, remote).returncode == 0:
        return f"git fetch . {remote}:{name}"
    return f"git switch {name} && git merge --no-edit {remote} && git switch -"


def _finding(reason: str, fix: str, commit: str) -> Finding:
    reason += " If they are meant to land with the task, waive this."
    return Finding(
        id="base",
        guard="plan-status",
        reason=reason,
        fix=fix,
        failure_class="state",
        actor="person",
        facts=commit,
    )
