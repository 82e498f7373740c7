"""`harness run --all`: this clone's approved tasks, then the team's queue."""

from msgspec.structs import replace

from harness.errors import HarnessError
from harness.gates.finding import Refusal
from harness.git import Repo
from harness.loop import account, lanes, running
from harness.loop.account import Account
from harness.loop.options import Options
from harness.loop.rules import Spend
from harness.loop.stops import Stop
from harness.tasks import lookup, target
from harness.tasks.task import Task
from harness.team import queue

# These say nothing of the task, so it is left for any worker; and this one would fare no better on the next.
_OUT_OF_ACTION = ("rate_limited", "unavailable", "unauthorized", "interrupted")


def work_through(repo: Repo, options: Options) -> list[Account]:
    shared = queue.Queue(repo, target.without_task(repo).config, options.report)
    queued = shared.ids()
    own = [task for task in lookup.open_tasks(repo) if task.approved_here and task.id not in queued]
    share = _sharing(options, len(own))
    results = lanes.side_by_side(lambda task: _run(repo, task, share), own, options)
    if queued:
        worker = replace(_sharing(options, len(queued)), finish=False)
        shifts = lanes.side_by_side(
            lambda _: _serve(repo, shared, worker, options.finish), range(options.jobs), options
        )
        results += [result for shift in shifts for result in shift]
    return results


def _sharing(options: Options, tasks: int) -> Options:
    """Jobs that the tasks leave over go to their stories."""
    return replace(options, jobs=max(options.jobs // max(tasks, 1), 1))


def _run(repo: Repo, task: Task, options: Options) -> Account:
    if options.cancelled.is_set():
        return account.of_stop(task, Stop("interrupted", "It was not begun."), Spend())
    try:
        named = replace(options, report=lambda line: options.report(f"{task.id} {line}"))
        return running.run_task(repo, task, named)
    except HarnessError as error:  # one task's trouble does not hold up the others
        return _refused(task, error)


def _refused(task: Task | None, error: HarnessError) -> Account:
    return account.refused(account.of_stop(task, Stop("refused", ""), Spend()), error)


def _serve(repo: Repo, shared: queue.Queue, options: Options, finish: bool) -> list[Account]:
    results: list[Account] = []
    while not options.cancelled.is_set() and not (results and results[-1].stop_reason in _OUT_OF_ACTION):
        try:
            with shared.next() as job:
                if job is None:
                    break
                results.append(_settled(job, _run(repo, job.task, options), options, finish))
        except HarnessError as error:
            again = bool(results) and results[-1].reason == error.reason  # the remote, then, and not a task
            if again:
                break
            results.append(_refused(None, error))
    return results


def _settled(job: queue.Job, result: Account, options: Options, finish: bool) -> Account:
    if result.stop_reason in _OUT_OF_ACTION:
        return result
    try:
        if result.stop_reason == "done" and finish:
            try:
                with lanes.WORKTREES:
                    state = queue.deliver(job, options.report)
                return account.delivered(result, state, "It is pushed.")
            except Refusal as refusal:
                result = account.refused(result, refusal)
        queue.hand_over(job)
    except HarnessError as error:
        return account.refused(result, error)
    return result
