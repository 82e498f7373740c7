"""Which functions each test ran, and so which tests an edit can affect. In doubt it is all of them."""

import ast
import re
from collections.abc import Iterable, Iterator

import msgspec

from harness.ecosystems.ecosystem import TestStatus, file_of
from harness.git.contents import Edit

SUITES = r"(^|/)test_[^/]*\.py$|_test\.py$"
ANYTHING = "*"
_CONSTRUCTORS = (".__init__", ".__new__", ".__post_init__")
_IMPORT = "import "
# These only wrap or mark a function, and read nothing of it. The recorder sees through `functools`' caches.
_PLAIN_DECORATORS = (
    r"(\w+\.)?((async)?contextmanager|property|setter|(static|class|abstract)method|over(load|ride))"
    r"|functools\.cache|(functools\.)?lru_cache(\(.*\))?"
)
Function = ast.FunctionDef | ast.AsyncFunctionDef
UNREADABLE = (SyntaxError, ValueError, RecursionError)  # also the syntax of a newer Python than ours


class Module:
    """A syntax tree beside its text, which is far quicker to compare."""

    def __init__(self, text: str) -> None:
        self.tree = ast.parse(text)
        self._lines = re.split(r"\r\n|\r|\n", text)

    def text_of(self, node: ast.stmt | ast.expr | ast.keyword) -> str:
        """Its whole lines, with its decorators."""
        first = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
        return "\n".join(self._lines[first - 1 : node.end_lineno])


class Entry(msgspec.Struct, frozen=True, array_like=True):
    file: str
    status: TestStatus
    ran: int
    """Its place in `sets`."""


class Part(msgspec.Struct, frozen=True):
    """The map of one call of a runner. A unit is `PATH::NAME`, or `PATH::*` for any function there."""

    units: list[str]
    sets: list[list[int]]
    """Many tests run the same units, so each set is stored once."""
    tests: dict[str, Entry]
    modules: dict[str, list[int]]
    """What each of the project's modules ran as it loaded."""
    outside: list[int]
    """What ran outside any test, such as a hook of conftest.py."""


class Edited(msgspec.Struct, frozen=True):
    path: str
    functions: frozenset[str] | None
    """The units whose bodies differ. None when anything else does."""
    imports_more: bool = False


def edited(edit: Edit) -> Edited:
    try:
        old_words = set(re.findall(r"\w+", edit.old))
        (outline, before), (now, after) = _parts(edit.old, old_words), _parts(edit.new, old_words)
    except UNREADABLE:
        return Edited(edit.path, None)
    added = {line for line in now if line.startswith(_IMPORT) and line.split()[1] not in old_words}
    if (
        outline != [line for line in now if line not in added]
        or not (edit.old and edit.new)
        or edit.too_large
    ):
        return Edited(edit.path, None)
    differing = [name for name in before if before[name] != after[name]]
    # Before Python 3.11 the recorder knows only bare names.
    inner = (each for name in differing for each in re.findall(r"\bdef\s+(\w+)", before[name]))
    names = {*differing, *(f"?{each}" for each in (*inner, "<lambda>", "<genexpr>") if differing)}
    return Edited(edit.path, frozenset(f"{edit.path}::{name}" for name in names), bool(added))


def _is_mere_addition(node: ast.stmt, old_words: set[str], *, in_class: bool) -> bool:
    """Whether it only binds a new name, which no code that stayed the same can reach."""
    if isinstance(node, Function) and not node.decorator_list and not any(_read_as_it_loads(node)):
        name = node.name
    elif isinstance(node, ast.Assign) and isinstance(node.value, ast.Constant) and len(node.targets) == 1:
        name = ast.unparse(node.targets[0])
    else:
        return False
    # A public method may override one of a base class, and a public value may be a setting or a field.
    private = name.startswith("_") or (isinstance(node, Function) and not in_class)
    return name.isidentifier() and private and name not in old_words and not name.endswith("_")


def _parts(text: str, old_words: set[str]) -> tuple[list[str], dict[str, str]]:
    """All that a module does as it loads; and the text of each function."""
    outline: list[str] = []
    functions: dict[str, str] = {}
    module = Module(text)

    def visit(body: list[ast.stmt], prefix: str) -> None:
        for node in body:
            if _is_mere_addition(node, old_words, in_class=bool(prefix)):
                continue
            if isinstance(node, ast.ClassDef):
                header = (
                    *node.bases,
                    *node.keywords,
                    *node.decorator_list,
                    *getattr(node, "type_params", ()),
                )
                outline.extend([f"class {prefix}{node.name}", *map(ast.dump, header)])
                visit(node.body, f"{prefix}{node.name}.")
                outline.append("end")
            elif isinstance(node, Function):
                name = prefix + node.name
                outline.extend([name, *_read_as_it_loads(node)])
                functions[name] = functions.get(name, "") + module.text_of(node)
            elif isinstance(node, ast.Import | ast.ImportFrom) and node.names[0].name != "*":
                origin = f"{getattr(node, 'level', 0)} {getattr(node, 'module', '')}"
                outline.extend(
                    f"{_IMPORT}{each.asname or each.name} {each.name} {origin}" for each in node.names
                )
            elif not (
                isinstance(node, ast.If)
                and ast.unparse(node.test).endswith("TYPE_CHECKING")
                and not node.orelse
            ):
                outline.append(ast.dump(node))

    visit(module.tree.body, "")
    return outline, functions


def _read_as_it_loads(function: Function) -> Iterator[str]:
    decorators = " ".join(map(ast.dump, function.decorator_list))
    document = ast.get_docstring(function) or ""
    # Its body runs once for many tests, or not as Python, or as a hook that is not recorded.
    is_plain = all(re.fullmatch(_PLAIN_DECORATORS, ast.unparse(each)) for each in function.decorator_list)
    if (re.search("(?i)cache|memo|jit", decorators) and not is_plain) or function.name.startswith("pytest_"):
        yield ast.dump(function)
    elif not is_plain:
        yield from (
            decorators,
            ast.dump(function.args),
            (function.returns and ast.dump(function.returns)) or "",
            document,
        )
    else:
        yield decorators
        defaults = (each for each in (*function.args.defaults, *function.args.kw_defaults) if each)
        yield from (ast.dump(each) for each in defaults if not isinstance(each, ast.Constant | ast.Name))
        if ">>>" in document:
            yield document


def affected(part: Part, edits: Iterable[Edited], imported: set[str]) -> set[str] | None:
    """The tests that the edits can affect; None for all. `imported` are the suites that other files name."""
    if (found := _reached(part, edits, imported)) is None:
        return None
    return {
        test for test, entry in part.tests.items() if entry.ran in found.sets or entry.file in found.files
    }


def unsettled(part: Part, edits: Iterable[Edited]) -> set[str] | None:
    """The suites in which edits of the source may have removed or skipped a test; None for all."""
    if (found := _reached(part, edits, set())) is None:
        return None
    skipped = (each for each in part.tests.items() if each[1].status == "skipped")
    return found.files | {entry.file or file_of(test) for test, entry in skipped if entry.ran in found.sets}


class _Reached(msgspec.Struct, frozen=True):
    sets: set[int]
    files: set[str]
    """The suites that were edited, or that ran edited code as they loaded."""


def _reached(part: Part, edits: Iterable[Edited], imported: set[str]) -> _Reached | None:
    loaded = {unit.partition("::")[0] for unit in part.units}
    units, files, importing = {ANYTHING}, set[str](), set[str]()
    for edit in edits:
        if re.search(SUITES, edit.path) and edit.path not in imported:
            files.add(edit.path)
        elif edit.functions is None or edit.path not in loaded:  # what no test loaded may be read as data
            return None
        elif edit.functions:
            units |= {*edit.functions, f"{edit.path}::*"}
        importing |= {edit.path} if edit.imports_more and edit.path not in files else set()
    # An object may be built once and kept, so its constructor concerns every test that uses its class.
    classes = tuple(unit.rpartition(".")[0] + "." for unit in units if unit.endswith(_CONSTRUCTORS))
    changed = {number for number, unit in enumerate(part.units) if unit in units or unit.startswith(classes)}
    functions = {number for number in changed if part.units[number] != ANYTHING}
    # A new import may fail, which shows only if one of the tests loads that module.
    if not functions.isdisjoint(part.outside) or importing - {
        part.units[n].partition("::")[0] for n in functions
    }:
        return None
    for module in (path for path, ran in part.modules.items() if not functions.isdisjoint(ran)):
        if not re.search(SUITES, module):
            return None
        files.add(module)
    return _Reached({number for number, ran in enumerate(part.sets) if not changed.isdisjoint(ran)}, files)


def reaching(part: Part, names: list[tuple[str, str]]) -> dict[str, str] | None:
    """The tests that ran these functions of these paths, each with its file. None if none loaded a path."""
    if not {path for path, _ in names} <= {unit.partition("::")[0] for unit in part.units}:
        return None
    wanted = {f"{path}::{each}" for path, name in names for each in (name, f"?{name.rpartition('.')[2]}")}
    numbers = {number for number, unit in enumerate(part.units) if unit in wanted}
    sets = {number for number, ran in enumerate(part.sets) if not numbers.isdisjoint(ran)}
    return {test: entry.file for test, entry in part.tests.items() if entry.ran in sets and entry.file}


def merged(old: Part, kept: Iterable[str], new: Part) -> Part:
    """`new`, with the entries of the tests that it left out."""
    numbers = {unit: number for number, unit in enumerate(new.units)}

    def renumbered(ran: list[int]) -> list[int]:
        return [numbers.setdefault(old.units[number], len(numbers)) for number in ran]

    sets, tests, moved = list(new.sets), dict(new.tests), dict[int, int]()
    for test in (test for test in kept if test in old.tests):
        entry = old.tests[test]
        if entry.ran not in moved:
            moved[entry.ran] = len(sets)
            sets.append(renumbered(old.sets[entry.ran]))
        tests[test] = Entry(entry.file, entry.status, moved[entry.ran])
    modules = {path: renumbered(ran) for path, ran in old.modules.items()} | new.modules
    outside = sorted({*renumbered(old.outside), *new.outside})
    return Part(list(numbers), sets, tests, modules, outside)
