"""`harness route`: the agent that each role would get, with the reasons."""

from collections.abc import Iterable

import msgspec
from msgspec.structs import replace

from harness.config import Config
from harness.errors import WaitingError
from harness.git.repo import Repo
from harness.hosts import routing
from harness.tasks import standing
from harness.tasks.task import Task


class Explained(msgspec.Struct, frozen=True, kw_only=True):
    """Who gets a role, and why. With no agent, only a person can take it."""

    role: str
    model_class: str | None = msgspec.field(default=None, name="class")
    agent: str | None = None
    model: str | None = None
    reasons: list[str]


def level_now(task: Task | None) -> str:
    """The real diff can raise the level of a task that is under way here."""
    if task is None:
        return "basic"
    if task.running and not task.ref:
        return standing.of(task.repo, task, trees_needed=False).level.name
    return task.contract.planned_level


def is_private(repo: Repo, config: Config, task: Task | None, paths: Iterable[str]) -> bool:
    if task and routing.scope_is_private(repo, config, task.contract.scope):
        return True
    return routing.is_private(config, (path.replace("\\", "/").removeprefix("./") for path in paths))


def explain(config: Config, need: routing.Need, *, person_may_serve: bool) -> Explained:
    if need.role not in ("planner", "implementer"):  # only these make repairs
        need = replace(need, repair=0)
    try:
        choice = routing.choose(config, need)
    except WaitingError as error:
        if not person_may_serve:
            raise
        return Explained(role=need.role, reasons=[error.reason])
    fallback = [f"Its fallback is {choice.fallback}."] if choice.fallback else []
    return Explained(
        role=need.role,
        model_class=choice.model_class,
        agent=choice.route.agent,
        model=choice.route.model,
        reasons=choice.reasons + fallback,
    )
