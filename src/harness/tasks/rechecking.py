"""A finished task's criteria on today's code, to see whether its promises still hold."""

from msgspec.structs import replace

from harness.checks import gates
from harness.checks.running import setup_finding
from harness.done.finding import Refusal
from harness.done.work import Work
from harness.errors import UsageError
from harness.git.repo import Repo
from harness.lab.gate import criterion_gate, gates_of
from harness.lab.installing import SetupError
from harness.lab.lab import Announce, Lab
from harness.tasks import lookup, standing
from harness.tasks.task import Task


def recheck(repo: Repo, task: Task, *, fresh: bool, announce: Announce) -> Work:
    """On this checkout's files. Nothing of it counts as a check of the work that is under way here."""
    work = standing.of(repo, lookup.current(repo))
    every = gates_of(work.config)
    criteria = [criterion_gate(each.id, each.check, every) for each in task.contract.criteria if each.check]
    if not criteria:
        raise UsageError(f"No criterion of {task.id} has a command.", f"harness show {task.id}", guard="task")
    work = replace(work, contract=task.contract, outcome=None)
    with Lab(repo, work.config, work.change, fresh=fresh, announce=announce) as lab:
        try:
            outcome = gates.outcome_of(work, lab, criteria)
        except SetupError as error:
            raise Refusal([setup_finding(error, f"harness check {task.id}")], id=task.id) from None
    outcome.spent = lab.spent
    findings = [replace(each, fix=f"harness check {task.id}", actor="agent") for each in outcome.findings]
    return replace(work, outcome=outcome, findings=findings)
