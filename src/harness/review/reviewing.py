"""Asking reviewers, and recording what the harness itself saw them answer."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Literal

from harness import events, files
from harness.checks import reviews
from harness.config.agents import Route
from harness.done import records
from harness.done.finding import Refusal
from harness.done.records import Verdict
from harness.done.work import Work
from harness.errors import HarnessError, UsageError
from harness.git import trees, worktree
from harness.git.repo import Repo
from harness.hosts import routing, session
from harness.hosts.session import Judgement
from harness.lab.lab import Announce
from harness.redaction import redact
from harness.review import prompts
from harness.review.asking import Question
from harness.tasks import checking, detached, snapshots, standing
from harness.tasks.task import Task
from harness.wording import some

Kind = Literal["review", "security", "acceptance"]
KINDS: tuple[Kind, ...] = ("review", "security", "acceptance")
_BY_SUBAGENT: tuple[Kind, ...] = ("review", "security")  # an acceptance must come from another vendor


def outstanding(work: Work) -> list[Kind]:
    """The reviews that the level needs and that this diff has not had."""
    needed = reviews.needed(work)
    return [kind for kind in KINDS if kind in needed and not work.verdicts(kind)]


def checked(repo: Repo, task: Task | None, announce: Announce) -> Work:
    """The work, if it is ready for an agent's review: nothing is left for its author to fix."""
    if task is None:
        reason = "An agent reviews a change against its task, and there is no task here."
        raise UsageError(reason, 'harness plan "What the change does"')
    work = standing.of(repo, task)
    detached.end_if_stale(work)
    work = checking.check(work, announce=announce)
    if blocking := work.of("agent") or (work.findings if work.stopped else []):
        raise Refusal(blocking, id=task.id)
    return work


def ask_outstanding(work: Work, agent: str, model: str, say: Callable[[str], None]) -> Work:
    """Get each review that is due, up to the first rejection. With none due, one is still asked for once."""
    if not work.change.files:
        raise UsageError("The task has changed nothing yet.", "harness status", guard="review")
    kinds = outstanding(work)
    if not kinds and not work.verdicts("review") and (agent or _has_reviewer(work)):
        kinds = ["review"]
    for kind in kinds:
        route = choose(work, kind, agent, model).route
        say(f"Asking {route.agent} for the {kind}.")
        verdict = ask(work, kind, route)
        work = standing.with_new_records(work)
        if not verdict.approved:
            if rejections := work.of("agent"):
                raise Refusal(rejections, id=work.task)
            break
    return work


def _has_reviewer(work: Work) -> bool:
    try:
        choose(work, "review")
    except HarnessError:
        return False
    return True


def ask(work: Work, kind: Kind, route: Route) -> Verdict:
    """Run one reviewer and record its verdict."""
    name = f"{work.task}-{kind}-{os.urandom(3).hex()}.log"
    work.repo.require_writable(f"harness review {work.task}")
    log = Path(files.ignored_folder(work.repo.root, "logs"), "reviews", name)
    question = Question(work, "review", "reviewer", route, log)
    reply = question.ask(prompts.prompt(work, kind), work.repo.path, Judgement)
    _require_unchanged(work)
    if reply.ending == "finished" and (judgement := session.read_verdict(reply.text, Judgement)):
        return record(work, kind, judgement, route.agent)
    raise question.unanswered(reply, "verdict", redact(reply.text)[-300:].strip())


def _require_unchanged(work: Work) -> None:
    if changed := trees.compare(work.repo, work.work_tree, worktree.snapshot(work.repo)).paths:
        saved = snapshots.take(work.repo, "Before the review", work.work_tree)
        reason = f"Files changed during the review, so its verdict does not count: {some(changed, 5)}."
        raise HarnessError(reason, f"harness rollback {saved.id} --yes", guard="review")


def record(work: Work, kind: Kind, judgement: Judgement, by: str) -> Verdict:
    verdict = Verdict(
        by=by,
        kind=kind,
        subject=work.subject,
        approved=judgement.verdict == "approve",
        summary=redact(judgement.summary)[:1000],
        findings=tuple(redact(each)[:1000] for each in judgement.findings[:30]),
    )
    records.add(work.repo, work.task, verdict)
    events.log(work.repo, "review_recorded", task=work.task, kind=kind, by=by, status=judgement.verdict)
    return verdict


def subagent_prompt(work: Work) -> str:
    """For the host's own reviewer subagent. Echoing the ticket shows which diff it read."""
    kind: Kind = "security" if outstanding(work)[:1] == ["security"] else "review"
    return f'{prompts.prompt(work, kind)}\nAdd this field to that object: "ticket": "{_ticket(work, kind)}"'


def _ticket(work: Work, kind: Kind) -> str:
    return f"{kind}:{work.subject}"


def observe(work: Work, answer: str, by: str) -> str:
    """Record the verdict of the host's reviewer subagent, and say what came of it."""
    judgement = session.read_verdict(answer, Judgement)
    ticket = (session.last_object(answer) or {}).get("ticket")
    kind = next((kind for kind in _BY_SUBAGENT if ticket == _ticket(work, kind)), None)
    if judgement is None or kind is None:
        return "no review was recorded: there was no verdict with the ticket of `harness review --prompt`."
    record(work, kind, judgement, by)
    return f"{kind} recorded: {judgement.verdict}. {judgement.summary}"


def choose(
    work: Work, kind: Kind, agent: str = "", model: str = "", *, private: bool = False
) -> routing.Choice:
    """Who gives one of the reviews that `finish` asks for. An acceptance comes from another vendor."""
    config, accepting = work.config, kind == "acceptance"
    reviewers = (verdict.by.removesuffix(" subagent") for verdict in work.verdicts("review"))
    need = routing.Need(
        role="reviewer" if kind == "review" else kind,
        level=work.level.name,
        private=private or routing.is_private(config, work.change.paths),
        agent=agent,
        model="" if accepting else model,
        other_than=frozenset(routing.vendors(config, reviewers) if accepting else ()),
    )
    by_a_person = f"harness review {work.task} --accept --reason 'What you checked'"
    return routing.choose(config, need, by_a_person)
