"""Finding tasks: in this checkout, in other worktrees, on branches and in the archive."""

import os
import re
from pathlib import Path

from harness import config
from harness.bookkeeping import ARCHIVE, TASKS
from harness.done import records
from harness.errors import UNNAMED, HarnessError, UsageError, WaitingError, did_you_mean
from harness.git import refs, trees
from harness.git.repo import Repo
from harness.globs import shell_word
from harness.locate import BRANCH_PREFIX, find_checkout
from harness.tasks import receipts, target
from harness.tasks.task import Task, read_ahead


def adopted(folder: str | Path = ".") -> Repo:
    repo = Repo.at(folder)
    if not repo.opted_in:
        config.in_work_tree(repo)  # raises, naming the way out
    return repo


def current(repo: Repo) -> Task | None:
    """The task that is under way in this checkout."""
    branch = repo.branch
    if branch.startswith(BRANCH_PREFIX) and is_id(branch.removeprefix(BRANCH_PREFIX)):
        task = Task(repo, branch.removeprefix(BRANCH_PREFIX), running=True)
        if task.files or task.sealed:
            return task
    # Switching to another branch, or detaching, is no way out of a task whose files came along.
    for task_id in _folders(repo.path / TASKS):
        if any(name.startswith("start-") for name in _names(records.seals_folder(repo, task_id))):
            task = Task(repo, task_id, running=True)
            is_on_target = branch in (task.target_name, *task.onto)
            if task.start and _began_here(repo, task_id, task.start.root) and not is_on_target:
                return task
    return None


def _began_here(repo: Repo, task_id: str, root: str) -> bool:
    moved = repo.root == repo.main_root and not root.endswith(f"-{task_id}") and not os.path.isdir(root)
    return root == repo.root or moved or f"-{task_id}.lane-" in repo.root


def _names(folder: Path) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except (FileNotFoundError, NotADirectoryError):
        return []


def _folders(folder: Path) -> list[str]:
    return list(filter(is_id, _names(folder)))


def is_id(name: str) -> bool:
    """Folders and branches can come from anyone, and an id goes unquoted into suggested commands."""
    return bool(re.fullmatch(r"\w[\w.+@=,-]*", name))


def misnamed(repo: Repo) -> list[str]:
    return [name for name in _names(repo.path / TASKS) if not is_id(name) and not name.startswith(".")]


def _branches(repo: Repo) -> dict[str, str]:
    """The ref of each task's branch. A local one wins over a remote one."""
    patterns = (f"refs/heads/{BRANCH_PREFIX}*", f"refs/remotes/*/{BRANCH_PREFIX}*")
    found = refs.matching(repo, *patterns)
    return {ref.rpartition("/")[2]: ref for ref in reversed(found) if is_id(ref.rpartition("/")[2])}


def _unstarted(repo: Repo, branches: dict[str, str]) -> list[Task]:
    folder = repo.path / TASKS
    return [Task(repo, name) for name in _folders(folder) if name not in branches and _folders(folder / name)]


def _unstarted_elsewhere(repo: Repo, known: set[str]) -> list[Task]:
    """A worktree that a host makes lacks the newest tasks, and the other checkouts lack its own."""
    found: dict[str, Task] = {}
    for root in map(Path, repo.checkouts):
        names = set(_folders(root / TASKS)) - known - set(found)
        holder = find_checkout(str(root)) if names else None
        if holder and holder.common_dir == repo.common_dir:
            other = Repo.at(root)
            if other.root != repo.main_root:  # what a worktree was made with may be long out of date
                names -= set(trees.names_in(other, "HEAD", TASKS))
            found |= {name: Task(other, name) for name in sorted(names) if _folders(root / TASKS / name)}
    return list(found.values())


def waiting_tasks(repo: Repo) -> list[Task]:
    """This checkout's drafts, and its approved tasks that nobody has started."""
    tasks = _unstarted(repo, _branches(repo))
    ended = _ended_among(repo, None, [task.id for task in tasks])
    return [task for task in tasks if task.id not in ended]


def open_tasks(repo: Repo) -> list[Task]:
    """This checkout's task first, then its drafts, then what is under way elsewhere."""
    here = current(repo)
    branches = _branches(repo)
    waiting = _unstarted(repo, branches)
    waiting += _unstarted_elsewhere(repo, {*branches, *_folders(repo.path / TASKS)})
    elsewhere = []
    worktrees = repo.worktrees() if set(branches) - {here and here.id} else {}
    for task_id, ref in sorted(branches.items()):
        folder = worktrees.get(BRANCH_PREFIX + task_id)
        elsewhere.append(
            Task(Repo.at(folder) if folder else repo, task_id, running=True, ref="" if folder else ref)
        )
    others = [task for task in (*waiting, *elsewhere) if not here or task.id != here.id]
    ended = _ended_among(repo, here, [task.id for task in others])
    others = [task for task in others if task.id not in ended]
    read_ahead(others)
    # A branch of the user's own may happen to be named like a task's.
    return [
        *([here] if here and not landed(here) else []),
        *(task for task in others if not task.running or task.files or task.sealed),
    ]


def _target_refs(repo: Repo, here: Task | None) -> list[str]:
    try:
        settings = here.trunk.config if here else config.in_work_tree(repo)
    except target.Missing:  # `approve` must still find the task, to give it another
        settings = config.in_work_tree(repo)
    return [f"refs/heads/{settings.target}", f"refs/remotes/{settings.team.remote}/{settings.target}"]


def _ended_among(repo: Repo, here: Task | None, ids: list[str]) -> set[str]:
    """A task has ended when its receipt is on the target, however it was merged."""
    if not ids:
        return set()
    landed = receipts.landed_on(repo, ids, _target_refs(repo, here))
    return landed | set(ids).intersection(_folders(receipts.folder(repo, "abandoned")))


def ended_tasks(repo: Repo) -> list[Task]:
    """Completed and abandoned tasks. Their files are read on first use."""
    names = [name for outcome in receipts.ENDINGS for name in _folders(receipts.folder(repo, outcome))]
    waiting = [each for each in _folders(records.seals_folder(repo, "")) if _awaits_merge(repo, each)]
    found = {name: Task(repo, name, ended=True) for name in (*names, *_ended_among(repo, None, waiting))}
    in_work_tree = set(_names(repo.path / ARCHIVE))
    for ref in _target_refs(repo, current(repo)):
        for name in trees.names_in(repo, ref, ARCHIVE):
            found.setdefault(name, Task(repo, name, ended=True, ref="" if name in in_work_tree else ref))
    return list(found.values())


def _awaits_merge(repo: Repo, task_id: str) -> bool:
    return receipts.awaiting_merge(repo, task_id).is_dir()


def merged_with_branch(repo: Repo) -> list[Task]:
    """Tasks that have reached the target but still have a local branch, as after a pull request."""
    local = [task_id for task_id, ref in _branches(repo).items() if ref.startswith("refs/heads/")]
    return [Task(repo, task_id, ended=True) for task_id in sorted(_ended_among(repo, None, local))]


def landed(task: Task) -> bool:
    """Whether a task that is still checked out has reached its target, as after a squash merge."""
    possible = task.receipt is not None or not task.approved_here  # landing here removes its seals
    return possible and bool(_ended_among(task.repo, task, [task.id]))


def _ended_if_landed(task: Task) -> Task:
    return next(each for each in ended_tasks(task.repo) if each.id == task.id) if landed(task) else task


def local_task(repo: Repo) -> Task | None:
    """This checkout's task, or else its only draft."""
    if task := current(repo):
        return _ended_if_landed(task)
    waiting = waiting_tasks(repo)
    return waiting[0] if len(waiting) == 1 else None


def resolve(repo: Repo, wanted: str | None, command: str) -> Task:
    """The task that a command was aimed at, by id or unique prefix. It never guesses across checkouts."""
    if not wanted and (task := local_task(repo)):
        return task
    tasks = open_tasks(repo)
    if wanted:
        wanted = wanted.removeprefix(BRANCH_PREFIX)
        if not any(task.id.startswith(wanted) for task in tasks):
            tasks += ended_tasks(repo)
        matching = [task for task in tasks if task.id == wanted]
        matching = matching or [task for task in tasks if task.id.startswith(wanted)]
        if len(matching) == 1:
            task = matching[0]
            return _ended_if_landed(task) if task.repo is repo and task.running and not task.ref else task
        if not matching:
            ids = [task.id for task in tasks[:10]]
            raise UsageError(
                f"No task is named `{wanted}`. {did_you_mean(wanted, ids)}", "harness list", guard="task"
            )
        tasks = matching
    if not tasks:
        raise UsageError("There is no open task.", 'harness plan "What the change does"', guard="task")
    raise WhichTask(tasks, command, "task" if wanted else UNNAMED)


def require_none_elsewhere(repo: Repo, command: str) -> None:
    """Ask for an id if a task is open in another worktree. The command found nothing to act on here."""
    if tasks := [task for task in open_tasks(repo) if task.repo.root != repo.root]:
        raise WhichTask(tasks, command, "task")


class WhichTask(UsageError):
    """A command needs a task's id. `cli.main` lists the choices, since their stages are known only above."""

    def __init__(self, tasks: list[Task], command: str, guard: str) -> None:
        super().__init__("Name the task.", f"harness {command} {shell_word(tasks[0].id)}", guard=guard)
        self.tasks = tasks[:50]


def under_way(task: Task) -> Task:
    """The task, once it is certain that a checkout holds its work."""
    if task.ended:
        raise UsageError(f"Task {task.id} is {task.state}.", "harness list", guard="task")
    if task.ref or not task.running:
        if task.state == "draft":
            raise WaitingError(
                f"Task {task.id} is not approved.", f"harness approve {task.id}", guard="plan-status"
            )
        raise HarnessError(
            f"Task {task.id} is not started here.", f"harness start {task.id}", guard="plan-status"
        )
    return task
