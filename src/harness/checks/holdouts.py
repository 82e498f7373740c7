"""Runs the tests that a tester wrote from the contract and the base, and that the implementer never sees."""

import re

from harness.done.finding import Finding, for_gaps
from harness.done.outcome import Outcome
from harness.done.records import HeldTest, Holdout
from harness.done.roles import holds_any
from harness.done.work import Work
from harness.git import trees
from harness.lab import comparison
from harness.lab.gate import Gate
from harness.lab.lab import Job, Lab
from harness.lab.running import Run
from harness.wording import shortened

# A tester cannot run its tests, and these errors are its own.
_UNREADABLE = r"(Syntax|Indentation|Name|Reference)Error|Transform failed|Failed to parse|syntax error"
_SHOWN = 3
_LEFT_OUT = (
    "The runner left it out, as it does after a `.only`, or when a pattern no longer matches its file."
)


def check(work: Work, lab: Lab) -> Outcome:
    holdout = work.holdout
    if not holdout and any(isinstance(each, Holdout) and each.tests for each in work.records):
        stale = "The holdout tests were written for earlier requirements, and no longer run. "
        return Outcome(unproved=[f"{stale}For new ones: harness holdout"])
    if not (holdout and work.tested.files) or any(result.status == "failed" for result in work.results):
        return Outcome()
    tests = valid(work, lab)
    outcome = Outcome()
    if all(test.pins for test in tests):
        outcome.unproved.append(
            f"The tester {holdout.by} gave no test that fails on the base, so no holdout test shows the work."
        )
    failing: dict[str, dict[HeldTest, str]] = {}
    for gate in work.test_gates:
        if not (own := [test for test in tests if tests[test] == gate]):
            continue
        for test, how in (_untried(lab, gate, own, on_base=False) | _failing(lab, gate, own)).items():
            failing.setdefault(test.requirement, {})[test] = how
    outcome.held = [name for name in dict.fromkeys(t.requirement for t in tests) if name not in failing]
    outcome.findings += (_finding(work, requirement, how) for requirement, how in failing.items())
    return outcome


def valid(work: Work, lab: Lab) -> dict[HeldTest, Gate]:
    """The tests that fail on the base, or pass there if they pin what must stay, each with its gate."""
    found: dict[HeldTest, Gate] = {}
    for test in work.holdout.tests if work.holdout else ():
        for gate in (gate for gate in work.test_gates if test not in found):
            failure = _failure(lab, gate, [test], on_base=True)
            if test.pins:
                if not failure and not _untried(lab, gate, [test], on_base=True):
                    found[test] = gate
            elif failure and _shows_missing_work(failure):
                found[test] = gate
    return found


def _shows_missing_work(on_base: Run) -> bool:
    """A run that was cut short might have passed, and a test that does not parse fails on any code."""
    said = "\n".join(on_base.causes.values()) or on_base.detail
    return on_base.conclusive and not re.search(_UNREADABLE, said)


def _untried(lab: Lab, gate: Gate, tests: list[HeldTest], *, on_base: bool) -> dict[HeldTest, str]:
    """The files in which the runner tried no test, as far as its ids tell."""
    run = _run(lab, gate, tests, on_base=on_base)
    tried = {*run.having("passed"), *run.failing}
    unnamed = [test for test in tests if not holds_any(test.path, tried)]
    found = {test: "It is skipped." for test in unnamed if holds_any(test.path, run.having("skipped"))}
    kept = (
        trees.entries(lab.repo, lab.tree, *(test.path for test in tests)) if unnamed and not on_base else {}
    )
    unseen = [test for test in unnamed if test.path not in kept]
    if run.tests is None or not unseen:
        return found
    # Where ids name no file, only a test that is otherwise missing shows that they ran.
    others = {name for name in tried if not any(holds_any(test.path, [name]) for test in tests)}
    if others and not others.issubset(
        (lab.on_base(gate) if on_base else lab.on_change(gate))[-1].tests or ()
    ):
        return found
    return dict.fromkeys(unseen, _LEFT_OUT) | found


def _failing(lab: Lab, gate: Gate, tests: list[HeldTest]) -> dict[HeldTest, str]:
    """How each test fails. Failing only beside the others counts too, as when the code keeps state."""
    if not (together := _failure(lab, gate, tests, on_base=False)):
        return {}
    found = {test: _how(run) for test in tests if (run := _failure(lab, gate, [test], on_base=False))}
    named = [test for test in tests if holds_any(test.path, together.failing)]
    how = f"Only beside the other holdout tests:\n{_how(together)}"
    return dict.fromkeys(named or (() if found else tests), how) | found


def _run(lab: Lab, gate: Gate, tests: list[HeldTest], *, on_base: bool) -> Run:
    added = {test.path: trees.store(lab.repo, test.text.encode()) for test in tests}
    job = Job(gate, trees.edit(lab.repo, lab.base if on_base else lab.tree, added), list(added), unseen=True)
    return lab.runs(job, "also a pass")[-1] if on_base else lab.retried(job)[-1]


def _failure(lab: Lab, gate: Gate, tests: list[HeldTest], *, on_base: bool) -> Run | None:
    run = _run(lab, gate, tests, on_base=on_base)
    if run.green:
        return None
    if Job(gate, "", [test.path for test in tests]).suites:
        return run
    without = lab.on_base(gate) if on_base else lab.on_change(gate)
    return run if comparison.fails_anew(without[-1], run) else None


def _how(run: Run) -> str:
    """The runner's message for each failure, and none of the test's code."""
    rows = [f"{test.rpartition('::')[2]}: {run.causes.get(test, 'fails')}" for test in run.failing[:_SHOWN]]
    return "\n".join(shortened(row, 400) for row in rows) if run.causes else run.detail


def _finding(work: Work, requirement: str, how: dict[HeldTest, str]) -> Finding:
    criteria = work.contract.criteria if work.contract else []
    what = next((f"{each.id} ({each.text})" for each in criteria if each.id == requirement), "the goal")
    what = "what must stay as it is" if requirement == HeldTest.KEEP else what
    reason, keys = f"A holdout test of {what} fails.", (test.key for test in how)
    return for_gaps(f"holdout:{requirement}", reason, "\n".join(how.values()), keys)
