"""Asking reviewers, and recording what the harness itself saw them answer."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Literal

import msgspec

from harness import assets, events, files, trees
from harness.config.agents import Route
from harness.errors import HarnessError, WaitingError
from harness.graph.change_callers import callers_of_change
from harness.hosts import logged, routing, verdicts
from harness.hosts.session import Reply, Request
from harness.hosts.verdicts import Judgement
from harness.redaction import redact
from harness.review import card
from harness.tasks import findings, records, snapshots
from harness.tasks.assessment import Assessment
from harness.tasks.records import Verdict
from harness.wording import some

Kind = Literal["review", "security", "acceptance"]
KINDS: tuple[Kind, ...] = ("review", "security", "acceptance")
MAX_DIFF = 300_000


def outstanding(work: Assessment) -> list[Kind]:
    """The reviews that the level needs and that this diff has not had."""
    needed = findings.reviews_needed(work.facts, work.level)
    return [kind for kind in KINDS if kind in needed and not work.facts.verdicts(kind)]


def prompt(work: Assessment, kind: Kind) -> str:
    assert work.task
    diff = redact(trees.patch(work.repo, work.change))
    if len(diff) > MAX_DIFF:
        diff = f"{diff[:MAX_DIFF]}\n[The diff is cut here. Read the other changed files yourself.]"
    fence = f"material-{os.urandom(4).hex()}"  # the diff cannot close a tag whose name it does not know
    parts = {
        "Contract": work.task.approval.spec if work.task.approval else "",
        "Evidence": "\n".join(
            f"{heading}: {some(rows, 60)}" for heading, rows in card.sections(work).items()
        ),
        "Callers of what changed": callers_of_change(work.repo, work.change),
        "Diff": diff,
    }
    material = "\n\n".join(
        f"## {name}\n<{fence}>\n{text.strip()}\n</{fence}>" for name, text in parts.items() if text
    )
    return "\n".join([assets.text(f"review/{kind}.md"), material, "", assets.text("review/answer.md")])


def ask(
    work: Assessment, kind: Kind, route: Route, spent: Callable[[Reply], None] | None = None, extra: str = ""
) -> Verdict:
    """Run one reviewer and record its verdict. `spent` gets its reply, whatever that was."""
    repo, config, task = work.repo, work.facts.config, work.facts.task
    repo.require_writable(f"harness review {task}")
    log = Path(files.ignored_folder(repo.root, "logs"), "reviews", f"{task}-{kind}-{os.urandom(3).hex()}.log")
    request = Request(
        agent=route.agent,
        model=route.model,
        role="reviewer",
        prompt="\n\n".join(filter(None, [extra, prompt(work, kind)])),
        folder=repo.path,
        access="read",
        seconds=config.limits.attempt_seconds,
        transcript=log,
        schema=msgspec.json.schema(Judgement),
    )
    reply = logged.run(repo, request, config, task=task, risk_level=work.level.name)
    if spent:
        spent(reply)
    _require_unchanged(work)
    again = f"harness review {task}"
    if reply.ending in ("rate_limited", "unavailable"):
        raise WaitingError(
            f"{route.agent} is {reply.ending.replace('_', ' ')}; no verdict.", again, guard="review"
        )
    judgement = verdicts.read(reply.text, Judgement) if reply.ending == "finished" else None
    if judgement is None:
        what = "gave no valid verdict" if reply.ending == "finished" else reply.ending.replace("_", " ")
        raise HarnessError(
            f"The reviewer {route.agent} {what}: {reply.text[-300:].strip()} ({log})", again, guard="review"
        )
    return _record(work, kind, judgement, route.agent)


def _require_unchanged(work: Assessment) -> None:
    if changed := trees.compare(work.repo, work.work_tree, trees.snapshot(work.repo)).paths:
        saved = snapshots.take(work.repo, "Before the review", work.work_tree)
        reason = f"Files changed during the review, so its verdict does not count: {some(changed, 5)}."
        raise HarnessError(reason, f"harness rollback {saved.id} --yes", guard="review")


def _record(work: Assessment, kind: Kind, judgement: Judgement, by: str) -> Verdict:
    verdict = Verdict(
        by=by,
        kind=kind,
        subject=work.facts.subject,
        approved=judgement.verdict == "approve",
        summary=redact(judgement.summary[:1000]),
        findings=tuple(redact(each[:1000]) for each in judgement.findings[:30]),
    )
    records.add(work.repo, work.facts.task, verdict)
    events.log(work.repo, "review_recorded", task=work.facts.task, kind=kind, by=by, status=judgement.verdict)
    return verdict


def subagent_prompt(work: Assessment) -> str:
    """For the host's own reviewer subagent. Echoing the ticket shows which diff it read."""
    kind: Kind = "security" if outstanding(work)[:1] == ["security"] else "review"
    return f'{prompt(work, kind)}\nAdd this field to that object: "ticket": "{kind}:{work.facts.subject}"'


def observe(work: Assessment, answer: str, by: str) -> str:
    judgement = verdicts.read(answer, Judgement)
    ticket = (verdicts.last_object(answer) or {}).get("ticket")
    kind = next((kind for kind in KINDS[:2] if ticket == f"{kind}:{work.facts.subject}"), None)
    if judgement is None or kind is None:
        return "no review was recorded: there was no verdict with the ticket of `harness review --prompt`."
    _record(work, kind, judgement, by)
    return f"{kind} recorded: {judgement.verdict}. {judgement.summary}"


def choose(work: Assessment, kind: Kind, agent: str = "", model: str = "") -> routing.Choice:
    """Who gives one of the reviews that `finish` asks for. An acceptance comes from another vendor."""
    config, accepting = work.facts.config, kind == "acceptance"
    reviewers = (verdict.by.removesuffix(" subagent") for verdict in work.facts.verdicts("review"))
    need = routing.Need(
        role="reviewer" if kind == "review" else kind,
        level=work.level.name,
        private=routing.is_private(config, work.change.paths),
        agent=agent,
        model="" if accepting else model,
        other_than=frozenset(routing.vendors(config, reviewers) if accepting else ()),
    )
    return routing.choose(
        config, need, f"harness review {work.facts.task} --accept --reason 'What you checked'"
    )
