"""Checking a person's branch before it is pushed, as far as no finish has."""

from msgspec.structs import replace

from harness.checks import secrets
from harness.done import records
from harness.done.finding import Finding, Refusal
from harness.done.records import Waiver
from harness.done.work import Work
from harness.git import trees
from harness.git.refs import Remote
from harness.git.repo import Repo
from harness.globs import shell_word
from harness.lab.lab import Announce
from harness.locate import NO_TASK
from harness.tasks import checking, receipts
from harness.tasks.base import shared_with
from harness.tasks.target import Target
from harness.tasks.task import Task


def was_tested(task: Task, commit: str) -> bool:
    """Whether the task's finish ran in this clone on the very code of `commit`, whatever its message."""
    repo, receipt = task.repo, receipts.made_here(task.repo, task.id)
    if receipt is None or not repo.commit_id(receipt.base):
        return False
    return trees.compare(repo, receipt.base, commit).diff_id == receipt.diff


def require_passing(
    remote: Remote, trunk: Target, name: str, tip: str, there: str, tasks: list[Task], announce: Announce
) -> Work | None:
    """Gives the checked work, or None when a finish has tested the tip. The remote is at `there`."""
    work = _work(remote.repo, trunk, tip, tasks)
    _require_no_secret(work, remote, name, tip, there)
    if not tasks or any(was_tested(task, tip) for task in tasks):
        return None
    announce(f"{name} is not as a finish tested it. Checking {tip[:10]}.")
    work = checking.run_checks(work, fresh=True, stop_early=True, announce=announce)
    if work.findings:
        raise Refusal([_on_branch(finding, name, tasks[-1]) for finding in work.findings])
    return work


def _work(repo: Repo, trunk: Target, tip: str, tasks: list[Task]) -> Work:
    """It has the base that `check` takes with no task, so that a waiver given there holds here."""
    finished = [(task, receipt) for task in tasks if (receipt := receipts.made_here(repo, task.id))]
    return Work(
        repo=repo,
        config=replace(trunk.config, plan="auto"),  # commits of no task are named, and not refused
        change=trees.compare(repo, shared_with(repo, trunk, [tip]), repo.tree_id(tip)),
        records=[each for _, receipt in finished for each in receipt.records if isinstance(each, Waiver)],
        shared_records=records.sealed(repo, NO_TASK),
        changed_by_tasks=tuple(test for task in tasks for test in task.contract.changing_tests),
        in_ci=True,
    )


def _require_no_secret(work: Work, remote: Remote, name: str, tip: str, there: str) -> None:
    """A later commit cannot take one back, and a finish reads only its task's change."""
    shared, branch = remote.tracking(work.config.target), shell_word(name)
    found = secrets.in_history(work, shared, tip)
    pushed = {each.id for each in secrets.in_history(work, shared, there)} if found and there else set()
    fork = work.repo.merge_base(there or shared, tip) or shared
    detail = (
        "Nothing was pushed. Take it out of the commit that holds it.\n"
        f"If it is no secret, a person can push the branch first: git push {remote.name} {branch}"
    )
    fix = f"git rebase --interactive --autostash {fork[:12]} {branch}"
    if new := [each for each in found if each.id not in pushed]:
        raise Refusal(
            [
                replace(each, reason=f"In a commit of {name}: {each.reason}", detail=detail, fix=fix)
                for each in new
            ]
        )


def _on_branch(finding: Finding, name: str, task: Task) -> Finding:
    finding = replace(finding, reason=f"On {name}, which was not pushed: {finding.reason}")
    if finding.actor == "person":
        return finding
    return replace(finding, repair=f"commit a repair on {name}", fix=f"harness ship {task.id}")
