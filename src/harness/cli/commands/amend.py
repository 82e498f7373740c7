from contextlib import suppress
from typing import Any

import click

from harness.cli import options
from harness.cli.commands.plan import show_draft
from harness.errors import UsageError
from harness.spec import drafting
from harness.tasks import lookup, planning


@click.command("amend")
@options.task_argument
@options.spec_options
@options.text_option("--drop", multiple=True, metavar="TEXT", help="Remove the entry that reads so. Repeats.")
@click.option("--revert", is_flag=True, help="Go back to the approved spec first.")
def command(task_id: str | None, drop: tuple[str, ...], revert: bool, **flags: Any) -> None:
    """Add to a spec, or drop from it, as a new draft revision.

    \b
      harness amend --scope docs/api.md
      harness amend --drop 'pytest old.py' --check 'pytest new.py'

    The approved contract stays in force until a person approves the revision.
    """
    task = lookup.resolve(lookup.adopted(), task_id, "amend")
    text = task.approval.spec if revert and task.approval else task.text
    shown = None
    with suppress(UsageError):  # the amendment may be what mends it
        shown = task.draft if not task.approved_here and planning.was_shown(task) else None
    for entry in drop:
        text = drafting.drop(text, entry)
    task = planning.revise(task, drafting.extend(text, options.additions(task.repo, flags)))
    show_draft(task, "Amended", earlier=shown)
