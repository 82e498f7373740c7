"""Eval cases and their baseline, read from a git tree. A case that could never fail is refused."""

import json
import os
import re
from collections.abc import Iterator
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

import msgspec

from harness import files, globs
from harness.config import Evals, Trials
from harness.errors import UsageError, did_you_mean
from harness.git import trees
from harness.git.repo import Repo

Kind = Literal["golden", "tool-calls", "schema", "regression", "loop-regression"]
Severity = Literal["low", "medium", "high", "critical"]
Match = Literal["value", "contains", "pattern", "schema", "tool-calls", "judge"]
KINDS: tuple[str, ...] = get_args(Kind)
SEVERITIES: tuple[str, ...] = get_args(Severity)
_MAX_SUGGESTED = 200

NO_COMMAND = "The config names no command that answers eval cases."
_EXAMPLE = '{"input": "What is 2 + 2?", "expected": "4"}'
_CHOICES = {"type": KINDS, "severity": SEVERITIES, "match": get_args(Match)}
_SCHEMA_WORDS = {
    "type",
    "properties",
    "required",
    "items",
    "enum",
    "const",
    "$ref",
    "anyOf",
    "oneOf",
    "allOf",
}
_CASE_MARK = rf'"(severity|must_not)"|"type"\s*:\s*"({"|".join(KINDS)})"'.encode()
_REMARKS = ("$schema", "name", "notes", "tags", "metadata")


class Case(msgspec.Struct, frozen=True, kw_only=True):
    id: Annotated[str, msgspec.Meta(min_length=1)]
    type: Kind
    severity: Severity = "medium"
    input: Any
    expected: Any = None
    must_not: tuple[str, ...] = ()
    match: Match = "value"
    trials: Trials = 1
    min_passes: Trials = 1
    description: str = ""
    path: str = ""

    @property
    def strict(self) -> bool:
        return self.severity == "critical" or self.type not in ("golden", "tool-calls")

    @property
    def demand(self) -> str:
        """A digest of what it asks and how the answer is judged, whatever the case is called."""
        asked = msgspec.json.encode([self.input, self.expected], order="sorted")
        return trees.digest(asked, sorted(self.must_not), self.match)


class Baseline(msgspec.Struct, frozen=True, kw_only=True):
    version: Literal[1]
    accepted_by: str = ""
    accepted_at: str = ""
    passing: list[str]


class Suite(msgspec.Struct, frozen=True):
    cases: list[Case]
    baseline: frozenset[str]
    """The ids of the cases that passed when a person last accepted the results."""
    paths: list[str]
    """The files that these came from."""


def chosen(suite: Suite, names: tuple[str, ...], root: Path) -> Suite:
    """The suite with only the cases that these ids, patterns, types, severities or files name."""
    if not names:
        return suite
    for name in names:
        if not any(_is_named(case, name, root) for case in suite.cases):
            ids = [case.id for case in suite.cases]
            hint = did_you_mean(name, ids) if len(ids) < _MAX_SUGGESTED else ""
            raise UsageError(f"No case is named `{name}`. {hint}".strip(), "harness eval", guard="evals")
    cases = [case for case in suite.cases if any(_is_named(case, name, root) for name in names)]
    return msgspec.structs.replace(suite, cases=cases)


def _is_named(case: Case, name: str, root: Path) -> bool:
    return (
        name in (case.type, case.severity)
        or globs.match_name(name, case.id)
        or globs.matches(name, case.path)
        or (root / case.path).is_relative_to(os.path.abspath(name))
    )


def load(repo: Repo, settings: Evals, tree: str) -> Suite:
    entries = trees.entries(repo, tree, settings.root)
    for path in entries:
        if get_close_matches(_folder(path, settings), KINDS, cutoff=0.8) and path.lower().endswith(
            (".yaml", ".yml", ".jsonl")
        ):
            raise _mistake(
                path, "it would never be asked. Save its cases as .json, or move it out of this folder"
            )
    paths = [path for path in entries if path.lower().endswith(".json")]
    cases: dict[str, Case] = {}
    baseline, read = frozenset[str](), []
    for path, blob in zip(paths, repo.read_objects(entries[path].id for path in paths), strict=True):
        data = blob[1] if blob else b""
        if path == settings.baseline:
            baseline = _baseline(data, path)
        elif found := list(_cases_in(data, path, settings)):
            for case in found:
                if cases.setdefault(case.id, case) is not case:
                    raise _mistake(path, f"the id `{case.id}` is also used in {cases[case.id].path}")
        else:
            continue
        read.append(path)
    return Suite(list(cases.values()), baseline, read)


def _mistake(path: str, problem: str, line: int = 0) -> UsageError:
    where = f"{path}:{line}" if line else path
    return UsageError(f"{where}: {problem.rstrip('. ')}.".replace("?.", "?"), f"Edit {path}.", guard="evals")


def _parsed(data: bytes, path: str) -> Any:
    try:
        value = json.loads(files.decode(data, path))
        msgspec.json.encode(value)  # refuses half a surrogate pair, which could not be stored later
    except json.JSONDecodeError as error:
        raise _mistake(path, f"not valid JSON: {error.msg}", error.lineno) from None
    except (RecursionError, ValueError) as error:
        raise _mistake(path, f"not valid JSON: {error}") from None
    return value


def _baseline(data: bytes, path: str) -> frozenset[str]:
    try:
        return frozenset(msgspec.json.decode(files.decode(data, path), type=Baseline).passing)
    except (msgspec.DecodeError, RecursionError) as error:  # as after a merge of two accepted baselines
        reason = f"{path} is not a baseline of version 1: {error}."
        fix = f"Repair it, or delete {path} and have a person run: harness eval --accept"
        raise UsageError(reason, fix, guard="evals") from None


def _cases_in(data: bytes, path: str, settings: Evals) -> Iterator[Case]:
    """Outside a kind's folder, a file that does not look like a case is the project's own."""
    folder = _folder(path, settings)
    if folder not in KINDS and not (b'"input"' in data and re.search(_CASE_MARK, data)):
        if re.search(rb'(?i)"input"\s*:', data) and re.search(rb'(?i)"expected"\s*:', data):
            advice = f"Move it to a kind's folder, or give it a `type`. {did_you_mean(folder, list(KINDS))}"
            raise _mistake(path, f"this case would never be asked, as `{folder}` is no kind. {advice}")
        return
    value = _parsed(data, path)
    name = path.removeprefix(f"{settings.root}/")[: -len(".json")].replace("/", "-")
    for number, fields in enumerate(value if isinstance(value, list) else [value], 1):
        if not isinstance(fields, dict):
            raise _mistake(path, "a case is an object with `input` and `expected`")
        defaults = {"id": f"{name}-{number}" if isinstance(value, list) else name, "type": folder}
        yield _case(defaults | _known_fields(fields, path), path, settings)


def _folder(path: str, settings: Evals) -> str:
    return _word(path.removeprefix(f"{settings.root}/").partition("/")[0])


def _word(text: str) -> str:
    return re.sub(r"[ _]", "-", text.strip().lower())


def _known_fields(fields: dict[str, Any], path: str) -> dict[str, Any]:
    known = [name for name in Case.__struct_fields__ if name != "path"]
    found = {key.lower().replace("-", "_"): value for key, value in fields.items()}
    found = {key: value for key, value in found.items() if key not in _REMARKS}
    if unknown := next((key for key in found if key not in known), None):
        raise _mistake(path, f"unknown key `{unknown}`. {did_you_mean(unknown, known)}")
    return {key: value for key, value in found.items() if value is not None or key == "input"}


def _case(fields: dict[str, Any], path: str, settings: Evals) -> Case:
    for key, choices in _CHOICES.items():
        if key in fields:
            word = fields[key] = _word(str(fields[key]))
            if word not in choices:
                raise _mistake(path, f"`{key}` cannot be `{word}`. {did_you_mean(word, list(choices))}")
    if isinstance(fields.get("must_not"), str):
        fields["must_not"] = [fields["must_not"]]
    fields.setdefault("match", _usual_match(fields["type"], fields.get("expected")))
    fields.setdefault("min_passes", fields.setdefault("trials", settings.trials))
    try:
        case = msgspec.convert(fields | {"path": path}, Case)
    except msgspec.ValidationError as error:
        raise _mistake(path, str(error).replace("$.", "")) from None
    if problem := _flaw(case):
        raise _mistake(path, f"case `{case.id}`: {problem}")
    return case


def _is_schema(expected: object) -> bool:
    """Any object is a valid JSON Schema, and one such as `{"valid": true}` would accept every answer."""
    return isinstance(expected, dict) and bool(_SCHEMA_WORDS & expected.keys())


def _usual_match(kind: str, expected: object) -> str:
    fits = {"schema": _is_schema(expected), "tool-calls": isinstance(expected, list)}
    return kind if fits.get(kind) else "value"


def _flaw(case: Case) -> str:
    """Why the case could never fail, or never pass."""
    expected = case.expected
    if case.min_passes > case.trials:
        return f"`min_passes` is more than its {case.trials} trials"
    if not all(phrase.strip() for phrase in case.must_not):
        return "`must_not` holds an empty phrase"
    if expected is None:
        return "" if case.must_not else "it checks nothing. Give it `expected` or `must_not`"
    if case.match in ("contains", "pattern", "judge") and _is_empty(expected):
        return "an empty `expected` fits every answer"
    if case.match == "tool-calls":
        named = isinstance(expected, list) and all(
            isinstance(call, str) or (isinstance(call, dict) and "name" in call) for call in expected
        )
        return "" if named else '`expected` must list calls, such as [{"name": "search", "arguments": {}}]'
    if case.match == "pattern":
        return _pattern_flaw(expected)
    return _schema_flaw(expected) if case.match == "schema" else ""


def _is_empty(expected: object) -> bool:
    parts = expected if isinstance(expected, list) else [expected]
    return all(part == {} or (isinstance(part, str) and not part.strip()) for part in parts)


def _pattern_flaw(pattern: Any) -> str:
    try:
        re.compile(pattern)
    except (re.error, TypeError, OverflowError) as error:
        return f"`expected` is not a regular expression: {error}"
    return ""


def _schema_flaw(schema: Any) -> str:
    import jsonschema  # slow to load, and the stop hook reads cases that mostly have no schema

    if not _is_schema(schema):
        return "`expected` must be a JSON Schema with `type`, `properties` or the like"
    if not isinstance(schema.get("$schema", ""), str):
        return "`$schema` in `expected` must be the address of a JSON Schema version"
    try:
        jsonschema.validators.validator_for(schema).check_schema(schema)
    except jsonschema.SchemaError as error:
        return f"`expected` is not a valid JSON Schema: {error.message}"
    return ""


def require_set_up(settings: Evals, suite: Suite) -> None:
    if not settings.command:
        raise UsageError(NO_COMMAND, "Set `command` under [evals] in .harness/config.toml.", guard="evals")
    if not suite.cases:
        fix = f"Write {_EXAMPLE} to {settings.root}/golden/first.json."
        raise UsageError(f"There is no case in {settings.root}/.", fix, guard="evals")
