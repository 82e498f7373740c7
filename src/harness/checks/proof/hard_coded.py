"""New source that gives a test's expected value for just that test's input."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from harness.checks import proof
from harness.checks.proof import syntax
from harness.checks.proof.source import Spot, source_of
from harness.checks.proof.syntax import Syntax
from harness.done.outcome import Outcome
from harness.done.work import Work
from harness.ecosystems.tree_text import TreeText
from harness.git import listing

_LITERAL = r""""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|(?<![\w.])\d+(?:\.\d+)?(?![\w.])"""
_ONLY_LITERALS = (
    rf"(?:return\b|{_LITERAL}|[\s;,:()\[\]{{}}-]|\b(?:[Tt]rue|[Ff]alse|None|null|nil|Ok|Some)\b)*+"
)
_TRIVIAL = {"", " ", "0", "1", "2"}
_MAX_TEST_FILES = 50
_NEARBY_LINES = 3


class _Answer(NamedTuple):
    given: frozenset[str]
    expected: frozenset[str]


def check(work: Work) -> Outcome:
    source = source_of(work)
    answers = [(spot, each) for spot in source.added(_look_ups) if (each := _answer(spot.node))]
    answers = [(spot, each) for spot, each in answers if not _is_dispatch(work, each)]
    tests = _tests_naming(
        work, {syntax.place_of(s.node).rpartition(".")[2] or min(a.given) for s, a in answers}
    )
    found = [
        proof.gap_at(spot, f"{place} has the same input and result.")
        for spot, answer in answers
        if (place := _asserted(answer, tests))
    ]
    remedy = "Compute the result, so that other inputs get it right too."
    return proof.demand(
        work, "hard-coded", "New source holds a test's input with its expected value", remedy, found
    )


def _is_dispatch(work: Work, answer: _Answer) -> bool:
    """To choose by a word that the spec or the project's source uses is ordinary."""
    return all(
        word.isidentifier()
        and (
            word in re.findall(r"\w+", work.contract_text)
            or any(map(work.is_code, listing.with_words(work.repo, [word], work.tested.base)))
        )
        for word in answer.given
    )


def _look_ups(file: Syntax) -> Iterator[Spot]:
    kinds = ("ternary_expression", "conditional_expression", "switch_case", "expression_case", "case_clause")
    for node in file.of_type(*syntax.BRANCHES, *kinds, "match_arm", "when", "pair", "keyed_element"):
        yield Spot(file, node, "\n".join(map(syntax.text, _sides(node))))


def _sides(node: Node) -> tuple[Node | None, Node | None]:
    """What is asked, and what is then given."""
    inner = [each for each in node.named_children if "comment" not in each.type]
    if node.type == "conditional_expression" and not syntax.field(node, "condition"):  # Python
        return inner[1], inner[0]
    given = syntax.field(node, "consequence") or (inner[-1] if inner else None)
    return syntax.field(node, "condition") or (inner[0] if inner else None), given


def _answer(node: Node) -> _Answer | None:
    asked, given = _sides(node)
    is_pair = node.type in ("pair", "keyed_element")
    result = " ".join(map(syntax.text, syntax.parts(given)))
    compares = syntax.field(node, "condition") or node.type == "conditional_expression"
    if compares and not re.search(r"==|\.[eE]quals\(|\bin\b|\.includes\(", syntax.text(asked)):
        return None
    inputs, results = _literals(syntax.text(asked)), _literals(result)
    if not re.fullmatch(_ONLY_LITERALS, result) or (is_pair and all(each.isidentifier() for each in inputs)):
        return None
    # With a result as plain as true or 0, only a telling input counts.
    telling = any(len(each) > 3 for each in inputs - _TRIVIAL) and not is_pair
    if inputs - _TRIVIAL and (results - _TRIVIAL or telling):
        return _Answer(inputs, results)
    return None


def _literals(code: str) -> frozenset[str]:
    return frozenset(each[1:-1] if each[0] in "'\"" else each for each in re.findall(_LITERAL, code))


def _tests_naming(work: Work, words: set[str]) -> dict[str, list[frozenset[str]]]:
    """The literals on each line of the changed tests, and of those that hold one of the words."""
    if not words:
        return {}
    paths = [*work.tested.paths, *listing.with_words(work.repo, words, work.tested.tree)]
    tests = list(dict.fromkeys(filter(work.roles.is_test, paths)))
    tests = [path for path in tests if path not in work.holdout_paths][:_MAX_TEST_FILES]
    texts = TreeText(work.repo, work.tested.tree).read(tests)
    return {path: list(map(_literals, text.split("\n"))) for path, text in texts.items()}


def _asserted(answer: _Answer, tests: dict[str, list[frozenset[str]]]) -> str:
    for path, lines in tests.items():
        for number, line in enumerate(lines):
            if line.isdisjoint(answer.given - _TRIVIAL):
                continue
            if answer.given | answer.expected <= frozenset().union(*lines[number : number + _NEARBY_LINES]):
                return f"{path}:{number + 1}"
    return ""
