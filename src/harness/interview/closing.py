"""Ending an interview: it yields a draft spec or a blueprint, once it is ready or a person has had enough."""

import re

from msgspec.structs import replace

from harness import assets, events, files, spec
from harness.errors import HarnessError, UsageError
from harness.git.repo import Repo
from harness.interview import blueprints, readiness, rounds, seeds
from harness.interview.state import Ending, Interview
from harness.spec import drafting, parsing
from harness.tasks import lookup, planning
from harness.tasks.task import Task


def form(repo: Repo, interview: Interview) -> str:
    """What to fill in: after a reopening, the document as it stands."""
    if interview.lane == "feature":
        task = _earlier_task(repo, interview)
        return task.text if task else assets.text("interview/spec.md")
    if interview.result in blueprints.names(repo):
        return files.read_text(blueprints.path(repo, interview.result))
    return assets.text("interview/blueprint.yaml")


def _earlier_task(repo: Repo, interview: Interview) -> Task | None:
    tasks = lookup.open_tasks(repo) if interview.result else []
    return next((task for task in tasks if task.id == interview.result), None)


def _shortfall(interview: Interview) -> str:
    """Why it is not ready."""
    reasons = ["the run's question has no answer"] if interview.owes_answer else []
    if interview.ambiguity > readiness.READY_AT:
        reasons.append(f"ambiguity {readiness.shown(interview.ambiguity)} is over {readiness.READY_AT}")
    for name in readiness.below_floor(interview.scale, interview.scores):
        reasons.append(f"{name} is under {readiness.shown(interview.scale[name].floor)}")
    return "; ".join(reasons)


def end(repo: Repo, interview_id: str, document: str, reason: str | None = None) -> Interview:
    def ended(interview: Interview) -> Interview:
        ending, text = _ending(interview, reason), _filled_in(interview, document)
        if interview.lane == "feature":
            result = _draft_spec(repo, interview, text, ending)
        else:
            result = _draft_blueprint(repo, interview, text)
        return replace(
            interview, endings=(*interview.endings, ending), ended=True, result=result, pending=None
        )

    interview = rounds.update(repo, interview_id, ended)
    if interview.lane == "architect":
        seeds.of_blueprint(repo, blueprints.load(repo, interview.result))
    facts = {"ambiguity": float(interview.ambiguity), "forced": interview.endings[-1].forced}
    events.log(repo, "interview_ended", interview=interview.id, result=interview.result, **facts)
    return interview


def _ending(interview: Interview, reason: str | None) -> Ending:
    rounds.require_open(interview)
    forced = ""
    if not interview.ready:
        if reason is None:
            problem = f"Not ready: {_shortfall(interview)}. Go on, or end with --force if the person says so."
            raise HarnessError(problem, rounds.command(interview, "status"), guard="interview")
        forced = rounds.storable(reason, "reason", rounds.force_command(interview))
    return Ending(ambiguity=interview.ambiguity, forced=forced, rounds=len(interview.rounds))


def _filled_in(interview: Interview, document: str) -> str:
    fenced = re.fullmatch(r"(```+)\w*\n(.*)\n\1", document.strip(), re.DOTALL)  # as models like to send it
    text, fix = (fenced[2] if fenced else document).strip(), rounds.command(interview, "form")
    if not text:
        raise UsageError(
            "The draft is empty. Give the filled-in form as FILE or on standard input.",
            fix,
            guard="interview",
        )
    forms = assets.text("interview/spec.md") + assets.text("interview/blueprint.yaml")
    if left := [blank for blank in re.findall("<[^<>\n]+>", forms) if blank in text]:
        raise UsageError(
            f"The draft still holds {left[0]} from the form. Fill it in, or leave it out.",
            fix,
            guard="interview",
        )
    return f"{text}\n"


def _require(interview: Interview, parts: dict[str, object]) -> None:
    if missing := [name for name, value in parts.items() if not value]:
        reason = f"The draft lacks: {', '.join(missing)}. Headings and keys stay in English."
        raise UsageError(reason, rounds.command(interview, "form"), guard="interview")


def _draft_spec(repo: Repo, interview: Interview, text: str, ending: Ending) -> str:
    draft, earlier = parsing.parse(text, "the draft"), _earlier_task(repo, interview)
    parts: dict[str, object] = {
        "Goal": draft.prose.get("goal"),
        "Scope": draft.scope,
        "criteria for each story": all(story.criteria for story in draft.stories),
    }
    if not earlier:  # a spec that was not written by an interview need not have them all
        _require(interview, parts)
    if ending.forced:  # whoever approves should see it
        note = f"Ended early ({_shortfall(interview)}): {ending.forced}"
        text = drafting.extend(text, drafting.Additions(prose={"interview": note}))
    if "<!-- harness spec " not in text:
        text += f"\n<!-- harness spec {spec.FORMAT_VERSION} -->\n"
    if earlier:
        return planning.revise(earlier, text).id
    # The interview's own suffix: after a crash, the same command finds the same task.
    task_id = f"{planning.new_id(draft.title).rpartition('-')[0]}-{interview.id.rpartition('-')[2]}"
    return planning.create(repo, text, "" if interview.result else task_id[:80].rstrip("-")).id


def _draft_blueprint(repo: Repo, interview: Interview, text: str) -> str:
    draft = blueprints.parse(text, "the draft")
    _require(interview, {"work_units": draft.work_units, "verification": draft.verification})
    if draft.name in blueprints.names(repo) and (earlier := blueprints.load(repo, draft.name)) != draft:
        if draft.name != interview.result:
            reason = f"Another blueprint is named `{draft.name}`. Give this one a name of its own."
            raise UsageError(reason, rounds.command(interview, "form"), guard="blueprint")
        seeds.of_blueprint(repo, earlier)  # keeps what a person may have edited into it
    blueprints.save(repo, draft)
    return draft.name
