"""Says of each gate and criterion whether it passed, and if not, whose failure that is."""

from msgspec.structs import replace

from harness import printed
from harness.checks.gates import red_base
from harness.done.finding import Finding, for_person
from harness.done.outcome import Outcome, Result, Status
from harness.done.work import Work
from harness.ecosystems import registry
from harness.ecosystems.ecosystem import file_of, name_of
from harness.git import trees
from harness.lab import comparison, included, logs
from harness.lab.gate import Gate
from harness.lab.lab import Job, Lab
from harness.lab.running import Run
from harness.wording import shortened, some

Ruling = tuple[Status, Outcome]
_MAX_COMPLAINTS = 40


def check(work: Work, lab: Lab) -> Outcome:
    done = {result.id for result in work.results}
    outcome = outcome_of(work, lab, [gate for gate in work.gates if gate.id not in done])
    if included.FILE in work.tested.paths:
        outcome.notices.append(f"The change to {included.FILE} takes effect once it has landed.")
    return outcome


def outcome_of(work: Work, lab: Lab, gates: list[Gate]) -> Outcome:
    lab.run_on_change(gates)
    outcome, shown = Outcome(), set[str]()
    for gate in gates:
        outcome.add(_Gate(work, lab, gate, shown).outcome())
    return outcome


class _Gate:
    def __init__(self, work: Work, lab: Lab, gate: Gate, shown: set[str]) -> None:
        """`shown` gathers the failures whose output a finding already gives."""
        self.work, self.lab, self.gate, self.shown = work, lab, gate, shown
        self.job = lab.job_on_change(gate)
        self.run = lab.runs(self.job)[0]

    def outcome(self) -> Outcome:
        status, outcome = self._rule()
        run, gate = self.run, self.gate
        result = Result(
            kind=gate.kind,
            name=gate.name,
            command=gate.command,
            status=status,
            seconds=run.exit.seconds,
            cached=not self.lab.has_run(self.job),
            tests_run=len(run.having("passed")) + len(run.failing),
            tests_total=len(run.tests or ()),
            tests_spared=run.kept,
            widened_by=run.widened_by if gate.is_test else (),
            detail=run.detail,
            log=run.log,
        )
        outcome.add(Outcome(results=[result], notices=run.notices))
        return outcome

    def _rule(self) -> Ruling:
        run = self.run
        if not run.conclusive and run.exit.code != logs.NOT_FOUND:
            return self._failed(printed.ending(run.exit), run.detail)
        if run.green:
            return self._rule_on_success()
        base = self._base() if self.gate.kind == "gate" else None
        if base and not comparison.fails_anew(base, run):
            if complaints := self._new_complaints(base):
                detail = "\n".join(complaints[:_MAX_COMPLAINTS])
                return self._failed("fails at the base too, but has new complaints", detail)
            return "preexisting", red_base.outcome(self.work, self.lab, self.gate, run, base)
        if run.exit.ok:
            return self._failed(f"exited with 0 but reported a failure ({some(run.failing)})", run.detail)
        return self._rule_after_retries(base)

    def _base(self) -> Run:
        """A stored run of the base never gets the change blamed: the world may have moved since."""
        lab, run = self.lab, self.run
        only = self._failing_files()
        named = Job.of_names(
            self.gate, lab.base, sorted({f"{file_of(t)}::{name_of(t)}" for t in run.failing})
        )
        if only and named.names and not (self.gate.keeps_going or lab.knows_base(self.gate)):
            base = lab.runs(named, "never" if lab.has_run(self.job) else "default")[-1]
            if base.green and base.having("passed").issuperset(run.failing):
                return base
        if only:  # a failing test may have come from a file that is gone
            only += [
                file.path for file in self.work.tested.files if not file.new and registry.suite_of(file.path)
            ]
        base = lab.on_base(self.gate, only=only)[-1]
        blames = comparison.fails_anew(base, run) or self._new_complaints(base)
        # If the change's result is stored too, the base was asked when that was made.
        return lab.on_base(self.gate, "never", only)[-1] if blames and lab.has_run(self.job) else base

    def _failing_files(self) -> list[str]:
        """Empty when a step failed that no test explains, so that all must be run."""
        return list(map(file_of, self.run.failing)) if len(self.run.steps) <= 1 else []

    def _new_complaints(self, base: Run) -> list[str]:
        return comparison.new_complaints(base, self.run, self.work.tested, self.gate.role == "lint")

    def _rule_on_success(self) -> Ruling:
        """Exit code 0 is only the command's claim."""
        run, gate = self.run, self.gate
        if run.tests is None:
            cut_short = gate.may_run_tests and not run.reported and registry.always_reports(gate.command)
            if cut_short or (gate.is_test and self.lab.on_base(gate)[-1].tests):
                return self._failed("exited with 0 but gave no test report", "")
        elif not run.having("passed") and (gate.is_test or gate.kind == "criterion"):
            base_tests = self.lab.on_base(gate)[-1].tests if gate.is_test else None
            if base_tests is None or set(base_tests.values()) - {"skipped"}:
                return self._failed("exited with 0 but ran no tests", "")
            if gate.role == "system":  # such tests often skip without their database
                return "passed", Outcome(unproved=[f"The gate {gate.name} ran no tests, as at the base."])
            reason = f"The gate {gate.name} runs no tests, and ran none at the base either."
            return "preexisting", Outcome(findings=[red_base.finding(gate, run, reason)])
        return "passed", Outcome()

    def _rule_after_retries(self, base: Run | None) -> Ruling:
        lab, gate = self.lab, self.gate
        runs = lab.runs(self.job)
        alone = Job(gate, lab.tree, self._failing_files())
        # The failing files are tried alone first. If they pass, it takes all tests to tell why.
        if (
            len(runs) == 1
            and lab.config.replay.retries
            and not (alone.suites and self._still_fails(alone, base))
        ):
            runs = lab.retried(Job(gate, lab.tree))
            if self.run.kept and runs[0].green:  # they needed one of the tests that were left out
                self.job, self.run = Job(gate, lab.tree), runs[0]
                return self._rule_on_success()
        tests, flaky = comparison.steady(runs)
        failing = comparison.new_failures((base and base.tests) or {}, tests)
        if runs[-1].exit.ok or (flaky and not failing):
            which = f" ({some(sorted(flaky))})" if flaky else ""
            reason = f"The {gate.kind} {gate.name} is flaky{which}: it passed and failed on the same code."
            facts = trees.digest(gate.command, sorted(flaky)) if flaky else ""
            return "flaky", Outcome(findings=[for_person(gate.id, "flaky", reason, self.run.detail, facts)])
        which = f" ({some(failing)})" if failing else ""
        return self._failed(printed.ending(self.run.exit) + which, self.run.detail + self._steps(base))

    def _still_fails(self, job: Job, base: Run | None) -> bool:
        return bool(comparison.new_failures((base and base.tests) or {}, self.lab.runs(job)[-1].tests or {}))

    def _steps(self, base: Run | None) -> str:
        """A step may fail without a word, and its author may not know that it counts."""
        new = [
            step for step in self.run.steps if step != self.gate.command and not (base and step in base.steps)
        ]
        if not new or comparison.new_failures((base and base.tests) or {}, self.run.tests or {}):
            return ""
        named = some([f"`{shortened(step, 120)}`" for step in dict.fromkeys(new)])
        return f"\nIt failed at {named}. Every line counts, and each side of a pipe."

    def _failed(self, how: str, detail: str) -> Ruling:
        gate = self.gate
        if printed.GAP in detail:
            detail += f"\nAll output: {self.run.log}"
        if not self.lab.has_run(self.job):
            detail += "\nThis result is stored. If the cause lay outside the code: harness check --fresh"
        finding = Finding(
            id=gate.id,
            guard=gate.kind,
            reason=f"The {gate.kind} {gate.name} fails: `{gate.command}` {how}.",
            fix="harness check",
            repair=f"make {some(self.run.failing)} pass" if self.run.failing else "repair what it reports",
            failure_class="check",
            actor="agent",
            detail=detail.strip(),
        )
        failures = set(self.run.failing or [gate.command])
        repeated = failures <= self.shown
        self.shown |= failures
        return "failed", Outcome(findings=[replace(finding, detail="") if repeated else finding])
