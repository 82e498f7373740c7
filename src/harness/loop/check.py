"""The check step: `harness check` on a story's change, its findings sorted by what the loop does next."""

import re

from msgspec.structs import replace

from harness import globs
from harness.checks import scope
from harness.done.finding import Finding, describe
from harness.done.levels import level_of
from harness.done.work import Work
from harness.git import trees
from harness.git.trees import Change
from harness.loop import prompts
from harness.loop.context import StoryRun
from harness.loop.rules import Checked
from harness.loop.stops import Stop
from harness.tasks import checking, detached, snapshots, standing
from harness.tasks.task import Task
from harness.wording import some

_TIMINGS_AND_ADDRESSES = re.compile(r"\d+\.\d+|\d+ ?ms|0x\w+|All output: .*")


def check(run: StoryRun) -> Checked:
    run.show(run.story.id, "checks", run.progress.attempts)
    repo, task = run.task.repo, run.task
    if repo.branch in (task.target_name, *task.onto):  # every further attempt would write there
        fix = f"git -C {globs.shell_word(repo.root)} switch --merge {task.branch}"
        return Checked(
            stop=Stop("needs_person", f"The task's checkout was switched to {repo.branch}.", fix=fix)
        )
    spec_before, run.task = task.text, task.reloaded()
    work = replace(standing.of(repo, run.task), by_agent=True)
    if work.halt:
        return Checked(stop=Stop("halted", work.findings[0].reason, fix=work.findings[0].fix))
    if work.stopped and work.of("person"):
        return Checked(stop=needs_person(run.task, work.findings[0]))
    detached.end_if_stale(work)
    change = _since(work, run.base)
    work = run.work = _run_checks(run, work, change)
    run.results[:] = work.results
    run.stop_if_cancelled()
    failures = work.of("agent")
    stop = _stop_without_repair(run, work, failures, amended=run.task.text != spec_before)
    reverted = _revert_if_evals_fell(run, change, failures)
    _log(run, work, change, failures, reverted)
    text = "\n".join(map(describe, failures))
    code = work.subject if run.is_whole else change.diff_id
    return Checked(
        code=code if change.files else "",
        failures=tuple(each.id for each in failures),
        text=prompts.clip(f"That change was reverted.\n{text}" if reverted else text),
        symptoms=trees.digest(_TIMINGS_AND_ADDRESSES.sub("", text)),
        cut_short=work.found.cut_short,
        unrelated=tuple(each.id for each in failures if _is_unrelated(each, change)),
        strays=tuple(map(prompts.clip, scope.strays(work)[:100])),
        may_be_empty=bool(work.change.files and run.story.criteria),
        judges=() if failures else _judges(run, work, change),
        stop=stop and replace(stop, reason=prompts.clip(stop.reason)),
    )


def needs_person(task: Task, finding: Finding, *more: Finding) -> Stop:
    """The person who started the loop stands in another checkout, where a finding's own fix would miss."""
    there = "" if task.id in finding.fix.split() else f"cd {globs.shell_word(task.repo.root)} && "
    reason = " ".join(each.reason for each in (finding, *more))
    detail = "\n".join(each.detail for each in (finding, *more) if each.detail)
    return Stop("needs_person", reason, fix=there + finding.fix, detail=detail)


def _since(work: Work, commit: str) -> Change:
    return work.change if work.change.base == commit else trees.compare(work.repo, commit, work.change.tree)


def _run_checks(run: StoryRun, work: Work, change: Change) -> Work:
    """A story is checked against its checkpoint and for its own criteria, so it costs what the first did."""
    story = None if run.is_whole else run.story
    checked = checking.check(replace(work, tested_as=change, story=story), announce=run.options.announce)
    if (
        story and change is not work.change and _doubts_about_tests(checked)
    ):  # an earlier story may have added them
        return checking.check(replace(work, story=story), announce=run.options.announce)
    return checked


def _doubts_about_tests(work: Work) -> list[Finding]:
    return [each for each in work.of("person") if each.failure_class in ("behaviour", "flaky")]


def _stop_without_repair(run: StoryRun, work: Work, failures: list[Finding], *, amended: bool) -> Stop | None:
    contract, revision, task = run.task.contract, work.revision, run.task.id
    if critical := next((each for each in failures if each.severity == "critical"), None):
        return Stop("critical_eval", critical.reason)
    strays = set(scope.strays(work))
    if revision and revision.scope != contract.scope:
        wanted = some([entry for entry in revision.scope if entry not in contract.scope], 5)
        if amended and (failures or strays):
            reason = f"The agent asks for a wider scope: {wanted}."
            return Stop("scope_growth", reason, fix=f"harness approve {task}")
        if strays and all(globs.covers(revision.scope, path) for path in strays):
            reason = f"A wider scope waits for approval: {wanted}. To drop it: harness amend {task} --revert"
            return Stop("needs_person", reason, fix=f"harness approve {task}")
    # Paths outside the scope do not count, since a repair takes them back.
    risky = [
        f"{area} ({path})" for area, paths in work.level.areas.items() for path in paths if path not in strays
    ]
    if risky and contract.planned_level != "complex":
        fix = f"harness amend {task} --level complex --rollback 'How to undo it' && harness approve {task}"
        return Stop("risky_change", f"Nobody approved a change to {some(risky, 3)}.", fix=fix)
    if not failures and not run.is_whole and (doubts := _doubts_about_tests(work)):
        # `waive` goes by the stored outcome of the whole contract.
        checking.check(standing.of(work.repo, run.task), stop_early=False, announce=run.options.announce)
        return needs_person(run.task, *doubts)
    return None


def _is_unrelated(failure: Finding, change: Change) -> bool:
    output = failure.reason + failure.detail
    return failure.guard == "gate" and not any(path.rpartition("/")[2] in output for path in change.paths)


def _revert_if_evals_fell(run: StoryRun, change: Change, failures: list[Finding]) -> bool:
    """In an AI loop a story's change that scores below the baseline is not repaired but taken back."""
    worse = [each for each in failures if each.severity]
    if not worse or run.is_whole or run.task.contract.kind != "ai":
        return False
    repo = run.task.repo
    saved = snapshots.roll_back(repo, trees.compare(repo, change.tree, run.base), run.report)
    run.report(f"{run.story.id}: reverted, and kept until {saved.until} as snapshot {saved.id}")
    run.ledger.add_lesson("discarded", f"A change for `{run.story.title}` was reverted. {worse[0].reason}")
    return True


def _judges(run: StoryRun, work: Work, change: Change) -> tuple[str, ...]:
    if work.verdicts("person"):
        return ()
    if run.is_whole:
        return (*dict.fromkeys(each.review for each in work.of("reviewer")), "critic")
    contract, renamed = run.task.contract, work.found.only_renamed
    level = level_of(contract.planned_level, change.paths, run.config, {}, renamed).name
    unreviewed = change if run.reviewed == run.base else _since(work, run.reviewed)
    review_due = level == "complex" or len(unreviewed.files) > run.limits.review_after_files
    whole_is_reviewed_next = run.is_last and work.level.needs_review
    judges = () if level == "basic" else ("qa",)
    return (*judges, "reviewer") if review_due and not whole_is_reviewed_next else judges


def _log(run: StoryRun, work: Work, change: Change, failures: list[Finding], reverted: bool) -> None:
    ids = [each.id for each in failures]
    if ids:
        run.report(f"{run.story.id}: fails {some(ids, 5)}")
    else:
        run.report(f"{run.story.id}: {'checks pass' if change.files else 'nothing changed'}")
    run.log_fields["risk_level"] = work.level.name
    if not run.progress.ending:  # no attempt came before this check
        return
    status = "failed" if ids or not work.change.files else "passed"
    results = work.results
    run.log(
        "loop_iteration",
        **run.writer,
        story=run.story.id,
        attempt=run.progress.attempts,
        status="reverted" if reverted else status,
        failures=ids,
        files_changed=change.paths[:200],
        commands_run=[each.command for each in results],
        tests_run=sum(each.tests_run for each in results if each.name != "evals"),
        evals_run=sum(each.tests_run for each in results if each.name == "evals"),
    )
