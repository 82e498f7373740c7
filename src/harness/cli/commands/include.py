import os

import click

from harness import typed_paths
from harness.cli import output
from harness.errors import UsageError
from harness.git import listing
from harness.globs import shell_word
from harness.lab import included
from harness.tasks import lookup, person
from harness.wording import some


@click.command("include")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
def command(paths: tuple[str, ...]) -> None:
    """Have ignored files copied to where the gates run, and to new worktrees. Only a person can.

    \b
      harness include .env

    Give each path from the repository's root. It holds for this clone, at once. For the whole team, list the
    path in .worktreeinclude and commit that.
    """
    again = f"harness include {' '.join(map(shell_word, paths))}"
    person.require_person(again)
    repo = lookup.adopted()
    repo.require_writable(again)
    names = [typed_paths.tidied(path) for path in paths]
    checkouts = included.checkouts(repo)
    for name in names:
        inside = not os.path.isabs(name) and name.partition("/")[0] not in (".", "..")
        holders = [each for each in checkouts if inside and os.path.lexists(each.path / name)]
        if not holders:
            raise UsageError(f"There is no {name} below the repository's root.", "git status --ignored")
        if not any(listing.ignored_among(each, [name]) for each in holders):
            raise UsageError(f"Git does not ignore {name}, so the gates have it already.", "harness check")
    included.add(repo, names)
    listed_in = included.own_list(repo)
    lines = [f"Included {some(names, 10)}. To undo it, edit {listed_in}", "Next: harness check"]
    output.show({"included": names, "list": listed_in, "next": "harness check"}, lines)
