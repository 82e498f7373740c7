"""Of what a task still lacks, the part for which a session may be held."""

from collections.abc import Callable

from msgspec.structs import replace

from harness.done.finding import Finding
from harness.done.work import Work
from harness.tasks import last_run, stories
from harness.tasks.task import Task


def due_now(work: Work, has_written_since: Callable[[int], bool]) -> Work:
    """Neither a story that waits for a person, nor a later one."""
    task, findings = Task(work.repo, work.task, running=True), work.findings
    if not work.contract or len(work.contract.stories) < 2:
        return work
    last = last_run.of(task)
    if last and last.stop == "needs_person" and last.code == work.change.code_id:
        return replace(work, findings=[each for each in findings if each.guard != "criterion"])
    progress = stories.of(task)
    if progress.handed_out and progress.current:
        is_begun = has_written_since(int(progress.handed_out * 10**9))
        return replace(work, findings=[_not_handed_in(work, progress.current)] if is_begun else [])
    later = _later_criteria(work, progress.current)
    return replace(work, findings=[each for each in findings if each.id not in later])


def _not_handed_in(work: Work, story: str) -> Finding:
    return Finding(
        id="unchecked",
        guard="evidence",
        reason=f"The story {story} has not been handed in.",
        fix=f"harness next {work.task}",
        failure_class="unchecked",
        actor="agent",
    )


def _later_criteria(work: Work, current: str) -> set[str]:
    """With no loop to say which story is in hand, it is the last one of which something passes."""
    assert work.contract
    passed = {result.id for result in work.results if result.status == "passed"}
    ids = {story.id: {f"criterion:{each.id}" for each in story.criteria} for story in work.contract.stories}
    order = list(ids)
    begun = [name for name in order if name == current or ids[name] & passed] or order[:1]
    return {each for name in order[order.index(begun[-1]) + 1 :] for each in ids[name]}
