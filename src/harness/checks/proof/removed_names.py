"""A public name that is gone, although the spec does not speak of it."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from harness.checks import proof
from harness.checks.proof import Gap, syntax
from harness.checks.proof.source import Source, source_of
from harness.checks.proof.syntax import Syntax
from harness.done.outcome import Outcome
from harness.done.work import Work
from harness.git import listing
from harness.wording import some

_EXPORTING = r"\bexports?(\s*=?\s*\{[^}]*|\.|\s*=\s*| default )"
_PRIVATE_FILE = r"(^|/)(_(?!_init__)|internal/|private/|cmd/)"
_ENTRY_FILE = r"(^|/)(__init__|index|lib|mod|api)\.\w+$|\.(h|hpp|d\.ts|pyi)$"


def check(work: Work) -> Outcome:
    source = source_of(work)
    spoken_of = set(re.findall(r"\w+", work.contract_text.lower()))
    defined = {name for file in source.edited_after for name in _public_names(file)}
    found = {
        name: Gap(f"{file.path}:{name}", f"{name} in {file.path}")
        for file in source.edited_before
        if not re.search(_PRIVATE_FILE, file.path)
        and (file.path in source.after or _stem(file.path) not in _goal_words(work))
        for name in _public_names(file)
        if name not in defined and name.lower() not in spoken_of
    }
    if not source.new_words.isdisjoint(found):  # it may live on as an import or an alias
        kept = {syntax.text(node) for file in source.after.values() for node in _identifiers(file)}
        kept |= {name for name in found if f"_{name}" in kept and name in source.new_words}
        found = {name: gap for name, gap in found.items() if name not in kept}
    found = {name: gap for name, gap in found.items() if not _was_a_helper(work, source, name)}
    if found and not work.contract:
        return Outcome(notices=[f"Public names that are gone: {some(list(found), 8)}."])
    problem = "Public names are gone that the spec does not mention"
    return proof.demand(work, "removed", problem, "Others may use them, so keep them.", list(found.values()))


def _was_a_helper(work: Work, source: Source, name: str) -> bool:
    """The source called it, and no document, test or entry file of a package named it."""
    old = "\n".join(file.data.decode() for file in source.before.values())
    if len(re.findall(rf"\b{name}\(", old)) < 2 or re.search(rf"""["']{name}["']""", old):  # as in `__all__`
        return False
    naming = listing.with_words(work.repo, [name], work.tested.base)
    return all(work.is_code(path) and not re.search(_ENTRY_FILE, path) for path in naming)


def _stem(path: str) -> str:
    return path.rpartition("/")[2].partition(".")[0].lower()


def _goal_words(work: Work) -> list[str]:
    return re.findall(r"[\w-]+", work.contract.goal.lower()) if work.contract else []


def _identifiers(file: Syntax) -> Iterator[Node]:
    return (node for node in file.nodes if "identifier" in node.type or node.type == "constant")


def _public_names(file: Syntax) -> Iterator[str]:
    for node in file.of_type(*syntax.FUNCTIONS, *syntax.CLASSES, "variable_declarator"):
        name = syntax.name_of(node)
        holders = [each for each in syntax.around(node) if each.type in syntax.CLASSES and each.parent]
        is_outermost = name.isidentifier() and not syntax.function_of(node)
        if is_outermost and all(_is_public(file, each, syntax.name_of(each)) for each in (node, *holders)):
            yield name


def _is_public(file: Syntax, node: Node, name: str) -> bool:
    opening = syntax.text(node).partition(name)[0] if name else ""
    if name.startswith("_") or re.search(r"\b(private|protected)\b", opening):
        return False
    if file.family == "js":
        exported = any(each.type == "export_statement" for each in syntax.around(node))
        return exported or bool(re.search(rf"{_EXPORTING}\b{re.escape(name)}\b", file.data.decode()))
    if file.family == "go":
        return name[0].isupper() and not re.search(r"(?m)^package main\b", file.data.decode())
    if file.family == "c":
        return "static" not in opening
    if file.family == "ruby":
        return not any(line.strip() == "private" for line in file.lines[: node.start_point[0]])
    return file.family == "python" or bool(re.search(r"\b(pub |public\b)", opening))
