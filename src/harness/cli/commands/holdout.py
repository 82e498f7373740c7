import click

from harness.cli import options, output, progress
from harness.errors import UsageError
from harness.review import holdouts
from harness.tasks import standing
from harness.wording import counted, some


@click.command("holdout")
@options.task_argument
@click.option(
    "--agent", default="", metavar="NAME", help="The tester: a host, or one of the config's [agents]."
)
@click.option("--model", default="", metavar="NAME", help="The tester's model.")
@click.option("--prompt", is_flag=True, help="Only print the prompt for the host's tester subagent.")
@click.option("--keep", is_flag=True, help="Once they pass, add the tests to the change, so that they land.")
def command(task_id: str | None, agent: str, model: str, prompt: bool, keep: bool) -> None:
    """Have a separate agent write tests from the contract and the base, out of the implementer's sight.

    \b
      harness holdout           ask a tester, once for each contract
      harness holdout --keep    land its tests as ordinary ones

    From then on `check` and `finish` run them. A failure names the requirement and the runner's message.
    To dispute a test, use `harness answer`.
    """
    repo, task = options.work_in_hand(task_id, "holdout")
    if task is None:
        reason = "A tester works from a contract, and no task is under way here."
        raise UsageError(reason, "harness status", guard="holdout")
    work = standing.of(repo, task)
    if work.stopped:
        raise work.refusal(work.findings)
    holdouts.require_possible(work)
    if prompt and work.holdout and work.holdout.tests:
        reason = "This contract has its holdout tests. To dispute one that fails, use `harness answer`."
        raise UsageError(reason, work.aim("harness check"), guard="holdout")
    if prompt:
        text = holdouts.subagent_prompt(work)
        return output.show({"id": work.task, "prompt": text}, text)
    step = work.aim("harness check")
    with progress.shown(repo, "holdout") as (report, announce):
        if keep:
            paths = holdouts.keep(work, announce)
            again = ["The diff has changed, so a review counts no more."] if work.verdicts("review") else []
            fields = {"id": work.task, "kept": paths, "next": step}
            return output.show(fields, [f"In the change now: {some(paths, 12)}.", *again, f"Next: {step}"])
        # A second tester could be asked until one is lenient.
        if not (work.holdout and work.holdout.tests):
            work = holdouts.ask(work, agent, model, report)
        valid = holdouts.valid(work, announce)
    assert work.holdout
    covered = list(dict.fromkeys(test.requirement for test in valid))
    lines = [
        f"{counted(len(valid), 'holdout file')} by {work.holdout.by}, for: {', '.join(covered) or 'nothing'}."
    ]
    if dropped := len(work.holdout.tests) - len(valid):
        lines.append(f"{dropped} more did not fail, or pass, on the base as they should, and do not count.")
    if all(test.pins for test in valid):
        lines.append("None fails on the base, so a review stands in.")
    output.show(
        {"id": work.task, "by": work.holdout.by, "covers": covered, "next": step}, [*lines, f"Next: {step}"]
    )
