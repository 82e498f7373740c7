"""How much the hooks do."""

from typing import Annotated, Literal

import msgspec

from harness.config.parsing import Table


class Hooks(Table, frozen=True):
    profile: Literal["minimal", "standard", "strict"] = "standard"
    """`minimal` only briefs and guards edits. `strict` also needs a task and a worktree for every edit."""
    checkpoint_files: Annotated[int, msgspec.Meta(ge=0)] = 15
    """Advise a checkpoint commit when this many changed files are uncommitted; 0 never does."""
