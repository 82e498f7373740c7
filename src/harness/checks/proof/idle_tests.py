"""A bug fix whose tests pass without it."""

from harness.checks import proof
from harness.checks.proof import Gap
from harness.done.outcome import Outcome
from harness.done.work import Work
from harness.lab.lab import Lab


def check(work: Work, lab: Lab) -> Outcome:
    # Of several gates, one that shows the bug is enough.
    shown = any(how != "passes" for how in work.found.new_tests.values())
    found = [] if shown else [Gap(path, path) for path in dict.fromkeys(work.found.idle_tests)]
    remedy = "Write one that fails on the old code."
    return proof.demand(work, "regression", "The tests of this bug fix pass without it", remedy, found)
