"""The parts of a repository that have a contract and checks of their own."""

from harness.config.parsing import Table


class Capability(Table, frozen=True):
    paths: tuple[str, ...]
    """What belongs to it."""
    contract: str = ""
    """The file that says what it promises, in about 1 KB."""
    checks: tuple[str, ...] = ()
    """Commands that join the gates when a change touches it."""
