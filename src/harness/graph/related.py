"""Files that belong together by their names: the code that a title is about, and the tests named for it."""

import re
from collections import Counter, defaultdict
from itertools import chain

from harness.ecosystems.registry import is_named_as_test
from harness.git.repo import Repo
from harness.graph.index import Index, ask
from harness.graph.languages import is_suite

_QUICK_FILES = 300
_SCOPE_FILES = 4
_SCOPE_TESTS = 2
_LEAST_SCORE = 10
_FILLER = re.compile(
    r"(?i)\b(?:add|the|and|for|with|from|into|when|that|this|fix|make|use|new|not|all|get|set|has|its|out"
    r"|update|change|remove|support|allow|should|bug|error|tests?|refactor|implement|handle)\b"
)

_FEW_SUBJECTS = 20


def suggest_scope(repo: Repo, title: str) -> list[str]:
    """The files that a title seems to be about, then their tests. Empty when the index is far from ready."""
    return ask(repo, lambda index: _scope(index, title) if len(index.unparsed()) <= _QUICK_FILES else [])


def _scope(index: Index, title: str) -> list[str]:
    index.complete()
    topic = _FILLER.sub("", title)
    scores = _by_definitions(index, topic) + _by_paths(index, title, _words(topic))
    ranked = sorted(scores, key=lambda path: (-scores[path], path))[:_SCOPE_FILES]
    chosen = [path for path in ranked if scores[path] >= max(scores[ranked[0]] / 2, _LEAST_SCORE)]
    return chosen + named_for(index, chosen)[:_SCOPE_TESTS]


def _by_definitions(index: Index, topic: str) -> Counter[str]:
    """A name that the topic's words make up scores by their number, shared among the files that define it."""
    words, spelled = _words(topic), set(re.findall(r"\w+", topic.lower()))
    scores = Counter[str]()
    for name in filter(_any_of(words).search, index.store.vocabulary()):
        # The index folds case, so `roundHalf` is found only when the title's words make up all of it.
        hits = sorted((word for word in words if word in name), key=len, reverse=True)
        if len(re.sub("|".join([*(f"{hit}s?" for hit in hits), "_"]), "", name)) < 2:
            paths = [path for path in index.files_that("defines", name) if not is_named_as_test(path)]
            for path in paths:
                scores[path] += (len(hits) + (name in spelled)) ** 2 * 10 // len(paths)
    return scores


def _by_paths(index: Index, title: str, words: set[str]) -> Counter[str]:
    """A file scores when the title spells out its path, and less when they share words."""
    scores, hint = Counter[str](), _any_of(words)
    for path in index.languages:
        if (path in title or hint.search(path.lower())) and not is_named_as_test(path):
            stem = _words(path.rpartition("/")[2].rpartition(".")[0])
            if words & stem:
                scores[path] += 20 * len(words & stem) // len(stem) + 10 * len(words & _words(path))
            scores[path] += 100 * (path in title)
    return scores


def _any_of(words: set[str]) -> re.Pattern[str]:
    return re.compile("|".join(words) or "(?!)")


def _words(text: str) -> set[str]:
    parts = (part.lower() for part in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", text))
    return {re.sub(r"(?<=\w{4})(?:ing|ed)$|(?<=\w\w[^s])s$", "", part) for part in parts if len(part) > 2}


def named_for(index: Index, paths: list[str]) -> list[str]:
    """The tests named for these files, closest first. A `test_base.py` is for the nearest `base.py`."""
    asked = {path for path in paths if path in index.languages and not is_named_as_test(path)}
    subjects = {_subject(path) for path in asked}
    # A search for a few words spares most paths the slower look at their names.
    hint = re.compile("|".join(map(re.escape, subjects)) if len(subjects) <= _FEW_SUBJECTS else "")
    namesakes = defaultdict[tuple[str, str], list[str]](list)
    for path in filter(hint.search, index.languages) if subjects else ():
        if (subject := _subject(path)) in subjects:
            namesakes[index.languages[path].family, subject].append(path)
    closeness: dict[str, int] = {}
    for group in namesakes.values():
        tests = [path for path in group if is_named_as_test(path) and is_suite(path)]
        code = [path for path in group if not is_named_as_test(path)]
        closeness |= _nearest_to(asked, tests, code) if tests and asked.intersection(code) else {}
    return sorted(closeness, key=lambda test: (-closeness[test], test))


def _nearest_to(asked: set[str], tests: list[str], code: list[str]) -> dict[str, int]:
    """The tests whose path shares as many words with an asked file as with any of `code`, and that count."""
    holders = defaultdict[str, list[str]](list)
    for path in code:
        for word in _path_words(path):
            holders[word].append(path)
    everywhere = {word for word, paths in holders.items() if len(paths) == len(code)}
    found = {}
    for test in tests:
        own = _path_words(test)
        shared = Counter(chain.from_iterable(holders[word] for word in own - everywhere))
        best = max(shared.values(), default=0)
        if not best or any(shared[path] == best for path in asked.intersection(shared)):
            found[test] = best + len(own & everywhere)
    return found


def _subject(path: str) -> str:
    """`money`, for `src/money.py` and for `tests/test_money.py`."""
    *folders, name = path.split("/")
    stem = re.sub(r"^test_|[._-]?(?:[Tt]ests?|spec)$", "", name.rpartition(".")[0])
    return folders[-1] if folders and stem in ("", "__init__", "index", "mod") else stem


def _path_words(path: str) -> set[str]:
    return {word.removesuffix("s") for word in re.findall("[a-z0-9]+", path.lower())} - {"test"}
