import click

from harness import hosts
from harness.cli import output
from harness.errors import REFUSED
from harness.git import Repo
from harness.setup import changes, layout, removal, summary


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
@output.json_option
def command(dry_run: bool, names: tuple[str, ...], for_user: bool, force: bool) -> int:
    """Take out what `init` put in, and restore your files.

    Your own edits stay, as do tasks, receipts and memories. Each changed file is backed up.
    Nothing is committed.

    \b
      harness uninstall --dry-run
      harness uninstall --host gemini
    """
    site = layout.user_site() if for_user else layout.project_site(Repo.at())
    planned = removal.plan(site, names, force=force)
    if not (dry_run or for_user):
        Repo.at().require_writable("harness uninstall")
    backups = None if dry_run else changes.apply(site, planned)
    text = summary.lines(site, planned, dry_run, backups)
    if backups and not (names or for_user):
        removal.clear_ignored_folders(site, backups)
        if (site.root / ".harness").exists():
            text.append("Your records in .harness/ stay; delete that folder if you do not want them.")
    output.show({"dry_run": dry_run, "files": summary.rows(site, planned, dry_run), "backups": backups}, text)
    return REFUSED if any(change.outcome == "skipped" for change in planned) else 0
