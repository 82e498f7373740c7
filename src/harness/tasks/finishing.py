"""`finish`: test the merge result again, and turn it into one commit that also archives the task."""

from collections.abc import Callable
from pathlib import Path

import msgspec
from msgspec.structs import replace

from harness import checks, config, events, files
from harness.bookkeeping import ARCHIVE, TASKS
from harness.checks import evidence, reviews, scope, secrets
from harness.checks.persons_edits import ID as EDITS
from harness.done import card, records
from harness.done.finding import Finding, Refusal
from harness.done.outcome import Outcome
from harness.done.records import Ownership, Verdict, Waiver
from harness.done.work import Work
from harness.errors import HarnessError
from harness.git import history, listing, trees, worktree
from harness.git.repo import Repo
from harness.git.trees import Change
from harness.globs import shell_word
from harness.lab import included
from harness.lab.lab import Announce, silent
from harness.lab.spent import Spent
from harness.tasks import (
    abandoning,
    base,
    checking,
    cleanup,
    committing,
    decisions,
    detached,
    edit_record,
    git_state,
    landing,
    lookup,
    person,
    receipts,
    snapshots,
    standing,
    starting,
)
from harness.tasks import target as targets
from harness.tasks.base import merge_result, require_room, task_files_undone
from harness.tasks.committing import Message
from harness.tasks.landing import Landing
from harness.tasks.receipts import Receipt
from harness.tasks.task import SPEC, Task
from harness.wording import some

_TRIES = 3
_REUSED = "Nothing was run again: this commit has passed on this tip of the target."


class Finished(msgspec.Struct, frozen=True):
    id: str
    state: str
    commit: str
    branch: str
    """Where the commit is."""
    notices: list[str] = []
    runs: list[Spent] = []


class CommitOptions(msgspec.Struct, frozen=True):
    """The options that `finish` shares with `git commit`."""

    message: str = ""
    sign_off: bool = False
    no_verify: bool = False


class _Passed(msgspec.Struct, frozen=True):
    """What the test of a pull request's commit found. It lies with the seals, out of the work's reach."""

    subject: str
    outcome: Outcome


def finish(
    repo: Repo,
    wanted: str | None,
    *,
    land: str = "",
    options: CommitOptions | None = None,
    report: Callable[[str], None] = print,
    announce: Announce = silent,
) -> Finished:
    """Finish the task named `wanted`, or this checkout's. One runs at a time, so each tests what lands."""
    repo.require_writable(f"harness finish {wanted or ''}".strip())
    options = options or CommitOptions()
    if options.no_verify:
        person.require_person(f"harness {'ship' if land else 'finish'} --no-verify")
    _refuse_secrets(secrets.find(options.message), f"harness {'ship' if land else 'finish'} {wanted or ''}")
    included.mask_values(repo)  # before the records are read, as a note may quote one
    with landing.turn(repo, report):
        landed, notices = landing.recover(repo)
        if landed and (landed.task.startswith(wanted) if wanted else landed.root == repo.root):
            return Finished(landed.task, landed.state, landed.commit, landed.onto, notices)
        for notice in notices:
            report(notice)
        if not wanted and not lookup.current(repo):
            wanted = _just_landed(repo)
        task = lookup.resolve(repo, wanted, "ship" if land else "finish")
        if task.state == "completed":
            return Finished(task.id, task.state, "", task.target.name, abandoning.tidy_merged(task))
        committing.remember_options(lookup.under_way(task), options.message, sign_off=options.sign_off)
        for _ in range(_TRIES):
            plan, notices, runs = _prepare(lookup.under_way(task).reloaded(), land, options, announce)
            edit_record.hand_back(task.repo, task.id)
            with edit_record.paused(task.repo, task.id):
                more = landing.carry_out(task.repo, plan)
            if more is not None:
                return Finished(task.id, plan.state, plan.commit, plan.onto, notices + more, runs)
            report(f"{plan.onto} moved while the checks ran. Testing again.")
    raise HarnessError(
        f"{plan.onto} keeps moving while the checks run.", f"harness finish {task.id}", guard="merge"
    )


def _refuse_secrets(found: list[secrets.Secret], fix: str) -> None:
    if found:
        reason = f"The commit message holds what looks like a secret ({found[0].kind})."
        raise HarnessError(reason, fix.strip(), guard="secrets")


def _just_landed(repo: Repo) -> str | None:
    """Lets a repeated `finish` succeed when the first was killed after its last step."""
    task_id = receipts.task_of(repo, "HEAD")
    return task_id if task_id and not lookup.open_tasks(repo) else None


def _prepare(
    task: Task, land: str, options: CommitOptions, announce: Announce
) -> tuple[Landing, list[str], list[Spent]]:
    command = "ship" if land else "finish"
    if land == "pr":
        task = task.against(targets.named(task.repo, task.target_name, upstream=True))
    to_branch = _goes_to_own_branch(task, land, command)
    task, local_tip = (task, "") if to_branch else _aim_at_local_target(task)
    task.keep_target()
    repo, target = task.repo, task.target
    git_state.require_no_operation(repo)
    repo.require_identity()
    if to_branch:
        _require_own_branch(task)
    onto = task.branch if to_branch else target.name
    work, message, notices = _test_the_merge(task, onto, command, options, announce)
    if trees.compare(repo, work.work_tree, now := worktree.snapshot(repo)).files:
        raise HarnessError(
            "Files changed while the checks ran.", f"harness finish {task.id}", guard="evidence"
        )
    archive, is_private = _archive_files(work, task, work.tested), _is_archive_ignored(task)
    tree = _landing_tree(task, work.tested, {} if is_private else archive)
    commit = head = repo.head
    if not history.is_exactly(repo, head, tree, target.tip, message.text):
        commit = repo.commit(tree, [target.tip], message.text, publish=True, author=message.author)
    if to_branch and work.outcome:
        files.write(_passed_file(work), records.encode(_Passed(_subject(work, commit), work.outcome)))
    plan = Landing(
        task=task.id,
        root=repo.root,
        onto=onto,
        before=head if to_branch else local_tip,
        commit=commit,
        head=head,
        work_tree=now,
        drafts=cleanup.other_drafts(repo, task.id, work.change.base, now),
        left_alone=[file.path for file in trees.diff(repo, work.change.tree, work.work_tree)],
        carried=base.carried_along(work, work.tested),
        archive=archive if is_private or not (to_branch or task.is_on_trunk) else {},
    )
    checking.expire_waivers(work)
    snapshots.take(repo, f"Before finishing {task.id}", now)  # also keeps the branch's own commits
    notices += worktree.keep_only_staged(repo, now, (file.path for file in work.change.files if file.new))
    notices += [*work.notices, *work.unproved, *_altered_gates(task, work), *base.committed_beside(task)]
    if apart := [path for path in work.persons.left_out if path not in work.overlooked]:
        notices.append(f"The edits of {some(apart)} stay in the files. They were neither checked nor landed.")
    files_stay = to_branch or not cleanup.is_ours(repo, repo.root, task.id)
    return plan, notices + committing.left_behind(task, work, files_stay=files_stay), work.spent


def _goes_to_own_branch(task: Task, land: str, command: str) -> bool:
    """Whether it becomes a pull request's commit. On a person's branch it lands, and that branch is sent."""
    if parent := targets.task_of_branch(task.target.name):
        if not starting.is_finished(Task(task.repo, parent, ref=task.target.ref)):
            reason = f"Task {task.id} is stacked on {parent}, which comes first."
            raise HarnessError(reason, f"harness {command} {parent}", guard="merge")
        return True
    return task.is_on_trunk and (land or task.trunk.config.land) == "pr"


def _test_the_merge(
    task: Task, onto: str, command: str, options: CommitOptions, announce: Announce
) -> tuple[Work, Message, list[str]]:
    """The work, tested as the commit that is to land, once nothing is missing. Else it refuses."""
    repo, target = task.repo, task.target
    work = standing.of(repo, task)
    if (
        work.stopped
        or any(each.id == EDITS for each in work.findings)
        or _refusal_is_certain(work, target.tip)
    ):
        raise decisions.refusal(work, work.findings)
    cleanup.require_nested_repos_settled(repo, task.id, work.change.base, task.contract.scope)
    merged = merge_result(work, target.tip, target.name)
    require_room(work, merged)
    if merged.diff_id == work.change.diff_id and (missing := reviews.missing_on_any_base(work)):
        raise decisions.refusal(work, missing)
    moved = target.name if merged.base != work.change.base else ""
    work = replace(work, tested_as=merged, merged_with=moved)
    message = committing.landing_message(task, work)
    passed = _as_it_passed(work) if command == "ship" else None
    is_as_committed = passed and history.is_exactly(
        repo, "HEAD", repo.tree_id("HEAD"), target.tip, message.text
    )
    if not (options.no_verify or is_as_committed):
        said = committing.run_hooks(work, message, onto, f"harness {command} {task.id}", announce)
        work, message = replace(work, tested_as=said.change), said.message
        if said.refusal:
            raise _refusal(work, merged, [said.refusal])
    # A hook, or a person who amended an earlier finish, may have written it.
    _refuse_secrets(
        secrets.in_message(repo, target.tip, message.text), f'harness {command} {task.id} -m "..."'
    )
    if passed and work.tested == merged:
        announce(_REUSED)
        work = passed
    else:
        files.remove(_passed_file(work))  # a failure now outweighs an earlier pass
        detached.end(repo)  # a check would only make us wait, since none of its results count here
        work = checking.check(work, fresh=True, announce=announce)
    if work.findings:
        raise _refusal(work, merged, work.findings)
    if not work.tested.files:
        raise HarnessError("The task has changed nothing.", f"harness abandon {task.id}", guard="empty")
    if rewritten := [file.path for file in trees.diff(repo, merged.tree, work.tested.tree)]:
        return work, message, [f"The commit hooks rewrote {some(rewritten)}. That is what was tested."]
    return work, message, []


def _refusal(work: Work, offered: Change, findings: list[Finding]) -> Refusal:
    """What the commit hooks rewrote goes into the checkout, so that `check` shows the same."""
    repo = work.repo
    rewrites = trees.diff(repo, offered.tree, work.tested.tree)
    differing = {file.path for file in trees.diff(repo, offered.tree, worktree.snapshot(repo)) if rewrites}
    if fitting := {file.path: file.new for file in rewrites if file.path not in differing}:
        with edit_record.paused(repo, work.task):
            moved = worktree.put(repo, fitting)
        told = " ".join(
            [findings[0].reason, f"The commit hooks have rewritten {some(list(fitting))}.", *moved]
        )
        findings = [replace(findings[0], reason=told), *findings[1:]]
    return decisions.refusal(work, findings)


def _as_it_passed(work: Work) -> Work | None:
    """The work with the outcome of its last finish, if nothing has changed and no check has failed since."""
    passed = records.load(_passed_file(work), _Passed)
    if not passed or passed.subject != _subject(work, work.repo.head) or (work.outcome and work.findings):
        return None
    work = checks.concluded(replace(work, outcome=replace(passed.outcome, spent=[])))
    evidence.store(work)  # for the card: `finish` stores none when the target had moved
    return work


def _subject(work: Work, commit: str) -> str:
    """The id of the tested code covers the target's tip and any uncommitted edit."""
    judge = (work.config, work.contract, work.waivers)
    return trees.digest(records.FORMAT_VERSION, commit, work.tested.code_id, work.memories, judge)


def _passed_file(work: Work) -> Path:
    return records.seals_folder(work.repo, work.task) / "passed"


def _aim_at_local_target(task: Task) -> tuple[Task, str]:
    """A worker's task is tested against the remote, but lands here. Also gives the tip that will move."""
    repo, target = task.repo, task.target
    local = repo.commit_id(f"refs/heads/{target.name}") if target.ref.startswith("refs/remotes/") else None
    if local and not repo.is_ancestor(local, target.tip):
        remote = target.short_ref
        if not repo.is_ancestor(target.tip, local):
            reason = f"{target.name} and {remote} each have commits that the other lacks."
            raise HarnessError(reason, base.catch_up(repo, target.name, remote), guard="merge")
        task = task.against(targets.named(repo, task.trunk.name))
    return task, local or target.tip


def _require_own_branch(task: Task) -> None:
    repo = task.repo
    if repo.branch != task.branch:
        apart = repo.commit_id(task.branch) and not repo.is_ancestor(task.branch, "HEAD")
        git = f"git -C {shell_word(repo.root)}"
        merge = f"{git} merge --no-edit {task.branch} && " if apart else ""
        reason = f"A pull request is made from {task.branch}, and this checkout has left that branch."
        raise HarnessError(reason, f"{merge}{git} switch --force-create {task.branch}", guard="git")


def _refusal_is_certain(work: Work, tip: str) -> bool:
    """Whether this very code was checked, and still lacks something that no rerun could supply."""
    if work.outcome is None or work.outcome.cut_short or work.change.base != tip:
        return False
    may_change = {each.id for each in work.outcome.findings if each.failure_class != "behaviour"}
    return any(finding.id not in may_change for finding in work.findings)


def _altered_gates(task: Task, work: Work) -> list[str]:
    target = task.target
    has_moved = task.is_on_trunk and target.tip != work.change.base
    earlier = config.at(work.repo, work.change.base) if has_moved else None
    gates = earlier.gates if earlier else {}
    altered = [name for name, run in gates.items() if target.config.gates.get(name) != run]
    notice = f"Since the task began, {target.name} has changed or dropped the gates: {', '.join(altered)}."
    return [notice] if altered else []


def _archive_files(work: Work, task: Task, merged: Change) -> dict[str, str]:
    """The files of the task's archive, by name."""
    assert task.approval
    return {SPEC: task.approval.spec, receipts.FILE: records.encode(_receipt(work, task, merged)).decode()}


def _is_archive_ignored(task: Task) -> bool:
    """Whether git ignores the archive, which is how a team keeps the records out of its history."""
    return bool(listing.ignored_among(task.repo, [f"{ARCHIVE}/{task.id}/{receipts.FILE}"]))


def _landing_tree(task: Task, merged: Change, archive: dict[str, str]) -> str:
    """The tree to commit: the work, with the target's task files, and this task moved to the archive."""
    repo = task.repo
    edits = task_files_undone(repo, merged)
    edits |= dict.fromkeys(trees.entries(repo, merged.base, f"{TASKS}/{task.id}"))
    edits |= {
        f"{ARCHIVE}/{task.id}/{name}": trees.store(repo, text.encode()) for name, text in archive.items()
    }
    return trees.edit(repo, merged.tree, edits)


def _beyond_scope(work: Work, task: Task, merged: Change) -> list[Waiver]:
    """CI knows nothing of who edited what, so for it the person's word is a waiver."""
    if not work.persons.beyond_scope:
        return []
    said, paths = task.sealed_of(Ownership)[-1], work.persons.beyond_scope
    facts = scope.facts(merged, [*paths, *scope.strays(work)])
    return [
        Waiver(at=said.at, by=said.by, finding="scope", facts=facts, reason=f"Own edits of {some(paths)}")
    ]


def _receipt(work: Work, task: Task, merged: Change) -> Receipt:
    assert task.approval
    assert work.outcome
    subject = work.subject
    verdicts = [each for each in task.sealed_of(Verdict) if each.subject == subject]
    receipt = Receipt(
        version=records.FORMAT_VERSION,
        outcome="completed",
        at=events.now(),
        level=work.level.name,
        contract=task.contract.hash,
        text=trees.digest(task.approval.spec),
        approved_by=task.approval.by,
        base=merged.base,
        diff=merged.diff_id,
        checks={result.command: result.status for result in work.outcome.results},
        unproved=tuple(card.missing_evidence(work)),
        vouchers=card.vouchers(work),
        records=(*verdicts, *work.waivers_used, *_beyond_scope(work, task, merged), *task.notes),
    )
    # Finishing the same work again must give the same commit, or `ship` would push anew each time.
    same = task.receipt and task.receipt == msgspec.structs.replace(receipt, at=task.receipt.at)
    return task.receipt if task.receipt and same else receipt
