from pathlib import Path

import click

from harness import hosts
from harness.cli import output
from harness.errors import UsageError
from harness.interview import blueprints, scaffolding, seeds
from harness.setup import layout
from harness.tasks import lookup

_DONE = {"write": "Wrote", "remove": "Removed", "keep": "Kept your own"}
_PLANNED = {"write": "Would write", "remove": "Would remove", "keep": "Would keep your own"}


@click.command("scaffold")
@click.argument("name", metavar="[NAME_OR_SEED]", required=False)
@click.option(
    "--host",
    "named",
    multiple=True,
    type=click.Choice(hosts.NAMES, False),
    help="Write for this host, and remove what was written for others. Repeats. "
    "Default: the hosts that `init` installed.",
)
@click.option("--dry-run", is_flag=True, help="List the files and write nothing.")
@click.option("--remove", is_flag=True, help="Take the active harness's files out again.")
def command(name: str | None, named: tuple[str, ...], dry_run: bool, remove: bool) -> None:
    """Write a blueprint's agents and skills into the folders where the hosts look for them.

    \b
      harness scaffold --dry-run
      harness scaffold .harness/seeds/release-1f0c9a2e.yaml

    A file that you wrote or edited is never replaced or removed; delete it to get the generated one. The
    blueprint becomes the active harness: interviews and runs that begin afterwards get its rules.
    """
    repo = lookup.adopted()
    if remove and name and (manifest := blueprints.active_manifest(repo)) and manifest.blueprint.name != name:
        reason = f"The active harness is `{manifest.blueprint.name}`, not `{name}`."
        raise UsageError(reason, "harness scaffold --remove --dry-run", guard="usage")
    if remove:
        blueprint = None
    elif name and name.endswith((".yaml", ".yml")) and not blueprints.is_path_of_one(repo, name):
        blueprint = seeds.read(Path(name), seeds.HarnessSeed).blueprint
    else:
        blueprint = blueprints.chosen(repo, name, "scaffold")
    if not dry_run:  # the sandbox that protects `.git` protects the hosts' folders too
        repo.require_writable(
            "harness scaffold --remove" if remove else f"harness scaffold {name or ''}".strip()
        )
    targets = named or layout.installed_hosts(layout.project_site(repo)) or layout.DEFAULT_HOSTS
    steps = scaffolding.scaffold(repo, blueprint, targets, dry_run=dry_run)
    words = _PLANNED if dry_run else _DONE
    lines = [f"{words[step.action]} {step.path}" for step in steps if step.action != "same"]
    lines = lines or ["No file needs to change."]
    if blueprint and not dry_run:
        checklist = next(step.path for step in steps if step.path.endswith(scaffolding.CHECKLIST))
        lines.append(f"{blueprint.name} is the active harness. Hosts list it from their next session.")
        lines.append(f"Next: go through {checklist}, and commit these files with .harness/.")
    output.show({"name": blueprint and blueprint.name, "dry_run": dry_run, "files": steps}, lines)
