"""Runs a gate on the tree with switches, to learn which statements run and which mutants survive."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from harness.ecosystems.ecosystem import Trial, file_of
from harness.lab import known
from harness.lab.gate import Gate
from harness.lab.lab import LEAST_SECONDS, Job, Lab, time_limit
from harness.lab.running import Run


class GateTrial:
    """A runner that can repeat a test tries the mutants in the same run. For others each takes a run."""

    def __init__(self, lab: Lab, gate: Gate, tree: str, own_suites: list[str]) -> None:
        # A linter in the same command may well object to the switches.
        self._lab, self._gate, self._tree = lab, replace(gate, keeps_going=True), tree
        self._head = lab.on_change(gate)[-1]
        latest = known.load(lab.repo, gate)
        self._whole = max(self._head.exit.seconds, latest.seconds if latest else 0)
        self._budget = lab.config.proof.seconds or max(self._whole, LEAST_SECONDS)
        self._own = [f"/{path}" for path in own_suites]
        self._is_isolated = False
        self.ran = defaultdict[int, set[str]](set)
        """The tests that ran each statement. An empty name stands for any that cannot be told."""
        self.killed, self.survived = set[int](), set[int]()
        self._missed = defaultdict[int, set[str]](set)

    def explore(self, statements: set[int], mutants: set[int]) -> bool:
        """False when the tests do not pass with the switches alone, which is the control."""
        suites = tuple(sorted(set(map(file_of, self._head.tests or ()))))
        own = tuple(each for each in suites if any(path.endswith(f"/{each}") for path in self._own))
        wanted = Trial(statements=tuple(sorted(statements)), suites=suites if self._head.green else ())
        # The change's own suites tend to settle everything, and then no other need even be loaded.
        if own and len(own) < len(suites) and self._head.green:
            run = self._repeating(wanted, mutants, own)
            if "repeats" in run.trial and self._is_sound(run):
                self._read(run)
                if statements <= self.ran.keys() and mutants <= self.killed:
                    return True
                unseen = tuple(sorted(statements - self.ran.keys()))
                wanted = replace(wanted, statements=unseen, explored=own)
        run = self._repeating(wanted, mutants - self.killed)
        repeated = "repeats" in run.trial
        if repeated and not self._is_sound(run):
            run, repeated = self._run(Trial(statements=tuple(sorted(statements)))), False
        if not repeated and not self._passes(run):
            return False
        self._read(run)
        self._is_isolated = repeated and "isolated" in run.trial
        alive = sorted(mutants.intersection(self.ran) - self.killed)
        # A test may have kept what the code gave it earlier, so a survivor must also pass a run of its own.
        likely = [each for each in alive if self._missed[each] >= self.ran[each] - {""}] if repeated else []
        if likely and self._passes(self._with_active(likely)):
            self.survived.update(each for each in likely if "" not in self.ran[each] or len(likely) == 1)
        for mutant in (each for each in alive if each not in self.survived):
            if self._budget > 0:
                run = self._with_active([mutant])
                self._budget -= run.exit.seconds
                (self.survived if self._passes(run) else self.killed).add(mutant)
        return True

    def _repeating(self, wanted: Trial, mutants: set[int], only: Sequence[str] = ()) -> Run:
        if wanted.suites:
            wanted = replace(wanted, mutants=tuple(sorted(mutants)), seconds=max(round(self._budget), 0))
        return self._run(wanted, only)

    def _with_active(self, mutants: list[int]) -> Run:
        """Where suites share no state, only those that ran a statement can notice its mutant."""
        tests = set[str]().union(*(self.ran[each] for each in mutants))
        only = sorted(set(map(file_of, tests))) if self._is_isolated and "" not in tests else ()
        return self._run(Trial(active=tuple(mutants)), only)

    def _run(self, trial: Trial, only: Sequence[str] = ()) -> Run:
        job = Job(self._gate, self._tree, only, trial=trial, seconds=time_limit(self._whole + trial.seconds))
        return self._lab.runs(replace(job, selected=self._lab.config.replay.select and not job.suites))[-1]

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
                self.killed.add(int(number))
            elif event == "spent":
                self._budget -= float(number)
