"""`.harness/config.toml`: its top-level keys here, each table in a module of its own."""

from typing import Annotated, Literal

import msgspec

from harness import files
from harness.config import gates as gate_tables
from harness.config import services as service_tables
from harness.config.agents import Agent, Limits, Route
from harness.config.capabilities import Capability
from harness.config.evals import Evals
from harness.config.gates import GateTable
from harness.config.hooks import Hooks
from harness.config.licences import Licences
from harness.config.parsing import Table, mistake, parse_toml
from harness.config.policy import Proof, Replay, Risk
from harness.config.services import Service
from harness.config.team import Team
from harness.errors import UsageError
from harness.git.repo import Repo
from harness.locate import CONFIG

FORMAT_VERSION = 1
Text = Annotated[str, msgspec.Meta(min_length=1)]


class Config(Table, frozen=True):
    version: int
    """The format of this file: 1."""
    target: Text = "main"
    """The branch that tasks land on."""
    land: Literal["merge", "pr"] = "merge"
    """`merge` moves the target; `pr` leaves one commit on the task's branch for `harness ship`."""
    plan: Literal["auto", "always"] = "auto"
    """`auto` lets up to three ordinary files be edited with no task; `always` requires a task."""
    source: tuple[Text, ...] = ()
    """The paths that hold the product's code. The replay takes these from the change."""
    setup: str = ""
    """Run once in each new worktree or export, and again when dependency files change."""
    product: str = ""
    """The file that says what the product is for. New specs and the brief refer to it."""
    private: tuple[Text, ...] = ()
    """Paths whose content may go only to the `local` model class."""
    gates: dict[str, Text | GateTable] = {}
    """A command that every change must pass, or a table with the keys below."""
    services: dict[str, Service] = {}
    """A server that is started for the gates that name it."""
    limits: Limits = Limits()
    routing: dict[str, Route] = {}
    """The agent and model of each model class."""
    roles: dict[str, str] = {}
    """The model class of a role, or of a role at one level (`reviewer.complex`)."""
    agents: dict[str, Agent] = {}
    risk: Risk = Risk()
    replay: Replay = Replay()
    proof: Proof = Proof()
    licences: Licences = Licences()
    capabilities: dict[str, Capability] = {}
    evals: Evals = Evals()
    hooks: Hooks = Hooks()
    team: Team = Team()

    @property
    def every_setup(self) -> str:
        """The top-level `setup` and those of the gates, to search and not to run."""
        own = (gate.setup for gate in self.gates.values() if isinstance(gate, GateTable))
        return " && ".join(dict.fromkeys(filter(None, [self.setup, *own])))

    @property
    def commands(self) -> dict[str, str]:
        """The command of each gate."""
        return {name: gate if isinstance(gate, str) else gate.command for name, gate in self.gates.items()}


def parse(text: str, name: str = CONFIG) -> Config:
    config = parse_toml(text, Config, name, FORMAT_VERSION)
    for found in (
        *gate_tables.mistakes(config.gates, config.services),
        *service_tables.mistakes(config.services),
    ):
        raise mistake(text, name, *found)
    return config


def in_work_tree(repo: Repo) -> Config:
    try:
        return parse(files.read_text(repo.path / CONFIG))
    except FileNotFoundError:
        if repo.is_enabled("core.sparseCheckout") and repo.read("HEAD", CONFIG):
            reason = f"This sparse checkout leaves out {CONFIG}."
            raise UsageError(reason, "git sparse-checkout add .harness") from None
        raise UsageError(f"This repository has no {CONFIG}.", "harness init") from None


def at(repo: Repo, revision: str) -> Config | None:
    """The config as committed, which is what judges a task."""
    data = repo.read(revision, CONFIG)
    name = f"{revision.removeprefix('refs/heads/')}:{CONFIG}"
    return None if data is None else parse(files.decode(data, name), name)
