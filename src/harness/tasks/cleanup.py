"""Ending a task's branch and worktree without losing anything that is in them."""

import filecmp
import os
import shutil
from pathlib import Path

from harness import events, files, trees, worktree
from harness.gates import exports
from harness.gates.finding import Finding, Refusal
from harness.git import Repo
from harness.tasks import nested, person, receipts, records, snapshots
from harness.tasks.receipts import Receipt
from harness.tasks.task import SPEC, Task
from harness.trees import ARCHIVE, TASKS, Entry, FileChange

# Notes that outlive a task which never lands.
_LASTING = tuple(f"{folder}/" for folder in trees.BOOKKEEPING if folder not in (TASKS, ARCHIVE))


def is_ours(repo: Repo, root: str, task_id: str) -> bool:
    """Whether `root` is a worktree that `start` made. Any other is the user's to remove."""
    return Path(root).name.endswith(f"-{task_id}") and not (Path(root) / ".git").is_dir()


def remove_worktree(repo: Repo, folder: Path, task_id: str) -> tuple[Repo, list[str]]:
    """Gives a checkout that still exists, and notices."""
    main = Repo(repo.main_root, repo.common_dir)
    notices = []
    if main.root == str(folder):  # a bare repository: there is nowhere else to stand
        return repo, [f"Remove the worktree from elsewhere: git worktree remove --force {folder}"]
    if Path.cwd().is_relative_to(folder):
        os.chdir(main.root)
        notices.append(f"The worktree is gone. Go on in: cd {main.root}")
    if (folder / ".git").exists():
        notices += _rescue(Repo.at(folder), main, task_id)
    exports.remove(folder)
    # Renamed first, so that a crash never leaves half a checkout under the old name.
    doomed = folder.with_name(f".{folder.name}.removed")
    try:
        if folder.exists():
            folder.rename(doomed)
    except OSError as error:  # on Windows, while a terminal stands in it
        return main, [
            f"Could not remove {folder}: {error.strerror}. Later: git worktree remove --force {folder}"
        ]
    shutil.rmtree(doomed, ignore_errors=True)
    main.call("worktree", "remove", "--force", str(folder))
    return main, notices


def _rescue(repo: Repo, main: Repo, task_id: str) -> list[str]:
    """Move out what no commit holds: logs, and ignored files such as an edited `.env`."""
    logs = Path(files.ignored_folder(main.root, "logs"))
    for log in repo.path.glob(".harness/logs/*.jsonl"):
        events.append(str(logs / log.name), log.read_bytes())
        log.unlink()
    if (restored := repo.path / ".harness/logs/restored").is_dir():
        shutil.copytree(restored, logs / restored.name, symlinks=True, dirs_exist_ok=True)
    ignored = repo.fields("ls-files", "--others", "--ignored", "--exclude-standard", "--directory", "-z")
    folders = tuple(path for path in ignored if path.endswith("/"))  # installs and builds
    own = [
        path
        for path in ignored
        if not path.startswith((".harness/", *folders))
        and (repo.path / path).is_file()
        and not (
            (main.path / path).is_file() and filecmp.cmp(repo.path / path, main.path / path, shallow=False)
        )
    ]
    for path in own:
        (logs / "kept" / task_id / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(repo.path / path, logs / "kept" / task_id / path)
    return [f"Ignored files of the worktree are kept in {logs / 'kept' / task_id}."] if own else []


def other_drafts(repo: Repo, task_id: str, base: str, tree: str) -> list[FileChange]:
    """What a task's checkout holds of other tasks, committed there or not. It never lands."""
    files_of_tasks = trees.diff(repo, base, tree, TASKS)
    return [file for file in files_of_tasks if file.new and not file.path.startswith(f"{TASKS}/{task_id}/")]


def keep_drafts(repo: Repo, drafts: list[FileChange], task_id: str) -> list[str]:
    """Put them in the checkout that lives on; or aside, where that has an edit of its own."""
    there = trees.entries(repo, trees.snapshot(repo), TASKS) if drafts else {}
    clashing = [file for file in drafts if there.get(file.path) not in (None, file.old, file.new)]
    worktree.put(repo, {file.path: file.new for file in drafts if file not in clashing})
    worktree.put(repo, {f".harness/logs/kept/{task_id}/{file.path}": file.new for file in clashing})
    return [f"Another version of {file.path} is kept in .harness/logs/kept/{task_id}." for file in clashing]


def forget(repo: Repo, task_id: str) -> None:
    shutil.rmtree(records.seals_folder(repo, task_id), ignore_errors=True)
    for counters in (repo.local_state / "loops").glob(f"{task_id}.json"):
        files.remove(counters)


def abandon(task: Task, reason: str, *, discard: bool) -> list[str]:
    repo, command = task.repo, f"harness abandon {task.id}"
    if task.running or task.approved_here:
        person.require_person(command)
    repo.require_writable(command)
    receipt = Receipt(
        version=records.FORMAT_VERSION,
        outcome="abandoned",
        at=events.now(),
        reason=reason,
        records=tuple(task.notes),
    )
    archive = {SPEC: task.files.get(SPEC, b""), receipts.FILE: records.encode(receipt)}
    kept = repo.local_state / "abandoned" / task.id
    main, notices = Repo(repo.main_root, repo.common_dir), []
    if task.running:
        span = f"{task.target.tip}..{task.ref or 'HEAD'}"
        env = {"GIT_LITERAL_PATHSPECS": "0"}
        unmerged = repo.fields(
            "log", "-z", "--format=commit %h %s", span, "--", f":(exclude){TASKS}", env=env
        )
        notices = retire(task, unmerged=unmerged, discard=discard)
    repo = repo if repo.path.exists() else main
    for name, data in archive.items():
        files.write(kept / name, data)
    if trees.entries(repo, "HEAD", f"{TASKS}/{task.id}") if repo.commit_id("HEAD") else None:
        shutil.copytree(kept, repo.path / ARCHIVE / task.id, dirs_exist_ok=True)
        notices.append("Commit its move to the archive, for others to see.")
    shutil.rmtree(repo.path / TASKS / task.id, ignore_errors=True)
    forget(repo, task.id)
    for lane in Path(main.root).parent.glob(f"*-{task.id}.lane-*"):
        notices.append(
            f"An interrupted run left a worktree. Once you have seen it: git worktree remove --force {lane}"
        )
    events.log(repo, "task_abandoned", task=task.id, reason=reason)
    return notices


def retire(task: Task, *, unmerged: list[str], discard: bool) -> list[str]:
    """Remove the task's branch and checkout. Unmerged work stops this, unless `discard`."""
    repo, ref = task.repo, f"refs/heads/{task.branch}"
    folder = repo.worktrees().get(task.branch)
    holder = Repo.at(folder) if folder else None
    tree = trees.snapshot(holder) if holder else f"{ref}^{{tree}}"
    theirs = task.start.left_alone if task.start else {}
    edits = trees.compare(holder, "HEAD", tree).files if holder else ()
    edits = tuple(file for file in edits if theirs.get(file.path, ...) != file.new)
    if (edits or unmerged) and not discard:
        finding = Finding(
            id="unmerged",
            guard="worktree",
            reason="The task holds work that is nowhere else. `--discard` saves it as a snapshot.",
            fix=f"harness abandon {task.id} --discard",
            failure_class="state",
            actor="agent",
            detail="\n".join([*unmerged, *(f"{file.status} {file.path}" for file in edits)]),
        )
        raise Refusal([finding], id=task.id)
    if not repo.commit_id(ref):
        return []
    if holder:
        nested.require_settled(holder, task.id, task.target.tip, ())
    drafts = other_drafts(
        repo, task.id, repo.ask("merge-base", task.target.tip, ref) or task.target.tip, tree
    )
    saved = snapshots.take(holder or repo, f"Before ending {task.id}", tree, ref)
    notices = [f"The work is saved. To get it back: harness rollback {saved.id}"] if edits or unmerged else []
    if holder and is_ours(repo, holder.root, task.id):
        repo, more = remove_worktree(repo, holder.path, task.id)
        notices += more
    elif holder:
        _return_to_target(holder, task, tree, theirs)
        repo = holder
    notices += keep_drafts(repo, drafts, task.id)
    repo.git("update-ref", "-d", ref)
    forget(repo, task.id)
    return notices


def _return_to_target(repo: Repo, task: Task, tree: str, theirs: dict[str, Entry | None]) -> None:
    """Leave the task's branch with none of its work, and with the user's own edits as they were."""
    name = task.target.name
    undo = {
        file.path: file.old for file in trees.diff(repo, "HEAD", tree) if not file.path.startswith(_LASTING)
    }
    worktree.put(repo, undo)
    worktree.stage(repo, undo)
    repo.git("switch", "--quiet", *["--detach"] * (name in repo.worktrees()), name)
    if task.ended and repo.branch:  # bring the merged work back into view; the user's own commits stop this
        repo.call("merge", "--quiet", "--ff-only", task.target.tip)
    worktree.put(repo, theirs)
