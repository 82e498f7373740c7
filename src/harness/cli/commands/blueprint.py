import click

from harness.cli import output
from harness.interview import blueprints, documents
from harness.tasks import lookup


@click.command("blueprint")
@click.argument("name", required=False)
def command(name: str | None) -> None:
    """Validate and print the design of this repository's agents and skills.

    \b
      harness blueprint
      harness blueprint release

    A blueprint is a YAML file in .harness/blueprints. `harness interview --architect` writes one, and you may
    edit it. An edit takes effect at the next `harness scaffold`. Without NAME it shows the one in use.
    """
    repo = lookup.adopted()
    blueprint, manifest = blueprints.chosen(repo, name, "blueprint"), blueprints.active_manifest(repo)
    in_force = manifest is not None and manifest.blueprint == blueprint
    path = blueprints.path(repo, blueprint.name)
    step = "harness status" if in_force else f"harness scaffold {blueprint.name}"
    head = f"{path} ({'active' if in_force else 'not in effect until it is scaffolded'})"
    output.show(
        {"name": blueprint.name, "path": path, "active": in_force, "blueprint": blueprint, "next": step},
        [head, documents.as_yaml(blueprint), f"Next: {step}"],
    )
