"""What a new project can be built from, and the programs that it needs. See assets/starters/plans.toml."""

import re
import shutil
import subprocess
from functools import cache

import msgspec

from harness import assets
from harness.errors import HarnessError, UsageError, did_you_mean

_NODE_GATES = ("format", "lint", "typecheck", "test", "build")

_WHERE_FROM = {
    "npx": "Node.js",
    "npm": "Node.js",
    "node": "Node.js",
    "go": "Go",
    "gofmt": "Go",
    "cargo": "Rust",
    "cargo-clippy": "Clippy (`rustup component add clippy`)",
    "rustfmt": "rustfmt (`rustup component add rustfmt`)",
}
_VERSION_ARGUMENT = {"go": "version"}
# The others are run, for their version or because rustup puts stand-ins on PATH for what it lacks.
_NOT_RUN = ("gofmt", "npx", "npm", "pnpm")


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


class MissingToolchain(HarnessError):
    failure_class = "environment"


def require_toolchain(plan: Plan) -> None:
    lacking = {program: why for program, lowest in plan.needs.items() if (why := _lack(program, lowest))}
    if lacking:
        wanted = dict.fromkeys(_WHERE_FROM.get(program, program) for program in lacking)
        raise MissingToolchain(
            f"Plan {plan.letter} needs {'; '.join(lacking.values())}. Nothing was written.",
            f"Install {', '.join(wanted)}, then run the same command again.",
            guard="toolchain",
        )


def _lack(program: str, lowest: str) -> str:
    wanted = f"{program} {lowest} or newer" if lowest else program
    path = shutil.which(program)
    if not path:
        return f"{wanted}, which is not on PATH"
    if program in _NOT_RUN:
        return ""
    done = subprocess.run(
        [path, _VERSION_ARGUMENT.get(program, "--version")],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
    )
    version = re.search(r"\d+(\.\d+)+", done.stdout)
    if done.returncode or not version:
        return f"{wanted}, but {path} does not run"
    return f"{wanted}, but {path} is {version[0]}" if _numbers(version[0]) < _numbers(lowest) else ""


def _numbers(version: str) -> list[int]:
    return [int(part) for part in re.findall(r"\d+", version)]
