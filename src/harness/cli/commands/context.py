"""`harness context`: what applies to some paths."""

from collections.abc import Iterator

import click
import msgspec

from harness import config, typed_paths
from harness.cli import output
from harness.config import Config
from harness.context import catalogue
from harness.context.contracts import contracts_of
from harness.git.repo import Repo
from harness.globs import covers
from harness.graph import citations
from harness.graph.definitions import Definitions
from harness.graph.index import Index, ask
from harness.graph.paths import folders_above, join
from harness.graph.related import named_for
from harness.wording import some

_LISTED = 12
_LEFT_OUT = "{} more did not fit. Raise --budget to see them."


@click.command("context")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.option("--budget", type=click.IntRange(100), default=4000, show_default=True, help="Bytes at most.")
def command(paths: tuple[str, ...], budget: int) -> None:
    """Print what to know before editing these paths.

    That is the instructions, contracts, documents and memories that apply, then the tests and definitions.

    \b
      harness context src/billing/invoice.py --budget 2000
    """
    repo = Repo.at()
    found = _gather(repo, config.in_work_tree(repo), [typed_paths.relative(repo, p) for p in paths], budget)
    output.show(found, found.text or "Nothing in particular applies.")


class Context(msgspec.Struct):
    text: str
    left_out: int


def _gather(repo: Repo, settings: Config, paths: list[str], budget: int) -> Context:
    sections = ask(repo, lambda index: list(_sections(index, settings, paths)))
    if not sections:
        return Context("", 0)
    sections.insert(0, catalogue.AUTHORITY)
    kept = catalogue.fitting(sections, budget)
    if len(kept) < len(sections):
        kept, room = [], budget - len(_LEFT_OUT) - 3
        for section in sections:  # a long section does not keep out the short ones after it
            kept += (fit := catalogue.fitting([section], room))
            room -= sum(len(each.encode(errors="replace")) + 1 for each in fit)
    left_out = len(sections) - len(kept)
    if left_out:
        kept.append(_LEFT_OUT.format(left_out))
    return Context("\n".join(kept), left_out)


def _sections(index: Index, settings: Config, paths: list[str]) -> Iterator[str]:
    repo, patterns = index.repo, [path or "**" for path in paths]
    inside = index.under(patterns)
    folders = sorted({folder for path in paths for folder in folders_above(f"{path}/")})
    if rules := [file for folder in folders if (repo.path / (file := join(folder, "AGENTS.md"))).is_file()]:
        yield f"Instructions that apply: {', '.join(rules)}"
    contracts = contracts_of(repo, settings)
    yield from (each.text for each in contracts if any(covers(each.paths, p) for p in (*paths, *inside)))
    documents = citations.documents_that_hold(repo, filter(None, paths))
    shown = {*rules, *(each.file for each in contracts)}
    if documents := [path for path in documents if path not in shown]:
        yield f"Documents that mention it: {some(documents, _LISTED)}"
    yield from (entry.line() for entry in catalogue.bearing_on(repo, "", patterns))
    graph = Definitions(index)
    if tests := named_for(index, inside):
        yield f"Tests named for it: {some(tests, _LISTED)}"
    for path in inside[:_LISTED]:
        labels = (graph.label(each) for each in graph.in_file(path) if not graph.definition(each).parent)
        if public := [label for label in dict.fromkeys(labels) if not label.startswith("_")]:
            yield f"{path} defines {some(public, _LISTED)}"
