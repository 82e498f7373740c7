"""`status`: where a task stands, who moves it on and with which command. Every view of a task asks here."""

from contextlib import suppress

import msgspec

from harness import cache
from harness.bookkeeping import TASKS
from harness.checks import reviews
from harness.checks.approval import READS_DIFFERENTLY
from harness.done.finding import Finding
from harness.done.records import Note
from harness.done.work import Work
from harness.errors import HarnessError
from harness.git.repo import Repo
from harness.spec import lint, parsing
from harness.tasks import decisions, lookup, loop_state, standing
from harness.tasks.loop_state import LastRun
from harness.tasks.task import Task, read_ahead
from harness.wording import some

PLAN = 'harness plan "What the change does" --scope GLOB --check COMMAND'


class ListedTask(msgspec.Struct, frozen=True, kw_only=True):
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
    tasks: list[ListedTask] = []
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
        status.stories = str(loop_state.stories_of(task))
    if task.running and not task.ref:
        work = work or standing.of(task.repo, task, trees_needed=False)
        status.branch, status.worktree = task.repo.branch, task.repo.root
        status.level, status.changed = work.level.name, work.change.paths
        status.findings, status.notices = work.findings, work.notices + work.left_out + work.unproved
        if reviews.only_an_agent_lacks(work):
            status.notices.append("You can finish this, but an agent first needs a review: harness review")
        status.notes = current_notes(task.notes, work.change.code_id)
    elif task.state == "draft":
        status.notices = [gap.problem for gap in lint.gaps(contract, task.id)]
    if task.reads_differently:
        status.notices = [READS_DIFFERENTLY, *_spec_mistakes(task), *status.notices]
    step = next_step(task, work)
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
    """A notice for a command that ran with no task, so that its success is not taken for a task's."""
    tasks = lookup.open_tasks(repo)
    if not tasks:
        return []
    return [f"This was not a check of {some([task.id for task in tasks])}. See: harness status {tasks[0].id}"]


def summaries_of(tasks: list[Task]) -> list[ListedTask]:
    """A row for each task, with those that wait for a person first."""
    return sorted(map(summary, tasks), key=lambda each: each.next_by != "person")


def summary(task: Task) -> ListedTask:
    try:
        title, state, step = task.contract.title, task.state, next_step(task)
    except HarnessError as error:  # one broken spec must not hide the other tasks
        title, state, step = error.reason, "draft", step_for_error(error)
    return ListedTask(
        id=task.id,
        title=title,
        state=state,
        next=step.command,
        next_by=step.actor,
        stage=step.stage,
        waits_for=step.reason,
        worktree=task.repo.root if task.running and not task.ref else "",
    )


class Step(msgspec.Struct, frozen=True):
    stage: str
    """The task's state, but for one that is running: also `waiting`, `paused`, `ready` or `in review`."""
    command: str
    actor: str = "agent"
    reason: str = ""
    """Why it waits for a person."""


def step_for_error(error: HarnessError) -> Step:
    return Step("unreadable", error.fix, "person", error.reason)


def ended_summaries(repo: Repo) -> list[ListedTask]:
    """An ended task never changes, so each is read once."""
    known = cache.load(repo, "tasks", "ended", dict[str, ListedTask]) or {}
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
    """The notes, less the resolved blockers and any next step that the code has moved past."""
    resolved = max((note.at for note in notes if note.kind == "resolved"), default="")
    newest_step = max((note.at for note in notes if note.kind == "next"), default="")
    return [
        note
        for note in notes
        if (note.kind != "blocker" or note.at > resolved)
        and (note.kind != "next" or (note.at == newest_step and (not code_id or note.code in ("", code_id))))
    ]


def next_step(task: Task, work: Work | None = None) -> Step:
    state, is_here = task.state, task.running and not task.ref
    if task.ended:
        return Step(state, f"harness finish {task.id}" if task.repo.branch == task.branch else PLAN)
    if state == "draft" or (not task.ref and (task.revision or task.reads_differently)):
        return step_for_spec(task, work)
    last = loop_state.last_run(task)
    if halt := task.halt:
        command = halt.fix or f"harness resume {task.id}"
        if last and last.is_unattended and command == f"harness resume {task.id}":
            command = f"{last.again} --resume"  # it also starts the loop again
        return Step(state, command, "person", f"{halt.reason} {halt.question}".strip())
    if task.ref and task.receipt and task.ref.startswith("refs/remotes/"):
        return _in_review(task)
    if not is_here:
        return Step(state, f"harness start {task.id}")
    work = work or standing.of(task.repo, task, trees_needed=False)
    if work.finished_diff == work.change.diff_id and not work.stopped and _is_pushed(task):
        return _in_review(task)
    step = step_for_work(work)
    if (
        step.stage == "running"
        and not (last and last.is_unattended)
        and loop_state.stories_of(task).handed_out
    ):
        step = Step(state, f"harness next {task.id}")
    if last and last.is_unattended and last.code == work.change.code_id and not work.stopped:
        return _after_a_run(task, last, step)
    return step


def step_for_work(work: Work) -> Step:
    """The next step for a change that is checked out, with a task or without."""
    if work.findings:
        first = work.findings[0]
        if first.actor != "person":
            return Step("running", first.fix)
        reason = " ".join(each.reason for each in work.of("person"))
        return Step("waiting", decisions.command_for_all(work) or first.fix, "person", reason)
    if not work.change.files:
        return Step("running", work.aim("harness check"))
    if not work.task:
        # No `finish` will follow to run the tests that were left out.
        if any(result.tests_spared for result in work.results):
            return Step("ready", "harness check --full")
        return Step("ready", "" if work.change.tree == work.repo.tree_id("HEAD") else "git commit")
    return Step(
        "ready", work.aim(f"harness {'ship' if work.finished_diff == work.change.diff_id else 'finish'}")
    )


def step_for_spec(task: Task, work: Work | None = None) -> Step:
    """The next step for a draft or a revision."""
    stage = task.state
    if task.reads_differently and _spec_mistakes(task):
        return Step(stage, f"Edit {TASKS}/{task.id}/spec.md.")
    if gap := next((gap for gap in lint.gaps(task.draft, task.id) if gap.blocks), None):
        return Step(stage, gap.fix)
    command, reason = f"harness approve {task.id}", f"The {'revision' if task.approved_here else 'spec'}"
    reason = READS_DIFFERENTLY if task.reads_differently else f"{reason} waits for approval."
    if stage == "running" and task.approved_here:
        work = work or standing.of(task.repo, task, trees_needed=False)
        command = decisions.command_for_all(work) or command
        reason = " ".join([reason, *(each.reason for each in decisions.open_questions(work))])
    return Step("waiting" if stage == "running" else stage, command, "person", reason)


def _spec_mistakes(task: Task) -> list[str]:
    mistake = parsing.read(task.text)[1]
    return [f"{TASKS}/{task.id}/{mistake.reason}"] if mistake else []


def _after_a_run(task: Task, last: LastRun, step: Step) -> Step:
    """No agent is at work on what a loop has left, so each next step is a person's."""
    is_answered = any(record.at > last.at for record in task.sealed)
    if step.stage == "waiting":
        return step
    if last.stop != "done" and not is_answered:
        return Step("waiting" if last.stop == "needs_person" else "paused", last.fix, "person", last.reason)
    if step.stage == "ready":
        return Step("ready", step.command, "person", "The work is ready to land.")
    return Step("paused", last.again, "person", "The run can go on.")


def _is_pushed(task: Task) -> bool:
    return (
        task.repo.commit_id(f"refs/remotes/{task.trunk.config.team.remote}/{task.branch}") == task.repo.head
    )


def _in_review(task: Task) -> Step:
    reason = "Its pull request waits for a merge. After that, the command tidies up."
    return Step("in review", f"harness ship {task.id}", "person", reason)
