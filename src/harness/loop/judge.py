"""The judge step: QA and review of a story; the recorded reviews and the critic of the whole."""

from contextlib import suppress
from typing import Literal

import msgspec
from msgspec.structs import replace

from harness import globs
from harness.done.work import Work
from harness.errors import HarnessError
from harness.hosts import routing, session
from harness.hosts.session import Judgement, Reply
from harness.loop import prompts, sessions
from harness.loop.context import StoryRun
from harness.loop.rules import Judged
from harness.loop.stops import Stop
from harness.review import reviewing
from harness.spec import Story
from harness.tasks import snapshots, standing


class FollowUp(msgspec.Struct, frozen=True):
    """A story that the critic adds. It has no command, since the loop runs none that is not approved."""

    title: str
    text: str = ""
    paths: list[str] = []


class Critique(msgspec.Struct, frozen=True):
    gap: Literal["none", "implementation", "requirement", "design"] | None = None
    question: str | None = None
    stories: list[FollowUp] = []
    confidence: float | None = None


def judge(run: StoryRun) -> Judged:
    """Ask the next judge: `qa`, `reviewer`, `critic`, or one of the reviews that `finish` needs."""
    role, work, story = run.progress.judges[0], run.work, run.story.id
    assert work
    review = next((kind for kind in reviewing.KINDS if kind == role), None)
    try:
        choice = _choose_reviewer(run, work, review) if review else run.choose_agent(role, work.level.name)
    except HarnessError as error:
        if error.guard != "routing":
            raise
        if not run.options.in_session:  # there a subagent reviews
            run.report(f"{story}: no {role}. {error.reason}")
        return Judged(verdict="absent")  # a review that `finish` needs stays open, and so goes to a person
    prompt = _review_prompt(run, work, review) if review else prompts.for_judge(run, work, role)
    # Hosts make every field of a schema required, and the critic's further ones are optional.
    schema = None if role == "critic" else msgspec.json.schema(Judgement)
    asked_as, attempt = "reviewer" if review else role, run.progress.attempts
    route, reply = sessions.ask(run, choice, asked_as, prompt, work.repo.path, story, attempt, schema=schema)
    judgement = session.read_verdict(reply.text, Judgement) if reply.ending == "finished" else None
    judged = _voided_by_edits(run, work, role)
    if judged is None:
        judged = _outcome(run, role, reply, judgement)
        if review and judgement:
            reviewing.record(work, review, judgement, route.agent)
            run.work = standing.with_new_records(work)  # who reviewed decides who may accept
    run.report(f"{story}: {role}: {judged.verdict}. {judged.text}".partition("\n")[0])
    return judged


def _choose_reviewer(run: StoryRun, work: Work, review: reviewing.Kind) -> routing.Choice:
    # The contract is part of the prompt, even if the diff holds nothing private.
    return reviewing.choose(work, review, run.options.agent, run.options.model, private=run.private)


def _review_prompt(run: StoryRun, work: Work, review: reviewing.Kind) -> str:
    return f"{prompts.guidance(run, 'reviewer')}\n\n{reviewing.prompt(work, review)}".lstrip()


def _voided_by_edits(run: StoryRun, work: Work, role: str) -> Judged | None:
    repo, edits = work.repo, snapshots.undoing(work.repo, work.work_tree)
    if not edits.files:
        return None
    text = f"{edits.paths[0]} changed while the {role} was judging."
    if repo.root == repo.main_root:  # in a person's own checkout, the edit may be theirs
        before = snapshots.take(repo, f"Before the {role}", work.work_tree)
        stop = Stop("no_verdict", f"{text} To undo it: harness rollback {before.id}")
        return Judged(verdict="none", stop=stop)
    saved = snapshots.roll_back(repo, edits, run.report)
    return Judged(
        verdict="none",
        text=f"{text} That was undone, and is kept until {saved.until} as snapshot {saved.id}.",
    )


def _outcome(run: StoryRun, role: str, reply: Reply, judgement: Judgement | None) -> Judged:
    if judgement is None:
        return Judged(verdict="none", text=f"The {role} gave no verdict: {reply.text[-300:].strip()}")
    text = prompts.clip("\n".join([judgement.summary, *judgement.findings]))
    judged = Judged(verdict=judgement.verdict, text=text)
    return _with_critique(run, judged, _read_critique(reply.text)) if role == "critic" else judged


def _read_critique(answer: str) -> Critique:
    """One malformed field does not cost the others."""
    fields = {}
    for name, value in (session.last_object(answer) or {}).items():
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
