"""Amounts as `log`, `stats` and the report show them."""


def money(cost: float | None) -> str:
    if cost is None:
        return "unknown"
    return "<$0.01" if 0 < cost < 0.005 else f"${cost:,.2f}"


def short(count: int | None) -> str:
    if count is None:
        return "unknown"
    if count >= 999_500:
        return f"{count / 1e6:,.1f}M"
    return f"{count / 1e3:.0f}k" if count >= 10_000 else f"{count:,}"


def percent(share: float | None) -> str:
    """Rounding never makes a share with a failure in it 100%."""
    if share is None:
        return "-"
    return "100%" if share == 1 else f"{min(share, 0.99):.0%}"


def duration(seconds: float) -> str:
    if seconds >= 120:
        return f"{seconds / 60:.0f} min"
    return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"
