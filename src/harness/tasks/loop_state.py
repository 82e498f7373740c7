"""How far a loop has taken a task: its stories, and how its last run ended."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

import msgspec
from msgspec.structs import replace

from harness import events, files
from harness.done import records
from harness.done.finding import for_agent
from harness.done.outcome import Result
from harness.done.work import Work
from harness.git import history, trees
from harness.git.repo import Repo
from harness.spec import Story
from harness.tasks.task import Task

STORY_TRAILER = "Harness-Story"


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
        parts = {
            "done": self.done,
            "under way": [self.current] if self.current else [],
            "to come": self.later,
        }
        return "; ".join(f"{', '.join(ids)} {how}" for how, ids in parts.items() if ids)


@cache
def story_key(story: Story) -> str:
    return f"{story.id}-{trees.digest(story.title, story.text, story.criteria)[:8]}"


def ledger_file(repo: Repo, task_id: str) -> Path:
    return repo.local_state / "loops" / f"{task_id}.json"


def stories_of(task: Task) -> Stories:
    written = [story for story in task.contract.stories if story.id != "all"]
    if ledger := records.load(ledger_file(task.repo, task.id), _Ledger):
        finished = [name for name, turn in ledger.turns.items() if turn.phase == "done"]
    else:
        ledger, finished = _Ledger(), []
        if task.running and len(written) > 1:
            finished = history.trailers_between(task.repo, STORY_TRAILER, task.target.tip, task.ref or "HEAD")
    left = [story.id for story in written if story_key(story) not in finished]
    return Stories(
        done=[story.id for story in written if story.id not in left],
        current=ledger.current if ledger.current in left else "",
        later=[each for each in left if each != ledger.current],
        handed_out=ledger.handed_out,
    )


class LastRun(msgspec.Struct, frozen=True, kw_only=True):
    version: int = records.FORMAT_VERSION
    at: str = msgspec.field(default_factory=events.now)
    stop: str
    reason: str
    fix: str
    again: str
    """The command that runs it again with the same options."""
    is_unattended: bool
    code: str
    """The state of the code that it left."""
    feedback: str = ""
    """Why its last attempt was not accepted."""
    results: list[Result] = []


def _last_run_file(task: Task) -> Path:
    return records.seals_folder(task.repo, task.id) / "last-run"


def keep_last_run(task: Task, run: LastRun) -> None:
    files.write(_last_run_file(task), records.encode(run))


def forget_last_run(task: Task) -> None:
    files.remove(_last_run_file(task))


def last_run(task: Task) -> LastRun | None:
    return records.load(_last_run_file(task), LastRun)


def due_now(work: Work, has_written_since: Callable[[int], bool]) -> Work:
    """The work with only the findings that may hold a session: none of a waiting or a later story."""
    task, findings = Task(work.repo, work.task, running=True), work.findings
    if not work.contract or len(work.contract.stories) < 2:
        return work
    last = last_run(task)
    if last and last.stop == "needs_person" and last.code == work.change.code_id:
        return replace(work, findings=[each for each in findings if each.guard != "criterion"])
    progress = stories_of(task)
    if progress.handed_out and progress.current:
        is_begun = has_written_since(int(progress.handed_out * 10**9))
        reason = f"The story {progress.current} has not been handed in."
        unchecked = for_agent("unchecked", "evidence", "unchecked", reason, f"harness next {work.task}")
        return replace(work, findings=[unchecked] if is_begun else [])
    later = _later_criteria(work, progress.current)
    return replace(work, findings=[each for each in findings if each.id not in later])


def _later_criteria(work: Work, current: str) -> set[str]:
    """The criteria after the story in hand. Unless a loop names it, that is the last with a passing one."""
    assert work.contract
    passed = {result.id for result in work.results if result.status == "passed"}
    ids = {story.id: {f"criterion:{each.id}" for each in story.criteria} for story in work.contract.stories}
    order = list(ids)
    begun = [name for name in order if name == current or ids[name] & passed] or order[:1]
    return {each for name in order[order.index(begun[-1]) + 1 :] for each in ids[name]}
