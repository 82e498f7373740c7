from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import click

from harness.cli import log_filters, output
from harness.report import log_lines
from harness.report.logs import Line, Reader, Selection
from harness.tasks import lookup

_MAX_LAST = 10_000


@click.command("log")
@log_filters.options
@click.option(
    "--event", "events", multiple=True, metavar="NAME", help="Only events of this name or prefix. Repeats."
)
@click.option("--role", default="", metavar="ROLE", help="Only this role, such as implementer or reviewer.")
@click.option(
    "--model", default="", metavar="NAME", help="Only this host, or models with this in their name."
)
@click.option("--status", default="", metavar="WORD", help="Only this status, such as failed.")
@click.option("--grep", "text", default="", metavar="TEXT", help="Only events that hold this text.")
@click.option(
    "-n",
    "--last",
    type=click.IntRange(1, _MAX_LAST),
    default=50,
    help="How many of the latest to show. Default: 50.",
)
@click.option("--all", "everything", is_flag=True, help="Show every event that fits, not only the latest.")
@click.option("-f", "--follow", is_flag=True, help="Go on printing new events until Ctrl-C.")
@click.option(
    "--json", "as_json", is_flag=True, help="Print one JSON object; with --follow, one for each event."
)
def command(last: int, everything: bool, follow: bool, as_json: bool, **filters: Any) -> None:
    """Show what happened, oldest first. Times are UTC.

    \b
      harness log --task round-half --event agent_run
      harness log --event refusal --since 2h
      harness log --follow
    """
    reader = Reader(lookup.adopted(), Selection(**filters))
    lines = reader.in_order() if everything else reader.last(last)
    if as_json and not follow:
        _print_one_object(lines, reader)
        return
    if not _print(lines, as_json) and not follow:
        click.echo("No event fits." if reader.files else "Nothing is logged yet.")
    log_filters.mention_damage(reader)
    if follow:
        for news in reader.follow():
            _print(news, as_json)


def _print_one_object(lines: Iterable[Line], reader: Reader) -> None:
    """Piece by piece, since a whole log may not fit in memory."""
    click.echo('{"events":[', nl=False)
    for number, batch in enumerate(_batches(lines)):
        click.echo((b"," if number else b"") + b",".join(raw for _, raw in batch), nl=False)
    click.echo(f'],"unreadable":{reader.damaged}}}')


def _batches(lines: Iterable[Line]) -> Iterator[list[Line]]:
    rest = iter(lines)
    return iter(lambda: list(islice(rest, 500)), [])


def _print(lines: Iterable[Line], as_json: bool) -> bool:
    printed = False
    for batch in _batches(lines):
        printed = True
        if as_json:
            click.echo(b"\n".join(raw.strip() for _, raw in batch))
        else:
            click.echo(output.printable("\n".join(map(log_lines.describe, batch))))
    return printed
