"""New marks that tell a linter, a type checker or a coverage tool to look away."""

import re
from collections import Counter
from collections.abc import Iterator

from harness.checks import proof
from harness.checks.proof import syntax
from harness.checks.proof.source import Spot, source_of
from harness.checks.proof.syntax import Syntax
from harness.done.outcome import Outcome
from harness.done.work import Work
from harness.git import listing
from harness.wording import some

_IN_COMMENT = (
    r"(?i)\b(noqa|nosec|nolint\w*|(type|pyright|mypy|ty): ?ignore|pylint: ?disable|pragma:? no cover"
    r"|(es|ox)lint-disable|ts-(ignore|nocheck|expect-error)|biome-ignore|(istanbul|[cv]8) ignore"
    r"|rubocop:(disable|todo)|lint:ignore)"
)
_MARKS = (
    "attribute_item",
    "inner_attribute_item",
    "annotation",
    "preproc_pragma",
    "preproc_call",
    "attribute",
)
_IN_MARK = r"#!?\[allow\(|@SuppressWarnings|#?\s*pragma\b.*(disable|ignored)|SuppressMessage"
_HABIT = 3  # so many of a kind in a file, or files with it, and one more is how that code is written
_NAMES_ITS_RULE = (
    r"(?i)(noqa: ?\w|ignore\[|disable[\w-]*[ =][@\w]|biome-ignore \w|nolint:|allow\(|ts-expect-error)"
)


def check(work: Work) -> Outcome:
    source = source_of(work)
    added = source.added(_suppressions)
    files = (file for path, file in source.before.items() if any(spot.file.path == path for spot in added))
    usual = Counter((file.path, _kind(spot)) for file in files for spot in _suppressions(file))
    added = [spot for spot in added if usual[spot.file.path, _kind(spot)] < _HABIT]
    habits = {kind for kind in set(map(_kind, added)) if _is_a_habit(work, kind)}
    noted = [spot for spot in added if _kind(spot) in habits and _is_narrow(spot)]
    found = [proof.gap_at(spot) for spot in added if spot not in noted]
    remedy = "Repair what the tool complains of. An `any` may stay with a comment that says why."
    outcome = proof.demand(work, "suppression", "New code silences a checker", remedy, found)
    if places := [proof.gap_at(spot).place for spot in noted]:
        outcome.notices.append(f"New code silences a checker, as other source does: {some(places, 5)}.")
    return outcome


def _is_a_habit(work: Work, kind: str) -> bool:
    texts = [": any", "as any", "any>"] if kind == "any" else [kind]
    return sum(map(work.is_code, listing.holding(work.repo, texts, ["*"], work.tested.base))) >= _HABIT


def _is_narrow(spot: Spot) -> bool:
    return _kind(spot) == "any" or bool(re.search(_NAMES_ITS_RULE, spot.what.partition("\n")[2]))


def _kind(spot: Spot) -> str:
    return spot.what.partition("\n")[0]


def _suppressions(file: Syntax) -> Iterator[Spot]:
    for node in file.comments:
        if mark := re.search(_IN_COMMENT, syntax.text(node)):
            yield Spot(file, node, f"{mark[0]}\n{syntax.text(node)}")
    for node in file.of_type(*_MARKS) if file.family != "python" else ():
        if mark := re.match(_IN_MARK, syntax.text(node).strip()):
            yield Spot(file, node, f"{mark[0]}\n{syntax.text(node)}")
    explained = {node.end_point[0] + below for node in file.comments for below in (0, 1)}
    for node in file.of_type("predefined_type"):
        if syntax.text(node) == "any" and node.start_point[0] not in explained:
            yield Spot(file, node, "any")
