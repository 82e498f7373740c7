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
from harness.globs import shell_word
from harness.spec import lint, parsing
from harness.tasks import lookup, standing
from harness.tasks.task import Task, read_ahead
from harness.wording import some

PLAN = 'harness plan "What the change does" --scope GLOB --check COMMAND'


class Summary(msgspec.Struct, frozen=True, kw_only=True):
    id: str
    title: str
    state: str
    next: str
    worktree: str = ""


class Status(msgspec.Struct, kw_only=True):
    id: str | None = None
    title: str = ""
    state: str | None = None
    level: str | None = None
    next: str = PLAN
    next_by: str = "agent"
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
        notes=_current_notes(task.notes, ""),
    )
    status.next, status.next_by = _next_without_checking(task)
    if task.running and not task.ref:
        work = work or standing.of(task.repo, task, trees_needed=False)
        status.branch, status.worktree = task.repo.branch, task.repo.root
        status.level, status.changed = work.level.name, work.change.paths
        status.findings, status.notices = work.findings, work.notices + work.left_out + work.unproved
        status.notes = _current_notes(task.notes, work.change.code_id)
        status.next, status.next_by = next_step(work)
    elif task.state == "draft":
        status.notices = [gap.problem for gap in lint.gaps(contract, task.id)]
    if task.reads_differently:
        status.notices = [READS_DIFFERENTLY, *_mistakes(task), *status.notices]
    if not task.ended and not task.ref and (task.revision or task.reads_differently):
        status.next, status.next_by = towards_approval(task)
    return status


def without_task(repo: Repo, tasks: list[Task]) -> Status:
    summaries = [summary(repo, task) for task in tasks]
    state = Status(tasks=summaries, next="harness status ID" if tasks else PLAN)
    if len(tasks) == 1:
        state.next = summaries[0].next
        with suppress(HarnessError):  # the summary names what is broken
            only = of_task(tasks[0])
            if only.next_by == "person" or not any(each.actor == "agent" for each in only.findings):
                state.next, state.next_by = only.next, only.next_by
    advice = "is not read as a task. Rename it, with only letters, digits and hyphens."
    state.notices = [f"{TASKS}/{name} {advice}" for name in lookup.misnamed(repo)]
    return state


def passed_over(repo: Repo) -> list[str]:
    """For a command that ran with no task, so that its success is not taken for a task's."""
    tasks = lookup.open_tasks(repo)
    if not tasks:
        return []
    return [f"This was not a check of {some([task.id for task in tasks])}. See: harness status {tasks[0].id}"]


def summary(repo: Repo, task: Task) -> Summary:
    try:
        title, step = task.contract.title, _next_without_checking(task)[0]
        state = task.state
    except HarnessError as error:  # one broken spec must not hide the other tasks
        title, state, step = error.reason, "draft", error.fix
    folder = task.repo.root if task.running and not task.ref else ""
    if folder and folder != repo.root and step == "harness check":
        step = f"cd {shell_word(folder)}"
    return Summary(id=task.id, title=title, state=state, next=step, worktree=folder)


def ended_summaries(repo: Repo) -> list[Summary]:
    """An ended task never changes, so each is read once."""
    known = cache.load(repo, "tasks", "ended", dict[str, Summary]) or {}
    tasks = lookup.ended_tasks(repo)
    if unread := [task for task in tasks if task.id not in known]:
        read_ahead(unread)
        known |= {task.id: msgspec.structs.replace(summary(repo, task), next="") for task in unread}
        with suppress(OSError):
            cache.store(repo, "tasks", "ended", known)
    return [known[task.id] for task in tasks]


def next_step(work: Work) -> tuple[str, str]:
    """The command, and who runs it."""
    if work.findings:
        return work.findings[0].fix, work.findings[0].actor.replace("reviewer", "agent")
    if not work.change.files:
        return work.aim("harness check"), "agent"
    if not work.task:
        # No `finish` will follow to run the tests that were left out.
        is_partial = any(result.tests_spared for result in work.results)
        return "harness check --full" if is_partial else "git commit", "agent"
    return work.aim(
        "harness ship" if work.finished_diff == work.change.diff_id else "harness finish"
    ), "agent"


def _next_without_checking(task: Task) -> tuple[str, str]:
    if task.ended:
        return (f"harness finish {task.id}" if task.repo.branch == task.branch else PLAN), "agent"
    if task.state == "draft" or (not task.ref and (task.revision or task.reads_differently)):
        return towards_approval(task)
    if task.halt:
        return task.halt.fix or f"harness resume {task.id}", "person"
    return "harness check" if task.running and not task.ref else f"harness start {task.id}", "agent"


def _mistakes(task: Task) -> list[str]:
    mistake = parsing.read(task.text)[1]
    return [f"{TASKS}/{task.id}/{mistake.reason}"] if mistake else []


def towards_approval(task: Task) -> tuple[str, str]:
    if task.reads_differently and _mistakes(task):
        return f"Edit {TASKS}/{task.id}/spec.md.", "agent"
    gap = next((gap for gap in lint.gaps(task.draft, task.id) if gap.blocks), None)
    return (gap.fix, "agent") if gap else (f"harness approve {task.id}", "person")


def _approver(task: Task) -> str:
    if task.ended and task.receipt:
        return task.receipt.approved_by
    if task.approval is None or task.reads_differently:
        return ""
    return task.approval.by + ("" if task.approved_here else " (recorded, not verified)")


def _current_notes(notes: list[Note], code_id: str) -> list[Note]:
    """Without blockers that were resolved, and without a next step that the code has moved past."""
    resolved = max((note.at for note in notes if note.kind == "resolved"), default="")
    newest_step = max((note.at for note in notes if note.kind == "next"), default="")
    return [
        note
        for note in notes
        if (note.kind != "blocker" or note.at > resolved)
        and (note.kind != "next" or (note.at == newest_step and (not code_id or note.code in ("", code_id))))
    ]
