"""Did the change pass, or were the tests made to pass it? The base's own tests answer.

B is the base, H is the change, and R is the base with only the source taken from the change.
"""

import re
from collections.abc import Callable, Iterator
from difflib import SequenceMatcher

import msgspec

from harness import cache, globs
from harness.checks.replay import edited_tests, new_tests
from harness.checks.replay.mixed_trees import Edits, MixedTrees, as_text
from harness.checks.replay.narrowing import Narrowing
from harness.done.finding import FailureClass, for_person
from harness.done.outcome import Outcome
from harness.done.work import Work
from harness.ecosystems import registry
from harness.ecosystems.ecosystem import file_of, name_of
from harness.git import listing, trees
from harness.git.contents import Edit
from harness.lab import comparison
from harness.lab.comparison import Objections
from harness.lab.gate import Gate
from harness.lab.lab import Job, Lab
from harness.lab.running import Run, Tests
from harness.redaction import redact
from harness.wording import shortened, some

_MAX_LISTED = 20
_PRIVATE = r"""(?:name|attribute|named) ['"](?:[\w.]+\.)?_(?!_)\w+['"]|\b_(?!_)\w+\)? is not"""
_MISSING_MODULE = r"""(?:No module named|Cannot find (?:module|package)) ['"](@?[\w-]+)"""

_SKIP = rb"""(?x)
    (?i: [.@+]skip\b | \bskip\w*\( | \bskip:\  ) | xfail | expectedFailure | \b(?:todo|pending)[(:]
  | \#\[ignore | \bx(?:it|test|describe)\( | @(?:Disabled|Ignore)\b
  | (?m:^\s*(?:skip|pending|x(?:it|describe|context))(?:\ ["']|$)) | markTest(?:Skipped|Incomplete)
  | \.fixme\( | \bDISABLED_ | GTEST_SKIP | \bSkip\ ?=\ ?" | \[Ignore\b
"""
_CONDITIONAL_SKIP = rb"""(?xi)
    skip(?:if|unless)\( (?!\s*(?:true|false|\d)\b) | skip:\ (?!true|["'`])
  | \b(?:if|except)\b .* [:{] \s* (?:raise\ )? [\w.]*skip\w*\(
  | \bskip\b .* \ (?:if|unless)\  | \b(?:if|unless)\b .* \s* \{? \s* (?:skip\b|GTEST_SKIP|\S+markTestSkipped)
"""

_DIFF_CONTEXT = 3
_MAX_DIFF_LINES = 40


def check(work: Work, lab: Lab) -> Outcome:
    outcome = Outcome()
    if work.tested.files:
        mixed = MixedTrees(work)
        for gate, result in work.gates_run:
            if result.status != "failed" and (gate.is_test or _runs_other_tests(work, lab, gate)):
                outcome.add(_replayed(mixed, lab, gate))
    return outcome


def _replayed(mixed: MixedTrees, lab: Lab, gate: Gate) -> Outcome:
    """Edited tests that have passed the replay are not replayed for each later edit of the source.

    That needs a task, whose `finish` replays them again.
    """
    work = mixed.work
    edited = [file for file in work.tested.files if file.path in mixed.left_out]
    may_wait = bool(edited and work.task and not lab.fresh and work.config.replay.select)
    key = trees.digest(gate.command, work.tested.base, edited, [f.path for f in mixed.source], work.contract)
    if may_wait and (earlier := cache.load(work.repo, "replays", key, Outcome)):
        return earlier
    outcome = Replay(mixed, lab, gate).outcome()
    if may_wait and not outcome.findings:
        cache.store(work.repo, "replays", key, outcome)
    return outcome


def _runs_other_tests(work: Work, lab: Lab, gate: Gate) -> bool:
    """Whatever it is called, a gate that runs tests which no test gate does is replayed too.

    A criterion is there for the new tests, so it is replayed only where there is no test gate.
    """
    if gate.kind == "criterion" and any(each.role == "test" for each in work.gates):
        return False
    covered = {test for each in work.gates if each.is_test for test in lab.on_change(each)[0].tests or ()}
    return not covered.issuperset(lab.on_change(gate)[0].tests or ()) and bool(lab.on_base(gate)[-1].tests)


class Replay:
    def __init__(self, mixed: MixedTrees, lab: Lab, gate: Gate) -> None:
        self.mixed, self.lab, self.gate, self.name = mixed, lab, gate, gate.name
        self.work, self.roles = mixed.work, mixed.roles
        self.is_system_test = gate.role == "system"
        head_runs = lab.on_change(gate)
        self.head_run, self.head = head_runs[-1], comparison.steady(head_runs)[0]
        self.replayed_tree, self.left_out = self._mix()
        self.narrowing = Narrowing.of(mixed, lab, gate, self.head_run, self.left_out)
        narrowed = self.narrowing.base() if self.narrowing and not lab.knows_base(gate) else None
        base_runs = [narrowed] if narrowed else lab.on_base(gate)
        self.base_run, self.base = base_runs[-1], comparison.steady(base_runs)[0]

    def _mix(self) -> tuple[str, list[str]]:
        """R, and the paths in which it differs from H."""
        if self.is_system_test:
            kept = self.mixed.tests_of_system_gate(self.gate, names_tests=bool(self.head))
            return trees.edit(self.work.repo, self.lab.tree, kept), list(kept)
        return self.mixed.replayed if self.mixed.left_out else self.lab.tree, self.mixed.left_out

    def outcome(self) -> Outcome:
        if self.is_system_test and not self.base and (self.head or not self.base_run.exit.ok):
            notice = f"The replay could not check the gate {self.name}: no test of it passed at the base."
            return Outcome(notices=[notice])
        base_ran_none = self.base_run.tests == {} or bool(self.head and not self.base)
        if base_ran_none and (self.is_system_test or not self._base_has_tests()):
            notice = f"The replay could not check the gate {self.name}: the base has no tests."
            return Outcome(notices=[notice])
        runs = self._replay(self.lab.runs)
        if self.base and self.head:
            return self._by_test_ids(runs)
        return self._by_exit_code(runs[-1], base_ran_none=base_ran_none)

    def _replay(self, run: Callable[[Job], list[Run]]) -> list[Run]:
        if not self.left_out:  # so R is H
            return self.lab.on_change(self.gate)
        if not self.narrowing:
            return self._run(run, Job(self.gate, self.replayed_tree))
        names = self.narrowing.to_replay
        job = Job.of_names(self.gate, self.replayed_tree, names)
        return self.narrowing.replayed(self.base, self._run(run, job) if names else [])

    def _run(self, run: Callable[[Job], list[Run]], job: Job) -> list[Run]:
        """R's runs, helped by the base's dependencies if its tests import one that the source does not."""
        runs = run(job)
        altered = registry.setup_reads(self.work.config.every_setup, self.work.tested.paths)
        if runs[-1].exit.ok or not altered or not self._misses_a_dropped_package(runs[-1]):
            return runs
        as_before = {file.path: file.old for file in self.work.tested.files if file.path in altered}
        tree = trees.edit(self.work.repo, self.replayed_tree, as_before)
        if not (other := self.lab.with_base_dependencies(msgspec.structs.replace(job, tree=tree))):
            return runs
        tests = (other[-1].tests or {}) | dict.fromkeys(runs[-1].having("passed"), "passed")
        return [msgspec.structs.replace(other[-1], tests=tests or None)]

    def _misses_a_dropped_package(self, run: Run) -> bool:
        missing = {name for block in run.printed.blocks() for name in re.findall(_MISSING_MODULE, block)}
        naming = listing.with_words(self.work.repo, missing, self.lab.tree) if missing else []
        return bool(missing) and not any(
            registry.is_code(path) and self.roles.is_source(path) for path in naming
        )

    def _fails_more_steps(self, replayed: Run) -> bool:
        return not set(self.head_run.steps).issuperset(replayed.steps)

    def _base_has_tests(self) -> bool:
        paths = trees.entries(self.work.repo, self.lab.base)
        tests = (path for path in paths if self.roles.is_test(path) and registry.is_code(path))
        if any(not path.endswith(("__init__.py", "conftest.py")) for path in tests):
            return True
        # Rust keeps tests inside its source, and names none when that does not compile.
        return self.base_run.tests is None and any(path.endswith(".rs") for path in paths)

    def _by_test_ids(self, runs: list[Run]) -> Outcome:
        objections, flaky = self._objections(runs), list[str]()
        if objections and self.left_out and not self._is_waived(objections, runs[-1]):
            runs = self._replay(self.lab.retried)
            objections, flaky = self._objections(runs), sorted(comparison.steady(runs)[1])
        if objections:
            outcome = self._changes_behaviour(objections, runs[-1])
            if self._is_for_a_reviewer(objections, runs[-1]):
                reason = (
                    f"Tests were adapted that used a private name, or never ran: {some(list(objections))}."
                )
                asked = {"reason": reason, "actor": "reviewer", "review": "review", "fix": "harness review"}
                outcome.findings = [
                    msgspec.structs.replace(outcome.findings[0], **asked, failure_class="review")
                ]
                outcome.add(self._with_earlier_tests() or self._passed())
            return outcome
        if flaky:
            reason = f"Flaky in the replay, passing and failing on the same code: {some(flaky)}."
            return self._ask("flaky", reason, runs[0].detail, trees.digest(flaky))
        explained = runs[-1].having("failed") or comparison.broken(self.base, runs[-1].tests or {})
        if self._fails_more_steps(runs[-1]) and not explained:
            return self._by_exit_code(runs[-1], base_ran_none=False)  # a part of the gate that gives no ids
        return self._with_earlier_tests() or self._passed()

    def _is_waived(self, objections: Objections, run: Run) -> bool:
        return self.work.is_waived(self._changes_behaviour(objections, run).findings[0])

    def _passed(self) -> Outcome:
        outcome = Outcome(notices=self._notices())
        outcome.add(new_tests.outcome(self.mixed, self.lab, self.gate, self.base, self.head_run))
        return outcome

    def _is_for_a_reviewer(self, objections: Objections, run: Run) -> bool:
        """Whether no behaviour that the base tested is shown to differ.

        So it is when a test never ran there, or only misses a private name and passes as it was adapted.
        """

        def was_adapted(test: str) -> bool:
            cause = run.causes.get(test) or run.causes.get(file_of(test), "")
            kept = self.head.get(test) == "passed" or (test in run.causes and test == file_of(test))
            return kept and bool(re.search(comparison.MISSING_NAME, cause) and re.search(_PRIVATE, cause))

        def never_ran(test: str) -> bool:
            return (
                "::" in test
                and self.base.get(test, "skipped") == "skipped"
                and self.head.get(test) == "passed"
            )

        return bool(self.work.contract) and all(was_adapted(test) or never_ran(test) for test in objections)

    def _by_exit_code(self, replayed: Run, *, base_ran_none: bool) -> Outcome:
        if replayed.exit.ok and replayed.tests != {}:
            return self._with_earlier_tests() or Outcome()
        if not self.head_run.exit.ok and not self._fails_more_steps(replayed):
            return Outcome()  # red throughout, and reported as preexisting
        if base_ran_none:
            reason = f"The replay could not check the gate {self.name}: the base ran no tests."
        elif self._replay(self.lab.retried)[-1].exit.ok:
            reason = f"The gate {self.name} is flaky in the replay: it passed and failed on the same code."
            return self._ask("flaky", reason, replayed.detail)
        else:
            reason = f"The base's {self.name} gate fails on the new code: this changes tested behaviour."
        return self._ask("behaviour", reason, f"{self._what_was_left_out()}\n{replayed.detail}".strip())

    def _objections(self, runs: list[Run]) -> Objections:
        replayed = comparison.steady(runs)[0]
        found = comparison.broken(self.base, replayed) | comparison.silenced(self.base, replayed, self.head)
        skipped = comparison.newly_skipped(self.base, self.head)
        hidden = skipped if skipped and adds_outright_skip(self.mixed) else {}
        lost = self._absent_from_head(replayed) + comparison.no_longer_tried(replayed, self.head)
        # An edited test is replayed by later tasks too, and one that something else switched off is not.
        hidden |= dict.fromkeys(
            edited_tests.unedited(self.mixed, lost), "is no longer run, although it was not edited"
        )
        found |= {test: why for test, why in hidden.items() if test not in found}
        # What fails in the change too is preexisting under another name, and is reported as that.
        return self._not_in_contract({t: why for t, why in found.items() if self.head.get(t) != "failed"})

    def _absent_from_head(self, replayed: Tests) -> list[str]:
        if all(map(self.roles.is_test, self.left_out)):
            return comparison.absent(replayed, self.head)
        # A runner with other settings may word its ids anew.
        return comparison.new_tests(self.head, replayed) if len(self.head) < len(replayed) else []

    def _not_in_contract(self, objections: Objections) -> Objections:
        names = self.work.changing_tests
        named = [file.old for file in self.work.tested.files if globs.covers(names, file.path)]
        text = b"\n".join(map(self.mixed.text, named)).decode(errors="replace")
        return {test: why for test, why in objections.items() if not comparison.is_named(test, names, text)}

    def _with_earlier_tests(self) -> Outcome | None:
        """Catches a test that one task loosened and this one exploits. That waits for `finish`."""
        versions = edited_tests.earlier_versions(self.mixed) if self.mixed.source and self.lab.fresh else []
        tried: Edits = {}
        for version in map(self._own_files, versions):
            untried = {path: old for path, old in version.items() if tried.get(path) != old}
            tried = version
            if not (names := edited_tests.altered_names(self.mixed, self.replayed_tree, untried)):
                continue
            job = Job.of_names(
                self.gate, edited_tests.rewound(self.mixed, self.replayed_tree, version), names
            )
            runs = self.lab.runs(job)
            if runs[-1].exit.ok:
                continue
            on_base = Job(self.gate, edited_tests.rewound(self.mixed, self.lab.base, version), job.only)
            failing = msgspec.structs.replace(on_base, only=list(map(file_of, runs[-1].failing)))
            on_base = msgspec.structs.replace(failing if failing.suites else on_base, names=job.names)
            # A stored pass may be out of date, so the base is asked again before anyone is.
            if self._lost_since(self.lab.runs(on_base, "also a pass")[-1], runs):
                before, runs = self.lab.runs(on_base, "never")[-1], self.lab.retried(job)
                if objections := self._lost_since(before, runs):
                    return self._changes_behaviour(objections, runs[-1], "As it was before a recent edit, ")
        return None

    def _own_files(self, version: Edits) -> Edits:
        """An integration or end-to-end gate is too slow to run again for every edited unit test."""
        if not self.is_system_test:
            return version
        return {path: old for path, old in version.items() if self.roles.belongs_to(self.gate, path)}

    def _lost_since(self, before: Run, runs: list[Run]) -> Objections:
        if before.tests:
            return self._not_in_contract(comparison.broken(before.tests, comparison.steady(runs)[0]))
        fails = before.exit.ok and not runs[-1].exit.ok
        return {f"the gate {self.name}": "fails on the new code"} if fails else {}

    def _ask(self, failure_class: FailureClass, reason: str, detail: str, facts: str = "") -> Outcome:
        return Outcome(findings=[for_person(f"replay:{self.name}", failure_class, reason, detail, facts)])

    def _changes_behaviour(self, objections: Objections, run: Run, opening: str = "") -> Outcome:
        # A file that does not load stands for all of its tests.
        apart = {
            test: why
            for test, why in objections.items()
            if test == file_of(test) or file_of(test) not in objections
        }
        lines = [f"{test} {why}" for test, why in apart.items()]
        more = f" (the first of {len(lines)})" if len(lines) > 1 else ""
        reason = f"{opening}{lines[0]}{more}: this changes tested behaviour."
        parts = [*(lines[:_MAX_LISTED] if more else []), self._what_was_left_out()]
        parts.append(self._edits_of(objections) or run.detail)
        facts = trees.digest(sorted(map(comparison.lasting, objections)))
        return self._ask("behaviour", reason, "\n".join(filter(None, parts)), facts)

    def _edits_of(self, objections: Objections) -> str:
        """What a person has to judge is how the tests were edited."""
        named = {file_of(test) for test in objections}
        tests = set(self.mixed.changed_tests).intersection(self.left_out)
        edits = [edit for edit in self.work.edits if edit.path in (tests & named or tests) and edit.old]
        shown = [edit for edit in edits if not globs.covers(self.work.config.private, edit.path)]
        return _diff_of_tests(shown, {name_of(test) for test in objections})

    def _what_was_left_out(self) -> str:
        """Tests and runners' files are the likely cause. Other files are named only when there are none."""
        left_out, tests = self.left_out, set(self.mixed.changed_tests)
        paths = [path for path in left_out if path in tests or self.roles.is_runner(path)]
        paths += [path for path in left_out if registry.lists_dependencies(path) and path not in tests]
        added = {file.path for file in self.work.tested.files if not file.old}
        parts = []
        if old := [path for path in paths or left_out if path not in added]:
            parts.append(f"with the base's version of {some(old, 8)}")
        if new := [path for path in paths or left_out if path in added]:
            parts.append(f"without the new {some(new, 8)}")
        return as_text(f"Replayed {', and '.join(parts)}.") if parts else ""

    def _notices(self) -> list[str]:
        listed = {
            "Tests removed or renamed": comparison.new_tests(self.head, self.base),
            "Tests now skipped, although they still pass": comparison.no_longer_tried(self.base, self.head),
            "New tests that are skipped here": list(comparison.newly_skipped(self.base, self.head)),
        }
        return [f"{heading}: {some(tests)}." for heading, tests in listed.items() if tests]


def adds_outright_skip(mixed: MixedTrees) -> bool:
    """Whether the change skips a test everywhere, and not just on some platform or without some tool."""
    paths = {*mixed.changed_tests, *filter(registry.is_code, mixed.left_out)}
    files = [file for file in mixed.work.tested.files if file.path in paths]
    mixed.load(files)
    before = sum(_outright_skips(mixed.text(file.old)) for file in files)
    return sum(_outright_skips(mixed.text(file.new)) for file in files) > before


def _outright_skips(text: bytes) -> int:
    return len(re.findall(_SKIP, re.sub(_CONDITIONAL_SKIP, b"", text)))


def _diff_of_tests(edits: list[Edit], names: set[str]) -> str:
    """A short diff for a person, with the named tests first. Additions show only if there is nothing else."""
    hunks = [hunk for edit in edits for hunk in _hunks(edit)]
    altering = [hunk for hunk in hunks if any(line.startswith("-") for line in hunk)] or hunks
    altering.sort(key=lambda hunk: not any(name in line for line in hunk for name in names))
    lines = [shortened(line, 200) for hunk in altering for line in hunk]
    more = [f"and {len(lines) - _MAX_DIFF_LINES} more lines"] if len(lines) > _MAX_DIFF_LINES else []
    return redact(as_text("\n".join([*lines[:_MAX_DIFF_LINES], *more])))


def _hunks(edit: Edit) -> Iterator[list[str]]:
    old, new = edit.old.splitlines(), edit.new.splitlines()
    for group in SequenceMatcher(None, old, new).get_grouped_opcodes(_DIFF_CONTEXT):
        lines = [f"{edit.path}:{group[0][3] + 1}"]
        for how, old_start, old_end, new_start, new_end in group:
            lines += [f"{' ' if how == 'equal' else '-'}{line}" for line in old[old_start:old_end]]
            lines += [f"+{line}" for line in new[new_start:new_end] if how != "equal"]
        yield lines
