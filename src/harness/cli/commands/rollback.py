import click

from harness import trees
from harness.cli import output
from harness.errors import WaitingError
from harness.tasks import lookup, snapshots, target

_MAX_LINES = 200


@click.command("rollback")
@click.argument("wanted", metavar="[SNAPSHOT]", required=False)
@click.option("--task", "task_id", metavar="ID", help="Roll back that task's checkout, not this one.")
@click.option("--yes", is_flag=True, help="Do not ask.")
@output.json_option
def command(wanted: str | None, task_id: str | None, yes: bool) -> None:
    """Return the files to a snapshot or a commit; by default, to this checkout's newest snapshot.

    It shows the diff, asks, and takes a snapshot first. Commits and task records stay as they are, and
    so does what a task has taken in from its target since.
    """
    repo = lookup.adopted()
    repo = lookup.under_way(lookup.resolve(repo, task_id, "rollback --task")).repo if task_id else repo
    revision = snapshots.find(repo, wanted)
    task = lookup.current(repo)
    tip = (task.target if task else target.without_task(repo)).tip
    change = snapshots.undoing(repo, snapshots.carried_forward(repo, revision, tip, in_task=bool(task)))
    if not change.files:
        return output.show({"changed": [], "saved": None}, "The files are already as they were then.")
    patch = trees.patch(repo, change, "--stat", "--patch").splitlines()
    cut = [f"... and {len(patch) - _MAX_LINES} more lines"] if len(patch) > _MAX_LINES else []
    output.progress("\n".join(patch[:_MAX_LINES] + cut))
    if not yes and not output.confirm("Roll back?", default=False, unattended=False):
        again = (
            f"harness rollback {revision.rpartition('/')[2]}{f' --task {task_id}' if task_id else ''} --yes"
        )
        raise WaitingError(
            f"This would change {len(change.files)} files. Nothing was changed.", again, guard="rollback"
        )
    saved = snapshots.roll_back(repo, change, revision)
    output.show(
        {"changed": change.paths, "saved": saved.id}, f"Rolled back. To undo: harness rollback {saved.id}"
    )
