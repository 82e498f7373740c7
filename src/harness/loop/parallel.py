"""`--jobs`: independent stories at once, each in a temporary worktree (a lane) merged into the task's."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from harness import process
from harness.git import checkouts, trees, worktree
from harness.git.repo import Repo
from harness.lab.installing import prepare_worktree
from harness.loop.context import POLL_SECONDS, Options, StoryRun
from harness.loop.rules import Checked
from harness.loop.stops import Stopped
from harness.spec import Story
from harness.tasks import cleanup, snapshots, starting
from harness.tasks.checking import refusing_failed_setup
from harness.tasks.task import Task

Item = TypeVar("Item")
Result = TypeVar("Result")
# Git's list of worktrees is not safe to change from two places at once.
WORKTREES = threading.RLock()


def in_threads(function: Callable[[Item], Result], items: Sequence[Item], options: Options) -> list[Result]:
    """`map` on `options.jobs` threads. Ctrl-C cancels them, and ends the commands that they wait for."""

    def call(item: Item) -> Result:
        try:
            return function(item)
        finally:
            options.activities.pop(threading.get_ident(), None)

    options.activities.pop(threading.get_ident(), None)  # this thread only waits
    with ThreadPoolExecutor(options.jobs) as pool:
        futures = [pool.submit(call, item) for item in items]
        try:
            while wait(futures, POLL_SECONDS).not_done:
                pass
        except KeyboardInterrupt:
            options.cancelled.set()
            while wait(futures, 0.05).not_done:
                process.end_all()
    return [future.result() for future in futures]


def is_possible(whole: StoryRun, due: list[Story]) -> bool:
    """Work that is already in the task's worktree is completed there first."""
    if whole.options.jobs < 2 or len(due) < 2:
        return False
    return not snapshots.undoing(whole.task.repo, whole.ledger.counters.checkpoint).files


def work_on(
    whole: StoryRun,
    due: list[Story],
    work_on_story: Callable[[StoryRun], bool],
    keep: Callable[[StoryRun], None],
) -> list[Story]:
    """Work on the stories side by side. Gives those that conflict, to be done again one by one."""
    task, head = whole.task, whole.task.repo.head
    merging = threading.Lock()
    stopped: list[tuple[StoryRun, Stopped]] = []
    conflicting = []

    def in_lane(story: Story) -> None:
        whole.stop_if_cancelled()
        if stopped:
            return
        lane = replace(whole, task=_open_lane(whole, story, head), story=story, base=head, reviewed=head)
        try:
            work_on_story(lane)
        except Stopped as error:
            whole.report(f"{story.id}: {error.stop.name}. {error.stop.reason} {error.stop.question}")
            stopped.append((lane, error))
            return
        with merging:
            if _merge(lane, task):
                keep(replace(lane, task=task))
                _remove_lane(whole, lane.task.repo.path)
            else:
                whole.report(f"{story.id}: conflicts with another story, and will be done again")
                conflicting.append(story)

    try:
        in_threads(in_lane, due, whole.options)
        if stopped:  # the person looks for the unfinished work in the task's own worktree
            lane, error = stopped[0]
            if _merge(lane, task):
                _remove_lane(whole, lane.task.repo.path)
            whole.ledger.set_current(lane.story)
            raise error
    finally:
        clear(whole, due, head)
    return conflicting


def clear(whole: StoryRun, stories: list[Story], base: str) -> None:
    """Remove the lanes that are left. One that differs from `base` is first saved as a snapshot."""
    task = whole.task
    for story in stories:
        folder = _lane_folder(task, story)
        if not folder.exists():
            continue
        lane = Repo.at(folder) if (folder / ".git").exists() else None
        if lane and snapshots.undoing(lane, base).files:
            saved = snapshots.take(lane, f"Unfinished {story.id} of {task.id}")
            whole.report(
                f"{story.id}: its unfinished work is kept until {saved.until} as snapshot {saved.id}"
            )
        if (progress := whole.ledger.progress(story)).phase != "done":
            whole.ledger.save(story, replace(progress, phase="write", ending="", failed=(), last=Checked()))
        _remove_lane(whole, folder)


def _lane_folder(task: Task, story: Story) -> Path:
    beside = starting.worktree_folder(task.repo, task.id)
    return beside.with_name(f"{beside.name}.lane-{story.id}")


def _open_lane(whole: StoryRun, story: Story, head: str) -> Task:
    task, folder = whole.task, _lane_folder(whole.task, story)
    with WORKTREES:
        checkouts.add_worktree(task.repo, folder, head, detach=True)
    with refusing_failed_setup(task.id, whole.options.command(task.id)):
        prepare_worktree(whole.repo, folder, whole.config)
    return Task(Repo.at(folder), task.id, running=True)


def _merge(lane: StoryRun, task: Task) -> bool:
    """Put the lane's work into the task's worktree, unless it conflicts with what is there."""
    repo = task.repo
    ours = worktree.snapshot(repo)
    merged, conflicts = trees.merge_from(repo, lane.base, ours, worktree.snapshot(lane.task.repo))
    if not conflicts:
        worktree.put(repo, {file.path: file.new for file in trees.diff(repo, ours, merged)})
    return not conflicts


def _remove_lane(whole: StoryRun, folder: Path) -> None:
    with WORKTREES:
        notices = cleanup.remove_worktree(whole.task.repo, folder, whole.task.id)[1]
    for notice in notices:
        whole.report(notice)
