"""For each requirement, what vouches for it and who wrote that."""

from harness.done.records import HeldTest
from harness.done.work import Work
from harness.spec import Criterion
from harness.wording import counted, some

GOAL = "goal"


def of(work: Work) -> dict[str, list[str]]:
    """By the id of each criterion, and for the change as a whole. An empty list is unverified."""
    criteria = work.contract.criteria if work.contract else []
    return {GOAL: _for_the_whole(work)} | {each.id: _for_criterion(work, each) for each in criteria}


def _for_the_whole(work: Work) -> list[str]:
    found = _held(work, GOAL)
    if work.outcome and HeldTest.KEEP in work.outcome.held and work.holdout:
        found.append(f"holdout tests of what must stay, by {work.holdout.by}")
    shown = [
        test for test, how in (work.outcome.new_tests if work.outcome else {}).items() if how != "passes"
    ]
    if shown:
        found.append(f"{counted(len(shown), 'new test')} by the author")
    verdicts = (each for kind in ("review", "acceptance", "person") for each in work.verdicts(kind))
    return found + [f"a review by {each.by}" for each in verdicts if each.approved]


def _for_criterion(work: Work, criterion: Criterion) -> list[str]:
    found = _held(work, criterion.id)
    result = next((each for each in work.results if each.id == f"criterion:{criterion.id}"), None)
    if result and result.status == "passed" and work.outcome:
        if criterion.id in work.outcome.independent:
            found.append("its approved check, which fails on the base")
        elif result.tests_run and work.outcome.changed_tests:
            found.append("its check, with tests that the author wrote or edited")
        elif not work.changes_code:
            found.append("its approved check")
    if not criterion.check:
        found += [f"a review by {each.by}" for each in work.verdicts("person")]
    return found


def _held(work: Work, requirement: str) -> list[str]:
    is_held = work.outcome and requirement in work.outcome.held
    return [f"holdout tests by {work.holdout.by}"] if is_held and work.holdout else []


def caveats(work: Work) -> list[str]:
    reviewed = any(each.approved for kind in ("review", "person") for each in work.verdicts(kind))
    if not work.changes_code or work.has_independent_evidence or reviewed:
        return []
    return ["Only the author's tests vouch for this code."]


def missing(work: Work) -> list[str]:
    """The evidence that the work lacks, with the changed lines that no test runs."""
    found = work.outcome.findings if work.outcome else ()
    unrun = [place for each in found for place in each.unrun]
    return [*work.unproved, *[f"No test runs {some(unrun, 20)}."] * bool(unrun), *caveats(work)]
