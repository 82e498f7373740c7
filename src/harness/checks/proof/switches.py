"""Writes a numbered call into each statement. It notes that the statement ran, and can mutate it.

So one tree holds every mutant, and no runner needs a coverage tool. The calls are answered by the probes.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from string import Template

from tree_sitter import Node

from harness import assets
from harness.checks.proof import syntax
from harness.checks.proof.statements import Statement
from harness.checks.proof.syntax import Syntax

_CALLS = {
    "python": '__import__("harness_trial").at({})',
    "js": "globalThis.process.harnessAt({})",
    "go": "harnessAt({})",
}
_Wrap = tuple[Node, str, str]


def can_switch(file: Syntax) -> bool:
    return file.family in _CALLS and not file.root.has_error


def rewritten(statements: Mapping[int, Statement]) -> dict[str, bytes]:
    """The new content of each file, and any that must be added."""
    wraps = defaultdict[Syntax, list[_Wrap]](list)
    for number, statement in statements.items():
        file = statement.spot.file
        wraps[file].append(_wrap(statement, _CALLS[file.family].format(number)))
    return {path: data for file, own in wraps.items() for path, data in _files(file, _with_wraps(file, own))}


def _wrap(statement: Statement, call: str) -> _Wrap:
    """A node, and what goes before and after it."""
    file, node = statement.spot.file, statement.spot.node
    is_python, is_js = file.family == "python", file.family == "js"
    if node.type in syntax.BRANCHES and (condition := statement.condition):
        if is_js:  # the condition is in parentheses of its own
            return condition, f"({call} === !", ")"
        return (condition, f" {call} == (not (", "))") if is_python else (condition, f" {call} == !(", ")")
    is_body = bool(node.parent and node.parent.type in syntax.FUNCTIONS)
    if (statement.mutation == "return" or is_body) and (value := statement.value):
        return (
            (value, f" None if {call} else (", ")")
            if is_python
            else (value, f" ({call} ? undefined : (", "))")
        )
    if is_python:
        if syntax.shares_its_line(file, node):
            return node, f"{call}; ", ""
        indent = file.lines[node.start_point[0]][: node.start_point[1]]
        return node, f"if not {call}: " if statement.mutation == "delete" else f"{call}\n{indent}", ""
    if statement.mutation == "delete":
        return (node, f"{{if (!{call}) {{", "}}") if is_js else (node, f"if !{call} {{ ", " }")
    needs_braces = node.parent is not None and node.parent.type not in syntax.BLOCKS
    return (node, f"{{{call}; ", "}") if needs_braces else (node, f"{call}; ", "")


def _with_wraps(file: Syntax, wraps: list[_Wrap]) -> bytes:
    # At one place, what closes goes first, from the inside out; then what opens, from the outside in.
    texts = [(node.start_byte, 1, -node.end_byte, before) for node, before, _ in wraps]
    texts += [(node.end_byte, 0, -node.start_byte, after) for node, _, after in wraps]
    pieces, done = [], 0
    for at, _, _, text in sorted(texts):
        pieces += [file.data[done:at], text.encode()]
        done = at
    return b"".join([*pieces, file.data[done:]])


def _files(file: Syntax, data: bytes) -> Iterator[tuple[str, bytes]]:
    if re.search(r"\.[cm]?tsx?$", file.path):
        data = re.sub(rb"\A(#!.*\n)?", rb"\1// @ts-nocheck\n", data)
    yield file.path, data
    for clause in file.of_type("package_clause"):
        helper = Template(assets.text("probes/trial.go.in")).substitute(package=syntax.text(clause))
        yield file.path.removesuffix(file.path.rpartition("/")[2]) + "harness_trial.go", helper.encode()
