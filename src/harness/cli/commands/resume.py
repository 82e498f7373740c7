import click

from harness.cli import options, output
from harness.tasks import cards, decisions, lookup, status


@click.command("resume")
@options.task_argument
@output.json_option
def command(task_id: str | None) -> None:
    """Let a blocked or reopened task go on. Only a person can."""
    task = lookup.resolve(lookup.adopted(), task_id, "resume")
    state = status.of_task(decisions.resume(task) if task.halt else task)
    output.show(state, cards.status(state))
