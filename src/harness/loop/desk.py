"""One story in one checkout: what each step works on."""

import msgspec

from harness import globs, trees
from harness.config import Config
from harness.git import Repo
from harness.hosts import routing
from harness.loop.crew import Crew
from harness.loop.ledger import WHOLE
from harness.loop.rules import Turn
from harness.tasks.assessment import Assessment
from harness.tasks.spec import Spec, Story
from harness.tasks.task import Task
from harness.trees import Change


class Desk(msgspec.Struct, kw_only=True):
    crew: Crew
    task: Task
    private: bool
    story: Story = WHOLE
    base: str = ""
    """The last good commit, which the story builds on."""
    unreviewed_from: str = ""
    is_last: bool = False
    work: Assessment | None = None
    change: Change | None = None
    """With `work`, as the latest check found it."""
    writer: dict[str, str | None] = {}
    """Who made the latest attempt, as the log names them."""
    escalated: bool = False
    proposed: list[Story] = []
    """The critic's follow-up stories, until the rules have allowed them."""

    def for_story(self, story: Story, is_last: bool = False) -> "Desk":
        counters = self.crew.ledger.counters
        return Desk(
            crew=self.crew,
            task=self.task.reloaded(),
            private=self.private,
            story=story,
            base=counters.fork if story is WHOLE else counters.checkpoint,
            unreviewed_from=counters.reviewed,
            is_last=is_last,
        )

    @property
    def is_whole(self) -> bool:
        return self.story is WHOLE

    @property
    def turn(self) -> Turn:
        return self.crew.ledger.turn(self.story)

    def choose(self, role: str, level: str, repair: int = 0) -> routing.Choice:
        config, options = self.crew.config, self.crew.options
        need = routing.Need(
            role=role,
            level=level,
            kind=self.task.contract.kind,
            repair=repair,
            private=self.private or routing.is_private(config, self.work.change.paths if self.work else ()),
            agent=options.agent,
            model=options.model,
        )
        return routing.choose(config, need)


def reaches_private(repo: Repo, config: Config, spec: Spec) -> bool:
    """Whether the scope takes in a private path, be it one that exists or one that the patterns share."""
    if not config.private:
        return False
    patterns = [each for each in (*spec.scope, *config.private) if not each.startswith("!")]
    paths = [*trees.entries(repo, "HEAD"), *patterns]
    return routing.is_private(config, (path for path in paths if globs.covers(spec.scope, path)))
