"""The eval gate: a change to AI behaviour must pass the cases, and cannot weaken them unseen."""

import re
import time

from msgspec.structs import replace

from harness import globs
from harness.config import Config, Evals
from harness.done.finding import Finding, for_agent, for_person
from harness.done.outcome import Outcome, Result, Status
from harness.done.work import Work
from harness.ecosystems import registry
from harness.errors import UsageError
from harness.evals import cases, protection
from harness.evals.cases import Suite
from harness.evals.scoring import Score, Scored
from harness.git import trees
from harness.lab.lab import Lab
from harness.lab.scoring import Scorer
from harness.wording import some

_OTHER_TOOLS_GATE = re.compile(r"(?<![a-z])eval")  # and not `retrieval`
_MAX_LISTED = 12


def check(work: Work, lab: Lab) -> Outcome:
    settings, paths = work.config.evals, work.tested.paths
    behaviour = [p for p in paths if globs.covers(settings.paths, p) and not globs.matches(settings.root, p)]
    if not settings.command:
        if not behaviour or any(map(_OTHER_TOOLS_GATE.search, work.config.gates)):
            return Outcome()
        reason = f"AI behaviour changed ({some(behaviour)}) and could not be checked. {cases.NO_COMMAND}"
        return Outcome(findings=[for_person("eval:command", "policy", reason)])
    if not behaviour and not any(_is_involved(settings, path) for path in paths):
        return Outcome()
    try:
        return _EvalGate(work, lab).outcome(behaviour)
    except UsageError as error:
        reason = f"The evals could not run. {error.reason}"
        return Outcome(findings=[for_agent("eval:run", "evals", "usage", reason, detail=error.fix)])


def _is_involved(settings: Evals, path: str) -> bool:
    return globs.matches(settings.root, path) or path in registry.words(settings.command)


def _is_part_of_evals(config: Config, path: str) -> bool:
    """The evals' folder is, and so is a script that the command names outside the product."""
    product = globs.covers(config.evals.paths, path) or globs.covers(config.source, path)
    return globs.matches(config.evals.root, path) or (_is_involved(config.evals, path) and not product)


def failure(score: Score, *, fix: str = "harness check", detail: str = "") -> Finding:
    critical = any(each.case.severity == "critical" for each in score.blamed)
    id = "eval:critical" if critical else "eval:fails"
    found = for_agent(id, "evals", "check", f"The evals fail: {'; '.join(score.shortfalls)}.", fix, detail)
    return replace(found, severity="critical" if critical else "worse")


class _EvalGate:
    def __init__(self, work: Work, lab: Lab) -> None:
        self.work, change, settings = work, work.tested, work.config.evals
        self.new = cases.load(work.repo, settings, change.tree)
        self.unreadable = ""
        try:
            self.old = cases.load(work.repo, settings, change.base)
        except UsageError as error:  # the change that mends a broken case must be able to land
            self.old, self.unreadable = Suite([], frozenset(), []), error.reason
        self.lab, self.scorer = lab, Scorer(lab, work.task)

    def outcome(self, behaviour: list[str]) -> Outcome:
        if not (behaviour or self.old.cases or self.new.cases):
            return Outcome()
        started = time.monotonic()
        suite = replace(self.new, baseline=protection.binding_baseline(self.old, self.new))
        score = self.scorer.score(self.lab.tree, suite)
        status, findings = self._verdict(score)
        findings += self._weakening(score, replay=status != "failed")
        # A later story may still add the case.
        if behaviour and not self.work.story and not protection.has_new_demand(self.old, self.new):
            where = self.work.config.evals.root
            reason = (
                f"AI behaviour changed ({some(behaviour)}). Add or update a case in {where}/ that shows it."
            )
            findings.append(for_agent("eval:case", "evals", "policy", reason))
        blamed = {each.case.id for each in score.blamed}
        tolerated = [each.case.id for each in score.failures if each.case.id not in blamed]
        case_paths = {*self.old.paths, *self.new.paths}
        return Outcome(
            results=[self._result(score, status, round(time.monotonic() - started, 3))],
            findings=findings,
            notices=[f"Eval cases that fail within the pass rate: {some(tolerated)}."] if tolerated else [],
            changed_tests=[path for path in self.work.tested.paths if path in case_paths],
        )

    def _result(self, score: Score, status: Status, seconds: float) -> Result:
        self.scorer.log(score)
        return Result(
            kind="gate",
            name="evals",
            command=self.work.config.evals.command,
            status=status,
            seconds=seconds,
            cached=not self.scorer.asked,
            tests_run=len(score.results),
            detail=_listed(score.blamed),
        )

    def _verdict(self, score: Score) -> tuple[Status, list[Finding]]:
        if not score.shortfalls:
            return "passed", []
        finding = failure(score, detail=_listed(score.blamed))
        if score.blamed and all(each.failure.error == "judge" for each in score.blamed):
            reason = "The evals could not be judged: the judge gave no verdict. Try again when it can."
            return "failed", [
                replace(
                    finding,
                    id="eval:judge",
                    reason=reason,
                    failure_class="waiting",
                    actor="person",
                    severity="",
                )
            ]
        if self._fails_at_the_base_too(score):
            facts = trees.digest("preexisting", sorted(each.case.demand for each in score.blamed))
            reason = f"{finding.reason} These cases fail at the base too (preexisting)."
            return "preexisting", [
                replace(
                    for_person("eval:preexisting", "preexisting", reason, finding.detail, facts),
                    for_all_tasks=True,
                )
            ]
        return "failed", [finding]

    def _fails_at_the_base_too(self, score: Score) -> bool:
        blamed = [each.case for each in score.blamed]
        inherited = {case.demand for case in blamed} <= {case.demand for case in self.old.cases}
        if not blamed or not inherited or any(each.failure.error for each in score.blamed):
            return False
        return not self.scorer.score(self.lab.base, Suite(blamed, frozenset(), self.old.paths)).passing

    def _weakening(self, score: Score, replay: bool) -> list[Finding]:
        """Asks a person where the evals may have been changed to fit the work."""
        named = self.work.changing_tests
        kept = [
            case for case in self.old.cases if case.id not in named and not globs.covers(named, case.path)
        ]
        old = Suite(kept, self.old.baseline, self.old.paths)
        doubts = {name: [how] for name, how in protection.weakened(old, self.new).items()}
        if replay and kept:
            for each in self._replayed(old, score):
                doubts.setdefault(each.case.id, []).append("fails as it stood at the base")
        lines = [f"{name} {' and '.join(hows)}" for name, hows in doubts.items()]
        if self.unreadable:
            lines.append(f"the base's cases could not be read ({self.unreadable})")
        if not lines:
            return []
        reason = f"This changes tested behaviour: {some(lines)}."
        edits = [file for file in self.work.tested.files if _is_part_of_evals(self.work.config, file.path)]
        detail = "\n".join(lines[3:50])
        return [for_person("eval:weakened", "behaviour", reason, detail, trees.digest(lines, edits))]

    def _replayed(self, old: Suite, now: Score) -> list[Scored]:
        """The base's cases, runner and baseline on the new code: what fails only that way."""
        work = self.work
        undone = {
            file.path: file.old
            for file in work.tested.files
            if _is_part_of_evals(work.config, file.path) and not globs.covers(work.changing_tests, file.path)
        }
        tree = trees.edit(work.repo, self.lab.tree, undone)
        hidden = [*old.paths, *self.new.paths]
        replayed = self.scorer.score(tree, Suite(old.cases, old.baseline, hidden))
        reported = {each.case.demand for each in now.blamed}
        return [each for each in replayed.blamed if each.case.demand not in reported]


def _listed(failures: list[Scored]) -> str:
    lines = [each.describe() for each in failures[:_MAX_LISTED]]
    if len(failures) > _MAX_LISTED:
        lines.append(f"and {len(failures) - _MAX_LISTED} more")
    return "\n".join(lines)
