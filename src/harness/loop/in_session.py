"""The same loop for an agent in a person's session: each call judges its work and hands out the next step."""

import time

from harness.git import Repo
from harness.loop import ledger, prompts, rules, running, writing
from harness.loop.account import Account
from harness.loop.desk import Desk
from harness.loop.options import Options
from harness.loop.rules import Spend
from harness.loop.stops import Stop, Stopped
from harness.redaction import redact
from harness.tasks import person
from harness.tasks.task import Task


def step(repo: Repo, task: Task, options: Options, report: dict[str, str]) -> Account:
    def take_in(desk: Desk) -> None:
        book, limits = desk.crew.ledger, desk.crew.config.limits
        handed_out, mine = book.counters.handed_out, book.counters.session == person.session()
        if handed_out and not mine:  # another session's work in progress is not this one's to hand in
            raise Stopped(Stop("step", prompts.for_writer(desk), fix="harness next"))
        if handed_out or report["status"]:
            # A session that stood idle overnight has not used up the time budget.
            book.charge(Spend(seconds=min(time.time() - (handed_out or time.time()), limits.attempt_seconds)))
            wrote = writing.heard(desk, {name: redact(text) for name, text in report.items()})
            book.put(desk.story, rules.after(desk.turn, wrote, limits))
            with book.editing() as counters:
                counters.handed_out = 0

    result = running.run_task(repo, task, options, take_in)
    if result.stop_reason == "step":
        with ledger.held(repo, task.id) as book, book.editing() as counters:
            counters.session, counters.handed_out = person.session(), time.time()
    return result
