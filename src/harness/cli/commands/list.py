import click

from harness.cli import output
from harness.tasks import display, lookup, status


@click.command("list")
@click.option("--all", "everything", is_flag=True, help="Also completed and abandoned tasks.")
def command(everything: bool) -> None:
    """List the open tasks of every branch and worktree."""
    repo = lookup.adopted()
    summaries = status.summaries_of(lookup.open_tasks(repo))
    summaries += status.ended_summaries(repo) if everything else []
    output.show(
        {"tasks": summaries},
        display.listing(summaries) or ["No open task.", display.next_line(status.PLAN)],
    )
