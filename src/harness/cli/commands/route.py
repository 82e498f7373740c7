import click
from msgspec.structs import replace

from harness.cli import options, output
from harness.errors import WaitingError
from harness.gates.levels import ORDER, planned_level
from harness.hosts import routing
from harness.tasks import assessment, lookup, target


@click.command("route")
@options.task_argument
@click.option("--role", type=click.Choice(list(routing.ROLES), False), help="Only this role.")
@click.option("--level", type=click.Choice(ORDER, False), help="In place of the task's level.")
@click.option("--attempt", type=click.IntRange(1), default=1, help="1 is the first try, 2 the first repair.")
@click.option("--path", "paths", multiple=True, help="A path that the work touches. Repeats.")
@click.option("--agent", default="", help="As for `harness run`.")
@output.json_option
def command(
    task_id: str | None, role: str | None, level: str | None, attempt: int, paths: tuple[str, ...], agent: str
) -> None:
    """Say which agent and model each role gets, and why. It calls none of them.

    \b
      harness route
      harness route --role implementer --attempt 4
    """
    from harness.loop.crew import describe
    from harness.loop.desk import reaches_private

    repo = lookup.adopted()
    task = lookup.resolve(repo, task_id, "route") if task_id else lookup.local_task(repo)
    config = (task.target if task else target.without_task(repo)).config
    private = routing.is_private(config, (path.replace("\\", "/").removeprefix("./") for path in paths))
    if task:
        private = private or reaches_private(repo, config, task.contract)
        level = level or (
            assessment.assess(task.repo, task).level.name if task.running and not task.ref else None
        )
        level = level or planned_level(task.contract.level, task.contract.size)
    need = routing.Need(
        role="",
        level=level or "basic",
        kind=task.contract.kind if task else "feature",
        private=private,
        agent=agent,
    )
    rows, lines = [], []
    for name in [role] if role else routing.ROLES:
        repair = attempt - 1 if name in ("planner", "implementer") else 0
        row: dict[str, object] = {"role": name, "class": None, "agent": None, "model": None}
        try:
            choice = routing.choose(config, replace(need, role=name, repair=repair))
        except WaitingError as error:
            if role:
                raise
            who, reasons = "a person", [error.reason]
        else:
            row |= {"class": choice.model_class, "agent": choice.route.agent, "model": choice.route.model}
            spare = [f"Its fallback is {describe(choice.fallback)}."] if choice.fallback else []
            who, reasons = f"{choice.model_class}, {describe(choice.route)}", choice.reasons + spare
        rows.append(row | {"reasons": reasons})
        lines += [f"{name}: {who}", f"  {' '.join(reasons)}"]
    output.show({"level": need.level, **(rows[0] if role else {"routes": rows})}, lines)
