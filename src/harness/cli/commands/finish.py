import click

from harness.cli import options, output, progress
from harness.lab import spent
from harness.tasks import finishing, lookup, person


@click.command("finish")
@options.task_argument
@options.commit_options
def command(task_id: str | None, message: str | None, signoff: bool, no_verify: bool) -> None:
    """Test the merge with the target again, and land it as one commit.

    It takes committed and uncommitted work alike, archives the task, and removes its branch and worktree.
    The repository's commit hooks run first. If it is interrupted, run it again.
    """
    person.refuse_under_run("harness finish")
    repo = lookup.adopted()
    wishes = finishing.CommitOptions(message or "", signoff, no_verify)
    with progress.shown(repo, "finish") as (report, announce):
        done = finishing.finish(repo, task_id, options=wishes, report=report, announce=announce)
    lines = [f"Finished {done.id}: {done.commit[:10]} on {done.branch}."] if done.commit else []
    output.show(
        done,
        [
            *lines,
            *done.notices,
            *spent.described(done.runs, every=True),
            *(["Next: harness ship"] if done.state != "completed" else []),
        ],
    )
