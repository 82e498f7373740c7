"""What the checks that read or run the code have found. It is stored, so that hooks need not run them."""

from typing import Literal

import msgspec

from harness.done.finding import Finding
from harness.lab.spent import Spent

Status = Literal["passed", "failed", "preexisting", "flaky"]
NewTest = Literal["fails", "lacks a name", "passes"]


class Result(msgspec.Struct, frozen=True, kw_only=True):
    """How one gate or criterion fared."""

    kind: Literal["gate", "criterion"]
    name: str
    command: str
    status: Status
    seconds: float
    cached: bool = False
    tests_run: int = 0
    """Those that passed or failed, also where the result is an earlier run's."""
    tests_total: int = 0
    """With those that are skipped."""
    tests_spared: int = 0
    """How many the change could not affect, so that they were not run again."""
    widened_by: tuple[str, ...] = ()
    """The changed paths for which all tests ran, where a part might have done."""
    detail: str = ""
    """The failing part of the output."""
    log: str = ""
    """The file that holds all of it."""

    @property
    def id(self) -> str:
        return f"{self.kind}:{self.name}"


class Outcome(msgspec.Struct, kw_only=True):
    results: list[Result] = []
    findings: list[Finding] = []
    notices: list[str] = []
    """For the reviewer and the user to know. They block nothing."""
    unproved: list[str] = []
    """Evidence that is missing, such as tests that did not run. The card and the receipt say it too."""
    changed_tests: list[str] = []
    """Tests that the change adds, alters or removes."""
    new_tests: dict[str, NewTest] = {}
    """How each fared on the base's source."""
    idle_tests: list[str] = []
    """The test files of a bug fix, if all of them pass on the base's source."""
    independent: list[str] = []
    """The criteria that fail on the base, and need no file of the change but its source."""
    may_be_independent: list[str] = []
    """The criteria that would be, if they fared otherwise on another base."""
    held: list[str] = []
    """The requirements whose holdout tests pass."""
    risks: dict[str, list[str]] = {}
    """Risk areas that only the content shows, each with its paths."""
    only_renamed: list[str] = []
    """The files in which nothing but names have changed."""
    still_red: dict[str, tuple[str, ...]] = {}
    """The failures that each gate shares with the base, by its id."""
    spent: list[Spent] = []
    """Every command that the user waited for."""
    cut_short: bool = False
    """The later checks did not run, since the agent had something to fix."""
    rests_on_memories: bool = False
    """A memory or the wording of the spec makes no outcome stale, unless mending it may clear a finding."""

    def add(self, other: "Outcome") -> None:
        self.results += other.results
        self.findings += other.findings
        self.notices = list(dict.fromkeys(self.notices + other.notices))
        self.unproved += other.unproved
        self.changed_tests += other.changed_tests
        self.new_tests |= other.new_tests
        self.idle_tests += other.idle_tests
        self.independent += other.independent
        self.may_be_independent += other.may_be_independent
        self.held += other.held
        self.only_renamed += other.only_renamed
        for area, paths in other.risks.items():
            self.risks.setdefault(area, []).extend(paths)
        self.still_red |= other.still_red
        self.rests_on_memories |= other.rests_on_memories
