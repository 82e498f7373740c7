"""`harness capability`: parts of the repository with a contract and checks of their own."""

import shlex

import click

from harness import config, process
from harness.cli import output
from harness.context import architecture, capabilities
from harness.errors import UsageError, did_you_mean
from harness.gates import logs
from harness.gates.finding import Finding, Refusal
from harness.git import Repo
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
@output.json_option
def propose() -> None:
    """Suggest capabilities from the folders and their imports. It writes nothing."""
    repo = Repo.at()
    existing = config.in_work_tree(repo).capabilities if repo.opted_in else {}
    parts = ask(repo, lambda index: architecture.parts(index, architecture.proposed(index, existing)))
    lines = [
        shlex.join(["harness", "capability", "add", part.name, "--path", *part.paths])
        + f"  # {part.files} files"
        + f"; uses {', '.join(part.uses)}" * bool(part.uses)
        for part in parts
    ]
    output.show({"proposals": parts}, lines or "No folder of code is without a capability.")


@command.command()
@click.argument("name")
@click.option("--path", "paths", multiple=True, required=True, help="A pattern from the root. Repeat it.")
@click.option("--check", "checks", multiple=True, help="A command that a change here must pass.")
@click.option("--promise", "promises", multiple=True, help="A line of the contract.")
@click.option("--contract", default="", help="The contract's file [docs/capabilities/NAME.md].")
@output.json_option
def add(
    name: str, paths: tuple[str, ...], checks: tuple[str, ...], promises: tuple[str, ...], contract: str
) -> None:
    """Add a capability to the config and start its contract."""
    repo = Repo.at()
    file = capabilities.add(repo, name, paths, checks, contract, promises)
    found = capabilities.problems(repo, config.in_work_tree(repo), [name])
    left = [f"To do: {problem}. Edit {where}." for _, problem, where in found]
    text = f"Added `{name}`, with its contract in {file}. It judges tasks once it is on the target branch."
    output.show({"name": name, "contract": file, "problems": left}, [text, *left])


@command.command("list")
@output.json_option
def list_() -> None:
    """List the capabilities."""
    found = config.in_work_tree(Repo.at()).capabilities
    lines = [f"{name}  {' '.join(each.paths)}  {each.contract}".rstrip() for name, each in found.items()]
    output.show({"capabilities": found}, lines or "There are none. Try `harness capability propose`.")


@command.command()
@click.argument("names", nargs=-1)
@output.json_option
def check(names: tuple[str, ...]) -> None:
    """See that paths and contracts are sound, and run the checks in the work tree."""
    repo = Repo.at()
    settings = config.in_work_tree(repo)
    for unknown in set(names) - set(settings.capabilities):
        advice = did_you_mean(unknown, list(settings.capabilities))
        raise UsageError(f"There is no capability `{unknown}`. {advice}", "harness capability list")
    chosen = names or tuple(settings.capabilities)
    failures = [
        (name, problem, f"Edit {file}.", "")
        for name, problem, file in capabilities.problems(repo, settings, chosen)
    ]
    for name in chosen:
        for line in settings.capabilities[name].checks:
            output.progress(f"{name}: {line}")
            log, seconds = logs.path(repo, "capability"), settings.limits.gate_seconds
            ended = process.run(line, repo.path, log, seconds=seconds)
            if not ended.ok:
                detail = logs.failing_part(logs.read(log, repo.path))
                failures.append((name, f"`{line}` {logs.ending(ended)}", f"Make `{line}` pass.", detail))
    if failures:
        raise Refusal([_finding(*failure) for failure in failures])
    output.show({"checked": chosen}, f"Sound: {', '.join(chosen)}." if chosen else "There are none to check.")


def _finding(name: str, problem: str, fix: str, detail: str) -> Finding:
    return Finding(
        id=f"capability:{name}",
        guard="capability",
        reason=f"{name}: {problem}.",
        fix=fix,
        failure_class="check",
        actor="agent",
        detail=detail,
    )
