"""What a person comes back to: why the loop stopped, what it made and cost, and the way on."""

import shlex
from pathlib import Path

import msgspec
from msgspec.structs import replace

from harness import events, files, trees
from harness.context import memory
from harness.errors import HarnessError
from harness.gates.finding import Finding, Refusal, describe
from harness.loop import ledger, stories
from harness.loop.crew import Crew
from harness.loop.ledger import WHOLE, Lesson
from harness.loop.options import Options
from harness.loop.rules import Spend
from harness.loop.stops import Stop
from harness.redaction import redact
from harness.tasks import assessment, status
from harness.tasks.finishing import Finished
from harness.tasks.task import Task
from harness.wording import counted, some


class Account(msgspec.Struct, frozen=True, kw_only=True):
    id: str | None
    state: str | None
    stop_reason: str
    reason: str
    next: str
    exit_code: int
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


def of_stop(task: Task | None, stop: Stop, spent: Spend, options: Options | None = None) -> Account:
    resume = _resuming(task, options or Options()) if task else ""
    finding = Finding(
        id=stop.name,
        guard="loop",
        reason=redact(f"{stop.reason} {stop.question}".strip()),
        fix=stop.fix or resume,
        failure_class="state" if stop.halts_as else "waiting",
        actor="person",
        detail=stop.detail,
    )
    return Account(
        id=task.id if task else None,
        state=task.state if task else None,
        spec=str(task.spec_path) if task else "",
        stop_reason=stop.name,
        reason=redact(stop.reason),
        question=stop.question,
        next=finding.fix,
        resume=resume,
        exit_code=stop.exit_code,
        findings=[finding] * bool(stop.exit_code),
        seconds=round(spent.seconds, 1),
        tokens=spent.tokens,
        cost=spent.known_cost,
        spend=spend(spent),
    )


def _resuming(task: Task, options: Options) -> str:
    if task.halt and options.in_session:
        return f"harness resume {task.id} && {options.command(task.id)}"
    return options.command(task.id) + " --resume" * bool(task.halt)


def of_idle(task: Task, options: Options) -> Account:
    """For a task that no loop may work on."""
    if task.state == "completed":
        return replace(
            of_stop(task, Stop("done", "It has already landed.", fix="harness list"), Spend()), resume=""
        )
    if task.ended:
        raise HarnessError(f"Task {task.id} is {task.state}.", "harness list", guard="plan-status")
    events.log(task.repo, "human_approval_required", task=task.id, approval_status="pending")
    stop = Stop("approval_required", "The spec waits for a person.", fix=status.towards_approval(task)[0])
    return of_stop(task, stop, ledger.Ledger(ledger.location(task.repo, task.id)).counters.spent, options)


def of_run(crew: Crew, task: Task, stop: Stop) -> Account:
    counters, repo = crew.ledger.counters, task.repo
    planned, story_id = stories.planned(task.contract, crew), counters.current
    turn = crew.ledger.turn(next((story for story in planned if story.id == story_id), WHOLE))
    if stop.halts_as == "blocked" and turn.failed:
        stop = replace(stop, detail=turn.feedback)
        crew.ledger.learn("discarded", f"`{task.contract.title}` stopped at {story_id}: {stop.reason}")
    if stop.name == "needs_person":
        crew.log("human_approval_required", approval_status="pending", reason=stop.reason)
    change = assessment.assess(repo, task).change
    diff = Path(files.ignored_folder(crew.repo.root, "logs"), "sessions", f"{task.id}.diff")
    files.write(diff, redact(trees.patch(repo, change)))
    if crew.options.remember:
        memory.add_all(
            repo, [msgspec.convert(each, memory.Note, from_attributes=True) for each in counters.lessons]
        )
    return replace(
        of_stop(task, stop, counters.spent, crew.options),
        story=story_id if stop.name != "done" else "",
        attempts=counters.attempts,
        stories={
            story.id: "done" if crew.ledger.turn(story).phase == "done" else "open" for story in planned
        },
        worktree=repo.root,
        changed=change.paths,
        diff=str(diff),
        checkpoint=counters.checkpoint,
        rollback=f"harness rollback {counters.checkpoint[:12]} --task {task.id} --yes",
        lessons=[] if crew.options.remember else list(map(_remembering, counters.lessons)),
    )


def with_way_out(crew: Crew, task: Task, stop: Stop) -> Stop:
    if stop.halts_as != "reopen_required":
        return replace(stop, fix=stop.fix or f"harness resume {task.id}")
    from harness.interview.opening import reopen_command

    redesign = stop.name == "design_gap" and crew.ledger.counters.guidance
    return replace(stop, fix=reopen_command(task.id, "architect" if redesign else "feature"))


def landed(result: Account, done: Finished) -> Account:
    reason = " ".join([f"It is on {done.branch} as {done.commit[:10]}.", *done.notices])
    step = "" if done.state == "completed" else f"harness ship {done.id}"
    return replace(delivered(result, done.state, reason), commit=done.commit, next=step)


def delivered(result: Account, state: str, reason: str) -> Account:
    return replace(result, state=state, reason=reason, next="", worktree="", spec="", resume="", rollback="")


def refused(result: Account, error: HarnessError) -> Account:
    own = Finding(
        id=error.guard,
        guard=error.guard,
        reason=error.reason,
        fix=error.fix,
        failure_class="state",
        actor="person",
    )
    findings = error.findings if isinstance(error, Refusal) else [own]
    changes = {"reason": error.reason, "next": error.fix, "findings": findings}
    return replace(result, stop_reason="refused", exit_code=error.exit_code, **changes)


def log(crew: Crew, result: Account) -> None:
    if result.stop_reason != "step":
        crew.log(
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


def spend(spent: Spend) -> str:
    cost = f"${spent.cost:.2f}" if spent.priced else "cost unknown"
    at_least = "at least " * (0 < spent.priced < spent.sessions)
    sessions = counted(spent.sessions, "session")
    return f"{sessions}, {spent.seconds:.0f} s, {spent.tokens:,} tokens, {at_least}{cost}"


def lines(result: Account) -> list[str]:
    where = f" at {result.story}" if result.story else ""
    head = "Done" if result.stop_reason == "done" else f"Stopped{where} ({result.stop_reason})"
    done = list(result.stories.values()).count("done")
    failed = bool(result.exit_code)
    step = result.resume if result.next == f"harness resume {result.id}" else result.next
    rows = {
        "Question": result.question,
        "Task": result.id and f"{result.id} ({result.state})",
        "Stories": result.stories
        and f"{done} of {len(result.stories)} done, in {counted(result.attempts, 'attempt')}",
        "Spent": result.seconds and result.spend,
        "Changed": result.changed and f"{some(result.changed, 6)} (diff: {result.diff})",
        "Worktree": result.worktree,
        "Last good checkpoint": failed and result.checkpoint[:12],
        "Roll back": failed and result.rollback,
        "Worth remembering": "".join(f"\n  {lesson}" for lesson in result.lessons),
        "Next": step,
        "Then": failed and result.resume != step and result.resume,
    }
    details = [describe(each) if each.guard != "loop" else each.detail for each in result.findings]
    facts = [f"{name}: {value}".replace(": \n", ":\n", 1) for name, value in rows.items() if value]
    return [f"{head}: {result.reason}", *filter(None, details), *facts]


def _remembering(lesson: Lesson) -> str:
    return shlex.join(["harness", "memory", "add", "--kind", lesson.kind, "--", lesson.text])
