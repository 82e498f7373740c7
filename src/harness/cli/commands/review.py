import click

from harness.cli import options, output
from harness.errors import UsageError, WaitingError
from harness.gates.finding import Refusal
from harness.review import card
from harness.tasks import assessment, cards, decisions, status
from harness.tasks.assessment import Assessment


@click.command("review")
@options.task_argument
@click.option("--agent", default="", help="A host, or an [agents.NAME] of the config.")
@click.option("--model", default="", help="The reviewer's model.")
@click.option("--accept", is_flag=True, help="Record your own review of this diff. Only a person can.")
@options.text_option("--reason", metavar="TEXT", help="With --accept: what you checked.")
@click.option("--card", "only_card", is_flag=True, help="Only print the review card.")
@click.option("--prompt", is_flag=True, help="Only print what the host's reviewer subagent needs.")
@output.json_option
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
      harness review
      harness review --accept --reason 'Read the diff and tried it'

    A verdict holds for exactly this diff. Your own stands in for every agent's, and accepts the criteria that
    nothing checks. It never stands in for a failing check.
    """
    repo, task = options.work_in_hand(task_id, "review")
    work = assessment.assess(repo, task)
    if accept:
        work = _accept(work, reason)
    elif task is None and not only_card:
        raise UsageError("An agent's review needs a task's contract.", 'harness plan "What the change does"')
    elif not only_card:
        from harness.review import reviewing

        work = assessment.check(repo, task)
        if blocking := work.of("agent") or [each for each in work.findings if each.guard == "plan-status"]:
            raise Refusal(blocking, id=work.facts.task)
        if prompt:
            text = reviewing.subagent_prompt(work)
            return output.show({"id": work.facts.task, "prompt": text}, text)
        work = _ask_agents(work, agent, model)
    step, actor = status.next_step(work)
    fields = {
        "id": work.facts.task or None,
        "card": card.sections(work),
        "findings": work.findings,
        "next": step,
    }
    output.show(fields, [*(["Accepted."] if accept else card.lines(work)), cards.next_line(step, actor)])


def _accept(work: Assessment, reason: str | None) -> Assessment:
    again = "harness review --accept --reason 'What you checked'"
    decisions.require_authority(work, again)
    if not reason and work.level.name == "complex":
        raise UsageError("Accepting a complex change needs a reason.", again, guard="review")
    output.progress("\n".join(card.lines(work)))
    decisions.require_seen(work, again)
    if not output.confirm("Accept this diff?", default=False, unattended=True):
        raise WaitingError("Not accepted.", again, guard="person")
    decisions.accept(work, reason or "Accepted.")
    return assessment.rejudged(work)


def _ask_agents(work: Assessment, agent: str, model: str) -> Assessment:
    from harness.review import reviewing

    if not work.change.files:
        raise UsageError("The task has changed nothing yet.", "harness status", guard="review")
    for kind in reviewing.outstanding(work) or reviewing.KINDS[: not work.facts.verdicts("review")]:
        route = reviewing.choose(work, kind, agent, model).route
        output.progress(f"Asking {route.agent} for the {kind}.")
        verdict = reviewing.ask(work, kind, route)
        work = assessment.rejudged(work)
        if not verdict.approved:
            if rejections := work.of("agent"):
                raise Refusal(rejections, id=work.facts.task)
            break
    return work
