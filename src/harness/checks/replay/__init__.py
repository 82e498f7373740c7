"""Did the change pass, or were the tests made to pass it? The base's own tests answer.

B is the base, H is the change, and R is the base with only the source taken from the change.
"""

from harness import cache
from harness.checks.replay.mixed_trees import MixedTrees
from harness.checks.replay.replaying import Replay
from harness.done.outcome import Outcome
from harness.done.work import Work
from harness.git import trees
from harness.lab.gate import Gate
from harness.lab.lab import Lab


def check(work: Work, lab: Lab) -> Outcome:
    outcome = Outcome()
    if work.tested.files:
        mixed = MixedTrees(work)
        for gate, result in work.gates_run:
            if result.status != "failed" and (gate.is_test or _runs_other_tests(work, lab, gate)):
                outcome.add(_replayed(mixed, lab, gate))
    return outcome


def _replayed(mixed: MixedTrees, lab: Lab, gate: Gate) -> Outcome:
    """Edited tests that have passed the replay are not replayed for each later edit of the source.

    That needs a task, whose `finish` replays them again.
    """
    work = mixed.work
    edited = [file for file in work.tested.files if file.path in mixed.left_out]
    may_wait = bool(edited and work.task and not lab.fresh and work.config.replay.select)
    key = trees.digest(gate.command, work.tested.base, edited, [f.path for f in mixed.source], work.contract)
    if may_wait and (earlier := cache.load(work.repo, "replays", key, Outcome)):
        return earlier
    outcome = Replay(mixed, lab, gate).outcome()
    if may_wait and not outcome.findings:
        cache.store(work.repo, "replays", key, outcome)
    return outcome


def _runs_other_tests(work: Work, lab: Lab, gate: Gate) -> bool:
    """Whatever it is called, a gate that runs tests which no test gate does is replayed too.

    A criterion is there for the new tests, so it is replayed only where there is no test gate.
    """
    if gate.kind == "criterion" and any(each.role == "test" for each in work.gates):
        return False
    covered = {test for each in work.gates if each.is_test for test in lab.on_change(each)[0].tests or ()}
    return not covered.issuperset(lab.on_change(gate)[0].tests or ()) and bool(lab.on_base(gate)[-1].tests)
