import click

from harness.cli import options, output
from harness.context import brief
from harness.tasks import lookup


@click.command("handoff")
@options.task_argument
def command(task_id: str | None) -> None:
    """Print the brief that a new session gets, for a person or a host without hooks."""
    repo = lookup.adopted()
    text = brief.brief(repo, lookup.resolve(repo, task_id, "handoff") if task_id else None)
    output.show({"brief": text}, text)
