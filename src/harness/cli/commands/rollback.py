import click

from harness.cli import output
from harness.cli.settling import settled
from harness.errors import WaitingError
from harness.git import trees
from harness.tasks import edit_record, lookup, person, snapshots, standing, target
from harness.tasks.base import fork, shared_with
from harness.tasks.syncing import mark_conflicts
from harness.wording import some

_MAX_LINES = 200


@click.command("rollback")
@click.argument("wanted", metavar="[SNAPSHOT]", required=False)
@click.option("--task", "task_id", metavar="ID", help="Roll back that task's checkout, not this one.")
@click.option("--yes", is_flag=True, help="Do not ask.")
def command(wanted: str | None, task_id: str | None, yes: bool) -> None:
    """Return the files to a snapshot or a commit; by default, to this checkout's newest snapshot.

    It shows the diff, asks, and takes a snapshot first. Commits and task records stay as they are, and
    so does what a task has taken in from its target since. For an agent, so do the files that a person
    has edited.
    """
    repo = settled()
    repo = lookup.under_way(lookup.resolve(repo, task_id, "rollback --task")).repo if task_id else repo
    revision = snapshots.find(repo, wanted)
    task = lookup.current(repo)
    name = snapshots.name_of(repo, revision)
    again = f"harness rollback {name}{f' --task {task_id}' if task_id else ''} --yes"
    repo.require_writable(again)
    goal = task.target if task else target.without_task(repo)
    base = fork(task).commit if task else shared_with(repo, goal) if goal.tip else ""
    began = fork(task, revision).commit if task and repo.merge_base(goal.tip, revision) else ""
    tree, conflicts = snapshots.carried_forward(repo, revision, base, began)
    if conflicts:
        tree = trees.edit(
            repo, tree, mark_conflicts(repo, tree, conflicts, repo.commit_id(revision) or "", base)
        )
    change = snapshots.undoing(repo, tree)
    if person.agent_mark():
        persons = standing.of(repo, task, trees_needed=False).persons
        if theirs := [
            path for path in change.paths if path in {*persons.edits, *persons.theirs, *persons.in_base}
        ]:
            output.progress(f"The person has edited {some(theirs)}, so that stays as it is.")
            kept = {file.path: file.old for file in change.files if file.path in theirs}
            change = snapshots.undoing(repo, trees.edit(repo, f"{tree}^{{tree}}", kept))
    if not change.files:
        return output.show({"changed": [], "saved": None}, "The files are already as they were then.")
    patch = trees.patch(repo, change, "--stat", "--patch").splitlines()
    cut = [f"... and {len(patch) - _MAX_LINES} more lines"] if len(patch) > _MAX_LINES else []
    output.progress("\n".join(patch[:_MAX_LINES] + cut))
    if not yes and not output.confirm("Roll back?", default=False, unattended=False):
        raise WaitingError(
            f"This would change {len(change.files)} files. Nothing was changed.", again, guard="rollback"
        )
    saved = snapshots.roll_back(repo, change, output.progress, revision)
    if task:
        edit_record.begin(repo, task.id)
    clashes = [f"That state conflicts with {goal.name}. Resolve: {some(conflicts, 10)}"] if conflicts else []
    fields = {"changed": change.paths, "saved": saved.id, "conflicts": conflicts}
    output.show(fields, [f"Rolled back. To undo, until {saved.until}: harness rollback {saved.id}", *clashes])
