"""The agents of one loop: routing them, paying for them, and sitting out their rate limits."""

import os
import threading
import time
from pathlib import Path
from typing import Any

import msgspec

from harness import events, files
from harness.config import Config
from harness.config.agents import Route
from harness.errors import UsageError
from harness.git import Repo
from harness.hosts import drive
from harness.hosts.routing import Choice
from harness.hosts.session import Reply, Request
from harness.loop.ledger import Ledger
from harness.loop.options import Activity, Options
from harness.loop.rules import Spend
from harness.loop.stops import Stop, Stopped
from harness.redaction import redact

_CHARACTERS_A_TOKEN = 4


class Outage(Exception):
    """A session that did no work, through no fault of the agent's."""

    def __init__(self, choice: Choice, route: Route, reply: Reply) -> None:
        self.choice, self.route, self.reply = choice, route, reply


class Crew:
    def __init__(self, repo: Repo, config: Config, ledger: Ledger, options: Options) -> None:
        self.repo, self.config, self.ledger, self.options = repo, config, ledger, options
        self.fields: dict[str, object] = {"task": None, "story": None}
        self._waits: dict[tuple[int, Route], list[float]] = {}
        self._given_up: dict[Route, float] = {}

    def log(self, event: str, **fields: object) -> None:
        events.log(self.repo, event, **(self.fields | fields))

    def show(
        self, story: str, doing: str, attempt: int, route: Route | None = None, log: Path | None = None
    ) -> None:
        self.options.board[threading.get_ident()] = Activity(story, doing, attempt, self.ledger, route, log)
        if route:
            self.options.report(f"{story}: {doing}, attempt {attempt}, {describe(route)}")

    def route(self, choice: Choice) -> Route:
        resting = time.monotonic() < self._given_up.get(choice.route, 0)
        return choice.fallback if resting and choice.fallback else choice.route

    @property
    def seconds_for_session(self) -> float:
        limits = self.config.limits
        return max(min(limits.attempt_seconds, limits.run_seconds - self.ledger.spent.seconds), 0.1)

    def ask(
        self, choice: Choice, role: str, prompt: str, folder: Path, story: str, attempt: int, **more: Any
    ) -> Reply:
        """One fresh session. Raises Outage when the agent could not work."""
        route = self.route(choice)
        name = f"{self.fields['task'] or 'plan'}-{story}-{role}-{attempt}-{os.urandom(3).hex()}.log"
        request = Request(
            agent=route.agent,
            model=route.model,
            role=role,
            prompt=prompt,
            folder=folder,
            access="write" if role == "implementer" else "read",
            seconds=self.seconds_for_session,
            transcript=Path(files.ignored_folder(self.repo.main_root, "logs"), "sessions", name),
            max_cost=max(self.config.limits.cost - self.ledger.spent.cost, 0.01),
            **more,
        )
        fields = {"adapter": route.agent, "agent": role, "model": route.model or None, "story": story}
        about = fields | {"attempt": attempt, "model_class": choice.model_class}
        self.show(story, role, attempt, route, request.transcript)
        self.log("agent_run_started", **about)
        self.ledger.charge(Spend(sessions=1))  # beforehand: a session that is killed has an unknown cost
        try:
            reply = drive.run(request, self.config)
        except UsageError:
            self.ledger.charge(Spend(sessions=-1))
            raise
        characters = len(prompt) + request.transcript.stat().st_size
        usage = {"token_estimate": tokens_of(reply, characters), "cost_estimate": reply.cost}
        ended = {"status": reply.ending, "seconds": reply.seconds, "commands_run": reply.commands[:100]}
        self.log("agent_run_finished", **about, **usage, **ended, transcript=str(request.transcript))
        self.settle(choice, route, reply, characters)
        return msgspec.structs.replace(reply, text=redact(reply.text))

    def settle(self, choice: Choice, route: Route, reply: Reply, characters: int) -> None:
        """Pay for a session that has been counted."""
        idle = reply.ending in ("rate_limited", "unavailable", "unauthorized")
        free = idle and not reply.tokens and not reply.cost
        paid = Spend(
            tokens=tokens_of(reply, characters), cost=reply.cost or 0, priced=int(reply.cost is not None)
        )
        self.ledger.charge(Spend(sessions=-1) if free else paid)
        self.require_wanted()
        if idle:
            raise Outage(choice, route, reply)
        self._waits.pop((threading.get_ident(), route), None)

    def require_wanted(self) -> None:
        """Ctrl-C reaches only the main thread. The others learn of it here."""
        if self.options.cancelled.is_set():
            raise KeyboardInterrupt

    def sit_out(self, outage: Outage) -> None:
        """Wait, or turn to the fallback agent, or else pause the loop."""
        limits, route, reply = self.config.limits, outage.route, outage.reply
        problem = f"{describe(route)} is {reply.ending.replace('_', ' ')}"
        waits = self._waits.setdefault((threading.get_ident(), route), [])
        left = min(limits.wait_seconds - sum(waits), limits.run_seconds - self.ledger.spent.seconds)
        wait = max(reply.retry_after or 0, min(2.0 ** min(len(waits), 9), left))
        if reply.ending != "unauthorized" and len(waits) < limits.retries and 0 < wait <= left:
            waits.append(wait)
            self.options.report(f"{problem}. Waiting {wait:.0f} s; no attempt is spent.")
            self.options.cancelled.wait(wait)
        elif outage.choice.fallback and route != outage.choice.fallback:
            waits.clear()
            self._given_up[route] = time.monotonic() + max(reply.retry_after or 0, limits.attempt_seconds)
            self.options.report(f"{problem}. Going on with {describe(outage.choice.fallback)}.")
        else:
            lasting = f" for {reply.retry_after / 60:.0f} more minutes" if reply.retry_after else ""
            raise Stopped(Stop(reply.ending, f"{problem}{lasting}: {redact(reply.text)[-300:]}"))


def tokens_of(reply: Reply, characters: int) -> int:
    if reply.tokens is None and reply.ending in ("finished", "failed", "timed_out"):
        return characters // _CHARACTERS_A_TOKEN
    return reply.tokens or 0


def describe(route: Route) -> str:
    return f"{route.agent} ({route.model})" if route.model else route.agent
