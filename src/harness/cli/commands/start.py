import click

from harness.cli import options, output
from harness.cli.settling import settled
from harness.globs import shell_word
from harness.tasks import cleanup, display, lookup, person, snapshots, standing, starting
from harness.tasks.starting import Wish
from harness.wording import some


@click.command("start")
@options.task_argument
@click.option("--worktree", is_flag=True, help="Work in a new folder beside the repository.")
@options.text_option("--from", "source", metavar="REF", help="Build and land on this branch or task.")
@options.text_option("--branch", metavar="NAME", help="Make this branch, and land on it.")
@click.option("--take-commits", is_flag=True, help="Make the current branch's commits the task's work.")
def command(
    task_id: str | None, worktree: bool, source: str | None, branch: str | None, take_commits: bool
) -> None:
    """Give an approved task its branch, or take up one that has a branch.

    \b
      harness start                       build on the current branch, and land there
      harness start --from main
      harness start --from round-half     stack it on another task
      harness start --branch fix/T-12

    Uncommitted edits inside the scope become the task's work, and the others stay yours. A second task gets a
    worktree, with the ignored files that `.worktreeinclude` lists and a run of `setup`.
    """
    repo = settled()
    cleanup.remove_expired(repo, output.progress)
    tasks = [] if task_id else lookup.open_tasks(repo)
    own = [task for task in tasks if task.repo is repo and not task.ref]
    waiting = [task for task in own or tasks if task.state == "approved"]
    task = waiting[0] if len(waiting) == 1 else lookup.resolve(repo, task_id, "start")
    detached_at = None if repo.branch else repo.commit_id("HEAD")
    # A hook never runs the repository's commands, so from chat `setup` is left for the next `start`.
    wish = Wish(source or "", branch or "", take_commits) if source or branch or take_commits else None
    neighbour = None if task.running or wish else lookup.current(repo)
    is_new = not task.running
    task = starting.start(repo, task, in_worktree=worktree, run_setup=not person.in_chat(), wish=wish)
    lines = [
        f"Working on {task.id}, on the branch {task.branch}. It lands on {task.target.name}.",
        f"Scope: {', '.join(task.contract.scope)}",
    ]
    if task.repo.root == repo.root and task.start:
        work = standing.of(task.repo, task, trees_needed=False)
        if is_new and work.change.files:
            lines.append(f"Already changed, and now part of the work: {some(work.change.paths, 10)}.")
        lines += work.left_out
    if neighbour and neighbour.branch not in task.onto:
        lines.append(f"To build on {neighbour.id} instead: harness start {task.id} --from {neighbour.id}")
    if detached_at and repo.branch and not repo.is_ancestor(detached_at, "HEAD"):
        lines.append(
            f"You left a detached commit, which a snapshot keeps for {snapshots.DAYS} days. "
            f"To keep it for good: git branch NAME {detached_at[:12]}"
        )
    step = "harness check" if task.approved_here else f"harness approve {task.id}"
    if task.repo.root != repo.root:
        set_up = " && harness start" if person.in_chat() and bool(task.target.config.setup) else ""
        lines.append(f"Work in its worktree: cd {shell_word(task.repo.root)}{set_up}")
    if not task.approved_here:
        lines.append(display.next_line(step, "person"))
    elif len(task.contract.stories) > 1:
        lines.append(display.next_line(step := "harness next"))
    else:
        lines.append(f"Next: make the change, then {step}")
    fields = {
        "id": task.id,
        "state": task.state,
        "worktree": task.repo.root,
        "branch": task.branch,
        "lands_on": task.target.name,
        "next": step,
    }
    output.show(fields, lines)
