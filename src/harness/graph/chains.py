"""Expressions of every grammar as chains (see `facts`)."""

import re
from functools import lru_cache

from tree_sitter import Node

from harness.graph.facts import LITERAL, UNREAD

_PLAIN = re.compile(rb"(?:#|@@?)?[A-Za-z_$\x80-\xff][\w$\x80-\xff]*(?:(?:\.#?|::|->)[\w$\x80-\xff]+)*")
_MAX_STEPS = 12


def _each(kinds: str, shape: str) -> dict[str, str]:
    return dict.fromkeys(kinds.split(), shape)


_SHAPES = {
    **_each("attribute member_expression selector_expression field_expression field_access", "member"),
    **_each("scoped_identifier member_access_expression qualified_identifier scope_resolution", "member"),
    **_each("scoped_type_identifier method_reference member_binding_expression", "member"),
    **_each("call call_expression invocation_expression method_invocation", "call"),
    **_each("new_expression object_creation_expression composite_literal struct_expression", "new"),
    **_each("subscript subscript_expression index_expression array_access", "item"),
    **_each("parenthesized_expression await await_expression non_null_expression try_expression", "inner"),
    **_each("satisfies_expression reference_expression unary_expression generic_function", "inner"),
    **_each("generic_type generic_name template_function template_method template_type", "inner"),
    **_each("string concatenated_string template_string string_literal integer float number", "literal"),
    **_each("list dictionary set tuple array hash regex list_comprehension set_comprehension", "literal"),
    **_each("dictionary_comprehension", "literal"),
}


@lru_cache(8192)
def _plain(text: bytes, ruby: bool) -> str:
    """Most expressions are only names and dots, and need no walk through their nodes."""
    if not _PLAIN.fullmatch(text.rstrip(b"?!") if ruby else text):
        return ""
    chain = (
        text.decode(errors="replace").replace("::", ".").replace("->", ".").replace("self.__class__", "cls")
    )
    return chain.removesuffix("new") + "()" if ruby and chain.endswith(".new") else chain


class Chains:
    def __init__(self, source: bytes, ruby: bool) -> None:
        self.source = source
        self.ruby = ruby
        self.known: dict[int, str] = {}
        """By node: the expressions that are definitions or imported modules."""

    def text(self, node: Node) -> str:
        return self.source[node.start_byte : node.end_byte].decode(errors="replace")

    def of(self, node: Node | None, depth: int = 0) -> str:
        if node is None or depth > _MAX_STEPS:
            return UNREAD
        start, end = node.byte_range
        if end - start < 160 and (text := self.source[start:end])[-1:] != b")":
            if chain := _plain(text, self.ruby):
                return chain
        elif self.source.startswith(b"type(self)", start) and end - start == 10:
            return "cls"
        return self.known.get(node.id) or self._compound(node, depth + 1)

    def member(self, receiver: Node, name: Node | None, depth: int = 0) -> str:
        head, tail = self.of(receiver, depth), self.of(name, depth)
        return head if self.ruby and tail == "new" else f"{head}.{tail}"

    def _compound(self, node: Node, depth: int) -> str:
        field = node.child_by_field_name
        match _SHAPES.get(node.type):
            case "member":
                children = node.children
                return self.member(children[0], children[-1], depth)
            case "call":
                if function := field("function"):
                    called = self.of(function, depth)
                else:
                    receiver, name = field("object") or field("receiver"), field("name") or field("method")
                    called = self.member(receiver, name, depth) if receiver else self.of(name, depth)
                return called if called == "super" else f"{called}.()"
            case "new":
                return self.of(field("constructor") or field("type") or field("name"), depth) + ".()"
            case "item":
                return self.of(node.child(0), depth) + ".[]"
            case "inner" if node.named_child_count:
                return self.of(field("value") or node.named_child(0), depth)
            case "literal":
                return LITERAL
        return UNREAD

    def options(self, node: Node, depth: int = 0) -> list[str]:
        """What an expression may be: `a or b` is either, and a cast is its type."""
        kind = node.type
        if kind in _SHAPES:
            return [LITERAL if _SHAPES[kind] == "literal" else self.of(node)]
        if kind in ("none", "null", "nil", "undefined", "null_literal"):
            return []
        if kind in ("as_expression", "cast_expression", "type_assertion_expression"):
            parts = node.named_children
            cast = self.text(node.child_by_field_name("type") or parts[-1])
            return [self.of(parts[0]) if cast == "const" else f":{cast}"]
        if kind == "conditional_expression" and not node.child_by_field_name("condition"):
            choices = node.named_children[::2]
        elif kind in ("conditional_expression", "ternary_expression"):
            choices = node.named_children[1:]
        elif kind == "boolean_operator" or (
            kind == "binary_expression" and node.children[1].type in ("||", "??")
        ):
            choices = node.named_children
        else:
            return [self.of(node)]
        return [UNREAD] if depth > 3 else [each for part in choices for each in self.options(part, depth + 1)]


def use_paths(tree: str) -> list[tuple[str, str]]:
    """Each name that a Rust `use` binds, with its chain."""
    found = []
    groups: list[list[str]] = [[]]
    for item, mark in re.findall(r"([^{},]*)([{},]|$)", re.sub(r"//.*", "", tree)):
        path, *alias = re.split(r"\s+as\s+", item.strip())
        steps = groups[-1] + [step for step in map(str.strip, path.split("::")) if step not in ("", "self")]
        if mark == "{":
            groups.append(steps)
        elif path and steps:
            found.append((alias[0] if alias else steps[-1], ".".join(steps).removesuffix(".*")))
        if mark == "}" and len(groups) > 1:
            groups.pop()
    return found
