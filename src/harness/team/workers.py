"""`harness run --all`: this clone's approved tasks, then the team's queue."""

from msgspec.structs import replace

from harness.errors import USAGE, HarnessError
from harness.git.repo import Repo
from harness.hosts.session import OUTAGES
from harness.loop import main, parallel, summary
from harness.loop.context import Options
from harness.loop.rules import Spend
from harness.loop.stops import Stop
from harness.loop.summary import Summary
from harness.tasks import lookup, target
from harness.tasks.task import Task
from harness.team import queue


def run_all(repo: Repo, options: Options) -> list[Summary]:
    shared = queue.Queue(repo, target.without_task(repo).config, options.report, options.cancelled)
    queued = shared.ids()
    own = [task for task in lookup.open_tasks(repo) if task.approved_here and task.id not in queued]
    results = parallel.in_threads(lambda task: _run(repo, task, _per_task(options, own)), own, options)
    if queued:
        workers = [_per_task(options, queued)] * options.jobs
        for done in parallel.in_threads(
            lambda worker: _work_on_queue(repo, shared, worker), workers, options
        ):
            results += done
        if options.cancelled.is_set() and all(each.stop_reason != "interrupted" for each in results):
            stop = Stop("interrupted", "It was interrupted between tasks.", fix=options.command("--all"))
            results.append(summary.of_stop(None, stop, options, Spend()))
    return results


def _per_task(options: Options, tasks: list[Task] | list[str]) -> Options:
    """Jobs that the tasks leave over go to their stories."""
    return replace(options, jobs=max(options.jobs // len(tasks), 1))


def _run(repo: Repo, task: Task, options: Options) -> Summary:
    if options.cancelled.is_set():
        return summary.of_stop(task, Stop("interrupted", "It was not begun."), options, Spend())
    try:
        named = replace(options, report=lambda line: options.report(f"{task.id} {line}"))
        return main.run_task(repo, task, named)
    except HarnessError as error:  # one task's trouble does not hold up the others
        return _refused(task, error, options)


def _refused(task: Task | None, error: HarnessError, options: Options) -> Summary:
    return summary.refused(summary.of_stop(task, Stop("refused", ""), options, Spend()), error)


def _work_on_queue(repo: Repo, shared: queue.Queue, options: Options) -> list[Summary]:
    results: list[Summary] = []
    while True:
        try:
            with shared.next() as job:
                if job is None:
                    return results
                result = _run(repo, job.task, replace(options, finish=False))  # it lands on the remote
                if _worker_is_unfit(result):
                    return [*results, result]
                if result.stop_reason == "agent_failed" and not result.changed:
                    results.append(_put_back(job, result, options))
                    if results[-2:-1] and results[-2].stop_reason == "agent_failed":
                        return results
                    continue
                results.append(_push(job, result, options))
        except HarnessError as error:
            if results and results[-1].reason == error.reason:  # the remote is at fault then, not a task
                return results
            results.append(_refused(None, error, options))


def _worker_is_unfit(result: Summary) -> bool:
    """Whether the run ended for a fault of this worker's, so that its next task would fare no better."""
    has_no_agent = result.exit_code == USAGE and result.findings[0].guard in ("agent", "routing", "config")
    return has_no_agent or result.stop_reason in (*OUTAGES, "interrupted")


def _put_back(job: queue.ClaimedTask, result: Summary, options: Options) -> Summary:
    """An agent that crashes before it has changed anything may well work for another worker."""
    with parallel.WORKTREES:
        queue.put_back(job)
    again = options.command("--all")
    left = summary.delivered(result, "approved", f"{result.reason} The task is left in the queue.")
    return replace(left, next=again, diff="", findings=[replace(each, fix=again) for each in result.findings])


def _push(job: queue.ClaimedTask, result: Summary, options: Options) -> Summary:
    """Whatever keeps the work from landing, its branch is pushed: this clone may be gone when we stop."""
    if result.stop_reason == "done" and options.finish:
        try:
            with parallel.WORKTREES:
                return summary.delivered(result, *queue.deliver(job, options.report))
        except HarnessError as error:
            result = summary.refused(result, error)
            if error.guard == "claim" or job.claim.has_ended:
                return result
    try:
        queue.hand_over(job)
    except HarnessError as error:
        if error.guard == "remote":
            reason = f"{error.reason}\nThe work is only in {job.task.repo.root}."
            return summary.refused(
                result, HarnessError(reason, f"harness ship {job.task.id}", guard="remote")
            )
        return summary.refused(result, error)
    return result
