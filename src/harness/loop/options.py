"""What the caller asks of a loop, and how it watches and cancels it."""

import shlex
import threading
from collections.abc import Callable
from pathlib import Path

import msgspec

from harness.config.agents import Route
from harness.loop.ledger import Ledger


class Activity(msgspec.Struct, frozen=True):
    story: str
    doing: str
    attempt: int
    ledger: Ledger
    route: Route | None = None
    transcript: Path | None = None


class Options(msgspec.Struct, frozen=True, kw_only=True):
    agent: str = ""
    model: str = ""
    jobs: int = 1
    finish: bool = False
    remember: bool = False
    resumes: bool = False
    """A person asked to lift the task's halt."""
    retries_timeout: bool = False
    """A person named this task, which lifts a halt that only a time-out caused."""
    in_session: bool = False
    """The caller writes the code, as with `harness next`."""
    report: Callable[[str], None] = lambda line: None
    board: dict[int, Activity] = {}
    """What each thread is doing, for a live view to read."""
    cancelled: threading.Event = msgspec.field(default_factory=threading.Event)

    def command(self, subject: str) -> str:
        """The same call again. Without the agent that was named there may be none, or another."""
        named = ["--agent", self.agent] * bool(self.agent) + ["--model", self.model] * bool(self.model)
        named += ["--jobs", str(self.jobs)] * (self.jobs > 1) + ["--finish"] * self.finish
        return shlex.join(["harness", "next" if self.in_session else "run", subject, *named])
