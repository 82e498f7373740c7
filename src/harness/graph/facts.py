"""What one file says, read without looking at any other. That is what lets it be cached by blob.

An expression is kept as a *chain* of steps joined by dots: `self.cart.total.()`. Besides names, a step is
`()` for a call, `[]` for an item and `<>` for what a loop yields. The first step may also be `#3`, the
file's third definition; `@3`, its third imported module; `!`, a literal; or `?`, anything else.
"""

import msgspec

UNREAD, LITERAL = "?", "!"
# Names that no program can bind, under which a definition keeps more of its facts.
RETURNS, BASES, STARS, ALIASED = "->", "^", "*", "="
TYPE_MARK = ":"
CONTAINERS = frozenset(("class", "interface", "type", "impl", "object"))


class Definition(msgspec.Struct, array_like=True, gc=False):
    """A named thing or an anonymous scope. The first of a file is the file itself."""

    name: str
    kind: str
    line: int
    end: int
    parent: int
    owner: str = ""
    """The type of a method that is written outside it."""
    marks: list[str] = []
    """Decorators, attributes and the like."""
    names: dict[str, list[tuple[int, str]]] = {}
    """What each name may hold: the scope to read it in, and a chain or `:` and a type.
    A name after a dot is one that methods set on their object."""

    @property
    def owner_name(self) -> str:
        return self.owner.strip("*&").partition("<")[0].partition("[")[0]


class Facts(msgspec.Struct, array_like=True, gc=False):
    definitions: list[Definition]
    calls: dict[str, list[tuple[int, int]]] = {}
    """The line and scope of each call, by the chain that is called."""
    references: dict[str, list[tuple[int, int]]] = {}
    modules: list[str] = []
    imports: list[tuple[str, int, bool]] = []
    """A chain, its line, and whether it runs as the file loads."""


def blank() -> Facts:
    return Facts([Definition("", "module", 1, 1, -1)])


def last_name(chain: str) -> str:
    """The name that a search finds a chain by. A whole module stands for its default export."""
    name = chain.rstrip(".()[]<>").rpartition(".")[2]
    return "default" if name[:1] == "@" else name
