"""The reviews that the level calls for. A person's own review of this diff stands in for them all."""

from collections.abc import Iterator

from msgspec.structs import replace

from harness.done.finding import Finding, for_agent, for_level
from harness.done.records import Verdict
from harness.done.work import Work
from harness.locate import CONFIG
from harness.spec import Spec
from harness.wording import some

_KINDS = {"review": "a review", "security": "a security review", "acceptance": "another vendor's acceptance"}


def needed(work: Work) -> set[str]:
    """The kinds of review that are due. One that has rejected the task stays due if the level falls."""
    rejected = {each.kind for each in work.records if isinstance(each, Verdict) and not each.approved}
    if work.level.name == "complex":
        return {*_KINDS, *rejected}
    return {"review", *rejected} if work.level.needs_review or _cause_for_review(work) else {*rejected}


def _cause_for_review(work: Work) -> str:
    """Why the work needs a review whatever its level; empty when it does not."""
    outcome = work.outcome
    if not outcome or outcome.cut_short or not work.contract:
        return ""
    if work.disputed:
        return f"A reviewer must accept the answer to {some([each.id for each in work.disputed])}."
    if asked := next((each for each in outcome.findings if each.review and not work.is_waived(each)), None):
        return f"A reviewer must look at {asked.id}."
    if work.by_agent and work.changes_code and not work.has_independent_evidence:
        return (
            "Only its author vouches for this code. It needs a review, or holdout tests (`harness holdout`)."
        )
    return ""


def check(work: Work) -> Iterator[Finding]:
    if work.verdicts("person") or work.reviewed_apart:
        return
    if work.contract:
        yield from _by_agents(work)
        if work.change.files:
            yield from _by_a_person(work, work.contract)
    elif not work.in_ci:
        yield from _untasked_risk(work)


def missing_on_any_base(work: Work) -> list[Finding]:
    """The open findings of this check that would stay, however well the same diff fared on another base."""
    if not work.outcome or work.outcome.cut_short:
        return []
    held = ["goal"] if work.holdout else []
    best = replace(work.outcome, findings=[], independent=work.outcome.may_be_independent, held=held)
    staying = {each.id for each in check(replace(work, outcome=best))}
    return [each for each in work.findings if each.id in staying]


def only_an_agent_lacks(work: Work) -> bool:
    return not work.findings and not all(map(work.is_excused, check(replace(work, by_agent=True))))


def _by_agents(work: Work) -> Iterator[Finding]:
    for kind, what in _KINDS.items():
        verdicts = work.verdicts(kind)
        # Asking again until a reviewer agrees must not work: a rejection stands until the code changes.
        if rejection := next((verdict for verdict in verdicts if not verdict.approved), None):
            reason = f"{rejection.by} rejected this diff. Change the code first. {rejection.summary}"
            yield for_agent(kind, "review", "review", reason, "harness review", "\n".join(rejection.findings))
        elif not verdicts and kind in needed(work) and work.change.files:
            by_level = f"This {work.level.name} change needs {what}{work.level.because}."
            yield Finding(
                id=kind,
                guard="review",
                reason=by_level if work.level.needs_review else _cause_for_review(work) or by_level,
                fix="harness review",
                failure_class="review",
                actor="reviewer",
                review=kind,
            )


def _by_a_person(work: Work, contract: Spec) -> Iterator[Finding]:
    accept = f"harness review {work.task} --accept --reason 'What you checked'"
    unverified = [(each.id, each.text) for each in contract.criteria if not each.check]
    unverified += [(story.id, story.title) for story in contract.stories if not story.criteria]
    for name, text in unverified:
        checks = "No approved check covers" if name in work.found.held else "Nothing checks"
        yield Finding(
            id=f"unverified:{name}",
            guard="criterion",
            reason=f"{checks} this: {text}",
            fix=accept,
            question="accept",
            failure_class="approval",
            actor="person",
        )
    if work.level.name == "complex":
        reason = f"A person must approve the final diff of a complex change{work.level.because}."
        yield for_level("final-approval", reason, accept, "person")


def _untasked_risk(work: Work) -> Iterator[Finding]:
    adopting = any(file.path == CONFIG and not file.old for file in work.change.files)
    if set(work.level.areas) - ({"release gates", "tool permissions"} if adopting else set()):
        reason = (
            f"This change touches {', '.join(work.level.reasons)}, so it needs a task or a person's review."
        )
        yield for_level("risk", reason, "harness review --accept --reason 'What you checked'", "person")
