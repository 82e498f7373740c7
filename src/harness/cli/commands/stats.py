from collections import Counter
from typing import Any

import click
import msgspec

from harness.cli import output
from harness.cli.commands import log
from harness.report.logs import Reader, Selection
from harness.report.totals import Totals, Usage, percent, short
from harness.tasks import lookup

_GROUPS = ("model", "role", "task")
_COLUMNS = ("sessions", "attempts", "pass rate", "tokens", "spend")
Row = tuple[str, ...]


@click.command("stats")
@log.filter_options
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
    output.show(_as_data(totals, top or 5000) | {"unreadable": reader.damaged}, _as_tables(totals, top or 10))
    log.mention_damage(reader)


def _as_data(totals: Totals, top: int) -> dict[str, object]:
    groups = {f"{by}s": {name: _fields(usage) for name, usage in totals.ranked(by, top)} for by in _GROUPS}
    gates = {
        gate: {"runs": runs, "failed": totals.gate_failures[gate]} for gate, runs in totals.gate_runs.items()
    }
    return {
        "total": _fields(totals.whole),
        **groups,
        "task_count": len(totals.tasks),
        "gates": gates,
        "stops": dict(totals.stops.most_common()),
        "refusals": dict(totals.refusals.most_common()),
    }


def _fields(usage: Usage) -> dict[str, object]:
    cost = usage.cost and round(usage.cost, 6)
    return msgspec.structs.asdict(usage) | {"cost": cost, "pass_rate": usage.pass_rate}


def _as_tables(totals: Totals, top: int) -> str:
    parts = [_summary(totals.whole)]
    for by in _GROUPS:
        rows = [(name, *_cells(usage)) for name, usage in totals.ranked(by, top)]
        parts.append(_table((by.capitalize(), *_COLUMNS), rows, len(totals.by(by))))
    failures = totals.gate_failures
    gates: list[Row] = [
        (gate, f"{totals.gate_runs[gate]:,}", f"{n:,}") for gate, n in failures.most_common(top)
    ]
    parts.append(_table(("Gate", "runs", "failed"), gates, len(failures)))
    parts += [_counts("Loop ended", totals.stops, top), _counts("Refusal", totals.refusals, top)]
    return "\n\n".join(filter(None, parts)) or "Nothing to sum up."


def _summary(whole: Usage) -> str:
    if not whole.sessions:
        return ""
    cells = ", ".join(f"{name} {cell}" for name, cell in zip(_COLUMNS, _cells(whole), strict=True))
    if 0 < whole.unpriced < whole.sessions:
        return f"In all: {cells}. Sessions with an unknown cost, marked +: {whole.unpriced:,}."
    return f"In all: {cells}."


def _cells(usage: Usage) -> Row:
    return (
        f"{usage.sessions:,}",
        f"{usage.attempts:,}",
        percent(usage.pass_rate),
        short(usage.tokens),
        usage.spend,
    )


def _counts(heading: str, counts: Counter[str], top: int) -> str:
    return _table((heading, "times"), [(name, f"{n:,}") for name, n in counts.most_common(top)], len(counts))


def _table(heading: Row, rows: list[Row], total_rows: int) -> str:
    if not rows:
        return ""
    shown = [heading, *((" ".join(name.split()), *cells) for name, *cells in rows)]
    first, *widths = (max(map(len, column)) for column in zip(*shown, strict=True))
    lines = ["  ".join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in shown]
    if total_rows > len(rows):
        lines.append(f"and {total_rows - len(rows):,} more")
    return "\n".join(lines)
