"""From a checked task to a pull request, and tidying up once that is merged."""

import re
from collections.abc import Callable

import msgspec

from harness import events, files
from harness.errors import HarnessError
from harness.git import Repo
from harness.redaction import redact
from harness.review import card
from harness.tasks import assessment, finishing, lookup, receipts, retiring, target
from harness.tasks.markdown import code_span
from harness.tasks.task import Task
from harness.team import forge
from harness.team.forge import PullRequest
from harness.team.remote import Remote

_MAX_ROWS = 40


class Shipped(msgspec.Struct, frozen=True, kw_only=True):
    id: str
    state: str
    branch: str = ""
    commit: str = ""
    url: str = ""
    notices: list[str] = []


def ship(repo: Repo, wanted: str | None, report: Callable[[str], None]) -> Shipped:
    repo.require_writable(f"harness ship {wanted or ''}".strip())
    here = lookup.current(repo)
    goal = here.target if here else target.without_task(repo)
    remote = Remote(repo, goal.config).require()
    if remote.tip(f"refs/heads/{goal.name}"):
        remote.fetch_branch(goal.name)
    else:
        reason = f"{remote.name} has no branch `{goal.name}` to open a pull request against."
        raise HarnessError(reason, f"git push {remote.name} {goal.name}", guard="remote")
    if not wanted and not here and (merged := lookup.merged_with_branch(repo)):
        notices = [notice for task in merged for notice in retiring.tidy_merged(task)]
        return Shipped(id=merged[-1].id, state="completed", notices=notices)
    done = finishing.finish(repo, wanted, land="pr", report=report)
    if done.state == "completed":
        return Shipped(id=done.id, state=done.state, notices=done.notices)
    task = lookup.resolve(repo, done.id, "ship")
    if not remote.swap(branch_move(remote, task, done.commit)):
        reason = f"{remote.name} has commits on {task.branch} that this checkout lacks."
        raise HarnessError(reason, f"git pull --no-rebase {remote.name} {task.branch}", guard="remote")
    url, notices = open_request(remote, task)
    events.log(repo, "task_shipped", task=task.id, commit=done.commit, url=url)
    fields = {"id": task.id, "state": task.state, "branch": task.branch, "commit": done.commit}
    return Shipped(**fields, url=url, notices=done.notices + notices)


def branch_move(remote: Remote, task: Task, commit: str) -> dict[str, tuple[str, str]]:
    """Replace the pushed branch, but only if it is at a commit that the local branch has held."""
    ref = f"refs/heads/{task.branch}"
    there = remote.tip(ref)
    held = (task.repo.ask("log", "--walk-reflogs", "--format=%H", ref) or "").split()
    ours = there == commit or (there and task.repo.ask("rev-list", "-1", there, "--not", *held[:200]) == "")
    return {ref: (there if ours else "", commit)}


def open_request(remote: Remote, task: Task) -> tuple[str, list[str]]:
    """The pull request's address, or else what a person should open."""
    request = PullRequest(task.branch, task.target.name, task.contract.title, _body(task))
    if program := forge.program_for(remote.url or "", task.target.config.team.forge):
        return forge.publish(task.repo, program, request), []
    body = task.repo.cache / "pull-request.md"
    files.write(body, request.body)
    page = forge.page_to_open(remote.url or "", request)
    return "", [
        f"There is no gh or glab for it. Open a pull request from {request.branch} into {request.target}"
        + (f": {page}" if page else "."),
        f"Its description is in {body}",
    ]


def _body(task: Task) -> str:
    """The review card. Each row is code, so none can mention a user, close an issue or run an action."""
    work = assessment.assess(task.repo, task)
    parts = {"Goal": task.contract.goal.splitlines(), **card.sections(work)}
    lines = [f"Task `{task.id}`, level {work.level.name}."]
    for heading, rows in parts.items():
        texts = (re.sub(r"\s+", " ", redact(row))[:300] for row in rows[:_MAX_ROWS])
        more = [f"- and {len(rows) - _MAX_ROWS} more"] if len(rows) > _MAX_ROWS else []
        lines += ["", f"### {heading}", *(f"- {code_span(text)}" for text in texts), *more]
    return "\n".join(
        [*lines, "", f"{receipts.TRAILER}: {task.id}\n"]
    )  # a squash merge may keep only this text
