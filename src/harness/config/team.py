"""Working through a remote."""

from harness.config.parsing import Table


class Team(Table, frozen=True):
    remote: str = "origin"
    """The remote that branches and claims are pushed to."""
