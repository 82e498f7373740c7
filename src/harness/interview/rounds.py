"""The rules of a round, as pure steps from one state of an interview to the next."""

from collections.abc import Sequence

from msgspec.structs import replace

from harness.errors import HarnessError, UsageError
from harness.interview import readiness
from harness.interview.state import START, Interview, Round
from harness.redaction import redact

MAX_ROUNDS = 20
MAX_FACTS = 100
MAX_TEXT = 20_000
CHALLENGES = {4: "What could be left out?", 6: "What if the opposite were true?"}
Given = Sequence[tuple[str, str]]


def clean(text: str, what: str, fix: str) -> str:
    """Someone's words, fit to be kept in the repository."""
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
    """A reopened interview gets its rounds afresh."""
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


def asked(interview: Interview, question: str) -> Interview:
    require_open(interview)
    text = clean(question, "question", command(interview, "ask", "'The question'"))
    if exhausted(interview):
        reason = f"An interview has at most {MAX_ROUNDS} rounds. End it, or begin a smaller one."
        raise HarnessError(reason, force_command(interview), guard="interview")
    turn = upcoming(interview)
    if text != turn.question and (turn.reopens or turn.answer):
        raise HarnessError(f"This comes first: {turn.question}", answer_command(interview), guard="interview")
    return replace(interview, pending=replace(turn, question=text))


def answer_command(interview: Interview) -> str:
    return command(interview, "answer", f"'The answer' --score {upcoming(interview).dimension}=0.5")


def heard(interview: Interview, answer: str) -> Interview:
    """An answer that is kept, and is no round until it is scored."""
    require_open(interview)
    if interview.pending is None:
        fix = command(interview, "ask", "'The question'")
        raise UsageError("No question has been asked.", fix, guard="interview")
    text = clean(answer, "answer", answer_command(interview))
    return replace(interview, pending=replace(interview.pending, answer=text))


def scored(interview: Interview, given: Given) -> Interview:
    """Close the round. A dimension that is not named keeps its score."""
    if not (interview.pending and interview.pending.answer):
        raise UsageError("There is no answer to score.", command(interview, "status"), guard="interview")
    if not given:
        reason = f"Score at least one of: {', '.join(interview.scale)}."
        raise UsageError(reason, answer_command(interview), guard="interview")
    scores = interview.scores | readiness.read_scores(interview.scale, given)
    done = replace(interview.pending, scores=scores)
    return replace(interview, rounds=(*interview.rounds, done), scores=scores, pending=None)


def learnt(interview: Interview, fact: str, source: str, given: Given) -> Interview:
    require_open(interview)
    text = clean(fact, "fact", command(interview, "status"))
    scores = readiness.read_scores(interview.scale, given)
    if unknowable := [name for name in scores if name not in readiness.LOOKED_UP]:
        reason = f"Only the person's answer can move `{unknowable[0]}`."
        raise UsageError(reason, command(interview, "ask", "'The question'"), guard="interview")
    if len(interview.facts) >= MAX_FACTS:
        reason = f"An interview keeps at most {MAX_FACTS} facts."
        raise UsageError(reason, command(interview, "status"), guard="interview")
    facts = tuple(dict.fromkeys((*interview.facts, f"{text} ({source})")))
    return replace(interview, facts=facts, scores=interview.scores | scores)
