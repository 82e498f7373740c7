"""Does anything show that the new work is there, and works? The replay speaks only for the old tests.

Each check here turns the gaps that it finds into one short finding, which the agent repairs or answers.
"""

from collections.abc import Sequence
from typing import NamedTuple

from harness.checks.proof import syntax
from harness.checks.proof.source import Spot
from harness.done.finding import for_gaps
from harness.done.outcome import Outcome
from harness.done.work import Work
from harness.git.trees import digest
from harness.redaction import redact
from harness.wording import shortened, some

_SHOWN = 5
_WIDTH = 110


class Gap(NamedTuple):
    key: str
    """What an answer is given for. It outlasts edits elsewhere."""
    place: str
    lines: str = ""


def gap_at(spot: Spot, remark: str = "") -> Gap:
    code = spot.file.lines[spot.line - 1].strip()
    key = digest(spot.file.path, syntax.place_of(spot.node), syntax.gist(spot.gist), syntax.gist(code))
    lines = redact(shortened(code, _WIDTH)) + (f"\n  {remark}" if remark else "")
    return Gap(key[:12], f"{spot.file.path}:{spot.line}", lines)


def demand(work: Work, name: str, problem: str, remedy: str, gaps: Sequence[Gap]) -> Outcome:
    """`problem` is a sentence without its full stop. The most telling gaps come first."""
    if not gaps:
        return Outcome()
    # In CI, a change with no task has nowhere to keep an answer, and the forge's review judges it.
    if work.config.proof.mode == "notice" or (work.in_ci and not work.contract):
        return Outcome(notices=[f"{problem}: {some([gap.place for gap in gaps], _SHOWN)}."])
    # What is answered goes last, so that it cannot push the rest out of sight.
    answered = work.answered
    gaps = sorted(gaps, key=lambda gap: (f"proof:{name}", gap.key) in answered)
    rows = [f"{gap.place}: {gap.lines}".removesuffix(": ") for gap in gaps[:_SHOWN]]
    rows += [f"Also: {some([gap.place for gap in gaps[_SHOWN:]], 8)}"] if gaps[_SHOWN:] else []
    finding = for_gaps(f"proof:{name}", f"{problem}. {remedy}", "\n".join(rows), (gap.key for gap in gaps))
    return Outcome(findings=[finding])
