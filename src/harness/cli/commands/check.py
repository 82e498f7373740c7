import time

import click

from harness.cli import options, output, progress
from harness.done.finding import Refusal
from harness.done.work import Work
from harness.git.repo import Repo
from harness.tasks import base, checking, cleanup, decisions, detached, display, lookup, standing, status
from harness.tasks.task import Task

_GOES_ON = "\nIf this command is cut off, the check goes on, and the same command attaches to it."


@click.command("check")
@options.task_argument
@click.option(
    "--fresh",
    "--full",
    "fresh",
    is_flag=True,
    help="Run everything again from a clean start, as `finish` does.",
)
def command(task_id: str | None, fresh: bool) -> None:
    """Run the criteria and the gates on the work as it is now.

    \b
      harness check
      harness check --full      every test; also after a failure whose cause lay outside the code
      harness check round-half  for a finished task: its criteria on today's code

    The cheapest come first, and only the tests that the change can affect are run, on a clean copy. The
    target's own tests are also run on the new code, to see that none was weakened. With no task, this checks
    the current diff. Exits 1 when the agent has something to fix, and 3 when only a person can go on.

    If the command is cut off, the check goes on, and the next one attaches to it. Ctrl-C ends it.
    """
    repo = lookup.adopted()
    task = lookup.resolve(repo, task_id, "check") if task_id else lookup.current(repo)
    if task and task.state == "completed":
        return _recheck(repo, task, fresh=fresh)
    work = _checked(task_id, fresh=fresh)
    results = work.results
    step = status.step_for_work(work)
    notices = work.notices + work.left_out
    notices += base.committed_beside(task) if task else status.passed_over(repo)
    lines = [*display.results(work), *(f"Note: {notice}" for notice in notices + work.unproved)]
    fields = {
        "id": work.task or None,
        "level": work.level.name,
        "results": results,
        "notices": notices,
        "runs": work.spent,
        "unproved": work.unproved,
    }
    if blocking := work.of("agent") + work.of("person"):
        output.preface([*lines, *(f"{each.reason} Run: {each.fix}" for each in work.of("reviewer"))])
        raise decisions.refusal(work, blocking, **fields, next=step.command)
    lines += [finding.reason for finding in work.findings]
    if not results:
        lines.append("There is no gate or criterion to run.")
    lines.append(display.step_line(step) if work.change.files else "Nothing has changed yet.")
    output.show(fields | {"findings": work.findings, "next": step.command}, lines)


def _recheck(repo: Repo, task: Task, *, fresh: bool) -> None:
    with progress.shown(repo, f"check {task.id}") as (_, announce):
        work = checking.recheck(repo, task, fresh=fresh, announce=announce)
    lines, fields = display.results(work), {"id": task.id, "results": work.results, "runs": work.spent}
    if work.findings:
        output.preface([*lines, f"Today's code breaks what {task.id} promised."])
        raise Refusal(work.findings, **fields)
    output.show(fields | {"findings": []}, [*lines, f"The checks of {task.id} still pass."])


def _checked(task_id: str | None, *, fresh: bool) -> Work:
    """Run the checks, or attach to a run that is under way. A fresh run serves any caller."""
    repo, task = options.work_in_hand(task_id, "check")
    cleanup.remove_expired(repo, output.progress)
    work = standing.of(repo, task)
    given = frozenset(["fresh"] if fresh else [])

    def run(show: detached.Show) -> Work:
        with detached.timed(work.repo, " ".join(["check", *sorted(given)]), show) as announce:
            return checking.check(work, fresh=fresh, stop_early=not fresh, announce=announce)

    def look_again() -> Work:
        return standing.of(*options.work_in_hand(task_id, "check"), trees_needed=False)

    check = detached.begin(work, given, run, look_again)
    if check is None:
        with progress.Display(time.time(), lambda: True) as shown:
            return run(shown.show)
    if check.is_from_earlier:
        output.progress("Attached to the check that an earlier command began on this code.")
    with progress.Display(check.began, lambda: True, _GOES_ON) as shown:
        return check.result(shown.show)
