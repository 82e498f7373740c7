import click

from harness.cli import options, output
from harness.globs import shell_word
from harness.interview import blueprints, seeds
from harness.tasks import lookup


@click.command("seed")
@options.task_argument
@click.option("--blueprint", metavar="NAME", help="Export this blueprint, not a task.")
def command(task_id: str | None, blueprint: str | None) -> None:
    """Export a task's approved spec as a seed: a YAML file that never changes.

    \b
      harness seed
      harness seed --blueprint release

    `harness run PATH` takes a task's seed, in any repository: there it is a draft until a person approves it.
    `harness scaffold PATH` takes a blueprint's.
    """
    repo = lookup.adopted()
    if blueprint is not None:
        path, verb = (
            seeds.of_blueprint(repo, blueprints.load(repo, blueprint, "seed --blueprint")),
            "scaffold",
        )
    else:
        path, verb = seeds.of_task(repo, lookup.resolve(repo, task_id, "seed")), "run"
    step = f"harness {verb} {shell_word(str(path))}"
    output.show({"seed": path, "next": step}, [f"Exported {path}", f"Next: {step}"])
