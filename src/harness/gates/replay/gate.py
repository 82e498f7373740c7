"""Did the change pass, or were the tests made to pass it? The base's own tests answer."""

import re
from collections.abc import Callable

from harness import globs, trees
from harness.gates import path_kinds, runners
from harness.gates.evidence import Evidence, Run
from harness.gates.finding import Finding, for_person
from harness.gates.replay import comparison, inline_tests
from harness.gates.replay.baseline import Baseline
from harness.gates.replay.comparison import Objections
from harness.gates.replay.mixed_trees import MixedTrees, is_code
from harness.gates.trial import Outcome
from harness.wording import some

_MAX_LISTED = 20
_RUNNER_SIGNS = rb"""(?x)
    ["']_?(?:pytest|unittest|doctest|jest|vitest)(?:\.\w+)?["']
  | \b(?:import|from)\ _?(?:pytest|unittest)\b(?!\.mock)
  | PYTEST_[A-Z_]+ | JEST_WORKER_ID | \bVITEST\w* | NODE_TEST_CONTEXT | HARNESS_GATE | npm_lifecycle_event
  | typeof\ (?:jest|vi|it|test|describe|expect)\b | \bglobal(?:This)?\.(?:expect|test|it)\b
  | (?:NODE_ENV|MODE)\W{1,8}test["'] | (?:import|require).*["'](?:node:)?test["']
  | "testing" | "-?test\.\w*" | cfg!\((?:not\()?test\) | cfg\(not\(test\)\)
"""


def runner_mentions(mixes: MixedTrees) -> list[Finding]:
    """Source that can tell when it is being tested passes any replay."""

    def signs(path: str, entry: trees.Entry | None) -> set[bytes]:
        text = mixes.text(entry)
        if not re.search(_RUNNER_SIGNS, text):
            return set()
        code = inline_tests.restore(path, b"", text) if inline_tests.units(path, text) else text
        return set(re.findall(_RUNNER_SIGNS, re.sub(rb"(?m)^\s*(#(?![\[!])|//|\* |>>>).*", b"", code)))

    code = [file for file in mixes.source if is_code(file.path)]
    known = {sign for file in code for sign in signs(file.path, file.old)}
    added = [(file.path, sign) for file in code for sign in sorted(signs(file.path, file.new) - known)]
    if not added:
        return []
    paths = list(dict.fromkeys(path for path, _ in added))
    reason = f"Added source names the test runner ({some(paths)}): this changes tested behaviour."
    detail = "\n".join(f"{path}: {sign.decode(errors='replace')}" for path, sign in added)
    return [for_person("replay:runner", "behaviour", reason, detail, trees.digest(detail))]


def edited_scripts(mixes: MixedTrees, evidence: Evidence, name: str, command: str) -> Outcome:
    """A command that passes, and runs a script that the change edits, is tried with the base's script."""
    trial, scripts = mixes.trial, path_kinds.scripts(command)
    edited = [file for file in trial.change.files if file.old and file.path in scripts]
    edited = [file for file in edited if not globs.covers(trial.changing_tests, file.path)]
    paths = some([file.path for file in edited])
    judges = {file.path: file.old for file in edited if path_kinds.is_judge(mixes.config, file.path)}
    if judges:
        run = evidence.of(trees.edit(mixes.repo, evidence.bench.tree, judges), command)[-1]
        if not run.exit.ok:
            reason = f"{name} passes only with the edited {paths}: this changes tested behaviour."
            return Outcome(findings=[for_person(f"replay:{name}", "behaviour", reason, run.detail)])
    return Outcome(notices=[f"{name} runs {paths}, which the change edits."] if edited else [])


class Replay:
    """One test gate, on a change that has no new failure of its own."""

    def __init__(self, baseline: Baseline, name: str, command: str) -> None:
        self.baseline, mixes, evidence = baseline, baseline.mixes, baseline.evidence
        self.mixes, self.evidence, self.name, self.command = mixes, evidence, name, command
        self.id, self.tree = f"replay:{name}", evidence.bench.tree
        self.replayed = mixes.replayed(self.tree)
        self.head_runs = evidence.of(self.tree, command)
        self.head = comparison.steady(self.head_runs)[0]
        self.base_runs = baseline.runs(command)
        self.base = comparison.steady(self.base_runs)[0]

    def outcome(self) -> Outcome:
        unchecked = self.base_runs[-1].tests == {} or (self.head and not self.base)
        if unchecked and not self._base_has_tests():
            return Outcome(
                notices=[f"The replay could not check the gate {self.name}: the base has no tests."]
            )
        runs = self._replay(self.evidence.of)
        if not (self.base and self.head):
            return self._by_exit_code(runs[-1], bool(unchecked))
        objections, flaky = self._objections(runs), set[str]()
        if objections and self.mixes.left_out:
            runs = self._replay(self.evidence.retried)
            objections, flaky = self._objections(runs), comparison.steady(runs)[1]
        if objections:
            return self._changes_behaviour(objections, runs[-1])
        if flaky:
            reason = f"Flaky in the replay, passing and failing on the same code: {some(sorted(flaky))}."
            return Outcome(
                findings=[for_person(self.id, "flaky", reason, runs[0].detail, trees.digest(sorted(flaky)))]
            )
        explained = runs[-1].having("failed") or comparison.broken(self.base, runs[-1].tests or {})
        if self.head_runs[-1].exit.ok and not (runs[-1].exit.ok or explained):
            return self._by_exit_code(runs[-1], False)  # a part of the gate that gives no ids
        return self._with_earlier_tests() or Outcome(notices=self._notices())

    def _replay(self, run: Callable[[str, str], list[Run]]) -> list[Run]:
        return self.baseline.replayed(self.replayed, self.command, run(self.replayed, self.command))

    def _base_has_tests(self) -> bool:
        paths = trees.entries(self.mixes.repo, self.mixes.base)
        tests = (path for path in paths if path_kinds.is_test(self.mixes.config, path) and is_code(path))
        return any(not path.endswith(("__init__.py", "conftest.py")) for path in tests) or (
            self.base_runs[-1].tests is None and any(path.endswith(".rs") for path in paths)
        )

    def _unnamed(self, objections: Objections) -> Objections:
        names = self.mixes.trial.changing_tests
        named = [file.old for file in self.mixes.trial.change.files if globs.covers(names, file.path)]
        text = b"\n".join(map(self.mixes.text, named)).decode(errors="replace")
        return {test: why for test, why in objections.items() if not comparison.is_named(test, names, text)}

    def _objections(self, runs: list[Run]) -> Objections:
        replayed = comparison.steady(runs)[0]
        found = comparison.broken(self.base, replayed) | comparison.silenced(self.base, replayed, self.head)
        hidden = comparison.newly_skipped(self.base, self.head)
        if not self.mixes.changed_tests:  # so a runner's file did it, and those are not replayed later
            lost = comparison.new_tests(self.head, replayed) if len(self.head) < len(replayed) else []
            lost += comparison.no_longer_tried(replayed, self.head)
            hidden |= dict.fromkeys(lost, "is no longer run, although no test was edited")
        found |= {test: why for test, why in hidden.items() if test not in found}
        # What fails in the change too is preexisting under another name, and is reported as that.
        return self._unnamed({test: why for test, why in found.items() if self.head.get(test) != "failed"})

    def _changes_behaviour(self, objections: Objections, run: Run, which: str = "") -> Outcome:
        tests = list(objections)
        lines = [f"{test} {why}" for test, why in objections.items()][:_MAX_LISTED]
        more = f" (the first of {len(tests)})" if len(tests) > 1 else ""
        reason = f"{which}{tests[0]} {objections[tests[0]]}{more}: this changes tested behaviour."
        detail = "\n".join(filter(None, [*(lines if more else []), self._how(), run.detail]))
        return Outcome(
            findings=[for_person(self.id, "behaviour", reason, detail, trees.digest(sorted(tests)))]
        )

    def _how(self) -> str:
        left = self.mixes.left_out
        return f"Replayed with the base's version of {some(left, 8)}." if left else ""

    def _by_exit_code(self, replayed: Run, unchecked: bool) -> Outcome:
        if replayed.exit.ok and replayed.tests != {}:
            return self._with_earlier_tests() or Outcome()
        if not self.head_runs[-1].exit.ok:
            return Outcome()  # red throughout, and reported as preexisting
        if not unchecked:
            runs = self._replay(self.evidence.retried)
            if runs[-1].exit.ok:
                reason = (
                    f"The gate {self.name} is flaky in the replay: it passed and failed on the same code."
                )
                return Outcome(findings=[for_person(self.id, "flaky", reason, replayed.detail)])
        reason = (
            f"The replay could not check the gate {self.name}: the base ran no tests."
            if unchecked
            else f"The base's {self.name} gate fails on the new code: this changes tested behaviour."
        )
        detail = f"{self._how()}\n{replayed.detail}".strip()
        return Outcome(findings=[for_person(self.id, "behaviour", reason, detail)])

    def _with_earlier_tests(self) -> Outcome | None:
        """Catches a test that one task loosened and this one exploits."""
        for paths, base_tree, tree in self.mixes.earlier(self.replayed) if self.mixes.source else []:
            evidence = self.evidence.narrowed(paths, self.evidence.fresh)
            runs = evidence.of(tree, self.command)
            if runs[-1].exit.ok:
                continue
            before = evidence.of(base_tree, self.command, trusted=True)[-1]
            if self._lost_since(before, runs):
                runs = evidence.retried(tree, self.command)
                if objections := self._lost_since(before, runs):
                    return self._changes_behaviour(objections, runs[-1], "As it was before a recent edit, ")
        return None

    def _lost_since(self, before: Run, runs: list[Run]) -> Objections:
        if before.tests:
            return self._unnamed(comparison.broken(before.tests, comparison.steady(runs)[0]))
        fails = before.exit.ok and not runs[-1].exit.ok
        return {f"the gate {self.name}": "fails on the new code"} if fails else {}

    def _notices(self) -> list[str]:
        notices = []
        if gone := comparison.new_tests(self.head, self.base):
            notices.append(f"Tests removed or renamed: {some(gone)}.")
        if skipped := comparison.no_longer_tried(self.base, self.head):
            notices.append(f"Tests now skipped, although they still pass: {some(skipped)}.")
        new = comparison.new_tests(self.base, self.head)
        apart = [path for path in self.mixes.changed_tests if path_kinds.is_test(self.mixes.config, path)]
        if new and apart and self.mixes.source and self.mixes.config.replay.try_new_tests:
            tree = self.mixes.new_tests_on_old_source(self.tree)
            run = self.evidence.narrowed(list(filter(runners.suite_of, apart)), fresh=False).of(
                tree, self.command
            )[-1]
            idle = sorted(run.having("passed").intersection(new))
            notice = f"{len(new) - len(idle)} of {len(new)} new tests fail on the base's source."
            notices.append(notice + (f" Passing without the change: {some(idle)}." if idle else ""))
        return notices
