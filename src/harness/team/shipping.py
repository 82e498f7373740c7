"""From a checked task to a pull request, and tidying up once that is merged."""

from collections.abc import Callable

import msgspec

from harness import events, files
from harness.errors import HarnessError
from harness.git import history
from harness.git.remotes import Remote
from harness.git.repo import Repo
from harness.globs import shell_word
from harness.lab.lab import Announce
from harness.redaction import redact
from harness.review import card
from harness.spec.markdown import code_span
from harness.tasks import abandoning, finishing, lookup, receipts, standing, target
from harness.tasks.task import Task
from harness.team import forge
from harness.team.forge import PullRequest

_MAX_ROWS = 40
_MAX_BODY_BYTES = 30_000  # glab takes it on the command line, which Windows limits to 32,767 characters


class Shipped(msgspec.Struct, frozen=True, kw_only=True):
    id: str
    state: str
    branch: str = ""
    commit: str = ""
    url: str = ""
    notices: list[str] = []


def ship(repo: Repo, wanted: str | None, report: Callable[[str], None], announce: Announce) -> Shipped:
    repo.require_writable(f"harness ship {wanted or ''}".strip())
    here = lookup.current(repo)
    goal = here.target if here else target.without_task(repo)
    remote = Remote(repo, goal.config.team.remote).require()
    if remote.tip(f"refs/heads/{goal.name}"):
        remote.fetch_branch(goal.name)
    else:
        reason = f"{remote.name} has no branch `{goal.name}` to open a pull request against."
        raise HarnessError(reason, f"git push {remote.name} {goal.name}", guard="remote")
    if not wanted and not here and (merged := lookup.merged_with_branch(repo)):
        notices = [notice for task in merged for notice in abandoning.tidy_merged(task)]
        return Shipped(id=merged[-1].id, state="completed", notices=notices)
    task = lookup.resolve(repo, wanted, "ship") if wanted else here
    # Before `finish` rewrites the branch's commit: afterwards the remote's would conflict with it.
    if task and task.running and not task.ref and not lookup.landed(task):
        there = remote.tip(f"refs/heads/{task.branch}")
        if there and not history.has_held(task.repo, f"refs/heads/{task.branch}", there):
            raise _behind(repo, remote, task)
    done = finishing.finish(repo, wanted, land="pr", report=report, announce=announce)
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
    request = PullRequest(task.branch, task.target.name, task.contract.title, _body(task))
    url, kind = remote.url or "", task.target.config.team.forge
    if program := forge.program_for(url, kind):
        return forge.publish(task.repo, program, request), []
    body = task.repo.cache / "pull-request.md"
    files.write(body, forge.description(task.repo, request))
    page = forge.page_to_open(url, kind, request)
    return "", [
        f"Without gh or glab, open a pull request from {request.branch} into {request.target}"
        + (f": {page}" if page else "."),
        f"Its description is in {body}",
    ]


def _body(task: Task) -> str:
    """The review card. Each row is code, so none can mention a user, close an issue or run an action."""
    work = standing.of(task.repo, task)
    parts = {"Goal": task.contract.goal.splitlines(), **card.sections(work)}
    lines = [f"Task `{task.id}`, level {work.level.name}."]
    for heading, rows in parts.items():
        lines += ["", f"### {heading}", *_bullets(rows, _MAX_BODY_BYTES // len(parts))]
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
