"""The check step: the core's findings on a story's change, sorted by what the loop does about them."""

import re

from msgspec.structs import replace

from harness import globs, trees
from harness.gates.finding import Finding, describe
from harness.gates.levels import level_of, planned_level
from harness.loop import prompts
from harness.loop.desk import Desk
from harness.loop.rules import Checked
from harness.loop.stops import Stop
from harness.tasks import assessment, findings, snapshots
from harness.tasks.assessment import Assessment
from harness.tasks.task import Task
from harness.trees import Change
from harness.wording import some

# A later story may still meet these, so only the whole is held to them.
_FOR_THE_WHOLE = {"level", "review", "drift", "eval:case"}
_UNPROVEN = ("behaviour", "flaky")
_NOISE = re.compile(r"\d+\.\d+|\d+ ?ms|0x\w+|All output: .*")


def check(desk: Desk) -> Checked:
    desk.crew.show(desk.story.id, "checks", desk.turn.attempts)
    spec_before, desk.task = desk.task.text, desk.task.reloaded()
    work = assessment.assess(desk.task.repo, desk.task)
    change = work.change
    if change.base != desk.base:
        change = trees.compare(work.repo, desk.base, change.tree)
    if work.facts.halt:
        return Checked(stop=Stop("halted", work.findings[0].reason, fix=work.findings[0].fix))
    work = _examined(desk, work, change)
    desk.crew.require_wanted()
    desk.work, desk.change = work, change
    failures = [
        each for each in work.of("agent") if desk.is_whole or not _FOR_THE_WHOLE & {each.guard, each.id}
    ]
    stop, text = (
        _beyond_repair(desk, work, failures, desk.task.text != spec_before),
        "\n".join(map(describe, failures)),
    )
    reverted = not desk.is_whole and _revert_if_worse(desk, change, failures)
    _log(desk, work, change, failures, reverted)
    return Checked(
        code=(work.facts.subject if desk.is_whole else change.diff_id) if change.files else "",
        failures=tuple(each.id for each in failures),
        text=prompts.clip("That change was reverted.\n" * reverted + text),
        symptoms=trees.digest(_NOISE.sub("", text)),
        unrelated=tuple(each.id for each in failures if _is_unrelated(each, change)),
        strays=tuple(map(prompts.clip, findings.strays(work.facts)[:100])),
        may_be_empty=bool(work.change.files and desk.story.criteria),
        judges=() if failures else _judges(desk, work, change),
        stop=stop and replace(stop, reason=prompts.clip(stop.reason)),
    )


def _examined(desk: Desk, work: Assessment, change: Change) -> Assessment:
    """A story is examined against its checkpoint and for its own criteria, so it costs what the first did."""
    if desk.is_whole:
        return assessment.remember(assessment.examined(work, change, fresh=False))
    work = replace(
        work, facts=replace(work.facts, contract=replace(desk.task.contract, stories=(desk.story,)))
    )
    examined = assessment.examined(work, change, fresh=False)
    if change is not work.change and _unproven(examined):  # the tests in question may be the task's own
        return assessment.examined(work, work.change, fresh=False)
    return examined


def _unproven(work: Assessment) -> list[Finding]:
    return [each for each in work.of("person") if each.failure_class in _UNPROVEN]


def _beyond_repair(desk: Desk, work: Assessment, failures: list[Finding], amended: bool) -> Stop | None:
    contract, revision, task = desk.task.contract, work.facts.revision, desk.task.id
    strays = findings.strays(work.facts)
    if critical := next((each for each in failures if each.id == "eval:critical"), None):
        return Stop("critical_eval", critical.reason)
    if failures and amended and revision and revision.scope != contract.scope:
        wanted = some([entry for entry in revision.scope if entry not in contract.scope], 5)
        return Stop(
            "scope_growth", f"The agent asks for a wider scope: {wanted}.", fix=f"harness approve {task}"
        )
    risky = [
        f"{area} ({path})" for area, paths in work.level.areas.items() for path in paths if path not in strays
    ]
    if risky and planned_level(contract.level, contract.size) != "complex":
        fix = f"harness amend {task} --level complex --rollback 'How to undo it' && harness approve {task}"
        return Stop("risky_change", f"Nobody approved a change to {some(risky, 3)}.", fix=fix)
    if not failures and not desk.is_whole and (waiting := _unproven(work)):
        assessment.check(work.repo, desk.task)  # `waive` goes by the stored outcome of the whole contract
        return waiting_for(desk.task, waiting[0])
    return None


def waiting_for(task: Task, finding: Finding) -> Stop:
    """The person who started the loop stands in another checkout, where a finding's own fix would miss."""
    there = "" if task.id in finding.fix.split() else f"cd {globs.shell_word(task.repo.root)} && "
    return Stop("needs_person", finding.reason, fix=there + finding.fix, detail=finding.detail)


def _is_unrelated(failure: Finding, change: Change) -> bool:
    output = failure.reason + failure.detail
    return failure.guard == "gate" and not any(path.rpartition("/")[2] in output for path in change.paths)


def _revert_if_worse(desk: Desk, change: Change, failures: list[Finding]) -> bool:
    """In an AI loop a change that scores below the baseline is not repaired but taken back."""
    worse = [each for each in failures if each.id in ("eval:fails", "eval:critical")]
    if not worse or desk.task.contract.kind != "ai":
        return False
    repo = desk.task.repo
    saved = snapshots.roll_back(repo, trees.compare(repo, change.tree, desk.base))
    desk.crew.options.report(f"{desk.story.id}: reverted, and kept as snapshot {saved.id}")
    desk.crew.ledger.learn("discarded", f"A change for `{desk.story.title}` was reverted. {worse[0].reason}")
    return True


def _judges(desk: Desk, work: Assessment, change: Change) -> tuple[str, ...]:
    if work.facts.verdicts("person"):
        return ()
    if desk.is_whole:
        return (*(each.id for each in work.of("reviewer")), "critic")
    contract, config = desk.task.contract, desk.crew.config
    level = level_of(planned_level(contract.level, contract.size), change.paths, config, {}).name
    unreviewed = (
        change
        if desk.unreviewed_from == desk.base
        else trees.compare(work.repo, desk.unreviewed_from, change.tree)
    )
    due = level == "complex" or len(unreviewed.files) > config.limits.review_after_files
    follows = desk.is_last and work.level.needs_review
    return ("qa",) * (level != "basic") + ("reviewer",) * (due and not follows)


def _log(desk: Desk, work: Assessment, change: Change, failures: list[Finding], reverted: bool) -> None:
    crew, results = desk.crew, work.facts.outcome.results if work.facts.outcome else []
    crew.fields["risk_level"] = work.level.name
    ids = [each.id for each in failures]
    outcome = f"fails {some(ids, 5)}" if ids else "checks pass" if change.files else "nothing changed"
    crew.options.report(f"{desk.story.id}: {outcome}")
    if desk.turn.ending:
        crew.log(
            "loop_iteration",
            **desk.writer,
            story=desk.story.id,
            attempt=desk.turn.attempts,
            status="reverted" if reverted else "failed" if ids or not work.change.files else "passed",
            failures=ids,
            files_changed=change.paths[:200],
            commands_run=[each.command for each in results],
            tests_run=sum(each.tests_run for each in results if each.name != "evals"),
            evals_run=sum(each.tests_run for each in results if each.name == "evals"),
        )
