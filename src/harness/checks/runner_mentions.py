"""Source that can tell when it is being tested passes any replay."""

import re

from harness.checks.replay import inline_tests
from harness.checks.replay.mixed_trees import MixedTrees
from harness.done.finding import for_person
from harness.done.outcome import Outcome
from harness.done.work import Work
from harness.ecosystems import registry
from harness.git import trees
from harness.lab.gate import gates_of
from harness.wording import some

_RUNNER = rb"""(?x)
    ["']_?(?:pytest|unittest|doctest|jest|vitest)(?:\.\w+)?["']
  | \b(?:import|from)\ _?(?:pytest|unittest)\b(?!\.mock|\ import\ mock\b)
  | PYTEST_[A-Z_]+ | JEST_WORKER_ID | \bVITEST\w* | NODE_TEST_CONTEXT | HARNESS_GATE | npm_lifecycle_event
  | typeof\ (?:jest|vi|it|test|describe|expect)\b | \bglobal(?:This)?\.(?:expect|test|it)\b
  | (?:NODE_ENV|MODE)\W{1,8}test["'] | (?i:env|mode)\W{1,8}testing["']
  | (?:\bimport\b|\brequire\().*["'](?:node:)?test["']
  | cfg!\((?:not\()?test\) | cfg\(not\(test\)\)
  | defined\?\W+(?:RSpec|Minitest)\b | Rails\.env\.test\? | PHPUNIT_[A-Z_]+ | runningUnitTests
"""
# Go's package and flags for tests. In other languages these are ordinary words and file names.
_GO_RUNNER = rb"""|"testing" | "-test\.\w*" | "test\.(?:v|run|short|count|timeout|paniconexit0)?" """
_COMMENT = rb"(?m)^\s*(#(?![\[!])|//|\* |>>>).*"


def check(work: Work) -> Outcome:
    if not any(gate.is_test for gate in gates_of(work.config)):
        return Outcome()
    mixed = MixedTrees(work)
    code = [file for file in mixed.source if registry.is_code(file.path)]
    known = {sign for file in code for sign in _runner_signs(file.path, mixed.text(file.old))}
    added = [
        (file.path, sign)
        for file in code
        for sign in sorted(_runner_signs(file.path, mixed.text(file.new)) - known)
    ]
    if not added:
        return Outcome()
    paths = list(dict.fromkeys(path for path, _ in added))
    reason = f"Added source names the test runner ({some(paths)}): this changes tested behaviour."
    detail = "\n".join(f"{path}: {sign.decode(errors='replace')}" for path, sign in added)
    return Outcome(findings=[for_person("replay:runner", "behaviour", reason, detail, trees.digest(detail))])


def _runner_signs(path: str, text: bytes) -> set[bytes]:
    signs = _RUNNER + _GO_RUNNER if path.endswith(".go") else _RUNNER
    if not re.search(signs, text):
        return set()
    code = inline_tests.restore(path, b"", text) if inline_tests.units(path, text) else text
    return set(re.findall(signs, re.sub(_COMMENT, b"", code)))
