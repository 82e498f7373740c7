"""One screen for the person who decides: what changed, what vouches for it, and what nothing does."""

from harness.done.finding import Finding
from harness.done.outcome import Result
from harness.done.records import HeldTest, Waiver
from harness.done.work import Work
from harness.git import trees
from harness.spec import Criterion
from harness.wording import counted, some

_ROWS = 8

_GOAL = "goal"


def sections(work: Work) -> dict[str, list[str]]:
    """The card's rows under their headings, as plain text."""
    outcome = work.outcome
    criteria = work.contract.criteria if work.contract else []
    sentences = requirements(criteria)
    vouching = vouchers(work)
    unverified = ["Everything: the checks have not run on this code."]
    if outcome:
        unverified = [
            *(sentences[each.id] for each in criteria if _is_unverified(work, each, vouching)),
            *outcome.unproved,
        ]
        unverified += _caveats(work)
    verdicts = [
        each for kind in ("review", "security", "acceptance", "person") for each in work.verdicts(kind)
    ]
    found = {
        "Changed": _changed(work),
        "Vouched for": [f"{sentences[name]}: {'; '.join(by)}" for name, by in vouching.items() if by],
        "Ran": list(map(_run, work.results)),
        "Unverified": unverified,
        "Tests changed": outcome.changed_tests
        if outcome
        else list(filter(work.roles.is_test, work.change.paths)),
        "Reviews": [
            f"{v.by} ({v.kind}) {'approved' if v.approved else 'rejected'}: {v.summary}" for v in verdicts
        ],
        "Answered": [row for each in work.disputed for row in answered(work, each)],
        "Waived": list(map(waived, work.waivers_used)),
        "Still open": [_open(each) for each in work.findings if not _is_under_unverified(each)],
        "Also": work.notices,
    }
    # One line a row, so that a reviewer's summary cannot pose as another part of the card.
    return {heading: [" ".join(row.splitlines()) for row in rows] for heading, rows in found.items() if rows}


def lines(work: Work) -> list[str]:
    title = work.contract.title if work.contract else "A change with no task"
    raised = f": {some(work.level.reasons)}" if work.level.reasons else ""
    text = [f"{title} ({work.level.name}{raised})"]
    for heading, rows in sections(work).items():
        more = [f"and {len(rows) - _ROWS} more"] if len(rows) > _ROWS else []
        text += [f"{heading}:", *(f"  {row}" for row in (*rows[:_ROWS], *more))]
    return text


def requirements(criteria: list[Criterion]) -> dict[str, str]:
    """How the card names the goal and each criterion, by the keys of `vouchers`."""
    return {_GOAL: "The goal"} | {each.id: f"{each.id} {each.text}" for each in criteria}


def waived(waiver: Waiver) -> str:
    return f"{waiver.finding}, by {waiver.by}: {waiver.reason}"


def _is_unverified(work: Work, criterion: Criterion, vouching: dict[str, list[str]]) -> bool:
    """Whether nothing vouches for a criterion. Only a person can for one that has no check."""
    return not (vouching[criterion.id] if criterion.check else work.verdicts("person"))


def _open(finding: Finding) -> str:
    """The row of an open finding. Its gaps are spelt out, since to accept the diff is to accept them."""
    return f"{finding.reason} {' '.join(finding.detail.split())}" if finding.gaps else finding.reason


def _is_under_unverified(finding: Finding) -> bool:
    is_unchecked_criterion = finding.guard == "criterion" and finding.failure_class == "approval"
    return finding.failure_class == "unchecked" or is_unchecked_criterion


def answered(work: Work, finding: Finding) -> list[str]:
    """What was found, and the reasons that were given for it."""
    notes = (note for note in work.answers if note.finding == finding.id)
    given = [f"{note.text} ({note.by})" for note in notes if set(note.gaps or ()) & set(finding.gaps)]
    return [f"{finding.reason} {' '.join(finding.detail.split())}", *given]


def _run(result: Result) -> str:
    count = f" ({result.tests_run} run)" if result.tests_run else ""
    return f"{result.name} {result.status}: $ {result.command}{count}"


def _changed(work: Work) -> list[str]:
    """Each file with its counts of lines, the largest edit first."""
    rows = [row.split("\t", 2) for row in trees.patch(work.repo, work.change, "--numstat").splitlines()]
    rows.sort(key=lambda row: -sum(int(count) for count in row[:2] if count.isdigit()))
    return [
        f"{path} (binary)" if added == "-" else f"{path} +{added} -{removed}" for added, removed, path in rows
    ]


def vouchers(work: Work) -> dict[str, list[str]]:
    """What vouches for the goal, and for each criterion by its id. An empty list means unverified."""
    criteria = work.contract.criteria if work.contract else []
    return {_GOAL: _for_the_whole(work)} | {each.id: _for_criterion(work, each) for each in criteria}


def _for_the_whole(work: Work) -> list[str]:
    found = _held(work, _GOAL)
    if HeldTest.KEEP in work.found.held and work.holdout:
        found.append(f"holdout tests of what must stay, by {work.holdout.by}")
    shown = [test for test, how in work.found.new_tests.items() if how != "passes"]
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
    return [f"holdout tests by {work.holdout.by}"] if requirement in work.found.held and work.holdout else []


def _caveats(work: Work) -> list[str]:
    reviewed = any(each.approved for kind in ("review", "person") for each in work.verdicts(kind))
    if not work.changes_code or work.has_independent_evidence or reviewed:
        return []
    return ["Only the author's tests vouch for this code."]


def missing_evidence(work: Work) -> list[str]:
    """The evidence that the work lacks, with the changed lines that no test runs."""
    unrun = [place for each in work.found.findings for place in each.unrun]
    untested = [f"No test runs {some(unrun, 20)}."] if unrun else []
    return [*work.unproved, *untested, *_caveats(work)]
