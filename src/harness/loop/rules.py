"""All of the loop's decisions, as pure functions. `run` and `next` both follow them.

A story goes write -> check -> judge -> keep, and back to write when a check fails or a judge rejects.
"""

from typing import Literal

import msgspec
from msgspec.structs import replace

from harness.config.agents import Limits
from harness.hosts.routing import CHEAP_REPAIRS
from harness.loop.stops import Stop
from harness.wording import counted

Phase = Literal["write", "check", "judge", "keep", "waiting", "done"]
MAX_SILENCES = 2
_CUT_SHORT = "The last session did not finish. The checks pass; complete whatever is still missing."


class Spend(msgspec.Struct, frozen=True):
    seconds: float = 0
    tokens: int = 0
    cost: float = 0
    """Of the sessions that reported one."""
    sessions: int = 0
    priced: int = 0

    def plus(self, other: "Spend", sign: int = 1) -> "Spend":
        pairs = zip(msgspec.structs.astuple(self), msgspec.structs.astuple(other), strict=True)
        return Spend(*(mine + sign * theirs for mine, theirs in pairs))

    @property
    def known_cost(self) -> float | None:
        return round(self.cost, 4) if self.priced == self.sessions > 0 else None


class Wrote(msgspec.Struct, frozen=True, kw_only=True):
    """What a writer said. It can stop the loop, and never advance it."""

    ending: str = "finished"
    status: str = "done"
    confidence: float = 1
    text: str = ""


class Checked(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    code: str = ""
    """Names the state of the story's change; empty when there is none."""
    failures: tuple[str, ...] = ()
    """The findings that the writer can clear, by id."""
    text: str = ""
    symptoms: str = ""
    """A digest of how they fail."""
    unrelated: tuple[str, ...] = ()
    """Failing gates that name no file of the story."""
    strays: tuple[str, ...] = ()
    may_be_empty: bool = False
    """Earlier stories may have done this one's work."""
    judges: tuple[str, ...] = ()
    stop: Stop | None = None
    """What no repair can clear."""


class Judged(msgspec.Struct, frozen=True, kw_only=True):
    verdict: Literal["approve", "reject", "none", "absent"]
    """`none`: the judge gave no verdict. `absent`: there is no agent to ask."""
    text: str = ""
    confidence: float = 1
    follow_ups: int = 0
    stop: Stop | None = None


class Turn(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Where one story stands."""

    phase: Phase = "write"
    attempts: int = 0
    ending: str = ""
    """Of the attempt that waits to be checked; empty when a check follows no attempt."""
    cut_short: bool = False
    """An attempt passed the checks although its session did not finish."""
    stalls: int = 0
    rejections: int = 0
    silences: int = 0
    follow_ups: int = 0
    failed: tuple[str, ...] = ()
    """The states of the code that failed or were rejected, oldest first."""
    rejected: tuple[str, ...] = ()
    approved: tuple[str, ...] = ()
    last: Checked = Checked()
    feedback: str = ""
    """What the next attempt is told."""
    stop: Stop | None = None

    @property
    def judges(self) -> list[str]:
        """Those who have yet to approve the code that passed."""
        return [role for role in self.last.judges if f"{role} {self.last.code}" not in self.approved]


def barrier(turn: Turn, spent: Spend, limits: Limits) -> Stop | None:
    """What forbids the step that is due. It is asked before every step, so before any money is spent."""
    if turn.stop:
        return turn.stop
    if turn.phase == "write" and turn.attempts > limits.repair_attempts:
        return Stop("repair_limit", f"It is not done after {counted(limits.repair_attempts, 'repair')}.")
    return over_budget(spent, limits) if turn.phase in ("write", "judge") else None


def over_budget(spent: Spend, limits: Limits) -> Stop | None:
    if spent.seconds >= limits.run_seconds:
        return Stop("time_budget", f"The {limits.run_seconds:g} s of `limits.run_seconds` are used up.")
    if spent.tokens >= limits.tokens:
        return Stop("token_budget", f"The {limits.tokens:,} tokens of `limits.tokens` are used up.")
    if spent.cost >= limits.cost:
        return Stop("cost_budget", f"The ${limits.cost:g} of `limits.cost` are used up.")
    return None


def begun(turn: Turn) -> Turn:
    """Saved before the step, so that an attempt counts even if the harness dies during it."""
    if turn.phase != "write":
        return turn
    return replace(turn, phase="check", attempts=turn.attempts + 1, ending="interrupted")


def after(turn: Turn, result: Wrote | Checked | Judged, limits: Limits) -> Turn:
    if isinstance(result, Wrote):
        return _after_writing(turn, result, limits)
    if isinstance(result, Checked):
        return _after_checking(turn, result, limits)
    return _after_judging(turn, result, limits)


def kept(turn: Turn) -> Turn:
    return Turn(phase="done", attempts=turn.attempts, rejections=turn.rejections)


def taken_up(turn: Turn) -> Turn:
    """After any break the files may differ, so they are checked again."""
    stop = turn.stop if turn.stop and turn.stop.halts_as else None
    return replace(
        turn, phase="check" if turn.phase in ("judge", "keep", "waiting") else turn.phase, stop=stop
    )


def granted(turn: Turn) -> Turn:
    """A person has resumed the task: the counts begin again, and what they may have fixed is checked."""
    if turn.phase == "done":
        return Turn(phase="done")
    gave_up = turn.phase == "write" and turn.ending == "finished"
    return Turn(phase="write" if gave_up else "check", feedback=turn.feedback, approved=turn.approved)


def _after_writing(turn: Turn, wrote: Wrote, limits: Limits) -> Turn:
    turn = replace(turn, ending=wrote.ending)
    if wrote.ending != "finished":
        return replace(turn, feedback=f"The last session did not finish: {wrote.text}")
    if wrote.status in ("stuck", "blocked"):
        return replace(turn, phase="write", stop=Stop("stuck", f"The agent is stuck: {wrote.text}"))
    if wrote.status == "unclear":
        stop = Stop("unclear_requirement", "The agent finds the spec unclear.", wrote.text)
        return replace(turn, phase="write", stop=stop)
    if wrote.status == "unsure" or wrote.confidence < limits.min_confidence:
        return replace(turn, stop=Stop("low_confidence", f"The agent is unsure of its work: {wrote.text}"))
    return turn


def _after_checking(turn: Turn, checked: Checked, limits: Limits) -> Turn:
    if checked.stop:
        return replace(turn, stop=checked.stop, feedback=checked.text)
    earlier_work = checked.may_be_empty and turn.ending == "finished" and not turn.failed
    if not checked.failures and (checked.code or earlier_work) and checked.code not in turn.rejected:
        # Checks can be weaker than their story, so half-done work gets one more session if it may.
        again = turn.ending not in ("", "finished") and not turn.cut_short
        turn = replace(turn, last=checked, ending="", stalls=0, silences=0)
        if again and turn.attempts <= limits.repair_attempts:
            return replace(turn, phase="write", cut_short=True, feedback=_CUT_SHORT)
        return replace(turn, phase="judge" if turn.judges else "keep")
    # An attempt that a cheap model fails in the same way is not yet a stall: escalation may cure it.
    same_failure = checked.symptoms == turn.last.symptoms and turn.attempts > CHEAP_REPAIRS + 1
    stalled = not checked.code or checked.code in turn.failed or (same_failure and bool(checked.failures))
    stalls = turn.stalls if turn.ending in ("", "interrupted") else (turn.stalls + 1) * stalled
    crash = turn.feedback if turn.ending in ("failed", "timed_out") else ""
    feedback = checked.text or (turn.feedback if checked.code or turn.rejected else "")
    return replace(
        turn,
        phase="write",
        ending="",
        stalls=stalls,
        failed=(*turn.failed, checked.code) if checked.code else turn.failed,
        last=checked,
        feedback="\n".join(filter(None, dict.fromkeys([crash, feedback]))) or "Nothing was changed.",
        stop=_going_nowhere(turn, checked, stalls, limits) if turn.ending else None,
    )


def _going_nowhere(turn: Turn, checked: Checked, stalls: int, limits: Limits) -> Stop | None:
    before, repeated = turn.last, checked.code in turn.failed[-1:]
    if checked.code in turn.failed and not repeated:
        return Stop("oscillation", "The agent went back to a change that had already failed.")
    if before.strays and (more := sorted(set(checked.strays) - set(before.strays))):
        return Stop("scope_growth", f"Told to keep to the scope, the agent also changed {more[0]}.")
    worse = before.code and before.failures and set(before.failures) < set(checked.failures)
    if worse and (broken := sorted(set(checked.unrelated) - set(before.failures))):
        return Stop("unrelated_failures", f"A repair cleared nothing and broke {', '.join(broken)}.")
    if stalls < limits.stalled_iterations:
        return None
    if turn.ending in ("failed", "timed_out"):
        return Stop("agent_failed" if turn.ending == "failed" else "agent_timeout", turn.feedback)
    if repeated:
        return Stop("repeated_change", "The agent handed in the same failing change again.")
    what = "failed in the same way" if checked.code else "changed nothing"
    return Stop("no_progress", f"{counted(stalls, 'attempt')} in a row {what}.")


def _after_judging(turn: Turn, judged: Judged, limits: Limits) -> Turn:
    role, code = turn.judges[0], turn.last.code
    if judged.stop:
        return replace(turn, stop=judged.stop)
    if judged.verdict == "absent":
        turn = replace(turn, last=replace(turn.last, judges=tuple(turn.judges[1:])))
        return replace(turn, phase="judge" if turn.judges else "keep")
    if judged.verdict == "none":
        stop = Stop("no_verdict", judged.text) if turn.silences + 1 >= MAX_SILENCES else None
        return replace(turn, silences=turn.silences + 1, stop=stop)
    if judged.verdict == "approve":
        turn = replace(turn, approved=(*turn.approved, f"{role} {code}"), silences=0)
        if judged.confidence < limits.min_confidence:
            return replace(turn, stop=Stop("low_confidence", f"The {role} is unsure: {judged.text}"))
        return replace(turn, phase="judge" if turn.judges else "keep")
    turn = replace(turn, failed=(*turn.failed, code), rejected=(*turn.rejected, code), feedback=judged.text)
    if judged.follow_ups:
        if turn.follow_ups + judged.follow_ups > limits.follow_ups:
            reason = f"The critic wants more than {limits.follow_ups} follow-up stories."
            return replace(turn, stop=Stop("follow_up_limit", reason))
        return replace(turn, phase="waiting", follow_ups=turn.follow_ups + judged.follow_ups)
    rounds = turn.rejections + 1
    stop = (
        Stop("review_limit", f"It was rejected {counted(rounds, 'time')}.")
        if rounds >= limits.review_rounds
        else None
    )
    return replace(turn, phase="write", rejections=rounds, stop=stop)
