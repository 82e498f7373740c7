"""The one session of a tester, before any work is done."""

import msgspec

from harness import globs
from harness.done.work import Work
from harness.errors import HarnessError
from harness.git import trees
from harness.loop import budget, sessions
from harness.loop.context import StoryRun
from harness.loop.stops import Stopped
from harness.review import holdouts
from harness.tasks import standing
from harness.wording import counted


def ask_for_holdouts(run: StoryRun) -> None:
    if run.options.in_session:
        return
    work = standing.of(run.task.repo, run.task)
    if work.holdout or not _is_about_tested_code(work):
        return
    try:
        choice = run.choose_agent("tester", work.level.name)
    except HarnessError as error:
        if error.guard != "routing":
            raise
        return run.report(f"No tester. {error.reason}")
    with holdouts.base_folder(work) as folder:
        while True:
            if stop := budget.exceeded(run.ledger.spent, run.limits):
                raise Stopped(stop)
            try:
                route, reply = sessions.ask(
                    run,
                    choice,
                    "tester",
                    holdouts.prompt(work),
                    folder,
                    run.story.id,
                    1,
                    schema=msgspec.json.schema(holdouts.Written),
                    transcript=holdouts.transcript(work),
                )
                break
            except sessions.Outage as outage:
                sessions.wait_out(run, outage)
    tests = holdouts.record(work, reply.text if reply.ending == "finished" else "", route.agent).tests
    gave = counted(len(tests), "holdout file") if tests else "nothing valid, so a review stands in"
    run.report(f"The tester {route.agent} gave {gave}.")


def _is_about_tested_code(work: Work) -> bool:
    contract = work.contract
    if not (
        contract and contract.kind in ("feature", "bug") and work.config.proof.holdout and work.test_gates
    ):
        return False
    paths = (*contract.scope, *trees.entries(work.repo, work.change.base))
    return any(work.is_code(path) and globs.covers(contract.scope, path) for path in paths)
