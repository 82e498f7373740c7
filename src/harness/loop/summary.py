"""What a person comes back to: why the loop stopped, what it made and cost, and the way on."""

import shlex
from pathlib import Path

import msgspec
from msgspec.structs import replace

from harness import events, files
from harness.context import memory
from harness.done.finding import Finding, Refusal
from harness.errors import HarnessError
from harness.git import trees
from harness.loop import ledger
from harness.loop.context import Options, StoryRun
from harness.loop.ledger import WHOLE, Lesson
from harness.loop.rules import Spend
from harness.loop.stops import Stop
from harness.redaction import redact
from harness.tasks import loop_state, standing, status
from harness.tasks.finishing import Finished
from harness.tasks.loop_state import LastRun
from harness.tasks.task import Task


class Summary(msgspec.Struct, frozen=True, kw_only=True):
    """How a run ended. The fields are those of `harness run --json`."""

    id: str | None
    state: str | None
    stop_reason: str
    reason: str
    next: str
    exit_code: int
    next_by: str = "person"
    stage: str = ""
    run_id: str = events.RUN_ID
    question: str = ""
    spec: str = ""
    story: str = ""
    attempts: int = 0
    stories: dict[str, str] = {}
    findings: list[Finding] = []
    worktree: str = ""
    changed: list[str] = []
    diff: str = ""
    """A file with the task's whole diff."""
    checkpoint: str = ""
    resume: str = ""
    rollback: str = ""
    commit: str = ""
    seconds: float = 0
    tokens: int = 0
    cost: float | None = None
    """Null unless every session reported its own."""
    spend: str = ""
    lessons: list[str] = []
    """Each as the command that remembers it."""


def of_stop(task: Task | None, stop: Stop, options: Options, spent: Spend) -> Summary:
    resume = _resume_command(task, options) if task else ""
    finding = Finding(
        id=stop.name,
        guard="loop",
        reason=redact(f"{stop.reason} {stop.question}".strip()),
        fix=stop.fix or resume,
        failure_class="state" if stop.halts_as else "waiting",
        actor="person",
        detail=stop.detail,
    )
    return Summary(
        id=task.id if task else None,
        state=task.state if task else None,
        stage=task.state if task else "",
        spec=str(task.spec_path) if task else "",
        stop_reason=stop.name,
        reason=redact(stop.reason),
        question=stop.question,
        next=finding.fix,
        resume=resume,
        exit_code=stop.exit_code,
        findings=[finding] if stop.exit_code else [],
        seconds=round(spent.seconds, 1),
        tokens=spent.tokens,
        cost=spent.known_cost,
        spend=str(spent),
    )


def of_idle_task(task: Task, options: Options) -> Summary:
    """The summary of a task that no loop may work on, since it has ended or is not approved."""
    if task.state == "completed":
        stop = Stop("done", "It has already landed.", fix="harness list")
        return replace(of_stop(task, stop, options, Spend()), resume="")
    if task.ended:
        raise HarnessError(f"Task {task.id} is {task.state}.", "harness list", guard="plan-status")
    events.log(task.repo, "human_approval_required", task=task.id, approval_status="pending")
    stop = Stop("approval_required", "The spec waits for a person.", fix=status.step_for_spec(task).command)
    return of_stop(task, stop, options, ledger.read(task.repo, task.id).spent)


def of_run(run: StoryRun, stop: Stop) -> Summary:
    task, counters = run.task.reloaded(), run.ledger.counters
    stories = run.ledger.stories(task.contract)
    progress = run.ledger.progress(next((each for each in stories if each.id == counters.current), WHOLE))
    lessons = list(counters.lessons)
    if stop.halts_as == "blocked" and progress.failed:
        stop = replace(stop, detail=progress.feedback)
        # Not kept in the ledger: it no longer holds once the task goes on.
        text = f"`{task.contract.title}` stopped at {counters.current}: {stop.reason}"
        lessons.append(Lesson("discarded", text[:500]))
    if stop.name == "needs_person":
        run.log("human_approval_required", approval_status="pending", reason=stop.reason)
    change = standing.of(task.repo, task).change
    diff = Path(files.ignored_folder(run.repo.root, "logs"), "sessions", f"{task.id}.diff")
    files.write(diff, redact(trees.patch(task.repo, change)))
    return replace(
        of_stop(task, stop, run.options, counters.spent),
        story="" if stop.name == "done" else counters.current,
        attempts=counters.attempts,
        stories={
            each.id: "done" if run.ledger.progress(each).phase == "done" else "open" for each in stories
        },
        worktree=task.repo.root,
        changed=change.paths,
        diff=str(diff),
        checkpoint=counters.checkpoint,
        rollback=f"harness rollback {counters.checkpoint[:12]} --task {task.id} --yes",
        lessons=_remember_or_offer(run, lessons),
    )


def settled(run: StoryRun, result: Summary) -> Summary:
    """Records how the run ended, and gives the next step that `status` will give."""
    if result.stop_reason == "step":
        return replace(result, next_by="agent")
    if result.commit:
        return replace(result, stage="ready" if result.next else "completed")
    task = run.task.reloaded()
    work, counters = standing.of(task.repo, task, trees_needed=False), run.ledger.counters
    if result.stop_reason != "halted":  # that says nothing new
        story = next(
            (each for each in run.ledger.stories(task.contract) if each.id == counters.current), WHOLE
        )
        ended = LastRun(
            stop=result.stop_reason,
            reason=result.reason,
            fix=result.next,
            again=run.options.command(task.id),
            is_unattended=not run.options.in_session,
            code=work.change.code_id,
            feedback=redact(run.ledger.progress(story).feedback),
            results=run.results,
        )
        loop_state.keep_last_run(task, ended)
    step = status.next_step(task, work)
    if (
        run.options.in_session and result.exit_code and step.actor != "person" and work.of("person")
    ):  # a later story is not due
        return result
    findings = [replace(each, fix=step.command) if each.guard == "loop" else each for each in result.findings]
    return replace(result, stage=step.stage, next=step.command, next_by=step.actor, findings=findings)


def landed(result: Summary, done: Finished) -> Summary:
    reason = " ".join([f"It is on {done.branch} as {done.commit[:10]}.", *done.notices])
    step = "" if done.state == "completed" else f"harness ship {done.id}"
    return replace(delivered(result, done.state, reason), commit=done.commit, next=step)


def delivered(result: Summary, state: str, reason: str) -> Summary:
    return replace(result, state=state, reason=reason, next="", worktree="", spec="", resume="", rollback="")


def refused(result: Summary, error: HarnessError) -> Summary:
    finding = Finding(
        id=error.guard,
        guard=error.guard,
        reason=error.reason,
        fix=error.fix,
        failure_class="state",
        actor="person",
    )
    return replace(
        result,
        stop_reason="refused",
        exit_code=error.exit_code,
        reason=error.reason,
        next=error.fix,
        findings=error.findings if isinstance(error, Refusal) else [finding],
    )


def log(run: StoryRun, result: Summary) -> None:
    if result.stop_reason != "step":
        run.log(
            "loop_stopped",
            status=result.state,
            story=result.story or None,
            stop_reason=result.stop_reason,
            reason=result.reason,
            attempts=result.attempts,
            seconds=result.seconds,
            files_changed=result.changed[:200],
            token_estimate=result.tokens,
            cost_estimate=result.cost,
        )


def _resume_command(task: Task, options: Options) -> str:
    again = options.command(task.id)
    if not task.halt:
        return again
    return f"harness resume {task.id} && {again}" if options.in_session else f"{again} --resume"


def _remember_or_offer(run: StoryRun, lessons: list[Lesson]) -> list[str]:
    if not run.options.remember:
        return [shlex.join(["harness", "memory", "add", "--kind", it.kind, "--", it.text]) for it in lessons]
    memory.add_all(run.task.repo, [msgspec.convert(it, memory.Note, from_attributes=True) for it in lessons])
    return []
