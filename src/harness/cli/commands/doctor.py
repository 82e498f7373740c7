import click
from msgspec.structs import replace

from harness.cli import output
from harness.done.finding import describe
from harness.errors import REFUSED
from harness.git.repo import Repo
from harness.setup import doctor
from harness.setup.doctor.remedies import Diagnosis
from harness.tasks import checking, decisions, person, standing

_DETAIL_LINES = 8


@click.command("doctor")
@click.option(
    "--fix",
    is_flag=True,
    help="Restore the harness's files, settle an interrupted finish, and forget deleted worktrees.",
)
@click.option("--strict", is_flag=True, help="Exit 1 on warnings too, as for CI.")
@click.option("--no-gates", is_flag=True, help="Do not run `setup` and the gates.")
def command(fix: bool, strict: bool, no_gates: bool) -> int:
    """Check that the harness really works here: the config, the hooks, each host's trust, and the gates.

    It runs `setup` and each gate in a clean copy of your files, so it takes as long as they do. Then it
    breaks the source in that copy, to show that each test gate can fail. It exits 1 when a check fails. Notes
    never change the exit code. At a terminal it asks whether failures that are there already may stand.

    \b
      harness doctor --no-gates
      harness doctor --strict
    """
    repo = Repo.at()
    fixed = doctor.repair(repo) if fix and repo.opted_in else []
    repo = Repo.at()  # a completed finish takes its worktree away
    if output.interactive() and not no_gates:
        output.progress("Checking, and running the gates in a clean copy (--no-gates skips them).")
    checks = list(doctor.checks(repo, run_gates=not no_gates, announce=output.announce))
    ok = not any(check.status == "fail" or (strict and check.status == "warn") for check in checks)
    text = [*(f"fixed {line}" for line in fixed), *map(_described, checks)]
    output.show({"ok": ok, "fixed": fixed, "checks": checks}, text)
    if output.interactive() and any(check.asks for check in checks):
        _ask_about_red_gates(repo)
    return 0 if ok else REFUSED


def _described(check: Diagnosis) -> str:
    first, *more = check.detail.splitlines()
    below = [*more[-_DETAIL_LINES:], *(f"Fix: {check.fix}".splitlines() if check.fix else [])]
    return "\n        ".join([f"{check.status:<5} {check.name}: {first}", *below])


def _ask_about_red_gates(repo: Repo) -> None:
    """Going on after an acknowledged failure can bring the next to light, so it asks until none is new."""
    if person.agent_mark() or not repo.writable:
        return
    declined: set[str] = set()
    while True:
        work = checking.check(standing.as_next_base(repo), stop_early=False, announce=output.announce)
        red = [
            each for each in work.findings if each.failure_class == "preexisting" and each.id not in declined
        ]
        if not red:
            return
        for finding in red:
            output.progress("\n" + describe(replace(finding, fix="")))
            question = "Let this stand for all tasks, until it passes?"
            if output.confirm(question, default=False, unattended=False):
                decisions.waive(work, finding, "Red before the first task.")
            else:
                declined.add(finding.id)
