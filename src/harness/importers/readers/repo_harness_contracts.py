"""repo-harness: the YAML blocks of a contract, which give its scope and its exit criteria."""

import re
import shlex
from pathlib import Path
from typing import Any

import msgspec

from harness.importers import data, work
from harness.importers.outline import Node
from harness.importers.work import Criterion

_OWN_STATE = ".ai/harness/"  # its scripts write there, and git ignores it


class _Match(msgspec.Struct):
    path: str
    pattern: str = ""


class _Exit(msgspec.Struct):
    files_exist: list[str] = []
    artifacts_exist: list[str] = []
    files_not_exist: list[str] = []
    tests_pass: list[_Match | str] = []
    commands_succeed: list[str] = []
    files_contain: list[_Match] = []
    files_not_contain: list[_Match] = []
    qa_scores: list[dict[str, str]] = []
    manual_checks: list[Any] = []


class _Terms(msgspec.Struct):
    allowed_paths: list[str] = []
    exit_criteria: _Exit | None = None


def scope_and_criteria(contract: Node, path: Path) -> tuple[list[str], list[Criterion]]:
    scope, criteria = [], []
    for fence in contract.walk("fence"):
        if re.search(r"(?m)^(allowed_paths|exit_criteria):", fence.text):
            # The blank lines keep an error's line number that of the file.
            terms = data.from_yaml(path, _Terms, "\n" * fence.line + _as_valid_yaml(fence.text))
            scope += [_pattern(work.checked_name(each, path)) for each in terms.allowed_paths]
            criteria += _criteria(terms.exit_criteria or _Exit(), path)
    return scope, criteria


def _as_valid_yaml(text: str) -> str:
    """Its own reader goes by lines, so contracts hold patterns and commands that YAML would misread."""

    def quote(found: re.Match[str]) -> str:
        value = found[2].strip()
        if value[0] == value[-1] and value[0] in "\"'":
            value = value[1:-1]
        return "{}'{}'".format(found[1], value.replace("'", "''"))

    entry = r"(?m)^( *(?:- +)?(?:path|pattern): +| *- +(?!(?:path|dimension):))(\S.*?)(?: +#[^\n\"']*)?$"
    return re.sub(entry, quote, re.sub(r"(?m)^( *)[*+] ", r"\1- ", text))


def _pattern(entry: str) -> str:
    """In a shell pattern `*` also spans folders."""
    if entry.endswith("/"):
        return f"{entry}**"
    return re.sub(r"(^|/)\*(?!\*)(?=[^/]*$)", r"\1**/*", entry) if "**" not in entry else entry


def _criteria(wanted: _Exit, path: Path) -> list[Criterion]:
    def quoted(name: str) -> str:
        return shlex.quote(work.checked_name(name, path))

    def searched(match: _Match, verb: str, grep: str) -> Criterion:
        file = quoted(match.path)
        command = f"test -f {file} && {grep} -Eq -e {shlex.quote(match.pattern)} {file}"
        return Criterion(f"{match.path} {verb} {match.pattern}", command)

    criteria = [Criterion(f"{name} exists", f"test -e {quoted(name)}") for name in wanted.files_exist]
    for name in wanted.artifacts_exist:
        command = "" if name.startswith(_OWN_STATE) else f"test -e {quoted(name)}"
        criteria.append(Criterion(f"{name} exists", command))
    criteria += [Criterion(f"{name} is gone", f"test ! -e {quoted(name)}") for name in wanted.files_not_exist]
    tests = [each if isinstance(each, str) else each.path for each in wanted.tests_pass]
    criteria += [work.command_passes(f"bun test {quoted(test)}") for test in tests]
    criteria += map(work.command_passes, wanted.commands_succeed)
    criteria += [searched(each, "matches", "grep") for each in wanted.files_contain]
    criteria += [searched(each, "does not match", "! grep") for each in wanted.files_not_contain]
    for score in wanted.qa_scores:
        criteria.append(Criterion(f"A review scores {score.get('dimension')} at {score.get('min')} or more"))
    return criteria + [Criterion(text) for text in data.lines(wanted.manual_checks)]
