"""`review`: what a reviewer is given, asking one, and recording what the harness saw it answer."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec

from harness import assets, events, files
from harness.checks import reviews
from harness.config import Route
from harness.done import card, records
from harness.done.finding import Refusal
from harness.done.records import Verdict
from harness.done.work import Work
from harness.errors import HarnessError, UsageError, WaitingError
from harness.git import trees, worktree
from harness.git.repo import Repo
from harness.graph.questions import callers_of_change
from harness.hosts import drive, routing, session
from harness.hosts.session import Judgement, Reply, Request
from harness.lab import included
from harness.lab.lab import Announce
from harness.redaction import redact
from harness.tasks import checking, detached, snapshots, standing
from harness.tasks.task import Task
from harness.wording import some

Kind = Literal["review", "security", "acceptance"]
KINDS: tuple[Kind, ...] = ("review", "security", "acceptance")
_BY_SUBAGENT: tuple[Kind, ...] = ("review", "security")  # an acceptance must come from another vendor

MAX_DIFF = 300_000
_MAX_TESTS = 100
_MAX_LOCK = 3000
_LOCK = r"diff --git .*(?:\.lockb?|[-.]lock\.(?:json|ya?ml)|npm-shrinkwrap\.json|/go\.sum)\"?\n"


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


def why_unasked(work: Work) -> list[str]:
    """A person may be here because an agent's `finish` was refused for what their own does not need."""
    if work.verdicts("person") or not outstanding(msgspec.structs.replace(work, by_agent=True)):
        return ["No reviewer was asked: this change needs none."]
    return [
        "No reviewer is available. An agent cannot finish this change without a review, but you can.",
        f"To review it yourself, so that the agent can: {_by_a_person(work)}",
    ]


def _by_a_person(work: Work) -> str:
    return f"harness review {work.task} --accept --reason 'What you checked'"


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
    reply = question.ask(prompt(work, kind), work.repo.path, Judgement)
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
    """The prompt for the host's own reviewer subagent, whose echo of the ticket shows which diff it read."""
    kind: Kind = "security" if outstanding(work)[:1] == ["security"] else "review"
    return f'{prompt(work, kind)}\nAdd this field to that object: "ticket": "{_ticket(work, kind)}"'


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
    return routing.choose(config, need, _by_a_person(work))


class Question(NamedTuple):
    work: Work
    command: str
    """The command that asks it, which also names the guard."""
    role: str
    route: Route
    transcript: Path

    def ask(self, prompt: str, folder: Path, shape: type[msgspec.Struct]) -> Reply:
        repo, config = self.work.repo, self.work.config
        included.mask_values(repo)
        request = Request(
            agent=self.route.agent,
            model=self.route.model,
            role=self.role,
            prompt=prompt,
            folder=folder,
            access="read",
            seconds=config.limits.attempt_seconds,
            transcript=self.transcript,
            schema=msgspec.json.schema(shape),
        )
        return drive.run_logged(repo, request, config, task=self.work.task, risk_level=self.work.level.name)

    def unanswered(self, reply: Reply, wanted: str, last_words: str = "") -> HarnessError:
        agent, ending = self.route.agent, reply.ending.replace("_", " ")
        again = f"harness {self.command} {self.work.task}"
        if reply.ending in ("rate_limited", "unavailable"):
            reason = f"{agent} is {ending}, so there is no {wanted}."
            return WaitingError(reason, again, guard=self.command)
        what = f"gave no valid {wanted}" if reply.ending == "finished" else ending
        said = f": {last_words}" if last_words else ""
        reason = f"The {self.role} {agent} {what}{said} ({self.transcript})"
        return HarnessError(reason, again, guard=self.command)


def prompt(work: Work, kind: str) -> str:
    diff = redact(_with_short_locks(trees.patch(work.repo, work.change)))
    if len(diff) > MAX_DIFF:
        diff = f"{diff[:MAX_DIFF]}\n[The diff is cut here. Read the other changed files yourself.]"
    new_tests = list(work.found.new_tests.items())
    parts = {
        "Contract": work.contract_text,
        "Evidence": "\n".join(
            f"{heading}: {some(rows, 60)}" for heading, rows in card.sections(work).items()
        ),
        "Findings that the author answered, or that are yours to judge": _to_judge(work),
        "Why an earlier version was rejected": _last_rejection(work),
        "The new tests on the base's source": "\n".join(
            f"{test}: {how}" for test, how in new_tests[:_MAX_TESTS]
        ),
        "Callers of what changed": callers_of_change(work.repo, work.change),
        "Diff": diff,
    }
    material = "\n\n".join(f"## {name}\n{fenced(text)}" for name, text in parts.items() if text)
    return "\n".join([assets.text(f"review/{kind}.md"), material, "", assets.text("review/answer.md")])


def fenced(text: str) -> str:
    """Material for a prompt, in a tag that it cannot close because it does not know the name."""
    tag = f"material-{os.urandom(4).hex()}"
    return text and f"<{tag}>\n{text.strip()}\n</{tag}>"


def _with_short_locks(patch: str) -> str:
    """A tool rewrites thousands of lines there, which would crowd out the work."""
    cut = "\n[The rest of this lock file's diff is left out. Read it yourself if its sources matter.]\n"
    parts = re.split(r"(?m)^(?=diff --git )", patch)
    return "".join(p[:_MAX_LOCK] + cut if len(p) > _MAX_LOCK and re.match(_LOCK, p) else p for p in parts)


def _last_rejection(work: Work) -> str:
    rejections = [each for each in work.records if isinstance(each, Verdict) and not each.approved]
    return "\n".join([rejections[-1].summary, *rejections[-1].findings]) if rejections else ""


def _to_judge(work: Work) -> str:
    rows = [row for finding in work.disputed for row in card.answered(work, finding)]
    rows += (f"{each.reason}\n{each.detail}" for each in work.found.findings if each.review)
    disputed = {gap for finding in work.disputed for gap in finding.gaps}
    tests = (test for test in (work.holdout.tests if work.holdout else ()) if test.key in disputed)
    return "\n\n".join([*rows, *(f"The disputed holdout test {test.path}:\n{test.text}" for test in tests)])
