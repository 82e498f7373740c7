"""Working through a remote."""

from typing import Annotated, Literal

import msgspec

from harness.config.parsing import Table


class Team(Table, frozen=True):
    remote: str = "origin"
    """The remote that branches and claims are pushed to."""
    lease_seconds: Annotated[float, msgspec.Meta(ge=1)] = 300
    """How long a worker's claim on a task outlives its last sign of life."""
    forge: Literal["auto", "github", "gitlab"] = "auto"
    """Whether `gh` or `glab` opens pull requests. `auto` goes by the remote's address."""
