"""New code that catches any error and carries on as if there had been none."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from harness.checks import proof
from harness.checks.proof import syntax
from harness.checks.proof.source import Spot, source_of
from harness.checks.proof.syntax import Syntax
from harness.done.outcome import Outcome
from harness.done.work import Work

_NOTHING = r"""(None|null|undefined|nil|[Ff]alse|[Tt]rue|-?[\d.]+|""|''|\[\]|\{\}|\(\)|\w+\(\)|[\w.]+)"""
_CARRIES_ON = rf"(pass|\.\.\.|continue|break|next|(return|[\w.]+ =)? ?{_NOTHING}(, {_NOTHING})*|return);?"
_ANY_ERROR = r"\b((Base)?Exception|Throwable|StandardError)\b|\.\.\."
_SILENT_CALL = (
    r"(?s)(contextlib\.)?suppress\((Base)?Exception\)"
    r"|.*\.catch\(\s*(\(\s*_?\w*\s*\)|_\w*) => (\{\s*\}|null|undefined|false|\[\]|\(\{\}\))\s*\)"
)


def check(work: Work) -> Outcome:
    found = list(map(proof.gap_at, source_of(work).added(_swallowed)))
    remedy = "Catch only what you expect, or report the error."
    return proof.demand(work, "swallowed", "New code swallows every error", remedy, found)


def _swallowed(file: Syntax) -> Iterator[Spot]:
    for node in file.of_type("except_clause", "catch_clause", "rescue"):
        body = syntax.field(node, "body") or next((n for n in node.children if n.type == "block"), None)
        opening = file.data[node.start_byte : body.start_byte if body else node.end_byte].decode()
        caught = re.sub(r"(#|//).*", "", opening)
        is_broad = (
            file.family == "js" or re.search(_ANY_ERROR, caught) or not re.search(r"\b[A-Z]|\.\w", caught)
        )
        if is_broad and _carries_on(body, caught):
            yield Spot(file, node, " ".join([caught, *map(syntax.text, syntax.parts(body))]))
    for node in file.of_type("call", "call_expression"):
        code = syntax.text(node)
        if ("suppress(" in code or ".catch(" in code) and re.fullmatch(_SILENT_CALL, code):
            yield Spot(file, syntax.field(node, "arguments") or node)
    for node in file.of_type("if_statement") if file.family == "go" else ():
        failed = re.fullmatch(r"(\w*[eE]rr\w*) != nil", syntax.text(syntax.field(node, "condition")))
        said = " ".join(map(syntax.text, syntax.parts(syntax.field(node, "consequence"))))
        gives_nil = failed and failed[1] not in said and re.fullmatch(r"return (.*, )?nil", said)
        if (failed and not said) or (gives_nil and _gives_an_error(node)):
            yield Spot(file, node)
    for node in file.of_type("match_arm"):
        if re.fullmatch(r"Err\(_\w*\) => (\{\s*\}|\(\)|Ok\(.*\)),?", syntax.text(node)):
            yield Spot(file, node)


def _carries_on(body: Node | None, caught: str) -> bool:
    """A call may report the error, and so may any use of its name."""
    names = set(re.findall(r"\b[a-z]\w*", caught))
    codes = [syntax.text(each) for each in syntax.parts(body)]
    return all(
        re.fullmatch(_CARRIES_ON, code)
        and not re.match(r"raise|throw|retry|[\w.]+\(\)", code)
        and names.isdisjoint(re.findall(r"\w+", code))
        for code in codes
    )


def _gives_an_error(node: Node) -> bool:
    function = syntax.function_of(node)
    return bool(function and re.search(r"\berror\)?$", syntax.text(syntax.field(function, "result"))))
