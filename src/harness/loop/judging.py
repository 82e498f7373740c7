"""The judge step: QA and review of a story; the recorded reviews and the critic of the whole."""

from contextlib import suppress
from typing import Literal

import msgspec
from msgspec.structs import replace

from harness import globs, trees
from harness.errors import HarnessError
from harness.hosts import verdicts
from harness.hosts.session import Reply
from harness.hosts.verdicts import Judgement
from harness.loop import prompts
from harness.loop.desk import Desk
from harness.loop.rules import Judged, Spend
from harness.loop.stops import Stop
from harness.review import reviewing
from harness.tasks import assessment, snapshots
from harness.tasks.assessment import Assessment
from harness.tasks.spec import Story


class FollowUp(msgspec.Struct, frozen=True):
    """It has no command of its own: the loop runs none that a person has not approved."""

    title: str
    text: str = ""
    paths: list[str] = []


class Critique(msgspec.Struct, frozen=True):
    gap: Literal["none", "implementation", "requirement", "design"] | None = None
    question: str | None = None
    stories: list[FollowUp] = []
    confidence: float | None = None


def judge(desk: Desk) -> Judged:
    role, work = desk.turn.judges[0], desk.work
    assert work
    try:
        kind = next((kind for kind in reviewing.KINDS if kind == role), None)
        judged = _review(desk, work, kind) if kind else _ask(desk, work, role)
    except HarnessError as error:
        if error.guard == "routing":  # a review that `finish` needs stays open, and so goes to a person
            desk.crew.options.report(f"{desk.story.id}: no {role}. {error.reason}")
            return Judged(verdict="absent")
        if error.guard != "review":
            raise
        judged = Judged(verdict="none", text=error.reason)
    judged = _voided_by_edits(work, role) or judged
    desk.crew.options.report(f"{desk.story.id}: {role}: {judged.verdict}. {judged.text}".partition("\n")[0])
    return judged


def _voided_by_edits(work: Assessment, role: str) -> Judged | None:
    repo, edits = work.repo, snapshots.undoing(work.repo, work.work_tree)
    if not edits.files:
        return None
    text = f"{edits.paths[0]} changed while the {role} was judging."
    if repo.root == repo.main_root:  # in a person's own checkout, the edit may be theirs
        before = snapshots.take(repo, f"Before the {role}", work.work_tree)
        return Judged(
            verdict="none", stop=Stop("no_verdict", f"{text} To undo it: harness rollback {before.id}")
        )
    saved = snapshots.roll_back(repo, edits)
    return Judged(verdict="none", text=f"{text} That was undone, and is kept as snapshot {saved.id}.")


def _review(desk: Desk, work: Assessment, kind: reviewing.Kind) -> Judged:
    crew, config = desk.crew, desk.crew.config
    if desk.private:  # the contract is part of the prompt, even if the diff holds nothing private
        config = replace(config, private=("**",))
    config = replace(config, limits=replace(config.limits, attempt_seconds=crew.seconds_for_session))
    bounded = replace(work, facts=replace(work.facts, config=config))
    choice = reviewing.choose(bounded, kind, crew.options.agent, crew.options.model)
    route = crew.route(choice)

    def spent(reply: Reply) -> None:
        crew.settle(choice, route, reply, len(trees.patch(work.repo, work.change)) + len(reply.text))

    crew.show(desk.story.id, kind, desk.turn.attempts, route)
    crew.ledger.charge(Spend(sessions=1))
    verdict = reviewing.ask(bounded, kind, route, spent, prompts.guidance(desk, "reviewer"))
    desk.work = assessment.rejudged(work)  # who reviewed decides who may accept
    text = "\n".join([verdict.summary, *verdict.findings])
    return Judged(verdict="approve" if verdict.approved else "reject", text=prompts.clip(text))


def _ask(desk: Desk, work: Assessment, role: str) -> Judged:
    base = desk.unreviewed_from if role == "reviewer" else desk.base
    prompt = prompts.for_judge(desk, role, trees.compare(work.repo, base, work.change.tree))
    # Hosts make every field of a schema required, and the critic's further ones are optional.
    schema = None if role == "critic" else msgspec.json.schema(Judgement)
    choice = desk.choose(role, work.level.name)
    reply = desk.crew.ask(
        choice, role, prompt, work.repo.path, desk.story.id, desk.turn.attempts, schema=schema
    )
    judgement = verdicts.read(reply.text, Judgement) if reply.ending == "finished" else None
    if judgement is None:
        return Judged(verdict="none", text=f"The {role} gave no verdict: {reply.text[-300:].strip()}")
    judged = Judged(
        verdict=judgement.verdict, text=prompts.clip("\n".join([judgement.summary, *judgement.findings]))
    )
    if role != "critic":
        return judged
    return _weigh(desk, judged, _critique(reply.text))


def _critique(answer: str) -> Critique:
    """One malformed field does not cost the others."""
    fields = {}
    for name, value in (verdicts.last_object(answer) or {}).items():
        with suppress(msgspec.ValidationError):
            msgspec.convert({name: value}, Critique)
            fields[name] = value
    return msgspec.convert(fields, Critique)


def _weigh(desk: Desk, judged: Judged, critique: Critique) -> Judged:
    """A rejection that names no other gap is one in the implementation."""
    question, summary = prompts.clip(critique.question or "", 1000), judged.text.partition("\n")[0]
    asks = bool(question) and not critique.gap and judged.verdict == "reject"
    if asks or critique.gap in ("requirement", "design"):
        name = "design_gap" if critique.gap == "design" else "unclear_requirement"
        return replace(judged, stop=Stop(name, f"The critic found a gap: {summary}", question or summary))
    if judged.verdict == "approve":
        return replace(judged, confidence=1 if critique.confidence is None else critique.confidence)
    wanted = critique.stories or [FollowUp("Close the gaps that the critic found", judged.text)]
    scope = desk.task.contract.scope
    if outside := [
        prompts.clip(path) for each in wanted for path in each.paths if not globs.covers(scope, path)
    ]:
        task = desk.task.id
        fix = f"harness amend {task} --scope {globs.shell_word(outside[0])} && harness approve {task}"
        reason = f"The critic wants a change outside the scope, in {outside[0]}: {summary}"
        return replace(judged, stop=Stop("scope_growth", reason, fix=fix))
    known = len(desk.crew.ledger.counters.follow_ups)
    desk.proposed = [
        Story(
            f"F{number}",
            " ".join(prompts.clip(each.title, 200).split()),
            text=prompts.clip(each.text or judged.text),
        )
        for number, each in enumerate(wanted, known + 1)
    ]
    return replace(judged, follow_ups=len(wanted))
