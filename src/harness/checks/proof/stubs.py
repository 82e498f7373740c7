"""New code that says of itself that it is not done."""

import re
from collections.abc import Iterator
from difflib import get_close_matches

from tree_sitter import Node

from harness.checks import proof
from harness.checks.proof import syntax
from harness.checks.proof.source import Source, Spot, source_of
from harness.checks.proof.syntax import Syntax
from harness.done.outcome import Outcome
from harness.done.work import Work

_ADMITS = (
    r"\b(TODO|FIXME|XXX)\b|(?i:\bnot (yet )?implemented( yet)?\W*$|\bimplement (this|me|later)\b"
    r"|\bin a real (app|impl|system)"
    r"|\b(stub(bed)?|placeholder|fake|dummy|mock|hard-?coded)\b.*\b(for now|until)\b"
    r"|^\W*(stub|placeholder)( implementation)?\W*$)"
)
_IS_TRACKED = r"#\d+|https?://|\b[A-Z]{2,}-\d+"
# Such a note waits for something else, and leaves nothing of this work undone.
_IS_FOR_LATER = (
    r"(?is)(?!.*\b(stub|placeholder|fake|dummy|hard-?cod|implement|for now)).*("
    r"\b(next|future) (major|version|release)|\bv\d|\b(in|after|python|node) \d+\.[\dx]|\bdeprecat|\bupstream"
    r"|(TODO|FIXME|XXX)(\(\w+\))?\W+(remove|drop|delete|rename|refactor|simplify|consider|maybe|could)\b"
    r"|\b(when|once|after)\b.*\b(drop|support|release|require))"
)
_REWORDED = 0.8
_FAILS = ("raise_statement", "throw_statement", "macro_invocation", "call_expression", "call")
_UNFINISHED = (
    r"(?i)(todo|unimplemented)!|(raise|throw|panic)\b.*(not ?(yet )?implemented|unimplemented|\btodo\b)"
)


def check(work: Work) -> Outcome:
    source = source_of(work)
    found = [proof.gap_at(spot) for spot in source.added(_stubs) if not _is_reworded(spot, source)]
    return proof.demand(work, "stub", "New code is marked as unfinished", "Finish it.", found)


def _is_reworded(spot: Spot, source: Source) -> bool:
    old = source.before.get(spot.file.path)
    gone = (each.gist for each in (_stubs(old) if old else ()) if each.gist.encode() not in spot.file.data)
    return bool(get_close_matches(spot.gist, list(gone), cutoff=_REWORDED))


def _stubs(file: Syntax) -> Iterator[Spot]:
    for comment in file.comments:
        said = syntax.text(comment)
        if re.search(_ADMITS, said) and not (re.search(_IS_TRACKED, said) or re.match(_IS_FOR_LATER, said)):
            yield Spot(file, comment)
    for node in file.of_type(*_FAILS):
        if re.match(_UNFINISHED, syntax.text(node)) and not _is_for_subclasses(node):
            yield Spot(file, node)


def _is_for_subclasses(node: Node) -> bool:
    """Whether a "not implemented" declares a base class's method, or turns down an unsupported input."""
    if re.search(r"(?i)\b(yet|todo|later)\b|!", syntax.text(node).partition("(")[0] + _message(node)):
        return False
    function = syntax.function_of(node)
    body = syntax.parts(syntax.field(function, "body")) if function else []
    if (
        not body
        or body[-1].end_point[0] != node.end_point[0]
        or body[-1].start_point[0] != node.start_point[0]
    ):
        return True
    holder = next((each for each in syntax.around(node) if each.type in syntax.CLASSES and each.parent), None)
    bases = syntax.text(syntax.field(holder, "superclasses", "superclass")) if holder else ""
    return len(body) > 2 or (
        holder is not None and (not bases or bool(re.search("ABC|Protocol|Generic", bases)))
    )


def _message(node: Node) -> str:
    return syntax.text(node).partition("(")[2].replace("!", "")
