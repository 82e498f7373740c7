"""What a change does to the base's cases and baseline."""

from harness.evals import matching
from harness.evals.cases import SEVERITIES, Case, Suite


def _successors(old: Suite, new: Suite) -> dict[str, Case | None]:
    """What each of the base's cases became. One that was only renamed or moved is the same case."""
    by_id = {case.id: case for case in new.cases}
    by_demand = {case.demand: case for case in new.cases}
    return {case.id: by_id.get(case.id) or by_demand.get(case.demand) for case in old.cases}


def binding_baseline(old: Suite, new: Suite) -> frozenset[str]:
    """The new baseline, with the new ids of its renamed cases, so that none slips out of it."""
    renamed = _successors(old, new)
    return new.baseline | {case.id for name, case in renamed.items() if case and name in new.baseline}


def weakened(old: Suite, new: Suite) -> dict[str, str]:
    """By the base's id, each case that is not provably as demanding as it was."""
    became, binding = _successors(old, new), binding_baseline(old, new)
    found = {}
    for case in old.cases:
        now = became[case.id]
        if now is None:
            found[case.id] = "was removed"
        elif how := _loosening(case, now):
            found[case.id] = how
        elif case.id in old.baseline and now.id not in binding:
            found[case.id] = "was taken out of the baseline"
    return found


def _loosening(old: Case, new: Case) -> str:
    same_expectation = old.match == new.match and matching.fits(old.expected, new.expected, whole=True)
    lost_its_judge = old.match == "judge" and new.match != "judge"
    signs = {
        "was demoted": SEVERITIES.index(new.severity) < SEVERITIES.index(old.severity)
        or old.strict > new.strict,
        "asks something else": not matching.fits(old.input, new.input, whole=True),
        "expects something else": old.expected is not None and not same_expectation,
        "forbids less": not set(old.must_not) <= set(new.must_not) or lost_its_judge,
        "may fail more of its trials": new.min_passes < old.min_passes
        or new.trials - new.min_passes > old.trials - old.min_passes,
    }
    return next((how for how, holds in signs.items() if holds), "")


def has_new_demand(old: Suite, new: Suite) -> bool:
    """Whether a case was added. A copy under another name, or a new description, does not count."""
    return bool({case.demand for case in new.cases} - {case.demand for case in old.cases})
