import click

from harness.cli import options, output
from harness.tasks import cards, lookup, status


@click.command("status")
@options.task_argument
@output.json_option
def command(task_id: str | None) -> None:
    """Say where the task stands, and the next step. It runs no check."""
    repo = lookup.adopted()
    task = lookup.resolve(repo, task_id, "status") if task_id else lookup.local_task(repo)
    state = status.of_task(task) if task else status.without_task(repo, lookup.open_tasks(repo))
    output.show(state, cards.status(state))
