"""From a checked task to a pull request, and tidying up once that is merged."""

from collections.abc import Callable

import msgspec

from harness import events, files
from harness.bookkeeping import ARCHIVE
from harness.done import card
from harness.done.records import Waiver
from harness.errors import HarnessError, UsageError
from harness.git import history, listing, trees
from harness.git.refs import Remote
from harness.git.repo import OUR_EMAIL, Repo
from harness.globs import shell_word
from harness.lab import included
from harness.lab.lab import Announce
from harness.redaction import redact
from harness.spec.markdown import code_span
from harness.tasks import abandoning, finishing, lookup, receipts, standing, target
from harness.tasks.finishing import CommitOptions
from harness.tasks.target import Target
from harness.tasks.task import Task
from harness.team import branch_checks, forge, own_branch
from harness.team.forge import PullRequest
from harness.wording import some

_MAX_ROWS = 40
_MAX_BODY_BYTES = 30_000  # glab takes it on the command line, which Windows limits to 32,767 characters


class Shipped(msgspec.Struct, frozen=True, kw_only=True):
    id: str
    state: str
    branch: str = ""
    commit: str = ""
    url: str = ""
    notices: list[str] = []


def ship(
    repo: Repo, wanted: str | None, options: CommitOptions, report: Callable[[str], None], announce: Announce
) -> Shipped:
    repo.require_writable(f"harness ship {wanted or ''}".strip())
    included.mask_values(repo)  # a commit's subject may quote one
    here = lookup.current(repo)
    trunk = here.trunk if here else target.without_task(repo)
    remote = Remote(repo, trunk.config.team.remote).require()
    if remote.tip(f"refs/heads/{trunk.name}"):
        remote.fetch_branch(trunk.name)
    else:
        reason = f"{remote.name} has no branch `{trunk.name}` to open a pull request against."
        raise HarnessError(reason, f"git push {remote.name} {trunk.name}", guard="remote")
    if not wanted and not here and (merged := lookup.merged_with_branch(repo)):
        notices = [notice for task in merged for notice in abandoning.tidy_merged(task)]
        return Shipped(id=merged[-1].id, state="completed", notices=notices)
    task = lookup.resolve(repo, wanted, "ship") if wanted else lookup.current(repo)
    if not (task and task.running) and (unsent := own_branch.holding(remote, trunk, task)):
        first = receipts.sent_from(repo, task.id) if task else ""
        if first and repo.commit_id(f"refs/heads/{first}") and own_branch.merged_task(remote, trunk, first):
            unsent = first
        if merged_id := own_branch.merged_task(remote, trunk, unsent):
            advice = f"{remote.name}/{trunk.name} has all of {unsent}, so you can delete that branch."
            return Shipped(id=merged_id, state="completed", notices=[advice])
        if options != CommitOptions():
            raise UsageError("The task has landed, so its commit is made.", "git commit --amend")
        return _send(remote, trunk, unsent, [], announce)
    if task and task.state == "completed":
        _require_merged(remote, trunk, task)
    own = ""
    if task and task.running and not task.ref and not lookup.landed(task):
        own = _require_sendable(repo, remote, task, announce)
    done = finishing.finish(repo, wanted, land="pr", options=options, report=report, announce=announce)
    if own and done.commit:
        return _send(Remote(repo.or_main(), remote.name), trunk, own, done.notices, announce)
    if done.state == "completed":
        return Shipped(id=done.id, state=done.state, notices=done.notices)
    task = lookup.resolve(repo, done.id, "ship")
    if not remote.swap(branch_move(remote, task, done.commit)):
        raise _behind(repo, remote, task)
    url, notices = open_request(remote, task)
    events.log(repo, "task_shipped", task=task.id, commit=done.commit, url=url)
    notices = done.notices + notices
    return Shipped(
        id=task.id, state=task.state, branch=task.branch, commit=done.commit, url=url, notices=notices
    )


def _require_merged(remote: Remote, trunk: Target, task: Task) -> None:
    """It may have landed on a branch that was since deleted or reset."""
    repo, receipt = remote.repo, f"{ARCHIVE}/{task.id}/{receipts.FILE}"
    if not receipts.made_here(repo, task.id) or listing.ignored_among(repo, [receipt]):
        return
    if not any(repo.read(ref, receipt) for ref in (remote.tracking(trunk.name), trunk.tip)):
        reason = f"Task {task.id} is finished, but no branch holds its commit any more."
        fix = f"git log --walk-reflogs --grep {shell_word(f'{receipts.TRAILER}: {task.id}')}"
        raise HarnessError(reason, fix, guard="git")


def _require_sendable(repo: Repo, remote: Remote, task: Task, announce: Announce) -> str:
    """Asked before `finish` rewrites or lands anything. Gives the person's branch, if it lands on one."""
    goal = task.against(target.named(task.repo, task.target_name, upstream=True)).target
    if parent := target.task_of_branch(goal.name):
        if remote.tip(f"refs/heads/{goal.name}") != goal.tip:
            reason = f"Task {task.id} is stacked on {parent}, which {remote.name} lacks as it is now."
            raise HarnessError(reason, f"harness ship {parent}", guard="remote")
    elif goal.name != task.trunk.name:
        own_branch.require_sendable(remote, task.trunk, goal.name, goal.tip, announce)
        return goal.name
    there = remote.tip(f"refs/heads/{task.branch}")
    if there and not history.has_held(task.repo, f"refs/heads/{task.branch}", there):
        raise _behind(repo, remote, task)
    if there:
        _require_nothing_dropped(remote, task.against(goal), there)
    return ""


def _require_nothing_dropped(remote: Remote, task: Task, there: str) -> None:
    """The one commit replaces the pushed ones, so it must hold what people have added to them."""
    repo, work = task.repo, standing.of(task.repo, task)
    fork = repo.merge_base(task.target.tip, there) or there
    pushed = trees.compare(repo, fork, there).files
    base = trees.entries(repo, work.change.base, *(file.path for file in pushed)) if pushed else {}
    lacking = {file.path for file in pushed if file.new != base.get(file.path)}.difference(work.change.paths)
    own = (repo.identity("AUTHOR").rpartition("<")[2], f"{OUR_EMAIL}>")
    commits = (
        history.authored(repo, [each.id for each in history.between(repo, fork, there)]) if lacking else []
    )
    by_others = (
        each.id
        for each in commits
        if each.author.rpartition("<")[2] not in own and f"{receipts.TRAILER}: {task.id}" not in each.trailers
    )
    theirs = {path for id in by_others for path in trees.compare(repo, f"{id}^", id).paths}
    if paths := sorted(lacking & {*theirs, *work.persons.left_out}):
        undone = " ".join(shell_word(path) for path in paths if path not in work.persons.left_out)
        back = (
            f"git -C {shell_word(repo.root)} restore --source={there[:12]} -- {undone} && " if undone else ""
        )
        raise HarnessError(
            f"{task.branch} on {remote.name} holds edits of {some(paths)} that the work lacks, so shipping "
            "would drop them. A person keeps them with this command, or reverts them and pushes that.",
            back + work.aim(f"harness mine --land {' '.join(map(shell_word, paths))}"),
            guard="remote",
        )


def _send(remote: Remote, trunk: Target, name: str, notices: list[str], announce: Announce) -> Shipped:
    """A person's branch, with the tasks that have landed on it."""
    repo = remote.repo
    sent = own_branch.push(remote, trunk, name, announce)
    cards = [_as_recorded(task, sent.commit) for task in sent.tasks]
    if sent.checked and (ran := [f"{each.command}: {each.status}" for each in sent.checked.results]):
        cards[-1][_ran_on(sent.commit)] = ran
    body = "\n\n".join(_body(task, card, len(cards)) for task, card in zip(sent.tasks, cards, strict=True))
    request = PullRequest(name, sent.into, sent.title, body, keeps_text=True)
    url, advice = _publish(remote, trunk, request)
    newest = sent.tasks[-1].id
    events.log(repo, "task_shipped", task=newest, commit=sent.commit, url=url)
    others = [f"It also holds commits of no task: {some(sent.others)}."] if sent.others else []
    if repo.branch == name and (edited := listing.differing_from(repo, "HEAD") and listing.uncommitted(repo)):
        others.append(f"Not committed, and so not sent: {some(edited)}.")
    notices = [*notices, *others, *advice]
    return Shipped(id=newest, state="completed", branch=name, commit=sent.commit, url=url, notices=notices)


def branch_move(remote: Remote, task: Task, commit: str) -> dict[str, tuple[str, str]]:
    """Replace the pushed branch, but only if it is at a commit that the local branch has held."""
    ref = f"refs/heads/{task.branch}"
    there = remote.tip(ref)
    ours = there == commit or (there and history.has_held(task.repo, ref, there))
    return {ref: (there if ours else "", commit)}


def _behind(repo: Repo, remote: Remote, task: Task) -> HarnessError:
    reason = f"{remote.name} has commits on {task.branch} that this checkout lacks."
    where = "" if task.repo.root == repo.root else f"-C {shell_word(task.repo.root)} "
    fix = f"git {where}pull --no-rebase --autostash {remote.name} {task.branch}"
    return HarnessError(reason, fix, guard="remote")


def open_request(remote: Remote, task: Task) -> tuple[str, list[str]]:
    """The pull request's address, or else what a person should open."""
    work, branch = standing.of(task.repo, task), f"refs/heads/{task.branch}"
    (commit,) = history.between(task.repo, f"{branch}^", branch)
    body = _body(task, card.sections(work), level=work.level.name)
    request = PullRequest(task.branch, task.target.name, commit.subject, body)
    return _publish(Remote(task.repo, remote.name), task.trunk, request)


def _publish(remote: Remote, trunk: Target, request: PullRequest) -> tuple[str, list[str]]:
    url, kind = remote.url or "", trunk.config.team.forge
    if program := forge.program_for(url, kind):
        return forge.publish(remote.repo, program, request), []
    body = remote.repo.cache / "pull-request.md"
    files.write(body, forge.description(remote.repo, request))
    page = forge.page_to_open(url, kind, request)
    return "", [
        f"Without gh or glab, open a pull request from {request.branch} into {request.target}"
        + (f": {page}" if page else "."),
        f"Its description is in {body}",
    ]


def _ran_on(commit: str) -> str:
    """It names the commit, since the text of an open pull request stays when more is pushed."""
    return f"Ran on {commit[:10]}"


def _as_recorded(task: Task, commit: str) -> dict[str, list[str]]:
    """The card of a task that has landed, as far as its receipt tells of `commit`."""
    receipt = receipts.made_here(task.repo, task.id) or task.receipt
    assert receipt
    names = card.requirements(task.contract.criteria)
    vouched = {names.get(id, id): by for id, by in receipt.vouchers.items()}
    found = {
        "Vouched for": [f"{name}: {'; '.join(by)}" for name, by in vouched.items() if by],
        _ran_on(commit): [f"{command}: {status}" for command, status in receipt.checks.items()],
        "Unverified": [*(name for name, by in vouched.items() if not by), *receipt.unproved],
    }
    if not branch_checks.was_tested(task, commit):
        found = {"Unverified": ["The task's finish tested other code. Its criteria were not run on this."]}
    found["Waived"] = [
        f"{each.finding}, by {each.by}: {each.reason}" for each in receipt.records if isinstance(each, Waiver)
    ]
    return {heading: rows for heading, rows in found.items() if rows}


def _body(task: Task, sections: dict[str, list[str]], among: int = 1, level: str = "") -> str:
    """The review card. Each row is code, so none can mention a user, close an issue or run an action."""
    parts = {"Goal": task.contract.goal.splitlines(), **sections}
    lines = [f"Task `{task.id}`, level {level or (task.receipt and task.receipt.level)}."]
    for heading, rows in parts.items():
        lines += ["", f"### {heading}", *_bullets(rows, _MAX_BODY_BYTES // len(parts) // among)]
    trailer = f"{receipts.TRAILER}: {task.id}\n"  # a squash merge may keep only this text
    return "\n".join([*lines, "", trailer])


def _bullets(rows: list[str], room: int) -> list[str]:
    """As many of the rows as fit in `room` bytes."""
    bullets: list[str] = []
    for row in rows[:_MAX_ROWS]:
        bullet = f"- {code_span(' '.join(redact(row).split())[:300])}"
        room -= len(bullet.encode(errors="replace"))
        if room < 0:
            break
        bullets.append(bullet)
    return [*bullets, f"- and {len(rows) - len(bullets)} more"] if len(bullets) < len(rows) else bullets
