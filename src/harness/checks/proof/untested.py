"""New statements that no test runs, and those that can be changed without a test noticing."""

import posixpath
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace
from tree_sitter import Node

from harness import cache
from harness.checks import proof
from harness.checks.proof import Gap, statements, syntax
from harness.checks.proof.source import Source, source_of
from harness.checks.proof.statements import Statement
from harness.done.outcome import Outcome
from harness.done.roles import holds_any
from harness.done.work import Work
from harness.ecosystems import registry
from harness.ecosystems.ecosystem import Trial, file_of
from harness.git import listing, trees
from harness.lab import coverage_reports, known
from harness.lab.gate import Gate
from harness.lab.lab import LEAST_SECONDS, Job, Lab, time_limit
from harness.lab.running import Run
from harness.wording import counted, shortened, some

_MAX_STATEMENTS = 2000
_KEPT_RESULTS = 10_000
_DONE_TO_IT = {"negate": "Negated", "return": "Made to return nothing", "delete": "Deleted"}


def check(work: Work, lab: Lab) -> Outcome:
    gates = [gate for gate, result in work.gates_run if gate.role == "test"]
    if not gates or any(result.status == "failed" for result in work.results):
        return Outcome()
    source = source_of(work)
    new = statements.new_in(source)
    if len(new) > _MAX_STATEMENTS:
        return Outcome(unproved=[f"Over {_MAX_STATEMENTS:,} statements are new, so none was measured."])
    return _Measured(work, lab, source, new).outcome(gates) if new else Outcome()


class _Unsettled(Struct, frozen=True):
    """What all the tests left open on a tree. Only a test that a later edit affects can settle it."""

    tree: str = ""
    ran: dict[str, list[str]] = {}
    """For each statement, the tests that missed its mutant. Empty when none ran it."""
    called: frozenset[str] = frozenset()
    """The first statements of functions that a test ran."""


class _Measured:
    def __init__(self, work: Work, lab: Lab, source: Source, new: list[Statement]) -> None:
        self.work, self.lab, self.source = work, lab, source
        self.settled = cache.load(work.repo, "proof", "settled", dict[str, tuple[str, str]]) or {}
        self._states: dict[str, str] = {}
        self.new = dict(enumerate(each for each in new if not self._is_settled(each)))
        self.watched = dict(self.new)
        """With the first statement of each of their functions."""
        numbers = {_identity(each): number for number, each in self.new.items()}
        self.entry: dict[int, int] = {}
        for number, each in self.new.items():
            first = statements.first_of(each.spot.file, each.function) or each
            self.entry[number] = numbers.setdefault(_identity(first), len(self.watched))
            self.watched.setdefault(self.entry[number], first)
        self.measured = set[int]()
        self.killed: dict[int, str] = {}
        """With the test that noticed, where that is known."""
        self.ran: dict[int, set[str]] = {}
        self.survived, self.untried = set[int](), set[int]()

    def outcome(self, gates: list[Gate]) -> Outcome:
        key = trees.digest([gate.command for gate in gates], self.lab.export.key)
        earlier = cache.load(self.work.repo, "proof", key, _Unsettled) or _Unsettled()
        selects = all(self.lab.on_change(gate)[-1].kept for gate in gates)  # which `finish` never does
        carried = self._carry(earlier) if selects else set()
        for gate in gates:
            self._try(gate, self.watched.keys() - carried)
            self._try(gate, carried, since=earlier.tree)
        cache.store(self.work.repo, "proof", key, self._unsettled())
        for gate in gates:
            self._read_report(gate)
        self._store_settled()
        unrun = [number for number in self.new if number in self.measured and number not in self.ran]
        usual = [number for number in unrun if self._is_untested_by_habit(number)]
        outcome = Outcome(unproved=self._missing_evidence(usual))
        problem, remedy = "No test runs these new statements", "Add a test that does, or remove them."
        found = self._unrun_gaps([number for number in unrun if number not in usual])
        outcome.add(proof.demand(self.work, "untested", problem, remedy, found))
        outcome.findings = [
            replace(each, unrun=tuple(gap.place for gap in found)) for each in outcome.findings
        ]
        problem, remedy = "The tests do not notice when these lines are broken", "Assert what each is for."
        outcome.add(proof.demand(self.work, "mutants", problem, remedy, self._survivors()))
        return outcome

    def _state_of(self, suite: str) -> str:
        """It differs once that suite or any helper is edited; with no suite, once any test is."""
        if suite not in self._states:
            files = (file for file in self.work.tested.files if not self.work.roles.is_source(file.path))
            mine = [
                file
                for file in files
                if not suite or registry.suite_of(file.path) != file.path or holds_any(file.path, [suite])
            ]
            self._states[suite] = trees.digest(self.work.tested.base, mine)
        return self._states[suite]

    def _is_settled(self, statement: Statement) -> bool:
        """A result is kept while the statement's function and the test that gave it stay as they are."""
        suite, state = self.settled.get(_lasting_identity(statement), ("", ""))
        return not self.lab.fresh and state == self._state_of(suite)

    def _store_settled(self) -> None:
        for number, each in self.new.items():
            if number in self.ran and (number in self.killed or not each.mutation):
                tests = {self.killed[number]} if number in self.killed else self.ran[number]
                suite = min(filter(registry.suite_of, map(file_of, tests)), default="")
                self.settled[_lasting_identity(each)] = (suite, self._state_of(suite))
        cache.store(self.work.repo, "proof", "settled", dict([*self.settled.items()][-_KEPT_RESULTS:]))

    def _carry(self, earlier: _Unsettled) -> set[int]:
        """Take over what is known of the statements whose functions have stayed the same, and give those."""
        found = {n: earlier.ran.get(_lasting_identity(each)) for n, each in self.watched.items()}
        self.ran |= {number: set(tests) for number, tests in found.items() if tests}
        self.survived |= self.ran.keys() & self.new.keys()
        for number in self.watched.keys() - self.new.keys():
            if _lasting_identity(self.watched[number]) in earlier.called:
                self.ran[number] = set()
        return {number for number, tests in found.items() if tests is not None} | self.ran.keys()

    def _unsettled(self) -> _Unsettled:
        left = (self.measured - self.ran.keys()) | (self.survived - self.killed.keys() - self.untried)
        ran = {_lasting_identity(self.watched[number]): sorted(self.ran.get(number, ())) for number in left}
        called = (self.watched[number] for number in self.entry.values() if number in self.ran)
        return _Unsettled(self.lab.tree, ran, frozenset(map(_lasting_identity, called)))

    def _with_switches(self, numbers: Iterable[int]) -> str:
        repo = self.work.repo
        contents = statements.with_switches({number: self.watched[number] for number in sorted(numbers)})
        modes = {file.path: file.new.mode for file in self.work.tested.files if file.new}
        stored = {path: trees.store(repo, data) for path, data in contents.items()}
        edits = {path: trees.Entry(modes.get(path, each.mode), each.id) for path, each in stored.items()}
        return trees.edit(repo, self.lab.tree, edits)

    def _try(self, gate: Gate, numbers: set[int], since: str = "") -> None:
        mine = {number for number in numbers if statements.can_switch(self.watched[number].spot.file)}
        mutants = {number for number in mine - self.killed.keys() if self.watched[number].mutation}
        if not mutants and mine <= self.ran.keys():
            return
        own_suites = [] if since else list(filter(registry.suite_of, self.work.tested.paths))
        trial = _GateTrial(self.lab, gate, self._with_switches, mine, own_suites, since)
        # A runner that names no test, and reaches none of the switches, may run some other copy of the code.
        if trial.explore(mine - self.ran.keys(), mutants) and (
            trial.ran or self.lab.on_change(gate)[-1].tests
        ):
            self.measured |= mine if self._loads_all_tests(gate) else mine.intersection(trial.ran)
            for number, tests in trial.ran.items():
                self.ran.setdefault(number, set()).update(tests)
            self.killed |= trial.killed
            self.survived |= trial.survived
            self.untried |= mutants.intersection(trial.ran) - trial.killed.keys() - trial.survived

    def _loads_all_tests(self, gate: Gate) -> bool:
        """Whether every test file loaded. If not, the tests of a statement may never have started."""
        run = self.lab.on_change(gate)[-1]
        return run.green or bool(run.having("passed") and all(file_of(t) != t for t in run.failing))

    def _read_report(self, gate: Gate) -> None:
        """Learn from the gate's own coverage report what ran in the files that take no switches."""
        run = self.lab.on_change(gate)[-1]
        for number, each in self.watched.items():
            unrun = coverage_reports.lines_of(run.unrun, each.spot.file.path) if not run.kept else None
            if unrun is not None and (
                number not in self.measured or not statements.can_switch(each.spot.file)
            ):
                self.measured.add(number)
                if each.spot.line not in unrun:
                    self.ran[number] = set()
                    self.untried |= {number} if each.mutation else set()

    def _is_untested_by_habit(self, number: int) -> bool:
        """Whether the tests leave its branch or function alone, or for a new function its file or folder."""
        statement = self.new[number]
        path, place = statement.spot.file.path, syntax.place_of(statement.spot.node)
        if self.entry[number] in self.ran:
            return self._is_reached_as_before(statement)
        if (path, place) in self._old_functions:
            return True
        return path not in self._tested_paths

    def _is_reached_as_before(self, statement: Statement) -> bool:
        """Whether its block and all that ran on the way there are old, so that no test got there before."""
        file, node = statement.spot.file, statement.spot.node
        old_function = self._old_functions.get((file.path, syntax.place_of(node)))
        if not old_function:
            return False
        old = statements.within(self.source.before[file.path], old_function)
        new = statements.within(file, statement.function)
        unrun = {_identity(each) for number, each in self.new.items() if number not in self.ran}
        block = [each.id for each in syntax.parts(node.parent)]
        for before, now in zip(old, new, strict=False):
            both_return = before.node.type == now.node.type == "return_statement"
            is_same = both_return or syntax.gist(before.gist) == syntax.gist(now.gist)
            if not is_same and (file.path, now.node.id) not in unrun:
                return False
            if now.node.id in block and now.opening != before.opening:
                return False
            if now.node == node:
                return True
        return False

    @cached_property
    def _old_functions(self) -> dict[tuple[str, str], Node]:
        functions = (
            (path, n) for path, file in self.source.before.items() for n in file.of_type(*syntax.FUNCTIONS)
        )
        return {(path, syntax.place_of(node.children[-1])): node for path, node in functions}

    @cached_property
    def _tested_paths(self) -> set[str]:
        found = {self.watched[number].spot.file.path for number in self.ran}
        return found | set(filter(self._is_named_by_tests, self.source.after.keys() - found))

    def _is_named_by_tests(self, path: str) -> bool:
        """A new file is expected to be tested if its neighbours are."""
        repo, tree, folder = self.work.repo, self.lab.tree, posixpath.dirname(path)
        old = self.source.before.get(path)
        names = [path] if old else trees.entries(repo, tree, f"{folder or '.'}/", recursive=False)
        code = (name for name in names if registry.is_code(name) and self.work.roles.is_source(name))
        words = {posixpath.basename(name).partition(".")[0] for name in code}
        words |= (
            {syntax.name_of(node) for node in old.of_type(*syntax.FUNCTIONS, *syntax.CLASSES)}
            if old
            else set()
        )
        telling = [word for word in words if len(word) > 2 and not word.startswith("__") and word != "main"]
        return bool(telling) and any(map(self.work.roles.is_test, listing.with_words(repo, telling, tree)))

    def _unrun_gaps(self, unrun: list[int]) -> list[Gap]:
        """A gap for each function that is never called, and then one for each stretch of statements."""
        found: dict[object, Gap] = {}
        nodes = {_identity(self.new[number]) for number in unrun}
        for number in sorted(unrun, key=lambda number: self.entry[number] in self.ran):
            spot = self.new[number].spot
            if not any((spot.file.path, each.id) in nodes for each in syntax.around(spot.node)):
                is_called = self.entry[number] in self.ran
                remark = (
                    "" if is_called else f"No test calls {syntax.place_of(spot.node) or 'this function'}."
                )
                block = spot.node.parent.id if spot.node.parent and is_called else self.entry[number]
                found.setdefault((spot.file.path, block), proof.gap_at(spot, remark))
        return list(found.values())

    def _survivors(self) -> list[Gap]:
        found = []
        order = list(_DONE_TO_IT)
        surviving = self.survived - self.killed.keys() - self.untried
        for number in sorted(surviving, key=lambda n: (order.index(self.new[n].mutation), n)):
            tests = [shortened(test, 90) for test in sorted(self.ran[number] - {""})]
            passing = (
                f"{some(tests, 2)} still {'passes' if len(tests) == 1 else 'pass'}"
                if tests
                else "no test notices"
            )
            found.append(proof.gap_at(self.new[number].spot, f"{_done_to(self.new[number])}: {passing}."))
        return found

    def _missing_evidence(self, untested_by_habit: list[int]) -> list[str]:
        said = []
        if untested_by_habit:
            edits_tests = any(
                file.old and self.work.roles.is_test(file.path) for file in self.work.tested.files
            )
            before = "" if edits_tests else ", where none ran before"
            said.append(f"No test runs the changes in {self._paths(untested_by_habit)}{before}.")
        if unmeasured := self.new.keys() - self.measured:
            said.append(
                f"Which new statements the tests run could not be measured in {self._paths(unmeasured)}. "
                "A test gate that writes LCOV or Cobertura would tell."
            )
        if untried := self.untried - self.killed.keys():
            said.append(f"Not mutated: {counted(len(untried), 'new statement')} in {self._paths(untried)}.")
        return said

    def _paths(self, numbers: Iterable[int]) -> str:
        return some(sorted({self.watched[number].spot.file.path for number in numbers}))


def _done_to(statement: Statement) -> str:
    """The line of a function without braces mostly holds other code too."""
    if statement.spot.node.parent == statement.function:
        return f"`{shortened(' '.join(syntax.text(statement.function).split()), 60)}` made to return nothing"
    return _DONE_TO_IT[statement.mutation]


def _lasting_identity(statement: Statement) -> str:
    spot, function = statement.spot, statement.function
    offset = spot.node.start_byte - function.start_byte
    return trees.digest(spot.file.path, syntax.place_of(spot.node), syntax.text(function), offset)


def _identity(statement: Statement) -> tuple[str, int]:
    return statement.spot.file.path, statement.spot.node.id


class _GateTrial:
    """A runner that can repeat a test tries the mutants in the same run. For others each takes a run."""

    def __init__(
        self,
        lab: Lab,
        gate: Gate,
        switched: Callable[[Iterable[int]], str],
        numbers: set[int],
        own_suites: list[str],
        since: str,
    ) -> None:
        """With `since`, only the tests run that the edits after that tree can affect."""
        # A linter in the same command may well object to the switches.
        self._lab, self._gate, self._tree = lab, replace(gate, keeps_going=True), switched(numbers)
        self._switched, self._numbers = switched, numbers
        self._head = lab.on_change(gate)[-1]
        latest = known.load(lab.repo, gate)
        self._whole = max(self._head.exit.seconds, latest.seconds if latest else 0)
        self._budget = lab.config.proof.seconds or max(self._whole, LEAST_SECONDS)
        self._own, self._since = own_suites, since
        self._is_isolated = False
        self.ran = defaultdict[int, set[str]](set)
        """The tests that ran each statement. An empty name stands for any that cannot be told."""
        self.killed, self.survived = dict[int, str](), set[int]()
        self._missed = defaultdict[int, set[str]](set)

    def explore(self, statements: set[int], mutants: set[int]) -> bool:
        """Learn what runs and what survives.

        False when the tests fail with no switch on, which is the control.
        """
        suites = tuple(sorted(set(map(file_of, self._head.tests or ()))))
        own = tuple(each for each in suites if any(holds_any(path, [each]) for path in self._own))
        wanted = Trial(statements=tuple(sorted(statements)), suites=suites if self._head.green else ())
        # The change's own suites tend to settle everything, and then no other need even be loaded.
        if own and len(own) < len(suites) and self._head.green:
            run = self._repeating(wanted, mutants, own)
            if "repeats" in run.trial and self._is_sound(run):
                self._read(run)
                if statements <= self.ran.keys() and mutants <= self.killed.keys():
                    return True
                unseen = tuple(sorted(statements - self.ran.keys()))
                wanted = replace(wanted, statements=unseen, explored=own)
        run = self._repeating(wanted, mutants - self.killed.keys())
        repeated = "repeats" in run.trial
        if repeated and not self._is_sound(run):
            run, repeated = self._run(Trial(statements=tuple(sorted(statements | mutants)))), False
        if not repeated and not self._passes(run):
            return False
        self._read(run)
        self._is_isolated = repeated and "isolated" in run.trial
        alive = sorted(mutants.intersection(self.ran) - self.killed.keys())
        # A test may have kept what the code gave it earlier, so a survivor must also pass a run of its own.
        likely = [each for each in alive if self._missed[each] >= self.ran[each] - {""}] if repeated else []
        if likely and self._passes(self._with_active(likely)):
            self.survived.update(each for each in likely if "" not in self.ran[each] or len(likely) == 1)
        for mutant in (each for each in alive if each not in self.survived):
            if self._budget > 0:
                run = self._with_active([mutant])
                self._budget -= run.exit.seconds
                if self._passes(run):
                    self.survived.add(mutant)
                else:
                    self.killed[mutant] = ""
        return True

    def _repeating(self, wanted: Trial, mutants: set[int], only: Sequence[str] = ()) -> Run:
        seconds = max(round(self._budget), 0) if wanted.suites else 0
        return self._run(replace(wanted, mutants=tuple(sorted(mutants)), seconds=seconds), only)

    def _with_active(self, mutants: list[int]) -> Run:
        """Run with these mutants on. Where suites share no state, only those that reach a mutant are run."""
        tests = set[str]().union(*(self.ran[each] for each in mutants))
        only = sorted(set(map(file_of, tests))) if self._is_isolated and "" not in tests else ()
        return self._run(Trial(active=tuple(mutants)), only)

    def _run(self, trial: Trial, only: Sequence[str] = ()) -> Run:
        job = Job(self._gate, self._tree, only, trial=trial, seconds=time_limit(self._whole + trial.seconds))
        sought = {*trial.statements, *trial.mutants, *trial.active}
        if self._since:
            job = replace(job, between=(self._since, self._lab.tree))
        elif sought and sought != self._numbers:  # a settled statement may lie where every test goes
            job = replace(job, between=("", self._switched(sought)))
        return self._lab.runs(replace(job, selected=self._lab.config.replay.select))[-1]

    @staticmethod
    def _is_sound(run: Run) -> bool:
        return run.conclusive and "broken" not in run.trial

    def _passes(self, run: Run) -> bool:
        if not run.conclusive or not set(run.failing) <= set(self._head.failing):
            return False
        return bool(run.tests) if self._head.tests else run.exit.ok

    def _read(self, run: Run) -> None:
        for event, number, test in (f"{line}  ".split(" ", 2) for line in run.trial):
            if event == "ran":
                self.ran[int(number)].add(test.strip())
            elif event == "missed":
                self._missed[int(number)].add(test.strip())
            elif event == "killed":
                self.killed[int(number)] = test.strip()
            elif event == "spent":
                self._budget -= float(number)
