import click

from harness.cli import options, output
from harness.cli.settling import settled
from harness.errors import HarnessError
from harness.git.refs import Remote
from harness.tasks import lookup, syncing
from harness.tasks.task import Task
from harness.wording import some


@click.command("sync")
@options.task_argument
@click.option(
    "--rebase", is_flag=True, help="Put the work on the target as one commit, without others' commits."
)
def command(task_id: str | None, rebase: bool) -> None:
    """Commit the task's work as a checkpoint, and merge the target into its branch.

    A target on a remote is fetched first. A rebase takes a snapshot, which keeps the branch's old commits.
    """
    task = lookup.under_way(lookup.resolve(settled(), task_id, "sync"))
    task.repo.require_writable(f"harness sync {task.id}" + (" --rebase" if rebase else ""))
    as_of = "" if _fetched(task) else ", as last fetched"
    task = task.reloaded()
    if conflicts := syncing.sync(task, rebase=rebase):
        reason = f"The merge left conflict markers in {some(conflicts, 10)}. Resolve them first."
        fix = "harness sync" if task.repo.commit_id("MERGE_HEAD") else "harness check"
        raise HarnessError(reason, task.aim(fix), guard="merge")
    step = task.aim("harness check")
    target = task.target.short_ref
    text = f"{task.branch} is committed and holds all of {target}{as_of}."
    output.show({"id": task.id, "next": step}, [text, f"Next: {step}"])


def _fetched(task: Task) -> bool:
    """A stacked task also fetches the trunk, where its parent may have landed."""
    for target in {each.ref: each for each in (task.trunk, task.target)}.values():
        if not target.ref.startswith("refs/remotes/"):
            continue
        remote = Remote(task.repo, target.config.team.remote)
        # The target's upstream need not be on the team's remote, as in a fork.
        remote.name, _, name = target.short_ref.partition("/")
        try:
            remote.fetch_branch(name)
        except HarnessError:
            return False
    return True
