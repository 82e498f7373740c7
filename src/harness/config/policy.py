"""What the built-in checks look for."""

from typing import Annotated, Literal

import msgspec

from harness.config.parsing import Table


class Risk(Table, frozen=True):
    rules: dict[str, tuple[str, ...]] = {}
    """Words or path patterns that make a change complex, by area. They add to the built-in rules."""
    ordinary: tuple[str, ...] = ()
    """Paths that no risk rule applies to."""


class Replay(Table, frozen=True):
    tests: tuple[str, ...] = ()
    """More paths that are tests, such as `src/**/expected/**`. `!src/app/test/**` makes a path code."""
    history: Annotated[int, msgspec.Meta(ge=0, le=1000)] = 10
    """Tests that were edited in this many commits before the base are also replayed as they were."""
    retries: Annotated[int, msgspec.Meta(ge=0, le=10)] = 1
    """How often a new failure is run again, to tell a flaky one."""
    try_new_tests: bool = True
    """Run new tests on the base's source, and tell the reviewer which of them fail there."""
    select: bool = True
    """Record what each test reaches, and run only the tests that a change can affect until `finish`."""
    side_by_side: bool = True
    """Run gates such as lint and typecheck beside the tests. Turn it off if they share a file or port."""
    setup_inputs: tuple[str, ...] = ()
    """Paths that `setup` builds from, such as `proto/**`. It runs again whenever they differ."""


class Proof(Table, frozen=True):
    mode: Literal["demand", "notice", "off"] = "demand"
    """Whether untested lines, surviving mutants, stubs and the like are the agent's to repair, or notes."""
    seconds: Annotated[float, msgspec.Meta(ge=0, le=10**7)] = 0
    """Time for the mutants of one check. With 0 it is that of one run of the gate, and at least 3 s."""
    holdout: bool = True
    """Whether `run` has a tester write holdout tests for a task that changes code."""
