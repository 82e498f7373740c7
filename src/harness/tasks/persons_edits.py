"""Keeps the edits that a person made beside the agent apart from the work."""

from collections.abc import Iterable

from msgspec.structs import replace

from harness import globs
from harness.done.records import Ownership
from harness.done.work import Persons
from harness.git import file_edits, trees, worktree
from harness.git.repo import Repo
from harness.git.trees import Entry, FileChange
from harness.locate import NO_TASK
from harness.tasks import turns
from harness.tasks.edit_record import HandEdit, edits_among, is_all, look
from harness.tasks.task import Task


def in_turn(
    repo: Repo, base: str, differences: list[FileChange]
) -> tuple[dict[str, Entry | None], list[str]]:
    """With no task: the person's files with their edits alone, and those that anyone may have edited."""
    edits = edits_among(look(repo, NO_TASK, differences, base), differences)
    certain = {path: [each.change for each in own if each.is_certain] for path, own in edits.items()}
    return alone(repo, differences, certain), [path for path, own in edits.items() if not own[-1].is_certain]


def in_question(repo: Repo) -> dict[str, list[HandEdit]]:
    """With no task: each file of the work at hand, with the edits that are not the agent's."""
    start = turns.under_way(repo) or turns.unsettled(repo, repo.head)
    base = turns.base(repo, start) if start else repo.head
    differences = worktree.changes_since(repo, base)
    seen = look(repo, NO_TASK, differences, base)
    return {file.path: seen.edits.get(file.path, []) for file in differences if file.path in seen.known}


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


def sort_out(task: Task, base: str, differences: list[FileChange]) -> Persons:
    """What is to become of each edit, by where it lies and by what the person has said of it."""
    repo, scope, start = task.repo, task.contract.scope, task.start
    seen = look(repo, task.id, differences, base, start.left_alone if start else None)
    recorded = edits_among(seen, differences)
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
        if choices:
            found.edits[file.path] = [each.change for each in choices]
            (_inside if is_in_scope else _outside)(repo, found, file, choices)
        elif found.theirs.get(file.path, ...) == file.new and (
            not is_in_scope or (start and file.path in start.overlooked)
        ):
            found.left_out[file.path] = file.old
    for path in seen.undone_by_agent:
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
    if is_all(list(choices), file):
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
