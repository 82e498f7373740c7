"""What a reviewer is given: the contract, the evidence and the diff, fenced off from its instructions."""

import os
import re

from harness import assets
from harness.done.records import Verdict
from harness.done.work import Work
from harness.git import trees
from harness.graph.questions import callers_of_change
from harness.redaction import redact
from harness.review import card
from harness.wording import some

MAX_DIFF = 300_000
_MAX_TESTS = 100
_MAX_LOCK = 3000
_LOCK = r"diff --git .*(?:\.lockb?|[-.]lock\.(?:json|ya?ml)|npm-shrinkwrap\.json|/go\.sum)\"?\n"


def prompt(work: Work, kind: str) -> str:
    diff = redact(_with_short_locks(trees.patch(work.repo, work.change)))
    if len(diff) > MAX_DIFF:
        diff = f"{diff[:MAX_DIFF]}\n[The diff is cut here. Read the other changed files yourself.]"
    new_tests = list(work.outcome.new_tests.items()) if work.outcome else []
    fence = f"material-{os.urandom(4).hex()}"  # the diff cannot close a tag whose name it does not know
    parts = {
        "Contract": work.contract_text,
        "Evidence": "\n".join(
            f"{heading}: {some(rows, 60)}" for heading, rows in card.sections(work).items()
        ),
        "Findings that the author answered, or that are yours to judge": _to_judge(work),
        "Why an earlier version was rejected": _last_rejection(work),
        "The new tests on the base's source": "\n".join(
            f"{test}: {how}" for test, how in new_tests[:_MAX_TESTS]
        ),
        "Callers of what changed": callers_of_change(work.repo, work.change),
        "Diff": diff,
    }
    material = "\n\n".join(
        f"## {name}\n<{fence}>\n{text.strip()}\n</{fence}>" for name, text in parts.items() if text
    )
    return "\n".join([assets.text(f"review/{kind}.md"), material, "", assets.text("review/answer.md")])


def _with_short_locks(patch: str) -> str:
    """A tool rewrites thousands of lines there, which would crowd out the work."""
    cut = "\n[The rest of this lock file's diff is left out. Read it yourself if its sources matter.]\n"
    parts = re.split(r"(?m)^(?=diff --git )", patch)
    return "".join(p[:_MAX_LOCK] + cut if len(p) > _MAX_LOCK and re.match(_LOCK, p) else p for p in parts)


def _last_rejection(work: Work) -> str:
    rejections = [each for each in work.records if isinstance(each, Verdict) and not each.approved]
    return "\n".join([rejections[-1].summary, *rejections[-1].findings]) if rejections else ""


def _to_judge(work: Work) -> str:
    rows = [row for finding in work.disputed for row in card.answered(work, finding)]
    rows += (
        f"{each.reason}\n{each.detail}"
        for each in (work.outcome.findings if work.outcome else ())
        if each.review
    )
    disputed = {gap for finding in work.disputed for gap in finding.gaps}
    tests = (test for test in (work.holdout.tests if work.holdout else ()) if test.key in disputed)
    return "\n\n".join([*rows, *(f"The disputed holdout test {test.path}:\n{test.text}" for test in tests)])
