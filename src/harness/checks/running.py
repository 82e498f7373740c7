"""Puts the work through every check."""

from msgspec.structs import replace

from harness import checks, events
from harness.checks import evidence
from harness.done.finding import Finding
from harness.done.outcome import Outcome
from harness.done.work import Work
from harness.lab.installing import ServiceError, SetupError
from harness.lab.lab import Announce, Lab, silent


def run(work: Work, *, fresh: bool = False, stop_early: bool = False, announce: Announce = silent) -> Work:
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
    )
