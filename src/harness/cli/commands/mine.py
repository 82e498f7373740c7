import click

from harness import typed_paths
from harness.cli import output
from harness.errors import UsageError
from harness.globs import shell_word
from harness.tasks import decisions, display, lookup, person, persons_edits, standing, status
from harness.wording import some


@click.command("mine")
@click.argument("paths", metavar="[PATH]...", nargs=-1)
@click.option("--land", is_flag=True, help="They are to land with the task.")
@click.option("--not", "not_mine", is_flag=True, help="They are the agent's.")
@click.option("--task", "task_id", metavar="ID", help="The task, when it is not this checkout's.")
def command(paths: tuple[str, ...], land: bool, not_mine: bool, task_id: str | None) -> None:
    """Say that edits in a checkout are your own. Only a person can.

    \b
      harness mine notes.md          they stay in the files, and out of the task's commit
      harness mine --land src/a.py

    With no path it answers for all the edits that `status` asks about. With no task, the agent then does
    not answer for them.
    """
    if land and not_mine:
        raise UsageError("Give either --land or --not.", "harness mine --help")
    repo = lookup.adopted()
    flags = ["--land"] if land else ["--not"] if not_mine else []
    typed = " ".join(["harness mine", *flags, *map(shell_word, paths)])
    # A finding names paths from the root, and a shell completes them from the current folder.
    patterns = [typed_paths.unresolved(repo, each) for each in paths]
    if not (task_id or lookup.current(repo)) and (edits := persons_edits.in_question(repo)):
        person.require_person(typed)
        settled = decisions.settle_edits_with_no_task(repo, edits, patterns, are_theirs=not not_mine)
        whose = "the agent's" if not_mine else "yours"
        said = f"The edits of {some(settled, 10)} are {whose}."
        output.show({"id": None, "paths": settled, "next": "harness check"}, [said, "Next: harness check"])
        return
    task = lookup.under_way(lookup.resolve(repo, task_id, "mine --task"))
    work = standing.of(task.repo, task)
    decisions.require_authority(work, typed)
    settled = decisions.settle_edits(work, patterns, "land" if land else "agent" if not_mine else "keep")
    step = status.step_for_work(standing.of(task.repo, task.reloaded(), trees_needed=False))
    fate = "land with the task" if land else "are the agent's" if not_mine else "stay yours, and do not land"
    lines = [f"The edits of {some(settled, 10)} {fate}.", display.step_line(step)]
    output.show({"id": task.id, "paths": settled, "next": step.command}, lines)
