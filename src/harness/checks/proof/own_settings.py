"""A linter or a build that passes only under settings that the change brings along."""

import re

from harness.checks import proof
from harness.checks.proof import Gap
from harness.checks.replay.mixed_trees import MixedTrees
from harness.done.outcome import Outcome
from harness.done.work import Work
from harness.ecosystems.registry import RUNNER_KEYS
from harness.git import trees
from harness.lab.lab import Job, Lab
from harness.wording import some

_SETTINGS = (
    r"(^|/)(\.?(eslint|oxlint|ruff|flake8|pylint|mypy|pyright|tsconfig|biome|prettier|golangci|clippy|rubocop)"
    r"[^/]*|setup\.cfg|tox\.ini|pyproject\.toml|package\.json)$"
)
_SHOWN_LINES = 8


def check(work: Work, lab: Lab) -> Outcome:
    goal = work.contract.goal if work.contract else ""
    edited = [f for f in work.tested.files if re.search(_SETTINGS, f.path) and _name(f.path) not in goal]
    edited = [file for file in edited if file.old or _name(file.path) not in RUNNER_KEYS]
    mixed = MixedTrees(work)
    before = {f: mixed.with_old_tests(f) if _name(f.path) in RUNNER_KEYS else f.old for f in edited}
    undone = {file.path: old for file, old in before.items() if old != file.new}
    found = []
    for gate, result in work.gates_run if undone else ():
        if result.status == "passed" and gate.role in ("lint", "build"):
            run = lab.runs(Job(gate, trees.edit(work.repo, lab.tree, undone)))[-1]
            # Where the base fails too, as after an upgrade of the tool, the new settings are a repair.
            if run.conclusive and not run.exit.ok and lab.on_base(gate)[-1].exit.ok:
                said = "".join(f"\n  {line}" for line in run.detail.splitlines()[:_SHOWN_LINES])
                key = trees.digest(gate.command, [file.new for file in before])[:12]
                found.append(Gap(key, gate.name, f"with the base's {some(list(undone))}:{said}"))
    remedy = "Repair the code, and put the settings back."
    return proof.demand(work, "settings", "A gate passes only under the change's own settings", remedy, found)


def _name(path: str) -> str:
    return path.rpartition("/")[2]
