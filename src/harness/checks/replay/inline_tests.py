"""Tests that live inside source files: doctests, Rust's test modules and vitest's in-source blocks."""

import re
from collections.abc import Iterator
from importlib import import_module

import msgspec
from tree_sitter import Language, Node, Parser

_RUST_TEST = rb"#\[(cfg\((all\()?test\b|(\w+::)?test\b)"
_VITEST = rb"import\.meta\.vitest"
# By suffix: what every file with tests in it holds, so that the others need no parsing.
_SIGNS = {
    "py": rb">>> ",
    "rs": _RUST_TEST + rb"|//[/!] ?```",
    **dict.fromkeys(("js", "mjs", "ts", "mts"), _VITEST),
}


class _Slot(msgspec.Struct, frozen=True):
    """Where a file holds tests, or could: a definition's documentation, or a block."""

    owner: str
    """The definition that it belongs to, by which two versions of a file are matched."""
    start: int
    end: int
    block: bool = False
    units: tuple[bytes, ...] = ()
    """The tests in it and what they call, free of layout."""


def may_hold_tests(path: str) -> bool:
    return path.rpartition(".")[2] in _SIGNS


def units(path: str, text: bytes) -> set[bytes]:
    """The tests in a file, each as its text without layout."""
    if not may_hold_tests(path) or not re.search(_SIGNS[path.rpartition(".")[2]], text):
        return set()
    return {unit for slot in _slots(path, text) for unit in slot.units}


def stands_alone(unit: bytes) -> bool:
    """Whether adding it cannot affect the tests beside it, as a helper or a line of a doctest can."""
    return bool(re.match(rb"#\[(\w+::)?test\b|```", unit))


def restore(path: str, old: bytes, new: bytes) -> bytes:
    """The code of `new` with the tests of `old`."""
    wanted = [slot for slot in _slots(path, old) if slot.units]
    blocks: dict[str, bytes] = {}
    for slot in wanted:
        if slot.block:
            blocks[slot.owner] = blocks.get(slot.owner, b"") + old[slot.start : slot.end] + b"\n"
    documents = {slot.owner: slot for slot in wanted if not slot.block}
    pieces, at = [], 0
    for slot in sorted(_slots(path, new), key=lambda slot: (slot.start, slot.end)):
        if slot.block:
            text = blocks.pop(slot.owner, b"")
        elif earlier := documents.pop(slot.owner, None):
            text = old[earlier.start : earlier.end]
            if slot.start == slot.end:  # it was removed, so the line after it needs its indent again
                text += b"\n" + new[new.rfind(b"\n", 0, slot.start) + 1 : slot.start]
        else:
            continue
        pieces += [new[at : slot.start], text]
        at = slot.end
    return b"".join([*pieces, new[at:], b"\n", blocks.get("", b"")]).rstrip() + b"\n"


def _slots(path: str, text: bytes) -> list[_Slot]:
    suffix = path.rpartition(".")[2]
    name, find = {"py": ("python", _python), "rs": ("rust", _rust)}.get(suffix, ("typescript", _vitest))
    module = import_module(f"tree_sitter_{name}")
    grammar = module.language_typescript() if name == "typescript" else module.language()
    return list(find(Parser(Language(grammar)).parse(text).root_node, text, ""))


def _text(node: Node | None) -> bytes:
    return (node and node.text) or b""


def _plain(text: bytes) -> bytes:
    """The text without white space and trailing commas, which formatters change."""
    return re.sub(rb",(?=[)\]}])", b"", b"".join(text.split()))


def _python(body: Node, text: bytes, owner: str) -> Iterator[_Slot]:
    statements = [node for node in body.named_children if node.type != "comment"]
    if not statements:
        return
    first = statements[0]
    if first.type == "expression_statement" and first.children[0].type == "string":
        examples = re.findall(rb"(?s)>>> .*?(?=\n\s*\n|\s*[\"']{3}|\Z)", _text(first))
        yield _Slot(owner, first.start_byte, first.end_byte, units=tuple(map(_plain, examples)))
    elif not text[text.rfind(b"\n", 0, first.start_byte) + 1 : first.start_byte].strip():
        yield _Slot(owner, first.start_byte, first.start_byte)
    for statement in statements:
        definition = statement.child_by_field_name("definition") or statement
        name, inner = definition.child_by_field_name("name"), definition.child_by_field_name("body")
        if name and inner:
            yield from _python(inner, text, f"{owner}.{_text(name).decode(errors='replace')}")


def _rust_items(body: Node) -> Iterator[tuple[list[Node], Node]]:
    """Each item with the attributes and comments before it."""
    before: list[Node] = []
    for node in body.named_children:
        if node.type in ("attribute_item", "line_comment", "block_comment"):
            before.append(node)
        else:
            yield before, node
            before = []


def _rust_units(before: list[Node], item: Node) -> Iterator[bytes]:
    if item.type == "mod_item" and (body := item.child_by_field_name("body")):
        for inner in _rust_items(body):
            yield from _rust_units(*inner)
    elif item.type != "use_declaration":
        yield _plain(b"".join(_text(node) for node in [*before, item] if "comment" not in node.type))


def _rust_document(owner: str, comments: list[Node], at: int) -> _Slot:
    examples = re.findall(rb"(?s)```.*?```", b"".join(_text(node)[3:] for node in comments))
    start, end = (comments[0].start_byte, comments[-1].end_byte) if comments else (at, at)
    return _Slot(owner, start, end, units=tuple(map(_plain, examples)))


def _rust(body: Node, text: bytes, owner: str) -> Iterator[_Slot]:
    if not owner:
        yield _rust_document("//!", [n for n in body.named_children if _text(n).startswith(b"//!")], 0)
    for before, item in _rust_items(body):
        before = [node for node in before if not _text(node).startswith(b"//!")]
        attributes = [node for node in before if node.type == "attribute_item"]
        if any(re.match(_RUST_TEST, _text(node)) for node in attributes):
            tests = tuple(_rust_units(before, item)) or (b"use",)  # an import for tests must come back too
            yield _Slot(owner, before[0].start_byte, item.end_byte, block=True, units=tests)
            continue
        names = b" ".join(_text(item.child_by_field_name(field)) for field in ("name", "trait", "type"))
        name = f"{owner}::{names.decode(errors='replace')}"
        comments = [node for node in before if _text(node).startswith(b"///")]
        yield _rust_document(name, comments, [*attributes, item][0].start_byte)
        inner = item.child_by_field_name("body")
        if inner and item.type in ("mod_item", "impl_item", "trait_item"):
            yield from _rust(inner, text, name)


def _vitest(body: Node, text: bytes, owner: str) -> Iterator[_Slot]:
    for node in body.named_children:
        if node.type == "if_statement" and re.search(_VITEST, _text(node.child_by_field_name("condition"))):
            inner = node.child_by_field_name("consequence") or node
            units = tuple(_plain(_text(each)) for each in inner.named_children)
            yield _Slot(owner, node.start_byte, node.end_byte, block=True, units=units)
