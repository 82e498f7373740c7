import click

from harness import hosts
from harness.cli import output
from harness.git.repo import Repo
from harness.setup import installing, layout


@click.command("uninstall")
@click.option("--dry-run", is_flag=True, help="Show each file's diff and write nothing.")
@click.option(
    "--host",
    "names",
    multiple=True,
    type=click.Choice(hosts.NAMES, case_sensitive=False),
    help="Take out only this host's hooks and skills; repeats.",
)
@click.option("--global", "for_user", is_flag=True, help="Undo `harness init --global`.")
@click.option("--force", is_flag=True, help="Also remove files and blocks of the harness's that you edited.")
def command(dry_run: bool, names: tuple[str, ...], for_user: bool, force: bool) -> int:
    """Take out what `init` put in, and restore your files.

    Your own edits stay, as do tasks, receipts and memories. Each changed file is backed up.
    Nothing is committed.

    \b
      harness uninstall --dry-run
      harness uninstall --host gemini
    """
    site = layout.user_site() if for_user else layout.project_site(Repo.at())
    if not (dry_run or for_user):
        Repo.at().require_writable("harness uninstall")
    report = installing.uninstall(site, names, force=force, dry_run=dry_run)
    output.show(report.data(), report.lines())
    return report.exit_code
