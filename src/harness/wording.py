"""Lists, counts and long lines, as every message spells them."""

from collections.abc import Sequence

ALLOW_ACTIONS = (
    'turn on "Allow GitHub Actions to create and approve pull requests" in the repository\'s Settings, '
    "under Actions"
)


def some(items: Sequence[str], shown: int = 3) -> str:
    return ", ".join(items[:shown]) + (f" and {len(items) - shown} more" if len(items) > shown else "")


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def shortened(line: str, width: int) -> str:
    return line if len(line) <= width else line[: width - 3] + "..."
