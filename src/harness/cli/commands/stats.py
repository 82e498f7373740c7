from collections.abc import Sequence
from typing import Any

import click
import msgspec

from harness.cli import output, selecting
from harness.report.logs import Reader, Selection
from harness.report.totals import Tally, Totals, percent, short
from harness.tasks import lookup

_COLUMNS = ("sessions", "attempts", "pass rate", "tokens", "spend")


@click.command("stats")
@selecting.options
@click.option("--top", type=click.IntRange(1), help="Rows in each table. Default: 10, or 5,000 with --json.")
@output.json_option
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
    groups = {part: totals.ranked(part) for part in ("model", "role", "task")}
    data = {
        "total": _fields(totals.whole),
        **{
            f"{part}s": {name: _fields(tally) for name, tally in rows[: top or 5000]}
            for part, rows in groups.items()
        },
        "task_count": len(groups["task"]),
        "gates": {
            gate: {"runs": n, "failed": totals.gate_failures[gate]} for gate, n in totals.gate_runs.items()
        },
        "stops": dict(totals.stops.most_common()),
        "refusals": dict(totals.refusals.most_common()),
        "unreadable": reader.damaged,
    }
    output.show(data, _text(totals, groups, top or 10))
    selecting.mention_damage(reader)


def _fields(tally: Tally) -> dict[str, object]:
    return msgspec.structs.asdict(tally) | {
        "cost": tally.cost and round(tally.cost, 6),
        "pass_rate": tally.pass_rate,
    }


def _text(totals: Totals, groups: dict[str, list[tuple[str, Tally]]], top: int) -> str:
    parts = [
        _table(
            (part.capitalize(), *_COLUMNS), [(name, *_cells(tally)) for name, tally in rows[:top]], len(rows)
        )
        for part, rows in groups.items()
    ]
    failures = totals.gate_failures
    gates = [(gate, f"{totals.gate_runs[gate]:,}", f"{n:,}") for gate, n in failures.most_common(top)]
    parts.append(_table(("Gate", "runs", "failed"), gates, len(failures)))
    for heading, counts in (("Loop ended", totals.stops), ("Refusal", totals.refusals)):
        parts.append(
            _table((heading, "times"), [(name, f"{n:,}") for name, n in counts.most_common(top)], len(counts))
        )
    if (whole := totals.whole).sessions:
        unknown = f" Sessions with an unknown cost, marked +: {whole.unpriced:,}."
        summary = ", ".join(f"{name} {cell}" for name, cell in zip(_COLUMNS, _cells(whole), strict=True))
        parts.insert(0, f"In all: {summary}." + unknown * (0 < whole.unpriced < whole.sessions))
    return "\n\n".join(filter(None, parts)) or "Nothing to sum up."


def _cells(tally: Tally) -> tuple[str, ...]:
    return (
        f"{tally.sessions:,}",
        f"{tally.attempts:,}",
        percent(tally.pass_rate),
        short(tally.tokens),
        tally.spend,
    )


def _table(heading: tuple[str, ...], rows: Sequence[tuple[str, ...]], count: int) -> str:
    if not rows:
        return ""
    shown = [heading, *((" ".join(name.split()), *cells) for name, *cells in rows)]
    first, *widths = (max(map(len, column)) for column in zip(*shown, strict=True))
    lines = ["  ".join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in shown]
    return "\n".join(lines + [f"and {count - len(rows):,} more"] * (count > len(rows)))
