"""A line of the doctor's report, and exactly what to type or add to the config when a gate does not work."""

import posixpath
import re
import shlex
from collections.abc import Iterable
from functools import cached_property
from typing import Literal

import msgspec
from msgspec.structs import replace

from harness.config import GateTable, Service
from harness.ecosystems import detection
from harness.ecosystems.ci import services
from harness.ecosystems.survey import copy_if_missing, joined
from harness.git.repo import Repo
from harness.lab.gate import gates_of
from harness.locate import CONFIG
from harness.setup import config_file, dotenv
from harness.setup.adopt import Adoption

_INSTALLS = {
    **{name: f"pipx install {name}" for name in ("uv", "poetry")},
    **{name: f"npm install --global {name}" for name in ("pnpm", "yarn", "bun")},
}
_PLACEHOLDER = "THE COMMAND THAT RUNS THE TESTS"
_NO_MODULE = r"""(?:Cannot find (?:module|package)|resolve (?:import|entry for package)) ['"]([^'"]+)"""
_BUILT = r"(\.\.?/)+(dist|build)\b"
_DJANGO_TEST = r"([^&;|()\s][^&;|()\n]*?(?:manage(?:\.py)?|django(?:-admin)?)) test\b"
_COLLECT = "collectstatic --noinput"
FIX = "harness doctor --fix"


class Diagnosis(msgspec.Struct, frozen=True):
    name: str
    status: Literal["ok", "note", "warn", "fail"]
    """A note is advice, or a fact of this machine, and never changes the exit code."""
    detail: str
    fix: str = ""
    asks: bool = False
    """A person can settle it by acknowledging it."""


def installing(programs: Iterable[str]) -> str:
    lines = (_INSTALLS.get(name, f"Install {name}, and put it on PATH.") for name in programs)
    return "\n".join([*lines, "Then: harness doctor"])


class Remedies:
    def __init__(self, repo: Repo, adoption: Adoption) -> None:
        self._repo, self._survey, self._config = repo, adoption.survey, adoption.config

    @cached_property
    def _detected(self) -> detection.Detected:
        """The project, its CI or this machine may have changed since `init`."""
        return detection.detect(self._survey)

    def source(self) -> str:
        return f"In {CONFIG}, set:\nsource = {config_file.as_toml(self._detected.source or ['src/**'])}"

    def setup(self) -> str:
        if self._detected.setup in ("", self._config.setup):
            return "Repair what it reports. Then: harness doctor"
        return f"In {CONFIG}, set:\nsetup = {config_file.as_toml(self._detected.setup)}"

    def real_tests(self, name: str) -> str:
        return self._as_detected(name) or self._lines(name, replace(self._table(name), command=_PLACEHOLDER))

    def red_gate(self, name: str, output: str) -> str:
        """Empty when nothing is known that the gate lacks."""
        return (
            self._as_detected(name)
            or self._with_build(name, output)
            or self._with_static_files(name, output)
            or self._with_service(name, output)
            or self._with_dotenv(name)
        )

    def service(self, name: str) -> str:
        own, detected = self._config.services[name], self._detected.services.get(name)
        if detected and detected != own:
            return "\n".join([f"In {CONFIG}, replace its table with:", *_service_lines({name: detected})])
        if services.lacks_docker(own):
            return "Start Docker, or install the server's own program. Then: harness doctor"
        return f"Repair what it reports, or change [services.{name}] in {CONFIG}. Then: harness doctor"

    def _table(self, name: str) -> GateTable:
        gate = self._config.gates.get(name, _PLACEHOLDER)
        return GateTable(gate) if isinstance(gate, str) else gate

    def _as_detected(self, name: str) -> str:
        table = self._detected.tables.get(name)
        if not table or table == self._table(name) or set(table.needs or ()) - self._config.gates.keys():
            return ""
        return self._lines(name, table, {each: self._detected.services[each] for each in table.services})

    def _with_build(self, name: str, output: str) -> str:
        """A package that imports itself by name, or its built files, finds nothing before the build."""
        sought = re.findall(_NO_MODULE, output)
        folders = self._survey.folders_with("package.json") if sought else []
        own = {self._survey.data(posixpath.join(each, "package.json")).get("name") for each in folders}
        if not any(
            re.match(_BUILT, each) or any(f"{each}/".startswith(f"{package}/") for package in own if package)
            for each in sought
        ):
            return ""
        gates = {gate.name: gate for gate in gates_of(self._config)}
        if name not in gates:
            return ""
        builds = [
            gate.name
            for gate in gates.values()
            if gate.role == "build" and gate not in gates[name].sequence and gates[name] not in gate.sequence
        ]
        needs = (*(gate.name for gate in gates[name].needs), *builds)
        lines = self._lines(name, replace(self._table(name), needs=needs))
        return f"It may lack the build. {lines}" if builds else ""

    def _with_static_files(self, name: str, output: str) -> str:
        table = self._table(name)
        if "Missing staticfiles manifest entry" not in output or "collectstatic" in table.command:
            return ""
        if call := re.search(_DJANGO_TEST, table.command):
            settings = re.search(r" --settings[= ]\S+", table.command)
            at, collect = call.start(1), f"{call[1]} {_COLLECT}{settings[0] if settings else ''}"
        else:
            manage = min(self._survey.matching(r"(.*/)?manage\.py"), key=len, default="manage.py")
            runner = re.search(r"\b(uv|poetry|pipenv|pdm) run |\S*venv/bin/", table.command)
            at, collect = 0, f"{runner[0] if runner else ''}python {shlex.quote(manage)} {_COLLECT}"
        command = table.command[:at] + joined(collect, table.command[at:])
        return f"It lacks Django's static files. {self._lines(name, replace(table, command=command))}"

    def _with_service(self, name: str, output: str) -> str:
        table = self._table(name)
        refused = {} if table.services or not re.search(r"(?i)refused", output) else services.usual(output)
        return self._lines(name, replace(table, services=tuple(refused)), refused) if refused else ""

    def _with_dotenv(self, name: str) -> str:
        table = self._table(name)
        lacking = {
            path: example
            for path, example in dotenv.examples(self._repo, self._survey).items()
            if not (self._repo.path / path).exists()
            and shlex.quote(example.rpartition("/")[2]) not in table.command
        }
        if not lacking:
            return ""
        command = joined(
            *(copy_if_missing(example, path) for path, example in lacking.items()), table.command
        )
        return f"It may lack {', '.join(lacking)}. {self._lines(name, replace(table, command=command))}"

    def _lines(self, name: str, table: GateTable, needed: dict[str, Service] | None = None) -> str:
        first = f"delete the gate `{name}`, and " if name in self._config.gates else ""
        new = {key: each for key, each in (needed or {}).items() if key not in self._config.services}
        lines = [*config_file.table_lines("gates", name, table), *_service_lines(new)]
        return "\n".join([f"In {CONFIG}, {first}add at the end:", *lines])


def _service_lines(named: dict[str, Service]) -> list[str]:
    return [line for name, each in named.items() for line in config_file.table_lines("services", name, each)]
