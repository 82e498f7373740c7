import click

from harness.cli import options, output, progress
from harness.done import card
from harness.done.work import Work
from harness.errors import UsageError, WaitingError
from harness.review import reviewing
from harness.tasks import decisions, display, standing, status


@click.command("review")
@options.task_argument
@click.option(
    "--agent",
    default="",
    metavar="NAME",
    help="The reviewer: a host such as codex, or one of the config's [agents].",
)
@click.option("--model", default="", metavar="NAME", help="The reviewer's model.")
@click.option("--accept", is_flag=True, help="Record your own review of this diff. Only a person can.")
@options.text_option("--reason", metavar="TEXT", help="With --accept: what you checked.")
@click.option("--card", "only_card", is_flag=True, help="Only print a one-screen summary of the change.")
@click.option("--prompt", is_flag=True, help="Only print the prompt for the host's reviewer subagent.")
def command(
    task_id: str | None,
    agent: str,
    model: str,
    accept: bool,
    reason: str | None,
    only_card: bool,
    prompt: bool,
) -> None:
    """Have a separate, read-only agent review the diff, or review it yourself.

    \b
      harness review --card     what changed, and what vouches for it
      harness review            ask an agent
      harness review --accept --reason 'Read the diff and tried it'

    A verdict holds for exactly this diff. Your own stands in for every agent's, and accepts the criteria that
    nothing checks. It never stands in for a failing check.
    """
    _require_one_way({"--accept": accept, "--card": only_card, "--prompt": prompt, "--agent": bool(agent)})
    if reason and not accept:
        raise click.UsageError("--reason goes with --accept.")
    repo, task = options.work_in_hand(task_id, "review")
    if accept:
        return _show(_accept(standing.of(repo, task), reason), ["Accepted."])
    if only_card:
        work = standing.of(repo, task)
        return _show(work, card.lines(work))
    with progress.shown(repo, "review") as (report, announce):
        work = reviewing.checked(repo, task, announce)
        if not prompt:
            work = reviewing.ask_outstanding(work, agent, model, report)
    if prompt:
        text = reviewing.subagent_prompt(work)
        return output.show({"id": work.task, "prompt": text}, text)
    unasked = [] if work.verdicts("review") else reviewing.why_unasked(work)
    _show(work, [*card.lines(work), *unasked])


def _require_one_way(flags: dict[str, bool]) -> None:
    given = [flag for flag, is_given in flags.items() if is_given]
    if len(given) > 1:
        raise click.UsageError(f"{' and '.join(given)} do not go together. Choose one.")


def _show(work: Work, lines: list[str]) -> None:
    step = status.step_for_work(work)
    fields = {"id": work.task or None, "card": card.sections(work), "findings": work.findings}
    output.show(fields | {"next": step.command}, [*lines, display.step_line(step)])


def _accept(work: Work, reason: str | None) -> Work:
    task = f" {work.task}" if work.task else ""
    again = f"harness review{task} --accept --reason 'What you checked'"
    decisions.require_authority(work, again)
    if not reason and work.level.name == "complex":
        raise UsageError("Accepting a complex change needs a reason.", again, guard="review")
    output.progress("\n".join(card.lines(work)))
    decisions.require_seen(work, again)
    if not output.confirm("Accept this diff?", default=False, unattended=True):
        raise WaitingError("Not accepted.", again, guard="person")
    decisions.accept(work, reason or "Accepted.")
    return standing.with_new_records(work)
