"""What a new project can be built from. The plans themselves are data, in assets/starters/plans.toml."""

import re
from functools import cache

import msgspec

from harness import assets
from harness.errors import UsageError, did_you_mean

_NODE_GATES = ("format", "lint", "typecheck", "test", "build")


class Plan(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    title: str
    letter: str = ""
    preset: bool = False  # listed only on request
    words: tuple[str, ...] = ()  # in a description, these point to the plan
    needs: dict[str, str] = {}  # each program, with its lowest version
    generate: tuple[str, ...] = ()
    discard: tuple[str, ...] = ()  # of what the generator wrote
    layers: tuple[str, ...] = ()
    install: tuple[str, ...] = ()
    source: tuple[str, ...] = ("src/**",)
    parts: dict[str, str] = {}  # capabilities, where the plan has more than one
    setup: str = ""
    start: str = ""
    gates: dict[str, str] = {}
    without: tuple[str, ...] = ()  # of the gates that Node plans share

    @property
    def on_node(self) -> bool:
        return "node" in self.needs

    def using(self, npm: str) -> "Plan":
        """A Node plan with the steps that all of them share, spelled for one package manager."""
        if not self.on_node:
            return self
        return msgspec.structs.replace(
            self,
            needs={**self.needs, "npx": "", npm: ""},
            install=(f"{npm} install", *self.install, f"{npm} run fix"),
            setup="npm ci" if npm == "npm" else "pnpm install --frozen-lockfile",
            start=f"{npm} run dev",
            gates={gate: f"{npm} run {gate}" for gate in _NODE_GATES if gate not in self.without},
        )


@cache
def every() -> list[Plan]:
    table = msgspec.toml.decode(assets.text("starters/plans.toml"), type=dict[str, Plan])
    return [msgspec.structs.replace(plan, letter=letter) for letter, plan in table.items()]


def named(word: str) -> Plan:
    for plan in every():
        if word.lower() in (plan.letter.lower(), plan.name):
            return plan
    hint = did_you_mean(word, [plan.name for plan in every()])
    raise UsageError(f"There is no plan `{word}`. {hint}", "harness new --list --presets", guard="new")


def suggested_by(description: str) -> Plan | None:
    """The plan that a description points to, unless it points to several."""
    fitting = [
        plan
        for plan in every()
        if any(re.search(rf"\b{re.escape(word)}\b", description, re.IGNORECASE) for word in plan.words)
    ]
    return fitting[0] if len(fitting) == 1 else None


def listed(presets: bool) -> list[Plan]:
    return [plan for plan in every() if presets or not plan.preset]
