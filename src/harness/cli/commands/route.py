import click
import msgspec
from msgspec.structs import replace

from harness.cli import options, output
from harness.config import Route
from harness.hosts import routing
from harness.loop import explain_routes
from harness.spec import LEVELS
from harness.tasks import lookup, target


@click.command("route")
@options.task_argument
@click.option("--role", type=click.Choice(list(routing.ROLES), False), help="Show only this role.")
@click.option("--level", type=click.Choice(LEVELS, False), help="Use this level, not the task's.")
@click.option(
    "--attempt",
    type=click.IntRange(1),
    default=1,
    metavar="N",
    help="1 is the first try, 2 the first repair.",
)
@click.option("--path", "paths", multiple=True, metavar="PATH", help="A file that the work touches. Repeats.")
@click.option("--agent", default="", metavar="NAME", help="Show what `harness run --agent NAME` would use.")
def command(
    task_id: str | None, role: str | None, level: str | None, attempt: int, paths: tuple[str, ...], agent: str
) -> None:
    """Say which agent and model each role gets, and why. It calls none of them.

    \b
      harness route
      harness route --role implementer --attempt 4
    """
    repo = lookup.adopted()
    task = lookup.resolve(repo, task_id, "route") if task_id else lookup.local_task(repo)
    config = (task.target if task else target.without_task(repo)).config
    need = routing.Need(
        role="",
        level=level or explain_routes.level_now(task),
        kind=task.contract.kind if task else "feature",
        repair=attempt - 1,
        private=explain_routes.is_private(repo, config, task, paths),
        agent=agent,
    )
    rows = [
        explain_routes.explain(config, replace(need, role=name), person_may_serve=not role)
        for name in ([role] if role else routing.ROLES)
    ]
    lines = []
    for row in rows:
        who = f"{row.model_class}, {Route(row.agent, row.model or '')}" if row.agent else "a person"
        lines += [f"{row.role}: {who}", f"  {' '.join(row.reasons)}"]
    output.show({"level": need.level, **(msgspec.to_builtins(rows[0]) if role else {"routes": rows})}, lines)
