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
from harness.git import trees, worktree
from harness.git.repo import GitError, Repo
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
    copies: dict[str, str] = {}
    """With no task: the folder that keeps each undone file, until the person is told."""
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


def claim_strays(repo: Repo, task_id: str, strays: list[FileChange]) -> None:
    """What no agent is known to have written is the person's, so a driven one must not put it back."""
    if not strays or not (seen := _load(repo, task_id)):
        return
    signs = authorship.strongest(repo, (file.path for file in strays), seen.since)
    for file in strays:
        if signs.get(file.path, Sign.TOOL) < Sign.TOOL:
            seen.edits[file.path] = [HandEdit(file, is_certain=True)]
    _save(repo, task_id, seen)


def _look(repo: Repo, owner: str, differences: list[FileChange], base: str = "") -> _Seen:
    """Record what has changed since the last look."""
    seen, last_look = _load(repo, owner), files.stamp(sessions.seen_file(repo, owner))
    if seen is None and owner != NO_TASK:
        begin(repo, owner)
        seen = _load(repo, owner) or _Seen(since=_NEVER)
    seen = seen or _Seen()
    now = {file.path: file for file in differences if not is_bookkeeping(file.path)}
    if owner == NO_TASK:
        _keep_copies(repo, seen, now, base)
        _forget_settled(seen, now, sessions.head(repo))
    else:
        _record_undone(repo, seen, now, base)
    changed = [file for file in now.values() if seen.known.get(file.path) != file]
    strongest = authorship.strongest(repo, (file.path for file in changed), seen.since)
    # A turn that was interrupted ends with no look, so a person's later touch may hide the agent's edit.
    idle = [path for path, sign in strongest.items() if sign == Sign.IDLE]
    strongest |= dict.fromkeys(
        authorship.edited_since(repo, idle, last_look[0] if last_look else 0), Sign.UNKNOWN
    )
    for file in changed:
        _record(seen, file, strongest.get(file.path, Sign.NONE))
    _save(repo, owner, seen)
    return seen


def _edits_among(seen: _Seen, differences: list[FileChange]) -> dict[str, list[HandEdit]]:
    """Those that are not the agent's, oldest first."""
    return {file.path: edits for file in differences if (edits := seen.edits.get(file.path))}


def _keep_copies(repo: Repo, seen: _Seen, now: dict[str, FileChange], base: str) -> None:
    """The person may have asked the agent to undo their edits, so that stops nothing."""
    if not base or seen.edits.keys() <= now.keys():
        return
    earlier = set(seen.undone)
    _record_undone(repo, seen, now, base)
    lost = (path for path, by_agent in seen.undone.items() if by_agent and path not in earlier)
    newest = {path: each.change.new for path in lost for each in seen.edits.get(path, ()) if each.is_certain}
    if versions := {path: entry for path, entry in newest.items() if entry}:
        with suppress(OSError):
            folder = kept.folder(repo.root, kind="undone")
            seen.copies |= dict.fromkeys(worktree.copy_out(repo, versions, folder), str(folder))


def news_of_losses(repo: Repo) -> str:
    """Given once."""
    if not (seen := _load(repo, NO_TASK)) or not seen.copies:
        return ""
    _save(repo, NO_TASK, replace(seen, copies={}))
    folders = some(list(dict.fromkeys(seen.copies.values())))
    return (
        f"The agent has undone your uncommitted edits of {some(list(seen.copies))}. Copies are in {folders}"
    )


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
    seen.copies = {path: folder for path, folder in seen.copies.items() if path not in now}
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


def without_the_agents(repo: Repo, base: str, differences: list[FileChange]) -> dict[str, Entry | None]:
    """With no task: each file that the person has edited, with their edits alone."""
    edits = _edits_among(_look(repo, NO_TASK, differences, base), differences)
    certain = {path: [each.change for each in own if each.is_certain] for path, own in edits.items()}
    return alone(repo, differences, certain)


def alone(
    repo: Repo, differences: Iterable[FileChange], edits: dict[str, list[FileChange]]
) -> dict[str, Entry | None]:
    """The base's files with only these edits, as far as they can be told apart from the others."""
    found = {}
    for file in (file for file in differences if file.path in edits):
        version = replace(file, new=file.old)
        for edit in edits[file.path]:
            version = _without(repo, version, replace(edit, old=edit.new, new=edit.old)) or version
        if version.new != file.old:
            found[file.path] = version.new
    return found


def carry_over(repo: Repo, task_id: str, differences: list[FileChange], taken: list[FileChange]) -> None:
    """Keep the person's edits theirs, among the uncommitted ones that a new task has `taken`."""
    edits = _edits_among(_look(repo, NO_TASK, differences), differences)
    known = {file.path: file for file in taken}
    theirs = {path: edits[path] for path in known if path in edits}
    _save(repo, task_id, _Seen(since=_NEVER, known=known, edits=theirs))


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
    found = {edit.path: edit.new for edit in edits}
    for edit in (edit for edit in edits if now.get(edit.path) != edit.old):
        with suppress(GitError):  # git no longer has that version
            old, ours, theirs = (_tree(repo, each) for each in (edit.old, now.get(edit.path), edit.new))
            tree, _ = trees.merge_from(
                repo, repo.commit(old, [], "Edit"), ours, theirs
            )  # a conflict is marked
            found[edit.path] = trees.entries(repo, tree).get("file")
    return found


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
        if (without := _without(repo, version, edit.change)) is None:
            found.entangled.append(file.path)
            return
        version = without
    if version != file:
        found.left_out[file.path] = version.new


def _without(repo: Repo, file: FileChange, edit: FileChange) -> FileChange | None:
    """The file with one edit taken out, or None where later edits overlap that one."""
    if file.new in (edit.new, edit.old):
        is_stored = (
            edit.old is None or edit.old.mode == trees.SUBMODULE or repo.read_objects([edit.old.id])[0]
        )
        return replace(file, new=edit.old) if is_stored else None
    try:
        after, now, before = (_tree(repo, each) for each in (edit.new, file.new, edit.old))
        tree, conflicts = trees.merge_from(repo, repo.commit(after, [], "Edit"), now, before)
    except GitError:  # git no longer has that version
        return None
    return None if conflicts else replace(file, new=trees.entries(repo, tree).get("file"))


def _tree(repo: Repo, entry: Entry | None) -> str:
    return trees.edit(repo, trees.empty_tree(repo), {"file": entry})
