"""The change stays inside the approved scope."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from harness import globs
from harness.done import guards
from harness.done.finding import Finding
from harness.done.work import Work
from harness.git.trees import Change, digest
from harness.wording import some

_WAYS_OUT = (
    "Put back (a copy is kept), or ask for a wider scope with `harness amend --scope PATH`. "
    "Undo only what you changed: a person claims their own edit with `harness mine PATH`."
)


def strays(work: Work) -> list[str]:
    """The changed paths that the guards refuse."""
    scope = work.contract.scope if work.contract else ["**"]
    theirs = set(work.persons.beyond_scope)
    return [
        path
        for path in work.change.paths
        if guards.records(path) or (path not in theirs and guards.contract_scope(work.task, scope, path))
    ]


def facts(change: Change, paths: Iterable[str]) -> str:
    """What a waiver of these strays is given for."""
    stray = set(paths)
    return digest([file for file in change.files if file.path in stray])


def check(work: Work) -> Iterator[Finding]:
    if not (paths := strays(work)):
        return
    reason = f"Changed outside the approved scope: {some(paths)}."
    finding = Finding(
        id="scope",
        guard="contract-scope",
        reason=f"{reason} {_WAYS_OUT}",
        fix="harness restore",
        failure_class="scope",
        actor="agent",
        detail="\n".join(paths[3:50]),
        facts=facts(work.change, paths),
    )
    if work.revision and all(globs.covers(work.revision.scope, p) and not guards.records(p) for p in paths):
        reason += " A revision that covers this waits for approval. To put it back instead: harness restore"
        finding = replace(finding, reason=reason, fix=f"harness approve {work.task}", actor="person")
    yield finding
