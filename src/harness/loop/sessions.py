"""The loop's sessions of an agent: starting one, paying for it, and waiting out a rate limit."""

import os
import threading
import time
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from harness import files
from harness.config import Route
from harness.errors import UsageError
from harness.hosts import drive
from harness.hosts.routing import Choice
from harness.hosts.session import OUTAGES, Reply, Request
from harness.lab import included
from harness.loop.context import LoopRun
from harness.loop.rules import Spend
from harness.loop.stops import Stop, Stopped
from harness.redaction import redact


class Outage(Exception):
    """A session that did no work, through no fault of the agent's."""

    def __init__(self, choice: Choice, route: Route, reply: Reply) -> None:
        self.choice, self.route, self.reply = choice, route, reply


def ask(
    run: LoopRun,
    choice: Choice,
    role: str,
    prompt: str,
    folder: Path,
    story: str,
    attempt: int,
    *,
    commands: tuple[str, ...] = (),
    schema: dict[str, Any] | None = None,
    transcript: Path | None = None,
) -> tuple[Route, Reply]:
    """One fresh session: who answered, and what. Raises Outage when the agent could not work."""
    resting = time.monotonic() < run.resting_until.get(choice.route, 0)
    route = choice.fallback if resting and choice.fallback else choice.route
    limits, spent = run.limits, run.ledger.spent
    name = f"{run.log_fields.get('task', 'plan')}-{story}-{role}-{attempt}-{os.urandom(3).hex()}.log"
    request = Request(
        agent=route.agent,
        model=route.model,
        role=role,
        prompt=prompt,
        folder=folder,
        access="write" if role == "implementer" else "read",
        seconds=max(min(limits.attempt_seconds, limits.run_seconds - spent.seconds), 0.1),
        transcript=transcript or Path(files.ignored_folder(run.repo.main_root, "logs"), "sessions", name),
        max_cost=max(limits.cost - spent.cost, 0.01),
        commands=commands,
        schema=schema,
    )
    included.mask_values(run.repo)
    run.show(story, role, attempt, route, request.transcript)
    # The model as it was routed, not as the host spells it: the story's other events name it so.
    fields = {"story": story, "attempt": attempt, "model": route.model or None}
    reply = _run_and_pay(run, request, run.log_fields | fields | {"model_class": choice.model_class})
    run.stop_if_cancelled()
    if reply.ending in OUTAGES:
        raise Outage(choice, route, reply)
    run.waits.pop((threading.get_ident(), route), None)
    return route, replace(reply, text=redact(reply.text))


def _run_and_pay(run: LoopRun, request: Request, log_fields: dict[str, object]) -> Reply:
    run.ledger.charge(Spend(sessions=1))  # first, so that the cost reads as unknown if we are killed
    try:
        reply = drive.run_logged(run.repo, request, run.config, **log_fields)
    except UsageError:  # the agent could not be started
        run.ledger.charge(Spend(sessions=-1))
        raise
    if reply.ending in OUTAGES and not reply.tokens and not reply.cost:
        run.ledger.charge(Spend(sessions=-1))
    else:
        priced = int(reply.cost is not None)
        run.ledger.charge(Spend(tokens=reply.token_estimate, cost=reply.cost or 0, priced=priced))
    return reply


def wait_out(run: LoopRun, outage: Outage) -> None:
    """Wait, or turn to the fallback agent, or else pause the loop."""
    limits, route, reply, fallback = run.limits, outage.route, outage.reply, outage.choice.fallback
    problem = f"{route} is {reply.ending.replace('_', ' ')}"
    waits = run.waits.setdefault((threading.get_ident(), route), [])
    left = min(limits.wait_seconds, limits.run_seconds - run.ledger.spent.seconds) - sum(waits)
    back_off = min(2.0 ** min(len(waits), 9), left)
    wait = max(reply.retry_after or 0, back_off)
    if reply.ending != "unauthorized" and len(waits) < limits.retries and 0 < wait <= left:
        waits.append(wait)
        run.report(f"{problem}. Waiting {wait:.0f} s; no attempt is spent.")
        with run.ledger.off_budget():
            run.sleep(wait)
    elif fallback and route != fallback:
        waits.clear()
        run.resting_until[route] = time.monotonic() + max(reply.retry_after or 0, limits.attempt_seconds)
        run.report(f"{problem}. Going on with {fallback}.")
    else:
        lasting = f" for {reply.retry_after / 60:.0f} more minutes" if reply.retry_after else ""
        raise Stopped(Stop(reply.ending, f"{problem}{lasting}: {redact(reply.text)[-300:]}"))
