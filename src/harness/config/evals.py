"""How AI features are evaluated."""

from harness.config.parsing import Table


class Evals(Table, frozen=True):
    paths: tuple[str, ...] = ()
    """Paths that decide AI behaviour. A change to them must pass the evals."""
