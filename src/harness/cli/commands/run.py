import os
import re
from pathlib import Path
from typing import TYPE_CHECKING

import click

from harness.cli import output
from harness.errors import HarnessError, UsageError, did_you_mean
from harness.git import Repo
from harness.tasks import cards, lookup, person, planning
from harness.tasks.task import Task

if TYPE_CHECKING:
    from harness.loop.account import Account
    from harness.loop.options import Options

MAX_GOAL = 20_000


@click.command("run")
@click.argument("wanted", metavar="[ID | GOAL | SEED]", required=False)
@click.option("--agent", default="", help="One host or [agents.NAME] for every role.")
@click.option("--model", default="", help="One model for every role, with no escalation.")
@click.option(
    "--approve", is_flag=True, help="Approve the draft in advance, unless it is complex. A person only."
)
@click.option("--finish", is_flag=True, help="Land the work when it is done.")
@click.option("--resume", is_flag=True, help="Let a blocked task go on, with fresh limits. A person only.")
@click.option("--all", "every", is_flag=True, help="Work through all approved tasks.")
@click.option("--jobs", "-j", type=click.IntRange(1, 64), default=1, help="Stories or tasks side by side.")
@click.option("--remember", is_flag=True, help="Add the run's lessons to memory, not only offer them.")
@output.json_option
def command(
    wanted: str | None,
    agent: str,
    model: str,
    approve: bool,
    finish: bool,
    resume: bool,
    every: bool,
    jobs: int,
    remember: bool,
) -> int:
    """Drive agents through a task, story by story, until it is done or a limit stops them.

    \b
      harness run                                   the approved task
      harness run "Round half to even" --approve    plan it first
      harness run seed.yaml                         a seed or a spec file
      harness run --all --jobs 4 --finish           every approved task

    It works in a worktree beside the repository and ends ready for `finish`, or says why it stopped and what
    that cost. Running it again goes on from there; a blocked task also needs a person's --resume.
    """
    from harness.cli import live
    from harness.loop import account
    from harness.loop.options import Options
    from harness.team import workers

    if role := next(filter(os.environ.get, person.RUN_MARKS), ""):
        raise HarnessError(
            f"A loop cannot start inside another ({role} is set).", "harness check", guard="loop"
        )
    if every and (wanted or approve or resume):
        raise click.UsageError("--all takes the tasks as they are: no argument, --approve or --resume.")
    if approve or resume:
        person.require_person(f"harness run {'--approve' if approve else '--resume'}")
    repo = lookup.adopted()
    settings = Options(
        agent=agent,
        model=model,
        jobs=jobs,
        finish=finish,
        remember=remember,
        resumes=resume,
        retries_timeout=not every and not person.agent_mark(),
    )
    with live.watching(settings) as options:
        results = workers.work_through(repo, options) if every else [_one(repo, wanted, approve, options)]
    text = "\n\n".join("\n".join(account.lines(result)) for result in results)
    output.show({"tasks": results} if every else results[0], text or "No approved task is waiting.")
    codes = {result.exit_code for result in results}
    return next((code for code in (130, 2, 1, 3) if code in codes), 0)


def _one(repo: Repo, wanted: str | None, approve: bool, options: "Options") -> "Account":
    from harness.loop import planner, running

    task = _task(repo, wanted, options)
    if not isinstance(task, Task):
        return task
    if not task.approved_here and not task.ended:
        options.report("\n".join([*cards.contract(task), *cards.warnings(task)]))
        if approve and (obstacle := planner.beyond_advance_approval(task)):
            options.report(obstacle)
        elif approve:
            planning.require_checked_out(task)
            task = planning.approve(task)
    return running.run_task(repo, task, options)


def _task(repo: Repo, wanted: str | None, options: "Options") -> "Task | Account":
    from harness.interview import seeds
    from harness.loop import planner

    if wanted is None:
        tasks = lookup.open_tasks(repo)
        # A loop leaves its task in a worktree of its own, and running again from here must find it.
        return tasks[0] if len(tasks) == 1 else lookup.resolve(repo, None, "run")
    if not wanted.strip() or len(wanted) > MAX_GOAL:
        raise UsageError(f"A goal holds 1 to {MAX_GOAL:,} characters.", 'harness run "What should change"')
    if os.path.isfile(wanted):
        return seeds.task_from(repo, Path(wanted))
    if re.fullmatch(r"\S+\.(md|ya?ml)", wanted):
        raise UsageError(f"There is no file {wanted}.", "harness run --help")
    if _names_task(repo, wanted):
        return lookup.resolve(repo, wanted, "run")
    return planner.draft(repo, wanted, options)


def _names_task(repo: Repo, word: str) -> bool:
    """A mistyped id must not become a goal, and a paid session."""
    if not re.fullmatch(r"[!-~]+", word):
        return False
    tasks = lookup.open_tasks(repo) + lookup.ended_tasks(repo)
    if "/" in word or any(task.id.startswith(word) for task in tasks):
        return True
    if re.fullmatch(r"[a-z0-9-]+", word):
        hint = did_you_mean(word, [task.id for task in tasks[:10]])
        reason = f"No task is named `{word}`. A goal of one word begins with a capital letter. {hint}"
        raise UsageError(reason.strip(), "harness list", guard="task")
    return False
