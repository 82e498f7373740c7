"""Arguments and options that several commands share."""

from collections.abc import Callable
from functools import reduce
from typing import Any

import click

from harness import typed_paths
from harness.cli.output import Command
from harness.errors import HarnessError, UsageError, did_you_mean
from harness.git.repo import Repo
from harness.spec import DIMENSIONS, KINDS, LEVELS, Criterion
from harness.spec.drafting import Additions, bullets
from harness.spec.parsing import dimension_of
from harness.tasks import lookup
from harness.tasks.task import Task


def _complete_id(context: click.Context, parameter: click.Parameter, begun: str) -> list[str]:
    try:
        return [task.id for task in lookup.open_tasks(lookup.adopted()) if task.id.startswith(begun)]
    except HarnessError:
        return []


task_argument = click.argument("task_id", metavar="[ID]", required=False, shell_complete=_complete_id)


def work_in_hand(task_id: str | None, command: str) -> tuple[Repo, Task | None]:
    """The checkout and its task, for commands that also act on a change with no task."""
    repo = lookup.adopted()
    task = lookup.resolve(repo, task_id, command) if task_id else lookup.current(repo)
    return (lookup.under_way(task).repo, task) if task else (repo, None)


def _not_blank(context: click.Context, parameter: click.Parameter, value: Any) -> Any:
    if any(
        isinstance(text, str) and not text.strip()
        for text in (value if isinstance(value, tuple) else [value])
    ):
        raise click.BadParameter("it is empty.")
    return value


def text_option(*names: str, **settings: Any) -> Callable[[Command], Command]:
    return click.option(*names, callback=_not_blank, **settings)


def _repeating(name: str, metavar: str, help: str) -> Callable[[Command], Command]:
    return text_option(name, multiple=True, metavar=metavar, help=f"{help} Repeats.")


def together(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    """Several options as one decorator. The help lists them in this order."""
    return lambda command: reduce(lambda decorated, option: option(decorated), reversed(options), command)


spec_options = together(
    _repeating("--scope", "GLOB", "Paths that the work may change, from the repository's root."),
    _repeating("--check", "COMMAND", "A command that passes once the work is done."),
    _repeating("--criterion", "TEXT", "Something that a person must judge."),
    text_option("--goal", metavar="TEXT", help="What should be true afterwards, and why."),
    _repeating("--constraint", "TEXT", "Something that must hold."),
    _repeating("--non-goal", "TEXT", "Something to leave out."),
    _repeating("--changes-test", "TEST", "A test id or file whose behaviour is meant to change."),
    text_option("--rollback", metavar="TEXT", help="How to undo the change. A complex task needs this."),
    _repeating("--size", "NAME=0..2", f"Score one of: {', '.join(DIMENSIONS)}."),
    click.option("--level", type=click.Choice(LEVELS, False), help="The least level that the task gets."),
    click.option("--kind", type=click.Choice(KINDS, False), help="A bug needs a test added or changed."),
)


commit_options = together(
    text_option("--message", "-m", metavar="TEXT", help="The commit message. Later tries keep it."),
    click.option("--signoff", "-s", is_flag=True, help="Add your Signed-off-by trailer."),
    click.option("--no-verify", is_flag=True, help="Skip git's commit hooks. Only a person can."),
)


def additions(repo: Repo, flags: dict[str, Any]) -> Additions:
    prose = {
        "goal": flags["goal"],
        "constraints": bullets(flags["constraint"]),
        "non goals": bullets(flags["non_goal"]),
        "rollback": flags["rollback"],
    }
    return Additions(
        kind=flags["kind"],
        level=flags["level"],
        scope=tuple(typed_paths.pattern(repo, pattern) for pattern in flags["scope"]),
        criteria=(*(Criterion(run, run) for run in flags["check"]), *map(Criterion, flags["criterion"])),
        changing_tests=flags["changes_test"],
        size=dict(map(_score, flags["size"])),
        prose={name: text for name, text in prose.items() if text},
    )


def _score(flag: str) -> tuple[str, int]:
    label, _, score = flag.partition("=")
    name = dimension_of(label)
    if name not in DIMENSIONS:
        raise UsageError(f"--size: `{name}` is not a dimension. {did_you_mean(name, list(DIMENSIONS))}")
    if score not in ("0", "1", "2"):
        raise UsageError(f"--size: score `{name}` 0, 1 or 2.", f"--size '{name}=1'")
    return name, int(score)
