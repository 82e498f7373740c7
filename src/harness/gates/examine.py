"""Runs a change's gates and criteria on a clean export, and says whose failure each one is."""

import re
from typing import Literal

import msgspec

from harness import events, trees
from harness.gates import logs, path_kinds
from harness.gates.evidence import NOT_FOUND, Commands, Evidence, Run
from harness.gates.export import installing
from harness.gates.export.workbench import Workbench
from harness.gates.finding import Finding, Refusal, for_person
from harness.gates.replay import comparison
from harness.gates.replay.baseline import Baseline
from harness.gates.replay.gate import Replay, edited_scripts, runner_mentions
from harness.gates.replay.mixed_trees import MixedTrees
from harness.gates.trial import Outcome, Result, Status, Trial
from harness.wording import some

Kind = Literal["gate", "criterion"]
_ALWAYS_REPORTS = r"(^|\brun |-m |&& |/bin/)(pytest|unittest)\b(?!.*--(version|help|co|fixtures))"


def examine(trial: Trial) -> Outcome:
    mixes = MixedTrees(trial)
    outcome = Outcome(changed_tests=mixes.changed_tests)
    if not trial.gates and not trial.criteria:
        return outcome
    change, shown = trial.change, set[str]()
    with Workbench(trial.repo, trial.config, change.tree, change.base, may_borrow=not trial.fresh) as bench:
        evidence = Evidence(bench, trial.fresh, _commands(trial))
        baseline = Baseline(mixes, evidence)
        try:
            evidence.gather()
            checks = [_Check(baseline, "gate", *gate) for gate in trial.gates.items()]
            checks += [_Check(baseline, "criterion", *each) for each in trial.criteria.items()]
            for check in checks:
                outcome.add(check.outcome(shown))
        except Refusal as refusal:
            outcome.findings += refusal.findings
    if any(map(path_kinds.is_replayed, trial.gates)):
        outcome.findings += runner_mentions(mixes)
    if installing.INCLUDE in change.paths:
        outcome.notices.append(f"The change to {installing.INCLUDE} takes effect once it has landed.")
    outcome.notices = list(dict.fromkeys(outcome.notices))
    return outcome


def _commands(trial: Trial) -> Commands:
    def named(*prefixes: str) -> list[str]:
        return [command for name, command in trial.gates.items() if name.startswith(prefixes)]

    building, outer = named("build"), named("integration", "e2e", "end")
    testing = [*named("test"), *outer, *trial.criteria.values()]
    # These may share ports, databases and build folders, so they take turns.
    in_turn = list(dict.fromkeys(building + testing))
    apart = [command for command in dict.fromkeys(trial.gates.values()) if command not in in_turn]
    lanes = [in_turn, *([each] for each in apart)] if trial.config.replay.side_by_side else [apart + in_turn]
    return Commands(lanes, set(testing), {command: building for command in outer if command not in building})


class _Check:
    def __init__(self, baseline: Baseline, kind: Kind, name: str, command: str) -> None:
        self.baseline, self.kind, self.name, self.command = baseline, kind, name, command
        self.mixes, self.evidence = baseline.mixes, baseline.evidence
        self.id, self.tree = f"{kind}:{name}", self.evidence.bench.tree
        self.replayed = kind == "gate" and path_kinds.is_replayed(name)
        self.runs = self.evidence.of(self.tree, command)

    @property
    def base(self) -> Run:
        return self.baseline.runs(self.command)[-1]

    def outcome(self, shown: set[str]) -> Outcome:
        """`shown` holds the failures whose output an earlier check already gives."""
        status, outcome = self._judge()
        run = self.runs[0]
        if status == "failed":
            failures = run.having("failed") or {self.command}
            if failures <= shown:
                outcome.findings = [msgspec.structs.replace(each, detail="") for each in outcome.findings]
            shown |= failures
        result = Result(
            kind=self.kind,
            name=self.name,
            command=self.command,
            status=status,
            seconds=run.exit.seconds,
            cached=(self.tree, self.command) not in self.evidence.ran,
            tests_run=len(run.having("passed") | run.having("failed")),
            detail=run.detail,
            log=run.log,
        )
        events.log(
            self.mixes.repo,
            f"quality_gate_{'passed' if status == 'passed' else 'failed'}",
            task=self.mixes.trial.task,
            kind=self.kind,
            gate=self.name,
            status=status,
            seconds=result.seconds,
            cached=result.cached,
        )
        outcome.add(Outcome(results=[result], notices=run.notices))
        if status != "failed" and self.mixes.trial.change.files and (self.replayed or self._stands_in(run)):
            outcome.add(Replay(self.baseline, self.name, self.command).outcome())
        elif status == "passed" and not run.tests:
            outcome.add(edited_scripts(self.mixes, self.evidence, self.name, self.command))
        return outcome

    def _stands_in(self, run: Run) -> bool:
        """With no test gate, a criterion that runs tests of the base is replayed in its place."""
        alone = self.kind == "criterion" and not any(map(path_kinds.is_replayed, self.mixes.trial.gates))
        return alone and bool(run.tests and self.base.tests)

    def _judge(self) -> tuple[Status, Outcome]:
        run = self.runs[0]
        if run.exit.stopped or (run.exit.code < 0 and not run.conclusive):
            return self._failed(logs.ending(run.exit), run.detail)
        if run.exit.ok:
            return self._judge_success(run)
        if self.kind == "gate" and (known := self._preexisting(run)):
            return known
        self.runs = self.evidence.retried(self.tree, self.command)
        tests, flaky = comparison.steady(self.runs)
        failing = comparison.new_failures((self.base.tests if self.kind == "gate" else None) or {}, tests)
        if self.runs[-1].exit.ok or (flaky and not failing):
            which = f" ({some(sorted(flaky))})" if flaky else ""
            reason = f"The {self.kind} {self.name} is flaky{which}: it passed and failed on the same code."
            facts = trees.digest(self.command, sorted(flaky)) if flaky else ""
            return "flaky", Outcome(findings=[for_person(self.id, "flaky", reason, run.detail, facts)])
        return self._failed(logs.ending(run.exit) + (f" ({some(failing)})" if failing else ""), run.detail)

    def _judge_success(self, run: Run) -> tuple[Status, Outcome]:
        """Exit code 0 is only the command's claim."""
        if failing := sorted(run.having("failed")):
            if self.kind == "gate" and (known := self._preexisting(run)):
                return known
            return self._failed(f"exited with 0 but reported a failure ({some(failing)})", run.detail)
        if run.tests is None:
            expected = not run.reported and re.search(_ALWAYS_REPORTS, self.command)
            if (expected and self.command in self.evidence.commands.testing) or (
                self.replayed and self.base.tests
            ):
                return self._failed("exited with 0 but gave no test report", "")
        elif not run.having("passed") and (self.replayed or self.kind == "criterion"):
            if self.replayed and self.base.tests == run.tests:
                return self._waits(
                    f"The gate {self.name} runs no tests, and ran none at the base either.", ""
                )
            return self._failed("exited with 0 but ran no tests", "")
        return "passed", Outcome()

    def _preexisting(self, run: Run) -> tuple[Status, Outcome] | None:
        base, failing = self.base, sorted(run.having("failed"))
        if failing:
            if comparison.new_failures(base.tests or {}, run.tests or {}):
                return None
            if (run.having("passed") or base.having("passed")) and not self.baseline.in_doubt:
                notice = f"Preexisting in the gate {self.name}, failing at the base too: {some(failing)}."
                return "preexisting", Outcome(notices=[notice])
        elif base.exit.ok or base.having("failed") or (base.tests and not run.tests):
            return None
        elif not self.replayed:
            change = self.mixes.trial.change
            moved = any(not file.new for file in change.files)
            before, after = (logs.recall(each.log, each.detail) for each in (base, run))
            if new := comparison.new_complaints(before, after, change.paths, moved):
                return self._failed("fails at the base too, but has new complaints", "\n".join(new[:40]))
        if run.exit.code == NOT_FOUND:
            reason = (
                f"The gate {self.name} needs a program that is not installed. Install it, or waive {self.id}."
            )
            return self._waits(reason, run.detail, fix="harness check")
        reason = f"The gate {self.name} already fails at the base (preexisting)."
        if failing and self.baseline.in_doubt:
            reason += f" The base ran with the dependencies as they are now, so {some(self.baseline.altered)}"
            reason += " may be the cause."
        return self._waits(reason, run.detail)

    def _waits(self, reason: str, detail: str, **changes: str) -> tuple[Status, Outcome]:
        run = self.runs[0]
        facts = trees.digest(
            "preexisting", self.name, self.command, run.exit.code, sorted(run.having("failed"))
        )
        finding = for_person(self.id, "preexisting", reason, detail, facts)
        return "preexisting", Outcome(findings=[msgspec.structs.replace(finding, **changes)])

    def _failed(self, how: str, detail: str) -> tuple[Status, Outcome]:
        whole = f"\nAll output: {self.runs[0].log}" if "...\n" in detail else ""
        if (self.tree, self.command) not in self.evidence.ran:
            whole += "\nThis result is stored. If the cause lay outside the code: harness check --fresh"
        finding = Finding(
            id=self.id,
            guard=self.kind,
            reason=f"The {self.kind} {self.name} fails: `{self.command}` {how}.",
            fix="harness check",
            failure_class="check",
            actor="agent",
            detail=(detail + whole).strip(),
        )
        return "failed", Outcome(findings=[finding])
