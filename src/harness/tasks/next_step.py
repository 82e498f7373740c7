"""Where a task stands, who moves it on and with which command. Every view of a task asks here."""

import msgspec

from harness.bookkeeping import TASKS
from harness.checks.approval import READS_DIFFERENTLY
from harness.done.work import Work
from harness.spec import lint, parsing
from harness.tasks import last_run, questions, standing, stories
from harness.tasks.last_run import LastRun
from harness.tasks.task import Task

PLAN = 'harness plan "What the change does" --scope GLOB --check COMMAND'


class Step(msgspec.Struct, frozen=True):
    stage: str
    """The task's state, but for one that is running: also `waiting`, `paused`, `ready` or `in review`."""
    command: str
    actor: str = "agent"
    reason: str = ""
    """Why it waits for a person."""


def of(task: Task, work: Work | None = None) -> Step:
    state, is_here = task.state, task.running and not task.ref
    if task.ended:
        return Step(state, f"harness finish {task.id}" if task.repo.branch == task.branch else PLAN)
    if state == "draft" or (not task.ref and (task.revision or task.reads_differently)):
        return for_spec(task, work)
    last = last_run.of(task)
    if halt := task.halt:
        command = halt.fix or f"harness resume {task.id}"
        if last and last.is_unattended and command == f"harness resume {task.id}":
            command = f"{last.again} --resume"  # it also starts the loop again
        return Step(state, command, "person", f"{halt.reason} {halt.question}".strip())
    if task.ref and task.receipt and task.ref.startswith("refs/remotes/"):
        return _in_review(task)
    if not is_here:
        return Step(state, f"harness start {task.id}")
    work = work or standing.of(task.repo, task, trees_needed=False)
    if work.finished_diff == work.change.diff_id and not work.stopped and _is_pushed(task):
        return _in_review(task)
    step = of_work(work)
    if step.stage == "running" and not (last and last.is_unattended) and stories.of(task).handed_out:
        step = Step(state, f"harness next {task.id}")
    if last and last.is_unattended and last.code == work.change.code_id and not work.stopped:
        return _after_a_run(task, last, step)
    return step


def of_work(work: Work) -> Step:
    """For a change that is checked out, with a task or without."""
    if work.findings:
        first = work.findings[0]
        if first.actor != "person":
            return Step("running", first.fix)
        reason = " ".join(each.reason for each in work.of("person"))
        return Step("waiting", questions.command_for_all(work) or first.fix, "person", reason)
    if not work.change.files:
        return Step("running", work.aim("harness check"))
    if not work.task:
        # No `finish` will follow to run the tests that were left out.
        is_partial = any(result.tests_spared for result in work.results)
        return Step("ready", "harness check --full" if is_partial else "git commit")
    return Step(
        "ready", work.aim(f"harness {'ship' if work.finished_diff == work.change.diff_id else 'finish'}")
    )


def for_spec(task: Task, work: Work | None = None) -> Step:
    """For a draft, or a revision."""
    stage = task.state
    if task.reads_differently and mistakes(task):
        return Step(stage, f"Edit {TASKS}/{task.id}/spec.md.")
    if gap := next((gap for gap in lint.gaps(task.draft, task.id) if gap.blocks), None):
        return Step(stage, gap.fix)
    command, reason = f"harness approve {task.id}", f"The {'revision' if task.approved_here else 'spec'}"
    reason = READS_DIFFERENTLY if task.reads_differently else f"{reason} waits for approval."
    if stage == "running" and task.approved_here:
        work = work or standing.of(task.repo, task, trees_needed=False)
        command = questions.command_for_all(work) or command
        reason = " ".join([reason, *(each.reason for each in questions.open_in(work))])
    return Step("waiting" if stage == "running" else stage, command, "person", reason)


def mistakes(task: Task) -> list[str]:
    mistake = parsing.read(task.text)[1]
    return [f"{TASKS}/{task.id}/{mistake.reason}"] if mistake else []


def _after_a_run(task: Task, last: LastRun, step: Step) -> Step:
    """No agent is at work on what a loop has left, so each next step is a person's."""
    is_answered = any(record.at > last.at for record in task.sealed)
    if step.stage == "waiting":
        return step
    if last.stop != "done" and not is_answered:
        return Step("waiting" if last.stop == "needs_person" else "paused", last.fix, "person", last.reason)
    if step.stage == "ready":
        return Step("ready", step.command, "person", "The work is ready to land.")
    return Step("paused", last.again, "person", "The run can go on.")


def _is_pushed(task: Task) -> bool:
    return (
        task.repo.commit_id(f"refs/remotes/{task.trunk.config.team.remote}/{task.branch}") == task.repo.head
    )


def _in_review(task: Task) -> Step:
    reason = "Its pull request waits for a merge. After that, the command tidies up."
    return Step("in review", f"harness ship {task.id}", "person", reason)
