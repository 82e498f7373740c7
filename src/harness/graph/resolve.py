"""What a chain may stand for, followed through scopes, imports, assignments, types and base classes.

The order of statements is ignored: a name holds all that is ever given to it. Whatever cannot be
followed is `UNKNOWN`, which keeps a call "possible" and never makes it "resolved".
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cache, lru_cache
from posixpath import dirname
from typing import Literal, NamedTuple

from harness.graph import facts
from harness.graph.definitions import Definitions, Value
from harness.graph.facts import CONTAINERS, TYPE_MARK
from harness.graph.index import Index
from harness.graph.modules import Modules
from harness.graph.paths import folders_above, join

Values = frozenset[Value]
# What cannot be followed, and what is known to be no code of this repository.
UNKNOWN, FOREIGN = Value("unknown"), Value("foreign")
_NOTHING: Values = frozenset()
_UNKNOWN, _FOREIGN = frozenset([UNKNOWN]), frozenset([FOREIGN])
_BUILT_IN_MAKERS = frozenset(("dict", "list", "set", "str", "open", "Map", "Set", "WeakMap", "Date"))
_SELF_FORMS = {"cls": "subclass", "Self": "def", "super": "super", "base": "super"}
_MAX_DEPTH = 60
_MAX_VALUES = 40
_FEW_STARS = 8

_TYPE_NOISE = (
    r"""(?x)^(?:[\s:*&"'|]|(?<=&')\w+|(?:mut|dyn|impl|const|readonly|struct|final)\s)+|[\s*&?"']+$"""
)
_NO_TYPE = frozenset(("None", "null", "undefined", "void", "never", "NoReturn"))
_BUILT_IN = frozenset(("str", "bytes", "int", "float", "bool", "string", "number", "boolean", "String"))
_EITHER = frozenset(("Optional", "Union"))
_WRAPPERS = (
    *("Annotated", "ClassVar", "Final", "Awaitable", "Promise", "Readonly"),
    *("Box", "Rc", "Arc", "Result", "Task", "unique_ptr", "shared_ptr"),
)
_SEQUENCES = (
    *("list", "List", "set", "Set", "frozenset", "Sequence", "Iterable", "Iterator", "Generator"),
    *("Collection", "deque", "Array", "ReadonlyArray", "Vec", "vector", "IEnumerable"),
)
_MAPS = frozenset(("dict", "Dict", "Record", "defaultdict", "Map"))


class Resolver(Definitions):
    def __init__(self, index: Index) -> None:
        super().__init__(index)
        self.modules = Modules(index)
        self.subclasses = cache(self._subclasses)
        self.relatives = cache(self._find_relatives)
        self._heirs = defaultdict[Value, list[Value]](list)
        """What descends from each class, in the files that have been searched."""
        self._search_extending = cache(self._note_heirs_of_name)
        self._search_file = cache(self._note_heirs_in_file)
        self._known: dict[tuple[object, ...], Values] = {}
        self._lineages: dict[Value, list[Value]] = {}
        self._star_listings: dict[Value, dict[str, list[Value]]] = {}
        self._by_owner = cache(self._group_by_owner)
        self._go_files = cache(self._group_go_files)
        self._depth = 0

    def holder(self, value: Value) -> Value | None:
        """The class or object that a definition is a member of."""
        definition = self.definition(value)
        if definition.owner:
            owners = self._typed(value.path, max(definition.parent, 0), definition.owner)
            return next(
                (Value("def", each.path, each.at) for each in owners if each.form == "instance"), None
            )
        parent = self.parent(value)
        return parent if self.kind(parent) in CONTAINERS else None

    def lineage(self, value: Value) -> list[Value]:
        """A class and its bases, in the order in which members are looked up."""
        own = Value("def", value.path, value.at)
        if own not in self._lineages:
            self._lineages[own] = [own]
            written = self.definition(own).names.get(facts.BASES, [])
            named = (
                base for scope, chain in written for base in sorted(self.evaluate(own.path, scope, chain))
            )
            bases = [base for base in named if self.kind(base) in CONTAINERS]
            self._depth += 1
            line = [each for base in bases for each in self.lineage(base) if each != own]
            self._depth -= 1
            self._lineages[own] = [own, *reversed(dict.fromkeys(reversed(line)))]
        return self._lineages[own]

    def _subclasses(self, root: Value) -> list[Value]:
        """The class and all that descend from it."""
        self._search_extending(self.definition(root).name)
        for heir in self._heirs[root]:  # grows with each search
            self._search_extending(self.definition(heir).name)
        return sorted([root, *self._heirs[root]])

    def _note_heirs_of_name(self, name: str) -> None:
        for path in self.index.files_that("extends", name):
            self._search_file(path)

    def _note_heirs_in_file(self, path: str) -> None:
        for at, definition in enumerate(self.index.facts(path).definitions):
            if facts.BASES in definition.names:
                child, *bases = self.lineage(Value("def", path, at))
                for base in bases:
                    self._heirs[base].append(child)

    def _files_extending(self, base: Value) -> list[str]:
        return self.index.files_that("extends", self.definition(base).name)

    def have_common_subclass(self, one: Value, other: Value) -> bool:
        """Searches the subclasses of whichever class seems to have fewer."""
        if len(self._files_extending(one)) > len(self._files_extending(other)):
            one, other = other, one
        return other in self.relatives(one)

    def _find_relatives(self, base: Value) -> set[Value]:
        """The classes that have a subclass in common with it."""
        return {each for subclass in self.subclasses(base) for each in self.lineage(subclass)}

    def evaluate(self, path: str, scope: int, chain: str) -> Values:
        """What a chain may stand for, read in a scope of a file."""
        return self._known.get(key := (path, scope, chain)) or self._once(key, self._evaluate)

    def meaning(self, path: str, scope: int, chain: str) -> Values:
        """As `evaluate`, but a property at the end stands for itself, not for what it gives."""
        head, _, name = chain.rpartition(".")
        if not head or name in ("()", "[]", "<>"):
            return self.evaluate(path, scope, chain) or _UNKNOWN
        return self._members(self.evaluate(path, scope, head), name)

    def _members(self, receivers: Values, name: str) -> Values:
        if receivers == _UNKNOWN:
            return _UNKNOWN
        found = [self.member(each, name) for each in receivers if self.kind(each) != "variable"]
        return _union(found) or _UNKNOWN

    def constructor(self, value: Value) -> Values:
        """What runs when a class or an object is called."""
        if not value.path or value.form == "folder":
            return _NOTHING
        language, definition = self.index.languages[value.path], self.definition(value)
        if value.form in ("exact", "instance"):
            return self._inherited(self.lineage(value), "__call__", instance=False)
        if definition.kind == "module":
            return self._slot(value, "default")
        if definition.kind != "class":
            return _NOTHING
        lineage = self.lineage(value)[value.form == "super" :]
        if not language.constructor:
            return self._slot(lineage[0], self.definition(lineage[0]).name) if lineage else _NOTHING
        return _union(
            self._inherited(lineage, name, instance=False) for name in (language.constructor, "__new__")
        )

    def member(self, value: Value, name: str) -> Values:
        found = self._known.get(key := (value, name)) or self._once(key, self._member)
        return found if found or value.form == "folder" else _UNKNOWN  # a package may span several folders

    def located(self, path: str, module: str) -> Values:
        found = self.modules.locate(module, path)
        return _UNKNOWN if found is None else _modules(found) or _FOREIGN

    def _once(self, key: tuple[object, ...], compute: Callable[..., Values]) -> Values:
        """Compute an answer and remember it. Where it depends on itself, the inner use is empty."""
        if key not in self._known:
            if self._depth > _MAX_DEPTH:
                return _UNKNOWN
            self._known[key] = _NOTHING
            self._depth += 1
            values = compute(*key)
            self._depth -= 1
            self._known[key] = values if len(values) <= _MAX_VALUES else _UNKNOWN
        return self._known[key]

    def _evaluate(self, path: str, scope: int, chain: str) -> Values:
        if chain.startswith(TYPE_MARK):
            return self._typed(path, scope, chain[1:])
        head, _, step = chain.rpartition(".")
        if not head:
            return self._start(path, scope, step)
        if step == "()" and head in _BUILT_IN_MAKERS and self.evaluate(path, scope, head) == _FOREIGN:
            return _FOREIGN
        if step in ("()", "[]", "<>"):
            live = [each for each in self.evaluate(path, scope, head) if self.kind(each) != "variable"]
            return _union(self._result(each) if step == "()" else self._item(each, step) for each in live)
        found = self.meaning(path, scope, chain)
        if not any(map(self.is_property, found)):
            return found
        return _union(self._result(each) if self.is_property(each) else frozenset([each]) for each in found)

    def _start(self, path: str, scope: int, step: str) -> Values:
        if step in (facts.UNREAD, facts.LITERAL, ""):
            return _FOREIGN if step == facts.LITERAL else _UNKNOWN
        if step[0] == "#" and step[1:].isdigit():
            return frozenset([Value("def", path, int(step[1:]))])
        if step[0] == "@" and step[1:].isdigit():
            return self.located(path, self.index.facts(path).modules[int(step[1:])])
        return self._lookup(path, scope, step)

    def _lookup(self, path: str, start: int, name: str) -> Values:
        """What a bare name stands for, looked up from the scope `start` outwards."""
        language, definitions = self.index.languages[path], self.index.facts(path).definitions
        scope = start
        while scope >= 0:
            if start and not scope:  # one answer serves every function of the file
                return self.evaluate(path, 0, name)
            here, definition = Value("def", path, scope), definitions[scope]
            # Members are no bare names, except in the body of a Python class.
            visible = definition.kind not in CONTAINERS or (scope == start and language.family == "python")
            if visible and name in definition.names:
                values = self._slot(here, name)
                is_unknown_local = scope and values == _UNKNOWN
                return (self._fixture(path, name) if is_unknown_local else None) or values
            if (name in language.selves or language.implicit_self) and (
                found := self._of_self(here, start, name)
            ):
                return found
            if name == "super" and language.family == "rust" and definition.kind == "module" and scope:
                return frozenset([self.parent(here)])
            if facts.STARS in definition.names and (found := self._starred(here, name)):
                return found
            scope = definition.parent
        return self._unbound(path, name)

    def _of_self(self, here: Value, start: int, name: str) -> Values:
        """`self` and its like, or a member where the language lets `self` be left out."""
        definition, is_self = self.definition(here), name in self.index.languages[here.path].selves
        holder = here if definition.kind in CONTAINERS and definition.kind != "impl" else self.holder(here)
        # In an object literal's own values, `this` is still that of the code around it.
        if holder and is_self and (self.kind(holder) != "object" or here.at != start):
            return frozenset([holder.seen_as(_SELF_FORMS.get(name, "instance"))])
        # A class's own name means the class, and not its constructor.
        if holder and all(name != self.definition(each).name for each in self.lineage(holder)):
            return self._inherited(self.lineage(holder), name, instance=True)
        return _UNKNOWN if definition.owner and is_self else _NOTHING

    def _unbound(self, path: str, name: str) -> Values:
        """A name that the file does not bind is a built-in, unless another file could have given it."""
        language, file = self.index.languages[path], self.index.facts(path)
        if language.family == "rust":
            return _modules(self.modules.rust_root(name, path)) or _FOREIGN
        is_script = language.family == "js" and not file.modules and bool(self.named(name))
        open_star = UNKNOWN in self._slot(Value("def", path), facts.STARS)
        uncertain = language.global_names or language.implicit_self or is_script or open_star
        return _UNKNOWN if uncertain or name in language.selves else _FOREIGN

    def _fixture(self, path: str, name: str) -> Values:
        """pytest hands a test the fixture that a parameter names."""
        if path.endswith(".py") and "test" in path:
            for file in (path, *(join(folder, "conftest.py") for folder in folders_above(path))):
                for found in self._slot(Value("def", file), name) if file in self.index.languages else ():
                    if found.form == "def" and "fixture" in self.definition(found).marks:
                        return self._result(found)
        return _NOTHING

    def _slot(self, owner: Value, name: str) -> Values:
        """All that a definition binds to a name."""
        held = self.definition(owner).names.get(name, [])
        # A declared type outranks what is assigned.
        if any(text.startswith(TYPE_MARK) for _, text in held):
            held = [(scope, text) for scope, text in held if text[0] in (TYPE_MARK, "#")]
        return _union(self.evaluate(owner.path, scope, text) for scope, text in held)

    def _starred(self, owner: Value, name: str) -> Values:
        """A name that comes by `import *`, through any number of them."""
        return self._once((owner, facts.STARS, name), self._search_stars)

    def _search_stars(self, owner: Value, slot: str, name: str) -> Values:
        # The many files that import one barrel share its listing.
        is_barrel = len(self.definition(owner).names.get(slot, ())) > _FEW_STARS
        roots = [owner] if is_barrel else [each for each in self._slot(owner, slot) if each.path]
        listings = [self._star_listing(root) for root in sorted(roots)]
        givers = [each for names in listings for key in (name, slot) for each in names.get(key, ())]
        givers = [each for each in givers if each != owner]
        # In a barrel of modules that import from the barrel, only the one that defines the name counts.
        defining = [each for each in givers if self._defines(each, name)]
        return _union(self._exported(each, name) for each in defining or givers)

    def _star_listing(self, root: Value) -> dict[str, list[Value]]:
        """A module and all that it passes on, by the names that they bind. Packages are under `*` too."""
        if root in self._star_listings:
            return self._star_listings[root]
        listing, seen, is_final = defaultdict[str, list[Value]](list), {root}, self._depth < _MAX_DEPTH
        for module in (reached := [root]):
            names = self.definition(module).names if module.form == "def" else {}
            for name in names.keys() - {facts.STARS}:
                listing[name].append(module)
            if module.path.endswith(("/", "__init__.py", ".rs", ".java")):
                listing[facts.STARS].append(module)
            for scope, chain in names.get(facts.STARS, ()):
                passed_on = self.evaluate(module.path, scope, chain)
                is_final &= bool(passed_on)  # it is empty while that very import is being resolved
                reached += sorted(each for each in passed_on - seen if each.path)
                seen |= passed_on
        if is_final:
            self._star_listings[root] = listing
        return listing

    def _defines(self, module: Value, name: str) -> bool:
        held = self.definition(module).names.get(name, ()) if module.form == "def" else ()
        return any(chain[0] == "#" for _, chain in held)

    def _member(self, value: Value, name: str) -> Values:
        if not value.path:
            return _UNKNOWN if value == UNKNOWN else _FOREIGN
        if value.form in ("sequence", "map"):
            return _FOREIGN
        if value.form == "folder" or self.kind(value) == "module":
            found = self._exported(value, name)
            if found or value.form == "folder":
                return found
            # CommonJS: the module is its own default export, and has the members of `module.exports`.
            whole = [each for each in self._slot(value, "default") if self.kind(each) != "variable"]
            return frozenset([value]) if name == "default" else _union(self.member(e, name) for e in whole)
        if self.definition(value).kind not in CONTAINERS:
            return frozenset([value]) if name in ("call", "apply") else self._detached(value, name)
        return self._inherited(
            self.lineage(value)[value.form == "super" :], name, instance=value.form != "def"
        )

    def _exported(self, module: Value, name: str) -> Values:
        children = _NOTHING if module.at else _modules(self.modules.child(module.path, name))
        if module.form == "folder":
            if any(child.path.endswith(".java") for child in children):
                return _union(self._slot(child, name) for child in children)
            has_go = any(path.endswith(".go") for path in self.modules.folders.get(module.path, ()))
            declaring = self._go_files(name).get(module.path, ()) if has_go else ()
            return children or _union(self._slot(Value("def", path), name) for path in declaring)
        if module.path.endswith(".java"):  # a static import
            classes = self._slot(module, module.path.rpartition("/")[2].removesuffix(".java"))
            return _union(self._inherited(self.lineage(each), name, instance=True) for each in classes)
        if name == "super" and module.path.endswith(".rs"):
            return self._lookup(module.path, module.at, name)
        # `from . import x` in `__init__.py` binds x to itself, and means the submodule.
        held = self._slot(module, name)
        return (held if held - _UNKNOWN else children or held) or self._starred(module, name)

    def _group_go_files(self, name: str) -> dict[str, list[str]]:
        """The Go files that define a name, by folder."""
        found = defaultdict[str, list[str]](list)
        for path in dict.fromkeys(each.path for each in self.named(name) if each.path.endswith(".go")):
            found[f"{dirname(path)}/"].append(path)
        return found

    def _inherited(self, lineage: list[Value], name: str, *, instance: bool) -> Values:
        """The member of the first class that has it. With `instance`, also what methods set on the object."""
        for at, owner in enumerate(lineage):
            definition = self.definition(owner)
            with_fields = instance or definition.kind == "object" or not owner.path.endswith(".py")
            field = f".{name}" if with_fields else ""
            if name in definition.names or field in definition.names:
                declared, assigned = self._slot(owner, name), self._slot(owner, field)
                if any(map(self.is_property, declared)):
                    return declared
                # An attribute that is set on the object does not hide a method from the code before it.
                later = _NOTHING if declared else self._inherited(lineage[at + 1 :], name, instance=False)
                methods = frozenset(each for each in later if self.kind(each) == "function")
                return declared | assigned | methods or _UNKNOWN
            if found := self._detached(owner, name):
                return found
        return _NOTHING

    def _detached(self, owner: Value, name: str) -> Values:
        """The methods of a type that are written outside it, as in Go or on a JavaScript prototype."""
        if not self.index.languages[owner.path].detached_methods and not owner.path.endswith("js"):
            return _NOTHING
        methods = self._by_owner(name).get(self.definition(owner).name, ())
        return frozenset(each for each in methods if self.holder(each) == owner)

    def _group_by_owner(self, name: str) -> dict[str, list[Value]]:
        """The methods of a name, by each word of the type that they are written for."""
        found = defaultdict[str, list[Value]](list)
        for each in self.named(name):
            for word in re.findall(r"[\w$]+", self.definition(each).owner):
                found[word].append(each)
        return found

    def _result(self, called: Value) -> Values:
        if called.form in ("def", "subclass") and self.definition(called).kind in ("class", "type"):
            return frozenset([called.seen_as("exact" if called.form == "def" else "instance")])
        functions = [called] if self.kind(called) == "function" else self.constructor(called)
        returned = (self._slot(each, facts.RETURNS) for each in functions if self.kind(each) == "function")
        return _union(returned) or _UNKNOWN

    def _item(self, value: Value, step: str) -> Values:
        if value.form == "sequence" or (value.form == "map" and step == "[]"):
            return self._typed(value.path, value.at, value.text)
        return frozenset([value]) if self.kind(value) == "class" and step == "[]" else _UNKNOWN

    def _typed(self, path: str, scope: int, text: str) -> Values:
        """The values that a written type allows."""
        values: set[Value] = set()
        for form, inner in _read_type(text):
            if form in ("sequence", "map"):
                values.add(Value(form, path, scope, inner))
            elif form in ("built-in", "unread"):
                values.add(FOREIGN if form == "built-in" else UNKNOWN)
            else:
                named = self.evaluate(path, scope, inner)
                classes = [each for each in named if each.path and each.form in ("def", "instance")]
                values |= _union(self._of_class(each, form) for each in classes) or _UNKNOWN
        return frozenset(values)

    def _of_class(self, named: Value, form: str) -> Values:
        definition = self.definition(named)
        if set(definition.names) == {facts.ALIASED}:
            return self._slot(named, facts.ALIASED)
        if definition.kind not in CONTAINERS:
            return _NOTHING
        return frozenset([named.seen_as("subclass" if form == "class" else "instance")])


def _union(groups: Iterable[Values]) -> Values:
    every = list(groups)
    return every[0] if len(every) == 1 else _NOTHING.union(*every)  # most are one, and a copy takes memory


def _modules(paths: list[str]) -> Values:
    return frozenset(Value("folder" if path.endswith("/") else "def", path) for path in paths)


class _Type(NamedTuple):
    form: Literal["instance", "class", "sequence", "map", "built-in", "unread"]
    text: str = ""
    """The chain that names it; for a sequence or map, the type of its values."""


@lru_cache(4096)
def _read_type(text: str, depth: int = 0) -> tuple[_Type, ...]:
    """The alternatives that a type allows."""
    text = re.sub(_TYPE_NOISE, "", text)
    if depth > 6 or len(text) > 600 or "=>" in text:
        return (_Type("unread"),)
    if len(parts := _split_type(text, "|&")) > 1:
        return tuple(each for part in parts for each in _read_type(part, depth + 1))
    if text.startswith("(") and text.endswith(")"):  # of Go's results, the first
        return _read_type(re.sub(r"^\w+ +(?=[\w*\[])", "", _split_type(text[1:-1], ",")[0]), depth + 1)
    if text.endswith("[]") or text.startswith("[]"):
        return (_Type("sequence", text.removesuffix("[]").removeprefix("[]")),)
    if not (found := re.fullmatch(r"([\w$]+(?:(?:\.|::)[\w$]+)*)\s*(?:[\[<](.*)[\]>])?", text, re.S)):
        return (_Type("unread"),)
    chain, arguments = found[1].replace("::", "."), _split_type(found[2] or "", ",")
    name = chain.rpartition(".")[2]
    if name in _NO_TYPE or name in _BUILT_IN:
        return (_Type("built-in"),) if name in _BUILT_IN else ()
    if not found[2]:
        return (_Type("instance", chain),)
    if name in _EITHER or name in _WRAPPERS:
        return tuple(
            each
            for part in arguments[: None if name in _EITHER else 1]
            for each in _read_type(part, depth + 1)
        )
    if name in ("type", "Type"):
        return tuple(
            _Type("class", e.text) if e.form == "instance" else e for e in _read_type(arguments[0], depth + 1)
        )
    if name in _SEQUENCES or name in _MAPS:
        return (_Type("map", arguments[-1]) if name in _MAPS else _Type("sequence", arguments[0]),)
    return (_Type("instance", chain),)


def _split_type(text: str, separators: str) -> list[str]:
    """Split at the separators that are outside all brackets."""
    parts, depth, start = [], 0, 0
    for at, character in enumerate(text):
        depth += (character in "[<({") - (character in "]>)}")
        if not depth and character in separators:
            parts.append(text[start:at])
            start = at + 1
    return [part for part in (*parts, text[start:]) if part.strip()] or [""]
