"""Which tests of a Python suite an edit of that suite can concern. In doubt it is all of them."""

import ast
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator

from harness.ecosystems.python.test_map import UNREADABLE, Function, Module

_FOR_ALL = ""  # the name under which statements go that may act on every test
_MUTATES = r"set\w*|update|append|extend|insert|add|register\w*|clear|pop|remove|reload|putenv|chdir"


def altered_tests(old: str, new: str) -> set[str] | None:
    """The old tests that are changed or gone, or that use something which is. None for all of them."""
    altered = _altered(old, new, lambda name, code: _is_test(name))
    return None if altered is None else {name.rpartition(".")[2] for name in altered if _is_test(name)}


def altered_fixtures(old: str, new: str) -> set[str] | None:
    """Likewise for the names in a conftest.py."""
    return _altered(
        old, new, lambda name, code: "fixture" in code.partition("def ")[0] and "name=" not in code
    )


def _altered(old: str, new: str, is_asked_for: Callable[[str, str], bool]) -> set[str] | None:
    try:
        (before, used), (after, used_now) = _definitions(old), _definitions(new)
    except UNREADABLE:
        return None
    users = defaultdict[str, set[str]](set)
    for name, mentioned in (*used.items(), *used_now.items()):
        for each in mentioned - {name}:
            users[each].add(name)
    altered = [name for name in before | after if before.get(name) != after.get(name)]
    for name in altered:
        code = before.get(name, "") + after.get(name, "")
        # What nothing names is found by the runner, as `pytestmark` and `setup_module` are.
        if not (users[name] or is_asked_for(name, code)) or "autouse" in code:
            return None
        altered += users[name].difference(altered)
    return {name for name in altered if name in before}


def may_leak(old: str, new: str) -> bool:
    """Whether the edit adds a way to alter what the tests of other suites see, as they share a process."""
    try:
        return bool(Counter(_lasting_effects(new)) - Counter(_lasting_effects(old)))
    except UNREADABLE:
        return True


def _lasting_effects(text: str) -> Iterator[str]:
    module = ast.parse(text)
    nodes = list(ast.walk(module))
    imported = {(each.asname or each.name).partition(".")[0] for each in nodes if isinstance(each, ast.alias)}

    def is_shared(node: ast.AST) -> bool:
        return re.split(r"[.\[]", ast.unparse(node))[0] in imported

    for node in nodes:
        if isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load):
            lasts = is_shared(node)
        elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
            called = ast.unparse(node.value.func)
            verb = called.rpartition(".")[2]
            lasts = (
                (node in module.body and not called.startswith("pytest."))
                or (
                    bool(re.fullmatch(_MUTATES, verb)) and (is_shared(node.value.func) or called == "setattr")
                )
                or (verb in ("start", "__enter__") and "patch" in text)
            )
        else:
            lasts = isinstance(node, ast.keyword) and ast.unparse(node) in (
                "scope='session'",
                "scope='package'",
            )
        if lasts:
            yield ast.dump(node)


def _is_test(name: str) -> bool:
    return name.rpartition(".")[2].startswith("test")


def _definitions(text: str) -> tuple[dict[str, str], dict[str, set[str]]]:
    """The code of each name that a suite defines, and the words in it. A method also uses its class."""
    code = defaultdict[str, str](str)
    for name, part in _named(Module(text)):
        code[name] += part + "\n"
    return code, {name: {*re.findall(r"\w+", part), name.partition(".")[0]} for name, part in code.items()}


def _named(module: Module) -> Iterator[tuple[str, str]]:
    for node in module.tree.body:
        if isinstance(node, Function):
            yield node.name, module.text_of(node)
        elif isinstance(node, ast.ClassDef):
            yield from _members(module, node)
        elif isinstance(node, ast.Import | ast.ImportFrom):
            for each in node.names:
                origin = f"{getattr(node, 'module', '')} {each.name}"
                yield (each.asname or each.name).partition(".")[0], origin
        elif isinstance(node, ast.Assign) and _is_plain(node):
            yield ast.unparse(node.targets[0]), module.text_of(node)
        else:
            yield _FOR_ALL, module.text_of(node)


def _members(module: Module, node: ast.ClassDef) -> Iterator[tuple[str, str]]:
    tests = [each for each in node.body if isinstance(each, Function) and _is_test(each.name)]
    yield from ((f"{node.name}.{test.name}", module.text_of(test)) for test in tests)
    inherits = any(not ast.unparse(base).endswith("TestCase") for base in node.bases)
    nests = any(isinstance(each, ast.ClassDef) for each in node.body)
    name = _FOR_ALL if (inherits or nests) and (tests or "Test" in node.name) else node.name
    rest: list[ast.stmt | ast.expr | ast.keyword] = [*node.bases, *node.keywords, *node.decorator_list]
    rest += (each for each in node.body if each not in tests)
    yield from ((name, module.text_of(each)) for each in rest)


def _is_plain(node: ast.Assign) -> bool:
    calls = (ast.unparse(each.func) for each in ast.walk(node) if isinstance(each, ast.Call))
    binds_a_name = len(node.targets) == 1 and isinstance(node.targets[0], ast.Name)
    return binds_a_name and all(call.startswith(("pytest.", "re.")) for call in calls)
