"""The loop proper: each story through write, check, judge and keep, until the rules say stop."""

from collections.abc import Callable

from msgspec.structs import replace

from harness.errors import UsageError
from harness.loop import checking, judging, rules, writing
from harness.loop.crew import Crew, Outage
from harness.loop.desk import Desk
from harness.loop.ledger import TRAILER, WHOLE, key
from harness.loop.rules import Checked, Judged, Turn, Wrote
from harness.loop.stops import Stopped
from harness.tasks import branch
from harness.tasks.spec import Spec, Story

STEPS: dict[str, Callable[[Desk], Wrote | Checked | Judged]] = {
    "write": writing.write,
    "check": checking.check,
    "judge": judging.judge,
}


def work_on(desk: Desk) -> bool:
    """True when the story is fit to keep, False when follow-ups come first. Else it raises Stopped."""
    crew, ledger, story = desk.crew, desk.crew.ledger, desk.story
    while True:
        turn = desk.turn
        crew.require_wanted()
        if stop := rules.barrier(turn, ledger.spent, crew.config.limits):
            raise Stopped(stop)
        if turn.phase not in STEPS:
            return turn.phase == "keep"
        begun = ledger.put(story, rules.begun(turn))
        try:
            result = STEPS[turn.phase](desk)
        except Outage as outage:
            ledger.put(story, turn)
            crew.sit_out(outage)
            continue
        except UsageError:  # an agent that could not be started made no attempt
            ledger.put(story, turn)
            raise
        with ledger.editing() as counters:
            if ledger.put(story, rules.after(begun, result, crew.config.limits)).phase == "waiting":
                counters.follow_ups += desk.proposed


def keep(desk: Desk) -> None:
    """Commit a checkpoint. Its trailer lets a fresh clone skip the story."""
    crew, story, turn = desk.crew, desk.story, desk.turn
    trailer = f"\n\n{TRAILER}: {key(story)}" * (not desk.is_whole)
    commit = branch.checkpoint(desk.task, f"{story.id}: {story.title}{trailer}")
    with crew.ledger.editing() as counters:
        counters.checkpoint = commit
        if "reviewer" in turn.last.judges and desk.unreviewed_from == counters.reviewed:
            counters.reviewed = commit
        if not desk.is_whole:
            crew.ledger.put(story, rules.kept(turn))
    crew.options.report(f"{story.id}: done, checkpoint {commit[:10]}")


def planned(contract: Spec, crew: Crew) -> list[Story]:
    """The criteria of the whole task are no story to write: the last check holds the work to them."""
    return [*(story for story in contract.stories if story.id != "all"), *crew.ledger.counters.follow_ups]


def unfinished(contract: Spec, crew: Crew) -> list[Story]:
    return [story for story in planned(contract, crew) if crew.ledger.turn(story).phase != "done"]


def due(contract: Spec, crew: Crew) -> list[Story]:
    """The stories that wait for no other, beginning with the one under way. When none is left, the whole."""
    left, counters = unfinished(contract, crew), crew.ledger.counters
    if left:
        ids = {story.id for story in left}
        free = [story for story in left if ids.isdisjoint(story.depends_on)]
        return sorted(free, key=lambda story: story.id != counters.current)
    # The whole begins with a check. If it is one story, the two share their repairs.
    first = crew.ledger.turn(contract.stories[0]) if len(contract.stories) == 1 else Turn()
    fresh = replace(first, phase="check", attempts=max(first.attempts, 1))
    counters.turns[key(WHOLE)] = rules.taken_up(counters.turns.get(key(WHOLE), fresh))
    return [WHOLE]
