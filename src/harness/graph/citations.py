"""Code that prose refers to: finding the references, and telling when what they refer to has changed."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from posixpath import dirname
from typing import NamedTuple

from harness import globs
from harness.git import listing
from harness.git.repo import Repo
from harness.graph.extract import extract
from harness.graph.facts import CONTAINERS
from harness.graph.languages import language_of

DECISION_FOLDERS = tuple(
    f"{top}{name}"
    for top in ("", "doc/", "docs/", "docs/architecture/")
    for name in ("adr", "adrs", "decisions")
)
_REFERENCE = r"(?<![\w./@:-])([\w./@-]+\.[a-z]+)(?:(?:::?|#)(?!L\d)([^\W\d][\w.]*\w|[^\W\d]))?(?![\w/])"
_COMMENT_LINE = rb"(?m)^[ \t]*(?:#[ \t#].*|#|//.*)\r?$"


class Part(NamedTuple):
    """A definition, as digests that ignore layout and comment lines."""

    line: int
    end: int
    signature: str
    body: str


def is_decision_record(path: str) -> bool:
    return dirname(path) in DECISION_FOLDERS and path.endswith(globs.DOCUMENTS)


def references(text: str) -> Iterator[tuple[str, str]]:
    """Each file name in a text, with the definition that follows it (`a.py:f`, `a.py::f`, `a.py#f`)."""
    for found in re.finditer(_REFERENCE, re.sub(r"\S{500,}", "", text)):
        yield found[1], found[2] or ""


def documents_that_hold(repo: Repo, texts: Iterable[str], tree: str = "") -> list[str]:
    """The documents of a tree, or the project's own in the work tree, that hold any of the texts."""
    if not (wanted := set(texts)):
        return []
    patterns = [f"*{suffix}" for suffix in globs.DOCUMENTS]
    return listing.holding(repo, wanted, patterns, tree, without=[] if tree else [".harness"])


def digest(code: bytes) -> str:
    bare = b"".join(re.sub(_COMMENT_LINE, b"", code.removeprefix(b"\xef\xbb\xbf")).split())
    bare = re.sub(rb",(?=[)\]}])", b"", bare).replace(b"'", b'"')  # what formatters change
    return hashlib.sha256(bare).hexdigest()[:12]


@lru_cache(32)  # many memories may cite one file
def parts(path: str, code: bytes) -> dict[str, Part]:
    """The definitions of a file that others can name, by `Class.name`."""
    if not (language := language_of(path)):
        return {}
    definitions, lines = extract(code, language).definitions, code.split(b"\n")
    labels, found = {0: ""}, dict[str, Part]()
    for at, each in enumerate(definitions):
        around = definitions[each.parent]
        if at and each.parent in labels and (around.kind in CONTAINERS or around.kind == "module"):
            prefix = each.owner_name or labels[each.parent]
            labels[at] = label = ".".join(filter(None, (prefix, each.name)))
            if each.name:
                text = b"\n".join(lines[each.line - 1 : each.end])
                opening = re.split(rb"(?m)(?:[:{]|=>)[ \t\r]*$| = ", text, maxsplit=1)[0]
                first = found.get(label, Part(each.line, 0, "", ""))  # overloads are one
                signature = digest(first.signature.encode() + opening)
                found[label] = Part(first.line, each.end, signature, digest(first.body.encode() + text))
    return found


def labels_for(name: str, found: dict[str, Part]) -> list[str]:
    return [name] if name in found else [label for label in found if label.endswith(f".{name}")]
