"""With no task, the agent's commits stay as they are, so a secret in one is a push away from being public."""

from collections.abc import Iterator

from msgspec.structs import replace

from harness.done.finding import Finding
from harness.done.work import Work


def check(work: Work) -> Iterator[Finding]:
    if not work.has_turn_commits:
        return
    from harness.checks import secrets  # a hook loads this module at each stop

    for finding in secrets.in_history(work, work.turn_base, "HEAD"):
        if all(each.id != finding.id for each in work.found.findings):
            yield replace(
                finding,
                reason=f"In a commit of this turn: {finding.reason}",
                repair="make those commits again without it, and leave the person's files as they are",
                fix="harness check",
            )
