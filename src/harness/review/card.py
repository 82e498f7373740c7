"""One screen for the person who decides: what changed, what vouches for it, what nothing does."""

from harness.done import vouchers
from harness.done.finding import Finding
from harness.done.outcome import Result
from harness.done.work import Work
from harness.git import trees
from harness.spec import Criterion
from harness.wording import some

_ROWS = 8


def sections(work: Work) -> dict[str, list[str]]:
    """The card's rows under their headings, as plain text."""
    outcome = work.outcome
    criteria = work.contract.criteria if work.contract else []
    sentences = {vouchers.GOAL: "The goal"} | {each.id: f"{each.id} {each.text}" for each in criteria}
    vouching = vouchers.of(work)
    unverified = ["Everything: the checks have not run on this code."]
    if outcome:
        unverified = [
            *(sentences[each.id] for each in criteria if _is_unverified(work, each, vouching)),
            *outcome.unproved,
        ]
        unverified += vouchers.caveats(work)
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
        "Waived": [f"{each.finding}, by {each.by}: {each.reason}" for each in work.waivers_used],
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


def _is_unverified(work: Work, criterion: Criterion, vouching: dict[str, list[str]]) -> bool:
    """One with no check is a person's to judge, whatever else speaks for it."""
    return not (vouching[criterion.id] if criterion.check else work.verdicts("person"))


def _open(finding: Finding) -> str:
    """To accept the diff is to accept these gaps, so they are spelt out."""
    return f"{finding.reason} {' '.join(finding.detail.split())}" if finding.gaps else finding.reason


def _is_under_unverified(finding: Finding) -> bool:
    return finding.failure_class == "unchecked" or (finding.guard, finding.failure_class) == (
        "criterion",
        "approval",
    )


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
