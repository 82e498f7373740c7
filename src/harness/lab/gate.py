"""A gate with its role and its needs settled, so that nothing else has to guess them from its name."""

import re
from collections.abc import Collection, Sequence
from functools import cache
from typing import Literal

import msgspec

from harness.config import Config, GateTable, Role
from harness.ecosystems import registry

_NAMED: dict[Role, str] = {
    "lint": r"lint\w*|format\w*|fmt|style|type(check|s)?",
    "build": r"build\w*|compile",
    "test": r"test\w*|unit|(py|vi|unit)tests?|jest",
    "system": r"integration\w*|e2e\w*",
}

_ONE_LINER = r"""(! )?(grep|test|\[|cmp|diff|python[\d.]* -c|node -e) ("[^"]*"|'[^']*'|[^;&\n"'])*$"""
_READS_TEXT = r"(! )?(git |grep |test |\[ |cmp |diff |exit )[^;&|\n]*$"


class Gate(msgspec.Struct, frozen=True, kw_only=True):
    """A command that must pass. A criterion's check is run as one too."""

    name: str
    command: str
    kind: Literal["gate", "criterion"] = "gate"
    role: Role | None = None
    """None when neither its name nor its command tells."""
    needs: "tuple[Gate, ...]" = ()
    paths: tuple[str, ...] = ()
    level: str = "basic"
    services: tuple[str, ...] = ()
    """Its own, and those of all that it needs."""
    env: dict[str, str] = {}
    setup: str = ""
    may_run_tests: bool = True
    """Whether test runners are asked for their reports. Only a role that the config states rules that out."""
    light: bool = False
    """It looks like a linter's call and nothing more, so it may run beside the others."""
    keeps_going: bool = False
    """A person has let a failure of it stand, so the steps behind a failed one are run all the same."""

    @property
    def id(self) -> str:
        return f"{self.kind}:{self.name}"

    @property
    def is_test(self) -> bool:
        return self.role in ("test", "system")

    @property
    def surroundings(self) -> tuple[object, ...]:
        """What tells two gates with one command apart."""
        return (self.services, self.env, self.setup) if self.services or self.env or self.setup else ()

    @property
    def is_one_liner(self) -> bool:
        return bool(re.match(_ONE_LINER, self.command))

    @property
    def comes_first(self) -> bool:
        """Whether it is done before any suite starts."""
        return self.kind == "gate" and all(each.light or each.role == "build" for each in self.sequence)

    @property
    def sequence(self) -> "list[Gate]":
        """All that it needs, in order, and then itself."""
        ordered: dict[str, Gate] = {}

        def add(gate: Gate) -> None:
            if gate.id not in ordered:
                for each in gate.needs:
                    add(each)
                ordered[gate.id] = gate

        add(self)
        return list(ordered.values())


def gates_of(config: Config, waived: Collection[str] = ()) -> list[Gate]:
    """The gates of `[gates]`. `waived` holds the ids of findings that a person has let stand."""
    tables = {name: GateTable(each) if isinstance(each, str) else each for name, each in config.gates.items()}
    by_command = {name: registry.role_of_command(table.command) for name, table in tables.items()}
    roles = {name: table.role or [*_roles_in(name), by_command[name]][0] for name, table in tables.items()}

    @cache
    def declared_needs(name: str) -> set[str]:
        direct = tables[name].needs or ()
        return {*direct, *(each for needed in direct for each in declared_needs(needed))}

    def default_needs(name: str) -> list[str]:
        if roles[name] != "system" and (roles[name] != "test" or "system" not in _roles_in(name)):
            return []
        # A build that needs a gate of another role is no plain build, and could close a circle.
        builds = (each for each in tables if roles[each] == "build")
        return [each for each in builds if all(roles[n] in ("build", "lint") for n in declared_needs(each))]

    @cache
    def gate(name: str) -> Gate:
        table, role = tables[name], roles[name]
        calls_a_runner = not table.role and by_command[name] in ("test", "system")
        needs = tuple(map(gate, default_needs(name) if table.needs is None else table.needs))
        return Gate(
            name=name,
            command=table.command,
            role=role,
            needs=needs,
            services=tuple(sorted({*table.services, *(name for each in needs for name in each.services)})),
            env=table.env,
            setup=table.setup,
            paths=table.paths,
            level=table.level,
            may_run_tests=table.role not in ("lint", "build"),
            light=role == "lint" and not calls_a_runner,
            keeps_going=f"gate:{name}" in waived,
        )

    return list(map(gate, tables))


def capability_gates(config: Config, waived: Collection[str] = ()) -> list[Gate]:
    found = []
    for capability, table in config.capabilities.items():
        for number, command in enumerate(table.checks, 1):
            name = f"capability.{capability}.{number}" if number > 1 else f"capability.{capability}"
            found.append(
                Gate(name=name, command=command, paths=table.paths, keeps_going=f"gate:{name}" in waived)
            )
    return found


def criterion_gate(id: str, command: str, gates: Sequence[Gate], spare: Sequence[Gate] = ()) -> Gate:
    """It finds what the builds made. One that repeats a gate is run as that gate is, and so only once.

    Any other gets the surroundings of the test gate that it is most like, also of one that is `spare`.
    """
    if same := next((gate for gate in gates if gate.command == command), None):
        return msgspec.structs.replace(same, name=id, kind="criterion", role=None)
    builds = tuple(gate for gate in gates if gate.role == "build")
    plain, words = (
        Gate(name=id, command=command, kind="criterion", needs=builds),
        set(registry.words(command)),
    )

    def likeness(gate: Gate) -> tuple[int, bool]:
        return len(words.intersection(registry.words(gate.command))), gate.role == "test"

    like = max((gate for gate in (*gates, *spare) if gate.is_test), key=likeness, default=None)
    if like is None or re.match(_READS_TEXT, command):
        return plain
    preparing = (each for each in like.needs if each.services and each not in builds)
    return msgspec.structs.replace(
        plain, needs=(*builds, *preparing), services=like.services, env=like.env, setup=like.setup
    )


def _roles_in(name: str) -> list[Role]:
    """The roles that the words of a name stand for, in their order."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()
    words = re.split(r"[\W_]+", re.sub(r"end.?(to|2).?end", "e2e", spaced))
    return [role for word in words for role, pattern in _NAMED.items() if re.fullmatch(pattern, word)]
