"""A reviewer or tester subagent has ended. Its answer counts because the hook, not the author, saw it."""

import os

from harness.hosts.protocol import Answer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from harness.hooks.dispatch import Call

REVIEWER, TESTER = "harness-reviewer", "harness-tester"


def handle(call: "Call") -> Answer:
    agent = call.event.agent.rpartition(":")[2]  # a plugin puts its name in front
    if agent not in (REVIEWER, TESTER):
        return Answer()
    from harness.git.repo import Repo
    from harness.review import holdouts, reviewing
    from harness.tasks import lookup, standing

    home = call.lender() or call.checkout
    repo = Repo.at(call.session.root if os.path.isdir(call.session.root) else home.root)
    if (task := lookup.current(repo)) is None:
        return Answer()
    observe = reviewing.observe if agent == REVIEWER else holdouts.observe
    outcome = observe(standing.of(repo, task), call.event.text, f"{call.host} subagent")
    return Answer(notice=f"harness: {outcome}")
