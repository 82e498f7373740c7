"""The findings of the checks that read or ran this very code, or else the fact that none has."""

from collections.abc import Iterator

from msgspec.structs import replace

from harness import cache
from harness.checks import scope
from harness.done.finding import Finding
from harness.done.outcome import Outcome
from harness.done.work import Work
from harness.git.trees import digest


def check(work: Work) -> Iterator[Finding]:
    if work.outcome is None or (work.outcome.cut_short and not agent_has_work(work, work.outcome)):
        yield Finding(
            id="unchecked",
            guard="evidence",
            reason=f"The checks have not {'all ' if work.outcome else ''}run on this state of the code.",
            fix="harness check",
            failure_class="unchecked",
            actor="agent",
            waivable=False,
        )
    for finding in work.found.findings:
        if not work.merged_with:
            yield finding
        elif not work.is_excused(finding):  # it cannot be seen, fixed or waived until the target is merged in
            yield replace(
                finding, reason=f"Merged with {work.merged_with}: {finding.reason}", fix="harness sync"
            )


def agent_has_work(work: Work, outcome: Outcome) -> bool:
    """Whether there is something to fix that makes the slow checks not worth their time."""
    # While the work is under way a stub is no reason to withhold the tests' results.
    found = (each for each in (*scope.check(work), *outcome.findings) if not each.gaps)
    return any(finding.actor == "agent" and not work.is_waived(finding) for finding in found)


def store(work: Work) -> None:
    cache.store(work.repo, "outcomes", _key(work), (work.outcome, _prose(work)))


def stored(work: Work) -> Outcome | None:
    outcome, memories = cache.load(work.repo, "outcomes", _key(work), tuple[Outcome, str]) or (None, "")
    return None if outcome and outcome.rests_on_memories and memories != _prose(work) else outcome


def _prose(work: Work) -> str:
    return digest(work.memories, work.contract_text)


def _key(work: Work) -> str:
    contract = work.contract
    promised = contract and (contract.criteria, contract.changing_tests, contract.level, contract.size)
    return digest(work.change.code_id, work.config, promised, work.holdout)
