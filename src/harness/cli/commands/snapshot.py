import click

from harness.cli import output
from harness.tasks import cleanup, lookup, snapshots


@click.command("snapshot")
@click.argument("label", default="By hand")
@click.option("--list", "only_list", is_flag=True, help="List the snapshots, newest first.")
def command(label: str, only_list: bool) -> None:
    """Save the work tree, untracked files included, for `harness rollback`."""
    repo = lookup.adopted()
    cleanup.remove_expired(repo, output.progress)
    if only_list:
        found = snapshots.saved(repo)
        lines = [f"{each.id}  until {each.until or 'further notice'}  {each.label}" for each in found]
        output.show({"snapshots": found}, lines or ["No snapshot."])
    else:
        saved = snapshots.take(repo, label)
        output.show(saved, f"Saved until {saved.until}. To return to it: harness rollback {saved.id}")
