"""The report's chart of spend by day and model."""

from contextlib import suppress
from datetime import date, timedelta

import msgspec

from harness.report.numbers import money, short
from harness.report.totals import Tally, Totals

_MAX_SERIES, _MIN_DAYS, _MAX_DAYS = 5, 14, 45
_BAR_SHARE = 0.72  # of a day's width; the rest is the gap


class Bar(msgspec.Struct):
    """One model's part of one day. Places are percentages of the chart."""

    series: int
    x: float
    y: float
    height: float
    label: str


class Chart(msgspec.Struct):
    priced: bool
    """False when no cost is known, and the bars are tokens."""
    series: list[str]
    bars: list[Bar]
    width: float
    top: str
    days: list[str]


def of_spend(totals: Totals) -> Chart | None:
    cells: dict[tuple[date, str], Tally] = {}
    for (day, model), tally in totals.by_day_and_model().items():
        with suppress(ValueError):  # a damaged timestamp
            cells[date.fromisoformat(day), model] = tally
    priced = bool(totals.whole.cost)
    sizes = {key: size for key, tally in cells.items() if (size := tally.cost if priced else tally.tokens)}
    if not sizes:
        return None
    days = _days_shown(min(sizes)[0], max(sizes)[0])
    models = [name for name, _ in totals.ranked("model") if any((day, name) in sizes for day in days)]
    top = max(sum(sizes.get((day, model), 0) for model in models) for day in days)
    bars = []
    for place, each in enumerate(days):
        x, y = (place + (1 - _BAR_SHARE) / 2) / len(days) * 100, 100.0
        for series, model in enumerate(models):
            if size := sizes.get((each, model)):
                height = size / top * 100
                y -= height
                amount = cells[each, model].spend if priced else f"{short(int(size))} tokens"
                bars.append(Bar(min(series, _MAX_SERIES), x, y, height, f"{each} · {model} · {amount}"))
    return Chart(
        priced=priced,
        series=[*models[:_MAX_SERIES], "others"] if len(models) > _MAX_SERIES else models,
        bars=bars,
        width=_BAR_SHARE * 100 / len(days),
        top=money(top) if priced else short(int(top)),
        days=[f"{day:%b} {day.day}" for day in (days[0], days[len(days) // 2], days[-1])],
    )


def _days_shown(first: date, last: date) -> list[date]:
    count = min(max((last - first).days + 1, _MIN_DAYS), _MAX_DAYS)
    return [last - timedelta(back) for back in reversed(range(count))]
