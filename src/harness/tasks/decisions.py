"""`waive`, `answer`, `mine`, `resume`, `note` and `review --accept`, and the questions that wait for them."""

from typing import Literal

import msgspec

from harness import events, files, globs
from harness.checks import scope
from harness.done import records
from harness.done.finding import Finding, Refusal
from harness.done.records import Halt, Note, Ownership, Verdict, Waiver
from harness.done.work import Work
from harness.errors import UsageError, WaitingError, did_you_mean
from harness.git import trees
from harness.git.repo import Repo
from harness.locate import NO_TASK
from harness.tasks import edit_record, person, planning
from harness.tasks.task import Task

MAX_NOTE = 4000


def require_authority(work: Work, command: str) -> None:
    person.require_person(command)
    work.repo.require_writable(command)


def require_seen(work: Work, command: str) -> None:
    """In chat there is no question to confirm, so the code must be as it was last reported on."""
    marker, code = work.repo.cache / "shown" / ".code", work.change.code_id
    if person.in_chat() and work.outcome is None and not (marker.is_file() and marker.read_text() == code):
        files.write(marker, code)
        reason = (
            "The code has changed since it was last checked. Read the above, then send the command again."
        )
        raise WaitingError(reason, command, guard="person")


def accept(work: Work, reason: str) -> None:
    """A person's own review of exactly this diff."""
    require_authority(work, "harness review --accept")
    by = person.name(work.repo)
    verdict = Verdict(by=by, kind="person", subject=work.subject, approved=True, summary=reason)
    records.add(work.repo, work.task or NO_TASK, verdict)
    events.log(work.repo, "human_review_given", task=work.task, by=by, reason=reason)


def waivable(work: Work, finding_id: str, guard: str = "waive") -> Finding:
    by_id = {finding.id: finding for finding in work.findings}
    if finding := by_id.get(finding_id):
        if not finding.waivable:
            raise UsageError(f"`{finding_id}` cannot be waived.", finding.fix, guard="waive")
        return finding
    if work.outcome is None and not work.stopped:
        reason = f"The code has changed since its last check, so `{finding_id}` may no longer hold."
        raise UsageError(reason, work.aim("harness check"), guard=guard)
    choices = [each.id for each in work.findings if each.waivable]
    reason = f"No open finding is named `{finding_id}`. {did_you_mean(finding_id, choices)}"
    raise UsageError(reason.strip(), "harness check", guard=guard)


def waive(work: Work, finding: Finding, reason: str) -> None:
    waiver = Waiver(
        by=person.name(work.repo),
        finding=finding.id,
        facts=work.waiver_facts(finding),
        reason=reason,
        failures=finding.failures or msgspec.UNSET,
    )
    _add_waiver(work, waiver)
    if finding.for_all_tasks:
        records.seal(work.repo, NO_TASK, waiver)


def answer(work: Work, finding_id: str, reason: str) -> None:
    finding = waivable(work, finding_id, "answer")
    if not finding.gaps:
        raise UsageError(f"`{finding_id}` takes no answer.", finding.fix, guard="answer")
    if not reason.strip() or len(reason) > MAX_NOTE:
        fix = f"harness answer {finding_id} --reason 'Why'"
        raise UsageError(f"A reason holds 1 to {MAX_NOTE:,} characters.", fix, guard="answer")
    text = f"On {finding_id}: {reason.strip()}"
    record = Note(
        by=person.name(work.repo), kind="decision", text=text, finding=finding_id, gaps=finding.gaps
    )
    if work.task:
        records.write(work.repo, work.task, record)
    else:
        records.seal(work.repo, NO_TASK, record)


def settle_edits(work: Work, patterns: list[str], choice: Literal["keep", "land", "agent"]) -> list[str]:
    """Record the person's word on these files, or on all that wait for it. Gives their paths."""
    persons = work.persons
    claimed = {file.path: [file] for file in work.change.files if choice != "agent"} | persons.edits
    waiting = list(dict.fromkeys([*persons.waiting, *persons.unknown, *persons.entangled]))
    if choice == "land":  # also those from before the task began
        there = trees.diff(work.repo, work.change.base, work.work_tree)
        claimed = {file.path: [file] for file in there if file.path in persons.left_out} | claimed
    paths = _meant(patterns, list(claimed), waiting)
    edits = tuple(edit for path in paths for edit in claimed[path])
    records.seal(work.repo, work.task, Ownership(by=person.name(work.repo), edits=edits, choice=choice))
    events.log(work.repo, "human_edits_settled", task=work.task, status=choice, files_changed=paths[:200])
    return paths


def settle_edits_with_no_task(
    repo: Repo, edits: dict[str, list[edit_record.HandEdit]], patterns: list[str], *, are_theirs: bool
) -> list[str]:
    waiting = [path for path, own in edits.items() if not all(each.is_certain for each in own)]
    paths = _meant(patterns, list(edits), waiting)
    edit_record.settle(repo, paths, are_theirs=are_theirs)
    return paths


def _meant(patterns: list[str], edited: list[str], waiting: list[str]) -> list[str]:
    for pattern in patterns:
        if not any(_is_named(pattern, path) for path in edited):
            reason = f"The checkout has no such edit of `{pattern}`. {did_you_mean(pattern, edited)}"
            raise UsageError(reason.strip(), "harness status", guard="person")
    paths = [path for path in edited if any(_is_named(each, path) for each in patterns)] or waiting
    if not paths:
        raise UsageError("No edit waits for your word. Name the file.", "harness mine PATH", guard="person")
    return paths


def _is_named(pattern: str, path: str) -> bool:
    return pattern == path or globs.covers([pattern], path)


def lower_level(work: Work, level: str, reason: str) -> None:
    facts = work.raised_level.facts
    _add_waiver(
        work, Waiver(by=person.name(work.repo), finding="level", facts=facts, reason=reason, level=level)
    )


def _add_waiver(work: Work, waiver: Waiver) -> None:
    require_authority(work, f"harness waive {waiver.finding}")
    records.add(work.repo, work.task or NO_TASK, waiver)
    fields = {"finding": waiver.finding, "by": waiver.by, "reason": waiver.reason}
    events.log(work.repo, "human_waiver_given", task=work.task, **fields)


def halt(task: Task, record: Halt) -> Task:
    """Stop the task until a person resumes it or approves a revision."""
    (records.add if task.repo.writable else records.write)(task.repo, task.id, record)
    events.log(task.repo, "human_approval_required", task=task.id, status=record.state, reason=record.reason)
    return task.reloaded()


def resume(task: Task) -> Task:
    command = f"harness resume {task.id}"
    person.require_person(command)
    task.repo.require_writable(command)
    planning.lift_halts(task)
    events.log(task.repo, "human_resume_given", task=task.id)
    return task.reloaded()


def note(
    task: Task, kind: Literal["note", "decision", "blocker", "next", "resolved"], text: str, code: str = ""
) -> Note:
    planning.require_checked_out(task)
    if not text.strip() or len(text) > MAX_NOTE:
        raise UsageError(f"A note holds 1 to {MAX_NOTE:,} characters.", "harness note 'What to know'")
    record = Note(by=person.name(task.repo), kind=kind, text=text.strip(), code=code)
    records.write(task.repo, task.id, record)
    return record


def open_questions(work: Work) -> list[Finding]:
    """The findings that a person's yes would clear. Nobody is asked to accept unfinished work."""
    widens = work.revision and work.contract and work.revision.scope != work.contract.scope
    is_unfinished = work.of("agent") or (widens and not scope.strays(work))
    due = ("waive",) if is_unfinished else ("waive", "accept")
    return [each for each in work.of("person") if each.question in due and not each.stops]


def command_for_all(work: Work) -> str:
    """The command that answers all open questions at once; empty when they need only one anyway."""
    ways = {each.fix for each in open_questions(work)} | ({"approve"} if work.revision else set())
    return f"harness approve {work.task} --all" if work.task and len(ways) > 1 else ""


def refusal(work: Work, findings: list[Finding], **fields: object) -> Refusal:
    together = command_for_all(work) if open_questions(work) else ""
    return Refusal(
        findings, **({"id": work.task or None} | fields | ({"for_all": together} if together else {}))
    )


def answer_all(task: Task, work: Work, reason: str) -> Task:
    asked = open_questions(work)
    for finding in (each for each in asked if each.question == "waive"):
        waive(work, finding, reason)
    if any(each.question == "accept" for each in asked):
        accept(work, reason)
    return planning.approve(task) if work.revision else task.reloaded()
