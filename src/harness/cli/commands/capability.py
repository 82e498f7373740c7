"""`harness capability`: parts of the repository with a contract and checks of their own."""

import shlex

import click

from harness import config
from harness.cli import output
from harness.context import architecture, capabilities
from harness.done.finding import Refusal
from harness.git.repo import Repo
from harness.graph.index import ask


@click.group("capability")
def command() -> None:
    """Give a set of paths a short contract and checks of its own.

    An agent's first edit there brings the contract into its session, and the checks join the gates.

    \b
      harness capability propose
      harness capability add billing --path 'src/billing/**' --check 'pytest tests/billing' \\
          --promise 'Amounts are whole cents.'
    """


@command.command()
def propose() -> None:
    """Suggest capabilities from the folders and their imports.

    It writes nothing: run those of the commands that you want.

    \b
      harness capability propose
    """
    repo = Repo.at()
    existing = config.in_work_tree(repo).capabilities if repo.opted_in else {}
    parts = ask(repo, lambda index: architecture.parts(index, architecture.proposed(index, existing)))
    lines = [
        shlex.join(["harness", "capability", "add", part.name, "--path", *part.paths])
        + f"  # {part.files} files"
        + (f"; uses {', '.join(part.uses)}" if part.uses else "")
        for part in parts
    ]
    output.show({"proposals": parts}, lines or "No folder of code is without a capability.")


@command.command()
@click.argument("name")
@click.option(
    "--path", "paths", multiple=True, required=True, metavar="GLOB", help="Its files, from the root. Repeats."
)
@click.option(
    "--check", "checks", multiple=True, metavar="COMMAND", help="A change here must pass it. Repeats."
)
@click.option("--promise", "promises", multiple=True, help="A line of the contract. Repeats.")
@click.option(
    "--contract", default="", metavar="FILE", help="The contract's file [docs/capabilities/NAME.md]."
)
def add(
    name: str, paths: tuple[str, ...], checks: tuple[str, ...], promises: tuple[str, ...], contract: str
) -> None:
    """Add a capability to the config and start its contract.

    \b
      harness capability add billing --path 'src/billing/**' --promise 'Amounts are whole cents.'
    """
    repo = Repo.at()
    file = capabilities.add(repo, name, paths, checks, contract, promises)
    found = capabilities.problems(repo, config.in_work_tree(repo), [name])
    left = [f"To do: {problem.what}. {problem.fix}" for problem in found]
    text = f"Added `{name}`, with its contract in {file}. It judges tasks once it is on the target branch."
    output.show({"name": name, "contract": file, "problems": left}, [text, *left])


@command.command("list")
def list_() -> None:
    """List the capabilities, with their paths and contracts.

    \b
      harness capability list
    """
    found = config.in_work_tree(Repo.at()).capabilities
    lines = [f"{name}  {' '.join(each.paths)}  {each.contract}".rstrip() for name, each in found.items()]
    output.show({"capabilities": found}, lines or "There are none. Try `harness capability propose`.")


@command.command()
@click.argument("names", nargs=-1)
def check(names: tuple[str, ...]) -> None:
    """Check the paths and contracts, and run the checks in the work tree.

    With no name, it takes every capability.

    \b
      harness capability check billing
    """
    repo = Repo.at()
    settings = config.in_work_tree(repo)
    chosen = names or tuple(settings.capabilities)
    if findings := capabilities.findings(repo, settings, chosen, output.progress):
        raise Refusal(findings)
    output.show({"checked": chosen}, f"Sound: {', '.join(chosen)}." if chosen else "There are none to check.")
