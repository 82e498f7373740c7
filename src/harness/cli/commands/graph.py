"""`harness graph`: small questions about the code's structure."""

import gc
import os
from collections.abc import Callable

import click

from harness import globs
from harness.cli import output
from harness.git import Repo
from harness.graph.answers import Answer, Questions
from harness.graph.definitions import Value
from harness.graph.impact import Origin
from harness.graph.index import Index, ask
from harness.graph.subjects import find

_name = click.argument("name")
_subjects = click.argument("subjects", metavar="[NAME|PATH]...", nargs=-1)


def _options(limit: int) -> Callable[[output.Command], output.Command]:
    rows = click.option("--limit", type=click.IntRange(1), default=limit, help=f"Rows to show [{limit}].")
    return lambda command: rows(output.json_option(command))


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
    gc.freeze()
    gc.set_threshold(200_000)  # parsing makes millions of short-lived objects, and no cycles among them


@command.command("def")
@_name
@_options(20)
def definitions(name: str, limit: int) -> None:
    """Where NAME is defined."""
    _answer(limit, lambda questions: questions.definitions(name))


@command.command()
@_name
@_options(20)
def callers(name: str, limit: int) -> None:
    """The lines that call or mention NAME."""
    _answer(limit, lambda questions: questions.callers(name))


@command.command()
@_name
@_options(30)
def callees(name: str, limit: int) -> None:
    """What NAME calls in this repository."""
    _answer(limit, lambda questions: questions.callees(name))


@command.command()
@click.argument("subject", metavar="PATH|NAME")
@_options(100)
def outline(subject: str, limit: int) -> None:
    """The definitions in a file, a folder or a class."""
    _answer(limit, lambda questions: questions.outline(subject, _files(questions, subject)))


@command.command()
@_subjects
@click.option("--depth", type=click.IntRange(1), default=3, help="Steps of callers to follow [3].")
@_options(20)
def impact(subjects: tuple[str, ...], depth: int, limit: int) -> None:
    """What may break when these change. With no argument: what the current diff may break."""
    _answer(limit, lambda questions: questions.impact(_origin(questions, subjects), depth))


@command.command()
@_subjects
@_options(10)
def affected(subjects: tuple[str, ...], limit: int) -> None:
    """The test files likeliest to run these. With no argument: those for the current diff."""
    _answer(limit, lambda questions: questions.affected(_origin(questions, subjects)))


@command.command()
@_options(10)
def cycles(limit: int) -> None:
    """Files that import each other as they load."""
    _answer(limit, Questions.cycles)


@command.command()
@_options(20)
def untested(limit: int) -> None:
    """Code with several callers that no test reaches."""
    _answer(limit, Questions.untested)


@command.command()
@output.json_option
def index() -> None:
    """Parse what is not parsed yet. Every question does this itself."""
    count = ask(Repo.at(), Index.complete)
    output.show({"files": count}, f"{count} files are indexed.")


def _answer(limit: int, question: Callable[[Questions], Answer]) -> None:
    answer = ask(Repo.at(), lambda index: question(Questions(index, limit)))
    output.show(answer, answer.text())
    gc.freeze()  # the process ends now: freeing the graph piece by piece would only delay that


def _files(questions: Questions, subject: str) -> list[str]:
    """The code at a path, taken from this folder or else from the root. A bare word is a name first."""
    index = questions.graph.index
    if subject.isidentifier() and questions.graph.named(subject):
        return []
    here = os.path.relpath(os.path.realpath(subject), index.repo.root).replace(os.sep, "/")
    for pattern in ("**" if here == "." else here, subject):
        if found := [path for path in index.languages if globs.matches(pattern, path)]:
            return sorted(found)
    return []


def _origin(questions: Questions, subjects: tuple[str, ...]) -> Origin:
    graph, repo = questions.graph, questions.graph.index.repo
    if not subjects:
        from harness import config, trees
        from harness.graph.edits import Edits

        target = config.in_work_tree(repo).target if repo.opted_in else "HEAD"
        base = repo.ask("merge-base", "HEAD", target) or repo.commit_id("HEAD") or trees.empty_tree(repo)
        change = trees.compare(repo, base, trees.snapshot(repo))
        edits = Edits(graph, change)
        return Origin("The current diff", list(edits.altered()), change.paths, list(edits.orphans()))
    starts: list[Value] = []
    paths: list[str] = []
    for subject in subjects:
        if os.path.isfile(subject) or _files(questions, subject):
            paths += (found := _files(questions, subject))
            starts += [each for path in found for each in graph.in_file(path)]
        else:
            starts += (named := find(graph, subject))
            paths += [each.path for each in named]
    return Origin(" ".join(subjects), starts, paths)
