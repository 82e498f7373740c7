"""A loop's counters. They live in the git folder, out of the agent's reach, and are saved at every step."""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout
from msgspec.structs import replace

from harness import files
from harness.done.records import Approval, Resume
from harness.errors import HarnessError, UsageError
from harness.git import history
from harness.git.repo import Repo
from harness.globs import shell_word
from harness.loop import rules
from harness.loop.rules import Progress, Spend
from harness.spec import Spec, Story
from harness.tasks.loop_state import STORY_TRAILER, ledger_file, story_key
from harness.tasks.task import Task

FORMAT_VERSION = 1
WHOLE = Story("whole", "The task as a whole")
_MAX_LESSONS = 10


class Lesson(msgspec.Struct, frozen=True):
    kind: str
    text: str


class Counters(msgspec.Struct, kw_only=True):
    version: int
    goal: str = ""
    """What the planner was given, if one drafted the task."""
    progress: dict[str, Progress] = msgspec.field(default_factory=dict, name="turns")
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
    briefed: str = ""
    """The session that has been given the instructions, and the contract that they held."""


class Ledger:
    """The counters of one loop. A planner's has no file, since its task does not exist yet."""

    def __init__(self, path: Path | None = None) -> None:
        self._path = path
        self.counters = _read(path) if path and path.exists() else Counters(version=FORMAT_VERSION)
        self._lock = threading.RLock()
        self._clock = time.monotonic()

    @contextmanager
    def editing(self) -> Iterator[Counters]:
        with self._lock:
            yield self.counters
            self._count_time()
            if self._path:
                files.write(self._path, msgspec.json.encode(self.counters))

    def _count_time(self) -> None:
        then, self._clock = self._clock, time.monotonic()
        self.counters.spent += Spend(seconds=self._clock - then)

    def charge(self, spend: Spend) -> None:
        with self.editing() as counters:
            counters.spent += spend

    @contextmanager
    def off_budget(self) -> Iterator[None]:
        """Count the block's time in the total but against no budget, since it is no fault of the task's."""
        began = time.monotonic()
        try:
            yield
        finally:
            with self.editing() as counters:
                counters.spent_before += Spend(seconds=time.monotonic() - began)

    @property
    def total(self) -> Spend:
        with self._lock:
            self._count_time()
            return self.counters.spent

    @property
    def spent(self) -> Spend:
        """What counts against the budgets."""
        return self.total - self.counters.spent_before

    def progress(self, story: Story) -> Progress:
        return self.counters.progress.get(story_key(story), Progress())

    def save(self, story: Story, progress: Progress, follow_ups: Sequence[Story] = ()) -> None:
        with self.editing() as counters:
            counters.attempts += progress.attempts - self.progress(story).attempts
            counters.progress[story_key(story)] = progress
            counters.follow_ups += follow_ups

    def set_current(self, story: Story) -> None:
        with self.editing() as counters:
            counters.current = story.id

    def add_lesson(self, kind: str, text: str) -> None:
        with self.editing() as counters:
            distinct = dict.fromkeys([*counters.lessons, Lesson(kind, text[:500])])
            counters.lessons = list(distinct)[-_MAX_LESSONS:]

    def stories(self, contract: Spec) -> list[Story]:
        """`all` is no story to write: it holds the criteria of the whole, which the last check runs."""
        return [*(story for story in contract.stories if story.id != "all"), *self.counters.follow_ups]

    def unfinished(self, contract: Spec) -> list[Story]:
        return [story for story in self.stories(contract) if self.progress(story).phase != "done"]

    def due(self, contract: Spec) -> list[Story]:
        """The stories that wait for no other, the current one first. With none left, it opens the whole."""
        if left := self.unfinished(contract):
            ids = {story.id for story in left}
            free = [story for story in left if ids.isdisjoint(story.depends_on)]
            return sorted(free, key=lambda story: story.id != self.counters.current)
        # The whole begins with a check. If it is one story, the two share their repairs.
        first = self.progress(contract.stories[0]) if len(contract.stories) == 1 else Progress()
        fresh = replace(first, phase="check", attempts=max(first.attempts, 1))
        self.counters.progress[story_key(WHOLE)] = rules.after_break(
            self.counters.progress.get(story_key(WHOLE), fresh)
        )
        return [WHOLE]

    def catch_up(self, task: Task, fork: str, guidance: dict[str, str]) -> None:
        """Allow for what happened since the last run."""
        granted = max(each.at for each in task.sealed if isinstance(each, Approval | Resume))
        with self.editing() as counters:
            if not counters.fork:  # a first run, maybe in a fresh clone of a branch with checkpoints
                finished = history.trailers_between(task.repo, STORY_TRAILER, fork, "HEAD")
                counters.progress = dict.fromkeys(finished, Progress(phase="done"))
            if counters.fork != fork:  # that, or the target was merged in
                begun = any(each.phase == "done" for each in counters.progress.values())
                counters.checkpoint = task.repo.head if begun else fork
                counters.reviewed, counters.fork = counters.checkpoint, fork
            if counters.granted not in ("", granted):
                counters.progress = {name: rules.after_resume(it) for name, it in counters.progress.items()}
                counters.spent_before, counters.handed_out = counters.spent, 0
            if counters.granted != granted:
                counters.granted, counters.guidance = granted, guidance
            counters.progress = {name: rules.after_break(it) for name, it in counters.progress.items()}


def read(repo: Repo, task_id: str) -> Counters:
    return Ledger(ledger_file(repo, task_id)).counters


@contextmanager
def held(repo: Repo, task_id: str) -> Iterator[Ledger]:
    """A task's ledger, for one loop at a time. The system frees the lock when its holder dies."""
    path = ledger_file(repo, task_id)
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
