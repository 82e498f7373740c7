import click

from harness import config
from harness.cli import output
from harness.errors import REFUSED, UsageError
from harness.git import Repo
from harness.setup import adopt, advice, changes, layout, summary


@click.command("update")
@click.option("--dry-run", is_flag=True, help="Show each file's diff and write nothing.")
@click.option("--global", "for_user", is_flag=True, help="Refresh what `harness init --global` installed.")
@click.option("--force", is_flag=True, help="Also replace files and blocks of the harness's that you edited.")
@output.json_option
def command(dry_run: bool, for_user: bool, force: bool) -> int:
    """Refresh the instructions, hooks, skills and workflow after you upgrade the harness.

    The config and your own edits stay. Each changed file is backed up. This does not upgrade the program.

    \b
      harness update --dry-run
    """
    if for_user:
        site = layout.user_site()
        if not (names := layout.installed_hosts(site)):
            raise UsageError("Nothing is installed in your home folder.", "harness init --global")
        planned = changes.installing(site, layout.wanted(site, names), force=force)
    else:
        repo = Repo.at()
        config.in_work_tree(repo)
        if not dry_run:
            repo.require_writable("harness update")
        site, adoption = layout.project_site(repo), adopt.plan(repo, force=force)
        names, planned = adoption.hosts, adoption.changes
    backups = None if dry_run else changes.apply(site, planned)
    changed = {change.path for change in planned if change.before != change.after}
    notes = advice.trust(host for host in names if layout.hook_file(site, host) in changed)
    skipped = any(change.outcome == "skipped" for change in planned)
    if skipped or (dry_run and changed):
        step = "harness update" + " --global" * for_user + " --force" * force
    elif for_user:
        step = "harness doctor"
        notes.append("`harness doctor` checks these hooks too, from any repository that has been adopted.")
    else:
        step = "harness init --commit" if changed else "harness doctor"
    data = {"dry_run": dry_run, "files": summary.rows(site, planned, dry_run), "backups": backups}
    text = [*summary.lines(site, planned, dry_run, backups), *summary.ending(notes, step, skipped)]
    output.show(data | {"notes": notes, "next": step}, text)
    return REFUSED if skipped else 0
