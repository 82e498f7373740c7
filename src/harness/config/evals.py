"""How AI features are evaluated."""

from typing import Annotated

import msgspec

from harness.config.parsing import Table

Share = Annotated[float, msgspec.Meta(ge=0, le=1)]
Trials = Annotated[int, msgspec.Meta(ge=1, le=100)]


class Evals(Table, frozen=True):
    command: str = ""
    """Answers one case, such as `python assistant.py`: the input on standard input, the answer printed."""
    paths: tuple[str, ...] = ()
    """Paths that decide AI behaviour. A change to them must pass the evals, and add or update a case."""
    folder: Annotated[str, msgspec.Meta(min_length=1)] = "evals"
    """Holds the cases, as `KIND/NAME.json`, and `baseline.json`."""
    pass_rate: Share = 0.95
    """The share of ordinary cases that must pass."""
    strict_pass_rate: Share = 1.0
    """The share of critical, schema, regression and loop-regression cases that must pass."""
    trials: Trials = 1
    """How often each case is asked, unless it says so itself."""
    jobs: Annotated[int, msgspec.Meta(ge=1, le=64)] = 4
    """How many answers are asked for side by side."""
    seconds: Annotated[float, msgspec.Meta(gt=0)] = 120
    """Time for one answer. `limits.gate_seconds` is the time for all of them."""
    judge: str = "strong"
    """Who judges a case with `"match": "judge"`: a model class, a host or an `[agents.NAME]` table."""

    @property
    def root(self) -> str:
        return self.folder.removeprefix("./").rstrip("/")

    @property
    def baseline(self) -> str:
        return f"{self.root}/baseline.json"
