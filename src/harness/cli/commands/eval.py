import os
from pathlib import Path

import click
import msgspec

from harness import config, events, files, globs, trees
from harness.cli import output
from harness.errors import HarnessError, UsageError, did_you_mean
from harness.evals import cases, junit
from harness.evals.cases import Case
from harness.evals.scoring import Score
from harness.gates import eval_bench, evals
from harness.gates.finding import Refusal
from harness.git import Repo
from harness.tasks import lookup, person, records

_EXAMPLE = '{"input": "What is 2 + 2?", "expected": "4"}'


@click.command("eval")
@click.argument("names", metavar="[CASE]...", nargs=-1)
@click.option("--fresh", is_flag=True, help="Ask again, even on unchanged code.")
@click.option(
    "--junit", "report", type=click.Path(dir_okay=False), help="Also write the results as JUnit XML."
)
@click.option("--accept", is_flag=True, help="Make these results the baseline. Only a person can.")
@output.json_option
def command(names: tuple[str, ...], fresh: bool, report: str | None, accept: bool) -> None:
    """Put the eval cases to the project's command, and judge its answers.

    They run on a clean copy of the work as it is now, once for each state of the code. CASE is an id, a
    pattern of ids, a type, a severity or a file. Exits 1 under a pass rate or on a fall from the baseline.

    \b
      harness eval
      harness eval critical 'refund-*' --junit evals.xml
      harness eval --accept
    """
    repo = lookup.adopted()
    if accept:
        person.require_person("harness eval --accept")
        if names:
            raise UsageError("A baseline covers every case.", "harness eval --accept", guard="evals")
    settings, tree, task = config.in_work_tree(repo), trees.snapshot(repo), lookup.current(repo)
    suite = cases.load(repo, settings.evals, tree)
    if settings.evals.command and not suite.cases:
        fix = f"Write {_EXAMPLE} to {settings.evals.root}/golden/first.json."
        raise UsageError(f"There is no case in {settings.evals.root}/.", fix, guard="evals")
    chosen = msgspec.structs.replace(suite, cases=_chosen(repo, suite.cases, names))
    base = repo.commit_id("HEAD") or ""
    score = eval_bench.measure(
        repo, settings, tree, chosen, base=base, fresh=fresh, task=task.id if task else ""
    )
    if report:
        files.write(report, junit.render(score))
    lines = [*(f"failed  {each.describe()}" for each in score.failures), f"{score.summary}."]
    if accept:
        lines += _accept(repo, repo.path / settings.evals.baseline, score, suite.baseline)
    elif score.shortfalls:
        output.preface(lines)
        finding = msgspec.structs.replace(evals.failure(score, detail=""), fix="harness eval")
        raise Refusal([finding], **_fields(score))
    output.show(_fields(score) | {"accepted": accept}, lines)


def _chosen(repo: Repo, every: list[Case], names: tuple[str, ...]) -> list[Case]:
    def named(case: Case, name: str) -> bool:
        return (
            name in (case.type, case.severity)
            or globs.match_name(name, case.id)
            or globs.matches(name, case.path)
            or (repo.path / case.path).is_relative_to(os.path.abspath(name))
        )

    for name in names:
        if not any(named(case, name) for case in every):
            hint = did_you_mean(name, [case.id for case in every]) if len(every) < 200 else ""
            raise UsageError(f"No case is named `{name}`. {hint}".strip(), "harness eval", guard="evals")
    return [case for case in every if not names or any(named(case, name) for name in names)]


def _accept(repo: Repo, file: Path, score: Score, before: frozenset[str]) -> list[str]:
    if broken := [each for each in score.failures if each.failure.error]:
        reason = f"Nothing was accepted, since a case got no answer or no verdict: {broken[0].describe()}"
        raise HarnessError(reason, "harness eval --accept", guard="evals")
    by = person.name(repo)
    baseline = {"version": cases.FORMAT_VERSION, "accepted_by": by, "accepted_at": events.now()}
    files.write(file, records.encode(baseline | {"passing": sorted(score.passing)}))
    dropped = sorted(before - score.passing)
    events.log(repo, "human_baseline_accepted", by=by, passed=len(score.passing), dropped=dropped[:50])
    lines = [f"No longer in the baseline: {', '.join(dropped)}"] if dropped else []
    return [*lines, f"Accepted as the baseline. Commit {file.relative_to(repo.path).as_posix()}."]


def _fields(score: Score) -> dict[str, object]:
    results = [
        {name: getattr(each.case, name) for name in ("id", "type", "severity", "path")}
        | {"passed": each.passed, "problem": each.problem, "attempts": each.attempts}
        for each in score.results
    ]
    return {
        "passed": len(score.passing),
        "total": len(results),
        "shortfalls": score.shortfalls,
        "cases": results,
    }
