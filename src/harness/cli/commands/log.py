from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import click
import msgspec

from harness.cli import output, selecting
from harness.report.logs import Line, Reader, Selection
from harness.report.totals import money
from harness.tasks import lookup

_MAX_LAST = 10_000
_LEFT_OUT = {"version", "timestamp", "event", "run_id", "task", "spec", "transcript", "approval_status"}
_LABELS = {"token_estimate": "tokens", "cost_estimate": "cost", "agent": "role", "risk_level": "level"}


@click.command("log")
@selecting.options
@click.option("--event", "events", multiple=True, metavar="NAME", help="By name or prefix. Repeats.")
@click.option("--role", default="", metavar="ROLE", help="Such as implementer or reviewer.")
@click.option("--model", default="", metavar="NAME", help="Part of a model's name, or a host.")
@click.option("--status", default="", metavar="WORD", help="Such as failed.")
@click.option("--grep", "text", default="", metavar="TEXT", help="Only events that hold this text.")
@click.option("-n", "--last", type=click.IntRange(1, _MAX_LAST), default=50, help="How many. Default: 50.")
@click.option("--all", "everything", is_flag=True, help="Every event that fits.")
@click.option("-f", "--follow", is_flag=True, help="Go on printing new events until Ctrl-C.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object; with --follow, one an event.")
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
        click.echo('{"events":[', nl=False)
        for number, batch in enumerate(_batches(lines)):
            click.echo(b"," * (number > 0) + b",".join(raw for _, raw in batch), nl=False)
        click.echo(f'],"unreadable":{reader.damaged}}}')
        return
    if not _print(lines, as_json) and not follow:
        click.echo("No event fits." if reader.files else "Nothing is logged yet.")
    selecting.mention_damage(reader)
    for news in reader.follow() if follow else ():
        _print(news, as_json)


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
    fields = msgspec.json.decode(raw.decode(errors="replace"))
    if event.cost_estimate is not None or event.event == "agent_run_finished":
        fields["cost_estimate"] = money(event.cost_estimate)
    facts = [
        f"{_LABELS.get(name, name)}={value if type(value) is not list else _listed(value)}"
        for name, value in fields.items()
        if value is not None and name not in _LEFT_OUT and value != "" and value != []
    ]
    start = f"{event.timestamp[:10]} {event.timestamp[11:19]}  {event.event:20} {event.task or '-'}"
    return f"{start}  {' '.join(facts)}".replace("\n", "\\n").rstrip()


def _listed(values: list[object]) -> str:
    return ",".join(map(str, values[:3])) + (f",+{len(values) - 3}" if len(values) > 3 else "")
