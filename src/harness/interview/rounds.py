"""The rules of a round, as pure steps from one state of an interview to the next. `update` stores one."""

from collections.abc import Callable, Sequence

from filelock import FileLock
from msgspec.structs import replace

from harness.errors import HarnessError, UsageError
from harness.git.repo import Repo
from harness.interview import readiness, state
from harness.interview.state import START, Interview, Round
from harness.redaction import redact

MAX_ROUNDS = 20
MAX_FACTS = 100
MAX_TEXT = 20_000
CHALLENGES = {4: "What could be left out?", 6: "What if the opposite were true?"}
Given = Sequence[tuple[str, str]]  # dimensions with their scores, as typed


def storable(text: str, what: str, fix: str) -> str:
    """Someone's words with secrets masked. Refuses a text that is empty or too long."""
    if len(text) > MAX_TEXT:
        raise UsageError(f"The {what} is over the limit of {MAX_TEXT:,} characters.", fix, guard="interview")
    if not any(each.isprintable() and not each.isspace() for each in text):
        raise UsageError(f"The {what} is empty, so nothing was recorded.", fix, guard="interview")
    return redact(text.encode(errors="replace").decode().strip())


def command(interview: Interview, verb: str, rest: str = "") -> str:
    return f"harness interview {verb} --id {interview.id} {rest}".strip()


def force_command(interview: Interview) -> str:
    return command(interview, "draft", "--force 'The reason' FILE")


def exhausted(interview: Interview) -> bool:
    """Whether the limit of rounds is reached. A reopened interview counts afresh."""
    return len(interview.rounds) - (interview.endings[-1].rounds if interview.endings else 0) >= MAX_ROUNDS


def upcoming(interview: Interview) -> Round:
    """The round in hand; its question is empty until one is asked."""
    return interview.pending or Round(
        dimension=readiness.weakest(interview.scale, interview.scores),
        question="",
        challenge=CHALLENGES.get(len(interview.rounds) + 1, ""),
    )


def require_open(interview: Interview) -> None:
    if interview.ended:
        raise HarnessError(f"The interview {interview.id} has ended.", START, guard="interview")


def dropped(interview: Interview) -> Interview:
    require_open(interview)
    return replace(interview, ended=True, pending=None)


def with_question(interview: Interview, question: str) -> Interview:
    require_open(interview)
    text = storable(question, "question", command(interview, "ask", "'The question'"))
    if exhausted(interview):
        reason = f"An interview has at most {MAX_ROUNDS} rounds. End it, or begin a smaller one."
        raise HarnessError(reason, force_command(interview), guard="interview")
    turn = upcoming(interview)
    if text != turn.question and (turn.reopens or turn.answer):
        raise HarnessError(f"This comes first: {turn.question}", answer_command(interview), guard="interview")
    return replace(interview, pending=replace(turn, question=text))


def answer_command(interview: Interview) -> str:
    return command(interview, "answer", f"'The answer' --score {upcoming(interview).dimension}=0.5")


def with_answer(interview: Interview, answer: str) -> Interview:
    """The answer is kept at once, but the round stays open until it is scored."""
    require_open(interview)
    if interview.pending is None:
        fix = command(interview, "ask", "'The question'")
        raise UsageError("No question has been asked.", fix, guard="interview")
    text = storable(answer, "answer", answer_command(interview))
    return replace(interview, pending=replace(interview.pending, answer=text))


def with_scores(interview: Interview, given: Given) -> Interview:
    """Close the round. A dimension that is not named keeps its score."""
    if not (interview.pending and interview.pending.answer):
        raise UsageError("There is no answer to score.", command(interview, "status"), guard="interview")
    if not given:
        reason = f"Score at least one of: {', '.join(interview.scale)}."
        raise UsageError(reason, answer_command(interview), guard="interview")
    scores = interview.scores | readiness.read_scores(interview.scale, given)
    done = replace(interview.pending, scores=scores)
    return replace(interview, rounds=(*interview.rounds, done), scores=scores, pending=None)


def with_round(interview: Interview, question: str | None, answer: str, given: Given) -> Interview:
    """An answer and its scores in one step, with the question if none is recorded yet."""
    retry = ""
    if question is not None and not interview.owes_answer:
        interview, retry = with_question(interview, question), " --question 'The question'"
    try:
        return with_scores(with_answer(interview, answer), given)
    except UsageError as error:
        if interview.pending:  # nothing is recorded, so the next try must bring the question again
            error.fix = answer_command(interview) + retry
        raise


def with_fact(interview: Interview, fact: str, source: str, given: Given) -> Interview:
    require_open(interview)
    text = storable(fact, "fact", command(interview, "status"))
    scores = readiness.read_scores(interview.scale, given)
    if not_a_fact := [name for name in scores if name not in readiness.LOOKED_UP]:
        reason = f"Only the person's answer can move `{not_a_fact[0]}`."
        raise UsageError(reason, command(interview, "ask", "'The question'"), guard="interview")
    if len(interview.facts) >= MAX_FACTS:
        reason = f"An interview keeps at most {MAX_FACTS} facts."
        raise UsageError(reason, command(interview, "status"), guard="interview")
    facts = tuple(dict.fromkeys((*interview.facts, f"{text} ({source})")))
    return replace(interview, facts=facts, scores=interview.scores | scores)


def update(repo: Repo, interview_id: str, change: Callable[[Interview], Interview]) -> Interview:
    """Change a stored interview under a lock, because a host runs several of an agent's commands at once."""
    with FileLock(repo.cache / "interviews.lock"):
        return state.save(repo, change(state.load(repo, interview_id)))
