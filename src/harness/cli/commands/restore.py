import click

from harness.cli import options, output
from harness.tasks import restoring
from harness.wording import some


@click.command("restore")
@options.task_argument
def command(task_id: str | None) -> None:
    """Undo the changes outside the task's scope, keeping a copy of each file.

    Your own edits that the agent has undone come back. A stray git repository inside the checkout
    becomes a plain folder.
    """
    paths, kept = restoring.restore(*options.work_in_hand(task_id, "restore"))
    copies = kept if paths and kept.is_dir() else None
    text = f"Undid the changes to {some(paths, 10)}." if paths else "Nothing is outside the scope."
    text += f" Copies are in {copies}" if copies else ""
    output.show({"restored": paths, "copies": copies}, [text, "Next: harness check"])
