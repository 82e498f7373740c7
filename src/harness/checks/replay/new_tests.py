"""The change's own tests on the base's source. Those that pass there show nothing about the change."""

import re

from harness.checks.replay.mixed_trees import MixedTrees
from harness.done.outcome import NewTest, Outcome
from harness.ecosystems import registry
from harness.ecosystems.ecosystem import file_of, name_of
from harness.lab import comparison
from harness.lab.gate import Gate
from harness.lab.lab import Job, Lab, time_limit
from harness.lab.running import Run, Tests
from harness.wording import counted, some


def outcome(mixed: MixedTrees, lab: Lab, gate: Gate, base: Tests, head: Run) -> Outcome:
    work, is_bug = mixed.work, bool(mixed.work.contract and mixed.work.contract.kind == "bug")
    # A case that is put into a table shifts the ids of those after it, so the cases of a test count as one.
    new = sorted(set(map(_without_case, comparison.new_tests(base, head.tests or {}))))
    new = [test for test in new if file_of(test) not in work.holdout_paths]
    files = [path for path in mixed.changed_tests if mixed.roles.is_test(path)]
    if not ((new or is_bug) and files and mixed.source and work.config.replay.try_new_tests):
        return Outcome()
    job = Job(
        gate,
        mixed.with_old_source(lab.tree),
        list(filter(registry.suite_of, files)),
        names=() if is_bug else tuple(f"{file_of(test)}::{name_of(test)}" for test in new),
        should_fail=True,
        seconds=time_limit(head.exit.seconds),  # the change may cure an endless loop
    )
    run = lab.runs(job, "default" if is_bug else "always")[-1]
    cases: dict[str, list[str]] = {}
    for test in run.tests or ():
        cases.setdefault(_without_case(test), []).append(test)
    fared = {test: _how(run, test, cases.get(test, [])) for test in new}
    passing = files if is_bug and run.green else []
    return Outcome(new_tests=fared, idle_tests=passing, notices=[_notice(fared)] if fared else [])


def _without_case(test: str) -> str:
    """Also without the number that tells namesakes apart, since it does not say which of them is new."""
    return test.partition("[")[0] if file_of(test).endswith(".py") else re.sub(r"\[\d+\]$", "", test)


def _how(run: Run, test: str, cases: list[str]) -> NewTest:
    failed = [case for case in cases if (run.tests or {})[case] == "failed"]
    if cases and not failed:
        return "passes"
    if not run.conclusive:
        return "fails"
    causes = [run.causes.get(each, "") for each in failed or [file_of(test)]]
    causes = causes if any(causes) or failed else [run.detail]
    return "lacks a name" if all(re.search(comparison.MISSING_NAME, each) for each in causes) else "fails"


def _notice(fared: dict[str, NewTest]) -> str:
    def having(how: NewTest) -> list[str]:
        return [test for test in fared if fared[test] == how]

    if len(having("lacks a name")) == len(fared):
        return f"{counted(len(fared), 'new test')} cannot run on the base's source, for want of a new name."
    notice = f"{len(having('fails'))} of {len(fared)} new tests fail on the base's source."
    if lacking := having("lacks a name"):
        notice += f" {len(lacking)} cannot run there, for want of a new name."
    return notice + (f" Passing without the change: {some(having('passes'))}." if having("passes") else "")
