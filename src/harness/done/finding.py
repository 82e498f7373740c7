"""What is still missing before a change is done, and who can clear it."""

import os
from collections.abc import Iterable
from typing import Literal

import msgspec

from harness.errors import REFUSED, WAITING, HarnessError
from harness.globs import shell_word
from harness.locate import find_checkout

Actor = Literal["agent", "reviewer", "person"]
FailureClass = Literal[
    "scope",  # the change reaches where it may not
    "unchecked",  # nothing has run on this code yet
    "check",  # a criterion or gate fails
    "preexisting",  # it failed before the change too
    "flaky",
    "behaviour",  # the change alters what the tests prove
    "proof",  # nothing shows that new code works, or it shows that it does not
    "policy",  # secrets, licences, a missing test or document
    "approval",
    "review",
    "conflict",
    "environment",
    "state",
    "usage",
    "waiting",
]


class Finding(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    id: str
    """Short, stable and safe to type in a shell, such as `gate:lint`: `harness waive` takes it."""
    guard: str
    reason: str
    fix: str
    """One command that clears it."""
    failure_class: FailureClass
    actor: Actor
    repair: str = ""
    """What to do first, where `fix` only looks again."""
    question: Literal["", "waive", "accept"] = ""
    """How a person's plain yes is recorded, where that clears it."""
    detail: str = ""
    """The failing part of a command's output, or the full list behind the reason."""
    facts: str = ""
    """A digest of what a waiver is given for. When empty, a waiver lasts while the diff is the same."""
    waivable: bool = True
    """False where a waiver would stand in for the checks or for the approval itself."""
    for_all_tasks: bool = False
    """It is no task's fault, so one waiver serves them all."""
    failures: tuple[str, ...] = ()
    """The gate's command, tests and steps that a waiver lets stand until they pass."""
    gaps: tuple[str, ...] = ()
    """A key for each thing that it names. The agent may answer these with a reason, in place of a repair."""
    unrun: tuple[str, ...] = ()
    """The file and line of each new statement that no test runs."""
    stops: bool = False
    """Nothing is run until it is settled."""
    service: str = ""
    """The service that is down."""
    review: str = ""
    """The kind of review that clears it."""
    severity: Literal["", "worse", "critical"] = ""
    """For evals. A loop takes back a change that scores worse, and ends at a critical failure."""


def for_person(
    id: str, failure_class: FailureClass, reason: str, detail: str = "", facts: str = ""
) -> Finding:
    """A finding that a person clears with a waiver."""
    return Finding(
        id=id,
        guard=id.partition(":")[0],
        reason=reason,
        fix=f'harness waive {shell_word(id)} --reason "..."',
        failure_class=failure_class,
        actor="person",
        question="waive",
        detail=detail,
        facts=facts,
    )


def for_agent(
    id: str,
    guard: str,
    failure_class: FailureClass,
    reason: str,
    fix: str = "harness check",
    detail: str = "",
) -> Finding:
    """A finding that the agent repairs."""
    return Finding(
        id=id, guard=guard, reason=reason, fix=fix, failure_class=failure_class, actor="agent", detail=detail
    )


def for_gaps(id: str, reason: str, detail: str, keys: Iterable[str]) -> Finding:
    """A finding that the agent repairs, or answers with a reason."""
    gaps = tuple(sorted(set(keys)))
    return Finding(
        id=id,
        guard=id.partition(":")[0],
        reason=reason,
        fix="harness check",
        repair="change the code or its tests as it says",
        failure_class="proof",
        actor="agent",
        detail=detail,
        facts=" ".join(gaps),
        gaps=gaps,
    )


def for_level(id: str, reason: str, fix: str, actor: Actor = "agent") -> Finding:
    """Something that the change's kind or level calls for."""
    failure_class: FailureClass = "policy" if actor == "agent" else "approval"
    finding = Finding(id=id, guard="level", reason=reason, fix=fix, failure_class=failure_class, actor=actor)
    return msgspec.structs.replace(finding, question="accept") if actor == "person" else finding


class Refusal(HarnessError):
    """A command that stops for one or more findings."""

    def __init__(self, findings: list[Finding], **fields: object) -> None:
        super().__init__(findings[0].reason, findings[0].fix, guard=findings[0].guard)
        self.findings = findings
        self.fields = fields
        self.exit_code = REFUSED if any(finding.actor != "person" for finding in findings) else WAITING


def describe(finding: Finding) -> str:
    """A finding as people and agents read it."""
    lines = [f"[{finding.id}] {finding.reason}", *(f"    {line}" for line in finding.detail.splitlines())]
    if finding.fix:
        first = f"{finding.repair}, then run " if finding.repair else ""
        lines.append(f"  {'A person' if finding.actor == 'person' else 'Fix'}: {first}{finding.fix}")
    if finding.gaps:
        lines.append(f'  If it is right as it is: harness answer {shell_word(finding.id)} --reason "..."')
    return "\n".join(lines)


def aimed(command: str, task: str, root: str) -> str:
    """`command` is meant for the checkout at `root`, which holds the task."""
    here = find_checkout(os.getcwd())
    if not command.startswith("harness ") or task in command or (here and here.root == root):
        return command
    _, verb, *rest = command.split(" ", 2)
    if verb in ("check", "restore", "sync", "review", "finish", "ship", "note", "holdout"):
        return " ".join(["harness", verb, task, *rest])
    return f"{command} --task {task}" if verb in ("waive", "mine") else f"cd {shell_word(root)} && {command}"
