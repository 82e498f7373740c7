"""What the report shows of each task: its criteria, decisions and diff."""

import re
from collections.abc import Mapping

import msgspec

from harness import bookkeeping, globs
from harness.config import Config
from harness.done import card
from harness.done.finding import Finding
from harness.done.outcome import Result
from harness.done.records import Approval, Note, Verdict, Waiver
from harness.done.roles import Roles
from harness.done.work import Work
from harness.errors import HarnessError
from harness.git import history, trees
from harness.git.repo import Repo
from harness.locate import BRANCH_PREFIX
from harness.redaction import redact
from harness.spec import Criterion, Spec
from harness.tasks import loop_state, standing, status
from harness.tasks.receipts import TRAILER
from harness.tasks.task import Task, read_ahead

# Characters of diff for one file, one task and the page.
MAX_FILE, MAX_TASK, MAX_PAGE = 30_000, 120_000, 5_000_000
_MAX_FILES, _BATCH = 200, 125
_TRAILER = re.compile(rf"(?m)^\s*{TRAILER}: (\S+)")
_PATH = re.compile(r'(?m)^(?:rename (?:from|to) |\+\+\+ "?b/|--- "?a/)"?(.*?)["\t]*$')

_WITHHELD = "The output is left out, as it may quote a private path. To see it: harness check"
_KINDS = {
    "review": "Review",
    "security": "Security review",
    "acceptance": "Acceptance",
    "person": "Own review",
}


class FileDiff(msgspec.Struct):
    path: str
    added: int
    removed: int
    hunks: str
    note: str = ""
    is_deleted: bool = False
    mark: str = ""


class Diff(msgspec.Struct):
    files: list[FileDiff]
    more: int
    """Files past the limit."""


def _landed_commits(repo: Repo, refs: list[str]) -> dict[str, str]:
    """The commit that landed each task. A squash merge may indent the trailer or put text after it."""
    messages = history.messages_matching(repo, f"{TRAILER}: ", refs)
    return {task: commit for commit in reversed(messages) for task in _TRAILER.findall(messages[commit])}


def _branch_spans(repo: Repo, branches: Mapping[str, str], targets: list[str]) -> dict[str, str]:
    """By task: the tip of its branch, and the newest commit of the target that it holds."""
    if not branches:
        return {}
    tips = repo.read_objects(branches.values())
    parents = history.parents(repo, branches.values(), beyond=targets)
    spans = {}
    for task, tip in zip(branches, tips, strict=True):
        commit = tip[0] if tip else ""
        while tip and (above := parents.get(commit)):
            commit = next((parent for parent in above if parent not in parents), above[0])
            spans[task] = f"{tip[0]} {commit}"
    return spans


def _diffs_of(repo: Repo, spans: Mapping[str, str], private: tuple[str, ...]) -> dict[str, Diff]:
    """The diff of each task's span, `COMMIT` or `COMMIT BASE`, in order until the page is full."""
    found: dict[str, Diff] = {}
    tasks, room = list(spans), MAX_PAGE
    for start in range(0, len(tasks), _BATCH):
        batch = tasks[start : start + _BATCH]
        patches = history.patches(repo, (spans[task] for task in batch), without=bookkeeping.BOOKKEEPING)
        for task in batch:
            found[task] = _parse_patch(patches.get(spans[task].partition(" ")[0], ""), private)
            room -= sum(len(file.hunks) for file in found[task].files)
            if room < 0:
                return found
    return found


def _parse_patch(patch: str, private: tuple[str, ...]) -> Diff:
    parts = f"\n{patch}".split("\ndiff --git ")[1:]
    files, room = [], MAX_TASK
    for part in parts[:_MAX_FILES]:
        header, mark, body = part.partition("\n@@")
        first = header.partition("\n")[0]
        paths = list(dict.fromkeys(_PATH.findall(header))) or [first[len(first) // 2 + 1 :].strip('"')[2:]]
        file = FileDiff(" → ".join(paths), body.count("\n+"), body.count("\n-"), "")
        file.is_deleted = "\ndeleted file mode " in header
        # git escapes odd names, and such a name cannot be held against the patterns.
        if private and any("\\" in path or globs.covers(private, path) for path in paths):
            file.note = "A private path: its content is left out."
        elif not mark:
            file.note = "Binary, or over 1 MB." if "\nBinary files " in header else "No line changed."
        else:
            hunks, limit = "@@" + body.rstrip("\n"), min(room, MAX_FILE)
            if len(hunks) > limit:
                hunks, file.note = hunks[:limit].rpartition("\n")[0], "Cut short here."
            file.hunks = redact(hunks).replace("\r\n", "\n")
            room -= len(hunks)
        files.append(file)
    return Diff(files, len(parts) - len(files))


class Proof(msgspec.Struct):
    text: str
    command: str
    status: str
    """A result's status; or `unchecked`, `unverified` (nothing checks it), `accepted` or `waived`."""
    story: str = ""
    result: Result | None = None
    vouchers: list[str] | None = None
    """None where nothing has been checked yet."""


class Decision(msgspec.Struct):
    what: str
    tone: str
    by: str
    at: str = ""
    text: str = ""
    points: tuple[str, ...] = ()
    caveat: str = ""


class TaskView(msgspec.Struct, kw_only=True):
    id: str
    state: str
    spec: Spec
    level: str = ""
    at: str = ""
    """When it last moved."""
    problem: str = ""
    next: str = ""
    stage: str = ""
    waits: bool = False
    """Only a person can move it on."""
    stories: str = ""
    feedback: str = ""
    """Why a loop's last attempt was not accepted."""
    vouchers: list[str] = []
    """For the change as a whole."""
    unproved: list[str] = []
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


def gather(repo: Repo, config: Config, tasks: list[Task]) -> list[TaskView]:
    """A view of each task: open ones before ended ones, and newer before older."""
    read_ahead(tasks)
    found = [_view_or_problem(task, config) for task in tasks]
    found.sort(key=lambda each: (each.state not in ("completed", "abandoned"), each.at), reverse=True)
    targets = [f"refs/heads/{config.target}", f"refs/remotes/{config.team.remote}/{config.target}"]
    landed = _landed_commits(repo, [*targets, *_own_branch(repo)])
    spans = landed | _branch_spans(repo, {t.id: t.ref for t in tasks if t.ref and not t.ended}, targets)
    wanted = {each.id: spans[each.id] for each in found if each.id in spans and not each.diff}
    patches = _diffs_of(repo, wanted, config.private)
    roles = Roles(config)
    for each in found:
        each.commit = wanted.get(each.id, "").partition(" ")[0]
        each.diff = each.diff or patches.get(each.id)
        for file in each.diff.files if each.diff else ():
            if file.removed and roles.is_test(file.path.partition(" → ")[0]):
                file.mark = "tests removed" if file.is_deleted else "tests changed"
    return found


def _own_branch(repo: Repo) -> list[str]:
    """Tasks land on the person's branch too."""
    return [] if repo.branch.startswith(BRANCH_PREFIX) else ["HEAD"]


def _view_or_problem(task: Task, config: Config) -> TaskView:
    try:
        return _view(task, config)
    except HarnessError as error:  # one broken task must not hide the others
        spec, waits = Spec(title=task.id), not task.ended
        step = status.step_for_error(error)
        found = TaskView(id=task.id, state=step.stage, stage=step.stage, spec=spec, waits=waits)
        found.problem, found.next = step.reason, step.command
        return found


def _view(task: Task, config: Config) -> TaskView:
    spec, receipt = task.contract, task.receipt
    work = standing.of(task.repo, task) if task.running and not task.ref else None
    code, step = work.change.code_id if work else "", status.next_step(task, work)
    last = loop_state.last_run(task)
    last = last if last and last.code == code else None
    found = TaskView(
        id=task.id,
        state=task.state,
        stage=step.stage,
        spec=spec,
        level=(receipt and receipt.level) or spec.planned_level,
        at=receipt.at if receipt else max((each.at for each in (*task.claims, *task.sealed)), default=""),
        decisions=_decisions(task, work),
        notes=[note for note in status.current_notes(task.notes, code) if note.kind != "resolved"],
    )
    if work:
        found.level, found.findings = work.level.name, []
        if not task.halt and step.stage in ("running", "waiting"):
            found.findings = [each for each in work.findings if each.reason not in step.reason]
        found.diff = _parse_patch(trees.patch(task.repo, work.change), config.private)
    if task.ended:
        found.problem = receipt.reason if receipt else ""
    else:
        found.next, found.waits, found.problem = step.command, step.actor == "person", step.reason
        found.stories = str(loop_state.stories_of(task)) if len(spec.stories) > 1 else ""
        found.feedback = last.feedback if last and task.halt else ""
    _add_proofs(found, task, work, last.results if last else [])
    if config.private:  # any command may have printed a private file, and nothing tells which did
        found.feedback = found.feedback and _WITHHELD
        for proof in (*found.criteria, *found.gates):
            if proof.result and proof.result.detail:
                proof.result = msgspec.structs.replace(proof.result, detail=_WITHHELD)
    return found


def _add_proofs(found: TaskView, task: Task, work: Work | None, of_a_story: list[Result]) -> None:
    """A receipt's word counts once it is on the target. Until then only what ran on this code does."""
    receipt = task.receipt if task.ended else None
    results = {each.command: each for each in (*of_a_story, *(work.results if work else ()))}
    statuses = receipt.checks if receipt else {command: each.status for command, each in results.items()}
    counted = receipt.records if receipt else work.verdicts("person") if work else ()
    accepted = any(isinstance(each, Verdict) and each.kind == "person" for each in counted)
    waived = {each.finding for each in counted if isinstance(each, Waiver)}

    def state(criterion: Criterion) -> str:
        if criterion.check:
            return statuses.get(criterion.check, "unchecked")
        if accepted:
            return "accepted"
        return "waived" if f"unverified:{criterion.id}" in waived else "unverified"

    vouching = receipt.vouchers if receipt else card.vouchers(work) if work and work.outcome else {}
    found.vouchers = vouching.get(card._GOAL, [])
    found.unproved = list(receipt.unproved) if receipt else card.missing_evidence(work) if work else []
    several = len(found.spec.stories) > 1
    found.criteria = [
        Proof(
            each.text,
            each.check,
            state(each),
            story.title if several else "",
            results.get(each.check),
            vouching.get(each.id),
        )
        for story in found.spec.stories
        for each in story.criteria
    ]
    own = {proof.command for proof in found.criteria}
    found.gates = [
        Proof(run, run, how, "", results.get(run)) for run, how in statuses.items() if run not in own
    ]


def _decisions(task: Task, work: Work | None) -> list[Decision]:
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
            each.caveat = "for an earlier diff" if work and record.subject != work.subject else ""
        else:
            continue
        each.at = record.at
        if not task.ended and record in claimed:
            each.tone, each.caveat = "quiet", "recorded, not verified"
        found.append(each)
    return found
