import re
from xml.etree import ElementTree

import click

from harness import config, files
from harness.checks import evals
from harness.cli import output
from harness.done.finding import Refusal
from harness.errors import UsageError
from harness.evals import cases, scoring
from harness.evals.scoring import Score
from harness.git import trees, worktree
from harness.lab.installing import SetupError
from harness.lab.lab import Lab
from harness.lab.scoring import Scorer
from harness.tasks import lookup, person
from harness.tasks.checking import setup_finding

_NOT_XML = "[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]"


@click.command("eval")
@click.argument("names", metavar="[CASE]...", nargs=-1)
@click.option("--fresh", is_flag=True, help="Ask again, even on unchanged code.")
@click.option(
    "--junit", "report", type=click.Path(dir_okay=False), help="Also write the results as JUnit XML."
)
@click.option("--accept", is_flag=True, help="Make these results the baseline. Only a person can.")
def command(names: tuple[str, ...], fresh: bool, report: str | None, accept: bool) -> None:
    """Put the eval cases to the project's command, and judge its answers.

    The command is `command` under [evals] in the config. It runs on a clean copy of the work as it is
    now, and its answers are kept until the code changes. CASE is an id, a pattern of ids, a type, a
    severity or a file. Exits 1 when too few cases pass, or one fails that passed in the baseline.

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
    settings, tree, task = config.in_work_tree(repo), worktree.snapshot(repo), lookup.current(repo)
    suite = cases.load(repo, settings.evals, tree)
    cases.require_set_up(settings.evals, suite)
    suite = cases.chosen(suite, names, repo.path)
    head = repo.commit_id("HEAD") or ""
    with Lab(repo, settings, trees.Change(head, tree, ()), fresh=fresh, announce=output.announce) as lab:
        scorer = Scorer(lab, task.id if task else "")
        try:
            score = scorer.score(lab.tree, suite)
        except SetupError as error:
            raise Refusal([setup_finding(error, "harness eval")]) from None
        scorer.log(score)
    if report:
        files.write(report, _junit_xml(score))
    lines = [*(f"failed  {each.describe()}" for each in score.failures), f"{score.summary}."]
    if accept:
        if dropped := scoring.accept(repo, settings.evals, score, suite.baseline, person.name(repo)):
            lines.append(f"No longer in the baseline: {', '.join(dropped)}")
        lines.append(f"Accepted as the baseline. Commit {settings.evals.baseline}.")
        if missed := scoring.score(score.results, frozenset(), settings.evals).shortfalls:
            lines.append(
                f"A baseline does not lower the pass rates, so the evals still fail: {'; '.join(missed)}."
            )
    elif score.shortfalls:
        output.preface(lines)
        raise Refusal([evals.failure(score, fix="harness eval")], **_fields(score))
    output.show(_fields(score) | {"accepted": accept}, lines)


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


def _junit_xml(score: Score) -> str:
    errors = sum(bool(each.failure.error) for each in score.failures)
    counts = {"tests": len(score.results), "failures": len(score.failures) - errors, "errors": errors}
    top = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(top, "testsuite", {key: str(n) for key, n in counts.items()}, name="evals")
    for each in score.results:
        case, seconds = each.case, f"{sum(attempt.seconds for attempt in each.attempts):.3f}"
        test = ElementTree.SubElement(
            suite, "testcase", name=case.id, classname=f"evals.{case.type}", file=case.path, time=seconds
        )
        if not each.passed:
            tag = "error" if each.failure.error else "failure"
            ElementTree.SubElement(test, tag, message=each.problem).text = each.failure.answer
    text = re.sub(_NOT_XML, "\ufffd", ElementTree.tostring(top, encoding="unicode"))
    return f'<?xml version="1.0" encoding="utf-8"?>\n{text}\n'
