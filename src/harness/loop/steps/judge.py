"""The judge step: QA and review of a story; the recorded reviews and the critic of the whole."""

from contextlib import suppress
from functools import partial
from typing import Literal

import msgspec
from msgspec.structs import replace

from harness import globs, trees
from harness.errors import HarnessError
from harness.hosts import verdicts
from harness.hosts.verdicts import Judgement
from harness.loop import prompts, sessions
from harness.loop.context import StoryRun
from harness.loop.rules import Judged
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


def judge(run: StoryRun) -> Judged:
    role, work = run.progress.judges[0], run.work
    assert work
    try:
        kind = next((kind for kind in reviewing.KINDS if kind == role), None)
        judged = _recorded_review(run, work, kind) if kind else _ask_judge(run, work, role)
    except HarnessError as error:
        if error.guard == "routing":  # a review that `finish` needs stays open, and so goes to a person
            run.report(f"{run.story.id}: no {role}. {error.reason}")
            return Judged(verdict="absent")
        if error.guard != "review":
            raise
        judged = Judged(verdict="none", text=error.reason)
    judged = _voided_by_edits(work, role) or judged
    run.report(f"{run.story.id}: {role}: {judged.verdict}. {judged.text}".partition("\n")[0])
    return judged


def _voided_by_edits(work: Assessment, role: str) -> Judged | None:
    repo, edits = work.repo, snapshots.undoing(work.repo, work.work_tree)
    if not edits.files:
        return None
    text = f"{edits.paths[0]} changed while the {role} was judging."
    if repo.root == repo.main_root:  # in a person's own checkout, the edit may be theirs
        before = snapshots.take(repo, f"Before the {role}", work.work_tree)
        stop = Stop("no_verdict", f"{text} To undo it: harness rollback {before.id}")
        return Judged(verdict="none", stop=stop)
    saved = snapshots.roll_back(repo, edits)
    return Judged(verdict="none", text=f"{text} That was undone, and is kept as snapshot {saved.id}.")


def _recorded_review(run: StoryRun, work: Assessment, kind: reviewing.Kind) -> Judged:
    """One of the reviews that `finish` needs, as `harness review` would run it."""
    config = replace(run.config, limits=replace(run.limits, attempt_seconds=sessions.seconds_allowed(run)))
    if run.private:  # the contract is part of the prompt, even if the diff holds nothing private
        config = replace(config, private=("**",))
    bounded = replace(work, facts=replace(work.facts, config=config))
    choice = reviewing.choose(bounded, kind, run.options.agent, run.options.model)
    route = sessions.route_now(run, choice)
    run.show(run.story.id, kind, run.progress.attempts, route)
    with sessions.counted(run):
        pay = partial(sessions.pay, run, choice, route)
        verdict = reviewing.ask(bounded, kind, route, pay, prompts.guidance(run, "reviewer"))
    run.work = assessment.rejudged(work)  # who reviewed decides who may accept
    text = "\n".join([verdict.summary, *verdict.findings])
    return Judged(verdict="approve" if verdict.approved else "reject", text=prompts.clip(text))


def _ask_judge(run: StoryRun, work: Assessment, role: str) -> Judged:
    base = run.reviewed if role == "reviewer" else run.base
    prompt = prompts.for_judge(run, role, trees.compare(work.repo, base, work.change.tree))
    # Hosts make every field of a schema required, and the critic's further ones are optional.
    schema = None if role == "critic" else msgspec.json.schema(Judgement)
    choice = run.choose_agent(role, work.level.name)
    reply = sessions.ask(
        run, choice, role, prompt, work.repo.path, run.story.id, run.progress.attempts, schema=schema
    )
    judgement = verdicts.read(reply.text, Judgement) if reply.ending == "finished" else None
    if judgement is None:
        return Judged(verdict="none", text=f"The {role} gave no verdict: {reply.text[-300:].strip()}")
    judged = Judged(
        verdict=judgement.verdict, text=prompts.clip("\n".join([judgement.summary, *judgement.findings]))
    )
    return _with_critique(run, judged, _read_critique(reply.text)) if role == "critic" else judged


def _read_critique(answer: str) -> Critique:
    """One malformed field does not cost the others."""
    fields = {}
    for name, value in (verdicts.last_object(answer) or {}).items():
        with suppress(msgspec.ValidationError):
            msgspec.convert({name: value}, Critique)
            fields[name] = value
    return msgspec.convert(fields, Critique)


def _with_critique(run: StoryRun, judged: Judged, critique: Critique) -> Judged:
    """A rejection that names no other gap is one in the implementation."""
    question, summary = prompts.clip(critique.question or "", 1000), judged.text.partition("\n")[0]
    asks = bool(question) and not critique.gap and judged.verdict == "reject"
    if asks or critique.gap in ("requirement", "design"):
        name = "design_gap" if critique.gap == "design" else "unclear_requirement"
        return replace(judged, stop=Stop(name, f"The critic found a gap: {summary}", question or summary))
    if judged.verdict == "approve":
        return replace(judged, confidence=1 if critique.confidence is None else critique.confidence)
    wanted = critique.stories or [FollowUp("Close the gaps that the critic found", judged.text)]
    task = run.task
    paths = [path for each in wanted for path in each.paths]
    if outside := [prompts.clip(path) for path in paths if not globs.covers(task.contract.scope, path)]:
        fix = f"harness amend {task.id} --scope {globs.shell_word(outside[0])} && harness approve {task.id}"
        reason = f"The critic wants a change outside the scope, in {outside[0]}: {summary}"
        return replace(judged, stop=Stop("scope_growth", reason, fix=fix))
    stories = []
    for number, each in enumerate(wanted, len(run.ledger.counters.follow_ups) + 1):
        title = " ".join(prompts.clip(each.title, 200).split())
        stories.append(Story(f"F{number}", title, text=prompts.clip(each.text or judged.text)))
    return replace(judged, follow_ups=tuple(stories))
