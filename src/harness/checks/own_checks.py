"""Which criteria vouch for the work by themselves: they fail on the base, and need only the new source."""

from harness.checks.replay.mixed_trees import MixedTrees
from harness.done.outcome import Outcome
from harness.done.roles import holds_any
from harness.done.work import Work
from harness.lab import logs
from harness.lab.lab import Job, Lab, time_limit

_A_SUITE = 50  # a criterion with more tests is no check of this one change


def check(work: Work, lab: Lab) -> Outcome:
    if not work.changes_code:
        return Outcome()
    mixed, gates, found = MixedTrees(work), set(work.config.commands.values()), []
    possible = []
    for gate, result in work.gates_run:
        if gate.kind != "criterion" or gate.command in gates:
            continue
        if result.status != "passed":
            possible.append(gate.name)
            continue
        tests = lab.on_change(gate)[-1].tests or {}
        if len(tests) > _A_SUITE or any(holds_any(path, tests) for path in mixed.changed_tests):
            continue
        possible.append(gate.name)
        on_base = lab.runs(Job(gate, lab.base, seconds=time_limit(result.seconds)), "also a pass")[-1]
        # A run that was cut short might have passed. A missing program may well be the change's own.
        if on_base.green or not (on_base.conclusive or on_base.exit.code == logs.NOT_FOUND):
            continue
        if not mixed.left_out or lab.runs(Job(gate, mixed.replayed))[-1].green:
            found.append(gate.name)
    return Outcome(independent=found, may_be_independent=possible)
