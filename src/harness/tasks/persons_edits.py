"""The edits that a person made beside the agent: recording them, and keeping them apart from the work."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

import msgspec
from msgspec.structs import replace

from harness import files, globs, kept
from harness.bookkeeping import is_bookkeeping
from harness.done.records import Ownership
from harness.done.work import Persons
from harness.git import file_edits, trees, worktree
from harness.git.repo import Repo
from harness.git.trees import Entry, FileChange
from harness.locate import NO_TASK
from harness.tasks import authorship, person, sessions
from harness.tasks.authorship import Sign
from harness.tasks.task import Task
from harness.wording import some

_NEVER = 2**63


class HandEdit(msgspec.Struct, frozen=True):
    change: FileChange
    is_certain: bool


class _Seen(msgspec.Struct):
    version: int = 1
    since: int = 0
    """What changed before this time is not asked about."""
    known: dict[str, FileChange] = {}
    """Each file that differed from the base, as it last did."""
    edits: dict[str, list[HandEdit]] = {}
    undone: dict[str, bool] = {}
    """Each known file that is as in the base again, and whether the agent's tools made it so."""
    overwritten: dict[str, list[FileChange]] = {}
    """The edits that the agent has wiped out of a file which still differs from the base."""
    copies: dict[str, str] = {}
    """The folder that keeps each undone or overwritten file, until the person is told."""
    stashed: dict[str, Entry | None] = {}
    """The person's version of each file that they had put aside when the task began."""
    stashed_unseen: list[str] = []
    """The files that the agent edited, and that someone else took back before any look."""
    head: str = ""
    driven: bool = False
    """An agent that the harness drives is at work, so whatever is undone, it has undone."""


def _load(repo: Repo, owner: str) -> _Seen | None:
    try:
        with open(sessions.seen_file(repo, owner), "rb") as file:
            return msgspec.convert(json.load(file), _Seen)
    except (OSError, ValueError, msgspec.ValidationError):
        return None


def _save(repo: Repo, owner: str, seen: _Seen) -> None:
    with suppress(OSError):  # `status` works in a read-only folder
        files.ignored_folder(repo.root, "cache")
        files.write(sessions.seen_file(repo, owner), json.dumps(msgspec.to_builtins(seen)))


def begin(repo: Repo, task_id: str) -> None:
    """The files are as the harness has left them. Edits count from now on."""
    seen = _load(repo, task_id) or _Seen()
    if seen.driven and person.role_in_run():
        return
    _save(repo, task_id, seen)
    written = files.stamp(sessions.seen_file(repo, task_id))
    _save(repo, task_id, replace(seen, since=written[0] + 1 if written else _NEVER, driven=False))


@contextmanager
def paused(repo: Repo, task_id: str, *, driven: bool = False) -> Iterator[None]:
    """While the harness, or an agent that it drives, writes the files."""
    _save(repo, task_id, replace(_load(repo, task_id) or _Seen(), since=_NEVER, driven=driven))
    try:
        yield
    finally:
        if (repo.path / ".git").exists():
            begin(repo, task_id)


def claim_strays(repo: Repo, task_id: str, paths: list[str]) -> None:
    """What no agent is known to have written is the person's, so a driven one must not put it back."""
    if not paths or not (seen := _load(repo, task_id)):
        return
    for path, sign in authorship.strongest(repo, seen.known.keys() & paths, seen.since).items():
        if sign < Sign.TOOL:
            seen.edits[path] = [HandEdit(seen.known[path], is_certain=True)]
    _save(repo, task_id, seen)


def _look(repo: Repo, owner: str, differences: list[FileChange], base: str = "") -> _Seen:
    """Record what has changed since the last look."""
    seen, stamp = _load(repo, owner), files.stamp(sessions.seen_file(repo, owner))
    if seen is None and owner != NO_TASK:
        begin(repo, owner)
        seen = _load(repo, owner) or _Seen(since=_NEVER)
    seen = seen or _Seen()
    now = {file.path: file for file in differences if not is_bookkeeping(file.path)}
    earlier = {*seen.overwritten, *(path for path, by_agent in seen.undone.items() if by_agent)}
    if owner != NO_TASK or (base and not seen.edits.keys() <= now.keys()):
        _record_undone(repo, seen, now, base)
    losses = [path for path, by_agent in seen.undone.items() if by_agent and path not in earlier]
    if owner == NO_TASK:
        _forget_settled(seen, now, sessions.head(repo))
    changed = [file for file in now.values() if seen.known.get(file.path) != file]
    signs = _signs(repo, seen, changed, now, last_look=stamp[0] if stamp else 0)
    for file in changed:
        sign = signs.get(file.path, Sign.NONE)
        _record(seen, file, sign)
        if _record_overwritten(repo, seen, file, by_agent=sign >= Sign.TOOL or seen.driven):
            losses.append(file.path)
    seen.overwritten = {path: lost for path, lost in seen.overwritten.items() if lost and path in now}
    _keep_copies(repo, seen, losses)
    _save(repo, owner, seen)
    return seen


def _signs(
    repo: Repo, seen: _Seen, changed: list[FileChange], now: dict[str, FileChange], last_look: int
) -> dict[str, Sign]:
    """Who changed each file. Its time tells, unless the edit has only come back from a stash."""
    found = authorship.strongest(repo, (file.path for file in changed), seen.since)
    # A turn that was interrupted ends with no look, so a person's later touch may hide the agent's edit.
    edited = {*seen.stashed_unseen, *authorship.edited_since(repo, max(last_look, seen.since))}
    found |= {path: Sign.UNKNOWN for path in edited if found.get(path) == Sign.IDLE}
    vanished = authorship.strongest(repo, edited - now.keys(), 0)
    seen.stashed_unseen = sorted(path for path, sign in vanished.items() if sign < Sign.TOOL)
    back = (file for file in changed if seen.stashed.get(file.path, ...) == file.new)
    return found | {file.path: Sign.IDLE for file in back if file.path not in seen.known}


def _record_overwritten(repo: Repo, seen: _Seen, file: FileChange, *, by_agent: bool) -> bool:
    """Gives whether another edit is lost."""
    edits, earlier = seen.edits.get(file.path, ()), seen.overwritten.get(file.path, [])
    lost = file_edits.gone(repo, [each.change for each in edits], file.new) if by_agent or earlier else []
    seen.overwritten[file.path] = [each for each in lost if by_agent or each in earlier]
    return not set(seen.overwritten[file.path]) <= set(earlier)


def _edits_among(seen: _Seen, differences: list[FileChange]) -> dict[str, list[HandEdit]]:
    """Those that are not the agent's, oldest first."""
    return {file.path: edits for file in differences if (edits := seen.edits.get(file.path))}


def _keep_copies(repo: Repo, seen: _Seen, losses: list[str]) -> None:
    """The person may have asked the agent to undo their edits, so the files stay as they are."""
    seen.copies = {path: at for path, at in seen.copies.items() if path in seen.undone | seen.overwritten}
    newest = {path: each.change.new for path in losses for each in seen.edits.get(path, ())}
    if versions := {path: entry for path, entry in newest.items() if entry}:
        with suppress(OSError):
            folder = kept.folder(repo.root, kind="undone")
            seen.copies |= dict.fromkeys(worktree.copy_out(repo, versions, folder), str(folder))


def news_of_losses(repo: Repo, owner: str) -> str:
    """Given once."""
    if not (seen := _load(repo, owner)) or not seen.copies:
        return ""
    _save(repo, owner, replace(seen, copies={}))
    paths, folders = some(list(seen.copies)), some(list(dict.fromkeys(seen.copies.values())))
    return f"The agent has undone or rewritten your uncommitted edits of {paths}. Copies are in {folders}"


def _forget_settled(seen: _Seen, now: dict[str, FileChange], head: str) -> None:
    """With no task each commit is a fresh start. Until then a person's edit may come back from a stash."""
    waiting = seen.edits if head == seen.head else {}
    seen.known = {
        path: file
        for path, file in seen.known.items()
        if (now[path].old == file.old if path in now else path in waiting)
    }
    seen.edits = {path: edits for path, edits in seen.edits.items() if path in seen.known}
    seen.undone = {path: how for path, how in seen.undone.items() if path in seen.known and path not in now}
    seen.stashed_unseen = seen.stashed_unseen if head == seen.head else []
    seen.head = head


def _record_undone(repo: Repo, seen: _Seen, now: dict[str, FileChange], base: str) -> None:
    seen.undone = {path: by_agent for path, by_agent in seen.undone.items() if path not in now}
    gone = [path for path in seen.known if path not in now and path not in seen.undone]
    signs = authorship.strongest(repo, gone, seen.since)
    by_tools = gone if seen.driven else [path for path, sign in signs.items() if sign >= Sign.TOOL]
    # A file whose edit has reached the base, by a commit there or a merge, has lost nothing.
    in_base = trees.entries(repo, base, *by_tools) if by_tools else {}
    seen.undone |= {path: path in by_tools and in_base.get(path) == seen.known[path].old for path in gone}


def _record(seen: _Seen, file: FileChange, sign: Sign) -> None:
    known, edits = seen.known.get(file.path), seen.edits.get(file.path, [])
    seen.known[file.path] = file
    if known and known.old != file.old:  # a merge has changed it, and it stays whose it was
        if _is_all(edits, known):
            seen.edits[file.path] = [HandEdit(file, all(each.is_certain for each in edits))]
        return
    change = FileChange(file.path, known.new if known else file.old, file.new)
    if (
        edits
        and (edits[-1].change.new, edits[-1].change.old) == (change.old, change.new)
        and sign < Sign.TOOL
    ):
        seen.edits[file.path] = edits[:-1]
    elif sign in (Sign.IDLE, Sign.UNKNOWN):
        seen.edits[file.path] = [*edits, HandEdit(change, sign == Sign.IDLE)]


def _is_all(edits: list[HandEdit], file: FileChange) -> bool:
    """Whether these edits are the whole difference."""
    return [file.old, *(each.change.new for each in edits)] == [
        *(each.change.old for each in edits),
        file.new,
    ]


def in_turn(
    repo: Repo, base: str, differences: list[FileChange]
) -> tuple[dict[str, Entry | None], list[str]]:
    """With no task: the person's files with their edits alone, and those that anyone may have edited."""
    edits = _edits_among(_look(repo, NO_TASK, differences, base), differences)
    certain = {path: [each.change for each in own if each.is_certain] for path, own in edits.items()}
    return alone(repo, differences, certain), [path for path, own in edits.items() if not own[-1].is_certain]


def uncommitted(repo: Repo) -> dict[str, list[HandEdit]]:
    """With no task: each changed file, with the edits that are not the agent's."""
    differences = worktree.changes_since(repo, repo.head)
    seen = _look(repo, NO_TASK, differences, repo.head)
    return {file.path: seen.edits.get(file.path, []) for file in differences if file.path in seen.known}


def settle(repo: Repo, paths: list[str], *, are_theirs: bool) -> None:
    """With no task: record the person's word on some of the `uncommitted` files."""
    seen = _load(repo, NO_TASK) or _Seen()
    for path in seen.known.keys() & paths:
        changes = [each.change for each in seen.edits.pop(path, ())] or [seen.known[path]]
        if are_theirs:
            seen.edits[path] = [HandEdit(change, is_certain=True) for change in changes]
    _save(repo, NO_TASK, seen)


def alone(
    repo: Repo, differences: Iterable[FileChange], edits: dict[str, list[FileChange]]
) -> dict[str, Entry | None]:
    """The base's files with only these edits, as far as they can be told apart from the others."""
    found = {}
    for file in (file for file in differences if file.path in edits):
        version = replace(file, new=file.old)
        for edit in edits[file.path]:
            version = file_edits.without(repo, version, replace(edit, old=edit.new, new=edit.old)) or version
        if version.new != file.old:
            found[file.path] = version.new
    return found


def carry_over(repo: Repo, task_id: str, differences: list[FileChange], taken: list[FileChange]) -> None:
    """Keep the person's edits theirs, among the uncommitted ones that a new task has `taken`."""
    seen = _look(repo, NO_TASK, differences)
    edits, known = _edits_among(seen, differences), {file.path: file for file in taken}
    theirs = {path: edits[path] for path in known if path in edits}
    aside = (own[-1] for path, own in seen.edits.items() if own and path not in edits)
    stashed = {each.change.path: each.change.new for each in aside if each.is_certain}
    _save(repo, task_id, _Seen(since=_NEVER, known=known, edits=theirs, stashed=stashed))


def sort_out(task: Task, base: str, differences: list[FileChange]) -> Persons:
    """What is to become of each edit, by where it lies and by what the person has said of it."""
    repo, scope, start = task.repo, task.contract.scope, task.start
    seen = _look(repo, task.id, differences, base)
    recorded = _edits_among(seen, differences)
    said = {change: each for each in task.sealed_of(Ownership) for change in each.edits}
    for change in said:  # a person can also claim what was taken for the agent's
        if all(each.change != change for each in recorded.setdefault(change.path, [])):
            recorded[change.path] = [*recorded[change.path], HandEdit(change, is_certain=True)]
    left_alone = dict(start.left_alone) if start else {}
    if left_alone and task.base and task.base.commit != base:
        left_alone = moved(repo, left_alone, task.base.commit, base)
    found = Persons(theirs=left_alone)
    for file in differences:
        is_in_scope = globs.covers(scope, file.path)
        choices = {
            each: said[each.change].choice if each.change in said else ""
            for each in recorded.get(file.path, ())
        }
        choices = {each: choice for each, choice in choices.items() if choice != "agent"}
        lost = [each for each in choices if each.change in seen.overwritten.get(file.path, ())]
        theirs = [each.change for each in lost if each.is_certain or choices[each]]
        if is_in_scope and (undone := _undone_beneath(repo, file, theirs)):
            found.undone.update(undone)
            found.lost[file.path] = theirs[-1].new
            choices = {each: choice for each, choice in choices.items() if each not in lost}
        if choices:
            found.edits[file.path] = [each.change for each in choices]
            (_inside if is_in_scope else _outside)(repo, found, file, choices)
        elif found.theirs.get(file.path, ...) == file.new and (
            not is_in_scope or (start and file.path in start.overlooked)
        ):
            found.left_out[file.path] = file.old
    for path in (path for path, by_agent in seen.undone.items() if by_agent):
        own = [
            each.change
            for each in seen.edits.get(path, ())
            if (said[each.change].choice != "agent" if each.change in said else each.is_certain)
        ]
        old = seen.known[path].old
        if own and own[-1].new != old:
            found.undone.update(_on_base(repo, base, [FileChange(path, old, own[-1].new)]))
        elif not own and found.theirs.get(path, old) != old:
            found.undone[path] = found.theirs[path]
    return found


def moved(repo: Repo, versions: dict[str, Entry | None], old: str, new: str) -> dict[str, Entry | None]:
    """Files that were edited on one commit, with the same edits on another."""
    if not versions:
        return {}
    then = trees.entries(repo, old, *versions)
    return _on_base(repo, new, [FileChange(path, then.get(path), each) for path, each in versions.items()])


def _on_base(repo: Repo, base: str, edits: list[FileChange]) -> dict[str, Entry | None]:
    """Each edit, made to the base's file of today. The old text would take back what was merged since."""
    now = trees.entries(repo, base, *(edit.path for edit in edits))
    return {edit.path: file_edits.applied(repo, edit, now.get(edit.path)).version for edit in edits}


def _undone_beneath(repo: Repo, file: FileChange, lost: list[FileChange]) -> dict[str, Entry | None]:
    """The file with those edits made again. Empty where the agent has written in their place."""
    version = file.new
    for edit in lost:
        version, is_clean = file_edits.applied(repo, edit, version)
        if not is_clean:
            return {}
    return {file.path: version} if version != file.new else {}


def _outside(repo: Repo, found: Persons, file: FileChange, choices: dict[HandEdit, str]) -> None:
    """Sort out a file outside the scope. All of it is the person's, as they last left it."""
    edit, choice = [*choices.items()][-1]
    found.theirs[file.path] = edit.change.new
    if file.new != edit.change.new:
        return
    if choice == "land":
        found.beyond_scope.append(file.path)
    else:
        found.left_out[file.path] = file.old
    if not (choice or edit.is_certain):
        found.unknown.append(file.path)


def _inside(repo: Repo, found: Persons, file: FileChange, choices: dict[HandEdit, str]) -> None:
    """Sort out a file in the scope. Its edits are checked with the work until the person keeps them out."""
    if _is_all(list(choices), file):
        found.theirs[file.path] = file.new
    if unanswered := [edit for edit, choice in choices.items() if not choice]:
        (found.waiting if all(each.is_certain for each in unanswered) else found.unknown).append(file.path)
    version = file
    for edit in (edit for edit, choice in reversed(choices.items()) if choice == "keep"):
        if (without := file_edits.without(repo, version, edit.change)) is None:
            found.entangled.append(file.path)
            return
        version = without
    if version != file:
        found.left_out[file.path] = version.new
