"""A loop's progress: a table that redraws at a terminal, plain lines anywhere else."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from msgspec.structs import replace

from harness.cli import output
from harness.hosts import drive
from harness.loop import account, crew
from harness.loop.options import Options

if TYPE_CHECKING:
    from rich.table import Table


@contextmanager
def watching(options: Options) -> Iterator[Options]:
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)  # ends as tidily as Ctrl-C
    try:
        if not output.interactive():
            yield replace(options, report=output.progress)
            return
        from rich.console import Console
        from rich.live import Live

        console = Console(stderr=True, markup=False, emoji=False, highlight=False)
        with Live(console=console, get_renderable=lambda: _table(options), transient=True):
            yield replace(options, report=lambda line: console.print(output.printable(line)))
    finally:
        signal.signal(signal.SIGTERM, previous)


def _table(options: Options) -> "Table":
    from rich.table import Table

    table = Table(box=None, pad_edge=False, expand=True, caption_justify="left")
    for heading in ("Story", "Attempt", "Step", "Model"):
        table.add_column(heading, no_wrap=True)
    table.add_column("Last action", no_wrap=True, ratio=1)
    active = list(options.board.values())
    for each in active:
        action = (
            drive.last_action(each.route.agent, each.transcript) if each.route and each.transcript else ""
        )
        table.add_row(
            each.story, str(each.attempt), each.doing, crew.describe(each.route) if each.route else "", action
        )
    ledgers = dict.fromkeys(each.ledger for each in active)
    table.caption = "\n".join(f"Spent: {account.spend(ledger.total)}" for ledger in ledgers)
    return table
