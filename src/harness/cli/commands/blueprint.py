import click

from harness.cli import output
from harness.interview import active, blueprints, documents
from harness.tasks import lookup


@click.command("blueprint")
@click.argument("name", required=False)
@output.json_option
def command(name: str | None) -> None:
    """Validate and print the design of this repository's agents and skills.

    `harness interview --architect` writes it, as a YAML file that you may edit. An edit takes effect at the
    next `harness scaffold`.
    """
    repo = lookup.adopted()
    blueprint, manifest = active.chosen(repo, name), active.load(repo)
    in_force = manifest is not None and manifest.blueprint == blueprint
    path = blueprints.path(repo, blueprint.name)
    step = "harness status" if in_force else f"harness scaffold {blueprint.name}"
    head = f"{path} ({'active' if in_force else 'not scaffolded as it stands'})"
    output.show(
        {"name": blueprint.name, "path": path, "active": in_force, "blueprint": blueprint, "next": step},
        [head, documents.as_yaml(blueprint), f"Next: {step}"],
    )
