import click

from harness.cli import options, output
from harness.tasks import decisions, display, standing, status


@click.command("answer")
@click.argument("finding_id", metavar="FINDING")
@options.text_option("--reason", required=True, help="Why the code is right as it is.")
@click.option("--task", "task_id", metavar="ID", help="The task, when it is not this checkout's.")
def command(finding_id: str, reason: str, task_id: str | None) -> None:
    """Say why a `proof:` finding needs no repair, or dispute a `holdout:` test.

    \b
      harness answer proof:mutants --reason 'The cache only saves time; results are the same'

    A reviewer or a person must then accept the change, and is shown the finding with your reason. The answer
    holds for the lines that the finding names now.
    """
    work = standing.of(*options.work_in_hand(task_id, "answer"))
    decisions.answer(work, finding_id, reason)
    step = status.step_for_work(standing.of(*options.work_in_hand(task_id, "answer")))
    fields = {"id": work.task or None, "answered": finding_id, "next": step.command}
    output.show(fields, [f"Answered {finding_id}.", display.step_line(step)])
