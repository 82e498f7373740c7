"""The keep step: a checkpoint commit, whose trailer lets a fresh clone skip the story."""

from harness.loop import rules
from harness.loop.context import StoryRun
from harness.tasks import branch, stories


def keep(run: StoryRun) -> None:
    story, progress = run.story, run.progress
    trailer = "" if run.is_whole else f"\n\n{stories.TRAILER}: {stories.key(story)}"
    commit = branch.checkpoint(run.task, f"{story.id}: {story.title}{trailer}")
    with run.ledger.editing() as counters:
        counters.checkpoint = commit
        if "reviewer" in progress.last.judges and run.reviewed == counters.reviewed:
            counters.reviewed = commit
        if not run.is_whole:
            run.ledger.save(story, rules.after_keeping(progress))
    run.report(f"{story.id}: done, checkpoint {commit[:10]}")
