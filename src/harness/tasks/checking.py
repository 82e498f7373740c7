"""`check`: put the work through every check, and store the outcome."""

from collections.abc import Iterator
from contextlib import contextmanager

from msgspec.structs import replace

from harness import checks, events, files
from harness.checks import evidence, gates
from harness.done import records
from harness.done.finding import Finding, Refusal
from harness.done.outcome import Outcome
from harness.done.work import Work
from harness.errors import UsageError
from harness.git.repo import Repo
from harness.lab import comparison
from harness.lab.gate import criterion_gate, gates_of
from harness.lab.installing import ServiceError, SetupError
from harness.lab.lab import Announce, Lab, silent
from harness.locate import NO_TASK
from harness.tasks import lookup, standing
from harness.tasks.task import Task


def check(work: Work, *, fresh: bool = False, stop_early: bool = True, announce: Announce = silent) -> Work:
    if work.stopped:
        return work
    work = run_checks(work, fresh=fresh, stop_early=stop_early, announce=announce)
    if work.tested.code_id == work.change.code_id and not work.story:
        evidence.store(work)
    if not work.change.files:
        expire_waivers(work)
    return work


def expire_waivers(work: Work) -> None:
    """Stop excusing the failures that have turned green. The target must be as this work leaves it."""
    if not (work.outcome and work.repo.writable):
        return
    green = {each.id for each in work.results if each.status == "passed"}
    folder = records.seals_folder(work.repo, NO_TASK)
    for waiver in (each for each in records.read_folder(folder) if isinstance(each, records.Waiver)):
        given = waiver.failures or ()
        red = work.outcome.still_red.get(waiver.finding, given)
        left = tuple(comparison.among(red, set(given)))
        if waiver.finding in green or left != given:
            if left and waiver.finding not in green:
                records.seal(work.repo, NO_TASK, replace(waiver, failures=left, facts=""))
            files.remove(folder / records.file_name(waiver))


def run_checks(
    work: Work, *, fresh: bool = False, stop_early: bool = False, announce: Announce = silent
) -> Work:
    """The work with its outcome and its open findings."""
    outcome = Outcome()
    for check in checks.due(work, "text"):
        outcome.add(check.function(work))
    work = replace(work, outcome=outcome)  # each check that follows sees what the earlier ones found
    with Lab(work.repo, work.config, work.tested, fresh=fresh, announce=announce) as lab:
        try:
            if not stop_early:  # so that the linters run beside the tests
                lab.run_on_change(work.gates)
            for check in checks.due(work, "run"):
                if stop_early and check.slow and evidence.agent_has_work(work, outcome):
                    outcome.cut_short = True
                    break
                outcome.add(check.function(work, lab))
        except SetupError as error:
            outcome.findings.append(setup_finding(error))
    outcome.spent = lab.spent
    for result in outcome.results:
        events.log(
            work.repo,
            "quality_gate_passed" if result.status == "passed" else "quality_gate_failed",
            task=work.task,
            kind=result.kind,
            gate=result.name,
            status=result.status,
            seconds=result.seconds,
            cached=result.cached,
        )
    return checks.concluded(work)


@contextmanager
def refusing_failed_setup(task_id: str, fix: str = "harness check", **fields: object) -> Iterator[None]:
    """Turn a `setup` or a service that fails in the block into a refusal."""
    try:
        yield
    except SetupError as error:
        raise Refusal([setup_finding(error, fix)], id=task_id, **fields) from None


def setup_finding(error: SetupError, fix: str = "harness check") -> Finding:
    service = error.service if isinstance(error, ServiceError) else ""
    return Finding(
        id=f"service:{service}" if service else "setup",
        guard="setup",
        reason=error.reason,
        fix=fix,
        failure_class="environment",
        actor="person" if service else "agent",
        detail=error.detail,
        waivable=False,
        service=service,
    )


def recheck(repo: Repo, task: Task, *, fresh: bool, announce: Announce) -> Work:
    """Run a finished task's criteria on today's files. It is no check of the work that is under way."""
    work = standing.of(repo, lookup.current(repo))
    every = gates_of(work.config)
    criteria = [criterion_gate(each.id, each.check, every) for each in task.contract.criteria if each.check]
    if not criteria:
        raise UsageError(f"No criterion of {task.id} has a command.", f"harness show {task.id}", guard="task")
    work = replace(work, contract=task.contract, outcome=None)
    fix = f"harness check {task.id}"
    with (
        refusing_failed_setup(task.id, fix),
        Lab(repo, work.config, work.change, fresh=fresh, announce=announce) as lab,
    ):
        outcome = gates.outcome_of(work, lab, criteria)
    outcome.spent = lab.spent
    findings = [replace(each, fix=fix, actor="agent") for each in outcome.findings]
    return replace(work, outcome=outcome, findings=findings)
