import os

import click

from harness import files
from harness.cli import options, output
from harness.context import brief
from harness.tasks import lookup


@click.command("handoff")
@options.task_argument
@click.option("-o", "--output", "file", type=click.Path(dir_okay=False), help="Write it to this file.")
def command(task_id: str | None, file: str | None) -> None:
    """Print the brief that a new session gets, for a person or a host without hooks."""
    repo = lookup.adopted()
    text = brief.brief(repo, lookup.resolve(repo, task_id, "handoff") if task_id else None)
    if file:
        files.write(os.path.abspath(file), f"{text}\n")
    output.show({"brief": text}, f"Wrote {file}." if file else text)
