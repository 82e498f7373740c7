"""Nothing is run for a task that nobody approved, that is halted, or whose branch holds others' commits."""

from collections.abc import Iterator

from harness.done.finding import Finding
from harness.done.work import Work

READS_DIFFERENTLY = (
    "This version of the harness reads the approved spec differently, so it needs a new approval."
)


def check(work: Work) -> Iterator[Finding]:
    if work.reads_differently:
        yield _stop("approval", READS_DIFFERENTLY, f"harness approve {work.task}")
    elif not work.approved:
        reason = "Nobody has approved this task in this clone, so its commands are not run."
        yield _stop("approval", reason, f"harness approve {work.task}")
    elif halt := work.halt:
        reason = f"The task is {halt.state}: {halt.reason} {halt.question}".rstrip()
        yield _stop("halted", reason, halt.fix or f"harness resume {work.task}")
    elif work.wrong_base:
        yield work.wrong_base


def _stop(id: str, reason: str, fix: str) -> Finding:
    return Finding(
        id=id,
        guard="plan-status",
        reason=reason,
        fix=fix,
        failure_class="approval",
        actor="person",
        stops=True,
        waivable=False,
    )
