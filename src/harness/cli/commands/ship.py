import click

from harness.cli import options, output, progress
from harness.tasks import finishing, lookup, person
from harness.team import shipping


@click.command("ship")
@options.task_argument
@options.commit_options
def command(task_id: str | None, message: str | None, signoff: bool, no_verify: bool) -> None:
    """Finish a task as one commit on its branch, push it, and open or update its pull request.

    \b
      harness ship
      harness ship round-half    a task in another worktree

    It uses `gh` or `glab`, and with neither prints what to open. Run it again after more work, and once more
    after the merge, to clean up. A task that began on your own branch lands there, and that branch is sent.
    """
    person.refuse_under_run("harness ship")
    repo = lookup.adopted()
    wishes = finishing.CommitOptions(message or "", signoff, no_verify)
    with progress.shown(repo, "ship") as (report, announce):
        done = shipping.ship(repo, task_id, wishes, report, announce)
    headline = f"Pushed {done.branch}. {done.url}".strip() if done.branch else f"{done.id} is merged."
    output.show(done, [headline, *done.notices])
