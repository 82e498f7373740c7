"""One task from its approval to its end."""

from collections.abc import Callable

from harness import trees
from harness.errors import HarnessError, WaitingError
from harness.gates.finding import Refusal
from harness.gates.levels import planned_level
from harness.git import Repo
from harness.loop import account, checking, lanes, ledger, stories
from harness.loop.account import Account
from harness.loop.crew import Crew, Options
from harness.loop.desk import Desk, reaches_private
from harness.loop.ledger import WHOLE
from harness.loop.rules import Turn
from harness.loop.stops import Stop, Stopped
from harness.tasks import assessment, decisions, finishing, person, starting
from harness.tasks.records import Halt
from harness.tasks.spec import Story
from harness.tasks.task import Task


def run_task(
    repo: Repo, task: Task, options: Options, prelude: Callable[[Desk], None] | None = None
) -> Account:
    """Take a task as far as the limits allow. `prelude` sees the desk of the story that is due first."""
    repo.require_writable("harness next" if options.in_session else f"harness run {task.id}")
    if task.ended or not task.approved_here:
        return account.of_idle(task)
    with ledger.held(repo, task.id) as book:
        crew = Crew(Repo.at(repo.main_root), task.target.config, book, options)
        level = planned_level(task.contract.level, task.contract.size)
        crew.fields |= {"task": task.id, "spec": f"{trees.TASKS}/{task.id}/spec.md", "risk_level": level}
        crew.fields["approval_status"] = "approved"
        private = reaches_private(task.repo, crew.config, task.contract)
        if not options.in_session:  # a wrong agent is refused before anything is made or counted
            _desk(crew, task, WHOLE, private).choose("implementer", level)
        with lanes.WORKTREES:
            task = starting.start(repo, task, in_worktree=not options.in_session)
        if task.halt and not options.in_session and not person.agent_mark():
            task = decisions.resume(task)
        work = assessment.assess(task.repo, task)
        book.take_up(task, work.change.base)
        if not book.counters.handed_out:
            crew.log("loop_started", status=task.state)
        stop = _to_the_end(crew, task, private, prelude)
        if state := stop.halts_as:
            stop = account.with_way_out(task, stop)
            reason = f"{stop.name}: {stop.reason}"
            halt = Halt(by="harness", state=state, reason=reason, question=stop.question, fix=stop.fix)
            decisions.halt(task, halt)
        result = account.of_run(crew, task.reloaded(), stop)
        if stop.name == "done" and options.finish:
            result = _finished(crew, task, result)
        account.log(crew, result)
        return result


def _to_the_end(crew: Crew, task: Task, private: bool, prelude: Callable[[Desk], None] | None) -> Stop:
    if task.halt:
        return Stop(
            "halted", task.halt.reason, task.halt.question, task.halt.fix or f"harness resume {task.id}"
        )
    contract = task.contract
    try:
        lanes.clear(_desk(crew, task, WHOLE, private), stories.planned(contract, crew))
        while True:
            left = stories.unfinished(contract, crew)
            if not left:
                stories.open_whole(contract, crew)
            due = stories.ready(left, crew)[: None if crew.options.jobs > 1 else 1] or [WHOLE]
            desks = [_desk(crew, task, story, private, is_last=len(left) == 1) for story in due]
            if prelude:
                prelude(desks[0])
                prelude = None
            for desk in lanes.work_on(desks) if _may_split(desks) else desks[:1]:
                desk = _desk(crew, task, desk.story, private, is_last=desk.is_last)
                crew.fields["story"] = desk.story.id
                stories.work_on(desk)
                if desk.turn.phase == "keep":
                    stories.keep(desk)
                    if desk.is_whole:
                        return _verdict(task)
    except Stopped as stopped:
        return stopped.stop
    except KeyboardInterrupt:
        return Stop("interrupted", "It was interrupted. No agent is left running.")
    except WaitingError as error:
        return Stop("needs_person", error.reason, fix=error.fix)


def _desk(crew: Crew, task: Task, story: Story, private: bool, is_last: bool = False) -> Desk:
    counters = crew.ledger.counters
    base = counters.fork if story is WHOLE else counters.checkpoint
    return Desk(
        crew=crew,
        task=task,
        story=story,
        base=base,
        unreviewed_from=counters.reviewed,
        private=private,
        is_last=is_last,
    )


def _may_split(desks: list[Desk]) -> bool:
    """Work that is already in the task's worktree is completed there first."""
    first = desks[0]
    if len(desks) < 2 or first.turn.phase != Turn().phase:
        return False
    return not trees.compare(first.task.repo, first.base, trees.snapshot(first.task.repo)).files


def _verdict(task: Task) -> Stop:
    """Whatever the loop believes, the work is done only if the core finds nothing missing."""
    work = assessment.check(task.repo, task.reloaded())
    if left := work.of("person") or work.findings:
        return checking.waiting_for(task, left[0])
    return Stop("done", "The checks pass and the reviews are recorded.", fix=f"harness finish {task.id}")


def _finished(crew: Crew, task: Task, result: Account) -> Account:
    try:
        with lanes.WORKTREES:
            done = finishing.finish(task.repo, task.id, report=crew.options.report)
    except HarnessError as error:
        return account.refused(result, error.findings if isinstance(error, Refusal) else [], error)
    return account.landed(result, done)
