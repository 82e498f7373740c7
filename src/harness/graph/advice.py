"""What the graph tells the rest of the harness without being asked: a scope, and callers for a reviewer."""

import re
from collections import Counter

from harness.git import Repo
from harness.graph import reach
from harness.graph.answers import Answer, Questions
from harness.graph.calls import Graph
from harness.graph.edits import Edits
from harness.graph.index import Index, ask
from harness.graph.languages import language_of, serves_tests
from harness.trees import Change

_QUICK_FILES = 300
_SCOPE_FILES = 4
_SCOPE_TESTS = 2
_REVIEWED_DEFINITIONS = 30
_CALLERS_EACH = 5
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
    return chosen + reach.namesake_tests(graph, chosen)[:_SCOPE_TESTS]


def _words(text: str) -> set[str]:
    parts = (part.lower() for part in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", text))
    return {re.sub(r"(?<=\w{4})(?:ing|ed)$|(?<=\w\w[^s])s$", "", part) for part in parts if len(part) > 2}


def callers_of_change(repo: Repo, change: Change, budget: int = 4000) -> str:
    """Callers of what a change alters or removes, in at most `budget` bytes. Empty when there are none."""
    if not any(file.old and language_of(file.path) and not serves_tests(file.path) for file in change.files):
        return ""
    text = ask(repo, lambda index: _callers(index, change), change.tree)
    return text if len(text.encode()) <= budget else text.encode()[:budget].rpartition(b"\n")[0].decode()


def _callers(index: Index, change: Change) -> str:
    questions = Questions(index, _CALLERS_EACH)
    graph, edits = questions.graph, Edits(questions.graph, change)
    sections = []
    for gone in [each for each in edits.removed() if not serves_tests(each.path)][:_REVIEWED_DEFINITIONS]:
        if left := sorted({edge.path for edge in edits.before.callers(gone)} - set(change.paths)):
            title = f"{edits.before.label(gone)} is gone from {gone.path}; unchanged files that may use it"
            sections.append(questions.section(f"{title}: {', '.join(left[:5])}", []))
    altered = [
        e for e in edits.altered() if (e.path, graph.label(e)) in edits.old and not serves_tests(e.path)
    ]
    called = (questions.callers_of([each]) for each in altered[:_REVIEWED_DEFINITIONS])
    sections += sorted((each for each in called if each.total), key=lambda each: -each.total)
    return Answer(sections).text()
