"""Says of each gate and criterion whether it passed, and if not, whose failure that is."""

import re
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from harness import files, printed
from harness.done.finding import Finding, for_person
from harness.done.outcome import Outcome, Result, Status
from harness.done.work import Work
from harness.ecosystems import registry
from harness.ecosystems.ecosystem import file_of, name_of
from harness.git import trees
from harness.globs import shell_word
from harness.lab import comparison, included, logs
from harness.lab.gate import Gate
from harness.lab.lab import Job, Lab
from harness.lab.running import Run
from harness.locate import CONFIG
from harness.wording import shortened, some

Ruling = tuple[Status, Outcome]
_MAX_COMPLAINTS = 40

_QUOTED_LINES = 5
_QUOTED_TESTS = 5
_REFUSED = r"(?i)connection ?refused|ECONNREFUSED|(could not|can'?(no)?t|unable to|failed to) connect to"
_ADDRESS = r"""(?:localhost|127\.0\.0\.1|::1)\W{1,4}(?:port\W{1,2})?(\d{2,5})\b|\bport\W{1,2}(\d{2,5})\b"""
_SERVICES = {"5432": "PostgreSQL", "3306": "MySQL", "6379": "Redis", "27017": "MongoDB", "5672": "RabbitMQ"}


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
        outcome.add(_GateJudge(work, lab, gate, shown).outcome())
    return outcome


class _GateJudge:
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
            old = comparison.among(run.failing, self.work.acknowledged(self.gate))
            return self._failed(printed.ending(run.exit), run.detail, sorted({*run.failing} - {*old}))
        if run.green:
            return self._rule_on_success()
        base = self._base() if self.gate.kind == "gate" else None
        if base and not comparison.fails_anew(base, run):
            if complaints := self._new_complaints(base):
                detail = "\n".join(complaints[:_MAX_COMPLAINTS])
                return self._failed("fails at the base too, but has new complaints", detail)
            return "preexisting", _red_base_outcome(self.work, self.lab, self.gate, run, base)
        if run.exit.ok:
            new = sorted(comparison.new_failures((base and base.tests) or {}, run.tests or {}))
            return self._failed(f"exited with 0 but reported a failure ({some(new)})", self._detail(new), new)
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
        """The files of the failed tests. Empty when another step failed too, so that all must be run."""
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
            return "preexisting", Outcome(findings=[_red_base_finding(gate, run, reason)])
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
        detail = self._detail(failing) + self._steps(base)
        return self._failed(printed.ending(self.run.exit) + which, detail, sorted(failing))

    def _detail(self, new: list[str]) -> str:
        """Only what concerns the new failures, where others would bury them."""
        run = self.run
        if not new or set(new).issuperset(run.failing):
            return run.detail
        told = [
            f"{test}: {run.causes[test]}" if run.causes.get(test) else run.printed.part_about(name_of(test))
            for test in new[:_QUOTED_TESTS]
        ]
        return "\n".join([*filter(None, told), printed.GAP.strip()]) + "\n" if any(told) else run.detail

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

    def _failed(self, how: str, detail: str, tests: Sequence[str] = ()) -> Ruling:
        """`tests` are those that the work must make pass."""
        gate = self.gate
        if printed.GAP in detail:
            detail = detail.rstrip() + f"\nAll output: {self.run.log}"
        if not self.lab.has_run(self.job):
            detail += "\nThis result is stored. If the cause lay outside the code: harness check --fresh"
        finding = Finding(
            id=gate.id,
            guard=gate.kind,
            reason=f"The {gate.kind} {gate.name} fails: `{gate.command}` {how}.",
            fix="harness check",
            repair=f"make {some(tests)} pass" if tests else "repair what it reports",
            failure_class="check",
            actor="agent",
            detail=detail.strip(),
        )
        failures = set(tests or [gate.command])
        repeated = failures <= self.shown
        self.shown |= failures
        return "failed", Outcome(findings=[replace(finding, detail="") if repeated else finding])


def _red_base_outcome(work: Work, lab: Lab, gate: Gate, run: Run, base: Run) -> Outcome:
    failures = _failures(gate, run)
    found = Outcome(still_red={gate.id: failures})
    if len(comparison.among(failures, work.acknowledged(gate))) == len(failures):
        named = some(run.failing or [f"`{shortened(step, 80)}`" for step in run.steps])
        found.notices.append(f"Failing in the gate {gate.name} as at the base, and acknowledged: {named}.")
    else:
        asked = _lacking(lab, gate, run, base) or _preexisting(work, lab, gate, run)
        found.findings.append(replace(asked, failures=failures))
    programs = {word for step in run.steps for word in registry.words(step)}
    if stopping := [name for each in registry.ECOSYSTEMS for name in each.stop_early if name in programs]:
        found.unproved.append(
            f"In the gate {gate.name}, {stopping[0]} may stop at the old failure, before later steps. "
            "Give those a gate of their own."
        )
    return found


def _failures(gate: Gate, run: Run) -> tuple[str, ...]:
    """What a waiver lets stand. The command stands for the first failed step, which has no name yet."""
    return gate.command, *run.failing, *run.steps[1:]


def _red_base_finding(gate: Gate, run: Run, reason: str) -> Finding:
    lines = run.detail.splitlines()
    if len(lines) > _QUOTED_LINES:  # it is printed on every check, and is not the task's to fix
        lines = [*lines[-_QUOTED_LINES:], f"All output: {run.log}"]
    failing = sorted(map(comparison.lasting, run.failing))
    facts = trees.digest("preexisting", gate.name, gate.command, run.exit.code, failing, *run.steps[1:])
    return replace(for_person(gate.id, "preexisting", reason, "\n".join(lines), facts), for_all_tasks=True)


def _preexisting(work: Work, lab: Lab, gate: Gate, run: Run) -> Finding:
    if run.exit.code == logs.NOT_FOUND:
        reason = (
            f"The gate {gate.name} needs a program that is not installed. Install it, or waive {gate.id}."
        )
        return replace(_red_base_finding(gate, run, reason), fix="harness check")
    known = work.acknowledged(gate)
    new = [name for name in run.failing if name not in known]
    new = new or [f"`{shortened(step, 80)}`" for step in run.steps if step not in (gate.command, *known)]
    reason = f"The gate {gate.name} already fails at the base (preexisting)"
    reason += f": {some(new)}." if new else "."
    if theirs := work.persons.in_base:
        reason += f" The base holds the person's uncommitted edits of {some(theirs)}, which may be the cause."
        reason += " An agent leaves them as they are, and tells the person."
        return replace(_red_base_finding(gate, run, reason), fix="harness check")
    altered = _altered_dependencies(work)
    if run.failing and altered and not (work.config.every_setup and lab.base_has_own_export):
        reason += " The base ran with the dependencies as they are now, "
        reason += f"so {some(altered)} may be the cause."
    else:
        reason += (
            f" Repair it, change it in {CONFIG} on the target, or waive it once for all tasks."
            " Until it passes, the steps behind it are then run all the same, and a new failure still blocks."
        )
    return _red_base_finding(gate, run, reason)


def _altered_dependencies(work: Work) -> list[str]:
    on_demand = tuple(name for each in registry.ECOSYSTEMS for name in each.fetched_on_demand)
    changed = registry.setup_reads(work.config.every_setup, work.tested.paths)
    return [path for path in changed if not path.endswith(on_demand)]


def _lacking(lab: Lab, gate: Gate, run: Run, base: Run) -> Finding | None:
    """The base is tried with what the user's checkout has. The checkout itself is never run in."""
    subject = f"The gate {gate.name} fails in a clean copy, at the base too"
    candidates = included.unlisted(lab.repo, lab.export.inputs.included)
    needed = _needed_files(lab, gate, base, candidates)
    folders = (entry for entry in needed if entry.endswith("/"))
    if built := [entry for entry in folders if any(map(registry.is_code, candidates[entry]))]:
        reason = (
            f"{subject}, for lack of the code in {some(built, 5)}, which git ignores. Put the command that "
            f"makes it in `setup` in {CONFIG} on the target. A copy would not follow the source, so list it "
            f"in {included.FILE} only if nothing builds it."
        )
        fix = "harness doctor"
    elif needed:
        reason = (
            f"{subject}, for lack of {some(needed, 5)}, which git ignores. To have it copied in, list it in "
            f"{included.FILE} on the target, or include it for this clone. If a command makes it, put that "
            "in `setup` or in a gate that this one `needs`."
        )
        fix = f"harness include {' '.join(map(shell_word, needed))}"
    elif lent := _needed_dependencies(lab, gate, base, candidates):
        reason = (
            f"{subject}, but not with the {some(lent)} of your checkout: `setup` does not install all that "
            f"it needs. Change `setup` in {CONFIG} on the target."
        )
        fix = "harness doctor"
    elif service := _service(base):
        reason = f"{subject}: {service} does not answer. Start it, or waive {gate.id}. "
        reason += f"With a table [services.NAME] in {CONFIG}, each run starts its own."
        fix = "harness check --fresh"
    else:
        return None
    return replace(_red_base_finding(gate, run, reason), failure_class="environment", fix=fix, question="")


def _cures(lab: Lab, job: Job, base: Run) -> bool:
    run = lab.runs(job)[-1]
    files.remove(run.log)  # it may quote files that nobody has listed
    # A file that did not load at the base gives its tests other ids once it does.
    return run.green or not base.having("passed").issuperset(run.having("passed"))


def _base_job(lab: Lab, gate: Gate, base: Run, extra: dict[str, Path]) -> Job:
    only = list(map(file_of, base.failing))
    return Job(gate, lab.base, only, "base" if lab.base_has_own_export else "change", extra)


def _needed_files(lab: Lab, gate: Gate, base: Run, candidates: dict[str, dict[str, Path]]) -> list[str]:
    def cure(entries: list[str]) -> bool:
        extra = {path: file for entry in entries for path, file in candidates[entry].items()}
        return _cures(lab, _base_job(lab, gate, base, extra), base)

    needed = list(candidates)
    if not needed or not cure(needed):
        return []
    mentioned = [entry for entry in needed if base.printed.holds(re.escape(Path(entry).name))]
    if mentioned and mentioned != needed and cure(mentioned):
        needed = mentioned
    while len(needed) > 1:
        halves = needed[: len(needed) // 2], needed[len(needed) // 2 :]
        if not (half := next(filter(cure, halves), None)):
            break
        needed = half
    return needed


def _needed_dependencies(
    lab: Lab, gate: Gate, base: Run, candidates: dict[str, dict[str, Path]]
) -> list[str]:
    lendable = list(lab.export.inputs.lendable)
    if not (lab.config.every_setup and lendable):
        return []
    extra = {path: file for inside in candidates.values() for path, file in inside.items()}
    return (
        lendable if _cures(lab, replace(_base_job(lab, gate, base, extra), export="borrowed"), base) else []
    )


def _service(base: Run) -> str:
    """What refuses connections, as nearly as the output tells; empty when nothing does."""
    for block in base.printed.blocks():
        if refusal := re.search(_REFUSED, block):
            near = block[max(refusal.start() - 2000, 0) : refusal.end() + 500]
            ports = ["".join(groups) for groups in re.findall(_ADDRESS, near)]
            return f"{_SERVICES.get(ports[-1], 'the service')} on port {ports[-1]}" if ports else "a service"
    return ""
