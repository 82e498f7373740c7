"""`harness graph`: small questions about the code's structure."""

import gc
from collections.abc import Callable
from functools import partial

import click

from harness.cli import output
from harness.git.repo import Repo
from harness.graph.index import Index, ask
from harness.graph.questions import Answer, Questions
from harness.lab import known

_name = click.argument("name")
_subjects = click.argument("subjects", metavar="[NAME|PATH]...", nargs=-1)


def _limit(limit: int, shown: str = "Rows") -> Callable[[output.Command], output.Command]:
    return click.option("--limit", type=click.IntRange(1), default=limit, help=f"{shown} to show [{limit}].")


@click.group("graph")
def command() -> None:
    """Ask where code is defined, who calls it and which tests run it.

    Every answer is about the work tree as it is now. NAME is `total`, `Cart.total`, `cart.total`,
    `src/cart.py:total` or `src/cart.py:42`. A result is `resolved` when it was traced through imports and
    types, and `possible` when only its name or an override fits.

    \b
      harness graph callers Cart.total
      harness graph affected src/cart.py
    """
    gc.disable()  # a question makes millions of objects, and hardly a cycle among them


@command.command("def")
@_name
@_limit(20)
def definitions(name: str, limit: int) -> None:
    """Where NAME is defined.

    \b
      harness graph def Cart.total
    """
    _answer(limit, lambda questions: questions.definitions(name))


@command.command()
@_name
@_limit(20)
def callers(name: str, limit: int) -> None:
    """The lines that call or mention NAME.

    \b
      harness graph callers src/cart.py:total
    """
    _answer(limit, lambda questions: questions.callers(name))


@command.command()
@_name
@_limit(30)
def callees(name: str, limit: int) -> None:
    """What NAME calls in this repository.

    \b
      harness graph callees Cart.total
    """
    _answer(limit, lambda questions: questions.callees(name))


@command.command()
@click.argument("subject", metavar="PATH|NAME")
@_limit(100)
def outline(subject: str, limit: int) -> None:
    """The definitions in a file, a folder or a class.

    \b
      harness graph outline src/cart.py
    """
    _answer(limit, lambda questions: questions.outline(subject))


@command.command()
@_subjects
@click.option("--depth", type=click.IntRange(1), default=3, help="Steps of callers to follow [3].")
@_limit(20)
def impact(subjects: tuple[str, ...], depth: int, limit: int) -> None:
    """What may break when these change.

    That is their callers, the callers of those, and so on. With no argument, it starts from all that differs
    from the target branch.

    \b
      harness graph impact Cart.total --depth 2
    """
    _answer(limit, lambda questions: questions.impact(subjects, depth))


@command.command()
@_subjects
@_limit(10)
def affected(subjects: tuple[str, ...], limit: int) -> None:
    """The test files likeliest to run these.

    With no argument, it starts from all that differs from the target branch. For Python it goes by what the
    tests ran at the last check. Otherwise it follows the calls, and misses callbacks and reflection.

    \b
      harness graph affected src/cart.py
    """
    _answer(limit, lambda questions: questions.affected(subjects, partial(known.tests_reaching, Repo.at())))


@command.command()
@_limit(10, "Cycles")
def cycles(limit: int) -> None:
    """Files that import each other as they load.

    \b
      harness graph cycles --limit 3
    """
    _answer(limit, Questions.cycles)


@command.command()
@_limit(20)
def untested(limit: int) -> None:
    """Code with several callers that no test reaches.

    \b
      harness graph untested --limit 5
    """
    _answer(limit, Questions.untested)


@command.command()
def index() -> None:
    """Parse new and changed files now.

    Every question does this itself, so it only saves the first one a wait.

    \b
      harness graph index
    """
    count = ask(Repo.at(), Index.complete)
    output.show({"files": count}, f"{count} files are indexed.")


def _answer(limit: int, question: Callable[[Questions], Answer]) -> None:
    answer = ask(Repo.at(), lambda index: question(Questions(index, limit)))
    output.show(answer, answer.text())
