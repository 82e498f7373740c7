import click

from harness.cli import loop_output, options, output, progress
from harness.git.repo import Repo
from harness.loop import context, main
from harness.tasks import lookup, person
from harness.tasks.sessions import Session


@click.command("next")
@options.task_argument
@options.text_option("--stuck", metavar="TEXT", help="Stop: something that you cannot change is in the way.")
@options.text_option("--unclear", metavar="QUESTION", help="Stop: only a person can say what is wanted.")
@options.text_option(
    "--cause", metavar="TEXT", help="The root cause of a bug, or the decision behind a change."
)
@click.option("--agent", default="", metavar="NAME", help="The host or [agents.NAME] that judges the work.")
def command(
    task_id: str | None, stuck: str | None, unclear: str | None, cause: str | None, agent: str
) -> int:
    """Check the story that you have written, and get the next one. For an agent in your own session.

    \b
      harness next
      harness next --stuck 'The sandbox key has expired'

    It is the loop of `harness run`, under the same limits, with the calling agent as the implementer.
    The first call starts the approved task.
    """
    context.refuse_inside_loop()
    said = {"cause": cause or ""}
    if stuck or unclear:
        said |= {"status": "stuck" if stuck else "unclear", "summary": stuck or unclear or ""}
    repo = lookup.adopted()
    with progress.shown(repo, "next") as (report, announce):
        settings = context.Options(agent=agent, in_session=True, said=said, report=report, announce=announce)
        result = main.run_task(
            repo, lookup.resolve(repo, task_id or _of_this_session(repo), "next"), settings
        )
    if result.stop_reason == "step":
        where = "" if result.worktree == repo.root else f"Work in {result.worktree}.\n\n"
        output.show(result, where + result.reason)
    else:
        output.show(result, loop_output.summary_text(result))
    return result.exit_code


def _of_this_session(repo: Repo) -> str | None:
    """The waiting task that this session drafted, or that was approved in its chat."""
    if lookup.current(repo) or not person.session():
        return None
    bound = Session(repo, person.session()).task
    return bound if any(task.id == bound for task in lookup.waiting_tasks(repo)) else None
