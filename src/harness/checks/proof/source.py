"""The product's code on both sides of a change, and what in it is new and not just moved or renamed."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import NamedTuple

from tree_sitter import Node

from harness.checks.proof import syntax
from harness.checks.proof.syntax import Syntax
from harness.done.work import Work
from harness.git.contents import Edit
from harness.graph import languages

_MAX_LINES = 20_000
_GENERATED = r"(?i)do not edit|@generated|auto-?generated|generated (by|from)"


class Spot(NamedTuple):
    """Something that a rule has found in a file."""

    file: Syntax
    node: Node
    what: str = ""
    """What it is compared by. By default, its text."""

    @property
    def gist(self) -> str:
        return self.what or syntax.text(self.node)

    @property
    def line(self) -> int:
        return syntax.line_of(self.node)

    @property
    def opening(self) -> str:
        """The line that opens its block."""
        block = self.node.parent
        return self.file.lines[block.parent.start_point[0]].strip() if block and block.parent else ""


def source_of(work: Work) -> "Source":
    edits = (
        edit
        for edit in work.edits
        if work.roles.is_source(edit.path)
        and not work.roles.is_illustration(edit.path)
        and not edit.path.endswith((".d.ts", ".pyi"))
        and edit.new.count("\n") < _MAX_LINES
        and not re.search(_GENERATED, edit.new[:500])
        and languages.language_of(edit.path)
    )
    return _parsed_once(tuple(edits))


class Source:
    def __init__(self, edits: tuple[Edit, ...]) -> None:
        self.before = {e.path: file for e in edits if e.old and (file := syntax.parsed(e.path, e.old))}
        self.after = {e.path: file for e in edits if e.new and (file := syntax.parsed(e.path, e.new))}
        self.edited_before = [file.without(self.after.get(path)) for path, file in self.before.items()]
        self.edited_after = [file.without(self.before.get(path)) for path, file in self.after.items()]
        self.old_words = {word for edit in edits for word in re.findall(r"\w+", edit.old)}
        self.new_words = {word for edit in edits for word in re.findall(r"\w+", edit.new)}

    def added(self, find: Callable[[Syntax], Iterable[Spot]]) -> list[Spot]:
        """What `find` gives for the change and not for the base."""
        old = [spot for file in self.edited_before for spot in find(file)]
        new = [spot for file in self.edited_after for spot in find(file)]
        for key in (_in_its_branch, _in_its_function, _anywhere, _whether_private, self._whatever_its_names):
            if not (old and new):
                break
            old_keys, new_keys = list(map(key, old)), list(map(key, new))
            old, new = _unmatched(old, old_keys, new_keys), _unmatched(new, new_keys, old_keys)
        return new

    def _whatever_its_names(self, spot: Spot) -> str:
        """A renamed thing has a name that only the base uses, and then one that only the change does."""

        def blanked(word: re.Match[str]) -> str:
            return word[0] if (word[0] in self.old_words) == (word[0] in self.new_words) else "_"

        return syntax.gist(re.sub(r"""(?<![\w'"])[A-Za-z_]\w*""", blanked, spot.gist))


_parsed_once = lru_cache(maxsize=1)(Source)


def _anywhere(spot: Spot) -> str:
    return syntax.gist(spot.gist)


def _whether_private(spot: Spot) -> str:
    """The old name of what is made private often lives on, as a deprecated alias."""
    return syntax.gist(re.sub(r"\b_+", "", spot.gist))


def _in_its_function(spot: Spot) -> str:
    return f"{spot.file.path} {syntax.place_of(spot.node)} {_anywhere(spot)}"


def _in_its_branch(spot: Spot) -> str:
    return f"{_in_its_function(spot)} {spot.opening}"


def _unmatched(spots: list[Spot], keys: list[str], others: list[str]) -> list[Spot]:
    spare, left = Counter(others), []
    for spot, key in zip(spots, keys, strict=True):
        spare[key] -= 1
        if spare[key] < 0:
            left.append(spot)
    return left
