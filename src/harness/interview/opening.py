"""Beginning an interview with what the repository already answers, and reopening one that a run needs."""

from collections import Counter
from posixpath import splitext

from msgspec.structs import replace

from harness import config, events, globs
from harness.config import Config
from harness.context import catalogue
from harness.done.roles import Roles
from harness.git import listing
from harness.git.repo import Repo
from harness.globs import shell_word
from harness.graph.related import suggest_scope
from harness.interview import blueprints, readiness, rounds, state
from harness.interview.state import Interview, Lane, Round
from harness.tasks import planning
from harness.tasks.task import Task
from harness.wording import some

_NOT_CODE = frozenset(
    ("", ".md", ".mdx", ".rst", ".txt", ".adoc", ".json", ".toml", ".yaml", ".yml", ".lock", ".cfg", ".ini")
) | {".png", ".jpg", ".jpeg", ".gif", ".svg", ".ico", ".pdf", ".csv", ".mod", ".sum"}
_SHOWN = 10


def start(repo: Repo, idea: str, lane: Lane, existing_code: bool | None = None) -> Interview:
    """Begin an interview, or take up the open one about the same idea."""
    idea = rounds.storable(idea, "idea", state.START)
    for known in state.listed(repo)[0]:
        if (known.idea, known.lane, known.ended) == (idea, lane, False):
            return known
    return state.save(repo, _new(repo, idea, lane, existing_code))


def default_architect(repo: Repo) -> Interview:
    """The architect interview that is open, or else a new one."""
    under_way = [each for each in state.listed(repo)[0] if each.lane == "architect" and not each.ended]
    if len(under_way) == 1:
        return under_way[0]
    return start(repo, "Agents and skills for this repository", "architect")


def _new(repo: Repo, idea: str, lane: Lane, existing_code: bool | None = None) -> Interview:
    settings = config.in_work_tree(repo)
    paths = _own_files(repo, settings)
    has_code = any(map(_is_code, paths))
    related = _related_facts(repo, settings, idea) if has_code and lane == "feature" else []
    interview = Interview(
        id=planning.new_id(f"{lane} {idea}"),
        lane=lane,
        idea=idea,
        existing_code=has_code if existing_code is None else existing_code,
        facts=(*_repository_facts(paths, settings), *related),
        guidance=blueprints.guidance(repo).get("interviewer", ""),
    )
    events.log(repo, "interview_started", interview=interview.id, lane=lane)
    return interview


def reopen_command(task_id: str, lane: Lane = "feature") -> str:
    """The `fix` of a halt whose `question` is the critic's."""
    return f"harness interview reopen {shell_word(task_id)}" + (" --architect" if lane == "architect" else "")


def reopen(repo: Repo, task: Task, question: str = "", lane: Lane | None = None) -> Interview:
    """The interview that yielded the task, or the active harness. Where there was none, a new one."""
    planning.require_checked_out(task)
    halt = task.halt
    lane = lane or ("architect" if halt and halt.fix == reopen_command(task.id, "architect") else "feature")
    fix = f"{reopen_command(task.id, lane)} --question 'What is unclear'"
    question = rounds.storable(question or (halt.question or halt.reason if halt else ""), "question", fix)
    found = _behind(repo, task, lane)
    if _was_asked_since(found, question, halt.at if halt else events.now()):
        return found
    turn = Round(dimension=readiness.weakest(found.scale, found.scores), question=question, reopens=True)
    events.log(repo, "interview_reopened", interview=found.id, task=task.id, lane=lane)
    return state.save(repo, replace(found, pending=turn, ended=False))


def _behind(repo: Repo, task: Task, lane: Lane) -> Interview:
    result, idea = task.id, task.draft.goal
    if lane == "architect":
        harness = blueprints.active_manifest(repo)
        result, idea = (harness.blueprint.name, harness.blueprint.goal) if harness else ("", idea)
    for each in state.listed(repo)[0]:
        if (each.lane, each.result) == (lane, result) and (result or each.idea == idea):
            return each
    new = _new(repo, idea, lane)
    # A person has accepted what exists, so only the question is open until an answer shows more.
    scores = dict.fromkeys(new.scale, 1 - readiness.READY_AT) if result else {}
    return replace(new, result=result, scores=scores)


def _was_asked_since(interview: Interview, question: str, halted_at: str) -> bool:
    """`status` names the reopening until the halt is lifted, so doing it again must not ask again."""
    before = [ending for ending in interview.endings if ending.at < halted_at]
    since = [*interview.rounds[before[-1].rounds if before else 0 :], *filter(None, [interview.pending])]
    dropped = interview.ended and len(before) == len(interview.endings)
    return not dropped and any(each.question == question for each in since)


def _own_files(repo: Repo, config: Config) -> list[str]:
    """The project's own files: not tools' dot-folders, nor what is ignored or private."""
    listed = listing.tracked_and_untracked(repo)
    ignored = set(listing.tracked_but_ignored(repo))
    return sorted(
        path.encode(errors="replace").decode()
        for path in set(listed) - ignored
        if not path.startswith(".") and not globs.covers(config.private, path)
    )


def _is_code(path: str) -> bool:
    return splitext(path)[1].lower() not in _NOT_CODE


def _repository_facts(found: list[str], config: Config) -> list[str]:
    code, roles = list(filter(_is_code, found)), Roles(config)
    rows = {
        "Code": _counted([splitext(path)[1] for path in code]),
        "Folders": _counted([_folder(path) for path in found if "/" in path]),
        "Files at the top": [path for path in found if "/" not in path],
        "Tests": _counted([_folder(path) for path in code if roles.is_test(path)]),
        "Gates": [f"{name} = {command}" for name, command in config.commands.items()],
        "Capabilities": list(config.capabilities),
        "Risk areas": _counted(list(filter(None, map(roles.areas.of, code)))),
        "What the product is for": [config.product] if config.product else [],
    }
    return [f"{label}: {some(values, _SHOWN)}" for label, values in rows.items() if values]


def _related_facts(repo: Repo, config: Config, idea: str) -> list[str]:
    """The files and the memories that the idea seems to be about."""
    related = [path for path in suggest_scope(repo, idea[:500]) if not globs.covers(config.private, path)]
    named = [f"Likely files: {some(related, _SHOWN)}"] if related else []
    return [*named, *filter(None, [catalogue.relevant(repo, idea, related, budget=800)])]


def _folder(path: str) -> str:
    return "/".join(path.split("/")[:-1][:2]) or "."


def _counted(values: list[str]) -> list[str]:
    return [f"{value} ({count})" for value, count in Counter(values).most_common()]
