"""One task from its approval to its end: which story comes next, and what a stop does to the task."""

from collections.abc import Callable

from harness import trees
from harness.errors import HarnessError
from harness.gates.levels import planned_level
from harness.git import Repo
from harness.interview import active
from harness.loop import account, checking, lanes, ledger, stories
from harness.loop.account import Account
from harness.loop.crew import Crew
from harness.loop.desk import Desk, reaches_private
from harness.loop.ledger import WHOLE
from harness.loop.options import Options
from harness.loop.stops import Stop, Stopped
from harness.tasks import assessment, decisions, finishing, starting
from harness.tasks.records import Halt
from harness.tasks.task import Task

Prelude = Callable[[Desk], None]


def run_task(repo: Repo, task: Task, options: Options, prelude: Prelude = lambda desk: None) -> Account:
    """Take a task as far as the limits allow. `prelude` first sees the story that is due."""
    repo.require_writable(options.command(task.id))
    if task.ended or not task.approved_here:
        return account.of_idle(task, options)
    with ledger.held(repo, task.id) as book:
        whole = _begin(repo, task, Crew(Repo.at(repo.main_root), task.target.config, book, options))
        crew, task = whole.crew, whole.task
        try:
            result = _stopped(whole, _to_the_end(whole, prelude))
            if result.stop_reason == "done" and options.finish:
                with lanes.WORKTREES:
                    done = finishing.finish(task.repo, task.id, report=options.report)
                result = account.landed(result, done)
        except HarnessError as error:
            result = account.refused(account.of_run(crew, task, Stop("refused", "")), error)
        account.log(crew, result)
        return result


def _begin(repo: Repo, task: Task, crew: Crew) -> Desk:
    options, level = crew.options, planned_level(task.contract.level, task.contract.size)
    crew.fields |= {"task": task.id, "spec": f"{trees.TASKS}/{task.id}/spec.md"}
    crew.fields |= {"risk_level": level, "approval_status": "approved"}
    whole = Desk(crew=crew, task=task, private=reaches_private(task.repo, crew.config, task.contract))
    if not options.in_session:  # a wrong agent is refused before anything is made or counted
        whole.choose("implementer", level)
    with lanes.WORKTREES:
        whole.task = starting.start(repo, task, in_worktree=not options.in_session)
    halt = whole.task.halt
    if halt and (options.resumes or (options.retries_timeout and halt.reason.startswith("agent_timeout:"))):
        whole.task = decisions.resume(whole.task)
    fork = assessment.assess(whole.task.repo, whole.task).change.base
    crew.ledger.take_up(whole.task, fork, active.guidance(crew.repo))
    if not options.in_session:
        crew.ledger.counters.handed_out = 0
    if not crew.ledger.counters.handed_out:
        crew.log("loop_started", status=whole.task.state)
    return whole.for_story(WHOLE)


def _to_the_end(whole: Desk, prelude: Prelude) -> Stop:
    crew, task, contract = whole.crew, whole.task, whole.task.contract
    if halt := task.halt:
        return Stop("halted", halt.reason, halt.question, halt.fix or f"harness resume {task.id}")
    try:
        lanes.clear(whole, stories.planned(contract, crew))
        prelude(whole.for_story(stories.due(contract, crew)[0]))
        while True:
            due = stories.due(contract, crew)
            for story in lanes.work_on(whole, due) if lanes.may_split(whole, due) else due[:1]:
                crew.ledger.attend(story)
                desk = whole.for_story(story, is_last=len(stories.unfinished(contract, crew)) == 1)
                if stories.work_on(desk):
                    stories.keep(desk)
                    if story is WHOLE:
                        return _verdict(task)
    except Stopped as stopped:
        return stopped.stop
    except KeyboardInterrupt:
        return Stop("interrupted", "It was interrupted. No agent is left running.")


def _verdict(task: Task) -> Stop:
    """Whatever the loop believes, the work is done only if the core finds nothing missing."""
    work = assessment.check(task.repo, task.reloaded())
    if left := work.of("person") or work.findings:
        return checking.waiting_for(task, left[0])
    return Stop("done", "Nothing is missing.", fix=f"harness finish {task.id}")


def _stopped(whole: Desk, stop: Stop) -> Account:
    task = whole.task
    if state := stop.halts_as:
        stop = account.with_way_out(whole.crew, task, stop)
        reason = f"{stop.name}: {stop.reason}"
        decisions.halt(
            task, Halt(by="harness", state=state, reason=reason, question=stop.question, fix=stop.fix)
        )
    return account.of_run(whole.crew, task.reloaded(), stop)
