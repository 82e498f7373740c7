"""Tells a person at a terminal what is running, since a check can take minutes."""

from collections.abc import Callable

listeners: list[Callable[[str], None]] = []


def announce(line: str) -> None:
    for listener in listeners:
        listener(line)
