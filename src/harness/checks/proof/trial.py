"""Runs a gate on the tree with switches, to learn which statements run and which mutants survive."""

from collections import defaultdict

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
        self._own = tuple(own_suites)
        self.ran = defaultdict[int, set[str]](set)
        """The tests that ran each statement. An empty name stands for any that cannot be told."""
        self.killed, self.survived = set[int](), set[int]()
        self._missed = defaultdict[int, set[str]](set)

    def explore(self, statements: set[int], mutants: set[int]) -> bool:
        """False when the tests do not pass with the switches alone, which is the control."""
        suites = tuple(sorted(set(map(file_of, self._head.tests or ()))))
        wanted = Trial(statements=tuple(sorted(statements)))
        repeating = replace(
            wanted, mutants=tuple(sorted(mutants)), seconds=round(self._budget), first=self._own
        )
        run = self._run(replace(repeating, suites=suites) if self._head.green else wanted)
        repeated = "repeats" in run.trial
        if repeated and ("broken" in run.trial or not run.conclusive):
            run, repeated = self._run(wanted), False
        if not repeated and not self._passes(run):
            return False
        self._read(run)
        alive = sorted(mutants.intersection(self.ran) - self.killed)
        # A test may have kept what the code gave it earlier, so a survivor must also pass a run of its own.
        likely = [each for each in alive if self._missed[each] >= self.ran[each] - {""}] if repeated else []
        if likely and self._passes(self._run(Trial(active=tuple(likely)))):
            self.survived.update(each for each in likely if "" not in self.ran[each] or len(likely) == 1)
        for mutant in (each for each in alive if each not in self.survived):
            if self._budget > 0:
                run = self._run(Trial(active=(mutant,)))
                self._budget -= run.exit.seconds
                (self.survived if self._passes(run) else self.killed).add(mutant)
        return True

    def _run(self, trial: Trial) -> Run:
        seconds = time_limit(self._whole + trial.seconds)
        job = Job(
            self._gate, self._tree, selected=self._lab.config.replay.select, trial=trial, seconds=seconds
        )
        return self._lab.runs(job)[-1]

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
