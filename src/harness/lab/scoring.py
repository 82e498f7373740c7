"""Scores eval cases on a tree. Each is asked once for each state of the code."""

from functools import partial

from harness import cache, events
from harness.evals import asking, scoring
from harness.evals.cases import Case, Suite
from harness.evals.scoring import Attempt, Score, Scored
from harness.git import trees
from harness.lab.lab import Lab


class Scorer:
    def __init__(self, lab: Lab, task: str) -> None:
        self.lab, self.task, self.asked = lab, task, 0
        self._known: dict[str, dict[str, Attempt]] = {}

    def score(self, tree: str, suite: Suite) -> Score:
        lab, settings = self.lab, self.lab.config.evals
        # Without the case files, the command cannot look the answers up, and a new case leaves the stored
        # answers to the others valid.
        without_cases = trees.edit(lab.repo, tree, dict.fromkeys(suite.paths))
        key = trees.digest(
            without_cases, lab.export.key, settings.command, settings.judge, lab.config.routing
        )
        if key not in self._known:
            stored = None if lab.fresh else cache.load(lab.repo, "evals", key, dict[str, Attempt])
            self._known[key] = stored or {}
        known = self._known[key]
        trials = {f"{case.demand}/{n}": (case, n) for case in suite.cases for n in range(1, case.trials + 1)}
        if due := {name: trial for name, trial in trials.items() if name not in known}:
            known |= zip(due, self._ask(without_cases, list(due.values())), strict=True)
            cache.store(lab.repo, "evals", key, {name: a for name, a in known.items() if not a.error})
        results = [
            Scored(case, [known[f"{case.demand}/{n}"] for n in range(1, case.trials + 1)])
            for case in suite.cases
        ]
        return scoring.score(results, suite.baseline, settings)

    def _ask(self, tree: str, trials: list[tuple[Case, int]]) -> list[Attempt]:
        lab, export = self.lab, self.lab.export
        export.show(tree)
        self.asked += len(trials)
        judge = partial(asking.judge, lab.repo, lab.config, self.task)
        return asking.Asker(lab.config, export.site.folder, export.env, judge).ask_all(trials)

    def log(self, score: Score) -> None:
        events.log(
            self.lab.repo,
            "eval_run_finished",
            task=self.task,
            status="failed" if score.shortfalls else "passed",
            evals_run=len(score.results),
            passed=len(score.passing),
            failed=[each.case.id for each in score.failures[:50]],
            cached=not self.asked,
        )
