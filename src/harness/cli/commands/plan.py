import posixpath
from collections import Counter
from typing import Any

import click
from msgspec.structs import replace

from harness.cli import options, output
from harness.git import listing
from harness.git.repo import Repo
from harness.globs import shell_word
from harness.graph.related import suggest_scope
from harness.spec import Spec, drafting
from harness.tasks import display, draft_advice, lookup, planning, standing, status, target, turns
from harness.tasks.status import Step
from harness.tasks.task import Task

_MOST_NAMED = 5


@click.command("plan")
@click.argument("title")
@options.spec_options
def command(title: str, **flags: Any) -> None:
    """Draft the spec of a new task.

    \b
      harness plan "Round half to even" --scope 'src/money/**' --scope 'tests/**' \\
                   --check 'uv run pytest tests/test_money.py'

    With no --scope, it takes the files that have changed already, whose edits become the task's work.
    The spec is a Markdown file. Edit it, or use `harness amend`, until a person approves it.
    """
    repo = lookup.adopted()
    running = lookup.current(repo)
    config = (running.target if running else target.without_task(repo)).config
    additions = options.additions(repo, flags)
    if begun := () if running or additions.scope else _begun(repo):
        additions = replace(additions, scope=begun)
    if config.product:
        additions.prose["context"] = f"Product spec: {config.product}"
    task = planning.create(repo, drafting.extend(drafting.blank(title), additions))
    if begun:
        output.progress("The scope is that of the work already begun. To change it: harness amend --help")
    show_draft(task, "Drafted", "" if additions.scope else _suggested_scope(task))


def _begun(repo: Repo) -> tuple[str, ...]:
    """The files that have changed with no task. Many in one folder are named by the folder."""
    if not repo.commit_id("HEAD"):
        return ()
    paths = standing.of(repo, None, trees_needed=False).change.paths
    if repo.branch and not turns.under_way(repo):  # the branch's commits are the person's, to build on
        paths = sorted(set(paths).intersection(listing.uncommitted(repo)))
    counts = Counter(map(posixpath.dirname, paths))
    entries = (
        folder if folder and counts[folder] > _MOST_NAMED else path
        for path in paths
        for folder in [posixpath.dirname(path)]
    )
    return tuple(dict.fromkeys(entries))


def _suggested_scope(task: Task) -> str:
    flags = "".join(f" --scope {shell_word(path)}" for path in suggest_scope(task.repo, task.draft.title))
    return flags and f"harness amend {task.id}{flags}"


def show_draft(task: Task, done: str, suggestion: str = "", earlier: Spec | None = None) -> None:
    """Print a draft, or only how it differs from its `earlier` form if that was shown."""
    planning.mark_shown(task)
    settled = task.approved_here and not task.revision
    step = Step(task.state, "harness status") if settled else status.step_for_spec(task)
    notices = display.warnings(task) + (
        [] if earlier and task.draft.scope == earlier.scope else draft_advice.likely_tests(task)
    )
    if suggestion:
        notices.append(f"The code graph suggests: {suggestion}")
    is_alike = earlier and earlier.planned_level == task.draft.planned_level
    spec = display.difference(earlier, task.draft) if earlier and is_alike else display.revision(task)
    fields = {"id": task.id, "spec": task.spec_path, "state": task.state, "next": suggestion or step.command}
    lines = [*spec, *notices, *([] if suggestion else [display.step_line(step)])]
    output.show(fields | {"notices": notices}, [f"{done} {task.id}: {task.spec_path}", *lines])
