"""The files that a task's title seems to be about, as a scope to suggest."""

import re
from collections import Counter

from harness.git import Repo
from harness.graph import impact
from harness.graph.calls import Graph
from harness.graph.index import Index, ask
from harness.graph.languages import serves_tests

_QUICK_FILES = 300
_SCOPE_FILES = 4
_SCOPE_TESTS = 2
_FILLER = re.compile(
    r"(?i)\b(?:add|the|and|for|with|from|into|when|that|this|fix|make|use|new|not|all|get|set|has|its|out"
    r"|update|change|remove|support|allow|should|bug|error|tests?|refactor|implement|handle)\b"
)


def suggest_scope(repo: Repo, title: str) -> list[str]:
    """The files that a title seems to be about, then their tests. Empty when the index is far from ready."""
    return ask(repo, lambda index: _scope(index, title) if len(index.unparsed()) <= _QUICK_FILES else [])


def _scope(index: Index, title: str) -> list[str]:
    graph, scores = Graph(index), Counter[str]()
    index.complete()
    words = _words(topic := _FILLER.sub("", title))
    spelled = set(re.findall(r"\w+", topic.lower()))
    for name in index.store.vocabulary():
        # The index folds case, so `roundHalf` is found only when the title's words make up all of it.
        hits = [word for word in words if word in name]
        if hits and len(re.sub("|".join([*(f"{hit}s?" for hit in hits), "_"]), "", name)) < 2:
            paths = [path for path in index.files_that("defines", name) if not serves_tests(path)]
            for path in paths:
                scores[path] += (len(hits) + (name in spelled)) ** 2 * 10 // len(paths)
    for path in index.languages:
        if not serves_tests(path):
            stem = _words(path.rpartition("/")[2].rpartition(".")[0])
            if words & stem:
                scores[path] += 20 * len(words & stem) // len(stem) + 10 * len(words & _words(path))
            scores[path] += 100 * (path in title)
    ranked = sorted(scores, key=lambda path: (-scores[path], path))[:_SCOPE_FILES]
    chosen = [path for path in ranked if scores[path] >= max(scores[ranked[0]] / 2, 10)]
    return chosen + impact.namesake_tests(graph, chosen)[:_SCOPE_TESTS]


def _words(text: str) -> set[str]:
    parts = (part.lower() for part in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", text))
    return {re.sub(r"(?<=\w{4})(?:ing|ed)$|(?<=\w\w[^s])s$", "", part) for part in parts if len(part) > 2}
