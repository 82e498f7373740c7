"""GitHub Actions: the jobs that judge a change on Linux, each for one entry of its matrix."""

import re
from collections.abc import Iterator
from typing import Any

from harness.ecosystems.ci import job
from harness.ecosystems.ci.expressions import Context, filled, holds
from harness.ecosystems.ci.job import Job, Server, Step, listed, mapping, text, texts
from harness.ecosystems.survey import Survey

_EVENTS = ("pull_request", "merge_group", "push", "workflow_call")
_MAIN = r"(?i).*/(ci|tests?|main|checks?|build|unit[-_]?tests?|node\.?js|python-(app|package))\.ya?ml"
_OTHER_PURPOSE = (
    r"(?i)release|publish|deploy|pages|codeql|docs|docker|image|label|stale|bench|nightly|canary|preview"
    r"|fuzz|scorecard|mirror|dependabot|translat|harness"
)
# An application often has one workflow, which tests it and then ships it.
_TESTS_AND_SHIPS = re.compile(r"(?i)deploy|docker|release|publish")
_TEST_STEP = re.compile(r"\b(pytest|(run|p?npm|yarn|manage\.py|make|go|cargo) test)\b")
_MAX_BYTES = 40_000  # YAML is slow to parse, and the main workflows come first
_OTHER_SYSTEM = r"(?i)windows|macos"
_HARD_TO_PROVIDE = rf"{_OTHER_SYSTEM}|mysql|maria|oracle|mssql|sqlserver|cockroach"
_SERVER_ACTION = r"[^@]*\b(postgres|redis|valkey|mongo|mysql|mariadb)"
_EXPORT = r'echo (.*?) *>>? *(?:"?\$\{?GITHUB_ENV\W*|(\.env[\w.]*))'
_MAX_DEPTH, _MAX_FOLDERS = 2, 8


def jobs(found: Survey) -> Iterator[Job]:
    left = _MAX_BYTES
    paths = found.matching(r"\.github/workflows/[^/]*\.ya?ml")
    for path in sorted(paths, key=_rank):
        content = found.text(path)
        if _has_other_purpose(path) and not (_TESTS_AND_SHIPS.search(path) and _TEST_STEP.search(content)):
            continue
        checks = re.search(
            r"(?i)test|lint|check(?!out)|build|tox|nox|hatch|spec|\.sh\b|\bmake\b|\bci\b", content
        )
        if left > 0 and checks and re.search(rf"\b({'|'.join(_EVENTS)})\b", content):
            left -= len(content)
            yield from _workflow(found, path, job.load(found, path))


def _rank(path: str) -> tuple[bool, ...]:
    return not re.fullmatch(_MAIN, path), _has_other_purpose(path), "test" not in path


def _has_other_purpose(path: str) -> bool:
    name = path.rpartition("/")[2]
    return bool(re.search(_OTHER_PURPOSE, name)) and not re.search(r"(?i)test|\bci\b", name)


def _workflow(found: Survey, path: str, workflow: dict[str, Any]) -> Iterator[Job]:
    events = mapping(workflow.get("on")) or dict.fromkeys(texts(workflow.get("on")))
    if mapping(events.get("push")).keys() == {"tags"}:
        del events["push"]
    if not (event := next((each for each in _EVENTS if each in events), "")):
        return
    known = {"runner.os": "Linux", **_defaults(mapping(events.get("workflow_call")))}
    if event == "pull_request":
        known |= {"github.event_name": event, "github.ref": "refs/pull/1/merge"}
    for name, value in mapping(workflow.get("jobs")).items():
        table = mapping(value)
        if "environment" in table or table.get("continue-on-error") == "true":
            continue
        folder = _default_folder(table) or _default_folder(workflow)
        for entry, varying in _matrix(table, folder):
            context = known | entry | _service_ports(table)
            system = filled(" ".join(texts(table.get("runs-on"))), context)
            if re.search(_OTHER_SYSTEM, system) or not holds(text(table.get("if")), context):
                continue
            reader = _Reader(found, filled(folder, context), varying)
            env = _variables(table.get("env"), context, _variables(workflow.get("env"), context, {}))
            reader.read(table.get("steps"), context, env)
            yield Job(path, name, reader.steps, [*_services(table, context, env), *reader.servers])


class _Reader:
    def __init__(self, found: Survey, folder: str, varying: set[str]) -> None:
        self.found, self.folder, self.varying = found, folder, varying
        self.steps: list[Step] = []
        self.servers: list[Server] = []
        self.exported: dict[str, str] = {}

    def read(self, steps: Any, context: Context, outer: dict[str, str], depth: int = 0) -> None:
        for step in map(mapping, listed(steps)):
            env = _variables(step.get("env"), context, outer | self.exported)
            known = context | {f"env.{name}": value for name, value in env.items()}
            if not holds(text(step.get("if")), known) or step.get("continue-on-error") == "true":
                continue
            uses = text(step.get("uses"))
            given = {key: filled(text(each), known) for key, each in mapping(step.get("with")).items()}
            if uses.startswith("./") and depth < _MAX_DEPTH:
                action = self._action(uses)
                inputs = _defaults(action) | {f"inputs.{key}": each for key, each in given.items()}
                self.read(mapping(action.get("runs")).get("steps"), context | inputs, env, depth + 1)
            elif uses.startswith("docker://"):
                browsers = "npx playwright install\n" if "playwright" in uses else ""
                self.steps += job.steps(browsers + given.get("args", ""), "", env)
            elif server := re.match(_SERVER_ACTION, uses):
                self.servers.append(_started_by_action(server[1], given))
            elif re.search(r"\b(ba)?sh\b|^$", text(step.get("shell"))):
                self._run(step, known, env, "" if depth else self.folder)

    def _run(self, step: dict[str, Any], known: Context, env: dict[str, str], folder: str) -> None:
        # With one entry's value, a command might run one shard, or one part of the tests.
        script = filled(text(step.get("run")), {k: v for k, v in known.items() if k not in self.varying})
        folder = job.inside("", filled(text(step.get("working-directory")), known) or folder)
        for each in job.steps(script, folder, env):
            if export := re.fullmatch(_EXPORT, each.command):
                self.exported |= job.variables(job.words(export[1])[:1])
                self.steps += [Step(f"touch {export[2]}", each.folder)] if export[2] else []
            else:
                self.steps.append(each)

    def _action(self, uses: str) -> dict[str, Any]:
        names = (job.inside(uses, name) for name in ("action.yml", "action.yaml"))
        return next((job.load(self.found, name) for name in names if self.found.has(name)), {})


def _default_folder(table: dict[str, Any]) -> str:
    return text(mapping(mapping(table.get("defaults")).get("run")).get("working-directory"))


def _defaults(table: dict[str, Any]) -> Context:
    inputs = {name: mapping(each) for name, each in mapping(table.get("inputs")).items()}
    return {f"inputs.{name}": text(each["default"]) for name, each in inputs.items() if "default" in each}


def _matrix(table: dict[str, Any], folder: str) -> Iterator[tuple[Context, set[str]]]:
    """The first entry for Linux, or one for each folder, with the keys that have other values too."""
    matrix = mapping(mapping(table.get("strategy")).get("matrix"))
    included = [mapping(each) for each in listed(matrix.pop("include", []))]
    included = [each for each in included if not re.search(_OTHER_SYSTEM, " ".join(texts([*each.values()])))]
    axes = {key: texts(values) for key, values in matrix.items() if isinstance(values, list)}
    axes = {key: values for key, values in axes.items() if values}
    first = {
        key: min(values, key=lambda v: bool(re.search(_HARD_TO_PROVIDE, v))) for key, values in axes.items()
    }
    fitting = (
        each for each in included if all(each.get(key, value) == value for key, value in first.items())
    )
    unset = {key: "" for each in included for key in each}
    entry = {f"matrix.{key}": text(value) for key, value in (unset | next(fitting, {}) | first).items()}
    varying = {f"matrix.{key}" for key in (*unset, *(key for key in axes if len(axes[key]) > 1))}
    folders = [folder, *(text(mapping(step).get("working-directory")) for step in listed(table.get("steps")))]
    by_folder = next((key for key in axes if f"matrix.{key}" in " ".join(folders)), "")
    for value in axes.get(by_folder, [""])[:_MAX_FOLDERS]:
        yield entry | {f"matrix.{by_folder}": value}, varying - {f"matrix.{by_folder}"}


def _variables(value: Any, context: Context, outer: dict[str, str]) -> dict[str, str]:
    known = context | {f"env.{name}": each for name, each in outer.items()}
    return outer | {name: filled(each, known) for name, each in job.variables(mapping(value)).items()}


def _service_ports(table: dict[str, Any]) -> Context:
    return {
        f"job.services.{name}.ports[{inner}]": str(outer)
        for name, service in mapping(table.get("services")).items()
        for outer, inner in job.ports(mapping(service).get("ports")).items()
    }


def _services(table: dict[str, Any], context: Context, env: dict[str, str]) -> Iterator[Server]:
    known = context | {f"env.{name}": each for name, each in env.items()}
    for name, value in mapping(table.get("services")).items():
        service = mapping(value)
        if image := filled(text(service.get("image")) or text(value), known):
            yield Server(
                name, image, _variables(service.get("env"), known, {}), job.ports(service.get("ports"))
            )


def _started_by_action(kind: str, given: dict[str, str]) -> Server:
    settings = {"POSTGRES_USER": "user", "POSTGRES_PASSWORD": "password", "POSTGRES_DB": "database|db"}
    env = {name: given[key] for name, word in settings.items() for key in given if re.search(word, key)}
    return Server(kind, kind, env if kind == "postgres" else {})
