"""`harness run` without `--all`: from an id, a goal or a file to an approved task, and into the loop."""

import os
import re
import tempfile
from pathlib import Path

from msgspec.structs import replace

from harness import config as configuration
from harness.context import catalogue
from harness.done.levels import level_of
from harness.errors import UsageError, did_you_mean
from harness.git import checkouts
from harness.git.repo import Repo
from harness.graph.related import suggest_scope
from harness.hosts import routing
from harness.hosts.session import Reply
from harness.interview import blueprints, seeds
from harness.loop import ledger, main, prompts, rules, sessions, summary
from harness.loop.context import LoopRun, Options
from harness.loop.stops import Stop, Stopped
from harness.loop.summary import Summary
from harness.spec import lint, parsing
from harness.tasks import display, lookup, planning, target
from harness.tasks.status import PLAN
from harness.tasks.task import Task

MAX_GOAL = 20_000

_FENCED = re.compile(r"^(`{3,}|~{3,})(?:markdown|md)?[ \t]*\n(# .*)^\1[ \t]*$", re.M | re.S)


def run(repo: Repo, wanted: str | None, options: Options, *, approve: bool) -> Summary:
    task = _find_or_draft(repo, wanted, options)
    if isinstance(task, Summary):
        return task
    if not task.approved_here and not task.ended:
        options.report("\n".join([*display.contract(task), *display.warnings(task)]))
        if approve and (obstacle := _beyond_advance_approval(task)):
            options.report(obstacle)
        elif approve:
            planning.require_checked_out(task)
            task = planning.approve(task)
    return main.run_task(repo, task, options)


def _find_or_draft(repo: Repo, wanted: str | None, options: Options) -> Task | Summary:
    if wanted is None:
        tasks = lookup.open_tasks(repo)
        # A loop leaves its task in a worktree of its own, and running again from here must find it.
        return tasks[0] if len(tasks) == 1 else lookup.resolve(repo, None, "run")
    if not wanted.strip() or len(wanted) > MAX_GOAL:
        raise UsageError(f"A goal holds 1 to {MAX_GOAL:,} characters.", 'harness run "What should change"')
    if os.path.isfile(wanted):
        return seeds.task_from(repo, Path(wanted))
    if re.fullmatch(r"\S+\.(md|ya?ml)", wanted, re.IGNORECASE):
        raise UsageError(f"There is no file {wanted}.", "harness run --help")
    if _names_task(repo, wanted):
        return lookup.resolve(repo, wanted, "run")
    return _draft(repo, wanted, options)


def _names_task(repo: Repo, word: str) -> bool:
    """A mistyped id must not become a goal, and a paid session."""
    if not re.fullmatch(r"[!-~]+", word):  # ids are one word in ASCII
        return False
    tasks = lookup.open_tasks(repo) + lookup.ended_tasks(repo)
    if "/" in word or any(task.id.startswith(word) for task in tasks):
        return True
    if re.fullmatch(r"[a-z0-9-]+", word):
        hint = did_you_mean(word, [task.id for task in tasks[:10]])
        reason = f"No task is named `{word}`. A goal of one word begins with a capital letter. {hint}"
        raise UsageError(reason.strip(), "harness list", guard="task")
    return False


def _beyond_advance_approval(task: Task) -> str:
    """Why a person must read this spec first; empty when `--approve` covers it."""
    draft = task.draft
    wanted = [entry for entry in draft.scope if not entry.startswith("!")]
    level = level_of(draft.planned_level, wanted, task.target.config, {})
    if level.name == "complex":
        areas = f": {', '.join(level.areas)}" if level.areas else ""
        return f"--approve does not cover a complex spec{areas}."
    # With a check that cannot fail, work that nobody has specified or tested could land.
    gaps = [gap for gap in lint.gaps(draft, task.id) if gap.blocks or gap.id.startswith("cannot-fail")]
    return f"--approve does not cover this spec. {gaps[0].problem}" if gaps else ""


def _draft(repo: Repo, goal: str, options: Options) -> Task | Summary:
    """The open task that was planned for this goal, or a new draft, or why there is none."""
    goal = goal.encode(errors="replace").decode()
    for task in lookup.open_tasks(repo):
        if ledger.read(repo, task.id).goal == goal:
            return task
    branch = target.named(repo, configuration.in_work_tree(repo).target)
    run = LoopRun(repo=repo, config=branch.config, ledger=ledger.Ledger(), options=options)
    try:
        with tempfile.TemporaryDirectory(prefix="harness-plan-", ignore_cleanup_errors=True) as folder:
            task = planning.create(repo, _ask_for_spec(run, goal, _clone(repo, branch, Path(folder))))
    except Stopped as stopped:
        stop = replace(stopped.stop, fix=stopped.stop.fix or options.command(goal))
        return summary.of_stop(None, stop, options, run.ledger.total)
    with ledger.held(repo, task.id) as task_ledger, task_ledger.editing() as counters:
        counters.goal, counters.spent = goal, run.ledger.total
    return task


def _clone(repo: Repo, branch: target.Target, folder: Path) -> Repo:
    """A clone to read in: a command agent cannot be kept from writing, and the checkout is the user's."""
    return checkouts.clone(repo, folder, branch.name, branch.tip)


def _ask_for_spec(run: LoopRun, goal: str, clone: Repo) -> str:
    """Ask again, with what was wrong, until a draft is usable or the repairs are spent."""
    likely = suggest_scope(run.repo, goal)
    private = routing.is_private(run.config, re.findall(r"[\w./-]*\w", goal) + likely)
    need = routing.Need(role="planner", private=private, agent=run.options.agent, model=run.options.model)
    parts = {
        "Goal": goal,
        "How this repository works": prompts.clip(blueprints.guidance(run.repo).get("planner", "")),
        "Files that may be involved": "\n".join(likely),
        "Gates that run anyway": "\n".join(run.config.commands.values()),
        "Memory": catalogue.relevant(run.repo, goal, likely),
    }
    known_tasks = {task.id for task in lookup.open_tasks(clone)}
    repair, problem = 0, ""
    while repair <= run.limits.repair_attempts:
        if stop := rules.over_budget(run.ledger.spent, run.limits):
            raise Stopped(stop)
        parts["What was wrong with your last draft"] = problem
        prompt = prompts.join(["planner"], parts, "planner-answer")
        choice = routing.choose(run.config, replace(need, repair=repair))
        try:
            _, reply = sessions.ask(run, choice, "planner", prompt, clone.path, "plan", repair + 1)
            return _spec_in(clone, reply, known_tasks)
        except sessions.Outage as outage:
            sessions.wait_out(run, outage)
        except UsageError as error:
            if error.guard != "spec":
                raise
            repair, problem = repair + 1, error.reason
    raise Stopped(Stop("no_plan", f"The planner gave no usable spec: {problem}", fix=PLAN))


def _spec_in(clone: Repo, reply: Reply, known_tasks: set[str]) -> str:
    if reply.ending != "finished":
        raise UsageError(f"Its session did not finish: {reply.text[-300:]}", guard="spec")
    title = re.search(r"^# ", reply.text, re.M)
    if not title:
        new = [task for task in lookup.open_tasks(clone) if task.id not in known_tasks]
        if len(new) == 1 and new[0].state == "draft":  # it ran `harness plan` itself
            return new[0].text
        raise UsageError(f"Its answer held none: {reply.text[-300:]}", guard="spec")
    fenced = _FENCED.search(reply.text)
    text = fenced[2] if fenced else reply.text[title.start() :].rstrip() + "\n"
    # An open question is for the person to answer, and no fault of the planner's.
    gaps = [gap for gap in lint.gaps(parsing.parse(text), "") if not gap.id.startswith("question")]
    if problems := [gap.problem for gap in gaps if gap.blocks]:
        raise UsageError(" ".join(problems), guard="spec")
    return text
