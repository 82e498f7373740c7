"""The gates that come before any suite: linters and builds."""

from harness.checks import evidence, gates
from harness.done.outcome import Outcome
from harness.done.work import Work
from harness.lab.lab import Lab


def check(work: Work, lab: Lab) -> Outcome:
    outcome = gates.outcome_of(work, lab, [gate for gate in work.gates if gate.comes_first])
    if evidence.agent_has_work(work, outcome):  # no suite will start, but these cost nothing to report too
        quick = [gate for gate in work.gates if not gate.comes_first and gate.is_one_liner]
        outcome.add(gates.outcome_of(work, lab, quick))
    return outcome
