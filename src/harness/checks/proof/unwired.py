"""New code that nothing but tests can reach: a private function with no caller, or an ignored parameter."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from harness.checks import proof
from harness.checks.proof import syntax
from harness.checks.proof.source import Spot, source_of
from harness.checks.proof.syntax import Syntax
from harness.done.outcome import Outcome
from harness.done.work import Work
from harness.git import listing

_TAKES_ALL = r"\b(locals\(\)|arguments\b)"


def check(work: Work) -> Outcome:
    source, asked_for = source_of(work), set(re.findall(r"\w+", work.contract_text))
    ignored = [spot for spot in source.added(_ignored_parameters) if spot.what in asked_for]
    uncalled = [spot for spot in source.added(_private_functions) if not _is_named_elsewhere(work, spot)]
    found = [proof.gap_at(spot, f"The parameter {spot.what} is never read.") for spot in ignored]
    found += (proof.gap_at(spot, f"No source calls {spot.what}.") for spot in uncalled)
    return proof.demand(work, "unwired", "New code is not wired in", "Use it, or remove it.", found)


def _plain_functions(file: Syntax) -> Iterator[Node]:
    """A framework may call one that has a decorator, and a base class one of its heirs' methods."""
    for node in file.of_type(*syntax.FUNCTIONS):
        holders = (each for each in syntax.around(node) if each.type in syntax.CLASSES and each.parent)
        headers = (syntax.text(each).partition("\n")[0] for each in holders)
        inherits = any(re.search(r"\((?!object\))\w|\b(extends|implements)\b", each) for each in headers)
        if not inherits and not (node.parent and node.parent.type == "decorated_definition"):
            yield node


def _private_functions(file: Syntax) -> Iterator[Spot]:
    for node in _plain_functions(file):
        name = syntax.text(syntax.field(node, "name"))
        if file.family == "go":
            is_private = node.type == "function_declaration" and bool(
                re.match(r"(?!(main|init)$)[a-z]", name)
            )
        else:
            is_private = name.startswith(("_", "#")) and not name.endswith("_")
        if is_private:
            yield Spot(file, node, name)


def _is_named_elsewhere(work: Work, spot: Spot) -> bool:
    name = spot.what.removeprefix("#")
    if len(re.findall(rf"\b{re.escape(name)}\b", spot.file.data.decode())) > 1:
        return True
    # A name may be put together, as in `getattr(self, f"_on_{event}")`.
    if re.search(rf"""["']{re.escape(name[: name.find("_", 1) + 1] or name)}""", spot.file.data.decode()):
        return True
    naming = listing.with_words(work.repo, [name], work.tested.tree)
    return any(path != spot.file.path and not work.roles.is_test(path) for path in naming)


def _ignored_parameters(file: Syntax) -> Iterator[Spot]:
    for node in _plain_functions(file) if file.family in ("python", "js") else ():
        body, parameters = syntax.field(node, "body"), syntax.field(node, "parameters")
        is_callback = not syntax.field(node, "name")
        if not (body and parameters) or is_callback or re.search(_TAKES_ALL, syntax.text(body)):
            continue
        read = {syntax.text(each) for each in syntax.within(body) if "identifier" in each.type}
        for each in parameters.named_children if read - {"NotImplementedError"} else ():
            name = re.match(r"([A-Za-z]\w*)\s*($|[?:=])", syntax.text(each))
            if name and name[1] not in (*read, "self", "cls", "this"):
                yield Spot(file, each, name[1])
