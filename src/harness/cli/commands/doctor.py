import click

from harness.cli import output, red_gates
from harness.errors import REFUSED
from harness.git.repo import Repo
from harness.setup import doctor
from harness.setup.doctor.remedies import Diagnosis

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
        red_gates.settle(repo)
    return 0 if ok else REFUSED


def _described(check: Diagnosis) -> str:
    first, *more = check.detail.splitlines()
    below = [*more[-_DETAIL_LINES:], *(f"Fix: {check.fix}".splitlines() if check.fix else [])]
    return "\n        ".join([f"{check.status:<5} {check.name}: {first}", *below])
