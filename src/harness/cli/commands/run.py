import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click
from msgspec.structs import replace
from rich.console import Console
from rich.live import Live
from rich.table import Table

from harness import process
from harness.cli import loop_output, output
from harness.errors import REFUSED, USAGE, WAITING, HarnessError
from harness.hosts import drive
from harness.loop import context, single_task, stops
from harness.loop.context import Options
from harness.loop.summary import Summary
from harness.setup import user_settings
from harness.tasks import cleanup, lookup, person
from harness.team import workers

_NOTIFY_SECONDS = 30


@click.command("run")
@click.argument("wanted", metavar="[ID | GOAL | FILE]", required=False)
@click.option("--agent", default="", metavar="NAME", help="Use this host or [agents.NAME] for every role.")
@click.option("--model", default="", metavar="NAME", help="Use this model for every role and attempt.")
@click.option(
    "--approve", is_flag=True, help="Approve the draft unread, unless it is complex. A person only."
)
@click.option("--finish", is_flag=True, help="Land the work when it is done.")
@click.option("--resume", is_flag=True, help="Let a blocked task go on, with fresh limits. A person only.")
@click.option("--all", "every", is_flag=True, help="Work through all approved tasks, the remote's too.")
@click.option(
    "--jobs", "-j", type=click.IntRange(1, 64), default=1, metavar="N", help="Stories or tasks side by side."
)
@click.option("--remember", is_flag=True, help="Add the run's lessons to memory. By default it lists them.")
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
    context.refuse_inside_loop()
    if every and (wanted or approve or resume):
        raise click.UsageError("--all takes the tasks as they are: no argument, --approve or --resume.")
    if approve or resume:
        person.require_person(f"harness run {'--approve' if approve else '--resume'}")
    repo = lookup.adopted()
    notify, home = user_settings.load().notify, Path(repo.main_root)
    cleanup.remove_expired(repo, output.progress)
    settings = context.Options(
        agent=agent,
        model=model,
        jobs=jobs,
        finish=finish,
        remember=remember,
        resume=resume,
        resume_after_timeout=not every and not person.agent_mark(),
    )
    with _watching(settings) as options:
        if every:
            results = workers.run_all(repo, options)
        else:
            results = [single_task.run(repo, wanted, options, approve=approve)]
    text = "\n\n".join(map(loop_output.summary_text, results))
    output.show({"tasks": results} if every else results[0], text or "No approved task is waiting.")
    for result in (each for each in results if notify and each.stop_reason != "interrupted"):
        _notify(notify, home, result)
    codes = {result.exit_code for result in results}
    return next((code for code in (stops.INTERRUPTED, USAGE, REFUSED, WAITING) if code in codes), 0)


@contextmanager
def _watching(options: Options) -> Iterator[Options]:
    """Gives options that report to a table that redraws at a terminal, and in plain lines anywhere else."""
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)  # ends as tidily as Ctrl-C
    try:
        if not output.interactive():
            yield replace(options, report=output.progress)
            return
        console = Console(stderr=True, markup=False, emoji=False, highlight=False)
        with Live(console=console, get_renderable=lambda: _table(options), transient=True):
            yield replace(options, report=lambda line: console.print(output.printable(line)))
    finally:
        signal.signal(signal.SIGTERM, previous)


def _table(options: Options) -> Table:
    table = Table(box=None, pad_edge=False, expand=True, caption_justify="left")
    for heading in ("Story", "Attempt", "Step", "Model"):
        table.add_column(heading, no_wrap=True)
    table.add_column("Last action", no_wrap=True, ratio=1)
    rows = list(options.activities.values())
    for row in rows:
        action = drive.last_action(row.route.agent, row.transcript) if row.route and row.transcript else ""
        table.add_row(row.story, str(row.attempt), row.step, str(row.route or ""), action)
    ledgers = dict.fromkeys(row.ledger for row in rows)
    table.caption = "\n".join(f"Spent: {ledger.total}" for ledger in ledgers)
    return table


def _notify(command: str, folder: Path, result: Summary) -> None:
    """The facts go in variables, so that no text of an agent's is read as shell."""
    facts = {
        "HARNESS_TASK": result.id or "",
        "HARNESS_STAGE": result.stage,
        "HARNESS_STOP": result.stop_reason,
        "HARNESS_NEXT": result.next,
        "HARNESS_MESSAGE": f"{result.id or 'harness'}: {result.reason} {result.question}".strip(),
    }
    env = os.environ | {name: output.printable(text)[:2000] for name, text in facts.items()}
    with process.scratch() as scratch:
        try:
            done = process.run(command, folder, scratch / "output", seconds=_NOTIFY_SECONDS, env=env)
        except HarnessError as error:
            return output.progress(f"Your `notify` command failed: {error.reason}")
        if not done.ok:
            said = (scratch / "output").read_text(encoding="utf-8", errors="replace").strip()[-300:]
            output.progress(f"Your `notify` command failed: {said or f'exit code {done.code}'}")
