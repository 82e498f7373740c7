import os

import click

from harness.cli import options, output
from harness.errors import HarnessError
from harness.tasks import lookup, person


@click.command("next")
@options.task_argument
@options.text_option("--stuck", metavar="TEXT", help="Stop: something that you cannot change is in the way.")
@options.text_option("--unclear", metavar="QUESTION", help="Stop: only a person can say what is wanted.")
@options.text_option(
    "--cause", metavar="TEXT", help="The root cause of a bug, or the decision behind a change."
)
@click.option("--agent", default="", help="The host or [agents.NAME] that does QA, review and criticism.")
@output.json_option
def command(
    task_id: str | None, stuck: str | None, unclear: str | None, cause: str | None, agent: str
) -> int:
    """Have the last step judged, and get the next one. For an agent in your own session.

    \b
      harness next
      harness next --stuck 'The sandbox key has expired'

    It is the loop of `harness run`, under the same limits, with the calling agent as the implementer.
    """
    from harness.loop import account, in_session
    from harness.loop.options import Options

    if any(map(os.environ.get, person.RUN_MARKS)):
        raise HarnessError("A loop is already judging this session.", "harness check", guard="loop")
    repo = lookup.adopted()
    report = {"status": "stuck" if stuck else "unclear" if unclear else "", "summary": stuck or unclear or ""}
    settings = Options(agent=agent, in_session=True, report=output.progress)
    result = in_session.step(
        repo, lookup.resolve(repo, task_id, "next"), settings, report | {"cause": cause or ""}
    )
    where = [f"Work in {result.worktree}.\n"] * (result.worktree != repo.root)
    output.show(result, [*where, result.reason] if result.stop_reason == "step" else account.lines(result))
    return result.exit_code
