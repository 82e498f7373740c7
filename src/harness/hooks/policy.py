"""The few facts that a hook needs, compiled by the core and trusted while their sources' stamps hold."""

import os

from harness import files, quickjson
from harness.locate import Checkout
from harness.tasks import sessions

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any, TypedDict

    class TaskPolicy(TypedDict):
        id: str
        state: str
        scope: list[str]

    class Rules(TypedDict):
        task: TaskPolicy | None
        waiting: list[TaskPolicy]
        always_plan: bool
        profile: str
        remote: str
        checkpoint_files: int
        rules: dict[str, list[str]]
        ordinary: list[str]
        prompts: list[str]
        tests: tuple[str, list[str]]
        capabilities: list[tuple[str, list[str], str]]
        ignore_files: list[str]

    class Policy(Rules):
        sources: list[str]
        stamps: str


def stamps(paths: "Iterable[str]") -> str:
    return repr([files.stamp(path) for path in paths])


def read_cache(checkout: Checkout, name: str) -> "Any":
    """The cached value, or None when it is missing or damaged."""
    try:
        with open(os.path.join(checkout.root, ".harness", "cache", name), "rb") as file:
            return quickjson.loads(file.read().decode())
    except (OSError, ValueError):
        return None


def recorded_edits(checkout: Checkout, task: str) -> "dict[str, Any]":
    """The person's own, by path, as last seen."""
    edits: dict[str, Any] = (read_cache(checkout, f"{sessions.SEEN}/{task}") or {"edits": {}})["edits"]
    return edits


def write_cache(checkout: Checkout, name: str, value: object) -> None:
    try:
        files.write(os.path.join(files.ignored_folder(checkout.root, "cache"), name), quickjson.dumps(value))
    except OSError:  # without a cache a hook is slower, not wrong
        pass


def load(checkout: Checkout) -> "Policy":
    policy: Policy | None = read_cache(checkout, "policy")
    # The first two sources expose a cache that was copied from another checkout or installation.
    if (
        not policy
        or policy["sources"][:2] != [__file__, head_file(checkout)]
        or policy["stamps"] != stamps(policy["sources"])
    ):
        from harness.hooks import compiler

        # Stamped before anything is read, so that a change made meanwhile shows as stale.
        sources = [__file__, head_file(checkout), *compiler.sources(checkout)]
        policy = {"sources": sources, "stamps": stamps(sources), **compiler.compiled(checkout)}
        write_cache(checkout, "policy", policy)
    return policy


def head_file(checkout: Checkout) -> str:
    return os.path.join(checkout.git_dir, "HEAD")
