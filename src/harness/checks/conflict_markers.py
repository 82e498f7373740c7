"""Conflict markers that a change adds."""

import re

from harness.done.finding import for_agent
from harness.done.outcome import Outcome
from harness.done.work import Work
from harness.wording import some


def count(text: str) -> int:
    if "<<<<<<< " not in text:
        return 0
    return min(len(re.findall(r"(?m)^<{7} ", text)), len(re.findall(r"(?m)^>{7} ", text)))


def check(work: Work) -> Outcome:
    paths = [edit.path for edit in work.edits if count(edit.new) > count(edit.old)]
    if not paths:
        return Outcome()
    reason = f"Conflict markers are left in {some(paths, 10)}. Resolve them."
    return Outcome(findings=[for_agent("conflict-markers", "merge", "conflict", reason)])
