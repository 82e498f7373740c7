import click
import msgspec

from harness.cli import options, output
from harness.done.finding import describe
from harness.done.work import Work
from harness.errors import WaitingError
from harness.globs import shell_word
from harness.spec import LEVELS
from harness.tasks import decisions, display, lookup, person, standing, status


@click.command("waive")
@click.argument("finding_id", metavar="FINDING")
@options.text_option("--reason", required=True, help="Why it may stand. It goes into the receipt.")
@click.option("--task", "task_id", metavar="ID", help="The task, when it is not this checkout's.")
@click.option(
    "--to", type=click.Choice(LEVELS[:2]), default=LEVELS[0], help="With `level`: the level to lower to."
)
def command(finding_id: str, reason: str, task_id: str | None, to: str) -> None:
    """Let one finding stand, for the facts that it has now. Only a person can.

    \b
      harness waive gate:lint --reason 'Red on main since the upgrade'
      harness waive level --to standard --reason 'Only a comment in auth/'
    """
    repo, task = options.work_in_hand(task_id, "waive")
    work = standing.of(repo, task)
    again = f"harness waive {finding_id} --reason 'Why'"
    decisions.require_authority(work, again)
    if not task and not _is_open(work, finding_id):
        tried = standing.as_next_base(repo)  # as `doctor` left it
        work = tried if _is_open(tried, finding_id) else work
    if not task and not _is_open(work, finding_id):
        lookup.require_none_elsewhere(
            repo, f"waive {shell_word(finding_id)} --reason {shell_word(reason)} --task"
        )
    finding = None if finding_id == "level" else decisions.waivable(work, finding_id)
    if finding:
        detail = finding.detail if output.interactive() or person.in_chat() else ""
        output.progress(describe(msgspec.structs.replace(finding, fix="", detail=detail)))
    else:
        output.progress(f"Level {work.level.name}: {', '.join(work.level.reasons)}")
    decisions.require_seen(work, again)
    if not output.confirm("Waive it?", default=False, unattended=True):
        raise WaitingError("Not waived.", again, guard="person")
    if finding:
        decisions.waive(work, finding, reason)
    else:
        decisions.lower_level(work, to, reason)
    step = status.step_for_work(standing.with_new_records(work))
    fields = {"id": work.task or None, "waived": finding_id, "next": step.command}
    output.show(fields, [f"Waived {finding_id}.", display.step_line(step)])


def _is_open(work: Work, finding_id: str) -> bool:
    return any(each.id == finding_id for each in work.findings)
