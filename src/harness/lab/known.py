"""The latest tree on which the result of each of a gate's tests is known, from which the next run starts."""

from collections import Counter
from collections.abc import Iterable
from functools import partial
from pathlib import PurePosixPath

import msgspec

from harness import cache, config
from harness.ecosystems import documents, registry
from harness.ecosystems.ecosystem import Since, TestStatus
from harness.ecosystems.tree_text import TreeText
from harness.git import contents, listing, trees
from harness.git.repo import GitError, Repo
from harness.lab.gate import Gate, gates_of


class Known(msgspec.Struct, frozen=True):
    tree: str
    surroundings: str
    """The key of the export that the tests ran in."""
    tests: dict[str, TestStatus]
    memory: dict[str, str]
    """What each runner wants to know next time."""
    seconds: float
    """What all the tests took when they last ran together."""


def store(repo: Repo, gate: Gate, known: Known, *, shared: bool) -> None:
    cache.store(repo, "known", _key(gate), known, shared=shared)


def _key(gate: Gate) -> str:
    return trees.digest(gate.command, *gate.surroundings)


def load(repo: Repo, gate: Gate) -> Known | None:
    return cache.load(repo, "known", _key(gate), Known, shared=True)


def tests_reaching(repo: Repo, names: list[tuple[str, str]]) -> Counter[str] | None:
    """Counted by file."""
    tests = tests_that_ran(repo, names)
    return None if tests is None else Counter(tests.values())


def tests_that_ran(repo: Repo, names: list[tuple[str, str]]) -> dict[str, str] | None:
    """With its file, each test that last ran any of these functions. None if unrecorded."""
    gates = gates_of(config.in_work_tree(repo)) if repo.opted_in else []
    memories = [latest.memory for gate in gates if (latest := load(repo, gate))]
    counts = [runner.reaching(memory, names) for memory in memories for runner in registry.RUNNERS]
    found = [each for each in counts if each is not None]
    return {test: file for each in found for test, file in each.items()} if found else None


def since(repo: Repo, gate: Gate, known: Known, tree: str) -> Since | None:
    """None when git has since cleared that tree away."""
    try:
        files = trees.diff(repo, known.tree, tree)
    except GitError:
        return None
    unread = unread_documents(repo, gate, tree, [file.path for file in files])
    change = trees.Change(known.tree, tree, tuple(file for file in files if file.path not in unread))
    return Since(
        paths=tuple(change.paths),
        deleted=frozenset(file.path for file in change.files if not file.new),
        tests=known.tests,
        memory=known.memory,
        seconds=known.seconds,
        edits=partial(contents.edits, repo, change),
        naming=partial(naming, repo, tree),
        holding=lambda texts: listing.holding(repo, texts, ["*"], tree),
    )


def naming(repo: Repo, tree: str, path: str) -> list[str]:
    """The other files that hold this one's name, and so may import it."""
    return [each for each in listing.with_words(repo, [PurePosixPath(path).stem], tree) if each != path]


def unread_documents(repo: Repo, gate: Gate, tree: str, paths: Iterable[str]) -> set[str]:
    found = list(filter(documents.is_document, paths))
    return (
        set()
        if not found or documents.Documents(TreeText(repo, tree), found).read_by(gate.command)
        else set(found)
    )
