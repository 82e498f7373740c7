import click

from harness.cli import options, output
from harness.errors import HarnessError
from harness.globs import shell_word
from harness.tasks import branch, lookup
from harness.wording import some


@click.command("sync")
@options.task_argument
@output.json_option
def command(task_id: str | None) -> None:
    """Commit the task's work as a checkpoint, and merge the target into its branch."""
    task = lookup.under_way(lookup.resolve(lookup.adopted(), task_id, "sync"))
    if conflicts := branch.sync(task):
        reason = f"The merge left conflict markers in {some(conflicts, 10)}. Resolve them first."
        raise HarnessError(
            reason, f"git -C {shell_word(task.repo.root)} commit --all --no-edit", guard="merge"
        )
    text = f"{task.branch} is committed and holds all of {task.target.name}."
    output.show({"id": task.id, "next": "harness check"}, [text, "Next: harness check"])
