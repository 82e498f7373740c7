import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from itertools import islice
from typing import Any

import click
import msgspec

from harness.cli import options, output
from harness.report.logs import Line, Reader, Selection
from harness.report.totals import money
from harness.tasks import lookup
from harness.wording import counted

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}

_MAX_LAST = 10_000

_LEFT_OUT = {"version", "timestamp", "event", "run_id", "task", "spec", "transcript", "approval_status"}
_LABELS = {"token_estimate": "tokens", "cost_estimate": "cost", "agent": "role", "risk_level": "level"}
_SHOWN_ITEMS = 3
_decode = msgspec.json.Decoder().decode


def _since(context: click.Context, parameter: click.Parameter, text: str) -> str:
    if not text:
        return ""
    try:
        if ago := re.fullmatch(r"(\d+) ?([smhdw])", text.strip().lower()):
            moment = datetime.now(UTC) - timedelta(**{_UNITS[ago[2]]: int(ago[1])})
        else:
            moment = datetime.fromisoformat(text)
        return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC).isoformat()[:19]
    except (ValueError, OverflowError):
        raise click.BadParameter("give an age such as 2h or 7d, or a date such as 2025-01-31.") from None


filter_options = options.together(
    click.option("--task", default="", metavar="ID", help="Only this task, by id or prefix."),
    click.option("--run", default="", metavar="ID", help="Only this run, by id or prefix."),
    click.option(
        "--since",
        default="",
        metavar="WHEN",
        callback=_since,
        help="Only what is newer than an age (2h, 7d) or a UTC date.",
    ),
)


def mention_damage(reader: Reader) -> None:
    if reader.damaged:
        output.progress(f"Skipped {counted(reader.damaged, 'unreadable line')}.")


@click.command("log")
@filter_options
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
    mention_damage(reader)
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
            click.echo(output.printable("\n".join(map(_describe, batch))))
    return printed


def _describe(line: Line) -> str:
    event, raw = line
    fields = _decode(raw.decode(errors="replace"))
    if event.cost_estimate is not None or event.event == "agent_run_finished":
        fields["cost_estimate"] = money(event.cost_estimate)
    text = f"{event.timestamp[:10]} {event.timestamp[11:19]}  {event.event.ljust(20)} {event.task or '-'} "
    for name, value in fields.items():
        if name in _LEFT_OUT or value is None:
            continue
        if type(value) is list:
            value = _listed(value)
        if value != "":
            text += f" {_LABELS.get(name, name)}={value}"
    return text.replace("\n", "\\n").rstrip()


def _listed(values: list[object]) -> str:
    more = f",+{len(values) - _SHOWN_ITEMS}" if len(values) > _SHOWN_ITEMS else ""
    return ",".join(map(str, values[:_SHOWN_ITEMS])) + more
