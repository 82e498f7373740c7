"""Where a task stands and what comes next, computed afresh each time."""

from contextlib import suppress

import msgspec

from harness import cache
from harness.bookkeeping import TASKS
from harness.checks.approval import READS_DIFFERENTLY
from harness.done.finding import Finding
from harness.done.records import Note
from harness.done.work import Work
from harness.errors import HarnessError
from harness.git.repo import Repo
from harness.spec import lint
from harness.tasks import lookup, next_step, standing, stories
from harness.tasks.next_step import PLAN, Step
from harness.tasks.task import Task, read_ahead
from harness.wording import some


class Summary(msgspec.Struct, frozen=True, kw_only=True):
    id: str
    title: str
    state: str
    next: str
    next_by: str = "agent"
    stage: str = ""
    waits_for: str = ""
    worktree: str = ""


class Status(msgspec.Struct, kw_only=True):
    id: str | None = None
    title: str = ""
    state: str | None = None
    level: str | None = None
    next: str = PLAN
    next_by: str = "agent"
    stage: str = ""
    waits_for: str = ""
    stories: str = ""
    goal: str = ""
    scope: tuple[str, ...] = ()
    branch: str = ""
    worktree: str = ""
    approved_by: str = ""
    changed: list[str] = []
    findings: list[Finding] = []
    notices: list[str] = []
    notes: list[Note] = []
    tasks: list[Summary] = []
    """The open tasks, when this checkout has none of its own."""


def of_task(task: Task, work: Work | None = None) -> Status:
    contract = task.contract
    status = Status(
        id=task.id,
        title=contract.title,
        state=task.state,
        level=(task.receipt and task.receipt.level) or contract.planned_level,
        goal=contract.goal,
        scope=contract.scope,
        approved_by=_approver(task),
        notes=current_notes(task.notes, ""),
    )
    if len(contract.stories) > 1 and not task.ended:
        status.stories = str(stories.of(task))
    if task.running and not task.ref:
        work = work or standing.of(task.repo, task, trees_needed=False)
        status.branch, status.worktree = task.repo.branch, task.repo.root
        status.level, status.changed = work.level.name, work.change.paths
        status.findings, status.notices = work.findings, work.notices + work.left_out + work.unproved
        status.notes = current_notes(task.notes, work.change.code_id)
    elif task.state == "draft":
        status.notices = [gap.problem for gap in lint.gaps(contract, task.id)]
    if task.reads_differently:
        status.notices = [READS_DIFFERENTLY, *next_step.mistakes(task), *status.notices]
    step = next_step.of(task, work)
    status.next, status.next_by, status.stage, status.waits_for = (
        step.command,
        step.actor,
        step.stage,
        step.reason,
    )
    return status


def without_task(repo: Repo, tasks: list[Task]) -> Status:
    summaries = summaries_of(tasks)
    state = Status(tasks=summaries, next="harness status ID" if tasks else PLAN)
    if len(tasks) == 1 or (tasks and summaries[0].next_by == "person"):
        state.next, state.next_by = summaries[0].next, summaries[0].next_by
    advice = "is not read as a task. Rename it, with only letters, digits and hyphens."
    state.notices = [f"{TASKS}/{name} {advice}" for name in lookup.misnamed(repo)]
    return state


def passed_over(repo: Repo) -> list[str]:
    """For a command that ran with no task, so that its success is not taken for a task's."""
    tasks = lookup.open_tasks(repo)
    if not tasks:
        return []
    return [f"This was not a check of {some([task.id for task in tasks])}. See: harness status {tasks[0].id}"]


def summaries_of(tasks: list[Task]) -> list[Summary]:
    """Those that wait for a person come first."""
    return sorted(map(summary, tasks), key=lambda each: each.next_by != "person")


def summary(task: Task) -> Summary:
    try:
        title, state, step = task.contract.title, task.state, next_step.of(task)
    except HarnessError as error:  # one broken spec must not hide the other tasks
        title, state, step = error.reason, "draft", of_error(error)
    return Summary(
        id=task.id,
        title=title,
        state=state,
        next=step.command,
        next_by=step.actor,
        stage=step.stage,
        waits_for=step.reason,
        worktree=task.repo.root if task.running and not task.ref else "",
    )


def of_error(error: HarnessError) -> Step:
    return Step("unreadable", error.fix, "person", error.reason)


def ended_summaries(repo: Repo) -> list[Summary]:
    """An ended task never changes, so each is read once."""
    known = cache.load(repo, "tasks", "ended", dict[str, Summary]) or {}
    tasks = lookup.ended_tasks(repo)
    if unread := [task for task in tasks if task.id not in known]:
        read_ahead(unread)
        known |= {task.id: msgspec.structs.replace(summary(task), next="") for task in unread}
        with suppress(OSError):
            cache.store(repo, "tasks", "ended", known)
    return [known[task.id] for task in tasks]


def _approver(task: Task) -> str:
    if task.ended and task.receipt:
        return task.receipt.approved_by
    if task.approval is None or task.reads_differently:
        return ""
    return task.approval.by + ("" if task.approved_here else " (recorded, not verified)")


def current_notes(notes: list[Note], code_id: str) -> list[Note]:
    """Without blockers that were resolved, and without a next step that the code has moved past."""
    resolved = max((note.at for note in notes if note.kind == "resolved"), default="")
    newest_step = max((note.at for note in notes if note.kind == "next"), default="")
    return [
        note
        for note in notes
        if (note.kind != "blocker" or note.at > resolved)
        and (note.kind != "next" or (note.at == newest_step and (not code_id or note.code in ("", code_id))))
    ]
