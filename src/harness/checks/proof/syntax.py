"""What the grammars call a function, a block and a condition, and a file parsed by them."""

import copy
import re
from collections.abc import Iterator
from functools import cached_property

from tree_sitter import Node, Parser

from harness.graph import languages

FUNCTIONS = frozenset(
    [
        "function_definition",
        "function_declaration",
        "function_expression",
        "generator_function",
        "arrow_function",
        "generator_function_declaration",
        "method_definition",
        "method_declaration",
        "func_literal",
        "function_item",
        "constructor_declaration",
        "method",
        "singleton_method",
    ]
)
CLASSES = frozenset(
    [
        "class_definition",
        "class_declaration",
        "abstract_class_declaration",
        "interface_declaration",
        "class",
        "module",
        "enum_declaration",
        "type_spec",
        "type_alias_declaration",
        "struct_item",
        "enum_item",
        "trait_item",
    ]
)
BLOCKS = frozenset(
    [
        "block",
        "statement_block",
        "statement_list",
        "compound_statement",
        "body_statement",
        "then",
        "else",
        "switch_case",
        "switch_default",
        "expression_case",
        "default_case",
        "type_case",
        "communication_case",
    ]
)
BRANCHES = frozenset(["if_statement", "elif_clause", "if_expression", "if", "elsif", "if_modifier"])


class Syntax:
    def __init__(self, path: str, text: str, language: languages.Language) -> None:
        self.path, self.family, self.data = path, language.family, text.encode()
        self.root = Parser(languages.grammar_of(language)).parse(self.data).root_node

    @cached_property
    def lines(self) -> list[str]:
        return self.data.decode().split("\n")

    @cached_property
    def nodes(self) -> list[Node]:
        return list(within(self.root))

    def without(self, other: "Syntax | None") -> "Syntax":
        """The same file, less the functions that the other has too. In a large file that is nearly all."""
        view = copy.copy(self)
        vars(view).pop("comments", None)
        common = {node.text for node in _outermost(other.root) if node.type in FUNCTIONS} if other else set()
        kept = (
            each for each in _outermost(self.root) if each.type not in FUNCTIONS or each.text not in common
        )
        view.nodes = [each for node in kept for each in (within(node) if node.type in FUNCTIONS else [node])]
        return view

    def of_type(self, *types: str) -> list[Node]:
        return [node for node in self.nodes if node.type in types]

    @cached_property
    def comments(self) -> list[Node]:
        return self.of_type("comment", "line_comment", "block_comment")


def parsed(path: str, text: str) -> Syntax | None:
    language = languages.language_of(path)
    return Syntax(path, text, language) if language else None


def within(root: Node) -> Iterator[Node]:
    """The named nodes in the order of the text, beginning with this one."""
    pending = [root]
    while pending:
        yield (node := pending.pop())
        pending += reversed(node.named_children)


def _outermost(root: Node) -> Iterator[Node]:
    """The nodes that `within` gives, but for those inside a function."""
    pending = [root]
    while pending:
        yield (node := pending.pop())
        pending += () if node.type in FUNCTIONS else reversed(node.named_children)


def around(node: Node) -> Iterator[Node]:
    while node.parent:
        yield (node := node.parent)


def text(node: Node | None) -> str:
    return (node.text or b"").decode() if node else ""


def field(node: Node, *names: str) -> Node | None:
    return next(filter(None, map(node.child_by_field_name, names)), None)


def line_of(node: Node) -> int:
    return node.start_point[0] + 1


def gist(code: str) -> str:
    """The same for code that a formatter has rewritten."""
    return re.sub(r"""[\s;,()\\'"]""", "", code)


def parts(node: Node | None) -> list[Node]:
    """The statements of a block, comments aside. Anything else stands for itself."""
    if node is None or node.type not in BLOCKS:
        return [node] if node else []
    inner = (each for each in node.named_children if "comment" not in each.type)
    return [part for each in inner for part in (parts(each) if each.type == "statement_list" else [each])]


def shares_its_line(file: Syntax, node: Node) -> bool:
    before = file.lines[node.start_point[0]].encode()[: node.start_point[1]]
    return bool(before.strip()) or (node.next_sibling is not None and node.next_sibling.type == ";")


def function_of(node: Node) -> Node | None:
    return next((each for each in around(node) if each.type in FUNCTIONS), None)


def name_of(node: Node) -> str:
    """A function without a name has that of whatever it is assigned to."""
    while inner := field(node, "declarator"):  # C
        node = inner
    own = field(node, "name") or (node if node.type.endswith("identifier") else None)
    holder = field(node.parent, "name", "key", "left") if node.parent and node.type in FUNCTIONS else None
    return text(own or holder)


def place_of(node: Node) -> str:
    """The names of the classes and functions that hold it, with dots."""
    holders = (each for each in around(node) if each.type in FUNCTIONS or each.type in CLASSES)
    return ".".join(filter(None, map(name_of, reversed(list(holders)))))
