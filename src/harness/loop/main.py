"""The loop. Each story goes write -> check -> judge -> keep, and back to write when it fails.

After the last story, the task as a whole goes through the same steps, beginning with a check.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

import msgspec
from msgspec.structs import replace

from harness import bookkeeping, globs
from harness.done.records import Halt
from harness.done.work import Work
from harness.errors import HarnessError, UsageError
from harness.git import trees
from harness.git.repo import Repo
from harness.globs import covers
from harness.hosts import routing
from harness.interview import blueprints
from harness.interview.opening import reopen_command
from harness.loop import check, judge, ledger, parallel, rules, sessions, summary, write
from harness.loop.context import Options, StoryRun
from harness.loop.ledger import WHOLE, Ledger
from harness.loop.rules import Checked, Judged, Wrote
from harness.loop.stops import Stop, Stopped
from harness.loop.summary import Summary
from harness.review import holdouts
from harness.tasks import (
    checking,
    decisions,
    edit_record,
    finishing,
    loop_state,
    snapshots,
    standing,
    starting,
    syncing,
)
from harness.tasks.base import fork
from harness.tasks.task import Task
from harness.wording import counted

STEPS: dict[str, Callable[[StoryRun], Wrote | Checked | Judged]] = {
    "write": write.write,
    "check": check.check,
    "judge": judge.judge,
}


def run_task(repo: Repo, task: Task, options: Options) -> Summary:
    """Take a task as far as the limits allow."""
    repo.require_writable(options.command(task.id))
    if task.ended or not task.approved_here:
        return summary.of_idle_task(task, options)
    with ledger.held(repo, task.id) as task_ledger:
        run = _start(repo, task, task_ledger, options)
        try:
            with nullcontext() if options.in_session else _driving(run.task):
                stop = _work_through_stories(run)
            result = summary.of_run(run, _halt(run, stop) if stop.halts_as else stop)
            if stop.name == "done" and options.finish:
                with parallel.WORKTREES:
                    result = summary.landed(
                        result, finishing.finish(run.task.repo, task.id, report=run.report)
                    )
        except HarnessError as error:
            result = summary.refused(summary.of_run(run, Stop("refused", "")), error)
        result = summary.settled(run, result)
        summary.log(run, result)
        return result


def _driving(task: Task) -> AbstractContextManager[None]:
    """The person's edits so far are recorded. All from here on is taken for the agent's."""
    work = standing.of(task.repo, task, trees_needed=False)
    changed = (*work.change.paths, *work.persons.unknown)
    strays = [path for path in changed if not covers(task.contract.scope, path)]
    edit_record.claim_strays(task.repo, task.id, strays)
    if (edits := snapshots.undoing(task.repo, "HEAD")).files:
        snapshots.take(task.repo, f"Before running {task.id}", edits.base)
    return edit_record.paused(task.repo, task.id, driven=True)


def _work_through_stories(whole: StoryRun) -> Stop:
    task = whole.task
    if halt := task.halt:
        return Stop("halted", halt.reason, halt.question, halt.fix or f"harness resume {task.id}")
    work = standing.of(task.repo, task, trees_needed=False)
    if work.stopped:
        return check.needs_person(task, work.findings[0])
    try:
        parallel.clear(whole, whole.ledger.stories(task.contract), whole.ledger.counters.fork)  # after a kill
        if whole.options.in_session:
            write.hand_in(whole.for_story(whole.ledger.due(task.contract)[0]))
        _ask_for_holdouts(whole)
        while True:
            due = whole.ledger.due(task.contract)
            if parallel.is_possible(whole, due):
                one_by_one = parallel.work_on(whole, due, work_on_story, _keep)
            else:
                one_by_one = due[:1]
            for story in one_by_one:
                whole.ledger.set_current(story)
                run = whole.for_story(story)
                if work_on_story(run):
                    _keep(run)
                    if story is WHOLE:
                        return _final_check(task, whole.options)
    except Stopped as stopped:
        return stopped.stop
    except KeyboardInterrupt:
        return Stop("interrupted", "It was interrupted. No agent is left running.")


def work_on_story(run: StoryRun) -> bool:
    """True when the story is fit to keep, False when follow-up stories come first. Else it raises Stopped."""
    while True:
        run.stop_if_cancelled()
        before = run.progress
        if stop := rules.stop_before_step(before, run.ledger.spent, run.limits):
            raise Stopped(stop)
        if before.phase not in STEPS:
            return before.phase == "keep"
        run.ledger.save(run.story, rules.during_step(before))
        try:
            result = STEPS[before.phase](run)
        except sessions.Outage as outage:  # costs no attempt
            run.ledger.save(run.story, before)
            sessions.wait_out(run, outage)
        except UsageError:  # nor does an agent that could not be started
            run.ledger.save(run.story, before)
            raise
        else:
            after = rules.after_step(run.progress, result, run.limits)
            follow_ups = result.follow_ups if isinstance(result, Judged) and after.phase == "waiting" else ()
            run.ledger.save(run.story, after, follow_ups)


def _start(repo: Repo, task: Task, task_ledger: Ledger, options: Options) -> StoryRun:
    config, level = task.target.config, task.contract.planned_level
    spec = f"{bookkeeping.TASKS}/{task.id}/spec.md"
    run = StoryRun(
        repo=Repo.at(repo.main_root),
        config=config,
        ledger=task_ledger,
        options=options,
        log_fields={"task": task.id, "spec": spec, "risk_level": level, "approval_status": "approved"},
        task=task,
        private=routing.scope_is_private(task.repo, config, task.contract.scope),
    )
    if not options.in_session:
        run.choose_agent("implementer", level)  # a wrong agent is refused before anything is made or counted
        task_ledger.counters.handed_out = 0
    with parallel.WORKTREES:
        task = starting.start(repo, task, in_worktree=not options.in_session)
    timed_out = task.halt and task.halt.reason.startswith("agent_timeout:")
    if task.halt and (options.resume or (timed_out and options.resume_after_timeout)):
        task = decisions.resume(task)
    if not task.halt:
        loop_state.forget_last_run(task)
    task_ledger.catch_up(task, fork(task).commit, blueprints.guidance(run.repo))
    if not task_ledger.counters.handed_out:  # else `harness next` goes on with the loop that it began
        run.log("loop_started", status=task.state)
    run.task = task
    return run


def _final_check(task: Task, options: Options) -> Stop:
    """Whatever the loop believes, the work is done only if `harness check` finds nothing missing."""
    work = replace(standing.of(task.repo, task.reloaded()), by_agent=True)
    work = checking.check(work, announce=options.announce)
    if left := work.of("person") or work.findings:
        return check.needs_person(task, *(left if work.of("person") else left[:1]))
    return Stop("done", "The work is ready to finish.", fix=f"harness finish {task.id}")


def _halt(run: StoryRun, stop: Stop) -> Stop:
    """Hold the task until a person acts. Gives the stop with the command for that person."""
    assert stop.halts_as
    if stop.halts_as == "reopen_required":
        redesign = stop.name == "design_gap" and run.ledger.counters.guidance
        fix = reopen_command(run.task.id, "architect" if redesign else "feature")
    else:
        fix = stop.fix or f"harness resume {run.task.id}"
    reason = f"{stop.name}: {stop.reason}"
    halt = Halt(by="harness", state=stop.halts_as, reason=reason, question=stop.question, fix=fix)
    syncing.commit_records(decisions.halt(run.task, halt), f"Stop: {stop.name}")
    return replace(stop, fix=fix)


def _keep(run: StoryRun) -> None:
    """Make a checkpoint commit, whose trailer lets a fresh clone skip the story."""
    story, progress = run.story, run.progress
    trailer = "" if run.is_whole else f"\n\n{loop_state.STORY_TRAILER}: {loop_state.story_key(story)}"
    commit = syncing.checkpoint(run.task, f"{story.id}: {story.title}{trailer}")
    with run.ledger.editing() as counters:
        counters.checkpoint = commit
        if "reviewer" in progress.last.judges and run.reviewed == counters.reviewed:
            counters.reviewed = commit
        if not run.is_whole:
            run.ledger.save(story, rules.after_keeping(progress))
    run.report(f"{story.id}: done, checkpoint {commit[:10]}")


def _ask_for_holdouts(run: StoryRun) -> None:
    if run.options.in_session:
        return
    work = standing.of(run.task.repo, run.task)
    if work.holdout or not _is_about_tested_code(work):
        return
    try:
        choice = run.choose_agent("tester", work.level.name)
    except HarnessError as error:
        if error.guard != "routing":
            raise
        return run.report(f"No tester. {error.reason}")
    schema, log = msgspec.json.schema(holdouts.Written), holdouts.transcript(work)
    prompt, story = holdouts.prompt(work), run.story.id
    with holdouts.base_folder(work) as folder:
        while True:
            if stop := rules.over_budget(run.ledger.spent, run.limits):
                raise Stopped(stop)
            try:
                route, reply = sessions.ask(
                    run, choice, "tester", prompt, folder, story, 1, schema=schema, transcript=log
                )
                break
            except sessions.Outage as outage:
                sessions.wait_out(run, outage)
    tests = holdouts.record(work, reply.text if reply.ending == "finished" else "", route.agent).tests
    gave = counted(len(tests), "holdout file") if tests else "nothing valid, so a review stands in"
    run.report(f"The tester {route.agent} gave {gave}.")


def _is_about_tested_code(work: Work) -> bool:
    contract = work.contract
    if not (
        contract and contract.kind in ("feature", "bug") and work.config.proof.holdout and work.test_gates
    ):
        return False
    paths = (*contract.scope, *trees.entries(work.repo, work.change.base))
    return any(work.is_code(path) and globs.covers(contract.scope, path) for path in paths)
