"""What the built-in checks look for."""

from harness.config.parsing import Table


class Risk(Table, frozen=True):
    rules: dict[str, tuple[str, ...]] = {}
    """Words or path patterns that make a change complex, by area. They add to the built-in rules."""
    ordinary: tuple[str, ...] = ()
    """Paths that no risk rule applies to."""


class Replay(Table, frozen=True):
    pass


class Licences(Table, frozen=True):
    pass
