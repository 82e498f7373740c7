"""Files in which a change only swaps old names for new ones. Their number does not raise its level."""

import re

from harness.done.levels import MAX_BASIC_SOURCE_FILES
from harness.done.outcome import Outcome
from harness.done.work import Work
from harness.ecosystems import registry
from harness.git import listing
from harness.git.contents import Edit

_TOKEN = re.compile(r"\w+|\S")
_MOST_NAMES = 5
_DEFINING = r"\b(?:def|class|function|func|fn|type|struct|enum|interface|const|let|var)\s+(?:\([^()]*\)\s*)?"


def check(work: Work) -> Outcome:
    files = [file for file in work.tested.files if work.roles.is_product_code(file.path)]
    if len(files) <= MAX_BASIC_SOURCE_FILES:
        return Outcome()
    gone, come = ({file.old for file in files if not file.new}, {file.new for file in files if not file.old})
    moved = [
        file.path for file in files if not (file.old and file.new) and (file.old or file.new) in gone & come
    ]
    paths = {file.path for file in files}
    swaps = {edit.path: _swaps(edit.old, edit.new) for edit in work.edits if edit.path in paths}
    pairs = {pair for each in swaps.values() for pair in each}
    renames = (
        {pair for pair in pairs if _is_rename(work, pair, pairs)} if len(pairs) <= _MOST_NAMES else set()
    )
    return Outcome(only_renamed=[*moved, *(path for path, each in swaps.items() if each and each <= renames)])


def _swaps(old: str, new: str) -> set[tuple[str, str]]:
    """Each old word with the new one in its place. Empty when the edit does more than swap words."""
    before, after = _TOKEN.findall(old), _TOKEN.findall(new)
    indents = [re.findall(r"(?m)^[ \t]*(?=\S)", text) for text in (old, new)]
    if len(before) != len(after) or indents[0] != indents[1]:
        return set()
    pairs = {pair for pair in zip(before, after, strict=True) if pair[0] != pair[1]}
    return pairs if all(word.isidentifier() for pair in pairs for word in pair) else set()


def _is_rename(work: Work, pair: tuple[str, str], pairs: set[tuple[str, str]]) -> bool:
    """The old name is gone from the code and the new one was not in it, unlike `min` for `max`."""
    if any(other != pair and (other[0] == pair[0] or other[1] == pair[1]) for other in pairs):
        return False
    places = ((pair[0], work.tested.tree), (pair[1], work.tested.base))
    holders = (path for word, tree in places for path in listing.with_words(work.repo, [word], tree))
    if any(registry.is_code(path) and work.roles.is_product_code(path) for path in holders):
        return False
    return any(_defines(edit, pair[0]) for edit in work.edits)


def _defines(edit: Edit, name: str) -> bool:
    """A name of the language or of a library is not the project's to rename."""
    if not edit.new and name in _TOKEN.findall(edit.path):
        return True
    return bool(re.search(rf"(?m)(?:{_DEFINING}){name}\b|^\s*(?:self\.|this\.)?{name}\s*[:=]", edit.old))
