"""GitHub Actions: the jobs that judge a change on Linux, each for one entry of its matrix."""

import re
from collections.abc import Iterator
from typing import Any

from harness.ecosystems.ci import job
from harness.ecosystems.ci.job import SECRET, UNKNOWN, Job, Server, Step, listed, mapping, text, texts
from harness.ecosystems.survey import Survey

Context = dict[str, str]
_EVENTS = ("pull_request", "merge_group", "push", "workflow_call")
_MAIN = r"(?i).*/(ci|tests?|main|checks?|build|unit[-_]?tests?|node\.?js|python-(app|package))\.ya?ml"
_OTHER_PURPOSE = (
    r"(?i)release|publish|deploy|pages|codeql|docs|docker|image|label|stale|bench|nightly|canary|preview"
    r"|fuzz|scorecard|mirror|dependabot|translat|harness"
)
_MAX_BYTES = 40_000  # YAML is slow to parse, and the main workflows come first
_OTHER_SYSTEM = r"(?i)windows|macos"
_SERVER_ACTION = r"[^@]*\b(postgres|redis|valkey|mongo|mysql|mariadb)"
# A run works without these: they only upload reports, share caches or lift rate limits.
_OPTIONAL_SECRET = r"(?i)secrets\.(github_token|gh_token|\w*(codecov|coveralls|cc_test|turbo|nx_|sonar)\w*)"
_MAX_DEPTH, _MAX_FOLDERS = 2, 8


def jobs(found: Survey) -> Iterator[Job]:
    left = _MAX_BYTES
    paths = found.matching(r"\.github/workflows/[^/]*\.ya?ml")
    for path in sorted(paths, key=lambda each: (not re.fullmatch(_MAIN, each), "test" not in each)):
        content, name = found.text(path), path.rpartition("/")[2]
        if re.search(_OTHER_PURPOSE, name) and not re.search(r"(?i)test|\bci\b", name):
            continue
        checks = re.search(r"(?i)test|lint|check(?!out)|build|tox|nox|spec|\bmake\b|\bci\b", content)
        if left > 0 and checks and re.search(rf"\b({'|'.join(_EVENTS)})\b", content):
            left -= len(content)
            yield from _workflow(found, path, job.load(found, path))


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
            system = _filled(" ".join(texts(table.get("runs-on"))), context)
            if re.search(_OTHER_SYSTEM, system) or not _holds(text(table.get("if")), context):
                continue
            reader = _Reader(found, _filled(folder, context), varying)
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
            if not _holds(text(step.get("if")), known) or step.get("continue-on-error") == "true":
                continue
            uses = text(step.get("uses"))
            given = {key: _filled(text(each), known) for key, each in mapping(step.get("with")).items()}
            if uses.startswith("./") and depth < _MAX_DEPTH:
                action = self._action(uses)
                inputs = _defaults(action) | {f"inputs.{key}": each for key, each in given.items()}
                self.read(mapping(action.get("runs")).get("steps"), context | inputs, env, depth + 1)
            elif uses.startswith("docker://"):
                browsers = "npx playwright install\n" if "playwright" in uses else ""
                self.steps += job.steps(browsers + given.get("args", ""), "", env)
            elif server := re.match(_SERVER_ACTION, uses):
                self.servers.append(_started_by_action(server[1], given))
            elif re.match(r"(ba)?sh\b|$", text(step.get("shell"))):
                self._run(step, known, env, "" if depth else self.folder)

    def _run(self, step: dict[str, Any], known: Context, env: dict[str, str], folder: str) -> None:
        # With one entry's value, a command might run one shard, or one part of the tests.
        script = _filled(text(step.get("run")), {k: v for k, v in known.items() if k not in self.varying})
        folder = job.inside("", _filled(text(step.get("working-directory")), known) or folder)
        for each in job.steps(script, folder, env):
            if export := re.fullmatch(r"echo (.*?) *>> *\"?\$\{?GITHUB_ENV\W*", each.command):
                self.exported |= job.variables(job.words(export[1])[:1])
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
        key: min(values, key=lambda v: bool(re.search(_OTHER_SYSTEM, v))) for key, values in axes.items()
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
    return outer | {name: _filled(each, known) for name, each in job.variables(mapping(value)).items()}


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
        if image := _filled(text(service.get("image")) or text(value), known):
            yield Server(
                name, image, _variables(service.get("env"), known, {}), job.ports(service.get("ports"))
            )


def _started_by_action(kind: str, given: dict[str, str]) -> Server:
    settings = {"POSTGRES_USER": "user", "POSTGRES_PASSWORD": "password", "POSTGRES_DB": "database|db"}
    env = {name: given[key] for name, word in settings.items() for key in given if re.search(word, key)}
    return Server(kind, kind, env if kind == "postgres" else {})


def _filled(template: str, context: Context) -> str:
    return re.sub(r"(?s)\$\{\{(.*?)\}\}", lambda found: _value(found[1], context), template)


def _value(expression: str, context: Context) -> str:
    for option in (each.strip() for each in expression.split("||")):
        if literal := re.fullmatch(r"'([^']*)'|(true|false|[\d.]+)", option):
            return literal[1] or literal[2] or ""
        if value := context.get(option.replace("'", "")):
            return value
    if "secrets." in re.sub(_OPTIONAL_SECRET, "", expression):
        return SECRET
    return context.get(expression.strip(), UNKNOWN)


def _holds(condition: str, context: Context) -> bool:
    """What cannot be told counts as true."""
    condition = re.sub(r"\$\{\{|\}\}", "", condition)

    def call(found: re.Match[str]) -> str:
        subject, _, part = (_value(each, context) for each in found[3].partition(","))
        if found[2] in ("contains", "startsWith") and UNKNOWN not in (subject, part):
            holds = part.lower() in subject.lower()
        elif found[2] in ("", "failure", "cancelled"):
            holds = not found[2] and _holds(found[3], context)
        else:
            return " true "
        return " true " if holds != bool(found[1]) else " false "

    while (simpler := re.sub(r"(!?)\s*(\w*)\(([^()]*)\)", call, condition)) != condition:
        condition = simpler
    return any(all(_is_true(each, context) for each in part.split("&&")) for part in condition.split("||"))


def _is_true(term: str, context: Context) -> bool:
    if compared := re.fullmatch(r"(?s)(.*?)([=!])=(.*)", term):
        left, right = (_value(each, context) for each in compared.group(1, 3))
        return UNKNOWN in (left, right) or (left.lower() == right.lower()) == (compared[2] == "=")
    value = _value(term.strip().removeprefix("!"), context)
    return value == UNKNOWN or (value not in ("", "false")) != term.strip().startswith("!")
