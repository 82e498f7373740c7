"""The filters that `log` and `stats` share."""

import re
from datetime import UTC, datetime, timedelta

import click

from harness.cli import output
from harness.cli.output import Command
from harness.report.logs import Reader
from harness.wording import counted

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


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


def options(command: Command) -> Command:
    for option in (
        click.option(
            "--since",
            default="",
            metavar="WHEN",
            callback=_since,
            help="Only what is newer than an age (2h, 7d) or a UTC date.",
        ),
        click.option("--run", default="", metavar="ID", help="Only this run, by id or prefix."),
        click.option("--task", default="", metavar="ID", help="Only this task, by id or prefix."),
    ):
        command = option(command)
    return command


def mention_damage(reader: Reader) -> None:
    if reader.damaged:
        output.progress(f"Skipped {counted(reader.damaged, 'unreadable line')}.")
