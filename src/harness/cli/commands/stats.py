from typing import Any

import click

from harness.cli import log_filters, output
from harness.report import stats
from harness.report.logs import Reader, Selection
from harness.report.totals import Totals
from harness.tasks import lookup


@click.command("stats")
@log_filters.options
@click.option("--top", type=click.IntRange(1), help="Rows in each table. Default: 10, or 5,000 with --json.")
def command(top: int | None, **filters: Any) -> None:
    """Sum up spend, attempts and pass rate by model, role and task, and the commonest refusals.

    An attempt is a session of an implementer that the checks then judged. A cost that the host did not
    report is unknown, never 0.

    \b
      harness stats --since 7d
    """
    reader, totals = Reader(lookup.adopted(), Selection(**filters)), Totals()
    for batch in reader.batches():
        totals.add(batch)
    output.show(
        stats.data(totals, top or 5000) | {"unreadable": reader.damaged}, stats.text(totals, top or 10)
    )
    log_filters.mention_damage(reader)
