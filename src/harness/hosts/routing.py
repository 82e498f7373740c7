"""Which agent and model do a piece of work, and why. It is the same for every host."""

import shutil
from collections.abc import Iterable, Sequence

import msgspec

from harness import globs, hosts
from harness.config import Config, Route
from harness.errors import UsageError, WaitingError, did_you_mean
from harness.git import trees
from harness.git.repo import Repo
from harness.locate import CONFIG

CLASSES = ("economic", "standard", "strong", "specialist", "local")
CHEAP_REPAIRS = 2
_LEVELS = ("basic", "standard", "complex")
# The class of each role for a basic, a standard and a complex task.
ROLES = {
    "interviewer": ("strong", "strong", "strong"),
    "planner": ("economic", "economic", "strong"),
    "implementer": ("economic", "standard", "strong"),
    "tester": ("standard", "strong", "strong"),
    "qa": ("standard", "standard", "strong"),
    "reviewer": ("strong", "strong", "strong"),
    "security": ("specialist", "specialist", "specialist"),
    "acceptance": ("strong", "strong", "strong"),
    "critic": ("standard", "strong", "strong"),
}
_WRITERS = ("interviewer", "planner", "implementer")
_VENDORS = {"claude": "anthropic", "gpt": "openai", "gemini": "google"}  # by a word in the model's name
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
    """Raises WaitingError when the rules allow no agent, and UsageError when there is none to choose."""
    _validate(config, need.agent)
    model_class, reasons = _class_of(config, need)
    if model_class == "local":
        local = config.routing.get("local")
        if local is None or need.other_than or need.agent not in ("", local.agent):
            reason = f"{reasons[-1]} Only `routing.local` may see them."
            raise WaitingError(reason, way_out, guard="routing")
        return Choice(Route(local.agent, need.model or local.model), model_class, reasons)
    offered = _candidates(config, need, model_class)
    if not offered:
        if config.agents:
            reason = (
                f"No agent is named for the {model_class} class. Pass --agent {next(iter(config.agents))}."
            )
        else:
            reason = f"No agent is installed. Install one of {', '.join(hosts.NAMES)}, or add [agents.NAME]."
        raise UsageError(reason, way_out, guard="routing")
    for route, source in offered:
        if _may_serve(config, need, route):
            return Choice(route, model_class, [*reasons, source], _fallback(config, need, model_class, route))
    lacking = "of another vendor" if need.other_than else "but the economic one"
    raise WaitingError(
        f"There is no agent {lacking} to judge this critical change.", way_out, guard="routing"
    )


def is_private(config: Config, paths: Iterable[str]) -> bool:
    return bool(config.private) and any(globs.covers(config.private, path) for path in paths)


def scope_is_private(repo: Repo, config: Config, scope: Sequence[str]) -> bool:
    """Whether a scope takes in a private path, be it one that exists or one that the patterns share."""
    if not config.private:
        return False
    patterns = [each for each in (*scope, *config.private) if not each.startswith("!")]
    paths = [*patterns, *trees.entries(repo, "HEAD")]
    return any(globs.covers(config.private, path) and globs.covers(scope, path) for path in paths)


def installed() -> list[str]:
    return [name for name in hosts.NAMES if shutil.which(hosts.load(name).PROGRAM)]


def default_model(agent: str, model_class: str) -> str:
    """Empty leaves the choice to the agent. No host has a specialist, so its strong model stands in."""
    models = hosts.load(agent).MODELS if agent in hosts.NAMES else {}
    return models.get("strong" if model_class == "specialist" else model_class, "")


def vendor(agent: str, model: str = "") -> str:
    """Whose model answers, as far as the names tell. Otherwise the agent stands for itself."""
    named = next((name for family, name in _VENDORS.items() if family in model.lower()), "")
    return named or (agent in hosts.NAMES and hosts.load(agent).VENDOR) or agent


def vendors(config: Config, agents: Iterable[str]) -> Iterable[str]:
    """A verdict names its agent but not the model, so each that the agent may have used counts."""
    for agent in agents:
        yield vendor(agent)
        judging = (route for name, route in config.routing.items() if name != "economic")
        yield from (vendor(agent, route.model) for route in judging if route.agent == agent)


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


def _candidates(config: Config, need: Need, model_class: str) -> list[tuple[Route, str]]:
    """Routes in order of preference, each with where it comes from."""
    classes = [model_class, *_STAND_INS[model_class]]
    if model_class == "standard" and need.role in _WRITERS:
        classes.insert(1, "economic")
    routed = [
        (config.routing[name], f"`routing.{name}` names it.") for name in classes if name in config.routing
    ]
    if need.agent:
        offered = [(route, source) for route, source in routed if route.agent == need.agent]
        offered = offered or [
            (Route(need.agent, default_model(need.agent, model_class)), "--agent names it.")
        ]
        if need.other_than:  # the named agent's vendor may have judged already
            offered += routed
    else:
        why = "[routing] has nothing for that class, so the first agent that was found takes it."
        found = [(Route(agent, default_model(agent, model_class)), why) for agent in _agents_found(config)]
        offered = routed + found
    return [(Route(route.agent, need.model or route.model), source) for route, source in offered]


def _agents_found(config: Config) -> list[str]:
    """Hosts come first: a command agent that no class names may be the author."""
    economic = [config.routing["economic"].agent] if "economic" in config.routing else []
    only_command_agent = list(config.agents) if len(config.agents) == 1 else []
    return [*sorted(installed(), key=lambda host: host not in economic), *economic, *only_command_agent]


def _fallback(config: Config, need: Need, model_class: str, chosen: Route) -> Route | None:
    named = config.routing.get("fallback")
    if named is None:
        return None
    route = Route(named.agent, named.model or default_model(named.agent, model_class))
    return route if route != chosen and _may_serve(config, need, route) else None


def _may_serve(config: Config, need: Need, route: Route) -> bool:
    if vendor(route.agent, route.model) in need.other_than:
        return False
    classes = {name for name, each in config.routing.items() if each == route}
    cheap = "economic" in classes or (route.model and route.model == default_model(route.agent, "economic"))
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
                fix = f"Edit {CONFIG}, and commit it on `{config.target}`. After a `ship`, push that too."
                raise UsageError(reason, fix, guard="config")
