"""The summary of a loop, as text."""

from collections.abc import Iterator
from textwrap import indent

from harness.done.finding import describe
from harness.loop.summary import Summary
from harness.tasks.display import next_line
from harness.wording import counted, some


def summary_text(result: Summary) -> str:
    if result.exit_code and result.next_by == "agent":
        return f"Not done yet: {result.reason}\n{next_line(result.next)}"
    where = f" at {result.story}" if result.story else ""
    head = "Done" if result.stop_reason == "done" else f"Stopped{where} ({result.stop_reason})"
    # The loop's own finding is the headline, so only its detail is left to show.
    details = [indent(it.detail, "    ") if it.guard == "loop" else describe(it) for it in result.findings]
    return "\n".join([f"{head}: {result.reason}", *filter(None, details), *_facts(result), *_way_on(result)])


def _facts(result: Summary) -> Iterator[str]:
    if result.question:
        yield f"Question: {result.question}"
    if result.id:
        yield f"Task: {result.id} ({result.stage or result.state})"
    if result.stories:
        done = list(result.stories.values()).count("done")
        yield f"Stories: {done} of {len(result.stories)} done, in {counted(result.attempts, 'attempt')}"
    if result.seconds:
        yield f"Spent: {result.spend}"
    if result.changed:
        yield f"Changed: {some(result.changed, 6)} (diff: {result.diff})"
    if result.worktree:
        yield f"Worktree: {result.worktree}"


def _way_on(result: Summary) -> Iterator[str]:
    if result.exit_code and result.rollback:
        yield f"Last good checkpoint: {result.checkpoint[:12]}"
        yield f"Roll back: {result.rollback}"
    if result.lessons:
        yield "\n  ".join(["Worth remembering:", *result.lessons])
    if step := result.next:
        yield next_line(step, result.next_by)
    if result.exit_code and result.resume not in ("", step):
        yield f"Then: {result.resume.removeprefix(f'{step} && ')}"
