"""What a new session needs in order to go on, computed from the repository and kept under 2 KB."""

from harness.bookkeeping import MEMORY
from harness.git.repo import Repo
from harness.tasks import display, lookup, status
from harness.tasks.status import Status
from harness.tasks.task import Task
from harness.wording import some

MAX_BYTES = 2000


def brief(repo: Repo, task: Task | None = None) -> str:
    task = task or lookup.local_task(repo)
    if task:
        state = status.of_task(task)
        return _with_memory(repo, _of_status(state), state)
    state = status.without_task(repo, lookup.open_tasks(repo))
    if not state.tasks:
        return f"harness: no open task. For more than a small edit, first: {state.next}"
    lines = [
        f"- {each.id} ({each.stage}) {_clip(each.title, 80)}. {display.next_line(each.next, each.next_by)}"
        for each in state.tasks
    ]
    return _within(["harness: no task is under way here. Open tasks (`harness list`):"], lines, [])


def _with_memory(repo: Repo, text: str, state: Status) -> str:
    if not (repo.path / MEMORY).is_dir():
        return text
    from harness.context import catalogue  # it brings SQLite and tree-sitter into the session hook

    room = MAX_BYTES - len(text.encode(errors="replace")) - 1
    body, _, last = text.rpartition("\n")
    recalled = catalogue.relevant(
        repo, f"{state.title} {state.goal}", [*state.changed[:50], *state.scope], room
    )
    return "\n".join(filter(None, [body, recalled, last]))


def _of_status(state: Status) -> str:
    head = [f"harness task {state.id} ({state.stage}, {state.level}): {_clip(state.title, 120)}"]
    if state.goal != state.title:
        head.append(f"Goal: {_clip(state.goal, 300)}")
    head.append(f"Scope: {_clip(some(state.scope, 8), 260) or '(none yet)'}")
    if state.stories:
        head.append(f"Stories: {_clip(state.stories, 200)}")
    if state.waits_for:
        head.append(f"Waits for a person: {_clip(state.waits_for, 200)}")
    if state.changed:
        head.append(f"Changed: {_clip(some(state.changed, 8), 260)}")
    notes = sorted(state.notes, key=lambda note: (note.kind in ("blocker", "next"), note.at), reverse=True)
    noted = [f"{note.kind.capitalize()}: {_clip(note.text, 200)}" for note in notes]
    found = [
        f"Open [{finding.id}]: {_clip(finding.reason, 180)}"
        for finding in state.findings
        if finding.reason not in state.waits_for[:200]
    ]
    # Taken in turns, so that many findings cannot crowd out a blocker, nor many notes a failing check.
    mixed = [*found[:2], *noted[:2], *found[2:4], *noted[2:], *found[4:]]
    tail = [
        "Spec and notes: harness show. Story by story: harness next.",
        display.next_line(_clip(state.next, 300), state.next_by),
    ]
    return _within(head, mixed, tail)


def _within(head: list[str], optional: list[str], tail: list[str]) -> str:
    room = MAX_BYTES - len("\n".join([*head, *tail]).encode(errors="replace"))
    kept = []
    for line in optional:
        room -= len(line.encode(errors="replace")) + 1
        if room >= 0:
            kept.append(line)
    return "\n".join([*head, *kept, *tail])


def _clip(text: str, size: int) -> str:
    data = " ".join(text.split()).encode(errors="replace")
    return data.decode() if len(data) <= size else data[: size - 3].decode(errors="ignore") + "..."
