"""The write step: a fresh session of the implementer, or with `harness next` the caller's own."""

import time
from typing import Any

from harness.config import Route
from harness.hosts import session
from harness.hosts.routing import Choice
from harness.loop import prompts, rules, sessions
from harness.loop.context import StoryRun
from harness.loop.prompts import ROOT_CAUSE
from harness.loop.rules import Spend, Wrote
from harness.loop.stops import Stop, Stopped
from harness.redaction import redact
from harness.tasks import decisions, person
from harness.tasks.task import Task

# By the task's kind: what the `cause` of a report is, and the kind of memory that it makes.
_CAUSES = {"bug": (ROOT_CAUSE, "bug"), "docs": ("Decision", "decision"), "ai": ("Failure class", "lesson")}
_OWN_COMMANDS = ("harness restore", "harness amend", "harness answer", "harness memory add")


def write(run: StoryRun) -> Wrote:
    if run.options.in_session:
        raise _hand_out(run)
    story, contract, attempt = run.story, run.task.contract, run.progress.attempts
    level = contract.planned_level
    choice = run.choose_agent("implementer", level, repair=attempt - 1)
    previous = run.choose_agent("implementer", level, repair=max(attempt - 2, 0))
    if choice.model_class != previous.model_class and not run.escalated:
        _note_escalation(run, previous.route, choice)
    checks = [each.check for each in (contract.criteria if run.is_whole else story.criteria) if each.check]
    commands = (*checks, *run.config.commands.values(), *_OWN_COMMANDS)
    prompt, folder = prompts.for_writer(run), run.task.repo.path
    route, reply = sessions.ask(
        run, choice, "implementer", prompt, folder, story.id, attempt, commands=commands
    )
    run.writer = {"adapter": route.agent, "agent": "implementer", "model": route.model or None}
    if reply.ending != "finished":
        return Wrote(ending=reply.ending, text=reply.text)
    return _take_report(run, session.last_object(reply.text) or {}, _new_blocker(run.task))


def _hand_out(run: StoryRun) -> Stopped:
    """End this call of `harness next` with the prompt. The next call begins with `hand_in`."""
    briefed = f"{person.session()} {run.task.contract.hash}"
    with run.ledger.editing() as counters:
        is_briefed, counters.briefed = counters.briefed == briefed, briefed
        counters.session, counters.handed_out = person.session(), time.time()
    return Stopped(Stop("step", prompts.for_writer(run, is_briefed=is_briefed), fix="harness next"))


def hand_in(run: StoryRun) -> None:
    """Complete the write step that the caller of `harness next` was handed."""
    counters, said = run.ledger.counters, run.options.said
    if counters.handed_out and counters.session != person.session():
        raise _hand_out(run)  # it takes over another session's step, and has nothing to hand in yet
    wrote = _take_report(run, {name: redact(text) for name, text in said.items()})
    if counters.handed_out:
        # A session that stood idle overnight has not used up the time budget.
        run.ledger.charge(Spend(seconds=min(time.time() - counters.handed_out, run.limits.attempt_seconds)))
    if counters.handed_out or "status" in said:
        counters.handed_out = 0
        run.ledger.save(run.story, rules.after_step(run.progress, wrote, run.limits))


def _note_escalation(run: StoryRun, previous: Route, choice: Choice) -> None:
    story, route = run.story, choice.route
    run.escalated = True
    run.report(f"{story.id}: escalating to the {choice.model_class} class")
    moved = {"adapter": route.agent, "model": route.model or None, "from_model": previous.model or None}
    run.log("loop_escalated", story=story.id, agent="implementer", attempt=run.progress.attempts, **moved)
    if route != previous:
        run.ledger.add_lesson("routing", f"`{story.title}` was too hard for {previous}.")


def _take_report(run: StoryRun, report: dict[str, Any], blocker: str = "") -> Wrote:
    """Every field of a writer's report is optional, and one of the wrong type counts as absent."""
    said = {name: prompts.clip(text.strip(), 1000) for name, text in report.items() if isinstance(text, str)}
    if said.get("lesson"):
        run.ledger.add_lesson("lesson", said["lesson"])
    if said.get("cause") and run.task.contract.kind in _CAUSES:
        label, memory_kind = _CAUSES[run.task.contract.kind]
        text = f"{label}: {said['cause']}"
        if all(note.text != text for note in run.task.notes):
            decisions.note(run.task, "decision" if memory_kind == "decision" else "note", text)
        run.ledger.add_lesson(memory_kind, text)
    confidence = report.get("confidence")
    return Wrote(
        status="stuck" if blocker else said.get("status", "done").lower(),
        confidence=confidence if isinstance(confidence, int | float) else 1,
        text=blocker or said.get("question") or said.get("summary") or "It gave no reason.",
    )


def _new_blocker(before: Task) -> str:
    """The text of a `harness note --blocker` that the session left unresolved."""
    new = [note for note in before.reloaded().notes if note not in before.notes]
    notes = [note for note in new if note.kind in ("blocker", "resolved")]
    return notes[-1].text if notes and notes[-1].kind == "blocker" else ""
