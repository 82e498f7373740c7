"""All that is known of each task, read from git in batches."""

import os
import re

import msgspec

from harness import trees
from harness.config import Config
from harness.errors import HarnessError
from harness.gates.finding import Finding
from harness.gates.levels import planned_level
from harness.gates.trial import Result
from harness.git import Repo
from harness.report import diffs
from harness.report.diffs import Diff
from harness.tasks import assessment, status
from harness.tasks.assessment import Assessment
from harness.tasks.records import Approval, Note, Verdict, Waiver
from harness.tasks.spec import Criterion, Spec
from harness.tasks.task import Task
from harness.trees import ARCHIVE, TASKS

_KINDS = {
    "review": "Review",
    "security": "Security review",
    "acceptance": "Acceptance",
    "person": "Own review",
}


class Proof(msgspec.Struct):
    text: str
    command: str
    status: str
    """A result's status; or `unchecked`, `unverified` (nothing checks it), `accepted` or `waived`."""
    story: str = ""
    result: Result | None = None


class Decision(msgspec.Struct):
    what: str
    tone: str
    by: str
    at: str = ""
    text: str = ""
    points: tuple[str, ...] = ()
    caveat: str = ""


class Dossier(msgspec.Struct, kw_only=True):
    id: str
    state: str
    spec: Spec
    level: str = ""
    at: str = ""
    """When it last moved."""
    problem: str = ""
    next: str = ""
    waits: bool = False
    """Only a person can move it on."""
    criteria: list[Proof] = []
    gates: list[Proof] = []
    findings: list[Finding] = []
    decisions: list[Decision] = []
    notes: list[Note] = []
    commit: str = ""
    diff: Diff | None = None

    @property
    def met(self) -> int:
        return sum(proof.status in ("passed", "accepted") for proof in self.criteria)


def gather(repo: Repo, config: Config, tasks: list[Task]) -> list[Dossier]:
    """The open tasks first, and among those and the others the newest."""
    _read_branches(repo, [task for task in tasks if task.ref])
    found = [_guarded(task, config) for task in tasks]
    found.sort(key=lambda each: (each.state not in ("completed", "abandoned"), each.at), reverse=True)
    targets = [f"refs/heads/{config.target}", f"refs/remotes/{config.team.remote}/{config.target}"]
    landed = diffs.landed_commits(repo, targets)
    spans = landed | diffs.branch_spans(repo, {t.id: t.ref for t in tasks if t.ref and not t.ended}, targets)
    wanted = {each.id: spans[each.id] for each in found if each.id in spans and not each.diff}
    patches = diffs.of_commits(repo, wanted, config.private)
    for each in found:
        each.commit = wanted.get(each.id, "").partition(" ")[0]
        each.diff = each.diff or patches.get(each.id)
    return found


def _read_branches(repo: Repo, tasks: list[Task]) -> None:
    """Two calls of git for all the tasks that no checkout holds, where each would make two of its own."""
    places = [(task, folder) for task in tasks for folder in (ARCHIVE, TASKS)]
    listings = repo.read_objects(f"{task.ref}:{folder}/{task.id}" for task, folder in places)
    blobs = [
        (task, os.fsdecode(name), raw_id.hex())
        for (task, _), tree in zip(places, listings, strict=True)
        if tree
        for mode, name, raw_id in re.findall(rb"(?s)(\d+) ([^\0]+)\0(.{%d})" % (len(tree[0]) // 2), tree[1])
        if mode.startswith(b"100")
    ]
    for task in tasks:
        task.files = {}
    for (task, name, _), blob in zip(blobs, repo.read_objects(blob[2] for blob in blobs), strict=True):
        task.files[name] = blob[1] if blob else b""


def _guarded(task: Task, config: Config) -> Dossier:
    try:
        return _dossier(task, config)
    except HarnessError as error:  # one broken task must not hide the others
        spec, waits = Spec(title=task.id), not task.ended
        return Dossier(
            id=task.id, state="unreadable", spec=spec, problem=error.reason, next=error.fix, waits=waits
        )


def _dossier(task: Task, config: Config) -> Dossier:
    spec, receipt = task.contract, task.receipt
    work = assessment.assess(task.repo, task) if task.running and not task.ref else None
    found = Dossier(
        id=task.id,
        state=task.state,
        spec=spec,
        level=(receipt and receipt.level) or planned_level(spec.level, spec.size),
        at=receipt.at if receipt else max((each.at for each in (*task.claims, *task.sealed)), default=""),
        decisions=_decisions(task, work),
        notes=[note for note in task.notes if note.kind != "resolved"],
    )
    if work:
        found.level, found.findings = work.level.name, [each for each in work.findings if each.id != "halted"]
        found.diff = diffs.parse(trees.patch(task.repo, work.change), config.private)
    if task.ended:
        found.problem = receipt.reason if receipt else ""
    else:
        found.next = status.next_step(work)[0] if work else status.summary(task.repo, task).next
        found.waits = bool(task.halt or (work and status.next_step(work)[1] == "person"))
        found.problem = f"{task.halt.reason} {task.halt.question}" if task.halt else ""
    _add_proofs(found, task, work)
    return found


def _add_proofs(found: Dossier, task: Task, work: Assessment | None) -> None:
    """A receipt's word counts once it is on the target. Until then only what ran on this code does."""
    receipt = task.receipt if task.ended else None
    results = {r.command: r for r in work.facts.outcome.results} if work and work.facts.outcome else {}
    statuses = receipt.checks if receipt else {command: each.status for command, each in results.items()}
    counted = receipt.records if receipt else work.facts.verdicts("person") if work else ()
    accepted = any(isinstance(each, Verdict) and each.kind == "person" for each in counted)
    waived = {each.finding for each in counted if isinstance(each, Waiver)}

    def state(criterion: Criterion) -> str:
        if criterion.check:
            return statuses.get(criterion.check, "unchecked")
        return (
            "accepted" if accepted else "waived" if f"unverified:{criterion.id}" in waived else "unverified"
        )

    stories = found.spec.stories
    found.criteria = [
        Proof(each.text, each.check, state(each), story.title * (len(stories) > 1), results.get(each.check))
        for story in stories
        for each in story.criteria
    ]
    own = {proof.command for proof in found.criteria}
    found.gates = [
        Proof(run, run, how, "", results.get(run)) for run, how in statuses.items() if run not in own
    ]


def _decisions(task: Task, work: Assessment | None) -> list[Decision]:
    receipt, found = task.receipt, []
    if task.ended and receipt and receipt.approved_by:
        found.append(Decision("Contract approved", "good", receipt.approved_by))
    claimed = [claim for claim in task.claims if claim not in task.sealed]
    for record in sorted([*task.sealed, *claimed], key=lambda record: record.at):
        if isinstance(record, Approval):
            each = Decision("Contract approved", "good", record.by)
        elif isinstance(record, Waiver):
            each = Decision(f"Waived {record.finding}", "warn", record.by, text=record.reason)
        elif isinstance(record, Verdict):
            how, tone = ("approved", "good") if record.approved else ("rejected", "bad")
            each = Decision(
                f"{_KINDS[record.kind]}: {how}", tone, record.by, "", record.summary, record.findings
            )
            each.caveat = "for an earlier diff" if work and record.subject != work.facts.subject else ""
        else:
            continue
        each.at = record.at
        if not task.ended and record in claimed:
            each.tone, each.caveat = "quiet", "recorded, not verified"
        found.append(each)
    return found
