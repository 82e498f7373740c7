"""An export that is ready for commands."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from harness.config import Config
from harness.gates import environment, exports, provision
from harness.gates.finding import Refusal
from harness.git import Repo


class Prepared(msgspec.Struct, frozen=True):
    folder: Path
    env: dict[str, str]


@contextmanager
def prepared(repo: Repo, config: Config, tree: str, base: str = "") -> Iterator[Prepared]:
    """A clean export of `tree` with its dependencies, locked for the block. Refuses when `setup` fails."""
    with exports.locked_home(repo.root) as home:
        export = exports.attach(repo, home / "tree" / repo.path.name)
        exports.move(repo, export, exports.code_tree(repo, tree), base, [])
        if failure := provision.prepare_worktree(repo, export.path, config):
            raise Refusal([failure])
        yield Prepared(export.path, environment.of(repo, export.path))
