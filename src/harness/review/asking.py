"""One session of an agent that only reads, and answers with an object."""

from pathlib import Path
from typing import NamedTuple

import msgspec

from harness.config.agents import Route
from harness.done.work import Work
from harness.errors import HarnessError, WaitingError
from harness.hosts import drive
from harness.hosts.session import Reply, Request
from harness.lab import included


class Question(NamedTuple):
    work: Work
    command: str
    """The command that asks it, which also names the guard."""
    role: str
    route: Route
    transcript: Path

    def ask(self, prompt: str, folder: Path, shape: type[msgspec.Struct]) -> Reply:
        repo, config = self.work.repo, self.work.config
        included.mask_values(repo)
        request = Request(
            agent=self.route.agent,
            model=self.route.model,
            role=self.role,
            prompt=prompt,
            folder=folder,
            access="read",
            seconds=config.limits.attempt_seconds,
            transcript=self.transcript,
            schema=msgspec.json.schema(shape),
        )
        return drive.run_logged(repo, request, config, task=self.work.task, risk_level=self.work.level.name)

    def unanswered(self, reply: Reply, wanted: str, last_words: str = "") -> HarnessError:
        agent, ending = self.route.agent, reply.ending.replace("_", " ")
        again = f"harness {self.command} {self.work.task}"
        if reply.ending in ("rate_limited", "unavailable"):
            reason = f"{agent} is {ending}, so there is no {wanted}."
            return WaitingError(reason, again, guard=self.command)
        what = f"gave no valid {wanted}" if reply.ending == "finished" else ending
        said = f": {last_words}" if last_words else ""
        reason = f"The {self.role} {agent} {what}{said} ({self.transcript})"
        return HarnessError(reason, again, guard=self.command)
