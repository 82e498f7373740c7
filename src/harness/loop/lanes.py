"""Independent stories side by side, each in a temporary worktree that is merged into the task's."""

import shutil
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from harness import process, trees, worktree
from harness.gates.export import homes
from harness.gates.export.installing import prepare_worktree
from harness.gates.finding import Refusal
from harness.git import Repo
from harness.loop import stories
from harness.loop.desk import Desk
from harness.loop.options import Options
from harness.loop.rules import Checked
from harness.loop.stops import Stopped
from harness.tasks import snapshots, starting
from harness.tasks.spec import Story
from harness.tasks.task import Task

Item = TypeVar("Item")
Result = TypeVar("Result")
# Git's list of worktrees is not safe to change from two places at once.
WORKTREES = threading.RLock()


def side_by_side(function: Callable[[Item], Result], items: Sequence[Item], options: Options) -> list[Result]:
    def call(item: Item) -> Result:
        try:
            return function(item)
        finally:
            options.board.pop(threading.get_ident(), None)

    with ThreadPoolExecutor(options.jobs) as pool:
        futures = [pool.submit(call, item) for item in items]
        try:
            while wait(futures, 0.5).not_done:  # with no time-out, Windows would not deliver Ctrl-C
                pass
        except KeyboardInterrupt:
            options.cancelled.set()
            while wait(futures, 0.05).not_done:
                process.end_all()
    return [future.result() for future in futures]


def may_split(whole: Desk, due: list[Story]) -> bool:
    """Work that is already in the task's worktree is completed there first."""
    if whole.crew.options.jobs < 2 or len(due) < 2:
        return False
    repo, checkpoint = whole.task.repo, whole.crew.ledger.counters.checkpoint
    return not trees.compare(repo, checkpoint, trees.snapshot(repo)).files


def work_on(whole: Desk, due: list[Story]) -> list[Story]:
    """Gives the stories that conflict with another, to be done again in turn."""
    task, crew = whole.task, whole.crew
    head, merging = task.repo.git("rev-parse", "HEAD"), threading.Lock()
    stopped: list[tuple[Desk, Stopped]] = []
    conflicting = []

    def in_lane(story: Story) -> None:
        crew.require_wanted()
        if stopped:
            return
        lane = replace(whole, task=_open(whole, story, head), story=story, base=head, unreviewed_from=head)
        try:
            stories.work_on(lane)
        except Stopped as stop:
            crew.options.report(f"{story.id}: {stop.stop.name}. {stop.stop.reason} {stop.stop.question}")
            stopped.append((lane, stop))
            return
        with merging:
            if _merge(lane, task):
                stories.keep(replace(lane, task=task))
                _remove(task, lane.task.repo.path)
            else:
                crew.options.report(f"{story.id}: conflicts with another story, and will be done again")
                conflicting.append(story)

    try:
        side_by_side(in_lane, due, crew.options)
        if stopped:  # the person looks for the unfinished work in the task's own worktree
            lane, stop = stopped[0]
            if _merge(lane, task):
                _remove(task, lane.task.repo.path)
            crew.ledger.attend(lane.story)
            raise stop
    finally:
        clear(replace(whole, base=head), due)
    return conflicting


def clear(desk: Desk, among: list[Story]) -> None:
    """Remove the lanes that are left, also those of a run that was killed. Their work becomes a snapshot."""
    task, crew = desk.task, desk.crew
    for story in among:
        folder = _folder(task, story.id)
        if not folder.exists():
            continue
        lane = Repo.at(folder) if (folder / ".git").exists() else None
        if lane and snapshots.undoing(lane, desk.base).files:
            saved = snapshots.take(lane, f"Unfinished {story.id} of {task.id}")
            crew.options.report(f"{story.id}: its unfinished work is kept as snapshot {saved.id}")
        if (turn := crew.ledger.turn(story)).phase != "done":
            crew.ledger.put(story, replace(turn, phase="write", ending="", failed=(), last=Checked()))
        _remove(task, folder)


def _folder(task: Task, story_id: str) -> Path:
    beside = starting.worktree_folder(task.repo, task.id)
    return beside.with_name(f"{beside.name}.lane-{story_id}")


def _open(desk: Desk, story: Story, head: str) -> Task:
    task, folder = desk.task, _folder(desk.task, story.id)
    with WORKTREES:
        task.repo.git("worktree", "add", "--quiet", "--force", "--detach", str(folder), head)
    if failure := prepare_worktree(Repo.at(task.repo.main_root), folder, desk.crew.config):
        raise Refusal([replace(failure, fix=f"harness run {task.id}")], id=task.id)
    return Task(Repo.at(folder), task.id, running=True)


def _merge(lane: Desk, task: Task) -> bool:
    """Put the lane's work into the task's worktree, unless it conflicts with what is there."""
    repo = task.repo
    ours, theirs = (
        repo.commit(trees.snapshot(each), [lane.base], "Merge") for each in (repo, lane.task.repo)
    )
    merge = repo.call("merge-tree", "--write-tree", "--no-messages", ours, theirs)
    if not merge.returncode:
        worktree.put(
            repo, {file.path: file.new for file in trees.diff(repo, ours, merge.stdout.decode().strip())}
        )
    return not merge.returncode


def _remove(task: Task, folder: Path) -> None:
    homes.remove(folder)
    with WORKTREES:
        task.repo.call("worktree", "remove", "--force", "--force", str(folder))
    shutil.rmtree(folder, ignore_errors=True)
