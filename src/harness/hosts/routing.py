"""Which agent and model do a piece of work, and why. It is the same for every host."""

from collections.abc import Iterable

import msgspec

from harness import globs, hosts
from harness.config import Config
from harness.config.agents import Route
from harness.errors import UsageError, WaitingError, did_you_mean
from harness.hosts import drive
from harness.locate import CONFIG

CLASSES = ("economic", "standard", "strong", "specialist", "local")
CHEAP_REPAIRS = 2
_LEVELS = ("basic", "standard", "complex")
# The class of each role for a basic, a standard and a complex task.
ROLES = {
    "interviewer": ("strong", "strong", "strong"),
    "planner": ("economic", "economic", "strong"),
    "implementer": ("economic", "standard", "strong"),
    "qa": ("standard", "standard", "strong"),
    "reviewer": ("strong", "strong", "strong"),
    "security": ("specialist", "specialist", "specialist"),
    "acceptance": ("strong", "strong", "strong"),
    "critic": ("standard", "strong", "strong"),
}
_WRITERS = ("interviewer", "planner", "implementer")
_STAND_INS = {
    "economic": ("standard", "strong"),
    "standard": ("strong",),
    "strong": ("specialist", "standard"),
    "specialist": ("strong", "standard"),
}


class Need(msgspec.Struct, frozen=True, kw_only=True):
    role: str
    level: str = "basic"
    kind: str = "feature"
    repair: int = 0
    private: bool = False
    agent: str = ""
    """With `model`, what the command line asked for."""
    model: str = ""
    model_class: str = ""
    """In place of the role's, for work that has a setting of its own."""
    other_than: frozenset[str] = frozenset()
    """Vendors that have already judged."""

    @property
    def critical(self) -> bool:
        judges = self.role not in _WRITERS
        return self.role in ("security", "acceptance") or (judges and self.level == "complex")


class Choice(msgspec.Struct, frozen=True):
    route: Route
    model_class: str
    reasons: list[str]
    fallback: Route | None = None


def choose(config: Config, need: Need, way_out: str = f"Edit [routing] in {CONFIG}.") -> Choice:
    """Raises WaitingError when the rules allow no agent, and UsageError when none is installed."""
    _validate(config, need.agent)
    model_class, reasons = _class_of(config, need)
    if model_class == "local":
        local = config.routing.get("local")
        if local is None or need.other_than or need.agent not in ("", local.agent):
            reason = f"{reasons[-1]} Only `routing.local` may see them."
            raise WaitingError(reason, way_out, guard="routing")
        return Choice(Route(local.agent, need.model or local.model), model_class, reasons)
    offered = list(_candidates(config, need, model_class))
    if not offered:
        reason = "No agent is installed. Install a host, or name a program in [agents] and pass --agent."
        raise UsageError(reason, way_out, guard="routing")
    for route, source in offered:
        if _may_serve(config, need, route):
            spare = config.routing.get("fallback")
            spare = spare and Route(spare.agent, spare.model or _own_model(spare.agent, model_class))
            fallback = spare if spare and spare != route and _may_serve(config, need, spare) else None
            return Choice(route, model_class, [*reasons, source], fallback)
    lacking = "of another vendor" if need.other_than else "but the economic one"
    raise WaitingError(
        f"There is no agent {lacking} to judge this critical change.", way_out, guard="routing"
    )


def is_private(config: Config, paths: Iterable[str]) -> bool:
    return bool(config.private) and any(globs.covers(config.private, path) for path in paths)


def vendors(config: Config, agents: Iterable[str]) -> Iterable[str]:
    """A verdict names its agent but not the model, so each that the agent may have used counts."""
    for agent in agents:
        yield drive.vendor(agent)
        judging = (route for name, route in config.routing.items() if name != "economic")
        yield from (drive.vendor(agent, route.model) for route in judging if route.agent == agent)


def _class_of(config: Config, need: Need) -> tuple[str, list[str]]:
    if need.private:
        return "local", ["The work touches private paths."]
    key = next((key for key in (f"{need.role}.{need.level}", need.role) if key in config.roles), "")
    if need.model_class:
        name, reasons = need.model_class, [f"The {need.model_class} class was asked for."]
    elif key:
        name, reasons = config.roles[key], [f"[roles] gives `{key}` the {config.roles[key]} class."]
    elif need.role == "implementer" and need.kind == "docs" and need.level != "complex":
        name, reasons = "economic", ["Documents are written by the economic class."]
    else:
        name = ROLES[need.role][_LEVELS.index(need.level)]
        reasons = [f"In a {need.level} task, this role gets the {name} class."]
    if name == "economic" and need.critical:
        return "strong", [*reasons, "An economic model never judges critical work, so strong does."]
    if name in ("economic", "standard") and need.repair > CHEAP_REPAIRS:
        return "strong", [*reasons, f"After {CHEAP_REPAIRS} repairs it escalates to strong."]
    return name, reasons


def _candidates(config: Config, need: Need, model_class: str) -> Iterable[tuple[Route, str]]:
    """Routes in order of preference, each with where it comes from."""
    cheaper = ("economic",) * (model_class == "standard" and need.role in _WRITERS)
    names = [name for name in (model_class, *cheaper, *_STAND_INS[model_class]) if name in config.routing]
    routed = [(config.routing[name], f"`routing.{name}` names it.") for name in names]
    if need.agent:
        own = [each for each in routed if each[0].agent == need.agent]
        asked = own or [(Route(need.agent, _own_model(need.agent, model_class)), "--agent names it.")]
        offered = asked + routed * bool(need.other_than)
    else:
        named = [route.agent for name, route in config.routing.items() if name == "economic"]
        # Hosts come first: a command agent that no class names may be the author.
        present = sorted(drive.installed(), key=lambda host: host not in named)
        agents = [*present, *named, *list(config.agents)[: len(config.agents) == 1]]
        why = "No class in [routing] fits, so it is the first agent at hand."
        offered = routed + [(Route(agent, _own_model(agent, model_class)), why) for agent in agents]
    return [(Route(route.agent, need.model or route.model), source) for route, source in offered]


def _own_model(agent: str, model_class: str) -> str:
    return drive.default_model(agent, model_class.replace("specialist", "strong"))


def _may_serve(config: Config, need: Need, route: Route) -> bool:
    if drive.vendor(route.agent, route.model) in need.other_than:
        return False
    classes = {name for name, each in config.routing.items() if each == route}
    cheap = "economic" in classes or (route.model and route.model == _own_model(route.agent, "economic"))
    return not (need.critical and cheap and classes.isdisjoint(("standard", "strong", "specialist")))


def _validate(config: Config, agent: str) -> None:
    agents = [*hosts.NAMES, *config.agents]
    roles = [*ROLES, *(f"{role}.{level}" for role in ROLES for level in _LEVELS)]
    for where, used, what, known in (
        ("--agent", filter(None, [agent]), "agent", agents),
        ("[routing]", config.routing, "model class", [*CLASSES, "fallback"]),
        ("[routing]", [route.agent for route in config.routing.values()], "agent", agents),
        ("[roles]", config.roles, "role", roles),
        ("[roles]", config.roles.values(), "model class", list(CLASSES)),
    ):
        for name in used:
            if name not in known:
                reason = f"{where}: there is no {what} `{name}`. {did_you_mean(name, known)}"
                fix = f"Edit {CONFIG}, and commit it on `{config.target}`."
                raise UsageError(reason, fix, guard="config")
