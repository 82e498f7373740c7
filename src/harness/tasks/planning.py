"""`plan`, `amend` and `approve`: from a title to an approved contract."""

import os
import re
import unicodedata
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

from harness import events, files
from harness.done import records
from harness.done.finding import Refusal, for_agent
from harness.done.records import Approval, Resume
from harness.errors import UsageError
from harness.git.repo import Repo
from harness.globs import shell_word
from harness.redaction import redact
from harness.spec import lint, parsing
from harness.tasks import lookup, person
from harness.tasks.sessions import Session
from harness.tasks.task import Task


def new_id(title: str) -> str:
    """A slug and a random suffix, so that two branches never pick the same."""
    plain = unicodedata.normalize("NFKD", redact(title)).encode("ascii", "ignore").decode().lower()
    slug = "-".join(re.findall("[a-z0-9]+", plain))
    slug = slug if len(slug) <= 32 else slug[:33].rsplit("-", 1)[0][:32]
    return f"{slug or 'task'}-{os.urandom(3).hex()}"


def create(repo: Repo, text: str, task_id: str = "") -> Task:
    """A new draft from a spec's Markdown."""
    if task_id and not re.fullmatch(r"[a-z0-9][a-z0-9-]{0,79}", task_id):
        raise UsageError(f"`{task_id}` cannot be a task's id. Use lower-case letters, digits and hyphens.")
    return revise(Task(repo, task_id or new_id(parsing.parse(text).title)), text)


def revise(task: Task, text: str) -> Task:
    """Replace the spec. A contract stays in force until the new one is approved."""
    require_checked_out(task)
    text = files.decode(text.encode(), "The spec")
    parsing.parse(text)
    (files.rewrite if task.spec_path.exists() else files.write)(task.spec_path, text)
    if not task.running:
        bind_session(task)
    return task.reloaded()


def require_checked_out(task: Task) -> None:
    if task.ended:
        raise UsageError(f"Task {task.id} is {task.state}.", 'harness plan "The next change"', guard="task")
    if task.ref:
        raise UsageError(f"Task {task.id} is not checked out.", f"harness start {task.id}", guard="task")


def bind_session(task: Task) -> None:
    """Tie the host session that runs this command to the task."""
    if session_id := person.session():
        session = Session(task.repo, session_id)
        if task.running or not session.task or not Task(task.repo, session.task).start:
            session.bind(task.id, task.repo.root)
        with suppress(OSError):  # a sandbox keeps us out of the main checkout; the first edit binds too
            session.save()


def _shown_file(task: Task) -> Path:
    return task.repo.cache / "shown" / task.id


def mark_shown(task: Task) -> None:
    with suppress(OSError):  # showing must work in a read-only folder
        files.write(_shown_file(task), task.draft.hash)


def was_shown(task: Task) -> bool:
    shown = _shown_file(task)
    return shown.is_file() and shown.read_text() == task.draft.hash


def awaiting_approval(repo: Repo) -> Task | None:
    """What a bare `approve` means: the only spec here that needs it, or in chat the one last shown."""
    tasks = [
        task for task in lookup.open_tasks(repo) if not task.ref and (task.repo is repo or person.in_chat())
    ]
    waiting = [task for task in tasks if not task.approved_here or task.revision]
    if person.in_chat():
        shown = {stamp: task for task in waiting if (stamp := files.stamp(_shown_file(task)))}
        return shown[max(shown)] if shown else None
    return waiting[0] if len(waiting) == 1 else None


def require_ready(task: Task) -> None:
    if blocking := [gap for gap in lint.gaps(task.draft, task.id) if gap.blocks]:
        found = [for_agent(gap.id, "spec", "state", gap.problem, gap.fix) for gap in blocking]
        raise Refusal(found, id=task.id)


def approve(task: Task) -> Task:
    """Make the spec, as this view of the task read it, the contract."""
    command = f"harness approve {task.id}"
    person.require_person(command)
    task.repo.require_writable(command)
    require_ready(task)
    approval = Approval(
        by=person.name(task.repo),
        target=task.new_target or task.target_name,
        contract=task.draft.hash,
        spec=task.text,
    )
    records.add(task.repo, task.id, approval)
    events.log(task.repo, "human_approval_given", task=task.id, by=approval.by, contract=approval.contract)
    if not task.running:
        bind_session(task)
    if task.reloaded().halt:
        lift_halts(task)
    return task.reloaded()


def lift_halts(task: Task) -> None:
    lifted = tuple(sorted({halt.at for halt in task.halts}))
    records.add(task.repo, task.id, Resume(by=person.name(task.repo), halts=lifted))


def scope_typos(task: Task) -> list[str]:
    found = []
    for entry in task.draft.scope:
        if not _exists(task.repo.path, entry) and (meant := _meant(task.repo.path, entry)):
            flags = "".join(f" --scope {shell_word(pattern)}" for pattern in meant)
            fix = f"harness amend {task.id} --drop {shell_word(entry)}{flags}"
            found.append(f"Nothing is at `{entry}`. If that is a slip: {fix}")
    return found


def _literal_names(pattern: str) -> list[str]:
    return list(takewhile(lambda name: not re.search(r"[*?\[{]", name), pattern.split("/")))


def _exists(folder: Path, pattern: str) -> bool:
    return not _is_list(pattern) and os.path.lexists(folder.joinpath(*_literal_names(pattern)))


def _is_list(pattern: str) -> bool:
    return "," in pattern and "{" not in pattern and "[" not in pattern


def _meant(root: Path, pattern: str) -> list[str]:
    if _is_list(pattern):
        return (
            [] if os.path.lexists(root / pattern) else [part.strip() for part in pattern.split(",") if part]
        )
    if Path.cwd().is_relative_to(root) and _exists(Path.cwd(), pattern):
        return [f"{Path.cwd().relative_to(root).as_posix()}/{pattern}"]
    names = pattern.split("/")
    for depth, name in enumerate(_literal_names(pattern)):
        folder = root.joinpath(*names[:depth])
        there = os.listdir(folder) if folder.is_dir() else []
        if name not in there:
            alike = [other for other in there if _letters(other) == _letters(name)]
            return ["/".join([*names[:depth], alike[0], *names[depth + 1 :]])] if len(alike) == 1 else []
    return []


def _letters(name: str) -> tuple[list[str], list[str]]:
    """The same for a name in another case, in the plural, or with letters swapped."""
    return sorted(name.lower().removesuffix("s")), re.findall(r"\d+", name)
