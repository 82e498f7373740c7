"""What waits for a person's yes. All that is open at one time is shown together, and answered together."""

from harness.checks import scope
from harness.done.finding import Finding, Refusal
from harness.done.work import Work
from harness.tasks import decisions, planning
from harness.tasks.task import Task


def open_in(work: Work) -> list[Finding]:
    """Those that a waiver or the person's own review answers. Nobody is asked to accept unfinished work."""
    widens = work.revision and work.contract and work.revision.scope != work.contract.scope
    is_unfinished = work.of("agent") or (widens and not scope.strays(work))
    due = ("waive",) if is_unfinished else ("waive", "accept")
    return [each for each in work.of("person") if each.question in due and not each.stops]


def command_for_all(work: Work) -> str:
    """Empty where one command answers them anyway."""
    ways = {each.fix for each in open_in(work)} | ({"approve"} if work.revision else set())
    return f"harness approve {work.task} --all" if work.task and len(ways) > 1 else ""


def refusal(work: Work, findings: list[Finding], **fields: object) -> Refusal:
    together = command_for_all(work) if open_in(work) else ""
    return Refusal(
        findings, **({"id": work.task or None} | fields | ({"for_all": together} if together else {}))
    )


def answer_all(task: Task, work: Work, reason: str) -> Task:
    asked = open_in(work)
    for finding in (each for each in asked if each.question == "waive"):
        decisions.waive(work, finding, reason)
    if any(each.question == "accept" for each in asked):
        decisions.accept(work, reason)
    return planning.approve(task) if work.revision else task.reloaded()
