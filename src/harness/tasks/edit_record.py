"""The record of who made each edit in a checkout, brought up to date at each look."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

import msgspec
from msgspec.structs import replace

from harness import files, kept
from harness.bookkeeping import is_bookkeeping
from harness.git import file_edits, history, trees, worktree
from harness.git.repo import Repo
from harness.git.trees import Entry, FileChange
from harness.locate import NO_TASK
from harness.tasks import authorship, git_state, person, sessions
from harness.tasks.authorship import Sign
from harness.wording import some

_NEVER = 2**63
_MAX_ASIDE = 500
_Versions = dict[str, Entry | None]


class HandEdit(msgspec.Struct, frozen=True):
    change: FileChange
    is_certain: bool


class _Record(msgspec.Struct, frozen=True):
    """A changed file, with those of its edits that are not the agent's."""

    file: FileChange
    edits: list[HandEdit]


class Seen(msgspec.Struct):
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
    aside: dict[str, _Record] = {}
    """What may come back, as from a stash or on another commit, and is then whose it was."""
    stashed_unseen: list[str] = []
    """The files that the agent edited, and that someone else took back before any look."""
    head: str = ""
    driven: bool = False
    """An agent that the harness drives is at work, so whatever is undone, it has undone."""

    @property
    def undone_by_agent(self) -> list[str]:
        return [path for path, by_agent in self.undone.items() if by_agent]


def _load(repo: Repo, owner: str) -> Seen | None:
    try:
        with open(sessions.seen_file(repo, owner), "rb") as file:
            return msgspec.convert(json.load(file), Seen)
    except (OSError, ValueError, msgspec.ValidationError):
        return None


def _save(repo: Repo, owner: str, seen: Seen) -> None:
    with suppress(OSError):  # `status` works in a read-only folder
        files.ignored_folder(repo.root, "cache")
        files.write(sessions.seen_file(repo, owner), json.dumps(msgspec.to_builtins(seen)))


def begin(repo: Repo, task_id: str) -> None:
    """The files are as the harness has left them. Edits count from now on."""
    seen = _load(repo, task_id) or Seen()
    if seen.driven and person.role_in_run():
        return
    _save(repo, task_id, seen)
    written = files.stamp(sessions.seen_file(repo, task_id))
    _save(repo, task_id, replace(seen, since=written[0] + 1 if written else _NEVER, driven=False))


@contextmanager
def paused(repo: Repo, task_id: str, *, driven: bool = False) -> Iterator[None]:
    """While the harness, or an agent that it drives, writes the files."""
    _save(repo, task_id, replace(_load(repo, task_id) or Seen(), since=_NEVER, driven=driven))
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


def look(
    repo: Repo,
    owner: str,
    differences: list[FileChange],
    base: str = "",
    private: _Versions | None = None,
) -> Seen:
    """Record what has changed since the last look. `private` are the person's files from before the task."""
    seen, stamp = _load(repo, owner), files.stamp(sessions.seen_file(repo, owner))
    if seen is None and owner != NO_TASK:
        begin(repo, owner)
        seen = _load(repo, owner) or Seen(since=_NEVER)
    seen = seen or Seen()
    now = {file.path: file for file in differences if not is_bookkeeping(file.path)}
    last_look = stamp[0] if stamp else 0
    stashed = _stashed_by_the_person(repo, seen, max(last_look, seen.since))
    earlier = {*seen.overwritten, *seen.undone_by_agent}
    if owner != NO_TASK or (base and not seen.edits.keys() <= now.keys()):
        _record_undone(repo, seen, now, base)
    losses = [path for path in seen.undone_by_agent if path not in earlier]
    if owner == NO_TASK:
        _forget_settled(seen, now, sessions.head(repo))
    seen.aside |= stashed
    for file in (file for file in now.values() if file.path in seen.aside):
        may_be_back = file.path not in seen.known or seen.aside[file.path].file == file
        if may_be_back and (record := _come_back(repo, seen.aside.pop(file.path), file)):
            seen.known[file.path], seen.edits[file.path] = record.file, record.edits
    changed = [file for file in now.values() if seen.known.get(file.path) != file]
    signs = _signs(repo, seen, changed, now, last_look)
    signs |= dict.fromkeys(_copies(repo, seen, changed, private or {}), Sign.IDLE)
    for file in changed:
        sign = signs.get(file.path, Sign.NONE)
        _record(seen, file, sign)
        if _record_overwritten(repo, seen, file, by_agent=sign >= Sign.TOOL or seen.driven):
            losses.append(file.path)
    seen.overwritten = {path: lost for path, lost in seen.overwritten.items() if lost and path in now}
    _keep_copies(repo, seen, losses)
    _save(repo, owner, seen)
    return seen


def _stashed_by_the_person(repo: Repo, seen: Seen, since: int) -> dict[str, _Record]:
    """The files of a stash that was made between turns, whose edits no look may have seen."""
    log = sessions.stash_log(repo)
    if not os.path.exists(log) or authorship.strongest(repo, [log], since).get(log) != Sign.IDLE:
        return {}
    unseen, found = authorship.edited_since(repo, since), {}
    for file in history.newest_stash(repo, since // 10**9):
        path = file.path
        known = seen.known[path] if path in seen.known and path not in seen.undone else None
        edits = seen.edits.get(path, []) if known else []
        change = replace(file, old=known.new) if known else file
        own = [HandEdit(change, path not in unseen)] if change.old != change.new else []
        found[path] = _Record(replace(file, old=known.old) if known else file, [*edits, *own])
    return found


def _signs(
    repo: Repo, seen: Seen, changed: list[FileChange], now: dict[str, FileChange], last_look: int
) -> dict[str, Sign]:
    """Who changed each file. Its time tells, unless the edit has only come back from a stash."""
    found = authorship.strongest(repo, (file.path for file in changed), seen.since)
    # A turn that was interrupted ends with no look, so a person's later touch may hide the agent's edit.
    edited = {*seen.stashed_unseen, *authorship.edited_since(repo, max(last_look, seen.since))}
    found |= {path: Sign.UNKNOWN for path in edited if found.get(path) == Sign.IDLE}
    vanished = authorship.strongest(repo, edited - now.keys(), 0)
    seen.stashed_unseen = sorted(path for path, sign in vanished.items() if sign < Sign.TOOL)
    # What git has staged for a merge that it left open is nobody's edit. It is part of the resolution.
    if min(found.values(), default=Sign.TOOL) < Sign.TOOL and git_state.is_merging(repo):
        staged = {file.path for file in trees.diff_index(repo, "HEAD")}
        found |= dict.fromkeys(found.keys() & staged, Sign.NONE)
    return found


def _copies(repo: Repo, seen: Seen, changed: list[FileChange], private: _Versions) -> list[str]:
    """The new files that hold just what a new file of the person's does, or did until it was moved."""
    own = (edits for edits in seen.edits.values() if edits and not edits[0].change.old)
    versions = {*(edits[-1].change.new for edits in own if edits[-1].is_certain), *private.values()}
    earlier = {*seen.known, *private}
    new = (file for file in changed if not file.old and file.path not in earlier)
    alike = [(file.path, file.new) for file in new if file.new and file.new in versions]
    stored = repo.read_objects(entry.id for _, entry in alike) if alike else []
    return [path for (path, _), found in zip(alike, stored, strict=True) if found and found[1].strip()]


def _come_back(repo: Repo, earlier: _Record, file: FileChange) -> _Record | None:
    """The record as it is on the file's base of today. None unless those changes are still uncommitted."""

    def followed(version: Entry | None) -> file_edits.Merged:
        return file_edits.applied(repo, replace(earlier.file, new=version), file.old)

    def holds_it(version: Entry | None) -> bool:
        return not file_edits.gone(repo, [earlier.file], version)

    expected, is_clean = followed(earlier.file.new)
    is_exact = is_clean and file.new == expected
    if not is_exact and (holds_it(file.old) or not holds_it(file.new)):
        return None
    if not is_clean:  # its conflict was resolved, after which its parts cannot be told apart
        is_certain = is_all(earlier.edits, earlier.file) and all(each.is_certain for each in earlier.edits)
        return _Record(file, [HandEdit(file, is_certain)] if earlier.edits else [])
    sides = ((followed(each.change.old), followed(each.change.new), each) for each in earlier.edits)
    edits = [
        replace(each, change=FileChange(file.path, old.version, new.version))
        for old, new, each in sides
        if old.is_clean and new.is_clean and old != new
    ]
    return _Record(replace(file, new=expected), edits)


def _records(seen: Seen, paths: Iterable[str]) -> dict[str, _Record]:
    return {path: _Record(seen.known[path], seen.edits.get(path, [])) for path in paths if path in seen.known}


def _record_overwritten(repo: Repo, seen: Seen, file: FileChange, *, by_agent: bool) -> bool:
    """Gives whether another edit is lost."""
    edits, earlier = seen.edits.get(file.path, ()), seen.overwritten.get(file.path, [])
    lost = file_edits.gone(repo, [each.change for each in edits], file.new) if by_agent or earlier else []
    seen.overwritten[file.path] = [each for each in lost if by_agent or each in earlier]
    return not set(seen.overwritten[file.path]) <= set(earlier)


def edits_among(seen: Seen, differences: list[FileChange]) -> dict[str, list[HandEdit]]:
    """Those that are not the agent's, oldest first."""
    return {file.path: edits for file in differences if (edits := seen.edits.get(file.path))}


def _keep_copies(repo: Repo, seen: Seen, losses: list[str]) -> None:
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


def _forget_settled(seen: Seen, now: dict[str, FileChange], head: str) -> None:
    """With no task each commit is a fresh start. Until then a person's edit may come back from a stash."""
    waiting = {path for path, edits in seen.edits.items() if edits and head == seen.head}
    staying = {
        path: file
        for path, file in seen.known.items()
        if (now[path].old == file.old if path in now else path in waiting)
    }
    aside = seen.aside | _records(seen, (path for path in seen.known if path not in staying))
    seen.known, seen.aside = staying, dict([*aside.items()][-_MAX_ASIDE:])
    seen.edits = {path: edits for path, edits in seen.edits.items() if path in seen.known}
    seen.undone = {path: how for path, how in seen.undone.items() if path in seen.known and path not in now}
    seen.stashed_unseen = seen.stashed_unseen if head == seen.head else []
    seen.head = head


def _record_undone(repo: Repo, seen: Seen, now: dict[str, FileChange], base: str) -> None:
    seen.undone = {path: by_agent for path, by_agent in seen.undone.items() if path not in now}
    gone = [path for path in seen.known if path not in now and path not in seen.undone]
    signs = authorship.strongest(repo, gone, seen.since)
    by_tools = gone if seen.driven else [path for path, sign in signs.items() if sign >= Sign.TOOL]
    # A file whose edit has reached the base, by a commit there or a merge, has lost nothing.
    in_base = trees.entries(repo, base, *by_tools) if by_tools else {}
    seen.undone |= {path: path in by_tools and in_base.get(path) == seen.known[path].old for path in gone}


def _record(seen: Seen, file: FileChange, sign: Sign) -> None:
    known, edits = seen.known.get(file.path), seen.edits.get(file.path, [])
    seen.known[file.path] = file
    if known and known.old != file.old:  # a merge has changed it, and it stays whose it was
        if is_all(edits, known):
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


def is_all(edits: list[HandEdit], file: FileChange) -> bool:
    """Whether these edits are the whole difference."""
    return [file.old, *(each.change.new for each in edits)] == [
        *(each.change.old for each in edits),
        file.new,
    ]


def settle(repo: Repo, paths: list[str], *, are_theirs: bool) -> None:
    """With no task: record the person's word on some of the files `in_question`."""
    seen = _load(repo, NO_TASK) or Seen()
    for path in seen.known.keys() & paths:
        changes = [each.change for each in seen.edits.pop(path, ())] or [seen.known[path]]
        if are_theirs:
            seen.edits[path] = [HandEdit(change, is_certain=True) for change in changes]
    _save(repo, NO_TASK, seen)


def carry_over(repo: Repo, task_id: str, differences: list[FileChange], taken: list[FileChange]) -> None:
    """Keep the person's edits theirs, among the uncommitted ones that a new task has `taken`."""
    seen = look(repo, NO_TASK, differences)
    edits, known = edits_among(seen, differences), {file.path: file for file in taken}
    theirs = {path: edits[path] for path in known if path in edits}
    aside = seen.aside | _records(seen, seen.edits.keys() - edits.keys())
    stashed = {path: record for path, record in aside.items() if record.edits}
    _save(repo, task_id, Seen(since=_NEVER, known=known, edits=theirs, aside=stashed))


def hand_back(repo: Repo, task_id: str) -> None:
    """The person's edits that outlast a task stay theirs."""
    seen, untasked = _load(repo, task_id) or Seen(), _load(repo, NO_TASK) or Seen()
    if theirs := _records(seen, (path for path, edits in seen.edits.items() if edits)):
        known = {path: file for path, file in untasked.known.items() if path not in theirs}
        _save(repo, NO_TASK, replace(untasked, known=known, aside=untasked.aside | theirs))
