"""Which of a task's stories a loop has done. The loop's ledger says, or in another clone its commits."""

from functools import cache
from pathlib import Path

import msgspec

from harness.git import history, trees
from harness.git.repo import Repo
from harness.spec import Story
from harness.tasks.task import Task

TRAILER = "Harness-Story"


class _Turn(msgspec.Struct):
    phase: str = "write"


class _Ledger(msgspec.Struct):
    turns: dict[str, _Turn] = {}
    current: str = ""
    handed_out: float = 0


class Stories(msgspec.Struct, frozen=True):
    done: list[str] = []
    current: str = ""
    """The one that is under way."""
    later: list[str] = []
    handed_out: float = 0
    """When `harness next` gave a session the step that it has yet to hand in."""

    @property
    def is_begun(self) -> bool:
        return bool(self.done or self.current)

    def __str__(self) -> str:
        parts = {"done": self.done, "under way": [self.current] * bool(self.current), "to come": self.later}
        return "; ".join(f"{', '.join(ids)} {how}" for how, ids in parts.items() if ids)


@cache
def key(story: Story) -> str:
    return f"{story.id}-{trees.digest(story.title, story.text, story.criteria)[:8]}"


def ledger_file(repo: Repo, task_id: str) -> Path:
    return repo.local_state / "loops" / f"{task_id}.json"


def of(task: Task) -> Stories:
    written = [story for story in task.contract.stories if story.id != "all"]
    try:
        ledger = msgspec.json.decode(ledger_file(task.repo, task.id).read_bytes(), type=_Ledger)
        finished = [name for name, turn in ledger.turns.items() if turn.phase == "done"]
    except (OSError, ValueError, msgspec.DecodeError):
        ledger, finished = _Ledger(), []
        if task.running and len(written) > 1:
            finished = history.trailers_between(task.repo, TRAILER, task.target.tip, task.ref or "HEAD")
    left = [story.id for story in written if key(story) not in finished]
    return Stories(
        done=[story.id for story in written if story.id not in left],
        current=ledger.current if ledger.current in left else "",
        later=[each for each in left if each != ledger.current],
        handed_out=ledger.handed_out,
    )
