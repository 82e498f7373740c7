import click

from harness.cli import options, output
from harness.tasks import decisions, display, lookup, status


@click.command("resume")
@options.task_argument
def command(task_id: str | None) -> None:
    """Let a blocked or reopened task go on. Only a person can."""
    task = lookup.resolve(lookup.adopted(), task_id, "resume")
    state = status.of_task(decisions.resume(task) if task.halt else task)
    output.show(state, display.status(state))
