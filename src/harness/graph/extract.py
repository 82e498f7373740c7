"""From source to facts. The query files say where things are, in these captures:

@def.KIND     a definition or scope, with its @name, @owner, @returns, @aliased type, @mark or @property.
              A `block` holds only its own @param: all else in it belongs to the scope around
@bind         a name that is given a @value, a @type, @each item of something, the @key of a value,
              or what a context manager gives when @entered
@param        the same, where a value is only a default; @field binds in the class and @export in the file
@return @base what the function around returns; what the class around extends
@call @ref    what is called (a name, if it has a @receiver) or only mentioned
@module       an import. It binds the @imported name or the module, as @alias; a @star binds all names;
              @whole binds a package's own name; @loaded is the expression whose value the module is;
              an @implicit one is no dependency. Rust has @use and @macro_call
@deferred     code whose imports do not run as the file loads
"""

import re
import time
from bisect import bisect_right
from collections import defaultdict
from functools import cache, lru_cache
from pathlib import Path

import tree_sitter
from tree_sitter import Node

from harness.graph import facts
from harness.graph.facts import CONTAINERS, LITERAL, TYPE_MARK, UNREAD, Definition, Facts, Pairs
from harness.graph.languages import Language, grammar_of

Match = dict[str, list[Node]]

_MAX_MEAN_LINE = 500
_MAX_DEPTH = 400
_CHUNK = 16 * 1024
_MAX_PARSE_SECONDS = 5
_ROLES = (
    r"@(def\.\w+|bind|param|field|export|return|base|call|ref|module|use|deferred|macro_call|broken)(?![\w.])"
)
_SEEMING_CALL = re.compile(rb"\b(?:(def|fn|func|function) )?([A-Za-z_]\w*+)(?:<[\w, ]*>)?\(")
_LOOSE_CALL = re.compile(rb"(?:\w+(?:\.|::))*\w+$")

_PLAIN = re.compile(rb"(?:#|@@?)?[A-Za-z_$\x80-\xff][\w$\x80-\xff]*(?:(?:\.#?|::|->)[\w$\x80-\xff]+)*")
_MAX_STEPS = 12


def extract(source: bytes, language: Language) -> Facts:
    """Binary and minified files have no facts. A file with syntax errors has those of its sound parts."""
    source = source.removeprefix(b"\xef\xbb\xbf")
    if b"\0" in source or len(source) > _MAX_MEAN_LINE * (source.count(b"\n") + 10):
        return facts.blank()
    grammar, query, roles = _compiled(language)
    deadline = time.process_time() + _MAX_PARSE_SECONDS

    def read(offset: int, _point: object) -> bytes:
        # Recovery from errors can take quadratic time. Ending the text early ends it.
        return source[offset : offset + _CHUNK] if time.process_time() < deadline else b""

    root = tree_sitter.Parser(grammar).parse(read).root_node
    cursor = tree_sitter.QueryCursor(query, match_limit=4096)
    cursor.set_max_start_depth(_MAX_DEPTH)
    matches: dict[str, list[Match]] = defaultdict(list)
    for pattern, match in cursor.matches(root):
        matches[roles[pattern]].append(match)
    return _Reader(source, language, matches).read()


@cache
def _compiled(language: Language) -> tuple[tree_sitter.Language, tree_sitter.Query, list[str]]:
    grammar = grammar_of(language)
    folder = Path(__file__).with_name("queries")
    text = "".join((folder / f"{name}.scm").read_text(encoding="ascii") for name in language.queries)
    query = tree_sitter.Query(grammar, text := f"{text}(ERROR) @broken")
    patterns = (
        text[query.start_byte_for_pattern(at) : query.end_byte_for_pattern(at)]
        for at in range(query.pattern_count)
    )
    return grammar, query, [re.findall(_ROLES, pattern)[0].partition(".")[0] for pattern in patterns]


class _Reader:
    def __init__(self, source: bytes, language: Language, matches: dict[str, list[Match]]) -> None:
        self.language = language
        self.matches = matches
        self.chains = _Chains(source, language.family == "ruby")
        self.definitions = [Definition("", "module", 1, source.count(b"\n") + 1, -1)]
        self.modules: dict[str, int] = {}
        self.imports: list[facts.Import] = []
        self.calls = defaultdict[str, Pairs](list)
        self.references = defaultdict[str, Pairs](list)
        # The innermost scope from each offset on.
        self.offsets, self.scopes = [0], [0]

    def read(self) -> Facts:
        self._read_definitions()
        self._read_imports()
        for role in ("param", "bind", "field", "export"):
            self._read_bindings(role)
        self._read_returns_and_bases()
        self._read_references(self._read_calls())
        self._read_loose_calls()
        return facts.pack(self.definitions, list(self.modules), self.imports, self.calls, self.references)

    def _read_returns_and_bases(self) -> None:
        for match in self.matches["return"]:
            scope = self._scope(node := match["return"][0])
            if self.definitions[scope].kind == "object":  # an arrow function's whole body
                scope = self.definitions[scope].parent
            self._bind(self._outside_blocks(scope), facts.RETURNS, scope, self.chains.options(node))
        for match in self.matches["base"]:
            scope = self._scope(node := match["base"][0])
            chain = self.chains.of(node).removesuffix(".[]")
            self._bind(scope, facts.BASES, max(self.definitions[scope].parent, 0), [chain])

    def _scope(self, node: Node) -> int:
        return self.scopes[bisect_right(self.offsets, node.start_byte) - 1]

    def _outside_blocks(self, scope: int) -> int:
        while self.definitions[scope].kind == "block":
            scope = self.definitions[scope].parent
        return scope

    def _bind(self, holder: int, name: str, scope: int, values: list[str]) -> None:
        held = self.definitions[holder].names.setdefault(name, [])
        for value in values:
            if not held or held[-1] != (scope, value):
                held.append((scope, value))

    def _merged_definitions(self) -> list[tuple[Node, str, Match]]:
        """The definitions with their kinds, outer ones first."""
        merged: dict[int, tuple[Node, str, Match]] = {}
        for match in self.matches["def"]:
            capture = next(name for name in match if name.startswith("def."))
            node, kind = match[capture][0], capture[4:]
            if node.id in merged:  # a later pattern adds to a definition, and may narrow a `type`
                _, first, seen = merged[node.id]
                kind = kind if first == "type" else first
                match = seen | match | {"mark": seen.get("mark", []) + match.get("mark", [])}
            merged[node.id] = node, kind, match
        return sorted(merged.values(), key=lambda each: (each[0].start_byte, -each[0].end_byte))

    def _read_definitions(self) -> None:
        around: list[tuple[int, int]] = []  # where each open scope ends, and its number

        def leave(offset: int) -> None:
            while around and around[-1][0] <= offset:
                self.offsets.append(around.pop()[0])
                self.scopes.append(around[-1][1] if around else 0)

        for node, kind, match in self._merged_definitions():
            leave(node.start_byte)
            around.append((node.end_byte, self._define(node, kind, match, around[-1][1] if around else 0)))
            self.offsets.append(node.start_byte)
            self.scopes.append(around[-1][1])
        leave(len(self.chains.source) + 1)

    def _define(self, node: Node, kind: str, match: Match, parent: int) -> int:
        at, text = len(self.definitions), self.chains.text
        named = match.get("name", [node])[0]
        chain = self.chains.of(named).replace(".prototype.", ".") if "name" in match else ""
        owner, _, name = (text(named) if chain == UNREAD else chain).rpartition(".")
        if owner in ("exports", "module.exports", "module"):
            owner, name = "", "default" if chain == "module.exports" else name
        if "owner" in match:
            owner = text(match["owner"][0])
        if not owner and self.definitions[parent].kind == "impl":
            owner = self.definitions[parent].owner
        marks = [facts.last_name(self.chains.of(mark)) for mark in match["mark"]] if "mark" in match else []
        if "property" in match:
            marks.append("property")
        line, end = named.start_point[0] + 1, node.end_point[0] + 1
        self.definitions.append(Definition(name, kind, line, end, parent, owner, marks))
        self.chains.known[node.id] = f"#{at}"
        if name and (not owner or kind != "function"):
            self._bind(self._outside_blocks(parent), name, parent, [f"#{at}"])
        for capture, slot in (("returns", facts.RETURNS), ("aliased", facts.ALIASED)):
            if capture in match:
                self._bind(at, slot, at, [TYPE_MARK + text(match[capture][0])])
        return at

    def _read_imports(self) -> None:
        for match in self.matches["module"]:
            self._read_import(match)
        for match in self.matches["use"]:
            scope = self._scope(node := match["use"][0])
            for name, chain in _use_paths(self.chains.text(node)):
                self._record_import(node, chain)
                if name != chain or name == facts.STARS:
                    self._bind(scope, name, scope, [chain])

    def _read_import(self, match: Match) -> None:
        node = match["module"][0]
        scope, module = self._scope(node), self.chains.text(node).strip("\"'`")
        chain = self._module(module)
        names = [self.chains.text(match[each][0]) for each in ("imported", "alias") if each in match]
        if "imported" in match or "default" in match:
            chain += "." + (names[0] if "imported" in match else "default")
        if "implicit" not in match:
            self._record_import(node, chain)
        if "loaded" in match:
            self.chains.known[match["loaded"][0].id] = chain
        elif "whole" in match and self.language.family == "go":
            self._bind(scope, _package_name(module), scope, [chain])
        elif "whole" in match:  # `import a.b` binds `a`
            top = module.partition(".")[0]
            self._bind(scope, top, scope, [self._module(top)])
        elif names or "star" in match:
            self._bind(scope, names[-1] if names else facts.STARS, scope, [chain])

    def _record_import(self, node: Node, chain: str) -> None:
        deferred = (match["deferred"][0].byte_range for match in self.matches["deferred"])
        in_function = self._outside_blocks(self._scope(node)) != 0
        late = in_function or any(start <= node.start_byte < end for start, end in deferred)
        self.imports.append(facts.Import(chain, node.start_point[0] + 1, not late))

    def _module(self, name: str) -> str:
        return f"@{self.modules.setdefault(name, len(self.modules))}"

    def _read_bindings(self, role: str) -> None:
        merged: dict[int, Match] = {}  # several patterns may each tell a part of one binding
        for match in self.matches[role]:
            start = match[role][0].start_byte
            merged[start] = merged[start] | match if start in merged else match
        for start, match in merged.items():
            self._read_binding(role, match, self.scopes[bisect_right(self.offsets, start) - 1])

    def _read_binding(self, role: str, match: Match, scope: int) -> None:
        node, holder = match[role][0], scope if role == "param" else self._outside_blocks(scope)
        name = "default" if "default" in match else self.chains.of(node)
        if role == "param" and name in self.language.selves and self._is_method(scope):
            return
        head, _, tail = name.rpartition(".")
        if role == "export" or head in ("exports", "module.exports") or name == "module.exports":
            holder, name = 0, "default" if name == "module.exports" else tail
        elif role == "field" or head in self.language.selves or name[0] == "@":
            while holder and self.definitions[holder].kind not in CONTAINERS:
                holder = self.definitions[holder].parent
            name = f".{tail}"
        elif head or name == UNREAD:
            return
        values = self._values(role, match)
        is_new = not holder and role == "bind" and name not in self.definitions[0].names
        if is_new and not any(value[0] in "@#" for value in values):
            last = match.get("value", [node])[0].end_point[0] + 1
            values.append(f"#{len(self.definitions)}")
            self.definitions.append(Definition(name, "variable", node.start_point[0] + 1, last, 0))
        self._bind(holder, name, scope, values)

    def _is_method(self, scope: int) -> bool:
        return self.definitions[self.definitions[scope].parent].kind in CONTAINERS

    def _values(self, role: str, match: Match) -> list[str]:
        if "type" in match and (declared := self.chains.text(match["type"][0])) not in ("var", "auto"):
            # The value is kept beside the type, to show that the name is an alias of it.
            return [TYPE_MARK + declared, *(self.chains.of(value) for value in match.get("value", ()))]
        if "each" in match:
            return [self.chains.of(match["each"][0]) + ".<>"]
        if "entered" in match:
            return [self.chains.of(match["entered"][0]) + ".__enter__.()"]
        if "key" in match:
            return [self.chains.member(match["value"][0], match["key"][0])]
        values = self.chains.options(match["value"][0]) if "value" in match else [UNREAD]
        return [*values, UNREAD] if role == "param" else values

    def _read_calls(self) -> set[int]:
        """Note each call, and return the offsets at which the calls start."""
        chains, calls, starts = self.chains, self.calls, set()
        for match in self.matches["call"]:
            node = match["call"][0]
            starts.add(start := node.start_byte)
            chain = chains.member(match["receiver"][0], node) if "receiver" in match else chains.of(node)
            calls[chain].append((node.end_point[0] + 1, self.scopes[bisect_right(self.offsets, start) - 1]))
        if self.language.family == "python":  # there `super()` runs no constructor
            calls.pop("super", None)
        return starts

    def _read_loose_calls(self) -> None:
        """Where the grammar sees only tokens, or gave up, a call is whatever looks like one."""
        source, calls, done = self.chains.source, self.calls, 0
        for match in self.matches["macro_call"]:
            node = match["macro_call"][0]
            if found := _LOOSE_CALL.search(source, max(node.start_byte - 80, 0), node.end_byte):
                unread = "?." if source[found.start() - 1 : found.start()] in (b".", b":") else ""
                chain = unread + found[0].decode().replace("::", ".")
                calls[chain].append((node.end_point[0] + 1, self._scope(node)))
        nodes = (match["broken"][0] for match in self.matches["broken"])
        for node in sorted(nodes, key=lambda node: (node.start_byte, -node.end_byte)):
            if node.start_byte < done:
                continue
            start, done, line = node.start_byte, node.end_byte, node.start_point[0] + 1
            for found in _SEEMING_CALL.finditer(source, start, done):
                line, start = line + source.count(b"\n", start, found.start()), found.start()
                if not found[1]:
                    calls[f"?.{found[2].decode()}"].append((line, self._scope(node)))

    def _read_references(self, covered: set[int]) -> None:
        """Note one mention for each scope and chain, but none that starts where a longer one does."""
        mentioned = set()
        for match in self.matches["ref"]:
            node = match["ref"][0]
            if (start := node.start_byte) in covered:
                continue
            covered.add(start)
            use = chain, scope = self.chains.of(node), self.scopes[bisect_right(self.offsets, start) - 1]
            around = self.definitions[scope]
            held = around.names.get(chain) if scope else None
            is_local_variable = held and held[0][1][0] not in "#@"
            if not is_local_variable and use not in mentioned:
                line = node.end_point[0] + 1
                if chain != around.name or line != around.line:
                    mentioned.add(use)
                    self.references[chain].append((line, scope))


def _package_name(module: str) -> str:
    """By convention, a Go package is named for its path's last word, a version aside."""
    return re.split(r"[/-]", re.sub(r"[/.]v\d+$", "", module))[-1]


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


class _Chains:
    """Turns the expressions of every grammar into chains (see `facts`)."""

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


def _use_paths(tree: str) -> list[tuple[str, str]]:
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
