"""`.harness/config.toml`: its keys and tables. The string under a field is its entry in the reference."""

from collections.abc import Collection, Iterator, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import Annotated, Literal

import msgspec

from harness import files
from harness.config.parsing import Table, mistake, parse_toml
from harness.errors import UsageError, did_you_mean
from harness.git.repo import Repo
from harness.locate import CONFIG

# The upper bounds keep `inf` out: every limit is finite.
Count = Annotated[int, msgspec.Meta(ge=0)]
Positive = Annotated[int, msgspec.Meta(ge=1)]
Seconds = Annotated[float, msgspec.Meta(gt=0, le=10**7)]

Share = Annotated[float, msgspec.Meta(ge=0, le=1)]
Trials = Annotated[int, msgspec.Meta(ge=1, le=100)]

Role = Literal["lint", "build", "test", "system"]

FORMAT_VERSION = 1
Text = Annotated[str, msgspec.Meta(min_length=1)]


class Limits(Table, frozen=True):
    gate_seconds: Seconds = 1800
    """Time for one gate, criterion or set-up command."""
    repair_attempts: Count = 3
    """Repairs of one story after its first attempt."""
    attempt_seconds: Seconds = 1800
    """Time for one session of an agent."""
    stalled_iterations: Positive = 2
    """Attempts in a row without progress that stop the loop."""
    review_after_files: Count = 8
    """A review is due once more files than this have changed without one, at any level."""
    review_rounds: Positive = 3
    """Rejections of one story, or of the whole, that stop the loop."""
    follow_ups: Count = 3
    """Stories that the critic may add to a task."""
    min_confidence: Annotated[float, msgspec.Meta(ge=0, le=1)] = 0.5
    """The loop stops when an agent says that it is less sure than this."""
    run_seconds: Seconds = 28800
    """Time for one task's loop. This and the next two count until a person resumes the task."""
    tokens: Positive = 10_000_000
    """Tokens for one task's loop. Where an agent reports none, they are estimated from its text."""
    cost: Annotated[float, msgspec.Meta(gt=0, le=10**7)] = 50
    """US dollars for one task's loop, as far as its agents report a cost."""
    wait_seconds: Annotated[float, msgspec.Meta(ge=0, le=10**7)] = 900
    """The longest that the loop waits for one rate limit or outage to end."""
    retries: Count = 100
    """The most tries within `wait_seconds`. With no time named by the host, the waits are 1, 2, 4... s."""


class Route(Table, frozen=True):
    agent: str
    """A host, or the name of an `[agents.NAME]` table."""
    model: str = ""
    """Passed to the agent; empty for its default."""

    def __str__(self) -> str:
        return f"{self.agent} ({self.model})" if self.model else self.agent


class Agent(Table, frozen=True):
    command: Annotated[tuple[str, ...], msgspec.Meta(min_length=1)]
    """A program and its arguments. It gets the prompt on standard input; exit code 75 is a rate limit."""


class Capability(Table, frozen=True):
    paths: Annotated[tuple[str, ...], msgspec.Meta(min_length=1)]
    """What belongs to it, such as `["src/billing/**"]`."""
    contract: str = ""
    """The Markdown file that says what it promises, in about 1 KB. An agent's first edit there brings it."""
    checks: tuple[str, ...] = ()
    """Commands that join the gates when a change touches it."""

    def __post_init__(self) -> None:
        for pattern in self.paths:
            if {".", ".."} & set(pattern.removeprefix("!").split("/")):
                raise ValueError(f"`{pattern}` can match no file: give it from the root, with no `.` or `..`")


class Evals(Table, frozen=True):
    command: str = ""
    """Answers one case, such as `python assistant.py`: the input on standard input, the answer printed."""
    paths: tuple[str, ...] = ()
    """Paths that decide AI behaviour. A change to them must pass the evals, and add or update a case."""
    folder: Annotated[str, msgspec.Meta(min_length=1)] = "evals"
    """Holds the cases, as `KIND/NAME.json`, and `baseline.json`."""
    pass_rate: Share = 0.95
    """The share of ordinary cases that must pass."""
    strict_pass_rate: Share = 1.0
    """The share of critical, schema, regression and loop-regression cases that must pass."""
    trials: Trials = 1
    """How often each case is asked, unless it says so itself."""
    jobs: Annotated[int, msgspec.Meta(ge=1, le=64)] = 4
    """How many answers are asked for side by side."""
    seconds: Annotated[float, msgspec.Meta(gt=0)] = 120
    """Time for one answer. `limits.gate_seconds` is the time for all of them."""
    judge: str = "strong"
    """Who judges a case with `"match": "judge"`: a model class, a host or an `[agents.NAME]` table."""

    @property
    def root(self) -> str:
        return self.folder.removeprefix("./").rstrip("/")

    @property
    def baseline(self) -> str:
        return f"{self.root}/baseline.json"


class GateTable(Table, frozen=True, omit_defaults=True):
    command: Annotated[str, msgspec.Meta(min_length=1)]
    """What to run. It fails if any line of it does, or either side of a pipe."""
    role: Role | None = None
    """`lint`, `build`, `test` or `system`. It defaults from the name, then from what the command runs."""
    needs: tuple[str, ...] | None = None
    """The gates to run first, at any level. An integration or end-to-end gate needs the builds by default."""
    paths: tuple[str, ...] = ()
    """It runs only for a change that touches these, or that can affect a package that they name."""
    services: tuple[str, ...] = ()
    """The services that are started for it. It also gets those of the gates that it needs."""
    env: dict[str, str] = {}
    """Variables for its command."""
    setup: str = ""
    """Run once in an export before this gate, after the top-level `setup`."""
    level: Literal["basic", "standard", "complex"] = "basic"
    """It runs only for a change of this level or above, or one that edits its tests."""


def _gate_mistakes(
    gates: Mapping[str, str | GateTable], services: Collection[str]
) -> Iterator[tuple[list[str], str]]:
    """What types cannot show: the keys of each mistake, and a sentence."""
    tables = {name: gate for name, gate in gates.items() if isinstance(gate, GateTable)}
    for name, gate in tables.items():
        for needed in gate.needs or ():
            if needed not in gates:
                advice = did_you_mean(needed, [other for other in gates if other != name])
                yield ["gates", name, "needs"], f"`{name}` needs `{needed}`, which is not a gate. {advice}"
        for service in (each for each in gate.services if each not in services):
            advice = did_you_mean(service, list(services)) or f"Add a table [services.{service}]."
            yield ["gates", name, "services"], f"`{name}` needs `{service}`, which is not a service. {advice}"
        for pattern in gate.paths:
            if "\\" in pattern or {".", ".."} & set(pattern.removeprefix("!").split("/")) or not pattern:
                advice = "Give it from the root, with `/` between folders and no `.` or `..`."
                yield ["gates", name, "paths"], f"`{pattern}` can match no file. {advice}"
        if gate.paths and all(pattern.startswith("!") for pattern in gate.paths):
            yield ["gates", name, "paths"], f'The paths of `{name}` only exclude. Put "**" first.'
    try:
        TopologicalSorter({name: gate.needs or () for name, gate in tables.items()}).prepare()
    except CycleError as error:
        circle = error.args[1]
        yield ["gates", circle[0], "needs"], f"Gates need each other in a circle: {' -> '.join(circle)}."


class Hooks(Table, frozen=True):
    profile: Literal["minimal", "standard", "strict"] = "standard"
    """`minimal` only briefs and guards edits. `strict` also needs a task and a worktree for every edit."""
    checkpoint_files: Annotated[int, msgspec.Meta(ge=0)] = 15
    """Advise a checkpoint commit when this many changed files are uncommitted; 0 never does."""


class Licences(Table, frozen=True):
    deny: tuple[str, ...] = ("GPL-*", "AGPL-*", "SSPL-*", "BUSL-*", "Elastic-*", "CC-BY-NC-*")
    """SPDX ids, with `*` for any text. A new dependency under one of them waits for a person."""
    allow: tuple[str, ...] = ()
    """When set, such as `["MIT", "Apache-2.0", "BSD-*"]`, only these pass, whatever `deny` says."""
    unknown: Literal["notice", "ask"] = "notice"
    """What happens when no local metadata names a licence: the review says so, or a person is asked."""
    exempt: tuple[str, ...] = ()
    """Packages that the policy leaves alone, such as `["pylint", "@acme/*"]`."""


class Risk(Table, frozen=True):
    rules: dict[str, tuple[str, ...]] = {}
    """Words or path patterns that make a change complex, by area. They add to the built-in rules."""
    ordinary: tuple[str, ...] = ()
    """Paths that no risk rule applies to."""


class Replay(Table, frozen=True):
    tests: tuple[str, ...] = ()
    """More paths that are tests, such as `src/**/expected/**`. `!src/app/test/**` makes a path code."""
    history: Annotated[int, msgspec.Meta(ge=0, le=1000)] = 10
    """Tests that were edited in this many commits before the base are also replayed as they were."""
    retries: Annotated[int, msgspec.Meta(ge=0, le=10)] = 1
    """How often a new failure is run again, to tell a flaky one."""
    try_new_tests: bool = True
    """Run new tests on the base's source, and tell the reviewer which of them fail there."""
    select: bool = True
    """Record what each test reaches, and run only the tests that a change can affect until `finish`."""
    side_by_side: bool = True
    """Run gates such as lint and typecheck beside the tests. Turn it off if they share a file or port."""
    setup_inputs: tuple[str, ...] = ()
    """Paths that `setup` builds from, such as `proto/**`. It runs again whenever they differ."""


class Proof(Table, frozen=True):
    mode: Literal["demand", "notice", "off"] = "demand"
    """Whether untested lines, surviving mutants, stubs and the like are the agent's to repair, or notes."""
    seconds: Annotated[float, msgspec.Meta(ge=0, le=10**7)] = 0
    """Time for the mutants of one check. With 0 it is that of one run of the gate, and at least 3 s."""
    holdout: bool = True
    """Whether `run` has a tester write holdout tests for a task that changes code."""


class Service(Table, frozen=True, omit_defaults=True):
    start: str = ""
    """Runs the server. Here and in the keys below, `{port}`, `{data}` and `{name}` are the run's own."""
    compose: str = ""
    """In place of `start`: a service of the project's Compose file."""
    port: Annotated[int, msgspec.Meta(ge=0, le=65535)] = 0
    """Its port, if it cannot take `{port}`; runs then take turns. With `compose`, the container's port."""
    ready: str = ""
    """Succeeds once it serves. By default it is ready when its port accepts a connection."""
    prepare: str = ""
    """Run once it is ready, as to make a database."""
    stop: str = ""
    """For a server that outlives `start`, such as a container. It also runs if the harness is killed."""
    env: dict[str, str] = {}
    """The variables that it gives to its gates."""
    seconds: Annotated[float, msgspec.Meta(gt=0, le=10**5)] = 60
    """How long it may take to become ready."""

    @property
    def takes_port(self) -> bool:
        return bool(self.start) and any("{port}" in text for text in (self.start, *self.env.values()))


def _service_mistakes(services: Mapping[str, Service]) -> Iterator[tuple[list[str], str]]:
    for name, service in services.items():
        if service.start and service.compose:
            yield ["services", name, "compose"], f"Give `{name}` either `start` or `compose`."
        if service.compose and not service.port:
            yield ["services", name, "compose"], f"Give `{name}` the `port` that its container listens on."
        elif not (service.port or service.ready or service.takes_port):
            advice = "Give it `ready` or `port`, or use `{port}` in `start`."
            yield ["services", name], f"Nothing tells when `{name}` is up. {advice}"


class Team(Table, frozen=True):
    remote: str = "origin"
    """The remote that branches and claims are pushed to."""
    lease_seconds: Annotated[float, msgspec.Meta(ge=1)] = 300
    """How long a worker's claim on a task outlives its last sign of life."""
    forge: Literal["auto", "github", "gitlab"] = "auto"
    """Whether `gh` or `glab` opens pull requests. `auto` goes by the remote's address."""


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
        *_gate_mistakes(config.gates, config.services),
        *_service_mistakes(config.services),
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
