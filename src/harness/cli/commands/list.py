import click

from harness.cli import output
from harness.tasks import cards, lookup, status


@click.command("list")
@click.option("--all", "everything", is_flag=True, help="Also completed and abandoned tasks.")
@output.json_option
def command(everything: bool) -> None:
    """List the open tasks of every branch and worktree."""
    repo = lookup.adopted()
    tasks = lookup.open_tasks(repo) + (lookup.ended_tasks(repo) if everything else [])
    summaries = [status.summary(repo, task) for task in tasks]
    output.show(
        {"tasks": summaries}, cards.listing(summaries) or ["No open task.", cards.next_line(status.PLAN)]
    )
