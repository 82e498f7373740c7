"""A loop's counters. They live in the git folder, out of the agent's reach, and are saved at every step."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from harness import files, trees
from harness.errors import HarnessError, UsageError
from harness.git import Repo
from harness.globs import shell_word
from harness.loop import rules
from harness.loop.rules import Spend, Turn
from harness.tasks.records import Approval, Resume
from harness.tasks.spec import Story
from harness.tasks.task import Task

FORMAT_VERSION = 1
TRAILER = "Harness-Story"
WHOLE = Story("whole", "The task as a whole")


class Lesson(msgspec.Struct, frozen=True):
    kind: str
    text: str


class Counters(msgspec.Struct, kw_only=True):
    version: int
    goal: str = ""
    """What the planner was given, if one drafted the task."""
    turns: dict[str, Turn] = {}
    """By `key`, so a story that a person rewrites is done again and the others are not."""
    follow_ups: list[Story] = []
    attempts: int = 0
    spent: Spend = Spend()
    granted: str = ""
    """When a person last approved or resumed the task. Budgets count from there."""
    spent_before: Spend = Spend()
    fork: str = ""
    """The commit of the target that `checkpoint` and `reviewed` build on."""
    checkpoint: str = ""
    reviewed: str = ""
    current: str = ""
    """The story whose unfinished work is in the task's worktree."""
    lessons: list[Lesson] = []
    guidance: dict[str, str] = {}
    """The active harness's text for each role, as it was when a person last let the task run."""
    session: str = ""
    handed_out: float = 0
    """When `harness next` gave that session the step that it is working on."""


def key(story: Story) -> str:
    return f"{story.id}-{trees.digest(story.title, story.text, story.criteria)[:8]}"


class Ledger:
    """Without a file, as for a planner whose task does not exist yet, it only counts."""

    def __init__(self, path: Path | None = None) -> None:
        self.path = path
        self.counters = _read(path) if path and path.exists() else Counters(version=FORMAT_VERSION)
        self._lock = threading.RLock()
        self._clock = time.monotonic()

    @contextmanager
    def editing(self) -> Iterator[Counters]:
        with self._lock:
            yield self.counters
            self._tick()
            if self.path:
                files.write(self.path, msgspec.json.encode(self.counters))

    def _tick(self) -> None:
        then, self._clock = self._clock, time.monotonic()
        self.counters.spent = self.counters.spent.plus(Spend(seconds=self._clock - then))

    def charge(self, spend: Spend) -> None:
        with self.editing() as counters:
            counters.spent = counters.spent.plus(spend)

    @property
    def total(self) -> Spend:
        with self._lock:
            self._tick()
            return self.counters.spent

    @property
    def spent(self) -> Spend:
        """What counts against the budgets."""
        return self.total.plus(self.counters.spent_before, -1)

    def turn(self, story: Story) -> Turn:
        return self.counters.turns.get(key(story), Turn())

    def put(self, story: Story, turn: Turn) -> Turn:
        with self.editing() as counters:
            counters.attempts += turn.attempts - self.turn(story).attempts
            counters.turns[key(story)] = turn
        return turn

    def attend(self, story: Story) -> None:
        with self.editing() as counters:
            counters.current = story.id

    def learn(self, kind: str, text: str) -> None:
        with self.editing() as counters:
            counters.lessons = list(dict.fromkeys([*counters.lessons, Lesson(kind, text[:500])]))[-10:]

    def take_up(self, task: Task, fork: str, guidance: dict[str, str]) -> None:
        """Allow for what happened since the last run: a person's resume, a merge, a fresh clone."""
        grant = max(each.at for each in task.sealed if isinstance(each, Approval | Resume))
        with self.editing() as counters:
            if not counters.fork:
                layout = f"--format=%(trailers:key={TRAILER},valueonly)"
                finished = task.repo.git("log", layout, f"{fork}..HEAD").split()
                counters.turns = dict.fromkeys(finished, Turn(phase="done"))
            if counters.fork != fork:
                begun = any(turn.phase == "done" for turn in counters.turns.values())
                counters.checkpoint = counters.reviewed = (
                    task.repo.git("rev-parse", "HEAD") if begun else fork
                )
                counters.fork = fork
            if counters.granted and counters.granted != grant:
                counters.turns = {name: rules.granted(turn) for name, turn in counters.turns.items()}
                counters.spent_before, counters.handed_out = counters.spent, 0
            if counters.granted != grant:
                counters.granted, counters.guidance = grant, guidance
            counters.turns = {name: rules.taken_up(turn) for name, turn in counters.turns.items()}


def location(repo: Repo, task_id: str) -> Path:
    return repo.local_state / "loops" / f"{task_id}.json"


@contextmanager
def held(repo: Repo, task_id: str) -> Iterator[Ledger]:
    """A task's ledger, for one loop at a time. The system frees the lock when its holder dies."""
    from filelock import FileLock, Timeout

    path = location(repo, task_id)
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(path.with_suffix(".lock")).acquire(blocking=False)
    except Timeout:
        reason = f"Another loop is working on {task_id}."
        raise HarnessError(reason, f"harness status {task_id}", guard="loop") from None
    with lock:
        yield Ledger(path)


def _read(path: Path) -> Counters:
    try:
        fields = msgspec.json.decode(path.read_bytes(), type=dict)
        if fields.get("version", FORMAT_VERSION) != FORMAT_VERSION:
            raise UsageError(f"{path} was written by another version.", "Upgrade the harness.", guard="loop")
        return msgspec.convert(fields, Counters)
    except (msgspec.DecodeError, UnicodeDecodeError):
        reason = "The loop's counters are damaged. Without them it goes on from its checkpoint commits."
        raise HarnessError(reason, f"rm {shell_word(str(path))}", guard="loop") from None
