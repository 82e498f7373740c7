"""From the attempts at each case to a pass or a failure of the whole, and accepting that as the baseline."""

from typing import Literal

import msgspec

from harness import events, files
from harness.config import Evals
from harness.errors import HarnessError
from harness.evals.cases import Baseline, Case
from harness.git.repo import Repo
from harness.wording import shortened


class Attempt(msgspec.Struct, frozen=True):
    problem: str = ""
    """Empty when the answer is right."""
    error: Literal["", "command", "judge"] = ""
    """Set when the command gave no answer, or the judge no verdict. That may be the machine's fault."""
    answer: str = ""
    seconds: float = 0


class Scored(msgspec.Struct, frozen=True):
    case: Case
    attempts: list[Attempt]

    @property
    def passes(self) -> int:
        return sum(not attempt.problem for attempt in self.attempts)

    @property
    def passed(self) -> bool:
        return self.passes >= self.case.min_passes

    @property
    def failure(self) -> Attempt:
        return next((attempt for attempt in self.attempts if attempt.problem), Attempt())

    @property
    def problem(self) -> str:
        if self.passed:
            return ""
        case = self.case
        tally = f" ({self.passes} of {case.trials} trials passed, {case.min_passes} must)"
        return self.failure.problem + (tally if case.trials > 1 else "")

    def describe(self) -> str:
        answer = " ".join(self.failure.answer.split())
        got = f"\n  got: {shortened(answer, 300)}" if answer else ""
        return f"{self.case.id} ({self.case.path}): {self.problem}{got}"


class Score(msgspec.Struct, frozen=True):
    results: list[Scored]
    shortfalls: list[str]
    """Each rule that the results break. With none, the evals pass."""
    blamed: list[Scored]
    """The failures behind the shortfalls."""

    @property
    def passing(self) -> frozenset[str]:
        return frozenset(each.case.id for each in self.results if each.passed)

    @property
    def failures(self) -> list[Scored]:
        return [each for each in self.results if not each.passed]

    @property
    def summary(self) -> str:
        return f"{len(self.passing)} of {len(self.results)} eval cases pass"


def score(results: list[Scored], baseline: frozenset[str], settings: Evals) -> Score:
    shortfalls, blamed = [] if results else ["there is no case"], []
    # Each group stands alone, so that many easy cases of one cannot make up for a failure in another.
    for name in ("critical", "schema and regression", "ordinary"):
        group = [each for each in results if _group(each.case) == name]
        needed = settings.pass_rate if name == "ordinary" else settings.strict_pass_rate
        failed = [each for each in group if not each.passed]
        if group and (passes := len(group) - len(failed)) / len(group) < needed:
            shortfalls.append(f"{passes} of {len(group)} {name} cases pass, and {needed * 100:g}% must")
            blamed += failed
    if fallen := [each for each in results if each.case.id in baseline and not each.passed]:
        shortfalls.append(f"{len(fallen)} fell from the accepted baseline")
    return Score(results, shortfalls, list({each.case.id: each for each in blamed + fallen}.values()))


def _group(case: Case) -> str:
    if case.severity == "critical":
        return "critical"
    return "schema and regression" if case.strict else "ordinary"


def accept(repo: Repo, settings: Evals, score: Score, before: frozenset[str], by: str) -> list[str]:
    """Write these results as the baseline. Gives the ids that are no longer in it."""
    if broken := [each for each in score.failures if each.failure.error]:
        reason = f"Nothing was accepted, since a case got no answer or no verdict: {broken[0].describe()}"
        raise HarnessError(reason, "harness eval --accept", guard="evals")
    baseline = Baseline(version=1, accepted_by=by, accepted_at=events.now(), passing=sorted(score.passing))
    files.write(repo.path / settings.baseline, msgspec.json.format(msgspec.json.encode(baseline)) + b"\n")
    dropped = sorted(before - score.passing)
    events.log(repo, "human_baseline_accepted", by=by, passed=len(score.passing), dropped=dropped[:50])
    return dropped
