"""How much the hooks do."""

from typing import Literal

from harness.config.parsing import Table


class Hooks(Table, frozen=True):
    profile: Literal["minimal", "standard", "strict"] = "standard"
    """`minimal` only briefs and guards edits. `strict` also needs a task and a worktree for every edit."""
