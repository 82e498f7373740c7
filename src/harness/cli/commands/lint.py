import click

from harness.cli import options, output
from harness.errors import REFUSED, WaitingError
from harness.spec import lint
from harness.tasks import display, draft_advice, lookup, status
from harness.tasks.status import Step
from harness.tasks.task import Task


@click.command("lint")
@options.task_argument
@click.option("--run", is_flag=True, help="Also run the spec's checks on the target, to find any that pass.")
def command(task_id: str | None, run: bool) -> int:
    """Find what is weak in a spec before a person approves it.

    \b
      harness lint
      harness lint --run

    It finds open questions, criteria with no check, checks that cannot fail, a scope that covers everything,
    cycles among stories and sections that the level requires, and exits 1 on any. Some block approval; the
    others are advice. Only --run executes the spec's commands, so read them first if it came from elsewhere.
    """
    task = lookup.resolve(lookup.adopted(), task_id, "lint")
    gaps = lint.gaps(task.draft, task.id)
    if run:
        gaps += _passing(task)
    lines = [f"[{g.id}] {g.problem} ({'blocks' if g.blocks else 'advice'})\n  Fix: {g.fix}" for g in gaps]
    unrun = (
        [f"No check was run. To find those that already pass: harness lint {task.id} --run"]
        if not run
        else []
    )
    agreed = task.approved_here and task.draft == task.contract and not task.halt
    step = Step(task.state, f"harness status {task.id}") if agreed else status.step_for_spec(task)
    output.show(
        {"id": task.id, "gaps": gaps, "ran": run, "next": step.command},
        [*(lines or ["Nothing to mend."]), *unrun, display.step_line(step)],
    )
    return REFUSED if gaps else 0


def _passing(task: Task) -> list[lint.Gap]:
    commands = list(dict.fromkeys(each.check for each in task.draft.criteria if each.check))
    output.progress("\n".join([f"On a clean export of {task.target.name}:", *(f"  $ {c}" for c in commands)]))
    if commands and not output.confirm("Run these?", default=True, unattended=True):
        raise WaitingError("Nothing was run.", f"harness lint {task.id}", guard="person")
    return draft_advice.already_passing(task)
