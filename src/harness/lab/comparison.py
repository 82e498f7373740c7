"""What the runs of a gate say when set side by side. Nothing is run here."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import islice

from harness import globs, printed
from harness.ecosystems.ecosystem import name_of
from harness.git.trees import Change
from harness.lab.running import Run, Tests

Objections = dict[str, str]
"""What happened, by test id."""
MISSING_NAME = (
    r"\b(ImportError|ModuleNotFoundError|NameError)\b|has no attribute|does not have the attribute"
    r"|unexpected keyword argument|is not a (function|constructor)|is not defined"
    r"|Cannot find (module|package)|Failed to (resolve import|load url)|provide an export named"
    r"|no exported member|\bundefined: \w|cannot find (function|value|type|symbol)"
)
_MAX_COMPLAINTS, _MAX_WIDTH = 100_000, 300
_LOCATED = r"\S:\d+(:\d+)?\b|\(\d+,\d+\)|^\s*\d+:\d+ "

# What a test may put in its own name anew on each run: an address, a UUID or hash, a date, a time of day.
_RANDOM = (
    r"0x[0-9a-f]+|(?<=\w@)[0-9a-f]{5,8}\b|(?i:[0-9a-f]{8}([-_][0-9a-f]{4}){3}[-_][0-9a-f]{12})"
    r"|(?<![^\W_])(?=[a-f]*\d)[0-9a-f]{12,}(?![^\W_])|\d{10,}|\b0\.\d{8,}"
    r"|(\d{4}-\d\d-\d\d[T _]|(\b[A-Z][a-z]{2},? (\w{3} \d\d|\d\d \w{3}) \d{4} ))?\d\d?:\d\d:\d\d(\.\d+)?Z?"
)


def lasting(test: str) -> str:
    """Its id, without what may differ on every run."""
    return re.sub(_RANDOM, "", test)


def steady(runs: Sequence[Run]) -> tuple[Tests, set[str]]:
    """Each test's verdict over several runs of one tree, and the tests that both passed and failed."""
    passed = set().union(*(run.having("passed") for run in runs))
    flaky = passed & set().union(*(run.having("failed") for run in runs))
    tests = {name: verdict for run in runs for name, verdict in (run.tests or {}).items()}
    return tests | dict.fromkeys(flaky, "passed"), flaky


def _leaf(test: str) -> str:
    """A test's own name, without its place, its parameters or the numbers that it was made from."""
    name = name_of(lasting(test))
    return re.sub(r"\b\d+\b", "", re.sub(r"^(\w+\.)+(?=\w+$)", "", name))


def _case(test: str) -> str:
    """Its own name with its parameters, by which one failing subtest is told from its sibling."""
    return _leaf(test) + lasting(test.partition("[")[2])


def _unmatched(tests: Iterable[str], others: Iterable[str], name: Callable[[str], str] = _leaf) -> list[str]:
    """The tests for which `others` holds no namesake."""
    spare = Counter(map(name, others))
    unmatched = []
    for test in tests:
        spare[name(test)] -= 1
        if spare[name(test)] < 0:
            unmatched.append(test)
    return unmatched


def _only_in(tests: Tests, verdict: str, absent_from: Tests) -> list[str]:
    """The tests with this verdict that the other run does not have."""
    return [name for name, found in tests.items() if found == verdict and name not in absent_from]


def no_longer_tried(base: Tests, later: Tests) -> list[str]:
    return [name for name, verdict in later.items() if verdict == "skipped" and base.get(name) == "passed"]


def broken(base: Tests, replayed: Tests) -> Objections:
    """Tests that passed on the base's code and do not on the change's."""
    lost = _unmatched(_only_in(base, "passed", replayed), _only_in(replayed, "passed", base))
    failing = [name for name in new_failures(base, replayed) if base.get(name) != "skipped"]
    return (
        dict.fromkeys(failing, "fails on the new code")
        | dict.fromkeys(no_longer_tried(base, replayed), "is skipped on the new code")
        | dict.fromkeys(lost, "no longer runs on the new code")
    )


def silenced(base: Tests, replayed: Tests, head: Tests) -> Objections:
    """Failures of the base that went away although the new code does not cure them."""
    failing = [name for name, verdict in head.items() if verdict == "failed"]
    uncured = [
        name for name, verdict in replayed.items() if verdict != "passed" and base.get(name) == "failed"
    ]
    gone = _only_in(base, "failed", replayed)
    if not _only_in(replayed, "passed", base):  # else a file that did not load at the base now does
        uncured += gone
    moved = [name for name in failing if name not in uncured]
    quiet = _unmatched([name for name in uncured if name not in failing], moved)
    return dict.fromkeys(quiet, "failed at the base, and the new code does not make it pass")


def newly_skipped(base: Tests, head: Tests) -> Objections:
    """Tests that the change adds and does not run."""
    habitual = {_leaf(name) for name, verdict in base.items() if verdict == "skipped"}
    new = [name for name in _only_in(head, "skipped", base) if _leaf(name) not in habitual]
    renamed = len(new) <= len(_only_in(base, "skipped", head))
    return dict.fromkeys([] if renamed else new, "is new and skipped")


def new_failures(base: Tests, head: Tests) -> list[str]:
    known = (name for name, verdict in head.items() if verdict == "failed" and name in base)
    regressed = [name for name in known if base[name] != "failed"]
    return regressed + _unmatched(_only_in(head, "failed", base), _only_in(base, "failed", head), _case)


def among(failures: Sequence[str], known: Collection[str]) -> list[str]:
    """The failures that are known, also where a test has moved to another file."""
    now = set(failures)

    def may_vary(name: str) -> bool:
        return "::" in name or lasting(name) != name

    gone = [name for name in known if name not in now and may_vary(name)]
    unknown = [name for name in failures if name not in known]
    new = {
        *_unmatched((name for name in unknown if may_vary(name)), gone, _case),
        *(name for name in unknown if not may_vary(name)),
    }
    return [name for name in failures if name not in new]


def new_tests(base: Tests, head: Tests) -> list[str]:
    return _unmatched(_only_in(head, "passed", base), [name for name in base if name not in head])


def absent(tests: Tests, later: Tests) -> list[str]:
    """The passed tests that the later run lacks. A namesake in another group does not stand in."""

    def place(test: str) -> str:
        return re.sub(r"\d+", "", lasting(test.partition("[")[0]))

    return _unmatched(_only_in(tests, "passed", later), [name for name in later if name not in tests], place)


def is_named(test: str, names: Sequence[str], named_files: str = "") -> bool:
    """Whether the contract names this test, a group of it, or a file that holds it."""

    def steps(text: str) -> str:
        return "\0" + re.sub(r"(\.py)?(::|/|\.| [>›] )|\.py$", "\0", text).strip("\0") + "\0"

    plain = test.partition("[")[0]
    if any(steps(name) in steps(each) for name in names for each in (test, plain)):
        return True
    first, *rest = plain.split("::")
    if globs.covers(names, first):
        return True
    # Go, Rust and Node.js leave the file out of an id, so look for the test in the named files.
    if re.search(r"\.(py|[cm]?[jt]sx?)$", first):
        return False
    return any(
        re.search(rf"""(fn|func) {re.escape(part)}\(|\(['"`]{re.escape(part)}['"`],""", named_files)
        for part in [first, *rest]
    )


def fails_anew(base: Run, head: Run) -> bool:
    """Whether a red run has a failed test or step that the base's run has not."""
    if (
        base.green
        or new_failures(base.tests or {}, head.tests or {})
        or Counter(head.steps) - Counter(base.steps)
    ):
        return True
    # The step may be the same and the cause another, as when the tests no longer even start.
    only_tests_failed = bool(base.failing) and len(base.steps) <= 1
    return not head.failing and (only_tests_failed or bool(base.tests and not head.tests))


def new_complaints(base: Run, head: Run, change: Change, is_linter: bool) -> list[str]:
    """Where no test id explains a failure: the lines about trouble that were not printed at the base."""
    if head.failing and len(head.steps) <= 1:
        return []
    paths = set(change.paths)
    signs = _LOCATED if is_linter or head.failing else f"{_LOCATED}|{printed.TROUBLE}"

    def complaints(run: Run) -> list[str]:
        lines = (
            line for line in run.printed.lines() if re.search(signs, line) or line.rpartition(" ")[2] in paths
        )
        return list(
            islice((line[:_MAX_WIDTH] for line in lines if not printed.is_routine(line)), _MAX_COMPLAINTS)
        )

    def gist(line: str) -> str:
        return re.sub(r"/(tmp|var)/\S*|0x\w+|s\b|[\d\s]+", "", line)

    before, after = complaints(base), complaints(head)
    # When files have moved, old complaints come under new names, so only a higher count tells.
    if any(not file.new for file in change.files) and len(after) <= len(before):
        return []
    extra = Counter(map(gist, after)) - Counter(map(gist, before))
    alike, known = [line for line in after if gist(line) in extra], set(before)
    return [line for line in alike if line not in known] or alike
