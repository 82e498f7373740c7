"""The one definition of done: the list of checks, each a module here with a function `check`.

A check of `facts` takes the work and yields findings, and is asked afresh every time. One that reads the
`text` of the change takes the work, one that must `run` it takes the lab too, and each gives an outcome,
which is stored. Only the first kind is loaded by hooks and by `status`.
"""

from collections.abc import Callable
from importlib import import_module
from typing import Any, Literal, NamedTuple

from msgspec.structs import replace

from harness.done.finding import Finding
from harness.done.work import Work


class Check(NamedTuple):
    module: str
    cost: Literal["facts", "text", "run"]
    whole_only: bool = False
    """A later story may still meet it, so one story is not held to it."""
    slow: bool = False
    """It does not start while the agent has something to fix."""

    @property
    def function(self) -> Callable[..., Any]:
        function: Callable[..., Any] = import_module(f"{__name__}.{self.module}").check
        return function


# Cheapest first, but for those at the end, which ask what the others have found.
CHECKS = (
    Check("approval", "facts"),
    Check("scope", "facts"),
    Check("overlooked", "facts", whole_only=True),
    Check("persons_edits", "facts", whole_only=True),
    Check("secrets", "text"),
    Check("conflict_markers", "text"),
    Check("symlinks", "text"),
    Check("ignored_files", "text"),
    Check("destructive", "text"),  # it can raise the level, on which gates depend
    Check("renames", "text"),
    Check("changed_tests", "text"),
    Check("runner_mentions", "text"),
    Check("drift", "text", whole_only=True),
    Check("proof.unparsed", "text", whole_only=True),
    Check("proof.stubs", "text", whole_only=True),
    Check("proof.unwired", "text", whole_only=True),
    Check("proof.swallowed_errors", "text", whole_only=True),
    Check("proof.suppressions", "text", whole_only=True),
    Check("proof.hard_coded", "text", whole_only=True),
    Check("proof.removed_names", "text", whole_only=True),
    Check("linters", "run"),
    Check("gates", "run", slow=True),
    Check("replay", "run", slow=True),
    Check("edited_scripts", "run"),
    Check("own_checks", "run", whole_only=True, slow=True),
    Check("holdouts", "run", whole_only=True, slow=True),
    Check("proof.idle_tests", "run", whole_only=True),
    Check("proof.own_settings", "run", whole_only=True, slow=True),
    Check("proof.untested", "run", whole_only=True, slow=True),
    Check("unproved", "run"),
    Check("dependencies", "run"),  # it reads licences from what `setup` has installed
    Check("evals", "run", slow=True),
    Check("evidence", "facts"),
    Check("turn_commits", "facts"),
    Check("regression_test", "facts", whole_only=True),
    Check("rollback_plan", "facts", whole_only=True),
    Check("decision_record", "facts", whole_only=True),
    Check("reviews", "facts", whole_only=True),
    Check("task_records", "facts"),
)
_ORDER = ("agent", "reviewer", "person")


def due(work: Work, cost: str) -> list[Check]:
    left_out = ("proof.",) if work.config.proof.mode == "off" else ()
    found = (each for each in CHECKS if each.cost == cost and not each.module.startswith(left_out))
    return [each for each in found if not (each.whole_only and work.story)]


def concluded(work: Work) -> Work:
    """The work with its open findings. None means done. It runs nothing of the repository's."""
    found: list[Finding] = []
    for check in due(work, "facts"):
        found += (finding for finding in check.function(work) if not work.is_excused(finding))
        if stop := next((finding for finding in found if finding.stops), None):
            found = [stop]  # all else would blame the task for it
            break
    found.sort(key=lambda finding: _ORDER.index(finding.actor))
    return replace(work, findings=[replace(finding, fix=work.aim(finding.fix)) for finding in found])
