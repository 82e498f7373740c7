"""All of the loop's decisions, as pure functions from a story's progress and what a step found."""

from typing import Literal

import msgspec
from msgspec.structs import astuple, replace

from harness.config import Limits
from harness.hosts.routing import CHEAP_REPAIRS
from harness.loop.stops import Stop
from harness.spec import Story
from harness.wording import counted

Phase = Literal["write", "check", "judge", "keep", "waiting", "done"]  # `waiting`: for follow-up stories
MAX_SILENCES = 2
_CUT_SHORT = "The last session did not finish. The checks pass; complete whatever is still missing."


class Wrote(msgspec.Struct, frozen=True, kw_only=True):
    """What a writer said. It can stop the loop, and never advance it."""

    ending: str = "finished"
    status: str = "done"
    confidence: float = 1
    text: str = ""


class Checked(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    code: str = ""
    """A digest of the story's change; empty when there is none."""
    failures: tuple[str, ...] = ()
    """The findings that the writer can clear, by id."""
    text: str = ""
    symptoms: str = ""
    """A digest of how they fail."""
    cut_short: bool = False
    """The slow checks did not run, so a failure that is missing may not be cleared."""
    unrelated: tuple[str, ...] = ()
    """Failing gates that name no file of the story."""
    strays: tuple[str, ...] = ()
    """Changed paths outside the scope."""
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
    follow_ups: tuple[Story, ...] = ()
    stop: Stop | None = None


class Progress(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Where one story stands. The ledger stores it."""

    phase: Phase = "write"
    attempts: int = 0
    ending: str = ""
    """How the attempt that waits to be checked ended; empty when a check follows no attempt."""
    cut_short: bool = False
    """An attempt passed the checks although its session did not finish."""
    stalls: int = 0
    """Attempts in a row that made no progress."""
    rejections: int = 0
    silences: int = 0
    """Sessions in a row in which a judge gave no verdict."""
    follow_ups: int = 0
    failed: tuple[str, ...] = ()
    """Each `Checked.code` that failed or was rejected, oldest first."""
    rejected: tuple[str, ...] = ()
    approved: tuple[str, ...] = ()
    """`ROLE CODE` for each approval."""
    last: Checked = Checked()
    feedback: str = ""
    """What the next attempt is told."""
    stop: Stop | None = None

    @property
    def judges(self) -> list[str]:
        """The roles that have yet to approve the code that passed."""
        return [role for role in self.last.judges if f"{role} {self.last.code}" not in self.approved]


class Spend(msgspec.Struct, frozen=True):
    seconds: float = 0
    tokens: int = 0
    cost: float = 0
    sessions: int = 0
    priced: int = 0
    """How many of the sessions reported a cost."""

    def __add__(self, other: "Spend") -> "Spend":
        return Spend(*(mine + theirs for mine, theirs in zip(astuple(self), astuple(other), strict=True)))

    def __sub__(self, other: "Spend") -> "Spend":
        return Spend(*(mine - theirs for mine, theirs in zip(astuple(self), astuple(other), strict=True)))

    def __str__(self) -> str:
        cost = f"${self.cost:.2f}" if self.priced else "cost unknown"
        if 0 < self.priced < self.sessions:
            cost = f"at least {cost}"
        return f"{counted(self.sessions, 'session')}, {self.seconds:.0f} s, {self.tokens:,} tokens, {cost}"

    @property
    def known_cost(self) -> float | None:
        return round(self.cost, 4) if self.priced == self.sessions > 0 else None


def stop_before_step(now: Progress, spent: Spend, limits: Limits) -> Stop | None:
    """Asked before every step, so before any money is spent."""
    if now.stop:
        return now.stop
    if now.phase == "write" and now.attempts > limits.repair_attempts:
        return Stop("repair_limit", f"It is not done after {counted(limits.repair_attempts, 'repair')}.")
    return over_budget(spent, limits) if now.phase in ("write", "judge") else None


def during_step(now: Progress) -> Progress:
    """Saved before the step, so that an attempt counts even if the harness dies during it."""
    if now.phase != "write":
        return now
    return replace(now, phase="check", attempts=now.attempts + 1, ending="interrupted")


def after_step(now: Progress, result: Wrote | Checked | Judged, limits: Limits) -> Progress:
    if isinstance(result, Wrote):
        return _after_writing(now, result, limits)
    if isinstance(result, Checked):
        return _after_checking(now, result, limits)
    return _after_judging(now, result, limits)


def after_keeping(now: Progress) -> Progress:
    return Progress(phase="done", attempts=now.attempts, rejections=now.rejections)


def after_break(now: Progress) -> Progress:
    """The files may have changed meanwhile, so they are checked again. Only a stop that halts still holds."""
    phase = "check" if now.phase in ("judge", "keep", "waiting") else now.phase
    return replace(now, phase=phase, stop=now.stop if now.stop and now.stop.halts_as else None)


def after_resume(now: Progress) -> Progress:
    """A person has resumed the task: the counts begin again, and what they may have fixed is checked."""
    if now.phase == "done":
        return Progress(phase="done")
    gave_up = now.phase == "write" and now.ending == "finished"
    return Progress(phase="write" if gave_up else "check", feedback=now.feedback, approved=now.approved)


def _after_writing(now: Progress, wrote: Wrote, limits: Limits) -> Progress:
    now = replace(now, ending=wrote.ending)
    if wrote.ending != "finished":
        return replace(now, feedback=f"The last session did not finish: {wrote.text}")
    if wrote.status in ("stuck", "blocked"):
        return replace(now, phase="write", stop=Stop("stuck", f"The agent is stuck: {wrote.text}"))
    if wrote.status == "unclear":
        stop = Stop("unclear_requirement", "The agent finds the spec unclear.", wrote.text)
        return replace(now, phase="write", stop=stop)
    if wrote.status == "unsure" or wrote.confidence < limits.min_confidence:
        return replace(now, stop=Stop("low_confidence", f"The agent is unsure of its work: {wrote.text}"))
    return now


def _after_checking(now: Progress, checked: Checked, limits: Limits) -> Progress:
    if checked.stop:
        return replace(now, stop=checked.stop, feedback=checked.text)
    done_by_earlier_story = checked.may_be_empty and now.ending == "finished" and not now.failed
    if checked.failures or checked.code in now.rejected or not (checked.code or done_by_earlier_story):
        return _after_failing(now, checked, limits)
    passed = replace(now, last=checked, ending="", stalls=0, silences=0)
    # Checks can be weaker than their story, so half-done work gets one more session if a repair is left.
    if now.ending not in ("", "finished") and not now.cut_short and now.attempts <= limits.repair_attempts:
        return replace(passed, phase="write", cut_short=True, feedback=_CUT_SHORT)
    return _to_next_judge(passed)


def _after_failing(now: Progress, checked: Checked, limits: Limits) -> Progress:
    stalls = now.stalls
    if now.ending not in ("", "interrupted"):
        stalls = stalls + 1 if _is_stall(now, checked) else 0
    crash = now.feedback if now.ending in ("failed", "timed_out") else ""
    failure = checked.text or (now.feedback if checked.code or now.rejected else "")
    return replace(
        now,
        phase="write",
        ending="",
        stalls=stalls,
        failed=(*now.failed, checked.code) if checked.code else now.failed,
        last=checked,
        feedback="\n".join(filter(None, dict.fromkeys([crash, failure]))) or "Nothing was changed.",
        stop=_reason_to_give_up(now, checked, stalls, limits) if now.ending else None,
    )


def _is_stall(now: Progress, checked: Checked) -> bool:
    if not checked.code or checked.code in now.failed:
        return True
    # That a cheap model fails in the same way again is not yet a stall: escalation may cure it.
    escalated = now.attempts > CHEAP_REPAIRS + 1
    return escalated and bool(checked.failures) and checked.symptoms == now.last.symptoms


def _reason_to_give_up(now: Progress, checked: Checked, stalls: int, limits: Limits) -> Stop | None:
    before, repeated = now.last, checked.code in now.failed[-1:]
    if checked.code in now.failed and not repeated:
        return Stop("oscillation", "The agent went back to a change that had already failed.")
    if before.strays and (more := sorted(set(checked.strays) - set(before.strays))):
        return Stop("scope_growth", f"Told to keep to the scope, the agent also changed {more[0]}.")
    none_cleared = checked.cut_short or set(before.failures) < set(checked.failures)
    worse = before.code and before.failures and none_cleared
    if worse and (broken := sorted(set(checked.unrelated) - set(before.failures))):
        return Stop("unrelated_failures", f"A repair cleared nothing and broke {', '.join(broken)}.")
    if stalls < limits.stalled_iterations:
        return None
    if now.ending in ("failed", "timed_out"):
        return Stop("agent_failed" if now.ending == "failed" else "agent_timeout", now.feedback)
    if repeated:
        return Stop("repeated_change", "The agent handed in the same failing change again.")
    what = "failed in the same way" if checked.code else "changed nothing"
    return Stop("no_progress", f"{counted(stalls, 'attempt')} in a row {what}.")


def _after_judging(now: Progress, judged: Judged, limits: Limits) -> Progress:
    role = now.judges[0]
    if judged.stop:
        return replace(now, stop=judged.stop)
    if judged.verdict == "reject":
        return _after_rejection(now, judged, limits)
    if judged.verdict == "absent":
        return _to_next_judge(replace(now, last=replace(now.last, judges=tuple(now.judges[1:]))))
    if judged.verdict == "none":
        stop = Stop("no_verdict", judged.text) if now.silences + 1 >= MAX_SILENCES else None
        return replace(now, silences=now.silences + 1, stop=stop)
    now = replace(now, approved=(*now.approved, f"{role} {now.last.code}"), silences=0)
    if judged.confidence < limits.min_confidence:
        return replace(now, stop=Stop("low_confidence", f"The {role} is unsure: {judged.text}"))
    return _to_next_judge(now)


def _after_rejection(now: Progress, judged: Judged, limits: Limits) -> Progress:
    code = now.last.code
    now = replace(now, failed=(*now.failed, code), rejected=(*now.rejected, code), feedback=judged.text)
    if judged.follow_ups:
        total = now.follow_ups + len(judged.follow_ups)
        if total > limits.follow_ups:
            reason = f"The critic wants more than {limits.follow_ups} follow-up stories."
            return replace(now, stop=Stop("follow_up_limit", reason))
        return replace(now, phase="waiting", follow_ups=total)
    now = replace(now, phase="write", rejections=now.rejections + 1)
    if now.rejections >= limits.review_rounds:
        return replace(now, stop=Stop("review_limit", f"It was rejected {counted(now.rejections, 'time')}."))
    return now


def _to_next_judge(now: Progress) -> Progress:
    return replace(now, phase="judge" if now.judges else "keep")


def over_budget(spent: Spend, limits: Limits) -> Stop | None:
    if spent.seconds >= limits.run_seconds:
        return Stop("time_budget", f"The {limits.run_seconds:g} s of `limits.run_seconds` are used up.")
    if spent.tokens >= limits.tokens:
        return Stop("token_budget", f"The {limits.tokens:,} tokens of `limits.tokens` are used up.")
    if spent.cost >= limits.cost:
        return Stop("cost_budget", f"The ${limits.cost:g} of `limits.cost` are used up.")
    return None
