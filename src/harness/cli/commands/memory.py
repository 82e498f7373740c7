"""`harness memory`: what the project has learnt."""

import sys
from collections.abc import Callable

import click

from harness import files
from harness.cli import output
from harness.context import memory, memory_file
from harness.context.memory_file import Entry, Kind
from harness.tasks import lookup

_id = click.argument("name", metavar="ID")


def _kinds(*choices: str) -> Callable[[output.Command], output.Command]:
    kind = click.Choice(choices, case_sensitive=False)
    return click.option("--kind", "kinds", multiple=True, type=kind, help="Only this kind. Repeats.")


@click.group("memory")
def command() -> None:
    """Remember decisions, root causes, conventions and dead ends, one file each in .harness/memory.

    Those that bear on a task reach its brief and its prompts. One is marked stale when the code that it
    cites has changed.

    \b
      harness memory add "Money is whole cents" --kind decision --why "Floats drift" --cite src/money.py
      harness memory search rounding
    """


@command.command()
@click.argument("text")
@click.option(
    "--kind",
    type=click.Choice(memory_file.KINDS, case_sensitive=False),
    help="Default: that of the memory which it renews or replaces, or else lesson.",
)
@click.option("--why", "--reason", default="", help="The reason for a decision, or a bug's root cause.")
@click.option(
    "--cite",
    "cites",
    multiple=True,
    metavar="PATH[:NAME|:LINE]",
    help="The code that it is about [the paths in TEXT]. Repeats.",
)
@click.option("--replaces", default="", metavar="ID", help="Write this in place of another memory.")
def add(text: str, kind: Kind | None, why: str, cites: tuple[str, ...], replaces: str) -> None:
    """Add a memory.

    TEXT's first line is its title; `-` reads it from standard input.

    \b
      harness memory add "Totals were off by a cent" --kind bug --why "Rounded twice" --cite src/cart.py:total
    """
    repo = lookup.adopted()
    if text == "-":
        text = files.decode(
            sys.stdin.buffer.read(memory_file.MAX_BYTES + 1), "The memory", memory_file.MAX_BYTES
        )
    places = [memory_file.typed_citation(repo, cite) for cite in cites]
    entry = memory.add(repo, memory.Note(text, kind, why, places), replaces)
    output.show(entry, f"Remembered as {entry.path}")


@command.command()
@click.argument("words", nargs=-1, required=True)
@_kinds(*memory_file.KINDS, "record", "task")
@click.option("--limit", type=click.IntRange(1, 10**6), default=8, help="Results to show [8].")
def search(words: tuple[str, ...], kinds: tuple[str, ...], limit: int) -> None:
    """Search memories, decision records and archived tasks, the best match first.

    \b
      harness memory search rounding --kind decision
    """
    found = memory.search(lookup.adopted(), " ".join(words), limit, kinds)
    output.show({"results": found}, [entry.line() for entry in found] or "Nothing matches.")


@command.command("list")
@_kinds(*memory_file.KINDS)
@click.option("--stale", is_flag=True, help="Only those whose code has changed.")
def list_(kinds: tuple[str, ...], stale: bool) -> None:
    """List the memories, newest first.

    \b
      harness memory list --stale
    """
    repo = lookup.adopted()
    chosen = memory_file.mark_stale(
        repo, (each for each in memory.listed(repo) if not kinds or each.kind in kinds)
    )
    found = [entry for entry in chosen if entry.stale or not stale]
    output.show({"memories": found}, [_row(entry) for entry in found] or "There are none.")


@command.command()
@_id
def confirm(name: str) -> None:
    """Say that a stale memory still holds for the code as it is now.

    \b
      harness memory confirm money-is
    """
    entry = memory.confirm(lookup.adopted(), name)
    output.show(entry, f"{entry.id} holds for {', '.join(entry.cites) or 'no code in particular'}.")


@command.command()
@_id
def forget(name: str) -> None:
    """Delete a memory, by its id or a unique prefix.

    \b
      harness memory forget money-is
    """
    entry = memory.forget(lookup.adopted(), name)
    output.show(entry, f"Forgot {entry.id}: {entry.text}")


def _row(entry: Entry) -> str:
    stale = f"  STALE, changed since: {', '.join(entry.stale)}" if entry.stale else ""
    return f"{entry.id}  [{entry.kind}] {entry.title}{stale}"
