"""Everything that is run on a change. Only commands that run checks load this."""

import msgspec

from harness import bookkeeping, trees
from harness.config import capabilities
from harness.gates import conflict_markers, dependencies, destructive, drift, evals, secrets, symlinks
from harness.gates.examine import examine
from harness.gates.levels import gates_at
from harness.gates.trial import Outcome, Trial


def of_content(trial: Trial) -> Outcome:
    """The built-in checks that only read the diff."""
    outcome = Outcome()
    for check in (secrets, conflict_markers, symlinks, destructive, drift):
        outcome.add(check.inspect(trial))
    base, tree = trial.change.base, trial.change.tree
    if notes := trees.diff(trial.repo, base, tree, *bookkeeping.NOTES):
        # Memories and interviews are no part of the work, but they land with it.
        outcome.add(
            secrets.inspect(msgspec.structs.replace(trial, change=trees.Change(base, tree, tuple(notes))))
        )
    return outcome


def of_behaviour(trial: Trial, level: str) -> Outcome:
    gates = gates_at(level, trial.config, trial.change.paths) | capabilities.gates(
        trial.config.capabilities, trial.change.paths
    )
    outcome = examine(msgspec.structs.replace(trial, gates=gates))
    outcome.add(dependencies.inspect(trial))  # it reads licences from what `setup` has just installed
    outcome.add(evals.inspect(trial))
    return outcome
