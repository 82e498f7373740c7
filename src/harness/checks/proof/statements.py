"""The new statements of a change, each with the one mutation that shows whether a test cares about it.

A switch is a numbered call written into a statement. It notes that the statement ran, and can mutate it. So
one tree holds every mutant, and no runner needs a coverage tool. The probes answer the calls.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from string import Template
from typing import Literal, NamedTuple

from tree_sitter import Node

from harness import assets
from harness.checks.proof import syntax
from harness.checks.proof.source import Source, Spot
from harness.checks.proof.syntax import Syntax

Mutation = Literal["", "delete", "negate", "return"]

_IDLE = re.compile(
    r"pass_|import|global|nonlocal|empty|fallthrough|label|function|decorated|class|type_(?!switch)|interface"
    r"|comment|ERROR"
)
_JS_HOLDERS = ("if_statement", "else_clause", "for_statement", "for_in_statement", "while_statement")
_LOGS = (
    r"(await )?((self|this|cls)\.)?(\w+\.)?_*"
    r"(log(ger|ging)?|LOG(GER)?|s?log|console|warnings|debug|trace)\b(\(|\.(?!append|push|add|extend|write))"
    r"|[\w.]*\.(debug|trace)\("
)
_NEVER_RUNS = (
    r"(raise|throw|panic)\b.*(?i:NotImplemented|AssertionError|unreachable)|assert\b|assert_?[nN]ever"
)
_ELSEWHERE = (
    r"sys\.platform|os\.name|platform\.|\b_?(IS_)?WIN(DOWS)?\b|(?i:\bis_?(win|mac|darwin))|version_info"
    r"|\bPY_?\d|PYPY|TYPE_CHECKING|process\.platform|runtime\.GOOS|NODE_ENV|__DEV__|__debug__"
    r"|\bImportError|ModuleNotFoundError|pragma:? no cover|(istanbul|[cv]8) ignore|\berr != nil"
)
_OTHER_PLATFORM = r"(?i)[/_.-]_?(win(dows|32)?|darwin|macos|plan9|\w*bsd|wasm)\w*\.\w+$"
_AS_GOOD_AS_NOTHING = r"""None|null|undefined|void 0|[Ff]alse|NotImplemented|0|""|''|\(\)|\[\]|\{\}"""
# Without these the code mostly does the same: a reset, a cast, letting go of a resource, and a cache.
_SELDOM_SEEN = (
    rf"[\w.#]+\s*(:[^=]+)?= ({_AS_GOOD_AS_NOTHING});?$"
    r"|(?s:(?P<name>\w+) = (\w+\.)?cast\(.*, (?P=name)\)$)"
    r"|(await )?[\w.#?]+\.(flush|a?close|Close|unref)\(\)|del \w+$|os\.fsync\("
    r"|(if \(?(not |!)?)?[\w.#]*(?i:cache|memo(?!r))"
)
_THROWS = ("raise_statement", "throw_statement")

_CALLS = {
    "python": '__import__("harness_trial").at({})',
    "js": "globalThis.process.harnessAt({})",
    "go": "harnessAt({})",
}
_Wrap = tuple[Node, str, str]


class Statement(NamedTuple):
    spot: Spot
    mutation: Mutation
    function: Node
    """The nearest that holds it."""

    @property
    def condition(self) -> Node | None:
        return syntax.field(self.spot.node, "condition")

    @property
    def value(self) -> Node | None:
        """What it returns."""
        node = self.spot.node
        given = [each for each in node.named_children if "comment" not in each.type]
        return next(iter(given), None) if node.type == "return_statement" else node


def new_in(source: Source) -> list[Statement]:
    spots = (spot for spot in source.added(_every) if not _teaches_nothing(spot))
    return [Statement(spot, _mutation(spot), f) for spot in spots if (f := syntax.function_of(spot.node))]


def first_of(file: Syntax, function: Node) -> Statement | None:
    """The first statement of a function, which shows whether it was called at all."""
    body = syntax.field(function, "body")
    first = next((each for each in syntax.parts(body) if _is_statement(file, each)), None)
    return Statement(Spot(file, first), "", function) if first else None


def within(file: Syntax, function: Node) -> Iterator[Spot]:
    return _among(file, syntax.within(function))


def _every(file: Syntax) -> Iterator[Spot]:
    return _among(file, file.nodes)


def _among(file: Syntax, nodes: Iterable[Node]) -> Iterator[Spot]:
    return (Spot(file, node, _own_text(file, node)) for node in nodes if _is_statement(file, node))


def _is_statement(file: Syntax, node: Node) -> bool:
    if not (parent := node.parent) or node.type in syntax.BLOCKS or _IDLE.match(node.type):
        return False
    if parent.type in syntax.FUNCTIONS:  # the body of a function without braces
        return node == syntax.field(parent, "body") and node.type not in syntax.FUNCTIONS
    if node.type in syntax.BRANCHES:
        return True
    if file.family in ("python", "js", "go") and not node.type.endswith(("statement", "declaration")):
        return False
    does_nothing = node.type == "expression_statement" and all(
        each.type in ("string", "ellipsis", "comment") for each in node.named_children
    )
    return not does_nothing and (
        parent.type in syntax.BLOCKS or (file.family == "js" and parent.type in _JS_HOLDERS)
    )


def _own_text(file: Syntax, node: Node) -> str:
    """A statement's text without the statements in it, and without the wording of an error."""
    if node.type in _THROWS:
        return syntax.text(node).partition("(")[0]
    end = syntax.field(node, "consequence") or next(
        (n for n in syntax.within(node) if n.type in syntax.BLOCKS), None
    )
    # In Python, a comment that opens a block stands before it.
    while end and end.prev_sibling and "comment" in end.prev_sibling.type:
        end = end.prev_sibling
    return file.data[node.start_byte : end.start_byte if end else node.end_byte].decode()


def _teaches_nothing(spot: Spot) -> bool:
    """Logging, what is meant never to run, and what runs only on another platform or version."""
    file, node = spot.file, spot.node
    if re.match(f"{_LOGS}|{_NEVER_RUNS}", syntax.text(node)) or re.search(_OTHER_PLATFORM, f"/{file.path}"):
        return True
    if spot.gist.startswith("yield") and _only_makes_a_generator(spot):
        return True
    if syntax.place_of(node).endswith(("__repr__", "__del__")):
        return True
    openings = (file.lines[each.start_point[0]] for each in (node, *syntax.around(node)) if each.parent)
    return any(re.search(_ELSEWHERE, line) for line in (spot.gist.partition("\n")[0], *openings))


def _only_makes_a_generator(spot: Spot) -> bool:
    """Whether a `yield` gives nothing, and is there only to make its function a generator."""
    earlier = spot.node.prev_named_sibling
    return spot.gist in ("yield from ()", "yield from []") or bool(
        earlier and earlier.type == "return_statement"
    )


def _mutation(spot: Spot) -> Mutation:
    file, node, code = spot.file, spot.node, spot.gist
    if re.match(_SELDOM_SEEN, code):
        return ""
    if node.type in syntax.BRANCHES:
        then = list(map(syntax.text, syntax.parts(syntax.field(node, "consequence"))))
        only_logs = all(re.match(_LOGS, each) for each in then) and not syntax.field(node, "alternative")
        return "" if only_logs else "negate"
    if node.type == "return_statement" or (node.parent and node.parent.type in syntax.FUNCTIONS):
        value = code.removeprefix("return").strip(" ;\n")
        if file.family == "go" or re.fullmatch(_AS_GOOD_AS_NOTHING, value):
            return ""
        return "return" if value else ""
    if file.family == "python" and syntax.shares_its_line(file, node):  # no switch can go before it
        return ""
    if file.family == "python" and code == "yield":  # without it the function would be of another kind
        return ""
    if node.type in (*_THROWS, "assignment_statement", "inc_statement"):
        return "delete"
    # Without the first value of a variable, any test would fail.
    named = re.match(r"(\w+)\s*(:[^=]+)?=(?!=)", code) if file.family == "python" else None
    function = syntax.function_of(node)
    earlier = file.data[function.start_byte : node.start_byte].decode() if function else ""
    if re.match(r"(super|panic)\(", code) and file.family != "python":
        return ""
    if named and not re.search(rf"\b{named[1]}\b", earlier):
        return ""
    return "delete" if node.type == "expression_statement" else ""


def can_switch(file: Syntax) -> bool:
    return file.family in _CALLS and not file.root.has_error


def with_switches(statements: Mapping[int, Statement]) -> dict[str, bytes]:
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
