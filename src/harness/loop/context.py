"""What the loop and its steps work with: the caller's options, one run, and one story in it."""

import os
import shlex
import threading
import time
from collections.abc import Callable
from pathlib import Path

import msgspec
from msgspec.structs import replace

from harness import events
from harness.config import Config, Limits, Route
from harness.done.outcome import Result
from harness.done.work import Work
from harness.errors import HarnessError
from harness.git.repo import Repo
from harness.hosts import routing
from harness.loop.ledger import WHOLE, Ledger
from harness.loop.rules import Progress
from harness.spec import Story
from harness.tasks import person
from harness.tasks.task import Task

POLL_SECONDS = 0.5  # Windows delivers Ctrl-C only between waits


def refuse_inside_loop() -> None:
    if mark := next(filter(os.environ.get, person.RUN_MARKS), ""):
        reason = f"A loop cannot start inside another, and {mark} shows that one is running this shell."
        raise HarnessError(reason, "harness check", guard="loop")


class Activity(msgspec.Struct, frozen=True):
    """One row of the live view."""

    story: str
    step: str
    attempt: int
    ledger: Ledger
    route: Route | None
    transcript: Path | None


class Options(msgspec.Struct, frozen=True, kw_only=True):
    agent: str = ""
    model: str = ""
    jobs: int = 1
    finish: bool = False
    remember: bool = False
    resume: bool = False
    resume_after_timeout: bool = False
    """A person named this task, which lifts a halt that only a time-out caused."""
    in_session: bool = False
    """The caller writes the code itself: `harness next`."""
    said: dict[str, str] = {}
    """What that caller says of its last step, in the fields of an implementer's report."""
    report: Callable[[str], None] = lambda line: None
    announce: Callable[[str], None] = lambda line: None
    """Is told of each run of a gate."""
    activities: dict[int, Activity] = {}
    """By thread, for the live view to read."""
    cancelled: threading.Event = msgspec.field(default_factory=threading.Event)

    def command(self, subject: str) -> str:
        """The command line that runs `subject` again with the same options."""
        words = ["harness", "next" if self.in_session else "run", subject]
        if self.agent:
            words += ["--agent", self.agent]
        if self.model:
            words += ["--model", self.model]
        if self.jobs > 1:
            words += ["--jobs", str(self.jobs)]
        if self.finish:
            words.append("--finish")
        if self.remember:
            words.append("--remember")
        return shlex.join(words)


class LoopRun(msgspec.Struct, kw_only=True):
    """One run of the loop on a task, or of the planner on a goal."""

    repo: Repo
    config: Config
    ledger: Ledger
    options: Options
    log_fields: dict[str, object] = {}
    waits: dict[tuple[int, Route], list[float]] = {}
    """The seconds that each thread has waited for an agent since that agent last worked."""
    resting_until: dict[Route, float] = {}
    """The agents that the fallback stands in for."""

    @property
    def limits(self) -> Limits:
        return self.config.limits

    def report(self, line: str) -> None:
        self.options.report(line)

    def log(self, event: str, **fields: object) -> None:
        events.log(self.repo, event, **({"story": None} | self.log_fields | fields))

    def show(
        self, story: str, step: str, attempt: int, route: Route | None = None, transcript: Path | None = None
    ) -> None:
        activity = Activity(story, step, attempt, self.ledger, route, transcript)
        self.options.activities[threading.get_ident()] = activity
        if route:
            self.report(f"{story}: {step}, attempt {attempt}, {route}")

    def stop_if_cancelled(self) -> None:
        """Ctrl-C reaches only the main thread. The others learn of it here."""
        if self.options.cancelled.is_set():
            raise KeyboardInterrupt

    def sleep(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            self.options.cancelled.wait(min(left, POLL_SECONDS))
            self.stop_if_cancelled()


class StoryRun(LoopRun, kw_only=True):
    """A run, at one story in one checkout."""

    task: Task
    private: bool
    story: Story = WHOLE
    base: str = ""
    """The last good commit, which the story builds on."""
    reviewed: str = ""
    """The last commit that a reviewer has seen."""
    is_last: bool = False
    work: Work | None = None
    """What the latest check found."""
    results: list[Result] = []
    """Those of the latest check of any story. All the stories of a run share the list."""
    writer: dict[str, str | None] = {}
    """Who made the latest attempt, as the log names them."""
    escalated: bool = False

    def for_story(self, story: Story) -> "StoryRun":
        counters = self.ledger.counters
        return replace(
            self,
            task=self.task.reloaded(),
            story=story,
            base=counters.fork if story is WHOLE else counters.checkpoint,
            reviewed=counters.reviewed,
            is_last=len(self.ledger.unfinished(self.task.contract)) == 1,
        )

    @property
    def is_whole(self) -> bool:
        return self.story is WHOLE

    @property
    def progress(self) -> Progress:
        return self.ledger.progress(self.story)

    def choose_agent(self, role: str, level: str, repair: int = 0) -> routing.Choice:
        changed = self.work.change.paths if self.work else ()
        need = routing.Need(
            role=role,
            level=level,
            kind=self.task.contract.kind,
            repair=repair,
            private=self.private or routing.is_private(self.config, changed),
            agent=self.options.agent,
            model=self.options.model,
        )
        return routing.choose(self.config, need)
