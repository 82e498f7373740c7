"""What differs between languages, beyond their query files."""

import importlib
import re
from collections.abc import Iterable
from functools import cache

import msgspec
import tree_sitter

from harness.ecosystems import registry


class Language(msgspec.Struct, frozen=True):
    family: str
    """Languages of one family can call each other."""
    grammar: str
    """The module and function that load it, after `tree_sitter_`."""
    queries: tuple[str, ...]
    selves: tuple[str, ...] = ("this", "super")
    """The words by which a method names its object, class or base."""
    constructor: str = ""
    """Empty where a constructor bears its class's name."""
    implicit_self: bool = False
    """A bare name may be a member of the class around it."""
    detached_methods: bool = False
    """A method may be written outside its type."""
    global_names: bool = False
    """A name needs no import to reach another file."""


_PYTHON = Language("python", "python.language", ("python",), ("self", "cls", "super"), "__init__")
_JAVASCRIPT = Language("js", "javascript.language", ("ecma", "javascript", "jsx"), constructor="constructor")
_TYPESCRIPT = msgspec.structs.replace(
    _JAVASCRIPT, grammar="typescript.language_typescript", queries=("ecma", "typescript")
)
_TSX = msgspec.structs.replace(
    _JAVASCRIPT, grammar="typescript.language_tsx", queries=("ecma", "typescript", "jsx")
)
_GO = Language("go", "go.language", ("go",), (), detached_methods=True)
_RUST = Language("rust", "rust.language", ("rust",), ("self", "Self"), detached_methods=True)
_JAVA = Language("java", "java.language", ("java",), implicit_self=True)
_C = Language("c", "c.language", ("c",), (), global_names=True)
_CPP = Language("c", "cpp.language", ("c", "cpp"), ("this",), "", True, True, True)
_C_SHARP = Language("c#", "c_sharp.language", ("c_sharp",), ("this", "base"), "", True, global_names=True)
_RUBY = Language("ruby", "ruby.language", ("ruby",), ("self",), "initialize", True, global_names=True)

_BY_SUFFIX = {
    f".{suffix}": language
    for suffixes, language in (
        ("py", _PYTHON),
        ("js jsx mjs cjs", _JAVASCRIPT),
        ("ts mts cts", _TYPESCRIPT),
        ("tsx", _TSX),
        ("go", _GO),
        ("rs", _RUST),
        ("java", _JAVA),
        ("c", _C),
        ("h cc cpp cxx hh hpp hxx", _CPP),
        ("cs", _C_SHARP),
        ("rb rake", _RUBY),
    )
    for suffix in suffixes.split()
}
SUFFIXES = tuple(_BY_SUFFIX)
_SUITE = (
    r"(?:^|/)(?:test_[^/]*|tests?\.\w+|[^/]*[._-](?:test|spec|unittest)s?\.\w+"
    r"|[^/]*(?:Tests?|IT)\.(?:java|cs))$|(?:^|/)(?:__tests__/|tests?/[^/]*\.(?:[cm]?[jt]sx?|rs|c|cc|cpp)$)"
)


@cache
def grammar_of(language: Language) -> tree_sitter.Language:
    module, _, loader = language.grammar.partition(".")
    return tree_sitter.Language(getattr(importlib.import_module(f"tree_sitter_{module}"), loader)())


def languages_of(paths: Iterable[str]) -> dict[str, Language]:
    """The paths that are code, and not installed, vendored or minified."""
    return {
        path: language
        for path in paths
        if (language := _BY_SUFFIX.get(path[path.rfind(".") :]))
        and not ("node_modules/" in path or "site-packages/" in path or ".min.js" in path)
        and not ("vendor/" in path and "/vendor/" in f"/{path}" and path.endswith((".go", ".js")))
    }


def language_of(path: str) -> Language | None:
    return languages_of([path]).get(path)


def split_place(text: str) -> tuple[str, str]:
    """A code file and the name or line after it, from `a.py:f`, `a.py::C::f` or `a.py#f`. Else no name."""
    for at, character in enumerate(text):
        if character in ":#" and text[:at].endswith(SUFFIXES):
            return text[:at], text[at + 1 :].removeprefix(":").replace("::", ".")
    return text, ""


@cache
def is_suite(path: str) -> bool:
    """Of the files that serve the tests, one that a runner collects."""
    return registry.is_named_as_test(path) and bool(re.search(_SUITE, path))
