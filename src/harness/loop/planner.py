"""From a goal to a draft spec, and what a person's advance approval covers."""

import re
import tempfile
from pathlib import Path

from msgspec.structs import replace

from harness import config as configuration
from harness.context import memory
from harness.errors import UsageError
from harness.gates.levels import level_of, planned_level
from harness.git import Repo
from harness.graph.scope import suggest_scope
from harness.hosts import routing
from harness.hosts.session import Reply
from harness.interview import active
from harness.loop import account, ledger, prompts, rules
from harness.loop.account import Account
from harness.loop.crew import Crew, Outage
from harness.loop.options import Options
from harness.loop.stops import Stop, Stopped
from harness.tasks import lint, lookup, planning, spec, target
from harness.tasks.task import Task

_FENCED = re.compile(r"^(`{3,}|~{3,})(?:markdown|md)?[ \t]*\n(# .*)^\1[ \t]*$", re.M | re.S)


def draft(repo: Repo, goal: str, options: Options) -> Task | Account:
    """The open task that was planned for this goal, or a new draft, or the account of why there is none."""
    goal = goal.encode(errors="replace").decode()
    for task in lookup.open_tasks(repo):
        if ledger.Ledger(ledger.location(repo, task.id)).counters.goal == goal:
            return task
    goal_branch = target.named(repo, configuration.in_work_tree(repo).target)
    crew = Crew(repo, goal_branch.config, ledger.Ledger(), options)
    try:
        with tempfile.TemporaryDirectory(prefix="harness-plan-", ignore_cleanup_errors=True) as folder:
            task = planning.create(repo, _ask_until_fit(crew, goal, _copy(repo, goal_branch, Path(folder))))
    except Stopped as stopped:
        stop = replace(stopped.stop, fix=stopped.stop.fix or options.command(goal))
        return account.of_stop(None, stop, crew.ledger.counters.spent)
    with ledger.held(repo, task.id) as book, book.editing() as counters:
        counters.goal, counters.spent = goal, crew.ledger.spent
    return task


def _copy(repo: Repo, branch: target.Target, folder: Path) -> Repo:
    """A clone to read in: a command agent cannot be kept from writing, and the checkout is the user's."""
    repo.git("clone", "--quiet", "--shared", "--no-checkout", "--template=", repo.common_dir, str(folder))
    clone = Repo.at(folder)
    clone.git("switch", "--quiet", "--force-create", branch.name, branch.tip)
    return clone


def _ask_until_fit(crew: Crew, goal: str, clone: Repo) -> str:
    repo, limits, options = crew.repo, crew.config.limits, crew.options
    likely = suggest_scope(repo, goal)
    private = routing.is_private(crew.config, re.findall(r"[\w./-]*\w", goal) + likely)
    parts = {
        "Goal": goal,
        "How this repository works": prompts.clip(active.guidance(repo).get("planner", "")),
        "Files that may be involved": "\n".join(likely),
        "Gates that run anyway": "\n".join(crew.config.gates.values()),
        "Memory": memory.relevant(repo, goal, likely),
    }
    before, repair, problem = {task.id for task in lookup.open_tasks(clone)}, 0, ""
    while repair <= limits.repair_attempts:
        if stop := rules.over_budget(crew.ledger.spent, limits):
            raise Stopped(stop)
        need = routing.Need(
            role="planner", repair=repair, private=private, agent=options.agent, model=options.model
        )
        prompt = prompts.join(
            ["planner"], parts | {"What was wrong with your last draft": problem}, "planner-answer"
        )
        try:
            reply = crew.ask(
                routing.choose(crew.config, need), "planner", prompt, clone.path, "plan", repair + 1
            )
            return _spec_in(clone, reply, before)
        except Outage as outage:
            crew.sit_out(outage)
        except UsageError as error:
            if error.guard != "spec":
                raise
            repair, problem = repair + 1, error.reason
    fix = 'harness plan "What the change does" --scope GLOB --check COMMAND'
    raise Stopped(Stop("no_plan", f"The planner gave no usable spec: {problem}", fix=fix))


def _spec_in(repo: Repo, reply: Reply, before: set[str]) -> str:
    fenced, title = _FENCED.search(reply.text), re.search(r"^# ", reply.text, re.M)
    if reply.ending != "finished" or not title:
        own = [task for task in lookup.open_tasks(repo) if task.id not in before and task.state == "draft"]
        if reply.ending == "finished" and len(own) == 1:  # it ran `harness plan` itself
            return own[0].text
        raise UsageError(f"Its answer held none: {reply.text[-300:]}", guard="spec")
    text = fenced[2] if fenced else reply.text[title.start() :].rstrip() + "\n"
    gaps = [
        gap for gap in lint.gaps(spec.parse(text), "") if gap.blocks and not gap.id.startswith("question")
    ]
    if gaps:
        raise UsageError(" ".join(gap.problem for gap in gaps), guard="spec")
    return text


def beyond_advance_approval(task: Task) -> str:
    """Why a person must read this spec first; empty when `--approve` covers it."""
    draft = task.draft
    wanted = [entry for entry in draft.scope if not entry.startswith("!")]
    level = level_of(planned_level(draft.level, draft.size), wanted, task.target.config, {})
    if level.name == "complex":
        return f"--approve does not cover a complex spec{': ' * bool(level.areas)}{', '.join(level.areas)}."
    # With a check that cannot fail, work that nobody has specified or tested could land.
    gaps = [gap for gap in lint.gaps(draft, task.id) if gap.blocks or gap.id.startswith("cannot-fail")]
    return f"--approve does not cover this spec. {gaps[0].problem}" if gaps else ""
