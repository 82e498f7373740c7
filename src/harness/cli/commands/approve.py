import click
from msgspec.structs import replace

from harness.cli import options, output
from harness.cli.commands import start
from harness.done import card
from harness.done.finding import describe
from harness.errors import UsageError, WaitingError
from harness.tasks import decisions, display, lookup, person, planning, standing, status
from harness.tasks.task import Task


@click.command("approve")
@options.task_argument
@click.option("--start", "and_start", is_flag=True, help="Then start the task.")
@click.option("--all", "everything", is_flag=True, help="Say yes to all that the task waits for.")
@options.text_option("--reason", metavar="TEXT", help="With --all: why. It goes into the receipt.")
@click.pass_context
def command(
    context: click.Context, task_id: str | None, and_start: bool, everything: bool, reason: str | None
) -> int:
    """Make a spec the task's contract. Only a person can.

    Run it in your own terminal, or send `harness approve` to your agent as a whole chat message. For a
    revision it shows only the difference. With --all, one answer also covers each finding that waits for your
    waiver or your review.
    """
    repo = lookup.adopted()
    is_settled = task_id or (everything and lookup.current(repo))
    task = (None if is_settled else planning.awaiting_approval(repo)) or lookup.resolve(
        repo, task_id, "approve"
    )
    if reason and not everything:
        raise click.UsageError("--reason goes with --all.")
    if everything and not (task_id or task.running):
        lookup.require_none_elsewhere(repo, "approve --all")
    if everything and task.approved_here and task.running and not task.halt:
        return _answer_all(lookup.under_way(task), reason)
    again = f"harness approve {task.id}" + (" --start" if and_start else "")
    person.require_person(again)
    planning.require_checked_out(task)
    shown = [*display.revision(task), *display.warnings(task)]
    if heir := task.new_target:
        shown.append(f"Target: {heir}, in place of {task.target_name}")
    if task.approved_here and task.draft == task.contract and not task.halt and not heir:
        shown = [f"{task.id} was already approved."]
    else:
        _require_ready_and_shown(task, again, shown)
        if output.interactive():
            output.progress("\n".join(shown))
            shown = []
        if not output.confirm(f"Approve {task.id}?", default=True, unattended=True):
            raise WaitingError("Not approved.", again, guard="person")
        task = planning.approve(task)
        shown.append(f"Approved {task.id}.")
    if and_start:
        output.progress("\n".join(shown))
        return int(context.invoke(start.command, task_id=task.id, worktree=False) or 0)
    step = status.next_step(task)
    fields = {
        "id": task.id,
        "state": task.state,
        "contract": task.contract.hash,
        "scope": task.contract.scope,
    }
    checks = [each.check for each in task.contract.criteria if each.check]
    output.show(fields | {"checks": checks, "next": step.command}, [*shown, display.step_line(step)])
    return 0


def _require_ready_and_shown(task: Task, again: str, unprinted: list[str]) -> None:
    """In a chat nobody can be asked, so a revision that is new to the person is first only shown."""
    planning.require_ready(task)
    if person.in_chat() and not planning.was_shown(task):
        planning.mark_shown(task)
        if unprinted:
            output.progress("\n".join(unprinted))
        raise WaitingError(
            "This revision had not been shown. Read it above, then send the command again.", again
        )


def _answer_all(task: Task, reason: str | None) -> int:
    work, again = standing.of(task.repo, task), f"harness approve {task.id} --all"
    decisions.require_authority(work, again)
    asked = decisions.open_questions(work)
    if not (asked or work.revision):
        raise UsageError("Nothing waits for your yes.", status.next_step(task, work).command, guard="person")
    shown = [*display.revision(task), *display.warnings(task)] if work.revision else []
    if any(each.question == "accept" for each in asked):
        if not reason and work.level.name == "complex":
            raise UsageError(
                "Accepting a complex change needs a reason.", f"{again} --reason 'What you checked'"
            )
        shown += card.lines(work)
    output.progress("\n".join([*shown, *(describe(replace(each, fix="")) for each in asked)]))
    if work.revision:
        _require_ready_and_shown(task, again, [])
    decisions.require_seen(work, again)
    if not output.confirm("Yes to all of this?", default=False, unattended=True):
        raise WaitingError("Not approved.", again, guard="person")
    step = status.next_step(decisions.answer_all(task, work, reason or "Approved."))
    answered = [*(["revision"] if work.revision else []), *(each.id for each in asked)]
    lines = [f"Approved: {', '.join(answered)}.", display.step_line(step)]
    output.show({"id": task.id, "answered": answered, "next": step.command}, lines)
    return 0
