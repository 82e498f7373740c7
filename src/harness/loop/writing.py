"""The write step: one fresh session of the implementer, and what it says of its own work."""

from typing import Any

from harness.config.agents import Route
from harness.gates.levels import planned_level
from harness.hosts import verdicts
from harness.hosts.routing import Choice
from harness.loop import prompts
from harness.loop.crew import describe
from harness.loop.desk import Desk
from harness.loop.rules import Wrote
from harness.loop.stops import Stop, Stopped
from harness.tasks import decisions
from harness.tasks.task import Task

# What the `cause` of a report is, in each kind of loop that asks for one, and the kind of memory it makes.
_CAUSES = {"bug": ("Root cause", "bug"), "docs": ("Decision", "decision"), "ai": ("Failure class", "lesson")}


def write(desk: Desk) -> Wrote:
    crew, story, contract = desk.crew, desk.story, desk.task.contract
    prompt, attempt = prompts.for_writer(desk), desk.turn.attempts
    if crew.options.in_session:
        raise Stopped(Stop("step", prompt, fix="harness next"))
    level = planned_level(contract.level, contract.size)
    choice, earlier = (desk.choose("implementer", level, max(attempt - back, 0)) for back in (1, 2))
    if choice.model_class != earlier.model_class and not desk.escalated:
        _escalate(desk, earlier.route, choice)
    checks = [each.check for each in (contract.criteria if desk.is_whole else story.criteria) if each.check]
    commands = (
        *checks,
        *crew.config.gates.values(),
        "harness restore",
        "harness amend",
        "harness memory add",
    )
    route = crew.route(choice)
    desk.writer = {"adapter": route.agent, "agent": "implementer", "model": route.model or None}
    reply = crew.ask(choice, "implementer", prompt, desk.task.repo.path, story.id, attempt, commands=commands)
    if reply.ending != "finished":
        return Wrote(ending=reply.ending, text=reply.text)
    return heard(desk, verdicts.last_object(reply.text) or {}, _new_blocker(desk.task))


def _escalate(desk: Desk, before: Route, choice: Choice) -> None:
    crew, story, route = desk.crew, desk.story, choice.route
    desk.escalated = True
    crew.options.report(f"{story.id}: escalating to the {choice.model_class} class")
    moved = {"adapter": route.agent, "model": route.model or None, "from_model": before.model or None}
    crew.log("loop_escalated", story=story.id, agent="implementer", attempt=desk.turn.attempts, **moved)
    if route != before:
        crew.ledger.learn("routing", f"`{story.title}` was too hard for {describe(before)}.")


def heard(desk: Desk, report: dict[str, Any], blocker: str = "") -> Wrote:
    """Take in a writer's report. Every field is optional, and one of the wrong type counts as absent."""
    said = {
        name: prompts.clip(value.strip(), 1000) for name, value in report.items() if isinstance(value, str)
    }
    if said.get("lesson"):
        desk.crew.ledger.learn("lesson", said["lesson"])
    if said.get("cause") and (cause := _CAUSES.get(desk.task.contract.kind)):
        text = f"{cause[0]}: {said['cause']}"
        decisions.note(desk.task, "decision" if cause[1] == "decision" else "note", text)
        desk.crew.ledger.learn(cause[1], text)
    confidence = report.get("confidence")
    return Wrote(
        status="stuck" if blocker else said.get("status", "done").lower(),
        confidence=confidence if isinstance(confidence, int | float) else 1,
        text=blocker or said.get("question") or said.get("summary") or "It gave no reason.",
    )


def _new_blocker(before: Task) -> str:
    notes = [note for note in before.reloaded().notes if note not in before.notes]
    latest = [note for note in notes if note.kind in ("blocker", "resolved")][-1:]
    return latest[0].text if latest and latest[0].kind == "blocker" else ""
