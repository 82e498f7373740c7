"""What the user waited for."""

from typing import Literal

import msgspec


class Spent(msgspec.Struct, frozen=True):
    """One command that the user waited for."""

    purpose: Literal["setup", "service", "change", "retry", "base", "replay", "proof"]
    command: str
    seconds: float


_PURPOSES = {
    "setup": "set-up",
    "service": "services",
    "change": "the change",
    "retry": "trying again",
    "base": "the base",
    "replay": "the replay",
    "proof": "coverage and mutants",
}


def described(spent: list[Spent], *, every: bool = False) -> list[str]:
    """One line for all the runs. Without `every`, none where they were only those that the results show."""
    if not spent or (not every and all(each.purpose == "change" for each in spent)):
        return []
    parts = []
    for purpose, words in _PURPOSES.items():
        if seconds := [each.seconds for each in spent if each.purpose == purpose]:
            runs = f" ({len(seconds)} commands)" if len(seconds) > 1 else ""
            parts.append(f"{words} {sum(seconds):.1f} s{runs}")
    return [f"Time: {', '.join(parts)}."]
