"""Conflict markers that a change adds."""

import re

from harness.gates import contents
from harness.gates.finding import Finding
from harness.gates.trial import Outcome, Trial


def _conflicts(text: str) -> int:
    return min(len(re.findall(rf"(?m)^{sign * 7} ", text)) for sign in "<>") if "<<<<<<< " in text else 0


def inspect(trial: Trial) -> Outcome:
    edits = contents.edits(trial.repo, trial.change)
    paths = [edit.path for edit in edits if _conflicts(edit.new) > _conflicts(edit.old)]
    if not paths:
        return Outcome()
    finding = Finding(
        id="conflict-markers",
        guard="merge",
        reason=f"Conflict markers are left in {', '.join(paths[:10])}. Resolve them.",
        fix="harness check",
        failure_class="conflict",
        actor="agent",
    )
    return Outcome(findings=[finding])
