"""At the end of a turn: hold a session back while its own work has something that it can put right."""

import os

from harness import files
from harness.git import spawn
from harness.hooks import policy as policies
from harness.hosts.protocol import Answer
from harness.locate import NO_TASK, Checkout, find_checkout
from harness.tasks import sessions

TYPE_CHECKING = False
if TYPE_CHECKING:
    from harness.done.work import Work
    from harness.hooks.dispatch import Call

MAX_HOLDS = 3
_MAX_REASON = 6000


def handle(call: "Call") -> Answer:
    if _awaits_a_job(call):
        sessions.note(call.session, call.checkout, "wait")
        return Answer()
    sessions.note(call.session, call.checkout, "ending")
    answer = Answer()
    try:
        answer = _judge(call, sessions.read_activity(call.session.file + sessions.ACTIVITY_SUFFIX))
    finally:
        if not answer.refusal:
            sessions.note(call.session, call.checkout, "stop")
    return answer


def _awaits_a_job(call: "Call") -> bool:
    """A shell command may be a server, which never ends. So each excuses one stop."""
    jobs = call.event.background.items()
    return bool([id for id, kind in jobs if kind != "shell" or call.session.first_time(f"job {id}")])


def _judge(call: "Call", log: list[sessions.Moment]) -> Answer:
    session, unjudged = call.session, sessions.since_last_stop(log)
    kinds = {each.kind for each in unjudged}
    could_write = not kinds.isdisjoint(sessions.WRITING)
    if not session.task and not could_write:
        return Answer()
    checkout = call.bound_checkout
    policy = policies.load(checkout)
    if policy["profile"] == "minimal":
        return Answer()
    began, prompted = (unjudged[0].time, sessions.turn(log)[0].time) if "prompt" in kinds else (0, 0)
    if task := policy["task"]:
        if task["state"] == "running" and (task["id"] == session.task or could_write):
            spawn.begin_scan(checkout)
            return _review_task(call, checkout, prompted, policy["checkpoint_files"])
        return Answer()
    if any(each["id"] == session.task and each["state"] == "draft" for each in policy["waiting"]):
        answer = _review_draft(call, checkout)
        if answer.refusal:
            return answer
    answer = _review_own_checkout(call, checkout, kinds, began, prompted)
    for other in _other_edited_checkouts(checkout, unjudged):
        if not answer.refusal:
            more = _review_turn(call, other, began, prompted)
            answer = Answer(refusal=more.refusal, notice=f"{answer.notice}\n{more.notice}".strip())
    return answer


def _other_edited_checkouts(own: Checkout, log: list[sessions.Moment]) -> list[Checkout]:
    """The worktrees with no task in which the agent has edited files without moving there."""
    roots = dict.fromkeys(each.roots[0] for each in log if each.kind == "edit" and each.roots[0] != own.root)
    found = ((root, find_checkout(root)) for root in roots if os.path.isdir(root))
    return [each for root, each in found if each and each.root == root and not policies.load(each)["task"]]


def _review_own_checkout(
    call: "Call", checkout: Checkout, kinds: set[str], began: int, prompted: int
) -> Answer:
    edited, could_write = "edit" in kinds, not kinds.isdisjoint(sessions.WRITING)
    theirs = () if edited else policies.recorded_edits(checkout, NO_TASK)
    if edited or (
        could_write and sessions.may_have_changed(checkout, spawn.status(checkout), began, *theirs)
    ):
        spawn.begin_scan(checkout)
        return _review_turn(call, checkout, began, prompted)
    return Answer()


def _standing(checkout: Checkout, *, in_task: bool) -> "Work":
    from harness.git.repo import Repo
    from harness.tasks import lookup, standing

    repo = Repo(checkout.root, checkout.git_dir)
    return standing.of(repo, lookup.current(repo) if in_task else None, trees_needed=False)


def _has_written(call: "Call", work: "Work", paths: list[str], began: int) -> bool:
    from harness.tasks.authorship import has_written

    return has_written(work.repo, call.session.file + sessions.ACTIVITY_SUFFIX, paths, began)


def _review_turn(call: "Call", checkout: Checkout, began: int, prompted: int) -> Answer:
    """With no task, the code that this turn has changed must pass `check`.

    It `began` before it was last `prompted` if the person interrupted it.
    """
    from harness.tasks.turns import look_back

    if not sessions.head(checkout):
        return Answer()
    work = _standing(checkout, in_task=False)
    answer = _judge_turn(call, work, began, prompted)
    return _with_news(answer, work, look_back(work.repo))


def _with_news(answer: Answer, work: "Work", *more: str) -> Answer:
    """A turn that goes on may yet put a loss right."""
    from harness.tasks.edit_record import news_of_losses

    if not answer.refusal:
        news = filter(None, [*more, news_of_losses(work.repo, work.task or NO_TASK)])
        answer.notice = "\n".join([*(f"harness: {each}" for each in news), answer.notice]).strip()
    return answer


def _judge_turn(call: "Call", work: "Work", began: int, prompted: int) -> Answer:
    from harness.done.areas import PROSE
    from harness.tasks.turns import leave_unsettled, settle

    if work.has_turn_commits and not work.findings:
        settle(work.repo)
    paths = [path for path in work.change.paths if not path.lower().endswith(PROSE)]
    leaks = work.has_turn_commits and any(each.guard == "secrets" for each in work.findings)
    has_written = bool(work.findings) and (leaks or _has_written(call, work, paths, began))
    if not has_written and not (work.has_turn_commits and paths and work.of("agent")):
        return Answer()
    leave_unsettled(work.repo)
    if not has_written:
        return _unfinished(work, "the committed change", "harness check")
    if not work.of("agent"):
        return _waiting(work, "this turn's change")
    if (
        began != prompted and not leaks and not _has_written(call, work, work.change.paths, prompted)
    ):  # a question
        return _unfinished(work, "the interrupted change", "harness check")
    where = "" if work.repo.root == call.checkout.root else f" (in {work.repo.root})"
    way_out = "If you cannot, tell the person why."
    return _hold(call, work, f"this turn's change{where}", "harness check", way_out)


def _review_task(call: "Call", checkout: Checkout, began: int, checkpoint_files: int) -> Answer:
    work = _standing(checkout, in_task=True)
    return _with_news(_judge_task(call, checkout, work, began, checkpoint_files), work)


def _judge_task(call: "Call", checkout: Checkout, work: "Work", began: int, checkpoint_files: int) -> Answer:
    session = call.session
    touched = [*work.change.paths, *work.persons.undone]
    task, has_written = work.task, _has_written(call, work, touched, began)
    if session.task != task and not has_written:
        return Answer()
    session.bind(task, checkout.root)
    if not touched:
        return Answer()
    if work.of("agent"):
        from harness.tasks.loop_state import due_now

        due = due_now(work, lambda since: _has_written(call, work, touched, since))
        if not due.of("agent"):
            is_news = session.first_time(f"told {work.change.code_id}")
            return _unfinished(work, f"task {task}", "harness status") if is_news else Answer()
        work = due
    elif work.of("person") and session.first_time(f"told {work.change.code_id}"):
        return _waiting(work, f"task {task}")
    else:
        piled = (
            0 < checkpoint_files <= len(work.change.files)
            and len(spawn.status(checkout).fields()) >= checkpoint_files
        )
        advice = f"harness: much of {task} is uncommitted. `harness sync` commits a checkpoint."
        return Answer(notice=advice if piled and session.first_time(f"checkpoint {task}") else "")
    checked = files.stamp(os.path.join(checkout.root, ".harness", "cache", "outcomes")) or (0,)
    where = "" if checkout.root == call.checkout.root else f" (in {checkout.root})"
    if not has_written and checked[0] < began:  # it has only answered a question
        is_news = session.first_time(f"told {work.change.code_id}")
        return _unfinished(work, f"task {task}", "harness status") if is_news else Answer()
    way_out = "If you cannot, say so, and record why: harness note --blocker 'What stops you'"
    return _hold(call, work, f"task {task}{where}", "harness status", way_out)


def _waiting(work: "Work", subject: str) -> Answer:
    from harness.checks.persons_edits import ID as EDITS

    rows = [f"{each.reason} Next: {each.fix}" for each in work.findings]
    listing = "\n".join([*rows, *(each.detail for each in work.findings if each.id == EDITS)])[:_MAX_REASON]
    return Answer(notice=f"harness: {subject} waits for you. {listing}")


def _unfinished(work: "Work", subject: str, command: str) -> Answer:
    from harness.checks.persons_edits import ID as EDITS

    still = ", ".join(finding.id for finding in work.of("agent")[:5])
    asked = "".join(f"\n{each.reason} Next: {each.fix}" for each in work.findings if each.id == EDITS)
    return Answer(notice=f"harness: {subject} is not done ({still}). See `{command}`.{asked}")


def _hold(call: "Call", work: "Work", subject: str, command: str, way_out: str) -> Answer:
    """Past the limits the person is told instead, with the `command` that shows more."""
    from harness.checks.persons_edits import ID as EDITS
    from harness.done.finding import describe

    session, findings = call.session, work.of("agent")
    state = f"{work.change.code_id}{' checked' if work.outcome else ''}"
    if session.holds >= MAX_HOLDS or not session.first_time(f"held {state}"):
        return _unfinished(work, subject, command)
    session.holds += 1
    for each in findings:
        facts = {"task": work.task or None, "id": each.id}
        call.log_refusal(work.repo, each.guard, each.reason, each.fix, each.failure_class, **facts)
    listing = "\n".join(map(describe, findings))[:_MAX_REASON]
    listing += "".join(f"\n{each.reason}" for each in work.findings if each.id == EDITS)
    return Answer(refusal=f"harness: {subject} is not done.\n{listing}\n{way_out}")


def _review_draft(call: "Call", checkout: Checkout) -> Answer:
    from harness.errors import UsageError
    from harness.git.repo import Repo
    from harness.spec import lint
    from harness.tasks.task import Task

    task = Task(Repo(checkout.root, checkout.git_dir), call.session.task)
    try:
        gaps = [
            (gap.problem, gap.fix)
            for gap in lint.gaps(task.draft, task.id)
            if not gap.id.startswith("no-check")
        ]
    except UsageError as error:
        gaps = [(error.reason, error.fix)]
    if not gaps or call.session.holds >= MAX_HOLDS or not call.session.first_time(f"self-review {task.id}"):
        return Answer()
    call.session.holds += 1
    call.log_refusal(checkout, "plan-review", *gaps[0], "state", task=task.id)
    listing = "\n".join(f"- {problem} Fix: {fix}" for problem, fix in gaps)[:_MAX_REASON]
    return Answer(
        refusal=f"harness: the draft {task.id} is unfinished. Review it once before you hand it over:\n"
        f"{listing}\nWould a new session know what to build, where, and how to prove it? "
        "Ask the person what only they know."
    )
